#include "explain/wo-verdict.h"

#include "explain/wo-leak-account.h"
#include "explain/wo-oom-account.h"

#include <glib/gi18n.h>

static gboolean died_of_oom(const WoDevice *device)
{
  return wo_device_ends_in_oom(device) || wo_device_ends_in_missing_oom(device);
}

WoRunOutcome wo_run_outcome(const WoAnalysis *analysis)
{
  if (died_of_oom(analysis->device))
    return WO_OUTCOME_OOM;
  if (analysis->leaks.len > 0)
    return WO_OUTCOME_LEAK;
  g_autoptr(GPtrArray) warnings =
      wo_warnings_collect_for(analysis->device->snapshot, analysis->device);
  if (wo_warnings_find_serious(warnings) != NULL)
    return WO_OUTCOME_UNKNOWN;
  return analysis->ooms.len > 0 ? WO_OUTCOME_RECOVERED : WO_OUTCOME_FINE;
}

static char *tell_fatal_oom(const WoAnalysis *analysis)
{
  const WoJobEnd *end = &analysis->device->snapshot->recording.job_end;
  if (wo_device_ends_in_oom(analysis->device))
    return wo_oom_headline(analysis, analysis->main_oom);
  if (end->is_oom && end->gpu < 0)
    return g_strdup(_("The job ran out of the host's memory, not the GPU's"));
  return g_strdup(_("Out of memory, but the recording lacks that moment"));
}

static char *tell_recovery(const WoAnalysis *analysis)
{
  gulong count = wo_device_count_ooms(analysis->device);
  g_autofree char *recovery =
      g_strdup_printf(ngettext("The job recovered from %s out-of-memory error",
                               "The job recovered from %s out-of-memory errors", count),
                      wo_format_count((gint64)count).text);
  if (analysis->leaks.len == 0)
    return g_steal_pointer(&recovery);
  g_autofree char *leak = wo_leak_headline(analysis, &analysis->leaks.data[0]);
  return g_strdup_printf(_("%s, but %s"), recovery, leak);
}

static char *tell_peak(const WoAnalysis *analysis)
{
  gint64 peak = analysis->device->figures.peak_allocated;
  WoLabel size = wo_format_bytes(peak);
  gboolean has_no_leak = wo_analysis_has_enough_steps(analysis);
  if (analysis->capacity <= peak)
    return g_strdup_printf(has_no_leak
                               ? _("The peak is %s, with no out-of-memory error and no leak")
                               : _("The peak is %s, with no out-of-memory error"),
                           size.text);
  return g_strdup_printf(has_no_leak ? _("The peak is %s, with %s to spare and no leak")
                                     : _("The peak is %s, with %s to spare"),
                         size.text, wo_format_bytes(analysis->capacity - peak).text);
}

char *wo_verdict_tell(const WoAnalysis *analysis, const GPtrArray *warnings)
{
  if (died_of_oom(analysis->device))
    return tell_fatal_oom(analysis);
  if (analysis->ooms.len > 0)
    return tell_recovery(analysis);
  if (analysis->leaks.len > 0)
    return wo_leak_headline(analysis, &analysis->leaks.data[0]);
  if (wo_warnings_find_hiding(warnings, WO_HIDES_OOM) != NULL)
    return g_strdup(_("This file cannot tell whether memory ran out or leaks"));
  if (wo_warnings_find_hiding(warnings, WO_HIDES_LEAK) != NULL)
    return g_strdup(_("No out-of-memory event, but this file cannot tell whether memory leaks"));
  return tell_peak(analysis);
}

const char *wo_verdict_too_few_steps(void)
{
  return _("The trace has too few steps to show a leak; that takes at least four.");
}
