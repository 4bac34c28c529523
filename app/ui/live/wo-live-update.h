/* One round of following a job, which runs on a worker: read what is new, and work out whatever the
 * window has asked for. */
#pragma once

#include "jobs/follow/wo-job-status.h"
#include "plot/wo-scene.h"

/* Shared with the worker, since a tab may close during a round. */
typedef struct {
  char *path;
  WoFeed *feed; /* opened by the first round */
} WoLiveSource;

WoLiveSource *wo_live_source_new(const char *path);
void wo_live_source_unref(WoLiveSource *self);

typedef struct {
  /* The request. */
  WoLiveSource *source;
  gboolean wants_scene;
  gboolean wants_alerts;
  gboolean wants_all_events; /* in place of the latest and a thinned history */
  guint64 scene_revision;    /* of what the window has, so that nothing is worked out twice */
  guint64 alerts_revision;
  gboolean has_device;
  WoDeviceKind device_kind;
  int device_index;
  WoAttributeId color_by;
  WoPalette *palette; /* of the scene that is shown, or NULL */
  GStrv user_paths;
  GStrv library_paths;

  /* The result. */
  WoFeedStatus status;
  WoScene *scene; /* NULL if nothing is new, or the job has not allocated yet */
  char *memory;   /* of the device, in words; NULL if nothing is new */
  gboolean has_alerts;
  WoAlerts alerts;
  gint64 cost_us;
} WoLiveUpdate;

/* Asks for nothing yet. */
WoLiveUpdate *wo_live_update_new(WoLiveSource *source);
void wo_live_update_free(WoLiveUpdate *self);
gboolean wo_live_update_run(WoLiveUpdate *self, GCancellable *cancellable, GError **error);
