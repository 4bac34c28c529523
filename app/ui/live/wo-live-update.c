#include "ui/live/wo-live-update.h"

#include "ui/state/wo-preferences.h"

WoLiveSource *wo_live_source_new(const char *path)
{
  WoLiveSource *self = g_atomic_rc_box_new0(WoLiveSource);
  self->path = g_strdup(path);
  return self;
}

static void clear_source(gpointer data)
{
  WoLiveSource *self = data;
  g_clear_pointer(&self->feed, wo_feed_free);
  g_free(self->path);
}

void wo_live_source_unref(WoLiveSource *self)
{
  g_atomic_rc_box_release_full(self, clear_source);
}

WoLiveUpdate *wo_live_update_new(WoLiveSource *source)
{
  WoLiveUpdate *self = g_new0(WoLiveUpdate, 1);
  self->source = g_atomic_rc_box_acquire(source);
  self->user_paths = g_settings_get_strv(wo_preferences_get(), "user-paths");
  self->library_paths = g_settings_get_strv(wo_preferences_get(), "library-paths");
  return self;
}

void wo_live_update_free(WoLiveUpdate *self)
{
  wo_live_source_unref(self->source);
  g_clear_pointer(&self->palette, wo_palette_unref);
  g_strfreev(self->user_paths);
  g_strfreev(self->library_paths);
  g_clear_pointer(&self->scene, wo_scene_unref);
  g_free(self->memory);
  wo_alerts_clear(&self->alerts);
  g_free(self);
}

static WoFrameRules rules_of(const WoLiveUpdate *self)
{
  return (WoFrameRules){(const char *const *)self->user_paths,
                        (const char *const *)self->library_paths};
}

static const WoDevice *choose_device(const WoLiveUpdate *self, const WoSnapshot *snapshot)
{
  const WoDevice *device =
      self->has_device ? wo_snapshot_find_device(snapshot, self->device_kind, self->device_index)
                       : NULL;
  return device != NULL ? device : wo_snapshot_default_device(snapshot);
}

static void make_scene(WoLiveUpdate *self, WoSnapshot *snapshot)
{
  const WoDevice *device = choose_device(self, snapshot);
  if (device == NULL)
    return;

  WoFrameRules rules = rules_of(self);
  self->scene = wo_scene_new(snapshot, device, &rules);
  wo_scene_share_palette(self->scene, self->palette);
  self->memory = wo_job_status_describe_memory(wo_scene_get_analysis(self->scene));
  /* What the plots need, so that the main thread has only to paint. */
  wo_scene_get_coloring(self->scene, WO_BY_SITE);
  wo_scene_get_group_totals(self->scene, WO_STACKING_ALLOCATIONS, self->color_by);
}

static void find_alerts(WoLiveUpdate *self, const WoSnapshot *snapshot)
{
  WoFrameRules rules = rules_of(self);
  self->has_alerts = TRUE;
  self->alerts.has_ended = self->status.ending != WO_ENDING_RUNNING;
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    gboolean is_analysed = self->scene != NULL && wo_scene_get_device(self->scene) == device;
    g_autoptr(WoAnalysis) own = is_analysed ? NULL : wo_analysis_new(device, &rules);
    wo_alerts_add_device(&self->alerts, is_analysed ? wo_scene_get_analysis(self->scene) : own);
    if (self->memory == NULL && device == choose_device(self, snapshot))
      self->memory = wo_job_status_describe_memory(own);
  }
}

gboolean wo_live_update_run(WoLiveUpdate *self, GCancellable *cancellable, GError **error)
{
  WoLiveSource *source = self->source;
  if (source->feed == NULL)
    source->feed = wo_feed_open(source->path, error);
  if (source->feed == NULL || !wo_feed_poll(source->feed, cancellable, error))
    return FALSE;
  self->status = wo_feed_get_status(source->feed);

  gboolean has_ended = self->status.ending != WO_ENDING_RUNNING;
  gboolean needs_scene = self->wants_all_events ||
                         (self->wants_scene && self->status.revision != self->scene_revision);
  gboolean needs_alerts =
      (self->wants_alerts || has_ended) && self->status.revision != self->alerts_revision;
  if (!needs_scene && !needs_alerts)
    return TRUE;

  gint64 start_us = g_get_monotonic_time();
  g_autoptr(WoSnapshot) snapshot = self->wants_all_events
                                       ? wo_feed_load_all(source->feed, cancellable, error)
                                       : wo_feed_take_snapshot(source->feed, error);
  if (snapshot == NULL)
    return FALSE;
  if (needs_scene)
    make_scene(self, snapshot);
  if (needs_alerts)
    find_alerts(self, snapshot);
  self->cost_us = self->wants_all_events ? 0 : g_get_monotonic_time() - start_us;
  return TRUE;
}
