#include "export/html/wo-report-device.h"

#include "base/wo-text.h"

void wo_report_device_clear(WoReportDevice *self)
{
  for (gsize i = 0; i < self->moments.len; i++)
    g_free(self->moments.data[i].label);
  wo_vector_clear(&self->moments);
  wo_vector_clear(&self->colorings);
  wo_vector_clear(&self->kept);
  g_free(self->leaf_of_allocation);
  g_free(self->row_of_allocation);
  g_ptr_array_unref(self->omissions);
}

gboolean wo_report_is_excerpt(const WoReportDevice *self)
{
  return self->device->allocations.extents.len > self->budget;
}

gboolean wo_report_is_opening(const WoReportDevice *self)
{
  return self->scene == self->image->scene;
}

const guint8 *wo_report_get_highlight(const WoReportDevice *self)
{
  GBytes *mask = self->image->style.highlight;
  if (!wo_report_is_opening(self) || mask == NULL)
    return NULL;
  return g_bytes_get_size(mask) >= self->device->allocations.extents.len
             ? g_bytes_get_data(mask, NULL)
             : NULL;
}

WoMomentRange wo_report_get_period(const WoReportDevice *self)
{
  WoMomentRange period = self->image->period;
  period.last = MIN(period.last, wo_device_last_moment(self->device));
  return wo_report_is_opening(self) && period.first < period.last ? period : (WoMomentRange){0, 0};
}

WoAxis wo_report_get_axis(const WoReportDevice *self)
{
  if (wo_report_is_opening(self))
    return self->image->viewport.axis;
  return wo_axis_default(self->device);
}

guint32 wo_report_moment_budget(const WoReportDevice *self)
{
  return self->budget / 2 / (guint32)self->moments.len + 1;
}

void wo_report_add_sentences(JsonBuilder *builder, const char *key, const GPtrArray *sentences)
{
  wo_json_begin_array(builder, key);
  for (guint i = 0; i < sentences->len; i++) {
    g_autofree char *printable = wo_text_printable(sentences->pdata[i]);
    json_builder_add_string_value(builder, printable);
  }
  json_builder_end_array(builder);
}

void wo_report_add_text(JsonBuilder *builder, const char *key, const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  wo_json_add_string(builder, key, text);
}
