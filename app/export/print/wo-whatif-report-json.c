#include "export/print/wo-whatif-report.h"

#include "explain/wo-whatif-sentences.h"
#include "export/print/wo-summary.h"
#include "export/print/wo-top.h"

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
  wo_json_add_int(builder, "peak_reserved_bytes", outcome->peak_reserved);
  wo_json_add_bool(builder, "oom", !wo_outcome_fits(outcome));
  add_event(builder, "oom_event", outcome->first_failure);
  wo_json_add_int(builder, "failed_requests", outcome->n_failures);
  wo_json_add_int(builder, "final_reserved_bytes", outcome->final_reserved);
  wo_json_add_int(builder, "retries", outcome->n_retries);
}

static void add_trial(JsonBuilder *builder, const WoWhatIf *whatif, const WoTrial *trial)
{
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
}

static void add_ranking(JsonBuilder *builder, const WoWhatIf *whatif, const GArray *ranking)
{
  const WoTrial *best = wo_whatif_choose(whatif, ranking);
  add_conf(builder, "recommended_conf", best != NULL ? &best->conf : NULL);
  wo_json_begin_array(builder, "settings");
  for (guint i = 0; i < ranking->len; i++) {
    const WoTrial *trial = &g_array_index(ranking, WoTrial, i);
    json_builder_begin_object(builder);
    add_trial(builder, whatif, trial);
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
  wo_json_add_int(builder, "segment_events", (gint64)whatif->script->changes.len);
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
  wo_json_add_int(builder, "empty_cache_calls", whatif->script->n_empty_caches);
  wo_json_add_string(builder, "address_order",
                     whatif->script->ascends ? "ascending" : "descending");
  wo_json_add_string(builder, "ties_by", whatif->ties_by_age ? "age" : "address");
  wo_json_add_bool(builder, "estimate", wo_whatif_is_estimate(whatif));
}

static void add_device(JsonBuilder *builder, const WoDeviceTrials *entry, gboolean is_ranking)
{
  const WoTrial *first = &g_array_index(entry->trials, WoTrial, 0);
  g_autoptr(GPtrArray) caveats = wo_whatif_list_caveats(entry->whatif, first, entry->trials->len);
  json_builder_begin_object(builder);
  wo_top_add_device(builder, entry->device);
  if (is_ranking)
    add_ranking(builder, entry->whatif, entry->trials);
  else
    add_trial(builder, entry->whatif, first);
  add_basis(builder, entry->whatif);
  add_check(builder, entry->whatif);
  wo_json_add_strings(builder, "caveats", caveats);
  json_builder_end_object(builder);
}

static void add_skipped(JsonBuilder *builder, const WoDevice *device)
{
  json_builder_begin_object(builder);
  wo_top_add_device(builder, device);
  wo_json_add_string(builder, "reason", wo_whatif_obstacle(device));
  json_builder_end_object(builder);
}

char *wo_whatif_report_to_json(const WoWhatIfReport *self)
{
  g_autoptr(JsonBuilder) builder = wo_json_begin();
  wo_json_begin_array(builder, "devices");
  for (gsize i = 0; i < self->devices.len; i++) {
    if (self->devices.data[i].whatif != NULL)
      add_device(builder, &self->devices.data[i], self->is_ranking);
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
