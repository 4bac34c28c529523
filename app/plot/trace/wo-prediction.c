#include "plot/trace/wo-prediction.h"

#include "explain/wo-whatif-sentences.h"

WoStudy *wo_study_new(WoScene *scene, gint64 capacity, GCancellable *cancellable)
{
  WoStudy *self = g_atomic_rc_box_new0(WoStudy);
  self->scene = wo_scene_ref(scene);
  self->whatif = wo_whatif_new(wo_scene_get_device(scene), capacity, cancellable);
  self->trials = wo_whatif_try_candidates(self->whatif);
  return self;
}

WoStudy *wo_study_ref(WoStudy *self)
{
  return g_atomic_rc_box_acquire(self);
}

static void clear_study(gpointer data)
{
  WoStudy *self = data;
  g_array_unref(self->trials);
  wo_whatif_free(self->whatif);
  wo_scene_unref(self->scene);
}

void wo_study_unref(WoStudy *self)
{
  g_atomic_rc_box_release_full(self, clear_study);
}

static const WoTrial *find_trial(const WoStudy *study, const WoAllocConf *conf)
{
  for (guint i = 0; i < study->trials->len; i++) {
    const WoTrial *trial = &g_array_index(study->trials, WoTrial, i);
    if (wo_alloc_conf_equal(&trial->conf, conf))
      return trial;
  }
  return NULL;
}

WoPrediction *wo_prediction_new(WoStudy *study, const WoAllocConf *conf)
{
  if (conf == NULL) {
    const WoTrial *best = wo_whatif_choose(study->whatif, study->trials);
    conf = best != NULL ? &best->conf : &study->whatif->own.conf;
  }
  WoPrediction *self = g_atomic_rc_box_new0(WoPrediction);
  self->study = wo_study_ref(study);
  self->trial = wo_whatif_try(study->whatif, conf, &self->reserved);

  const WoTrial *known = find_trial(study, conf);
  if (known != NULL)
    self->trial = *known;
  else
    wo_whatif_find_least_capacity(study->whatif, &self->trial);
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
  const WoEvent *last = wo_vector_last(&replayed->events);
  const WoEvent *twin = &device->events.data[replayed->events.len - 1];
  return twin->time_us == last->time_us && twin->address == last->address &&
         twin->action == last->action;
}

WoMoment wo_prediction_first_moment(const WoPrediction *self)
{
  return self->study->whatif->input->start;
}

WoMoment wo_prediction_last_moment(const WoPrediction *self)
{
  return MIN(self->trial.outcome.end, wo_device_last_moment(self->study->whatif->device));
}
