#include "cli/wo-checks.h"

#include "analysis/wo-sentences.h"
#include "cli/wo-command.h"

#include <glib/gi18n.h>

gboolean wo_checks_parse_conditions(WoChecks *self, const char *text)
{
  g_auto(GStrv) words = g_strsplit(text, ",", -1);
  for (char **word = words; *word != NULL; word++) {
    g_strstrip(*word);
    if (g_str_equal(*word, "oom"))
      self->on_oom = TRUE;
    else if (g_str_equal(*word, "leak"))
      self->on_leak = TRUE;
    else
      return FALSE;
  }
  return words[0] != NULL;
}

gboolean wo_checks_pass(const WoChecks *self, const WoAnalysis *analysis, const char *path)
{
  WoLabel device = wo_device_label(analysis->device);
  gint64 peak = analysis->device->figures.peak_allocated;
  g_autoptr(GPtrArray) failures = wo_sentences_new();
  if (self->on_oom && analysis->ooms.len > 0)
    wo_sentences_add(failures, _("%s ran out of memory"), device.text);
  if (self->on_leak && analysis->leaks.len > 0)
    wo_sentences_add(failures, "%s: %s", device.text, analysis->leaks.data[0].headline);
  if (self->max_peak >= 0 && peak > self->max_peak)
    wo_sentences_add(failures, _("%s peaks at %s allocated, which is %s over --max-peak"),
                     device.text, wo_format_bytes(peak).text,
                     wo_format_bytes(peak - self->max_peak).text);

  for (guint i = 0; i < failures->len; i++) {
    g_autoptr(GError) error =
        g_error_new_literal(G_FILE_ERROR, G_FILE_ERROR_FAILED, failures->pdata[i]);
    wo_command_fail(path, error);
  }
  return failures->len == 0;
}
