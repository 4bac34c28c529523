#include "export/html/wo-report-words.h"

#include <glib/gi18n.h>

/* The page puts its arguments in place of each %s, in order. */
static const struct {
  const char *key;
  const char *text;
} words[] = {
    {"allocated", N_("Allocated")},
    {"allocatedBy", N_("Allocated by")},
    {"allocatedMeaning", N_("Allocated in the range")},
    {"allocationTitle", N_("%s at %s")},
    {"atLeast", N_("At least %s")},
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
    {"cell", N_("cell %s")},
    {"cellLine", N_("%s, line %s")},
    {"chartStatus", N_("Events %s to %s · drawn one by one: %s")},
    {"clearHighlight", N_("Clear the highlight")},
    {"clearPeriod", N_("Clear the range")},
    {"clickKey", N_("Click to show only this, or Shift+click to hide it")},
    {"clickSpan", N_("Click to make it the range, or Shift+click to extend the range")},
    {"colorBy", N_("Color")},
    {"detail", N_("Detail")},
    {"detailAll", N_("All")},
    {"duration", N_("Duration")},
    {"event", N_("Event %s")},
    {"eventAxis", N_("Event")},
    {"eventRange", N_("Events %s to %s")},
    {"exactGroups", N_("each column shows the totals at its highest point")},
    {"exampleOfGroup", N_("Stack of one of its blocks")},
    {"finalState", N_("Final state")},
    {"firstReservedFor", N_("First reserved for:")},
    {"freeRun", N_("%s free")},
    {"freed", N_("Freed")},
    {"freedMeaning", N_("Freed in the range, whenever it was allocated")},
    {"groupBy", N_("Group by")},
    {"groups", N_("Groups")},
    {"heldBy", N_("Held by %s")},
    {"hideFreed", N_("Hide freed")},
    {"highlight", N_("Highlight")},
    {"highlightedOf", N_("%s highlighted, of %s")},
    {"hint", N_("Drag across the plot or click a step, and the table below answers for that range. "
                "Click a block to keep its stack here. Scroll to zoom, Shift+drag to pan, and "
                "double-click to see everything.")},
    {"inSegment", N_("In the %s segment at %s, which has %s free")},
    {"inUse", N_("In use (allocated)")},
    {"largestBatch", N_("Largest batch")},
    {"largestOfGroup", N_("Stack of its largest block")},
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
    {"mixed", N_("Mixed, too thin to tell apart")},
    {"moment", N_("At")},
    {"net", N_("Net change")},
    {"netMeaning", N_("Alive at the end of the range, less what was alive at its start")},
    {"noStack", N_("No stack was recorded here.")},
    {"noTrace", N_("This snapshot has no trace; this is its final state")},
    {"nothingReserved", N_("Nothing is reserved at this event")},
    {"omissions", N_("What was summarised")},
    {"onlyHighlighted", N_("Only what is highlighted")},
    {"oomCount", N_("Out-of-memory events: %s")},
    {"paler", N_("Paler: only part of the time")},
    {"partialGroups", N_("the total is exact, but groups may have more in the grey on top, whose "
                         "blocks this report does not list")},
    {"peak", N_("Peak")},
    {"peakAllocated", N_("Peak allocated")},
    {"peakMeaning", N_("Alive at the highest point of the range")},
    {"plot", N_("Memory plot. Plus and minus zoom, the arrow keys pan, 0 shows everything, and R "
                "makes what is in view the range.")},
    {"range", N_("Range")},
    {"ranges", N_("Ranges")},
    {"recordedBatch", N_("recorded with %s")},
    {"remedy", N_("Remedy")},
    {"requested", N_("Requested")},
    {"reserved", N_("Reserved")},
    {"rest", N_("The rest")},
    {"result", N_("Result")},
    {"saves", N_("Saves")},
    {"segments", N_("Segments")},
    {"settings", N_("Allocator settings")},
    {"share", N_("Share")},
    {"showMore", N_("Show %s more")},
    {"shownTotal", N_("%s shown")},
    {"single", N_("One by one")},
    {"size", N_("Size")},
    {"step", N_("Step %s")},
    {"stepRange", N_("Steps %s to %s")},
    {"steppedGroups", N_("this report has these totals at only some events, and each column shows "
                         "the highest one near it")},
    {"steps", N_("Steps")},
    {"stillAlive", N_("Still alive")},
    {"stillAliveMeaning", N_("Allocated in the range, and alive at its end")},
    {"summarised", N_("partly summarised, as the end of the page explains")},
    {"survivorTotals", N_("%s never freed, %s reserved")},
    {"theme", N_("Switch between light and dark")},
    {"thinned", N_("Thinned history")},
    {"thinnedPeriod", N_("Part of this range is thinned history, which lacks most of the blocks "
                         "that were freed. Allocated and Freed are too low.")},
    {"timeAxis", N_("Time")},
    {"total", N_("Total")},
    {"trace", N_("Trace")},
    {"traceTotals", N_("%s requested, %s reserved")},
    {"troughs", N_("Troughs")},
    {"unlistedBlocks", N_("Smaller blocks, which this report counts but does not list")},
    {"unnamedGroups", N_("Groups that this report does not name")},
    {"whatIf", N_("What If")},
    {"widened", N_("widened to the nearest events at which this report has exact totals")},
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
