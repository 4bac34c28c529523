#include "export/html/wo-report-ranks.h"

#include "explain/wo-rank-account.h"
#include "plot/wo-rank-plot.h"

#include <glib/gi18n.h>

#define PICTURE_WIDTH 1280
#define PICTURE_HEIGHT 340
#define PICTURE_SCALE 2

static cairo_status_t append_bytes(void *png, const unsigned char *bytes, unsigned int length)
{
  g_byte_array_append(png, bytes, length);
  return CAIRO_STATUS_SUCCESS;
}

/* A bitmap, since its size does not grow with the number of ranks. */
static void add_picture(JsonBuilder *builder, const char *key, const WoRankPlot *plot,
                        const WoTheme *theme)
{
  cairo_surface_t *surface = cairo_image_surface_create(
      CAIRO_FORMAT_RGB24, PICTURE_SCALE * PICTURE_WIDTH, PICTURE_SCALE * PICTURE_HEIGHT);
  cairo_surface_set_device_scale(surface, PICTURE_SCALE, PICTURE_SCALE);
  cairo_t *cr = cairo_create(surface);
  g_auto(WoPen) pen = {0};
  wo_pen_init(&pen, cr, theme, NULL);
  WoRect bounds = {0, 0, PICTURE_WIDTH, PICTURE_HEIGHT};
  wo_pen_fill(&pen, bounds, theme->background, 1);
  wo_rank_plot_draw(plot, &pen, bounds, WO_NONE);
  cairo_destroy(cr);

  g_autoptr(GByteArray) png = g_byte_array_new();
  cairo_status_t status = cairo_surface_write_to_png_stream(surface, append_bytes, png);
  cairo_surface_destroy(surface);
  g_autofree char *text =
      status == CAIRO_STATUS_SUCCESS ? g_base64_encode(png->data, png->len) : NULL;
  wo_json_add_string(builder, key, text);
}

static void add_row(JsonBuilder *builder, const char *const *cells)
{
  json_builder_begin_array(builder);
  for (const char *const *cell = cells; *cell != NULL; cell++)
    json_builder_add_string_value(builder, *cell);
  json_builder_end_array(builder);
}

static void add_table(JsonBuilder *builder, const WoRanks *ranks)
{
  json_builder_set_member_name(builder, "columns");
  add_row(builder, (const char *[]){_("Rank"), _("Step"), _("Peak allocated"), _("Peak reserved"),
                                    _("File"), _("Note"), NULL});
  wo_json_begin_array(builder, "rows");
  for (gsize i = 0; i < ranks->ranks.len; i++) {
    const WoRank *rank = &ranks->ranks.data[i];
    WoRankCells cells = wo_rank_describe_cells(rank);
    g_autofree char *note = wo_ranks_describe_note(ranks, i);
    add_row(builder, (const char *[]){cells.rank.text, cells.step.text, cells.allocated.text,
                                      cells.reserved.text, rank->name, note, NULL});
  }
  json_builder_end_array(builder);
  wo_json_add_int(builder, "chosen", ranks->chosen);
}

void wo_report_add_ranks(JsonBuilder *builder, const WoImage *image)
{
  const WoRanks *ranks = image->ranks;
  if (ranks == NULL)
    return;
  g_autoptr(WoRankAnswer) answer =
      wo_rank_answer_find(ranks, wo_scene_get_analysis(image->scene), NULL);
  g_autofree char *label = wo_rank_label(&ranks->ranks.data[ranks->chosen]);
  g_autofree char *lead = g_strdup_printf(_("%s in full"), label);
  wo_json_begin_object(builder, "ranks");
  wo_json_add_string(builder, "headline", ranks->headline);
  wo_json_add_bool(builder, "isNotable", ranks->notable != WO_NOTABLE_NONE);
  wo_json_add_strings(builder, "reasons", answer->reasons);
  wo_json_add_string(builder, "fix", answer->fix);
  wo_json_add_strings(builder, "otherFixes", answer->other_fixes);
  wo_json_add_string(builder, "otherFixesHeading", _("What else would help"));
  wo_json_add_string(builder, "lead", lead);
  add_table(builder, ranks);

  g_autoptr(WoRankPlot) plot = wo_rank_plot_new(ranks);
  if (plot->lines.len > 0) {
    wo_json_add_string(builder, "caption", _("The allocated memory of every rank"));
    add_picture(builder, "light", plot, wo_theme_get(FALSE));
    add_picture(builder, "dark", plot, wo_theme_get(TRUE));
  }
  json_builder_end_object(builder);
}
