#include "explain/wo-sentences.h"

GPtrArray *wo_sentences_new(void)
{
  return g_ptr_array_new_with_free_func(g_free);
}

void wo_sentences_add(GPtrArray *self, const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  g_ptr_array_add(self, g_strdup_vprintf(format, arguments));
  va_end(arguments);
}

void wo_sentences_extend(GPtrArray *self, const GPtrArray *more)
{
  for (guint i = 0; i < more->len; i++)
    g_ptr_array_add(self, g_strdup(more->pdata[i]));
}

char *wo_sentences_join(const GPtrArray *self)
{
  GString *paragraph = g_string_new(NULL);
  for (guint i = 0; i < self->len; i++) {
    if (i > 0)
      g_string_append_c(paragraph, ' ');
    g_string_append(paragraph, self->pdata[i]);
  }
  return g_string_free(paragraph, FALSE);
}

WoLabel wo_format_share(gint64 part, gint64 whole)
{
  double percent = whole > 0 ? 100 * (double)part / (double)whole : 0;
  if (percent > 0 && percent < 1)
    return (WoLabel){"<1%"};
  WoLabel label;
  g_snprintf(label.text, sizeof label.text, "%.0f%%", percent);
  return label;
}

WoLabel wo_format_change(gint64 bytes)
{
  WoLabel label = {""};
  if (bytes != 0)
    label.text[0] = bytes > 0 ? '+' : '-';
  g_strlcat(label.text, wo_format_bytes(ABS(bytes)).text, sizeof label.text);
  return label;
}
