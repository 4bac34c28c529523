/* What a .whyoom recording says of itself. */
#pragma once

#include "model/wo-symbols.h"

typedef enum {
  WO_ENDING_NONE, /* the snapshot is not from a recording */
  WO_ENDING_FINISHED,
  WO_ENDING_RUNNING,
  WO_ENDING_ABRUPT,
  WO_ENDING_COPY, /* a copy, made while the job ran, of a recording on its local disk */
} WoEnding;

/* All zeros where the file does not say. */
typedef struct {
  gboolean has_status;
  int status;
  int signal; /* that killed it, or 0 */

  gboolean has_exception;
  WoStringId type;
  WoStringId message;
  WoStackId stack;
  gboolean is_oom;      /* the exception is one, or arose from one */
  gboolean is_untraced; /* PyTorch's allocator had no event for that OOM */
  int gpu;              /* the OOM's, or -1 for the host's memory */
} WoJobEnd;

typedef struct {
  WoEnding ending;
  WoJobEnd job_end;
  guint64 pid;
  WoStringId command;
  WoStringId host;
  WoStringId spool; /* the path on that host's local disk, if the recording was copied from there */
  guint64 n_events; /* all that the job has had, folded and lost ones included */
  guint64 n_lost;
  guint64 n_ooms; /* likewise */
  gboolean is_cut;
  gboolean is_abridged; /* thinned for following, so the file has more */
  gboolean dropped_peak;
  gboolean lost_stacks;
  gboolean misses_older_cpu; /* the recording began after CPU tensors may have been made */
} WoRecordingInfo;
