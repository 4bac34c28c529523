#include "ui/live/wo-live.h"

#include "jobs/follow/wo-search-request.h"
#include "ui/live/wo-live-update.h"
#include "ui/state/wo-worker.h"

#define BUSY_INTERVAL_MS 60
#define QUIET_INTERVAL_MS 180
/* Fewer new events than this hardly move the picture, so they get fewer updates. */
#define MIN_BUSY_EVENTS 1000
#define READING_INTERVAL_US G_USEC_PER_SEC
#define ALERTS_INTERVAL_US G_USEC_PER_SEC
/* Following takes at most a third of a core, however much the job keeps alive. */
#define REST_PER_WORK 2
#define NO_REVISION G_MAXUINT64

struct _WoLive {
  GObject parent_instance;
  WoLiveSource *source;
  WoSession *session;
  WoPace pace;
  WoWorker worker;
  guint timer;
  gboolean is_stopped;

  WoFeedStatus status;
  WoAlerts alerts;
  GHashTable *announced; /* the alerts' keys */
  char *command;
  char *memory;

  guint64 scene_revision;
  guint64 alerts_revision;
  gint64 scene_time_us;
  gint64 alerts_time_us;
  gint64 rest_until_us;
  gboolean wants_all_events;
  gboolean has_all_events;
  gboolean cannot_load_all;
  WoDeviceKind device_kind; /* the one to show */
  int device_index;
};

G_DEFINE_FINAL_TYPE(WoLive, wo_live, G_TYPE_OBJECT)

static guint first_scene_signal;
static guint changed_signal;
static guint alert_signal;
static guint failed_signal;

static gboolean is_following(WoLive *self)
{
  return self->session == NULL || wo_session_state(self->session)->is_following;
}

static gboolean has_ended(WoLive *self)
{
  return self->status.ending != WO_ENDING_RUNNING;
}

static gboolean wants_scene(WoLive *self, gint64 now)
{
  if (self->session == NULL || !is_following(self) || has_ended(self))
    return is_following(self);
  if (self->pace == WO_PACE_READING)
    return now - self->scene_time_us >= READING_INTERVAL_US;
  return self->pace == WO_PACE_PLOT;
}

static WoLiveUpdate *make_request(WoLive *self)
{
  gint64 now = g_get_monotonic_time();
  gboolean is_rested = now >= self->rest_until_us || has_ended(self);
  WoLiveUpdate *update = wo_live_update_new(self->source);
  update->wants_scene = is_rested && wants_scene(self, now);
  update->wants_alerts = is_rested && now - self->alerts_time_us >= ALERTS_INTERVAL_US;
  update->wants_all_events = self->wants_all_events;
  update->scene_revision = self->scene_revision;
  update->alerts_revision = self->alerts_revision;
  if (self->session != NULL) {
    const WoViewState *state = wo_session_state(self->session);
    update->has_device = TRUE;
    update->device_kind = self->device_kind;
    update->device_index = self->device_index;
    update->color_by = state->style.color_by;
    update->palette = wo_palette_ref(wo_scene_get_palette(state->scene));
  }
  return update;
}

/* The user may have paused, or picked another device, during the round. */
static gboolean is_still_wanted(WoLive *self, const WoLiveUpdate *update)
{
  return (update->wants_all_events || is_following(self)) &&
         self->device_kind == update->device_kind && self->device_index == update->device_index;
}

static void take_scene(WoLive *self, const WoLiveUpdate *update)
{
  if (self->session == NULL)
    g_signal_emit(self, first_scene_signal, 0, update->scene);
  else if (!is_still_wanted(self, update))
    return;
  else if (update->wants_all_events)
    wo_session_set_scene(self->session, update->scene);
  else
    wo_session_advance(self->session, update->scene);
  self->scene_revision = update->status.revision;
  self->scene_time_us = g_get_monotonic_time();
  self->has_all_events = update->wants_all_events;
}

