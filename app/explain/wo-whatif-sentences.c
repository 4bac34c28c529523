#include "explain/wo-whatif-sentences.h"

#include "explain/wo-sentences.h"

#include <glib/gi18n.h>
#include <string.h>

const char *wo_whatif_describe_obstacle(const WoDevice *device)
{
  switch (wo_whatif_find_obstacle(device)) {
  case WO_OBSTACLE_NO_CACHING_ALLOCATOR:
    return _("This memory does not come from the GPU's caching allocator, so there is nothing to "
             "replay.");
  case WO_OBSTACLE_PROFILER_TRACE:
    return _("A profiler's trace lacks the streams, segments and requested sizes that a replay "
             "needs. Record a snapshot instead.");
  case WO_OBSTACLE_NO_TRACE:
    return _("There is no trace of allocations to replay. Call "
             "torch.cuda.memory._record_memory_history() at the start of the job.");
  default:
    return NULL;
  }
}

char *wo_format_byte_range(gint64 low, gint64 high)
{
  WoLabel from = wo_format_bytes(low);
  WoLabel to = wo_format_bytes(high);
  if (g_str_equal(from.text, to.text))
    return g_strdup(to.text);
  char *unit = strrchr(from.text, ' ');
  if (unit != NULL && g_str_has_suffix(to.text, unit))
    *unit = '\0';
  return g_strconcat(from.text, "–", to.text, NULL);
}

char *wo_trial_format_peak(const WoTrial *self)
{
  return wo_format_byte_range(wo_trial_lowest_peak(self), wo_trial_highest_peak(self));
}

char *wo_trial_format_least_capacity(const WoTrial *self)
{
  if (self->least_capacity < 0)
    return g_strdup("–");
  return wo_format_byte_range(self->least_capacity,
                              MAX(self->opposite_capacity, self->least_capacity));
}

static gboolean is_undecided(const WoTrial *self)
{
  return wo_outcome_fits(&self->outcome) != wo_outcome_fits(&self->opposite);
}

const char *wo_trial_result_label(const WoWhatIf *whatif, const WoTrial *self)
{
  if (is_undecided(self))
    return _("May not fit");
  if (!wo_outcome_fits(&self->outcome))
    return _("Out of memory");
  return wo_device_ends_in_oom(whatif->device) ? _("Gets further") : _("Fits");
}

char *wo_whatif_name(const WoWhatIf *self, const WoTrial *trial)
{
  g_autofree char *name = wo_alloc_conf_describe(&trial->conf);
  if (wo_alloc_conf_equal(&trial->conf, &self->own.conf))
    return g_strdup_printf(_("%s (as recorded)"), name);
  return g_steal_pointer(&name);
}

static void tell_peak(const WoWhatIf *self, const WoTrial *trial, GPtrArray *sentences)
{
  gint64 change = trial->outcome.peak_reserved - wo_whatif_recorded_peak(self);
  WoLabel peak = wo_format_bytes(trial->outcome.peak_reserved);
  if (change == 0)
    wo_sentences_add(sentences, _("Reserved memory peaks at %s, as in the recording."), peak.text);
  else if (change < 0)
    wo_sentences_add(sentences, _("Reserved memory peaks at %s, %s less than recorded."), peak.text,
                     wo_format_bytes(-change).text);
  else
    wo_sentences_add(sentences, _("Reserved memory peaks at %s, %s more than recorded."), peak.text,
                     wo_format_bytes(change).text);
}

static void tell_failure(const WoWhatIf *self, const WoOutcome *outcome, GPtrArray *sentences)
{
  WoLabel request = wo_format_bytes(outcome->failed_request);
  guint32 event = outcome->first_failure;
  if (outcome->end == self->input->start)
    wo_sentences_add(sentences, _("Not even the memory in use at the start of the trace fits."));
  else if (wo_device_get_event(self->device, event).action == WO_ACTION_OOM)
    wo_sentences_add(sentences, _("The request for %s at event %u still fails."), request.text,
                     event);
  else
    wo_sentences_add(sentences,
                     _("Memory runs out at event %u, on a request for %s that succeeded in the "
                       "recording."),
                     event, request.text);

  if (outcome->n_failures > 1 && outcome->end != WO_NEVER)
    wo_sentences_add(sentences, _("At event %u a request fails that succeeded in the recording."),
                     outcome->last_failure);
  else if (outcome->end == WO_NEVER && outcome->n_failures < self->input->n_attempts)
    wo_sentences_add(sentences, _("Failed requests: %s, against %s in the recording."),
                     wo_format_count(outcome->n_failures).text,
                     wo_format_count(self->input->n_attempts).text);
}

