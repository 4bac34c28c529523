#include "explain/wo-warnings.h"

#include "explain/wo-job-end.h"

#include <glib/gi18n.h>
#include <signal.h>

static void free_warning(gpointer data)
{
  WoWarning *warning = data;
  g_free(warning->message);
  g_free(warning);
}

G_GNUC_PRINTF(3, 4)
static void warn(GPtrArray *warnings, WoWarning warning, const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  warning.message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_ptr_array_add(warnings, g_memdup2(&warning, sizeof warning));
}

static void check_recorded_device(GPtrArray *warnings, const WoDevice *device, gboolean has_peak)
{
  WoLabel name = wo_device_label(device);
  if (device->thinned_until > 0)
    warn(
        warnings,
        (WoWarning){"history_thinned", _("Older events are thinned"),
                    has_peak ? WO_HIDES_NOTHING : WO_HIDES_PEAK},
        _("Before event %u, %s keeps only the memory that was in use at its peaks and OOMs or that "
          "stayed in use. %s Between them the totals are too low, and so are the counts of "
          "events."),
        device->thinned_until, name.text,
        has_peak ? _("Those states, and all later ones, are exact.")
                 : _("An early peak did not fit and may be missing; record with a larger "
                     "--max-size."));

  if (device->starts_mid_run)
    warn(warnings, (WoWarning){"starts_mid_run", _("The recording starts mid-run")},
         _("The recording of %s starts mid-run, with %s already in use. That memory is counted but "
           "has no stacks, and an earlier peak would be missed."),
         name.text, wo_format_bytes(wo_series_at(&device->allocations.total, 0)).text);

  if (!device->has_stacks && device->allocations.extents.len > device->n_older)
    warn(warnings, (WoWarning){"no_stacks", _("No stacks were recorded")},
         _("No stacks were recorded for %s, so memory cannot be traced to source lines."),
         name.text);

  if (device->disagrees)
    warn(warnings,
         (WoWarning){"trace_mismatch", _("The events contradict each other"),
                     WO_HIDES_LEAK | WO_HIDES_PEAK},
         _("The events of %s contradict each other, so its figures may be wrong."), name.text);
}

static void check_abrupt_end(GPtrArray *warnings, const WoJobEnd *end)
{
  WoWarning warning = {"ended_abruptly", _("The recording ended abruptly"), .is_about_end = TRUE};
  if (end->signal == SIGKILL)
    warn(warnings, warning,
         _("The job was killed by SIGKILL, as by a scheduler, or by Linux when the host's memory "
           "runs out. The recording holds every event up to that moment."));
  else if (end->signal != 0)
    warn(warnings, warning,
         _("The job was killed by the signal %s. The recording holds every event up to that "
           "moment."),
         wo_signal_label(end->signal).text);
  else if (end->has_status)
    warn(warnings, warning,
         _("The job exited with status %d without closing its recording, which holds every event "
           "up to that moment."),
         end->status);
  else
    warn(warnings, warning,
         _("The recording ended abruptly: the job was killed or crashed. It holds every event up "
           "to that moment."));
}

static void check_ending(GPtrArray *warnings, const WoSnapshot *snapshot)
{
  const WoRecordingInfo *info = &snapshot->recording;
  g_autofree char *host = wo_text_printable(wo_symbols_text(&snapshot->symbols, info->host));
  g_autofree char *spool = wo_text_printable(wo_symbols_text(&snapshot->symbols, info->spool));
  WoWarning copy = {"unfinished_copy", _("The latest events may be missing"), WO_HIDES_ANYTHING};
  if (info->is_cut)
    warn(warnings, (WoWarning){"truncated", _("The file was cut off"), WO_HIDES_ANYTHING},
         _("The recording was cut off, and is read as far as it goes. Later events and some stacks "
           "are missing, so its peaks and final figures cannot be trusted. Copy it again."));
  else if (info->ending == WO_ENDING_ABRUPT)
    check_abrupt_end(warnings, &info->job_end);
  else if (info->ending == WO_ENDING_RUNNING)
    warn(warnings, (WoWarning){"still_recording", _("The job is still running")},
         _("The job is still running, so the final figures are those of this moment."));
  else if (info->ending == WO_ENDING_COPY && *spool != '\0')
    warn(warnings, copy,
         _("This is a copy made while the job ran, so its latest events may be missing. The job "
           "wrote them to %s on %s."),
         spool, host);
  else if (info->ending == WO_ENDING_COPY)
    warn(warnings, copy,
         _("This is a copy of a recording that its job had not closed, so later events may be "
           "missing. The original is on %s."),
         host);
}

