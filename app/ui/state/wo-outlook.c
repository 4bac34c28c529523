#include "ui/state/wo-outlook.h"

/* The slider goes this many times past the recorded batch, and past the largest that fits. */
#define PAST_RECORDED 8
#define PAST_LARGEST 2

static WoSaving find_saving(const WoPrediction *prediction, const WoRemedy *remedy)
{
  WoForecast forecasts[2];
  for (gboolean is_on = FALSE; is_on <= TRUE; is_on++) {
    WoJobChanges changes = wo_prediction_vary(prediction, remedy, is_on);
    forecasts[is_on] = wo_forecaster_run(prediction->study->forecaster, &changes, NULL);
  }
  return (WoSaving){forecasts[FALSE].peak_allocated - forecasts[TRUE].peak_allocated,
                    forecasts[TRUE].is_estimate};
}

WoOutlook *wo_outlook_new(WoPrediction *prediction)
{
  const WoStudy *study = prediction->study;
  WoOutlook *self = g_new0(WoOutlook, 1);
  self->prediction = wo_prediction_ref(prediction);
  self->need = wo_forecaster_find_need(study->forecaster, &prediction->changes);
  self->largest_batch = wo_forecaster_find_largest_batch(study->forecaster, &prediction->changes);
  for (gsize i = 0; i < study->ranking->remedies.len; i++) {
    WoSaving saving = find_saving(prediction, &study->ranking->remedies.data[i]);
    wo_vector_push(&self->savings, saving);
  }
  return self;
}

void wo_outlook_free(WoOutlook *self)
{
  wo_vector_clear(&self->savings);
  wo_prediction_unref(self->prediction);
  g_free(self);
}

gint64 wo_outlook_get_batch_range(const WoOutlook *self)
{
  const WoStudy *study = self->prediction->study;
  gint64 wanted = MAX(PAST_RECORDED * wo_study_get_recorded_batch(study),
                      PAST_LARGEST * study->ranking->as_recorded.largest_batch);
  for (gsize i = 0; i < study->ranking->remedies.len; i++)
    wanted = MAX(wanted, PAST_LARGEST * study->ranking->remedies.data[i].largest_batch);
  gint64 end = 2;
  while (end < WO_MAX_KNOB && (end < wanted || end <= self->largest_batch))
    end *= 2;
  return end;
}
