/* What comparing a job's ranks finds: how the odd one differs, and memory on the wrong GPU. */
#pragma once

#include "diagnose/wo-fixes.h"
#include "diagnose/wo-rank-choice.h"
#include "diagnose/wo-rank-summary.h"

typedef enum {
  WO_RANK_FINDING_STRAY_MEMORY, /* ranks have memory on a GPU that another works on */
  WO_RANK_FINDING_SHARED_GPU,   /* they all work on one */
  WO_RANK_FINDING_LONE_LEAK,
  WO_RANK_FINDING_LARGER_INPUT,
  WO_RANK_FINDING_UNEVEN,
  WO_N_RANK_FINDINGS,
} WoRankFindingKind;

typedef enum {
  WO_RANK_FIX_LOAD_TO_CPU,
  WO_RANK_FIX_SET_DEVICE,
  WO_RANK_FIX_RELEASE_HOLDER,
  WO_RANK_FIX_CAP_INPUT_LENGTH,
  WO_RANK_FIX_BALANCE_RANKS,
  WO_N_RANK_FIXES,
} WoRankFixId;

/* A part that has at least half of what a rank has more than the others. More parameters count
 * with less, since gradients, state and activations come with them. */
typedef struct {
  const WoRankPart *part; /* NULL if there is none */
  gint64 usual;           /* the others' median */
  gboolean is_rare;       /* most of them do not list it, so that is only an upper bound */
} WoRankExcess;

/* It points into the ranks' summaries. */
typedef struct {
  WoRankFindingKind kind;
  WoRankFixId fix;
  guint32 rank; /* an index: the odd one, or the one whose GPU was taken */
  WoDeviceKind device_kind;
  int device;
  gint64 bytes; /* which the fix saves */
  gint64 bytes_per_step;
  const WoSite *site; /* these three may be NULL */
  const char *holder; /* printable */
  const char *holder_path;

  /* The ranks that took the GPU, the one with the most first; or the others that leak. */
  WoIndexVector others;
  gint64 shortfall;  /* of the request that the job died of on that GPU, or -1 */
  gsize n_more_gpus; /* that are taken too, as on other hosts */

  WoRankExcess excesses[WO_N_PART_KINDS];
  const char *usual_input; /* of a larger one: the others' median shape, or NULL */
  double ratio;            /* to that */
} WoRankFinding;

typedef WO_VECTOR(WoRankFinding) WoRankFindingVector;

/* Appends them, the one to act on first. The comparison may give the choice a reason, or show
 * that an outlier is none. `ranks` are the readable ones, with the highest peak first. */
void wo_rank_findings_find(WoRankFindingVector *findings, const WoRank *ranks, gsize count,
                           WoRankChoice *choice);
void wo_rank_findings_clear(WoRankFindingVector *findings);

/* Whether the rank at that index is among its `others`. */
gboolean wo_rank_finding_lists(const WoRankFinding *self, gsize index);

/* Stable names for programs: "stray_memory"; "set_device". */
const char *wo_rank_finding_name(WoRankFindingKind kind);
const char *wo_rank_fix_name(WoRankFixId id);

static inline gboolean wo_rank_finding_is_taken_gpu(const WoRankFinding *self)
{
  return self->kind <= WO_RANK_FINDING_SHARED_GPU;
}

/* A finding's fix, or one that the chosen rank's own file gives. */
typedef struct {
  const WoRankFinding *finding; /* one of the two is NULL */
  const WoFix *own;
} WoRankFix;

/* Merges the two kinds, best first and without repeats, into an array of WoRankFix. `own` are those
 * of the chosen rank's most urgent device, or NULL. */
GArray *wo_rank_fixes_merge(const WoRankFindingVector *findings, const WoFixes *own);
