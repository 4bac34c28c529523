#include "cli/wo-checks.h"

#include "cli/wo-command.h"
#include "explain/wo-leak-account.h"
#include "explain/wo-sentences.h"
#include "explain/wo-verdict.h"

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

static void add_failures(const WoChecks *self, const WoAnalysis *analysis, GPtrArray *failures)
{
  WoLabel device = wo_device_label(analysis->device);
  gint64 peak = analysis->device->figures.peak_allocated;
  if (self->on_oom && wo_device_count_ooms(analysis->device) > 0)
    wo_sentences_add(failures, _("%s ran out of memory"), device.text);
  if (self->on_leak && analysis->leaks.len > 0) {
    g_autofree char *headline = wo_leak_headline(analysis, &analysis->leaks.data[0]);
    wo_sentences_add(failures, "%s: %s", device.text, headline);
  }
  if (self->max_peak >= 0 && peak > self->max_peak)
    wo_sentences_add(failures, _("%s peaks at %s allocated, which is %s over --max-peak"),
                     device.text, wo_format_bytes(peak).text,
                     wo_format_bytes(peak - self->max_peak).text);
}

static void add_doubt(GPtrArray *doubts, const GPtrArray *warnings, WoHidden what,
                      const char *question)
{
  const WoWarning *warning = wo_warnings_find_hiding(warnings, what);
  if (warning != NULL)
    wo_sentences_add(doubts, "%s. %s", question, warning->message);
}

/* A device that the job hardly uses has no steps, and says nothing against the others. A job that
 * has died of something else did not live to leak. */
static gboolean could_show_leak(const GPtrArray *analyses)
{
  for (guint i = 0; i < analyses->len; i++) {
    const WoAnalysis *analysis = analyses->pdata[i];
    if (wo_analysis_has_enough_steps(analysis) || wo_device_ends_in_oom(analysis->device))
      return TRUE;
  }
  return analyses->len == 0;
}

static void add_doubts(const WoChecks *self, const GPtrArray *warnings, const GPtrArray *analyses,
                       GPtrArray *doubts)
{
  const char *on_leak = _("cannot tell whether memory leaks");
  if (self->on_oom)
    add_doubt(doubts, warnings, WO_HIDES_OOM, _("cannot tell whether memory ran out"));
  if (self->on_leak && doubts->len == 0)
    add_doubt(doubts, warnings, WO_HIDES_LEAK, on_leak);
  if (self->max_peak >= 0 && doubts->len == 0)
    add_doubt(doubts, warnings, WO_HIDES_PEAK,
              _("cannot tell whether the peak exceeds --max-peak"));
  if (self->on_leak && doubts->len == 0 && !could_show_leak(analyses))
    wo_sentences_add(doubts, "%s. %s", on_leak, wo_verdict_too_few_steps());
}

static void report(const GPtrArray *sentences, const char *path)
{
  for (guint i = 0; i < sentences->len; i++) {
    g_autoptr(GError) error =
        g_error_new_literal(G_FILE_ERROR, G_FILE_ERROR_FAILED, sentences->pdata[i]);
    wo_command_fail(path, error);
  }
}

int wo_checks_run(const WoChecks *self, const WoSnapshot *snapshot, const WoDevice *only,
                  const GPtrArray *analyses, const char *path)
{
  g_autoptr(GPtrArray) sentences = wo_sentences_new();
  for (guint i = 0; i < analyses->len; i++)
    add_failures(self, analyses->pdata[i], sentences);
  if (self->on_oom && only == NULL && wo_snapshot_has_oom_of_no_device(snapshot))
    wo_sentences_add(sentences, _("the job ran out of memory"));
  if (sentences->len > 0) {
    report(sentences, path);
    return WO_EXIT_CHECK_FAILED;
  }

  g_autoptr(GPtrArray) warnings = wo_warnings_collect_for(snapshot, only);
  add_doubts(self, warnings, analyses, sentences);
  report(sentences, path);
  return sentences->len > 0 ? WO_EXIT_FAILURE : WO_EXIT_OK;
}