static void tell_order(const WoTrial *trial, GPtrArray *sentences)
{
  g_autofree char *range = wo_trial_format_peak(trial);
  if (is_undecided(trial) && wo_outcome_fits(&trial->opposite))
    wo_sentences_add(sentences, _("With segment addresses in the opposite order, it fits."));
  else if (is_undecided(trial))
    wo_sentences_add(sentences,
                     _("With segment addresses in the opposite order, memory runs out."));
  else if (wo_outcome_fits(&trial->outcome) && strstr(range, "–") != NULL)
    wo_sentences_add(sentences, _("Depending on the order of segment addresses, the peak is %s."),
                     range);
}

char *wo_whatif_describe(const WoWhatIf *self, const WoTrial *trial)
{
  const WoOutcome *outcome = &trial->outcome;
  g_autoptr(GPtrArray) sentences = wo_sentences_new();
  if (!wo_outcome_fits(outcome))
    tell_failure(self, outcome, sentences);
  else if (self->input->n_attempts > 0)
    wo_sentences_add(sentences, "%s",
                     ngettext("The request that failed would have fitted.",
                              "The requests that failed would have fitted.",
                              self->input->n_attempts));
  if (outcome->end == WO_NEVER)
    tell_peak(self, trial, sentences);
  if (wo_outcome_fits(outcome) && outcome->n_retries > 0)
    wo_sentences_add(sentences,
                     ngettext("The device fills up %s time, and the allocator stalls to release "
                              "its cache.",
                              "The device fills up %s times, and the allocator stalls to release "
                              "its cache.",
                              outcome->n_retries),
                     wo_format_count(outcome->n_retries).text);
  tell_order(trial, sentences);
  return wo_sentences_join(sentences);
}

char *wo_whatif_describe_capacity(const WoWhatIf *self)
{
  WoLabel bytes = wo_format_bytes(self->capacity.bytes);
  switch (self->capacity.source) {
  case WO_CAPACITY_OOM:
    return g_strdup_printf(_("Capacity: %s, what was reserved or free when memory ran out."),
                           bytes.text);
  case WO_CAPACITY_LIMIT:
    return g_strdup_printf(_("Capacity: %s, the most that was ever reserved. A limit such as "
                             "set_per_process_memory_fraction() refused the request, and may be "
                             "higher."),
                           bytes.text);
  case WO_CAPACITY_SAMPLED:
    return g_strdup_printf(_("Capacity: %s, as sampled during the recording."), bytes.text);
  case WO_CAPACITY_GIVEN:
    return g_strdup_printf(_("Capacity: %s."), bytes.text);
  default:
    return g_strdup(_("Capacity: unlimited, since the file does not state it."));
  }
}

/* Names only what differs, which may be the addresses alone. */
static char *describe_departure(const WoWhatIf *self)
{
  const WoMatch *match = &self->check.match;
  g_autoptr(GPtrArray) sentences = wo_sentences_new();
  wo_sentences_add(
      sentences, _("Self-check: under the recorded settings, the replay departs from the trace."));
  if (match->n_matched < self->input->changes.len)
    wo_sentences_add(sentences, _("Segment events that it repeats: %s of %s."),
                     wo_format_count(match->n_matched).text,
                     wo_format_count((gint64)self->input->changes.len).text);
  if (match->n_extra > 0)
    wo_sentences_add(sentences, _("Segment events that only the replay has: %s."),
                     wo_format_count(match->n_extra).text);
  if (match->n_in_place < match->n_allocations)
    wo_sentences_add(sentences, _("Allocations at their recorded address: %s of %s."),
                     wo_format_count(match->n_in_place).text,
                     wo_format_count(match->n_allocations).text);
  if (match->worst_error > 0)
    wo_sentences_add(sentences, _("Its reserved bytes are off by up to %s."),
                     wo_format_bytes(match->worst_error).text);
  else
    wo_sentences_add(sentences, _("Its reserved bytes are right throughout."));
  return wo_sentences_join(sentences);
}

char *wo_whatif_describe_check(const WoWhatIf *self)
{
  const WoMatch *match = &self->check.match;
  WoLabel n_recorded = wo_format_count((gint64)self->input->changes.len);
  WoLabel n_allocations = wo_format_count(match->n_allocations);
  if (wo_whatif_check_is_exact(self))
    return g_strdup_printf(_("Self-check: under the recorded settings, the replay repeats every "
                             "segment event (%s) and every allocation's address (%s)."),
                           n_recorded.text, n_allocations.text);
  return describe_departure(self);
}

