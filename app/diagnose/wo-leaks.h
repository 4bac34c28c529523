/* Sites whose surviving memory keeps growing from step to step. */
#pragma once

#include "infer/wo-steps.h"

typedef enum {
  WO_LEAK_KEPT,       /* blocks pile up */
  WO_LEAK_ONE_TENSOR, /* one tensor is replaced by ever larger ones, as by torch.cat() */
  WO_LEAK_RENEWED,    /* ever more blocks are held, and each is replaced every step */
} WoLeakKind;

typedef struct {
  WoSiteId site;
  WoLeakKind kind;
  gint64 bytes_per_step;     /* as requested */
  gint64 footprint_per_step; /* with the allocator's rounding */
  gint64 bytes;              /* all that has piled up by `moment` */
  WoMoment moment;           /* where it was judged: the last allocation, or an OOM */
  guint32 n_steps;           /* over how many steps it was seen to grow */
  WoIndexVector allocations; /* what has piled up, ascending */

  /* The analysis fills these in. */
  gint64 steps_until_oom; /* at the rate of all leaks together; -1 when the capacity is unknown */
  gint64 older_bytes;     /* in stackless blocks from before the trace that look like its own */
} WoLeak;

typedef WO_VECTOR(WoLeak) WoLeakVector;

/* Fills the vector, largest `bytes_per_step` first. */
void wo_leaks_find(WoLeakVector *leaks, const WoSites *sites, const WoSteps *steps);
void wo_leaks_clear(WoLeakVector *leaks);
