/* One out-of-memory event, examined: who asked, who held the memory, and where the rest was. */
#pragma once

#include "diagnose/wo-analysis.h"
#include "query/wo-query.h"

/* Free memory that only another stream could have used. */
typedef struct {
  guint64 stream;
  gint64 bytes;
} WoStranded;

/* Why the largest free piece did not serve the request. */
typedef enum {
  WO_PIECE_TOO_SMALL,
  WO_PIECE_UNSPLITTABLE,   /* it has at least max_split_size */
  WO_PIECE_FOR_LARGE_ONLY, /* small requests have segments of their own */
  /* It waited for another stream. The allocator waits for that too before it gives up, but then
   * only asks the device again, and not its cache. */
  WO_PIECE_FREED_LATE,
  WO_PIECE_UNEXPLAINED,
} WoPieceFault;

typedef struct {
  const WoOom *oom;
  const WoCause *cause;
  WoMoment moment;
  WoSubject request;
  const WoSite *asker; /* the request's site if that is the user's line, else NULL */
  gint64 largest_free; /* the largest free piece of the cache */
  WoPieceFault piece_fault;
  WoGroups *blame;
  WoGroups *modules; /* or NULL */
  WoRoleTotals roles;
  /* For fragmentation and private pools: the allocations that keep mostly free segments from being
   * released, those that pin the most first, and the same by site. */
  WoIndexVector pins;
  WoGroups *pin_blame;
  gint64 pinned_free;             /* the free bytes in those segments */
  WO_VECTOR(WoStranded) stranded; /* largest first */
} WoDiagnosis;

/* Examines `analysis->ooms.data[index]`. The cost follows the number of live allocations. */
WoDiagnosis *wo_diagnosis_new(const WoAnalysis *analysis, guint32 index);
void wo_diagnosis_free(WoDiagnosis *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoDiagnosis, wo_diagnosis_free)
