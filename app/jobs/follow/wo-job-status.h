/* What someone who watches a running job wants to know, in words that the window and the terminal
 * share. */
#pragma once

#include "diagnose/wo-analysis.h"
#include "jobs/follow/wo-feed.h"

typedef enum {
  WO_ALERT_OOM,
  WO_ALERT_LEAK,
  WO_N_ALERT_KINDS,
} WoAlertKind;

typedef struct {
  char *key; /* stays the same for as long as this is the same trouble; NULL if there is none */
  char *title;
  char *body;
  WoDeviceKind device_kind;
  int device_index;
} WoAlert;

/* The gravest of each kind. All zeros is none. */
typedef struct {
  gboolean has_ended; /* set this first: a job that has ended gets no forecast */
  WoAlert of[WO_N_ALERT_KINDS];
  gint64 oom_time_us;
  gint64 leak_bytes_per_step;
} WoAlerts;

void wo_alerts_add_device(WoAlerts *self, const WoAnalysis *analysis);
void wo_alerts_clear(WoAlerts *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoAlerts, wo_alerts_clear)

/* Where the latest two steps begin, which show what the job needs as it runs now. */
WoMoment wo_job_status_recent_start(const WoAnalysis *analysis);
/* The capacity less the most allocated since then; -1 if the capacity is unknown. */
gint64 wo_job_status_headroom(const WoAnalysis *analysis);
/* "5.2 GiB headroom of 7.7 GiB", or without a capacity what is in use. */
char *wo_job_status_describe_memory(const WoAnalysis *analysis);

/* "Live", or how the job ended. */
const char *wo_job_status_name_ending(WoEnding ending);
/* "120 steps · 48,000 events/s · 12 events lost" */
char *wo_job_status_describe_feed(const WoFeedStatus *status);
