/* wo_jobs_list(), wo_attach() and wo_detach() on another machine: both sides of each request. */
#pragma once

#include "jobs/attach/wo-attach.h"
#include "jobs/remote/wo-message.h"

#define WO_JOBS_REQUEST "()"
/* The process ids; the folder, empty for the job's own; then the rest of WoAttachOptions. */
#define WO_ATTACH_REQUEST "(axaytbbbbd)"
#define WO_DETACH_REQUEST "(axd)"

/* Each returns what its local twin does, or NULL if the host could not be asked. A NULL folder in
 * the options is the job's own, and a relative one starts from the home folder. */
GPtrArray *wo_remote_list_jobs(WoPeer peer, GCancellable *cancellable, GError **error);
GPtrArray *wo_remote_attach(WoPeer peer, const GArray *pids, const WoAttachOptions *options,
                            GCancellable *cancellable, GError **error);
GPtrArray *wo_remote_detach(WoPeer peer, const GArray *pids, double timeout_seconds,
                            GCancellable *cancellable, GError **error);
/* "HOST:PID,PID", which opens those recordings together. `pids` holds gint64. */
char *wo_remote_address_processes(const char *host, const GArray *pids);
/* The same for the WoAttachment that have succeeded; NULL if none has. */
char *wo_remote_address_attached(const char *host, const GPtrArray *results);

GVariant *wo_remote_answer_jobs(void);
GVariant *wo_remote_answer_attach(GVariant *request);
GVariant *wo_remote_answer_detach(GVariant *request);
