#include "analysis/wo-warnings.h"

#include <glib/gi18n.h>

static void free_warning(gpointer data)
{
  WoWarning *warning = data;
  g_free(warning->message);
  g_free(warning);
}

G_GNUC_PRINTF(5, 6)
static void warn(GPtrArray *warnings, const WoDevice *device, const char *code,
                 const char *headline, const char *format, ...)
{
  WoWarning *warning = g_new(WoWarning, 1);
  va_list arguments;
  va_start(arguments, format);
  *warning = (WoWarning){code, g_strdup_vprintf(format, arguments), headline, device};
  va_end(arguments);
  g_ptr_array_add(warnings, warning);
}

static void check_recorded_device(GPtrArray *warnings, const WoDevice *device, gboolean has_peak)
{
  WoLabel name = wo_device_label(device);
  if (device->thinned_until > 0)
    warn(
        warnings, device, "history_thinned", _("Older events are thinned"),
        _("Before event %u, %s keeps only the memory that was in use at its peaks and OOMs or that "
          "stayed in use. %s Between them the totals are too low, and so are the counts of "
          "events."),
        device->thinned_until, name.text,
        has_peak ? _("Those states, and all later ones, are exact.")
                 : _("An early peak did not fit and may be missing; record with a larger "
                     "--max-size."));

  if (device->starts_mid_run)
    warn(warnings, device, "starts_mid_run", _("The recording starts mid-run"),
         _("The recording of %s starts mid-run, with %s already in use. That memory is counted but "
           "has no stacks, and an earlier peak would be missed."),
         name.text, wo_format_bytes(wo_series_at(&device->allocations.total, 0)).text);

  if (!device->has_stacks && device->allocations.extents.len > device->n_older)
    warn(warnings, device, "no_stacks", _("No stacks were recorded"),
         _("%s has no stacks, so memory cannot be traced to source lines."), name.text);

  if (device->disagrees)
    warn(warnings, device, "trace_mismatch", _("The events contradict each other"),
         _("The events of %s contradict each other, so its figures may be wrong."), name.text);
}

static void check_ending(GPtrArray *warnings, const WoSnapshot *snapshot)
{
  const WoRecordingInfo *info = &snapshot->recording;
  g_autofree char *host = wo_text_printable(wo_symbols_text(&snapshot->symbols, info->host));
  g_autofree char *spool = wo_text_printable(wo_symbols_text(&snapshot->symbols, info->spool));
  if (info->is_cut)
    warn(warnings, NULL, "truncated", _("The file was cut off"),
         _("The recording was cut off, and is read as far as it goes. Later events and some stacks "
           "are missing, so its peaks and final figures cannot be trusted. Copy it again."));
  else if (info->ending == WO_ENDING_ABRUPT)
    warn(
        warnings, NULL, "ended_abruptly", _("The recording ended abruptly"),
        _("The recording ended abruptly: the job was killed or crashed. It holds every event up to "
          "that moment."));
  else if (info->ending == WO_ENDING_RUNNING)
    warn(warnings, NULL, "still_recording", _("The job is still running"),
         _("The job is still running, so the final figures are those of this moment."));
  else if (info->ending == WO_ENDING_COPY)
    warn(warnings, NULL, "unfinished_copy", _("The latest events may be missing"),
         _("This is a copy made while the job ran, so its latest events may be missing. The job "
           "wrote them to %s on %s."),
         spool, host);
}

static void check_recording(GPtrArray *warnings, const WoSnapshot *snapshot)
{
  const WoRecordingInfo *info = &snapshot->recording;
  check_ending(warnings, snapshot);
  if (info->n_lost > 0)
    warn(warnings, NULL, "events_lost", _("The recording is full"),
         _("The recording is full, so the job's latest events are missing (%s in all). Record with "
           "more free disk space or a larger --max-size."),
         wo_format_count((gint64)info->n_lost).text);
  if (info->lost_stacks)
    warn(warnings, NULL, "stacks_lost", _("Some stacks are missing"),
         _("The job had more distinct stacks than the recording has room for, so those that first "
           "came up later are missing. The figures are exact."));
  if (info->misses_older_cpu)
    warn(warnings, NULL, "older_cpu_tensors", _("Older CPU tensors are not seen"),
         _("CPU tensors that were made before the recording began cannot be seen, so the CPU's "
           "totals leave them out."));
  if (snapshot->devices.len == 0)
    warn(warnings, NULL, "no_trace", _("The recording is empty"),
         _("The job has allocated nothing since the recording began."));
  for (gsize i = 0; i < snapshot->devices.len; i++)
    check_recorded_device(warnings, snapshot->devices.data[i], !info->dropped_peak);
}