/* An OOM on a GPU is no caveat but the answer. */
static void check_failure(GPtrArray *warnings, const WoSnapshot *snapshot)
{
  const WoRecordingInfo *info = &snapshot->recording;
  const WoJobEnd *end = &info->job_end;
  const WoDevice *gpu =
      end->is_oom ? wo_snapshot_find_device(snapshot, WO_DEVICE_GPU, end->gpu) : NULL;
  if (gpu != NULL && wo_device_ends_in_oom(gpu))
    return;

  WoWarning warning = {"job_failed", _("The job failed"), .is_about_end = TRUE};
  if (end->has_exception) {
    g_autofree char *exception = wo_job_end_describe_exception(snapshot);
    warn(warnings, warning, _("The job ended with %s."), exception);
  } else if (info->ending == WO_ENDING_FINISHED && end->status != 0) {
    warn(warnings, warning, _("The job exited with status %d."), end->status);
  } else if (info->ending == WO_ENDING_FINISHED && end->signal != 0) {
    warn(warnings, warning, _("The job was killed by the signal %s after its recording had ended."),
         wo_signal_label(end->signal).text);
  }
}

/* The count of OOMs stays exact, so none of these hides one. */
static void check_losses(GPtrArray *warnings, const WoRecordingInfo *info)
{
  WoHidden hides = WO_HIDES_LEAK | WO_HIDES_PEAK;
  if (info->n_lost > 0)
    warn(
        warnings, (WoWarning){"events_lost", _("The recording is full"), hides},
        _("The recording is full, so the job's latest events are missing (%s in all), and the "
          "figures are from before them. Record with more free disk space or a larger --max-size."),
        wo_format_count((gint64)info->n_lost).text);
  if (info->n_gaps > 0)
    warn(warnings, (WoWarning){"events_lost", _("The recording has a gap"), hides},
         _("The recording was full for a while, and lacks %s events from then, perhaps with a "
           "peak. Later figures are exact. Record with more free disk space or a larger "
           "--max-size."),
         wo_format_count((gint64)info->n_lost_in_gaps).text);
}

static void check_torn_copy(GPtrArray *warnings, const WoRecordingInfo *info)
{
  WoWarning warning = {"incomplete_copy", _("The copy is incomplete"), WO_HIDES_ANYTHING};
  if (info->copy_lacks_start)
    warn(warnings, warning,
         _("The job overwrote its earlier events while they were being copied. The memory that "
           "they left in use is missing, so all totals are too low. Copy the file on its own "
           "disk first, which is quicker."));
  else if (info->n_uncopied > 0)
    warn(warnings, warning,
         _("The job overwrote parts of the file while it was being copied, so at least %s later "
           "events are missing. The figures are exact up to there."),
         wo_format_count((gint64)info->n_uncopied).text);
  if (info->copy_lacks_stacks)
    warn(warnings, (WoWarning){"stacks_lost", _("Some stacks are missing")},
         _("Some stacks were written after their part of the file had been copied, and are "
           "missing."));
}

static void check_recording(GPtrArray *warnings, const WoSnapshot *snapshot)
{
  const WoRecordingInfo *info = &snapshot->recording;
  check_failure(warnings, snapshot);
  check_ending(warnings, snapshot);
  check_losses(warnings, info);
  check_torn_copy(warnings, info);
  if (info->lost_stacks)
    warn(warnings, (WoWarning){"stacks_lost", _("Some stacks are missing")},
         _("The job had more distinct stacks than the recording has room for, so those that first "
           "came up later are missing. The figures are exact."));
  if (info->lost_facts)
    warn(warnings, (WoWarning){"facts_lost", _("Some blocks lack their facts")},
         _("The job had more distinct shapes, labels or places than the recording has room for, so "
           "some later blocks lack them. The figures are exact."));
  g_autofree char *missing =
      wo_text_printable(wo_symbols_text(&snapshot->symbols, info->missing_facts));
  if (*missing != '\0')
    warn(warnings, (WoWarning){"facts_missing", _("Some facts were not recorded")},
         _("With the job's PyTorch and Python, these could not be recorded: %s."), missing);
  if (info->misses_older_cpu)
    warn(warnings, (WoWarning){"older_cpu_tensors", _("Older CPU tensors are not seen")},
         _("CPU tensors that were made before the recording began cannot be seen, so the CPU's "
           "totals leave them out."));
  if (snapshot->devices.len == 0)
    warn(warnings, (WoWarning){"no_trace", _("The recording is empty")},
         _("The job has allocated nothing since the recording began."));
}

