#include "export/html/wo-report-device.h"

#include "base/wo-text.h"

void wo_report_device_clear(WoReportDevice *self)
{
  for (gsize i = 0; i < self->moments.len; i++)
    g_free(self->moments.data[i].label);
  wo_vector_clear(&self->moments);
  g_free(self->row_of_allocation);
  g_ptr_array_unref(self->omissions);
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