static void check_device(GPtrArray *warnings, const WoDevice *device)
{
  WoLabel name = wo_device_label(device);
  if (device->events.len == 0 && !device->is_cut)
    warn(warnings, device, "no_trace", _("No trace: only the final state is known"),
         _("%s has no trace, so only its final state is known. Call "
           "torch.cuda.memory._record_memory_history() at the start of the job."),
         name.text);

  if (device->starts_mid_run)
    warn(warnings, device, "starts_mid_run", _("The trace starts mid-run"),
         _("The trace of %s starts mid-run, with %s already in use and %s reserved, so an earlier "
           "peak would be missed. Call torch.cuda.memory._record_memory_history() before the first "
           "allocation, with a larger max_entries."),
         name.text, wo_format_bytes(wo_series_at(&device->allocations.total, 0)).text,
         wo_format_bytes(wo_series_at(&device->segments.total, 0)).text);

  if (!device->has_stacks && device->allocations.extents.len > 0)
    warn(warnings, device, "no_stacks", _("No stacks were recorded"),
         _("%s has no stacks, so memory cannot be traced to source lines. Record with "
           "torch.cuda.memory._record_memory_history(context=\"all\", stacks=\"python\")."),
         name.text);

  if (device->disagrees && !device->is_cut)
    warn(warnings, device, "trace_mismatch", _("The trace disagrees with the final state"),
         _("The trace of %s does not lead to the final state that the file lists, so its peaks and "
           "plots may be wrong. Dump the snapshot while still recording, use no skip_actions, and "
           "do "
           "not cut the trace."),
         name.text);

  if (device->lacks_completions && !device->is_cut)
    warn(
        warnings, device, "no_free_completed", _("Frees have no completion events"),
        _("The trace of %s has no free_completed events, so each allocation is taken to end at its "
          "free_requested. Leave free_completed out of skip_actions to see frees that wait for "
          "another stream."),
        name.text);
}

static void check_profiled_device(GPtrArray *warnings, const WoDevice *device)
{
  WoLabel name = wo_device_label(device);
  if (device->kind == WO_DEVICE_GPU)
    warn(warnings, device, "no_segments", _("A profiler trace has no segments"),
         _("A profiler trace gives only block sizes and totals for %s, so requests, segments and "
           "the device's free memory are unknown. For those, dump a snapshot with "
           "torch.cuda.memory._dump_snapshot()."),
         name.text);

  if (device->starts_mid_run)
    warn(warnings, device, "starts_mid_run", _("The trace starts mid-run"),
         _("The trace of %s starts mid-run, with %s already in use, so an earlier peak would be "
           "missed. Start the profiler before the first allocation."),
         name.text, wo_format_bytes(wo_series_at(&device->allocations.total, 0)).text);

  if (!device->has_stacks && device->allocations.extents.len > 0)
    warn(warnings, device, "no_stacks", _("No stacks were recorded"),
         _("%s has no stacks, so memory cannot be traced to source lines. Profile with "
           "ProfilerActivity.CPU and with_stack=True."),
         name.text);

  if (device->disagrees)
    warn(warnings, device, "trace_mismatch", _("The trace disagrees with the final state"),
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

GPtrArray *wo_warnings_collect(const WoSnapshot *snapshot)
{
  GPtrArray *warnings = g_ptr_array_new_with_free_func(free_warning);
  if (snapshot->truncation != WO_TRUNCATED_NOWHERE)
    warn(warnings, NULL, "truncated", _("The file was cut off"),
         _("The file was cut off, and is read as far as it goes. %s Copy it again, or give the job "
           "time and disk space to finish the dump."),
         describe_truncation(snapshot->truncation));
  if (snapshot->recording.ending != WO_ENDING_NONE) {
    check_recording(warnings, snapshot);
    return warnings;
  }
  if (snapshot->devices.len == 0)
    warn(warnings, NULL, "no_trace", _("The snapshot is empty"),
         _("The snapshot has no trace and no segments. Call "
           "torch.cuda.memory._record_memory_history() at the start of the job, and dump the "
           "snapshot from the process that uses the GPU."));
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    if (device->is_profiled)
      check_profiled_device(warnings, device);
    else
      check_device(warnings, device);
  }
  return warnings;
}
