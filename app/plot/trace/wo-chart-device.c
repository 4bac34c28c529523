#include "plot/trace/wo-chart-device.h"

#include "explain/wo-labels.h"

#include <glib/gi18n.h>
#include <math.h>

#define DASH 6
#define DASH_GAP 4
#define LABEL_GAP 6

static WoRgb outside_color(const WoTheme *theme)
{
  return wo_rgb_mix(theme->background, theme->frame, 0.55);
}

static const WoSample *sample_at_x(const WoChart *self, double x)
{
  WoMoment moment =
      wo_viewport_moment_at(&self->viewport, self->device, wo_chart_value_at(self, x));
  return wo_device_sample_at(self->device, moment);
}

static void draw_outside_band(const WoChart *self, WoPen *pen)
{
  int end = (int)(self->area.x + self->area.width);
  for (int left = (int)self->area.x, right; left < end; left = right) {
    const WoSample *sample = sample_at_x(self, left + 0.5);
    right = left + 1;
    while (right < end && sample_at_x(self, right + 0.5) == sample)
      right++;
    double top = round(wo_chart_y_of(self, (double)sample->total));
    double bottom = round(wo_chart_y_of(self, (double)(sample->total - sample->outside)));
    cairo_rectangle(pen->cr, left, top, right - left, bottom - top);
  }
  wo_pen_color(pen, outside_color(pen->theme), 1);
  cairo_fill(pen->cr);
}

static void draw_capacity_line(const WoChart *self, WoPen *pen)
{
  const WoSample *last = wo_device_sample_at(self->device, WO_NEVER);
  double y = round(wo_chart_y_of(self, (double)last->total));
  for (int x = 0; x < self->area.width; x += DASH + DASH_GAP)
    cairo_rectangle(pen->cr, self->area.x + x, y - 2, DASH, 2);
  wo_pen_color(pen, pen->theme->alarm, 1);
  cairo_fill(pen->cr);
}

static double thinned_edge(const WoChart *self)
{
  WoMoment first_whole = self->device->thinned_until + 1;
  return round(
      wo_chart_x_of(self, wo_viewport_moment_start(&self->viewport, self->device, first_whole)));
}

static void draw_thinned_stretch(const WoChart *self, WoPen *pen)
{
  double width = MIN(thinned_edge(self) - self->area.x, self->area.width);
  if (width < 1)
    return;
  WoRect stretch = {self->area.x, self->area.y, width, self->area.height};
  wo_pen_fill(pen, stretch, pen->theme->background, 0.3);
  if (width < self->area.width)
    wo_pen_fill(pen, (WoRect){stretch.x + width - 1, stretch.y, 1, stretch.height},
                pen->theme->dim_text, 1);

  WoTextStyle style = {pen->theme->dim_text, .size = 11};
  g_autofree char *label = g_strconcat("← ", _("Thinned history"), NULL);
  style.align = wo_pen_measure(pen, label, style) + 2 * LABEL_GAP <= width;
  double x = stretch.x + width + (style.align > 0 ? -LABEL_GAP : LABEL_GAP);
  wo_pen_text(pen, x, self->area.y + LABEL_GAP + 2, label, style);
}

void wo_chart_draw_device(const WoChart *self, WoPen *pen)
{
  if (self->device->samples.len > 0) {
    cairo_save(pen->cr);
    wo_pen_clip(pen, self->area);
    draw_outside_band(self, pen);
    draw_capacity_line(self, pen);
    cairo_restore(pen->cr);
  }
  if (self->device->thinned_until > 0)
    draw_thinned_stretch(self, pen);
}

/* The keys have the figures, since a small job leaves both far above the plot. */
void wo_chart_add_device_keys(const WoChart *self, const WoTheme *theme, WoLegend *legend)
{
  if (self->device->samples.len == 0)
    return;
  const WoSample *sample = sample_at_x(self, self->area.x + self->area.width - 0.5);
  wo_legend_add(legend, WO_SWATCH_LINE, theme->alarm, _("Device total %s"),
                wo_format_bytes(sample->total).text);
  wo_legend_add(legend, WO_SWATCH_FILL, outside_color(theme), _("%s outside PyTorch"),
                wo_format_bytes(sample->outside).text);
}

char *wo_chart_describe_device(const WoChart *self, WoMoment moment)
{
  if (moment < self->device->thinned_until)
    return g_strdup(_("Thinned: between the peaks, short-lived memory is left out"));
  const WoSample *sample = wo_device_sample_at(self->device, moment);
  if (sample == NULL)
    return NULL;
  return wo_sample_describe(sample, wo_series_at(&self->device->reserved, moment));
}
