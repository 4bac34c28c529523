#include "export/print/wo-whatif-report.h"

#include "explain/wo-sentences.h"
#include "explain/wo-step-verdict.h"
#include "explain/wo-whatif-sentences.h"
#include "export/print/wo-columns.h"
#include "export/print/wo-summary.h"
#include "export/print/wo-top.h"
#include "export/print/wo-warning-list.h"

#include <glib/gi18n.h>

static GArray *run_trials(const WoWhatIf *whatif, const WoAllocConf *conf)
{
  if (conf == NULL)
    return wo_whatif_try_candidates(whatif);
  WoTrial trial = wo_whatif_try(whatif, conf, NULL);
  return g_array_append_val(g_array_new(FALSE, FALSE, sizeof trial), trial);
}

void wo_whatif_report_add(WoWhatIfReport *self, const WoDevice *device, gint64 capacity)
{
  WoDeviceTrials entry = {device};
  if (wo_whatif_can_replay(device))
    entry.whatif = wo_whatif_new(device, capacity, NULL);
  if (entry.whatif != NULL && (self->changes == NULL || wo_job_changes_edit_trace(self->changes) ||
                               wo_device_ends_in_oom(device)))
    entry.step = wo_forecast_report_new(entry.whatif);
  wo_vector_push(&self->devices, entry);
}

void wo_whatif_report_run(WoWhatIfReport *self)
{
  const WoJobChanges *changes = self->changes;
  for (gsize i = 0; i < self->devices.len; i++) {
    WoDeviceTrials *entry = &self->devices.data[i];
    if (entry->step != NULL)
      wo_forecast_report_run(entry->step, changes);
    if (entry->whatif != NULL && (changes == NULL || !wo_job_changes_edit_trace(changes)))
      entry->trials = run_trials(entry->whatif, changes != NULL ? changes->conf : NULL);
  }
}

void wo_whatif_report_clear(WoWhatIfReport *self)
{
  for (gsize i = 0; i < self->devices.len; i++) {
    g_clear_pointer(&self->devices.data[i].step, wo_forecast_report_free);
    g_clear_pointer(&self->devices.data[i].whatif, wo_whatif_free);
    g_clear_pointer(&self->devices.data[i].trials, g_array_unref);
  }
  wo_vector_clear(&self->devices);
}

/* Text */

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

static gboolean all_fit(const GArray *trials)
{
  for (guint i = 0; i < trials->len; i++) {
    const WoTrial *trial = &g_array_index(trials, WoTrial, i);
    if (!wo_outcome_fits(&trial->outcome) || !wo_outcome_fits(&trial->opposite))
      return FALSE;
  }
  return TRUE;
}

static WoForecast forecast_step(const WoDeviceTrials *entry, const WoTrial *trial)
{
  return wo_forecaster_run(entry->step->forecaster, &(WoJobChanges){.conf = &trial->conf}, NULL);
}

static WoFit find_step_fit(const WoDeviceTrials *entry, const WoTrial *trial)
{
  if (trial == NULL || !wo_device_ends_in_oom(entry->device))
    return WO_FIT_UNKNOWN;
  return forecast_step(entry, trial).fit;
}

static void append_table(GString *text, const WoDeviceTrials *entry)
{
  const WoWhatIf *whatif = entry->whatif;
  const GArray *trials = entry->trials;
  gboolean shows_result = !all_fit(trials);
  g_autoptr(WoColumns) table = wo_columns_new("lrrr");
  wo_columns_add_row(table, _("Setting"), _("Peak reserved"), _("Least capacity"),
                     shows_result ? _("Result") : _("Peak change"), NULL);
  for (guint i = 0; i < trials->len; i++) {
    const WoTrial *trial = &g_array_index(trials, WoTrial, i);
    g_autofree char *name = wo_whatif_name(whatif, trial);
    g_autofree char *peak = wo_trial_format_peak(trial);
    g_autofree char *need = wo_trial_format_least_capacity(trial);
    WoLabel change = wo_format_change(trial->outcome.peak_reserved - wo_whatif_baseline(whatif));
    const char *last =
        shows_result ? wo_trial_judge(whatif, trial, find_step_fit(entry, trial)) : change.text;
    wo_columns_add_row(table, name, peak, need, last, NULL);
  }
  g_string_append_c(text, '\n');
  wo_columns_append(table, text, "  ");
}

