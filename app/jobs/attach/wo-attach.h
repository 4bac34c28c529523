/* Switches recording on and off in running Python processes. These calls block. Whatever happens,
 * also on cancellation, the processes run on. */
#pragma once

#include "jobs/attach/wo-attach-options.h"

#include <gio/gio.h>

#define WO_ATTACH_DEFAULT_TIMEOUT_SECONDS 20

typedef struct {
  gint64 pid;
  GError *error;    /* or NULL. Its message names the process and says what to do. */
  char *path;       /* where the recording ends up */
  char *live_path;  /* the file that is being written, which differs on a network file system */
  gboolean is_new;  /* this call began the recording */
  GPtrArray *notes; /* what the job said meanwhile */
} WoAttachment;

WoAttachment *wo_attachment_new(gint64 pid);
void wo_attachment_free(WoAttachment *self);

/* `pids` holds gint64. A launcher's pid stands for its ranks, and a process that is recording
 * already is left alone. Returns a WoAttachment for each process. */
GPtrArray *wo_attach(const GArray *pids, const WoAttachOptions *options, GCancellable *cancellable);
GPtrArray *wo_detach(const GArray *pids, double timeout_seconds, GCancellable *cancellable);