static void take_alerts(WoLive *self, WoLiveUpdate *update)
{
  wo_alerts_clear(&self->alerts);
  self->alerts = update->alerts;
  update->alerts = (WoAlerts){0};
  self->alerts_revision = update->status.revision;
  self->alerts_time_us = g_get_monotonic_time();
  for (WoAlertKind kind = 0; kind < WO_N_ALERT_KINDS; kind++) {
    const char *key = self->alerts.of[kind].key;
    if (key != NULL && g_hash_table_add(self->announced, g_strdup(key)))
      g_signal_emit(self, alert_signal, 0, kind);
  }
}

static gboolean start_round(gpointer live);

static void schedule(WoLive *self, guint delay_ms)
{
  g_clear_handle_id(&self->timer, g_source_remove);
  if (!wo_worker_is_busy(&self->worker) && !self->is_stopped)
    self->timer = g_timeout_add(delay_ms, start_round, self);
}

/* A view that has followed the job to its end gets the whole of it, with the cursor on its OOM. */
static void wind_up(WoLive *self)
{
  if (self->session == NULL || !is_following(self))
    return;
  if (self->status.n_events <= WO_FEED_EASILY_LOADED && !self->cannot_load_all)
    wo_live_load_all(self);
  else if (self->scene_revision != self->status.revision)
    schedule(self, 0);
  else
    wo_session_set_following(self->session, FALSE);
}

static void take_update(WoLive *self, WoLiveUpdate *update)
{
  gboolean is_busy = update->status.n_events - self->status.n_events >= MIN_BUSY_EVENTS;
  self->status = update->status;
  if (update->wants_all_events && is_still_wanted(self, update))
    self->wants_all_events = FALSE;
  if (self->command == NULL)
    self->command = g_strdup(wo_feed_get_command(self->source->feed));
  if (update->memory != NULL) {
    g_free(self->memory);
    self->memory = g_steal_pointer(&update->memory);
  }
  if (update->cost_us > 0)
    self->rest_until_us = g_get_monotonic_time() + REST_PER_WORK * update->cost_us;
  if (update->scene != NULL)
    take_scene(self, update);
  if (update->has_alerts)
    take_alerts(self, update);

  if (self->wants_all_events)
    schedule(self, 0);
  else if (has_ended(self))
    wind_up(self);
  else
    schedule(self, is_busy ? BUSY_INTERVAL_MS : QUIET_INTERVAL_MS);
  g_signal_emit(self, changed_signal, 0);
}

static void on_round_done(gpointer live, gpointer job, const GError *error)
{
  g_autoptr(WoLive) self = g_object_ref(live);
  WoLiveUpdate *update = job;
  if (error == NULL) {
    take_update(self, update);
    return;
  }
  /* A recording that is too large to load can still be followed. */
  self->cannot_load_all = update->wants_all_events;
  self->is_stopped = !update->wants_all_events;
  self->wants_all_events = FALSE;
  schedule(self, 0);
  g_signal_emit(self, failed_signal, 0, error);
}

static void run_round(gpointer update, GCancellable *cancellable, GError **error)
{
  wo_live_update_run(update, cancellable, error);
}

static gboolean start_round(gpointer live)
{
  static const WoWorkerFuncs funcs = {run_round, on_round_done,
                                      (GDestroyNotify)wo_live_update_free};
  WoLive *self = live;
  self->timer = 0;
  wo_worker_start(&self->worker, &funcs, make_request(self), self);
  return G_SOURCE_REMOVE;
}

static void want_device(WoLive *self, WoDeviceKind kind, int index)
{
  if (kind == self->device_kind && index == self->device_index)
    return;
  self->device_kind = kind;
  self->device_index = index;
  /* The words on memory come with the alerts. */
  self->alerts_revision = NO_REVISION;
  self->alerts_time_us = 0;
  if (is_following(self))
    self->scene_revision = NO_REVISION;
  schedule(self, 0);
}

static void on_session_changed(gpointer live, WoChanges changes)
{
  WoLive *self = live;
  const WoDevice *shown = wo_session_state(self->session)->device;
  if (changes & WO_CHANGED_SCENE)
    want_device(self, shown->kind, shown->index);
  if (!(changes & WO_CHANGED_FOLLOWING))
    return;
  if (is_following(self)) {
    self->scene_revision = NO_REVISION;
    self->scene_time_us = 0;
    schedule(self, 0);
  }
  g_signal_emit(self, changed_signal, 0);
}

