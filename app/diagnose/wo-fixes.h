/* What to change, best first: a bug before a trade-off, then the least intrusive change with which
 * the whole step fits. */
#pragma once

#include "diagnose/wo-finding.h"
#include "diagnose/wo-recommended-setting.h"
#include "predict/wo-forecast.h"

/* From WO_FIX_ALLOCATOR_SETTING on they are trade-offs, the least intrusive first. */
typedef enum {
  WO_FIX_RELEASE_HOLDER,
  WO_FIX_COLLECT_GARBAGE,
  WO_FIX_CLONE_VIEW,
  WO_FIX_RETRY_OUTSIDE_EXCEPT,
  WO_FIX_LOAD_TO_CPU,
  WO_FIX_NO_GRAD,
  WO_FIX_OFFLOAD_EVALUATION,
  WO_FIX_FREE_DEVICE,
  WO_FIX_EMPTY_CACHE_FIRST,
  WO_FIX_SHARE_GRAPH_POOL,
  WO_FIX_REUSE_STREAM,
  WO_FIX_SYNCHRONIZE_SOONER,
  WO_FIX_ALLOCATOR_SETTING,
  WO_FIX_CAP_INPUT_LENGTH,
  WO_FIX_BALANCE_DEVICES,
  WO_FIX_EFFICIENT_ATTENTION,
  WO_FIX_OPTIMIZER_FOREACH_OFF,
  WO_FIX_CHUNK_LOSS,
  WO_FIX_LIMIT_KV_CACHE,
  WO_FIX_CHECKPOINTING,
  WO_FIX_SMALLER_BATCH,
  WO_FIX_MIXED_PRECISION,
  WO_FIX_SMALLER_OPTIMIZER,
  WO_FIX_SMALLER_WEIGHTS,
  WO_N_FIXES,
} WoFixId;

typedef struct {
  WoFixId id;
  const WoFinding *finding; /* that it answers, or NULL */
  WoJobChanges changes;     /* that were predicted; for a combination, those of all its parts */
  guint together_with;      /* a bit for each other WoFixId of a combination */
  gint64 saving;            /* -1 where it is not known */
  gint64 peak;              /* allocated by a whole step afterwards; -1 likewise */
  WoFit fit;
  gboolean is_estimate;
} WoFix;

typedef struct {
  const WoFindings *findings;
  WO_VECTOR(WoFix) all;
  WoRecommendation *recommendation; /* or NULL */
  gint64 capacity;                  /* 0 where it is not known */
  gint64 recorded_batch;            /* these two likewise */
  gint64 recorded_length;
  gint64 accumulating_batch; /* that fits beside all gradients; -1 where it is not known */
  WoAllocConf conf;          /* these two are what the changes point to */
  char *layers;
} WoFixes;

/* Replays the trace dozens of times. `cancellable` may be NULL, and the findings must outlive the
 * result. */
WoFixes *wo_fixes_new(const WoFindings *findings, GCancellable *cancellable);
void wo_fixes_free(WoFixes *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoFixes, wo_fixes_free)

/* A stable name for programs: "release_holder"... */
const char *wo_fix_name(WoFixId id);
