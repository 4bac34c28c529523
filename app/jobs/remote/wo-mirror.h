/* A local recording that follows one on another machine. It is written by the rules that a job
 * keeps, and locked while that job runs, so whatever reads a recording reads and checks this one.
 * Its chunks lie at other places than the original's, which may reuse one that a local reader still
 * needs. */
#pragma once

#include "jobs/remote/wo-message.h"
#include "model/wo-recording-info.h"

typedef struct WoMirror WoMirror;

typedef struct {
  WoEnding ending;
  gboolean is_current; /* as of the last answer */
  guint64 n_bytes;     /* received so far, unpacked */
} WoMirrorStatus;

/* Takes over `fd`, an empty file. `sources` are where the server may find the recording. */
WoMirror *wo_mirror_new(int fd, const char *const *sources);
/* Leaves the file as a copy, so that nobody takes a job that still runs for killed. */
void wo_mirror_free(WoMirror *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoMirror, wo_mirror_free)

/* Makes one request, and passes on a local request for a search. The file is a recording from the
 * first time that it is current. */
gboolean wo_mirror_update(WoMirror *self, WoPeer peer, GCancellable *cancellable, GError **error);
WoMirrorStatus wo_mirror_get_status(const WoMirror *self);
