#include "export/html/wo-report-theme.h"

#include "plot/wo-theme.h"

static void add_color(JsonBuilder *builder, WoRgb color)
{
  char text[8];
  g_snprintf(text, sizeof text, "#%06x", color);
  json_builder_add_string_value(builder, text);
}

static void add_named_colors(JsonBuilder *builder, const WoTheme *theme)
{
  const struct {
    const char *name;
    WoRgb color;
  } colors[] = {
      {"background", theme->background},
      {"text", theme->text},
      {"dim", theme->dim_text},
      {"grid", theme->grid},
      {"frame", theme->frame},
      {"accent", theme->accent},
      {"alarm", theme->alarm},
      {"cached", theme->cached},
      {"summary", theme->summary},
      {"fadedSummary", wo_theme_fade(theme, theme->summary)},
      {"waste", theme->waste},
      {"outside", wo_rgb_mix(theme->background, theme->frame, 0.55)},
      {"request", wo_rgb_mix(theme->background, theme->alarm, 0.22)},
      {"span", wo_rgb_mix(theme->grid, theme->summary, 0.3)},
      /* The rest are the style sheet's. */
      {"page", theme->is_dark ? wo_rgb_mix(theme->background, 0x000000, 0.3) : theme->cached},
      {"control", wo_rgb_mix(theme->cached, theme->grid, 0.6)},
      {"caution", theme->hues[1]},
      {"calm", theme->hues[2]},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(colors); i++) {
    json_builder_set_member_name(builder, colors[i].name);
    add_color(builder, colors[i].color);
  }
}

static void add_theme(JsonBuilder *builder, const char *key, const WoTheme *theme)
{
  wo_json_begin_object(builder, key);
  add_named_colors(builder, theme);
  wo_json_add_int(builder, "hueCount", WO_N_HUES);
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

void wo_report_add_themes(JsonBuilder *builder)
{
  wo_json_begin_object(builder, "themes");
  add_theme(builder, "light", wo_theme_get(FALSE));
  add_theme(builder, "dark", wo_theme_get(TRUE));
  json_builder_end_object(builder);
}
