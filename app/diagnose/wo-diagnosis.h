/* One out-of-memory event, explained: the arithmetic, who held the memory, and what to do. */
#pragma once

#include "query/wo-query.h"
#include "diagnose/wo-analysis.h"

typedef struct {
  const char *label;
  gint64 bytes;
  guint depth; /* 1 for a part of the nearest row above it with depth 0 */
} WoFigureRow;

/* Free memory that only another stream could have used. */
typedef struct {
  guint64 stream;
  gint64 bytes;
} WoStranded;

typedef struct {
  const WoOom *oom;
  WoMoment moment;
  char *headline;
  char *account; /* a paragraph: what was asked for and where, and why it did not fit */
  WO_VECTOR(WoFigureRow) rows;
  GPtrArray *advice;  /* sentences, the most promising first */
  GPtrArray *caveats; /* sentences on this event; the analysis has those on the whole trace */

  const WoFrame *asker; /* the user's line that made the request, or NULL */
  gint64 largest_free;  /* the largest free piece of the cache */
  WoGroups *blame;
  WoRoleTotals roles;
  /* For fragmentation and private pools: the allocations that keep mostly free segments from being
   * released, those that pin the most first, and the same by site. */
  WoIndexVector pins;
  WoGroups *pin_blame;
  gint64 pinned_free;             /* the free bytes in those segments */
  WO_VECTOR(WoStranded) stranded; /* largest first */
} WoDiagnosis;

/* Explains `analysis->ooms.data[index]`. The cost follows the number of live allocations. */
WoDiagnosis *wo_diagnosis_new(const WoAnalysis *analysis, guint32 index);
void wo_diagnosis_free(WoDiagnosis *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoDiagnosis, wo_diagnosis_free)

/* The diagnosis's headline alone, which is cheap. Free with g_free(). */
char *wo_oom_headline(const WoAnalysis *analysis, const WoOom *oom);
