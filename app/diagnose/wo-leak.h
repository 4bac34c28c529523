/* A site whose surviving memory keeps growing from step to step. */
#pragma once

#include "infer/wo-steps.h"

typedef enum {
  WO_LEAK_KEPT,       /* ever more blocks are kept */
  WO_LEAK_ONE_TENSOR, /* one tensor is replaced by ever larger ones, as by torch.cat() */
  WO_LEAK_RENEWED,    /* ever more blocks are held, and each is replaced every step */
} WoLeakKind;

typedef struct {
  WoSiteId site;
  const char *rule; /* the stable name of the one that found it */
  WoLeakKind kind;
  gint64 bytes_per_step;     /* as requested */
  gint64 footprint_per_step; /* with the allocator's rounding */
  gint64 bytes;              /* all that has leaked by `moment` */
  WoMoment moment;           /* where it was judged: the last allocation, or an OOM */
  guint32 n_steps;           /* over how many steps it was seen to grow */
  WoIndexVector allocations; /* what has leaked, ascending */

  /* The analysis fills these in. */
  gint64 steps_until_oom; /* at the rate of all leaks together; -1 when the capacity is unknown */
  gint64 older_bytes;     /* in stackless blocks from before the trace that look like its own */
  /* What holds its blocks, and the latest search that shows so. Both may be NULL. */
  const WoHolder *holder;
  const WoHolderSearch *search;
} WoLeak;

typedef WO_VECTOR(WoLeak) WoLeakVector;

/* For the other kinds, the fix is on the line that allocates. */
static inline gboolean wo_leak_has_holder_to_fix(const WoLeak *self)
{
  return self->kind == WO_LEAK_KEPT && self->holder != NULL && wo_holder_can_let_go(self->holder);
}

/* A site that grows like a leak, for a reason that is none. */
typedef struct {
  WoSiteId site;
  const char *rule;
} WoLeakExemption;

typedef WO_VECTOR(WoLeakExemption) WoLeakExemptionVector;

void wo_leaks_clear(WoLeakVector *leaks);