void wo_live_set_session(WoLive *self, WoSession *session)
{
  g_set_object(&self->session, session);
  wo_session_set_following(session, TRUE);
  wo_session_observe(session, self, on_session_changed);
}

void wo_live_set_pace(WoLive *self, WoPace pace)
{
  self->pace = pace;
}

void wo_live_show_device(WoLive *self, WoDeviceKind kind, int index)
{
  wo_session_set_following(self->session, TRUE);
  want_device(self, kind, index);
}

void wo_live_load_all(WoLive *self)
{
  if (self->session == NULL || self->is_stopped)
    return;
  self->wants_all_events = TRUE;
  wo_session_set_following(self->session, FALSE);
  schedule(self, 0);
  g_signal_emit(self, changed_signal, 0);
}

gboolean wo_live_find_holders(WoLive *self, GError **error)
{
  guint64 ticket = 0;
  wo_session_set_following(self->session, TRUE);
  return wo_search_request_send(self->source->path, &ticket, error);
}

WoSession *wo_live_get_session(WoLive *self)
{
  return self->session;
}

const WoFeedStatus *wo_live_get_status(WoLive *self)
{
  return &self->status;
}

const WoAlerts *wo_live_get_alerts(WoLive *self)
{
  return &self->alerts;
}

const char *wo_live_get_path(WoLive *self)
{
  return self->source->path;
}

const char *wo_live_get_command(WoLive *self)
{
  return self->command != NULL ? self->command : "";
}

const char *wo_live_get_memory(WoLive *self)
{
  return self->memory;
}

gboolean wo_live_is_stopped(WoLive *self)
{
  return self->is_stopped;
}

gboolean wo_live_can_resume(WoLive *self)
{
  return !has_ended(self) || self->scene_revision != self->status.revision;
}

gboolean wo_live_has_more(WoLive *self)
{
  if (self->session == NULL || self->is_stopped)
    return FALSE;
  gboolean is_thinned = wo_session_state(self->session)->device->thinned_until > 0;
  return self->scene_revision != self->status.revision || (is_thinned && !self->has_all_events);
}

gboolean wo_live_is_loading_all(WoLive *self)
{
  return self->wants_all_events;
}

void wo_live_stop(WoLive *self)
{
  self->is_stopped = TRUE;
  wo_worker_cancel(&self->worker);
  g_clear_handle_id(&self->timer, g_source_remove);
}

static void wo_live_finalize(GObject *object)
{
  WoLive *self = WO_LIVE(object);
  wo_live_stop(self);
  wo_live_source_unref(self->source);
  g_clear_object(&self->session);
  wo_alerts_clear(&self->alerts);
  g_hash_table_unref(self->announced);
  g_free(self->command);
  g_free(self->memory);
  G_OBJECT_CLASS(wo_live_parent_class)->finalize(object);
}

static guint add_signal(const char *name, GType parameter)
{
  return g_signal_new(name, WO_TYPE_LIVE, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE,
                      parameter != G_TYPE_NONE, parameter);
}

static void wo_live_class_init(WoLiveClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wo_live_finalize;
  first_scene_signal = add_signal("first-scene", G_TYPE_POINTER);
  changed_signal = add_signal("changed", G_TYPE_NONE);
  alert_signal = add_signal("alert", G_TYPE_UINT);
  failed_signal = add_signal("failed", G_TYPE_POINTER);
}

static void wo_live_init(WoLive *self)
{
  self->status.ending = WO_ENDING_RUNNING;
  self->scene_revision = self->alerts_revision = NO_REVISION;
  self->announced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

WoLive *wo_live_new(const char *path)
{
  WoLive *self = g_object_new(WO_TYPE_LIVE, NULL);
  self->source = wo_live_source_new(path);
  schedule(self, 0);
  return self;
}
