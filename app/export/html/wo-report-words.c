/* The page's words and colours come from here, so that it is translated and themed like the app. */
#include "export/html/wo-report-device.h"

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
    {"beforeTrace", N_("Before the first event")},
    {"blame", N_("Who holds the memory")},
    {"blockSize", N_("Block size")},
    {"blocks", N_("Blocks")},
    {"bytes", N_("%s bytes")},
    {"cache", N_("Cache")},
    {"cacheTotals", N_("%s reserved, %s in use")},
    {"category", N_("Category")},
    {"capacity", N_("Capacity %s")},
    {"chartStatus", N_("Events %s to %s · drawn one by one: %s")},
    {"colorBy", N_("Color")},
    {"compileContext", N_("Compile context")},
    {"detail", N_("Detail")},
    {"detailAll", N_("All")},
    {"duration", N_("Duration")},
    {"estimated", N_("%s (estimate)")},
    {"event", N_("Event %s")},
    {"eventAxis", N_("Event")},
    {"events", N_("Events")},
    {"finalRequested", N_("Requested at the end")},
    {"finalState", N_("Final state")},
    {"forwardStack", N_("Forward stack")},
    {"free", N_("Free %s")},
    {"freeRun", N_("%s free")},
    {"hideFreed", N_("Hide freed")},
    {"hint",
     N_("Point at a block to see its stack, and click to keep it here. Scroll to zoom, with "
        "Shift for the byte axis. Drag to pan, and double-click to see everything.")},
    {"inSegment", N_("In the %s segment at %s, which has %s free")},
    {"largestFree", N_("Largest free block %s")},
    {"largestOfSite", N_("Stack of its largest block")},
    {"libraryFrames", N_("Library frames: %s")},
    {"lifetime", N_("Lifetime")},
    {"live", N_("Live %s")},
    {"livesBetween", N_("From event %s to %s")},
    {"livesFrom", N_("From event %s, and never freed")},
    {"livesThroughout", N_("Older than the trace, and never freed")},
    {"livesUntil", N_("Older than the trace, until event %s")},
    {"madeWith", N_("Made with Whyoom %s. This page works offline and sends nothing anywhere.")},
    {"mapStatus", N_("%s to a pixel")},
    {"merged", N_("Smaller, merged")},
    {"mergedBlocks", N_("%s in smaller blocks")},
    {"metadata", N_("Metadata")},
    {"moment", N_("At")},
    {"neverFreed", N_("%s never freed")},
    {"noStack", N_("No stack was recorded here.")},
    {"noTrace", N_("This snapshot has no trace; this is its final state")},
    {"nothingReserved", N_("Nothing is reserved at this event")},
    {"nothingSummarised", N_("Nothing was left out: this report lists every allocation.")},
    {"omissions", N_("What was summarised")},
    {"oomCount", N_("Out-of-memory events: %s")},
    {"otherSites", N_("All other sites")},
    {"outside", N_("%s outside PyTorch")},
    {"peakAllocated", N_("Peak allocated")},
    {"peakRequested", N_("Peak requested")},
    {"peakRequestedTag", N_("Peak %s requested")},
    {"peakReserved", N_("Peak reserved")},
    {"peakReservedTag", N_("Peak %s reserved")},
    {"pending", N_("Pending free %s")},
    {"plot", N_("Memory plot. Plus and minus zoom, the arrow keys pan, and 0 shows everything.")},
    {"pool", N_("Pool")},
    {"ranges", N_("Ranges")},
    {"requested", N_("Requested")},
    {"reserved", N_("Reserved")},
    {"reservedTotal", N_("Reserved %s")},
    {"role", N_("Role")},
    {"roleInferred", N_("Role (inferred)")},
    {"rounding", N_("Rounding %s")},
    {"segments", N_("Segments")},
    {"settings", N_("Allocator settings")},
    {"share", N_("Share")},
    {"site", N_("Site")},
    {"size", N_("Size")},
    {"steps", N_("Steps")},
    {"stream", N_("Stream")},
    {"summarised", N_("partly summarised, as the end of the page explains")},
    {"survivorTotals", N_("%s never freed, %s reserved")},
    {"theme", N_("Switch between light and dark")},
    {"total", N_("Total")},
    {"trace", N_("Trace")},
    {"thinned", N_("Thinned history")},
    {"traceTotals", N_("%s requested, %s reserved")},
    {"warnings", N_("About this snapshot")},
    {"zoomIn", N_("Zoom in")},
    {"zoomOut", N_("Zoom out")},
    {"zoomReset", N_("Show everything")},
};

static void add_color(JsonBuilder *builder, WoRgb color)
{
  char text[8];
  g_snprintf(text, sizeof text, "#%06x", color);
  json_builder_add_string_value(builder, text);
}

static void add_theme(JsonBuilder *builder, const char *key, const WoTheme *theme)
{
  const struct {
    const char *name;
    WoRgb color;
  } colors[] = {
      {"background", theme->background}, {"text", theme->text},
      {"dim", theme->dim_text},          {"grid", theme->grid},
      {"frame", theme->frame},           {"accent", theme->accent},
      {"alarm", theme->alarm},           {"cached", theme->cached},
      {"summary", theme->summary},       {"waste", theme->waste},
  };
  wo_json_begin_object(builder, key);
  for (gsize i = 0; i < G_N_ELEMENTS(colors); i++) {
    json_builder_set_member_name(builder, colors[i].name);
    add_color(builder, colors[i].color);
  }
  wo_json_begin_array(builder, "slots");
  for (guint slot = 0; slot < WO_N_SLOTS; slot++)
    add_color(builder, wo_theme_slot(theme, slot));
  json_builder_end_array(builder);
  wo_json_begin_array(builder, "fadedSlots");
  for (guint slot = 0; slot < WO_N_SLOTS; slot++)
    add_color(builder, wo_theme_fade(theme, wo_theme_slot(theme, slot)));
  json_builder_end_array(builder);
  json_builder_end_object(builder);
}

void wo_report_add_theme(JsonBuilder *builder)
{
  wo_json_begin_object(builder, "words");
  for (gsize i = 0; i < G_N_ELEMENTS(words); i++)
    wo_json_add_string(builder, words[i].key, _(words[i].text));
  wo_json_add_string(builder, "thousands", C_("thousands separator", ","));
  /* Translators: the code of your language, such as "de", for the HTML report. */
  wo_json_add_string(builder, "language", C_("language code", "en"));
  json_builder_end_object(builder);

  wo_json_begin_object(builder, "themes");
  add_theme(builder, "light", wo_theme_get(FALSE));
  add_theme(builder, "dark", wo_theme_get(TRUE));
  json_builder_end_object(builder);
}