static void check_device(GPtrArray *warnings, const WoDevice *device)
{
  WoLabel name = wo_device_label(device);
  /* History is switched on for all GPUs at once, so beside a trace this device was only idle. */
  gboolean was_idle = wo_snapshot_default_device(device->snapshot)->events.len > 0;
  if (device->events.len == 0 && !device->is_cut)
    warn(warnings,
         (WoWarning){"no_trace", _("No trace: only the final state is known"),
                     was_idle ? WO_HIDES_NOTHING : WO_HIDES_ANYTHING},
         _("%s has no trace, so only its final state is known. Call "
           "torch.cuda.memory._record_memory_history() at the start of the job."),
         name.text);

  if (device->starts_mid_run)
    warn(warnings, (WoWarning){"starts_mid_run", _("The trace starts mid-run")},
         _("The trace of %s starts mid-run, with %s already in use and %s reserved, so an earlier "
           "peak would be missed. Call torch.cuda.memory._record_memory_history() before the first "
           "allocation, with a larger max_entries."),
         name.text, wo_format_bytes(wo_series_at(&device->allocations.total, 0)).text,
         wo_format_bytes(wo_series_at(&device->segments.total, 0)).text);

  if (!device->has_stacks && device->allocations.extents.len > 0)
    warn(
        warnings, (WoWarning){"no_stacks", _("No stacks were recorded")},
        _("No stacks were recorded for %s, so memory cannot be traced to source lines. Record with "
          "torch.cuda.memory._record_memory_history(context=\"all\", stacks=\"python\")."),
        name.text);

  if (device->disagrees && !device->is_cut)
    warn(warnings,
         (WoWarning){"trace_mismatch", _("The trace disagrees with the final state"),
                     WO_HIDES_ANYTHING},
         _("The trace of %s does not lead to the final state that the file lists, so its peaks and "
           "plots may be wrong. Dump the snapshot while still recording, use no skip_actions, and "
           "do "
           "not cut the trace."),
         name.text);

  if (device->lacks_completions && !device->is_cut)
    warn(
        warnings, (WoWarning){"no_free_completed", _("Frees have no completion events")},
        _("The trace of %s has no free_completed events, so each allocation is taken to end at its "
          "free_requested. Leave free_completed out of skip_actions to see frees that wait for "
          "another stream."),
        name.text);
}

static void check_profiled_device(GPtrArray *warnings, const WoDevice *device)
{
  WoLabel name = wo_device_label(device);
  if (device->kind == WO_DEVICE_GPU)
    warn(warnings, (WoWarning){"no_segments", _("A profiler trace has no segments")},
         _("A profiler trace gives only block sizes and totals for %s, so requests, segments and "
           "the device's free memory are unknown. For those, dump a snapshot with "
           "torch.cuda.memory._dump_snapshot()."),
         name.text);

  if (device->starts_mid_run)
    warn(warnings, (WoWarning){"starts_mid_run", _("The trace starts mid-run")},
         _("The trace of %s starts mid-run, with %s already in use, so an earlier peak would be "
           "missed. Start the profiler before the first allocation."),
         name.text, wo_format_bytes(wo_series_at(&device->allocations.total, 0)).text);

  if (!device->has_stacks && device->allocations.extents.len > 0)
    warn(warnings, (WoWarning){"no_stacks", _("No stacks were recorded")},
         _("No stacks were recorded for %s, so memory cannot be traced to source lines. Profile "
           "with "
           "ProfilerActivity.CPU and with_stack=True, and save with export_chrome_trace()."),
         name.text);

  if (device->disagrees)
    warn(warnings,
         (WoWarning){"trace_mismatch", _("The trace disagrees with the final state"),
                     WO_HIDES_LEAK | WO_HIDES_PEAK},
         _("The events of %s do not add up to the profiler's own total, so its peaks and plots may "
           "be wrong. The profiler misses other threads' allocations."),
         name.text);
}

