#include "ui/state/wo-predictor.h"

#include "ui/state/wo-worker.h"

struct _WoPredictor {
  GObject parent_instance;
  WoSession *session;
  gboolean is_active;
  WoDeviceKind device_kind;
  int device_index;
  gint64 capacity;
  WoAllocConf conf;
  gboolean has_conf;

  WoPrediction *prediction;
  gboolean wants_study; /* a new one, in place of the prediction's */
  gboolean wants_prediction;
  GCancellable *study_life; /* of the study under way, else of the prediction's */
  WoWorker worker;
  guint settling;
};

typedef struct {
  WoStudy *study; /* NULL to make one from the next three */
  WoScene *scene;
  gint64 capacity;
  GCancellable *study_life;
  WoAllocConf conf;
  gboolean has_conf;
  WoPrediction *prediction; /* the result */
} Job;

G_DEFINE_FINAL_TYPE(WoPredictor, wo_predictor, G_TYPE_OBJECT)

static guint changed_signal;

WoPrediction *wo_predictor_get_prediction(WoPredictor *self)
{
  return self->prediction;
}

gboolean wo_predictor_is_busy(WoPredictor *self)
{
  return wo_worker_is_busy(&self->worker);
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
  g_clear_pointer(&job->study, wo_study_unref);
  wo_scene_unref(job->scene);
  g_object_unref(job->study_life);
  g_free(job);
}

static void run_job(gpointer data, GCancellable *cancellable, GError **error)
{
  Job *job = data;
  if (job->study == NULL)
    job->study = wo_study_new(job->scene, job->capacity, job->study_life);
  job->prediction = wo_prediction_new(job->study, job->has_conf ? &job->conf : NULL);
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
      .study = self->wants_study ? NULL : wo_study_ref(self->prediction->study),
      .scene = wo_scene_ref(wo_session_state(self->session)->scene),
      .capacity = self->capacity,
      .study_life = g_object_ref(self->study_life),
      .conf = self->conf,
      .has_conf = self->has_conf,
  };
  self->wants_study = FALSE;
  self->wants_prediction = FALSE;
  wo_worker_start(&self->worker, &funcs, job, self);
}

static void update(WoPredictor *self)
{
  const WoDevice *device = wo_session_state(self->session)->device;
  if (self->is_active && !wo_worker_is_busy(&self->worker) &&
      (self->wants_study || self->wants_prediction) && wo_whatif_obstacle(device) == NULL)
    start_job(self);

  gboolean is_shown = self->is_active && self->prediction != NULL &&
                      wo_prediction_applies_to(self->prediction, device);
  wo_session_set_prediction(self->session, is_shown ? self->prediction : NULL);
  g_signal_emit(self, changed_signal, 0);
}

static void drop_study(WoPredictor *self)
{
  wo_worker_cancel(&self->worker);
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
  if (!is_active && wo_worker_is_busy(&self->worker))
    drop_study(self);
  wo_predictor_refresh(self);
}

void wo_predictor_set_conf(WoPredictor *self, const WoAllocConf *conf)
{
  self->conf = *conf;
  self->has_conf = TRUE;
  self->wants_prediction = TRUE;
  update(self);
}

void wo_predictor_set_capacity(WoPredictor *self, gint64 capacity)
{
  if (capacity == self->capacity)
    return;
  self->capacity = capacity;
  drop_study(self);
  update(self);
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
  if (is_same_device && self->is_active && wo_whatif_obstacle(device) == NULL) {
    self->settling = g_timeout_add(WO_SETTLING_MS, on_settled, self);
  } else {
    drop_study(self);
    g_clear_pointer(&self->prediction, wo_prediction_unref);
  }
  update(self);
}

static void wo_predictor_finalize(GObject *object)
{
  WoPredictor *self = WO_PREDICTOR(object);
  drop_study(self);
  g_clear_handle_id(&self->settling, g_source_remove);
  g_clear_pointer(&self->prediction, wo_prediction_unref);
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
