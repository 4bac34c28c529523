#include "explain/wo-step-verdict.h"

#include "explain/wo-sentences.h"
#include "explain/wo-whatif-sentences.h"

#include <glib/gi18n.h>

const char *wo_trial_judge(const WoWhatIf *whatif, const WoTrial *trial, WoFit step)
{
  gboolean gets_past = wo_outcome_fits(&trial->outcome) && wo_outcome_fits(&trial->opposite);
  if (!wo_device_ends_in_oom(whatif->device) || !gets_past || step == WO_FIT_UNKNOWN)
    return wo_trial_result_label(whatif, trial);
  if (step == WO_FIT_FOR_NOW)
    return _("Leaks on");
  return step == WO_FIT_YES ? _("Fits") : _("Runs out later");
}

gboolean wo_setting_is_in_vain(const WoWhatIf *whatif, WoFit step)
{
  return wo_device_ends_in_oom(whatif->device) && (step == WO_FIT_NO || step == WO_FIT_FOR_NOW);
}

char *wo_trials_judge(const WoWhatIf *whatif, const GArray *trials, WoFit step)
{
  g_autofree char *conclusion = wo_whatif_conclude(whatif, trials);
  if (wo_whatif_choose(whatif, trials) == NULL || !wo_setting_is_in_vain(whatif, step))
    return g_steal_pointer(&conclusion);
  if (step == WO_FIT_FOR_NOW)
    return g_strdup(_("A leak filled the device, so a setting would only put the failure off"));
  return g_strdup_printf(_("%s, but a later one would not"), conclusion);
}

char *wo_remedy_title(const WoRemedy *remedy)
{
  g_autofree char *words = wo_job_changes_describe(&remedy->changes);
  /* That one is code. */
  if (remedy->kind == WO_CHANGE_NO_GRAD)
    return g_steal_pointer(&words);
  GString *title = g_string_new(g_utf8_next_char(words));
  g_string_prepend_unichar(title, g_unichar_totitle(g_utf8_get_char(words)));
  return g_string_free(title, FALSE);
}

char *wo_job_changes_title(const WoJobChanges *changes)
{
  if (!wo_job_changes_edit_trace(changes) && changes->conf == NULL)
    return g_strdup(_("As recorded"));
  g_autofree char *words = wo_job_changes_describe(changes);
  return g_strdup_printf(_("With %s"), words);
}

char *wo_describe_saving(gint64 bytes, gboolean is_estimate)
{
  const char *basis = wo_forecast_basis_label(&(WoForecast){.is_estimate = is_estimate});
  if (bytes == 0)
    return g_strdup_printf(_("Does not lower this peak (%s)"), basis);
  if (bytes < 0)
    return g_strdup_printf(_("Adds %s (%s)"), wo_format_bytes(-bytes).text, basis);
  return g_strdup_printf(_("Saves %s (%s)"), wo_format_bytes(bytes).text, basis);
}

char *wo_forecast_describe_peaks(const WoForecaster *forecaster, const WoForecast *forecast)
{
  g_autofree char *allocated = wo_forecast_format_allocated(forecaster, forecast);
  g_autofree char *reserved = wo_forecast_format_reserved(forecaster, forecast);
  return g_strdup_printf(_("Peak: %s allocated, %s reserved"), allocated, reserved);
}

char *wo_forecaster_format_need(const WoForecaster *forecaster, gint64 need)
{
  WoForecast figure = {.low_reserved = need, .peak_reserved = need};
  return need >= 0 ? wo_forecast_format_reserved(forecaster, &figure) : g_strdup("–");
}

const char *wo_forecaster_describe_missing_batch(const WoForecaster *forecaster)
{
  if (wo_scaling_get_recorded(&forecaster->scaling).batch > 0)
    return NULL;
  if (forecaster->whatif->device->has_facts)
    return _("The recording has no inputs of a model's call, so the batch is not known. “whyoom "
             "fit” works without them.");
  return _("A recording with “whyoom run” would add the largest batch, and what "
           "checkpointing, bfloat16 and other remedies save.");
}

char *wo_forecast_summarize_largest_batch(const WoForecaster *forecaster,
                                          const WoForecast *forecast, gint64 batch)
{
  const char *basis = wo_forecast_basis_label(forecast);
  if (batch > 0)
    return g_strdup_printf(_("The largest batch that fits is %s (%s)"), wo_format_count(batch).text,
                           basis);
  if (batch == 0)
    return g_strdup_printf(_("Not even a batch of 1 fits (%s)"), basis);
  if (forecaster->completion == WO_STEP_INCOMPLETE)
    return g_strdup(_("Without a whole step, the largest batch is not known"));
  return g_strdup(_("Enter a capacity to find the largest batch"));
}
