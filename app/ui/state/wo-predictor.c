#include "ui/state/wo-predictor.h"

#include "ui/state/wo-worker.h"

struct _WoPredictor {
  GObject parent_instance;
  WoSession *session;
  gboolean is_active;
  WoDeviceKind device_kind;
  int device_index;
  gint64 capacity;
  WoChoice choice;

  WoPrediction *prediction;
  WoOutlook *outlook;
  gboolean wants_study; /* a new one, in place of the prediction's */
  gboolean wants_prediction;
  GCancellable *study_life; /* of the study under way, else of the prediction's */
  WoWorker worker;
  WoWorker outlook_worker;
  guint settling;
};

typedef struct {
  WoPrediction *earlier; /* has the study; NULL to make one from the next three */
  WoScene *scene;
  gint64 capacity;
  GCancellable *study_life;
  WoChoice choice;
  WoPrediction *prediction; /* the result */
} Job;

typedef struct {
  WoPrediction *prediction;
  WoOutlook *outlook; /* the result */
} OutlookJob;

G_DEFINE_FINAL_TYPE(WoPredictor, wo_predictor, G_TYPE_OBJECT)

static guint changed_signal;

const WoChoice *wo_predictor_get_choice(WoPredictor *self)
{
  return &self->choice;
}

const WoOutlook *wo_predictor_get_outlook(WoPredictor *self)
{
  return self->outlook;
}

WoPrediction *wo_predictor_get_prediction(WoPredictor *self)
{
  return self->prediction;
}

gboolean wo_predictor_is_busy(WoPredictor *self)
{
  return wo_worker_is_busy(&self->worker) || wo_worker_is_busy(&self->outlook_worker);
}

gboolean wo_predictor_is_outdated(WoPredictor *self)
{
  return self->prediction != NULL &&
         self->prediction->study->whatif->device != wo_session_state(self->session)->device;
}

static void free_job(gpointer data)
{
  Job *job = data;
  g_clear_pointer(&job->prediction, wo_prediction_unref);
  g_clear_pointer(&job->earlier, wo_prediction_unref);
  wo_scene_unref(job->scene);
  g_object_unref(job->study_life);
  g_free(job);
}

static void run_job(gpointer data, GCancellable *cancellable, GError **error)
{
  Job *job = data;
  g_autoptr(WoStudy) study = job->earlier != NULL
                                 ? wo_study_ref(job->earlier->study)
                                 : wo_study_new(job->scene, job->capacity, job->study_life);
  job->prediction = wo_prediction_new(study, &job->choice, job->earlier);
}

static void update(WoPredictor *self);

static void on_predicted(gpointer predictor, gpointer data, const GError *error)
{
  WoPredictor *self = predictor;
  Job *job = data;
  g_clear_pointer(&self->prediction, wo_prediction_unref);
  self->prediction = g_steal_pointer(&job->prediction);
  update(self);
}

/* A study serves many jobs, so it is cancelled apart from them. */
static void cancel_study(WoPredictor *self)
{
  g_cancellable_cancel(self->study_life);
  g_clear_object(&self->study_life);
}

static void start_job(WoPredictor *self)
{
  static const WoWorkerFuncs funcs = {run_job, on_predicted, free_job};
  if (self->wants_study) {
    cancel_study(self);
    self->study_life = g_cancellable_new();
  }
  Job *job = g_new(Job, 1);
  *job = (Job){
      .earlier = self->wants_study ? NULL : wo_prediction_ref(self->prediction),
      .scene = wo_scene_ref(wo_session_state(self->session)->scene),
      .capacity = self->capacity,
      .study_life = g_object_ref(self->study_life),
      .choice = self->choice,
  };
  self->wants_study = FALSE;
  self->wants_prediction = FALSE;
  wo_worker_start(&self->worker, &funcs, job, self);
}

static void run_outlook_job(gpointer data, GCancellable *cancellable, GError **error)
{
  OutlookJob *job = data;
  job->outlook = wo_outlook_new(job->prediction);
}

static void free_outlook_job(gpointer data)
{
  OutlookJob *job = data;
  g_clear_pointer(&job->outlook, wo_outlook_free);
  wo_prediction_unref(job->prediction);
  g_free(job);
}

static void on_outlook_made(gpointer predictor, gpointer data, const GError *error)
{
  WoPredictor *self = predictor;
  OutlookJob *job = data;
  g_clear_pointer(&self->outlook, wo_outlook_free);
  self->outlook = g_steal_pointer(&job->outlook);
  update(self);
}

/* The replays of a cancelled study mean nothing. */
static gboolean wants_outlook(const WoPredictor *self)
{
  return self->prediction != NULL &&
         !g_cancellable_is_cancelled(self->prediction->study->whatif->cancellable) &&
         (self->outlook == NULL || self->outlook->prediction != self->prediction);
}