static const char *describe_truncation(WoTruncation truncation)
{
  switch (truncation) {
  case WO_TRUNCATED_IN_STATE:
    return _("It ends before its final state is complete, so the final figures are too low, and "
             "the peaks, the plots and the counts of events and OOMs cannot be trusted either.");
  case WO_TRUNCATED_IN_TRACE:
    return _("The final figures hold, but the latest events are missing, and with them perhaps an "
             "OOM. The peaks, the plots, leaks and the counts of events cannot be trusted.");
  case WO_TRUNCATED_IN_EVENTS:
    return _(
        "Events are missing, and with them perhaps an OOM or parts of stacks. The peaks may be "
        "too low, and the final figures are those at the cut.");
  default:
    return _("Its trace and final state are whole, but settings and annotations may be missing, so "
             "the peak of allocated bytes may be off.");
  }
}

static void check_snapshot(GPtrArray *warnings, const WoSnapshot *snapshot)
{
  WoHidden hides =
      snapshot->truncation == WO_TRUNCATED_IN_EXTRAS ? WO_HIDES_PEAK : WO_HIDES_ANYTHING;
  if (snapshot->truncation != WO_TRUNCATED_NOWHERE)
    warn(warnings, (WoWarning){"truncated", _("The file was cut off"), hides},
         _("The file was cut off, and is read as far as it goes. %s Copy it again, or give the job "
           "time and disk space to finish the dump."),
         describe_truncation(snapshot->truncation));
  if (snapshot->devices.len == 0)
    warn(warnings, (WoWarning){"no_trace", _("The snapshot is empty"), WO_HIDES_ANYTHING},
         _("The snapshot has no trace and no segments. Call "
           "torch.cuda.memory._record_memory_history() at the start of the job, and dump the "
           "snapshot from the process that uses the GPU."));
}

GPtrArray *wo_warnings_collect_for(const WoSnapshot *snapshot, const WoDevice *device)
{
  GPtrArray *warnings = g_ptr_array_new_with_free_func(free_warning);
  gboolean is_recording = snapshot->recording.ending != WO_ENDING_NONE;
  if (is_recording)
    check_recording(warnings, snapshot);
  else
    check_snapshot(warnings, snapshot);

  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *each = snapshot->devices.data[i];
    if (device != NULL && each != device)
      continue;
    if (is_recording)
      check_recorded_device(warnings, each, !snapshot->recording.dropped_peak);
    else if (each->is_profiled)
      check_profiled_device(warnings, each);
    else
      check_device(warnings, each);
  }
  return warnings;
}

GPtrArray *wo_warnings_collect(const WoSnapshot *snapshot)
{
  return wo_warnings_collect_for(snapshot, NULL);
}

const WoWarning *wo_warnings_find_hiding(const GPtrArray *warnings, WoHidden what)
{
  for (guint i = 0; i < warnings->len; i++) {
    const WoWarning *warning = warnings->pdata[i];
    if (warning->hides & what)
      return warning;
  }
  return NULL;
}

const WoWarning *wo_warnings_find_serious(const GPtrArray *warnings)
{
  for (guint i = 0; i < warnings->len; i++) {
    if (wo_warning_is_serious(warnings->pdata[i]))
      return warnings->pdata[i];
  }
  return NULL;
}

void wo_warnings_add_json(JsonBuilder *builder, const GPtrArray *warnings)
{
  wo_json_begin_array(builder, "warnings");
  for (guint i = 0; i < warnings->len; i++) {
    const WoWarning *warning = warnings->pdata[i];
    json_builder_begin_object(builder);
    wo_json_add_string(builder, "code", warning->code);
    wo_json_add_string(builder, "message", warning->message);
    json_builder_end_object(builder);
  }
  json_builder_end_array(builder);
}
