#include "export/html/wo-report-words.h"

#include <glib/gi18n.h>

/* The page puts its arguments in place of each %s, in order. */
static const struct {
  const char *key;
  const char *text;
} words[] = {
    {"allSites", N_("Show all %s")},
    {"allocated", N_("In use (allocated)")},
    {"allocatedBy", N_("Allocated by")},
    {"allocationTitle", N_("%s at %s")},
    {"available", N_("%s available")},
    {"backwardOf", N_("Backward of")},
    {"basis", N_("Basis")},
    {"batch", N_("Batch")},
    {"batchCaption", N_("Peak allocated against the batch. A dot marks the largest batch that "
                        "fits; the allocator needs the room above it.")},
    {"beforeTrace", N_("Before the first event")},
    {"blame", N_("Who holds the memory")},
    {"blockSize", N_("Block size")},
    {"blocks", N_("Blocks")},
    {"bytes", N_("%s bytes")},
    {"cache", N_("Cache")},
    {"cacheTotals", N_("%s reserved, %s in use")},
    {"chartStatus", N_("Events %s to %s · drawn one by one: %s")},
    {"colorBy", N_("Color")},
    {"detail", N_("Detail")},
    {"detailAll", N_("All")},
    {"duration", N_("Duration")},
    {"event", N_("Event %s")},
    {"eventAxis", N_("Event")},
    {"finalState", N_("Final state")},
    {"freeRun", N_("%s free")},
    {"hideFreed", N_("Hide freed")},
    {"hint",
     N_("Point at a block to see its stack, and click to keep it here. Scroll to zoom, with "
        "Shift for the byte axis. Drag to pan, and double-click to see everything.")},
    {"inSegment", N_("In the %s segment at %s, which has %s free")},
    {"largestBatch", N_("Largest batch")},
    {"largestOfSite", N_("Stack of its largest block")},
    {"libraryFrames", N_("Library frames: %s")},
    {"lifetime", N_("Lifetime")},
    {"livesBetween", N_("From event %s to %s")},
    {"livesFrom", N_("From event %s, and never freed")},
    {"livesThroughout", N_("Older than the trace, and never freed")},
    {"livesUntil", N_("Older than the trace, until event %s")},
    {"madeWith", N_("Made with Whyoom %s. This page works offline and sends nothing anywhere.")},
    {"mapStatus", N_("%s to a pixel")},
    {"merged", N_("Smaller, merged")},
    {"mergedBlocks", N_("%s in smaller blocks")},
    {"moment", N_("At")},
    {"noStack", N_("No stack was recorded here.")},
    {"noTrace", N_("This snapshot has no trace; this is its final state")},
    {"nothingReserved", N_("Nothing is reserved at this event")},
    {"omissions", N_("What was summarised")},
    {"oomCount", N_("Out-of-memory events: %s")},
    {"otherSites", N_("All other sites")},
    {"peakAllocated", N_("Peak allocated")},
    {"plot", N_("Memory plot. Plus and minus zoom, the arrow keys pan, and 0 shows everything.")},
    {"ranges", N_("Ranges")},
    {"recordedBatch", N_("recorded with %s")},
    {"remedy", N_("Remedy")},
    {"requested", N_("Requested")},
    {"reserved", N_("Reserved")},
    {"result", N_("Result")},
    {"saves", N_("Saves")},
    {"segments", N_("Segments")},
    {"settings", N_("Allocator settings")},
    {"share", N_("Share")},
    {"site", N_("Site")},
    {"size", N_("Size")},
    {"steps", N_("Steps")},
    {"summarised", N_("partly summarised, as the end of the page explains")},
    {"survivorTotals", N_("%s never freed, %s reserved")},
    {"theme", N_("Switch between light and dark")},
    {"total", N_("Total")},
    {"trace", N_("Trace")},
    {"thinned", N_("Thinned history")},
    {"traceTotals", N_("%s requested, %s reserved")},
    {"whatIf", N_("What If")},
    {"zoomIn", N_("Zoom in")},
    {"zoomOut", N_("Zoom out")},
    {"zoomReset", N_("Show everything")},
};

void wo_report_add_words(JsonBuilder *builder)
{
  wo_json_begin_object(builder, "words");
  for (gsize i = 0; i < G_N_ELEMENTS(words); i++)
    wo_json_add_string(builder, words[i].key, _(words[i].text));
  wo_json_add_string(builder, "thousands", C_("thousands separator", ","));
  /* Translators: the code of your language, such as "de", for the HTML report. */
  wo_json_add_string(builder, "language", C_("language code", "en"));
  json_builder_end_object(builder);
}
