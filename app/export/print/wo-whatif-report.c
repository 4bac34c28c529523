#include "export/print/wo-whatif-report.h"

#include "explain/wo-sentences.h"
#include "explain/wo-whatif-sentences.h"
#include "export/print/wo-columns.h"
#include "export/print/wo-warning-list.h"

#include <glib/gi18n.h>

static GArray *run_trials(const WoWhatIf *whatif, const WoAllocConf *conf)
{
  if (conf == NULL)
    return wo_whatif_rank(whatif);
  WoTrial trial = wo_whatif_try(whatif, conf, NULL);
  return g_array_append_val(g_array_new(FALSE, FALSE, sizeof trial), trial);
}

void wo_whatif_report_add(WoWhatIfReport *self, const WoDevice *device, const WoAllocConf *conf,
                          gint64 capacity)
{
  WoDeviceTrials entry = {device};
  if (wo_whatif_obstacle(device) == NULL) {
    entry.whatif = wo_whatif_new(device, capacity, NULL);
    entry.trials = run_trials(entry.whatif, conf);
  }
  self->is_ranking = conf == NULL;
  wo_vector_push(&self->devices, entry);
}

void wo_whatif_report_clear(WoWhatIfReport *self)
{
  for (gsize i = 0; i < self->devices.len; i++) {
    g_clear_pointer(&self->devices.data[i].whatif, wo_whatif_free);
    g_clear_pointer(&self->devices.data[i].trials, g_array_unref);
  }
  wo_vector_clear(&self->devices);
}

static void append_paragraph(GString *text, const char *paragraph)
{
  if (text->len > 0)
    g_string_append_c(text, '\n');
  wo_append_wrapped(text, paragraph, "", "");
}

static void append_heading(GString *text, const WoDevice *device, const char *words)
{
  g_autofree char *heading = g_strdup_printf("%s: %s", wo_device_label(device).text, words);
  append_paragraph(text, heading);
}

static gboolean all_fit(const GArray *ranking)
{
  for (guint i = 0; i < ranking->len; i++) {
    const WoTrial *trial = &g_array_index(ranking, WoTrial, i);
    if (!wo_outcome_fits(&trial->outcome) || !wo_outcome_fits(&trial->opposite))
      return FALSE;
  }
  return TRUE;
}

static void append_table(GString *text, const WoWhatIf *whatif, const GArray *ranking)
{
  gboolean shows_result = !all_fit(ranking);
  g_autoptr(WoColumns) table = wo_columns_new("lrrr");
  wo_columns_add_row(table, _("Setting"), _("Peak reserved"), _("Least capacity"),
                     shows_result ? _("Result") : _("Peak change"), NULL);
  for (guint i = 0; i < ranking->len; i++) {
    const WoTrial *trial = &g_array_index(ranking, WoTrial, i);
    g_autofree char *name = wo_whatif_name(whatif, trial);
    g_autofree char *peak = wo_trial_format_peak(trial);
    g_autofree char *need = wo_trial_format_least_capacity(trial);
    WoLabel change = wo_format_change(trial->outcome.peak_reserved - wo_whatif_baseline(whatif));
    wo_columns_add_row(table, name, peak, need,
                       shows_result ? wo_trial_result_label(trial) : change.text, NULL);
  }
  g_string_append_c(text, '\n');
  wo_columns_append(table, text, "  ");
}

static void append_ranking(GString *text, const WoDeviceTrials *entry)
{
  g_autofree char *conclusion = wo_whatif_conclude(entry->whatif, entry->trials);
  append_heading(text, entry->device, conclusion);
  const WoTrial *best = wo_whatif_choose(entry->whatif, entry->trials);
  if (best != NULL) {
    g_autofree char *line = wo_alloc_conf_to_line(&best->conf);
    g_string_append_printf(text, "\n  %s\n", line);
  }
  append_table(text, entry->whatif, entry->trials);
}

static void append_trial(GString *text, const WoDeviceTrials *entry)
{
  const WoTrial *trial = &g_array_index(entry->trials, WoTrial, 0);
  g_autofree char *name = wo_whatif_name(entry->whatif, trial);
  g_autofree char *account = wo_whatif_describe(entry->whatif, trial);
  append_heading(text, entry->device, name);
  append_paragraph(text, account);
}

static void append_footing(GString *text, const WoDeviceTrials *entry)
{
  g_autofree char *capacity = wo_whatif_describe_capacity(entry->whatif);
  g_autofree char *check = wo_whatif_describe_check(entry->whatif);
  append_paragraph(text, capacity);
  wo_append_wrapped(text, check, "", "");

  g_autoptr(GPtrArray) caveats = wo_whatif_list_caveats(
      entry->whatif, &g_array_index(entry->trials, WoTrial, 0), entry->trials->len);
  append_paragraph(text, _("Keep in mind:"));
  for (guint i = 0; i < caveats->len; i++)
    wo_append_wrapped(text, caveats->pdata[i], "  - ", "    ");
}

char *wo_whatif_report_to_text(const WoWhatIfReport *self)
{
  GString *text = g_string_new(NULL);
  for (gsize i = 0; i < self->devices.len; i++) {
    const WoDeviceTrials *entry = &self->devices.data[i];
    if (entry->whatif == NULL) {
      append_heading(text, entry->device, wo_whatif_obstacle(entry->device));
      continue;
    }
    if (self->is_ranking)
      append_ranking(text, entry);
    else
      append_trial(text, entry);
    append_footing(text, entry);
  }
  /* The caveats above say what the lesser ones mean for a replay. */
  const WoDevice *only = self->devices.len == 1 ? self->devices.data[0].device : NULL;
  g_autoptr(GPtrArray) warnings = wo_warnings_collect_for(self->snapshot, only);
  wo_warning_list_append_serious(text, warnings, NULL);
  return g_string_free(text, FALSE);
}
