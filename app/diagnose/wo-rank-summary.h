/* The few kilobytes of a rank's file that comparing it with the other ranks takes. It needs no
 * snapshot, and never changes once its maker has added the curves. */
#pragma once

#include "diagnose/wo-analysis.h"
#include "read/wo-folder.h"

/* So many of the largest lines, modules and holders are kept. */
#define WO_MAX_RANK_PARTS 16

/* From the most telling to the least. */
typedef enum {
  WO_PART_HOLDER,
  WO_PART_LINE,
  WO_PART_MODULE,
  WO_PART_ROLE,
  WO_N_PART_KINDS,
} WoRankPartKind;

typedef struct {
  const char *name; /* the same in every rank; a holder's is printable, a line's only a key */
  gint64 bytes;
  WoSite *site;     /* of a line */
  const char *path; /* of a holder that has one */
} WoRankPart;

typedef struct {
  WO_VECTOR(WoRankPart) largest; /* first */
  gboolean is_known;
} WoRankParts;

typedef struct {
  int index;
  WoFigures figures;
  gboolean is_own;     /* the rank works on it, and has not just put something there */
  WoSite *site;        /* of one that is not its own: with the most at the peak, or NULL */
  gboolean is_loaded;  /* most of its peak comes from a checkpoint */
  gint64 shortfall;    /* what the request lacked that the job died of here, or -1 */
  gint64 outside;      /* held outside this process's allocator at the end; 0 if not known */
  gint64 total_memory; /* likewise */
} WoRankGpu;

struct WoRankSummary {
  WO_VECTOR(WoRankGpu) gpus;
  guint host;      /* a hash of its name, or 0 */
  gint64 start_us; /* both are 0 without times */
  gint64 end_us;

  /* The rest is of one device: the rank's own that ran out or peaks highest. */
  WoDeviceKind device_kind;
  int device;
  gboolean has_died_there;
  gsize n_whole_steps;
  gint64 last_step; /* the number that a recording has reached; else 0 */
  gboolean could_show_leak;
  gint64 usual_step_peak; /* the median, in requested bytes; 0 without steps */

  /* At the OOM that it died of, with the request that failed; or else at the peak. */
  gint64 total;
  gint64 step; /* 0 where it is not known */
  WoRankParts parts[WO_N_PART_KINDS];
  const char *input; /* the shape of the model's first input, or NULL */
  guint n_input_dimensions;
  double n_input_elements;

  WoRankPart leak; /* the largest; its name is NULL without one */
  gint64 leak_per_step;
  WoRankPart leak_holder; /* likewise */

  gpointer curves; /* for a plot, or NULL */
  GDestroyNotify free_curves;
  GStringChunk *texts;
  GPtrArray *sites;
};

/* Of the device that a summary is about, or NULL if the snapshot has none. The rank must have its
 * figures. `rules` may be NULL. */
WoAnalysis *wo_rank_analyse(const WoRank *rank, const WoSnapshot *snapshot,
                            const WoFrameRules *rules);
/* The analysis's steps, whose list it borrows. A snapshot that has lost its start counts them back
 * from the step that its path names. */
WoSteps wo_rank_number_steps(const WoRank *rank, const WoAnalysis *analysis);
WoRankSummary *wo_rank_summary_new(const WoRank *rank, const WoAnalysis *analysis,
                                   const WoFrameRules *rules);
WoRankSummary *wo_rank_summary_ref(WoRankSummary *self);
void wo_rank_summary_unref(WoRankSummary *self);

/* Whether they may be of one run, as they may if either has no times. */
gboolean wo_rank_summaries_are_concurrent(const WoRankSummary *one, const WoRankSummary *other);
guint wo_snapshot_hash_host(const WoSnapshot *snapshot);
/* NULL if the rank has nothing on that GPU. */
const WoRankGpu *wo_rank_summary_get_gpu(const WoRankSummary *self, int index);
/* NULL if it is not listed. */
const WoRankPart *wo_rank_parts_get(const WoRankParts *self, const char *name);
/* The bytes of the part with that name, or the most that it can have if it is not listed. */
gint64 wo_rank_parts_find(const WoRankParts *self, const char *name);
