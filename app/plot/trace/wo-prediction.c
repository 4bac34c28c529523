#include "plot/trace/wo-prediction.h"

#include "explain/wo-step-verdict.h"

gboolean wo_choice_has(const WoChoice *self, const WoRemedy *remedy)
{
  return (self->kinds & 1U << remedy->kind) != 0 &&
         (remedy->kind != WO_CHANGE_OPTIMIZER || self->optimizer == remedy->changes.optimizer);
}

void wo_choice_switch(WoChoice *self, const WoRemedy *remedy, gboolean is_on)
{
  if (is_on)
    self->kinds |= 1U << remedy->kind;
  else
    self->kinds &= ~(1U << remedy->kind);
  if (remedy->kind == WO_CHANGE_OPTIMIZER)
    self->optimizer = remedy->changes.optimizer;
}

static WoJobChanges list_changes(const WoPrediction *self, const WoChoice *choice)
{
  const WoStudy *study = self->study;
  const WoAllocConf *conf = &self->setting.trial.conf;
  WoJobChanges changes = {
      .batch = wo_study_get_recorded_batch(study) > 0 ? choice->batch : 0,
      .conf = wo_alloc_conf_equal(conf, &study->whatif->own.conf) ? NULL : conf,
  };
  for (gsize i = 0; i < study->ranking->remedies.len; i++) {
    if (wo_choice_has(choice, &study->ranking->remedies.data[i]))
      wo_job_changes_add(&changes, &study->ranking->remedies.data[i].changes);
  }
  return changes;
}

WoJobChanges wo_prediction_vary(const WoPrediction *self, const WoRemedy *remedy, gboolean is_on)
{
  WoChoice choice = self->choice;
  wo_choice_switch(&choice, remedy, is_on);
  return list_changes(self, &choice);
}

static const WoAllocConf *choose_conf(const WoStudy *study, const WoChoice *choice)
{
  if (choice->has_conf)
    return &choice->conf;
  /* A snapshot has little but its settings to try. */
  const WoSettingResult *best = study->whatif->device->has_facts ? NULL : wo_study_get_best(study);
  gboolean helps = best != NULL && !wo_setting_is_in_vain(study->whatif, best->fit);
  return helps ? &best->trial.conf : &study->whatif->own.conf;
}

static gboolean has_completed_step(const WoForecaster *forecaster)
{
  return forecaster->completion == WO_STEP_FROM_EARLIER ||
         forecaster->completion == WO_STEP_FROM_MODEL;
}

WoPrediction *wo_prediction_new(WoStudy *study, const WoChoice *choice, const WoPrediction *earlier)
{
  const WoAllocConf *conf = choose_conf(study, choice);
  gboolean is_tried = earlier != NULL && earlier->study == study &&
                      wo_alloc_conf_equal(&earlier->setting.trial.conf, conf);
  WoPrediction *self = g_atomic_rc_box_new0(WoPrediction);
  self->study = wo_study_ref(study);
  self->choice = *choice;
  self->setting = is_tried ? earlier->setting : wo_study_try(study, conf);
  self->changes = list_changes(self, choice);
  self->draws_forecast =
      wo_job_changes_edit_trace(&self->changes) || has_completed_step(study->forecaster);
  self->forecast = wo_forecaster_run(study->forecaster, &self->changes,
                                     self->draws_forecast ? &self->reserved : NULL);
  if (!self->draws_forecast)
    wo_whatif_try(study->whatif, conf, &self->reserved);
  return self;
}

WoPrediction *wo_prediction_ref(WoPrediction *self)
{
  return g_atomic_rc_box_acquire(self);
}

static void clear_prediction(gpointer data)
{
  WoPrediction *self = data;
  wo_series_clear(&self->reserved);
  wo_study_unref(self->study);
}

void wo_prediction_unref(WoPrediction *self)
{
  g_atomic_rc_box_release_full(self, clear_prediction);
}

gboolean wo_prediction_applies_to(const WoPrediction *self, const WoDevice *device)
{
  const WoDevice *replayed = self->study->whatif->device;
  if (device == replayed)
    return TRUE;
  if (device->kind != replayed->kind || device->index != replayed->index ||
      device->events.len < replayed->events.len || !device->has_times)
    return FALSE;
  WoEvent last = wo_device_get_event(replayed, replayed->events.len - 1);
  WoEvent twin = wo_device_get_event(device, replayed->events.len - 1);
  return twin.time_us == last.time_us && twin.address == last.address && twin.action == last.action;
}

WoMoment wo_prediction_first_moment(const WoPrediction *self)
{
  const WoStudy *study = self->study;
  return self->draws_forecast ? study->forecaster->trace.start : study->whatif->input->start;
}

WoMoment wo_prediction_last_moment(const WoPrediction *self)
{
  WoMoment last = wo_device_last_moment(self->study->whatif->device);
  if (self->draws_forecast)
    return (WoMoment)MIN(self->study->forecaster->trace.end, (WoPlace)last);
  return MIN(self->setting.trial.outcome.end, last);
}