static void start_outlook_job(WoPredictor *self)
{
  static const WoWorkerFuncs funcs = {run_outlook_job, on_outlook_made, free_outlook_job};
  OutlookJob *job = g_new0(OutlookJob, 1);
  job->prediction = wo_prediction_ref(self->prediction);
  wo_worker_start(&self->outlook_worker, &funcs, job, self);
}

static void update(WoPredictor *self)
{
  const WoDevice *device = wo_session_state(self->session)->device;
  if (self->is_active && !wo_worker_is_busy(&self->worker) &&
      (self->wants_study || self->wants_prediction) && wo_whatif_can_replay(device))
    start_job(self);
  if (self->is_active && !wo_worker_is_busy(&self->outlook_worker) && wants_outlook(self))
    start_outlook_job(self);

  gboolean is_shown = self->is_active && self->prediction != NULL &&
                      wo_prediction_applies_to(self->prediction, device);
  wo_session_set_prediction(self->session, is_shown ? self->prediction : NULL);
  g_signal_emit(self, changed_signal, 0);
}

static void drop_study(WoPredictor *self)
{
  wo_worker_cancel(&self->worker);
  wo_worker_cancel(&self->outlook_worker);
  cancel_study(self);
  self->wants_study = TRUE;
}

void wo_predictor_refresh(WoPredictor *self)
{
  if (wo_predictor_is_outdated(self))
    drop_study(self);
  update(self);
}

static gboolean on_settled(gpointer predictor)
{
  WoPredictor *self = predictor;
  /* What is under way may be about an earlier scene. */
  if (wo_worker_is_busy(&self->worker))
    return G_SOURCE_CONTINUE;
  self->settling = 0;
  wo_predictor_refresh(self);
  return G_SOURCE_REMOVE;
}

void wo_predictor_set_active(WoPredictor *self, gboolean is_active)
{
  self->is_active = is_active;
  if (!is_active && wo_predictor_is_busy(self))
    drop_study(self);
  wo_predictor_refresh(self);
}

static void predict_again(WoPredictor *self)
{
  self->wants_prediction = TRUE;
  update(self);
}

void wo_predictor_set_batch(WoPredictor *self, gint64 batch)
{
  if (batch == self->choice.batch)
    return;
  self->choice.batch = batch;
  predict_again(self);
}

void wo_predictor_switch_remedy(WoPredictor *self, const WoRemedy *remedy, gboolean is_on)
{
  wo_choice_switch(&self->choice, remedy, is_on);
  predict_again(self);
}

void wo_predictor_set_conf(WoPredictor *self, const WoAllocConf *conf)
{
  self->choice.conf = *conf;
  self->choice.has_conf = TRUE;
  predict_again(self);
}

void wo_predictor_set_capacity(WoPredictor *self, gint64 capacity)
{
  if (capacity == self->capacity)
    return;
  self->capacity = capacity;
  drop_study(self);
  update(self);
}

static void drop_results(WoPredictor *self)
{
  drop_study(self);
  g_clear_pointer(&self->prediction, wo_prediction_unref);
  g_clear_pointer(&self->outlook, wo_outlook_free);
}

static void on_changed(gpointer predictor, WoChanges changes)
{
  WoPredictor *self = predictor;
  if (!(changes & WO_CHANGED_SCENE))
    return;
  const WoDevice *device = wo_session_state(self->session)->device;
  gboolean is_same_device =
      device->kind == self->device_kind && device->index == self->device_index;
  self->device_kind = device->kind;
  self->device_index = device->index;

  g_clear_handle_id(&self->settling, g_source_remove);
  if (is_same_device && self->is_active && wo_whatif_can_replay(device))
    self->settling = g_timeout_add(WO_SETTLING_MS, on_settled, self);
  else
    drop_results(self);
  update(self);
}

static void wo_predictor_finalize(GObject *object)
{
  WoPredictor *self = WO_PREDICTOR(object);
  drop_results(self);
  g_clear_handle_id(&self->settling, g_source_remove);
  g_clear_object(&self->session);
  G_OBJECT_CLASS(wo_predictor_parent_class)->finalize(object);
}

static void wo_predictor_class_init(WoPredictorClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wo_predictor_finalize;
  changed_signal = g_signal_new("changed", WO_TYPE_PREDICTOR, G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                NULL, G_TYPE_NONE, 0);
}

static void wo_predictor_init(WoPredictor *self)
{
}

WoPredictor *wo_predictor_new(WoSession *session)
{
  WoPredictor *self = g_object_new(WO_TYPE_PREDICTOR, NULL);
  self->session = g_object_ref(session);
  wo_session_observe(session, self, on_changed);
  return self;
}
