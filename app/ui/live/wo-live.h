/* Follows a running job for one tab. It keeps reading while the view is paused or hidden, so that
 * alerts come all the same. It needs no display.
 *
 * Signals: "first-scene" (WoScene *), whose handler must call wo_live_set_session(); "changed",
 * after each round; "alert" (WoAlertKind), once for each new trouble; "failed" (GError *). */
#pragma once

#include "jobs/follow/wo-job-status.h"
#include "ui/state/wo-session.h"

#define WO_TYPE_LIVE (wo_live_get_type())
G_DECLARE_FINAL_TYPE(WoLive, wo_live, WO, LIVE, GObject)

/* How often the view needs a new scene. */
typedef enum {
  WO_PACE_HIDDEN,
  WO_PACE_READING, /* tables and text, which nobody can read while they change all the time */
  WO_PACE_PLOT,
} WoPace;

WoLive *wo_live_new(const char *path);
void wo_live_stop(WoLive *self);

void wo_live_set_session(WoLive *self, WoSession *session);
void wo_live_set_pace(WoLive *self, WoPace pace);
/* Resumes, on that device. */
void wo_live_show_device(WoLive *self, WoDeviceKind kind, int index);
/* Pauses, and replaces the scene with one of every event that the file has. */
void wo_live_load_all(WoLive *self);
/* Asks the job for a search, and resumes, so that a scene will have the answer. */
gboolean wo_live_find_holders(WoLive *self, GError **error);

/* NULL until the job has allocated. */
WoSession *wo_live_get_session(WoLive *self);
const WoFeedStatus *wo_live_get_status(WoLive *self);
const WoAlerts *wo_live_get_alerts(WoLive *self);
const char *wo_live_get_path(WoLive *self);
const char *wo_live_get_command(WoLive *self);
/* The shown device's, also while paused; see wo_job_status_describe_memory(). May be NULL. */
const char *wo_live_get_memory(WoLive *self);
/* Whether an error has ended the following. */
gboolean wo_live_is_stopped(WoLive *self);
/* Whether there are, or may be, events after the scene's. */
gboolean wo_live_can_resume(WoLive *self);
/* Whether the file has events that the scene lacks. */
gboolean wo_live_has_more(WoLive *self);
gboolean wo_live_is_loading_all(WoLive *self);