static gboolean collects_garbage(const WoDevice *device)
{
  const char *threshold = wo_settings_lookup(device->settings, "garbage_collection_threshold");
  return threshold != NULL && g_ascii_strtod(threshold, NULL) > 0;
}

static void add_estimate_caveats(const WoWhatIf *self, GPtrArray *caveats)
{
  if (self->input->start > 0)
    wo_sentences_add(caveats,
                     _("The recording is thinned before event %u, so the replay starts from the "
                       "state there, and the result is an estimate."),
                     self->input->start);
  else if (self->device->starts_mid_run)
    wo_sentences_add(caveats, _("The trace starts mid-run, from a state that the recorded settings "
                                "shaped, so the result is an estimate. A higher peak before the "
                                "trace would undo a saving."));
  if (self->device->disagrees)
    wo_sentences_add(caveats, _("The trace does not lead to the file's final state, so the result "
                                "is an estimate."));
  else if (!wo_whatif_check_is_exact(self))
    wo_sentences_add(caveats, _("The self-check is not exact, so the result is an estimate."));
  if (collects_garbage(self->device))
    wo_sentences_add(caveats, _("The job ran with garbage_collection_threshold, which the replay "
                                "does not model."));
}

static void add_release_caveats(const WoWhatIf *self, GPtrArray *caveats)
{
  const WoReplayInput *input = self->input;
  if (input->n_retries > 0 && self->capacity.source == WO_CAPACITY_UNLIMITED)
    wo_sentences_add(caveats,
                     _("The recorded job filled the device and had to release its cache. Give a "
                       "capacity of about %s to replay that."),
                     wo_format_bytes(self->device->figures.peak_reserved).text);
  if (input->n_guessed_empty_caches > 0)
    wo_sentences_add(caveats, _("The stacks do not tell whether the cache was released by "
                                "empty_cache() or because the device was full. The replay assumes "
                                "empty_cache()."));
  wo_sentences_add(caveats, _("An empty_cache() call that released nothing leaves no trace, so it "
                              "is not replayed."));
}

GPtrArray *wo_whatif_list_caveats(const WoWhatIf *self, const WoTrial *trials, gsize n_trials)
{
  gboolean gets_further = FALSE;
  gboolean has_range = FALSE;
  gboolean fits_in_less = FALSE;
  for (gsize i = 0; i < n_trials; i++) {
    const WoTrial *trial = &trials[i];
    gets_further |= trial->outcome.n_failures < self->input->n_attempts ||
                    (self->input->n_attempts > 0 && trial->least_capacity >= 0);
    fits_in_less |= !wo_outcome_fits(&trial->outcome) && trial->least_capacity >= 0 &&
                    trial->least_capacity < self->capacity.bytes;
    has_range |= wo_trial_lowest_peak(trial) != wo_trial_highest_peak(trial) ||
                 trial->opposite_capacity != trial->least_capacity || is_undecided(trial);
  }

  GPtrArray *caveats = wo_sentences_new();
  if (gets_further)
    wo_sentences_add(caveats, _("A trace cannot show what would have followed a failed request. "
                                "That the request fits does not mean that the rest of the job "
                                "would."));
  add_estimate_caveats(self, caveats);
  if (fits_in_less)
    wo_sentences_add(caveats, _("A setting can run out of memory here and yet fit in less, where "
                                "the cache is released earlier. Do not count on that."));
  if (has_range)
    wo_sentences_add(caveats, _("Addresses break ties between free blocks, and a rerun's are "
                                "unknown. A range covers the trace's order and the opposite one."));
  add_release_caveats(self, caveats);
  return caveats;
}

char *wo_whatif_conclude(const WoWhatIf *self, const GArray *trials)
{
  const WoTrial *best = wo_whatif_choose(self, trials);
  gboolean fits = wo_outcome_fits(&self->own.outcome);
  if (wo_whatif_allocator_is_foreign(self))
    return g_strdup(_("No settings are ranked, since the replay does not act like this trace's "
                      "allocator"));
  if (best == NULL)
    return g_strdup(fits ? _("None of these settings saves much memory")
                         : _("None of these settings avoids running out of memory"));

  g_autofree char *name = wo_alloc_conf_describe(&best->conf);
  if (!fits)
    return g_strdup_printf(_("With %s, the request that fails would fit"), name);
  gint64 saving = wo_whatif_baseline(self) - best->outcome.peak_reserved;
  return g_strdup_printf(_("With %s, the job would reserve %s less"), name,
                         wo_format_bytes(saving).text);
}
