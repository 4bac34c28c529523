#include "plot/trace/wo-study.h"

#include "explain/wo-forecast-account.h"

static WoSettingResult complete(const WoStudy *self, const WoTrial *trial)
{
  WoFit fit = wo_outcome_fits(&trial->outcome) ? WO_FIT_YES : WO_FIT_NO;
  WoSettingResult result = {*trial, fit, trial->least_capacity};
  if (wo_device_ends_in_oom(self->whatif->device)) {
    WoJobChanges changes = {.conf = &trial->conf};
    result.fit = wo_forecaster_run(self->forecaster, &changes, NULL).fit;
    result.need = wo_forecaster_find_need(self->forecaster, &changes);
  }
  return result;
}

WoStudy *wo_study_new(WoScene *scene, gint64 capacity, GCancellable *cancellable)
{
  WoStudy *self = g_atomic_rc_box_new0(WoStudy);
  self->scene = wo_scene_ref(scene);
  self->whatif = wo_whatif_new(wo_scene_get_device(scene), capacity, cancellable);
  self->forecaster = wo_analysis_make_forecaster(wo_scene_get_analysis(scene), self->whatif);
  self->trials = wo_whatif_try_candidates(self->whatif);
  for (guint i = 0; i < self->trials->len; i++) {
    WoSettingResult result = complete(self, &g_array_index(self->trials, WoTrial, i));
    wo_vector_push(&self->settings, result);
  }
  const char *holder = wo_analysis_suggest_drop(wo_scene_get_analysis(scene));
  self->ranking = wo_remedy_ranking_new(self->forecaster, holder);
  return self;
}

WoStudy *wo_study_ref(WoStudy *self)
{
  return g_atomic_rc_box_acquire(self);
}

static void clear_study(gpointer data)
{
  WoStudy *self = data;
  wo_remedy_ranking_free(self->ranking);
  wo_vector_clear(&self->settings);
  g_array_unref(self->trials);
  wo_forecaster_free(self->forecaster);
  wo_whatif_free(self->whatif);
  wo_scene_unref(self->scene);
}

void wo_study_unref(WoStudy *self)
{
  g_atomic_rc_box_release_full(self, clear_study);
}

static const WoSettingResult *find_setting(const WoStudy *self, const WoAllocConf *conf)
{
  for (gsize i = 0; i < self->settings.len; i++) {
    if (wo_alloc_conf_equal(&self->settings.data[i].trial.conf, conf))
      return &self->settings.data[i];
  }
  return NULL;
}

const WoSettingResult *wo_study_get_best(const WoStudy *self)
{
  const WoTrial *best = wo_whatif_choose(self->whatif, self->trials);
  return best != NULL ? find_setting(self, &best->conf) : NULL;
}

WoSettingResult wo_study_try(const WoStudy *self, const WoAllocConf *conf)
{
  const WoSettingResult *known = find_setting(self, conf);
  if (known != NULL)
    return *known;
  WoTrial trial = wo_whatif_try(self->whatif, conf, NULL);
  wo_whatif_find_least_capacity(self->whatif, &trial);
  return complete(self, &trial);
}

gint64 wo_study_get_recorded_batch(const WoStudy *self)
{
  return wo_scaling_get_recorded(&self->forecaster->scaling).batch;
}
