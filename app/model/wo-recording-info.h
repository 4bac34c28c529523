/* What a .whyoom recording says of itself. */
#pragma once

#include "model/wo-symbols.h"

typedef enum {
  WO_ENDING_NONE, /* the snapshot is not from a recording */
  WO_ENDING_FINISHED,
  WO_ENDING_RUNNING,
  WO_ENDING_ABRUPT,
  /* A copy of an unfinished recording. With a `spool`, the job made it while it ran. Without, a
   * user did, or sent it through a pipe, and the job may have run on or have been killed before. */
  WO_ENDING_COPY,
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
  WoStringId rank;  /* in digits, if the job learnt it after naming the file */
  WoStringId spool; /* the path on that host's local disk, if the recording was copied from there */
  /* As they were at an OOM. The optimizer is as in "AdamW fused", and 0 if there was none. */
  WoStringId model_class; /* only that of a language model with its head */
  WoStringId optimizer;
  WoStringId cell_variables; /* the globals that a notebook's cell used, each between spaces */
  gint64 trainable_bytes;
  gboolean runs_untrained_model; /* no optimizer has its weights, and no input needs a gradient */
  gboolean runs_model_in_eval_mode;
  guint64 n_events; /* all that the job has had, folded and lost ones included */
  guint64 n_ooms;   /* likewise */

  /* The job's latest events, which are missing: the final figures are those from before them. */
  guint64 n_lost;
  /* Earlier times at which events were lost, and those events. Recording resumed with the exact
   * state, so the gaps lie in the thinned history, and later figures and the OOMs' count hold. */
  guint64 n_gaps;
  guint64 n_lost_in_gaps;

  /* Of a user's copy, where the job overwrote parts while they were being copied. If none of the
   * three is set, the copy is exact up to some moment after the copying began. */
  guint64 n_uncopied; /* the latest events, missing as with `n_lost`; the figures are exact */
  gboolean copy_lacks_start; /* the earlier events and their memory: all totals are too low */
  gboolean copy_lacks_stacks;

  /* A device's last OOM was among the missing latest events. Its size, stack and free bytes are
   * right, but it stands at the end of the trace, in a state from before it. */
  gboolean last_oom_lacks_state;
  gboolean is_cut;
  gboolean is_abridged;  /* thinned for following, so the file has more */
  gboolean dropped_peak; /* the state at a peak or an OOM in the thinned history may be too low */
  gboolean lost_stacks;
  gboolean lost_facts;
  WoStringId missing_facts;  /* those whose hooks failed their checks, as "shapes, modules" */
  gboolean misses_older_cpu; /* the recording began after CPU tensors may have been made */
} WoRecordingInfo;