static void append_candidates(GString *text, const WoDeviceTrials *entry)
{
  const WoTrial *best = wo_whatif_choose(entry->whatif, entry->trials);
  WoFit step = find_step_fit(entry, best);
  g_autofree char *heading = wo_trials_judge(entry->whatif, entry->trials, step);
  append_heading(text, entry->device, heading);
  if (best != NULL && !wo_setting_is_in_vain(entry->whatif, step)) {
    g_autofree char *line = wo_alloc_conf_to_line(&best->conf);
    g_string_append_printf(text, "\n  %s\n", line);
  }
  if (!wo_whatif_allocator_is_foreign(entry->whatif))
    append_table(text, entry);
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

/* What a snapshot shows best is the allocator's part, so there that comes first. */
static void append_device(GString *text, const WoDeviceTrials *entry, gboolean has_candidates)
{
  gboolean leads_with_step = entry->trials == NULL || (has_candidates && entry->device->has_facts);
  if (leads_with_step)
    wo_forecast_report_append(entry->step, text);
  if (entry->trials == NULL)
    return;
  if (has_candidates)
    append_candidates(text, entry);
  else
    append_trial(text, entry);
  append_footing(text, entry);
  if (entry->step != NULL && !leads_with_step)
    wo_forecast_report_append(entry->step, text);
}

char *wo_whatif_report_to_text(const WoWhatIfReport *self)
{
  GString *text = g_string_new(NULL);
  for (gsize i = 0; i < self->devices.len; i++) {
    const WoDeviceTrials *entry = &self->devices.data[i];
    if (entry->whatif == NULL) {
      append_heading(text, entry->device, wo_whatif_describe_obstacle(entry->device));
      continue;
    }
    append_device(text, entry, self->changes == NULL);
  }
  /* The caveats above say what the lesser ones mean for a replay. */
  const WoDevice *only = self->devices.len == 1 ? self->devices.data[0].device : NULL;
  g_autoptr(GPtrArray) warnings = wo_warnings_collect_for(self->snapshot, only);
  wo_warning_list_append_serious(text, warnings, NULL);
  return g_string_free(text, FALSE);
}

/* JSON */

static void add_event(JsonBuilder *builder, const char *key, guint32 event)
{
  wo_json_add_int_or_null(builder, key, event != WO_NONE ? (gint64)event : -1);
}

static void add_conf(JsonBuilder *builder, const char *key, const WoAllocConf *conf)
{
  g_autofree char *text = conf != NULL ? wo_alloc_conf_to_text(conf) : NULL;
  wo_json_add_string(builder, key, text);
}

static void add_outcome(JsonBuilder *builder, const WoOutcome *outcome)
{
  wo_json_add_int(builder, "peak_allocated_bytes", outcome->peak_allocated);
  wo_json_add_int(builder, "peak_reserved_bytes", outcome->peak_reserved);
  wo_json_add_bool(builder, "oom", !wo_outcome_fits(outcome));
  add_event(builder, "oom_event", outcome->first_failure);
  wo_json_add_int(builder, "failed_requests", outcome->n_failures);
  wo_json_add_int(builder, "final_reserved_bytes", outcome->final_reserved);
  wo_json_add_int(builder, "retries", outcome->n_retries);
}

static void add_trial(JsonBuilder *builder, const WoDeviceTrials *entry, const WoTrial *trial)
{
  const WoWhatIf *whatif = entry->whatif;
  g_autofree char *account = wo_whatif_describe(whatif, trial);
  add_conf(builder, "conf", &trial->conf);
  add_outcome(builder, &trial->outcome);
  wo_json_begin_array(builder, "peak_reserved_range_bytes");
  json_builder_add_int_value(builder, wo_trial_lowest_peak(trial));
  json_builder_add_int_value(builder, wo_trial_highest_peak(trial));
  json_builder_end_array(builder);
  wo_json_begin_object(builder, "opposite_order");
  add_outcome(builder, &trial->opposite);
  json_builder_end_object(builder);
  wo_json_add_bool(builder, "helps", wo_whatif_helps(whatif, trial));
  wo_json_add_string(builder, "account", account);
  if (wo_device_ends_in_oom(entry->device)) {
    WoForecast step = forecast_step(entry, trial);
    wo_json_begin_object(builder, "whole_step");
    wo_forecast_add_figures(builder, entry->step->forecaster, &step);
    json_builder_end_object(builder);
  }
}

static void add_candidates(JsonBuilder *builder, const WoDeviceTrials *entry)
{
  const WoWhatIf *whatif = entry->whatif;
  const GArray *trials = entry->trials;
  const WoTrial *best = wo_whatif_choose(whatif, trials);
  add_conf(builder, "recommended_conf", best != NULL ? &best->conf : NULL);
  wo_json_begin_array(builder, "settings");
  for (guint i = 0; i < trials->len; i++) {
    const WoTrial *trial = &g_array_index(trials, WoTrial, i);
    json_builder_begin_object(builder);
    add_trial(builder, entry, trial);
    wo_json_add_int_or_null(builder, "least_capacity_bytes", trial->least_capacity);
    wo_json_add_int_or_null(builder, "opposite_order_capacity_bytes", trial->opposite_capacity);
    json_builder_end_object(builder);
  }
  json_builder_end_array(builder);
}

static void add_check(JsonBuilder *builder, const WoWhatIf *whatif)
{
  const WoMatch *match = &whatif->check.match;
  wo_json_begin_object(builder, "self_check");
  wo_json_add_bool(builder, "exact", wo_whatif_check_is_exact(whatif));
  wo_json_add_int(builder, "segment_events", (gint64)whatif->input->changes.len);
  wo_json_add_int(builder, "matched_segment_events", match->n_matched);
  wo_json_add_int(builder, "extra_segment_events", match->n_extra);
  wo_json_add_int(builder, "allocations", match->n_allocations);
  wo_json_add_int(builder, "matched_allocations", match->n_in_place);
  wo_json_add_int(builder, "max_reserved_error_bytes", match->worst_error);
  add_event(builder, "first_mismatch_event", match->departure);
  json_builder_end_object(builder);
}

static void add_basis(JsonBuilder *builder, const WoWhatIf *whatif)
{
  static const char *const sources[] = {"unlimited", "oom", "limit", "sampled", "given"};
  WoCapacity capacity = whatif->capacity;
  wo_json_add_int_or_null(builder, "capacity_bytes",
                          capacity.source != WO_CAPACITY_UNLIMITED ? capacity.bytes : -1);
  wo_json_add_string(builder, "capacity_from", sources[capacity.source]);
  add_conf(builder, "recorded_conf", &whatif->own.conf);
  wo_json_add_int(builder, "recorded_peak_reserved_bytes", wo_whatif_recorded_peak(whatif));
  wo_json_add_int(builder, "empty_cache_calls", whatif->input->n_empty_caches);
  wo_json_add_string(builder, "address_order", whatif->input->ascends ? "ascending" : "descending");
  wo_json_add_string(builder, "ties_by", whatif->ties_by_age ? "age" : "address");
  wo_json_add_bool(builder, "estimate", wo_whatif_is_estimate(whatif));
}

static void add_device(JsonBuilder *builder, const WoDeviceTrials *entry, gboolean has_candidates)
{
  gboolean has_trials = entry->trials != NULL;
  const WoTrial *first = has_trials ? &g_array_index(entry->trials, WoTrial, 0) : NULL;
  g_autoptr(GPtrArray) caveats =
      wo_whatif_list_caveats(entry->whatif, first, has_trials ? entry->trials->len : 0);
  json_builder_begin_object(builder);
  wo_top_add_device(builder, entry->device);
  if (has_candidates || !has_trials)
    wo_forecast_report_add(entry->step, builder);
  if (has_trials && has_candidates)
    add_candidates(builder, entry);
  else if (has_trials)
    add_trial(builder, entry, first);
  add_basis(builder, entry->whatif);
  add_check(builder, entry->whatif);
  wo_json_add_strings(builder, "caveats", caveats);
  json_builder_end_object(builder);
}

static void add_skipped(JsonBuilder *builder, const WoDevice *device)
{
  json_builder_begin_object(builder);
  wo_top_add_device(builder, device);
  wo_json_add_string(builder, "reason", wo_whatif_describe_obstacle(device));
  json_builder_end_object(builder);
}

char *wo_whatif_report_to_json(const WoWhatIfReport *self)
{
  g_autoptr(JsonBuilder) builder = wo_json_begin();
  wo_json_begin_array(builder, "devices");
  for (gsize i = 0; i < self->devices.len; i++) {
    if (self->devices.data[i].whatif != NULL)
      add_device(builder, &self->devices.data[i], self->changes == NULL);
  }
  json_builder_end_array(builder);
  wo_json_begin_array(builder, "skipped_devices");
  for (gsize i = 0; i < self->devices.len; i++) {
    if (self->devices.data[i].whatif == NULL)
      add_skipped(builder, self->devices.data[i].device);
  }
  json_builder_end_array(builder);
  wo_summary_add_warnings(builder, self->snapshot);
  return wo_json_end(builder);
}
