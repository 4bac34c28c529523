#include "plot/trace/wo-chart-legend.h"

#include "plot/trace/wo-chart-device.h"
#include "plot/trace/wo-chart-prediction.h"

#include <glib/gi18n.h>

static void add_line_keys(const WoChart *self, const WoPicture *picture, WoLegend *legend)
{
  const WoTheme *theme = picture->style.theme;
  wo_legend_add(legend, WO_SWATCH_LINE, theme->text, "%s",
                picture->kind == WO_PLOT_TRACE ? _("Reserved") : _("In use (allocated)"));
  wo_chart_add_prediction_key(self, theme, legend);
  if (picture->kind == WO_PLOT_CACHE)
    wo_legend_add(legend, WO_SWATCH_OUTLINED, theme->cached, "%s", _("Faded: reserved but free"));
  wo_chart_add_device_keys(self, theme, legend);
}

static void add_single_keys(const WoPicture *picture, WoLegend *legend)
{
  const WoTheme *theme = picture->style.theme;
  if (picture->n_detailed < picture->n_in_view && picture->summary.n_parts == 0)
    wo_legend_add(legend, WO_SWATCH_FILL, theme->summary, _("%s smaller, merged"),
                  wo_format_count(picture->n_in_view - picture->n_detailed).text);
  else if (picture->has_thin_bands || picture->summary.n_parts > 0)
    wo_legend_add(legend, WO_SWATCH_FILL, theme->summary, "%s", _("Thin and mixed"));
  if (picture->n_lanes > 1)
    wo_legend_add(legend, WO_SWATCH_FILL, theme->envelope, "%s", _("Free in private pools"));
  if (picture->has_troughs)
    wo_legend_add(legend, WO_SWATCH_NONE, 0, "%s", _("Paler: brief"));
}

/* In the order of the stack. */
static void add_group_keys(const WoPicture *picture, WoLegend *legend)
{
  const WoGroupTotals *totals =
      wo_scene_get_group_totals(picture->scene, picture->stacking->kind, picture->style.color_by);
  for (guint i = 0; i < totals->n_groups; i++) {
    WoSlotSet group = totals->order[i];
    g_autofree char *label = wo_coloring_describe_group(picture->coloring, group);
    WoRgb color = wo_picture_shade_color(picture, wo_picture_group_shade(picture, group));
    gboolean is_hidden = (group & ~picture->style.hidden) == 0;
    wo_legend_add(legend, is_hidden ? WO_SWATCH_HIDDEN : WO_SWATCH_FILL, color, "%s", label);
    wo_vector_last(&legend->keys)->group = group;
  }
  if (picture->coloring->note != NULL)
    wo_legend_add(legend, WO_SWATCH_NONE, 0, "%s", picture->coloring->note);
}

/* The groups come first, since keys that do not fit are left out. */
static void fill_legend(const WoChart *self, const WoPicture *picture, WoLegend *legend)
{
  const WoTheme *theme = picture->style.theme;
  gboolean is_cache = picture->kind == WO_PLOT_CACHE;
  WoAttributeId by = picture->style.color_by;
  if (is_cache && by != WO_BY_ALLOCATION && by != WO_BY_STREAM && by != WO_BY_POOL)
    wo_legend_add(legend, WO_SWATCH_NONE, 0, "%s", _("First reserved for:"));
  if (picture->is_grouped)
    add_group_keys(picture, legend);
  else
    wo_coloring_add_keys(picture->coloring, theme, is_cache, legend);

  /* Keys for what is not drawn stay, so that the others do not move under the pointer. */
  gsize n_keys = legend->keys.len;
  add_line_keys(self, picture, legend);
  for (gsize i = n_keys; picture->style.hidden != 0 && i < legend->keys.len; i++)
    legend->keys.data[i].swatch = WO_SWATCH_HIDDEN;
  if (!picture->is_grouped)
    add_single_keys(picture, legend);
  else
    wo_legend_add(legend, picture->has_troughs ? WO_SWATCH_DOTS : WO_SWATCH_BLANK, theme->text,
                  "%s", _("Troughs"));
}

void wo_chart_draw_legend(const WoChart *self, WoPen *pen, const WoPicture *picture)
{
  g_auto(WoLegend) legend = {0};
  fill_legend(self, picture, &legend);
  wo_legend_draw(&legend, pen, self->legend);
}

WoSlotSet wo_chart_find_key(const WoChart *self, WoPen *pen, const WoPicture *picture, double x,
                            double y)
{
  if (picture == NULL || !wo_rect_contains(&self->legend, x, y))
    return 0;
  g_auto(WoLegend) legend = {0};
  fill_legend(self, picture, &legend);
  const WoLegendKey *key = wo_legend_find(&legend, pen, self->legend, x, y);
  return key != NULL ? key->group : 0;
}
