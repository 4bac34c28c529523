/* The iterations of the job's loop: training steps, or the requests or batches of inference. */
#pragma once

#include "infer/wo-sites.h"

typedef enum {
  WO_STEPS_NONE,
  WO_STEPS_ANNOTATIONS,
  WO_STEPS_REPETITION,
} WoStepSource;

/* What the steps were found by. */
typedef enum {
  WO_STEP_RULE_NONE,
  WO_STEP_RULE_RECORDED,
  WO_STEP_RULE_OPTIMIZER_RANGES,
  WO_STEP_RULE_NAMED_RANGES,
  WO_STEP_RULE_OPTIMIZER_STACKS,
  WO_STEP_RULE_RECURRING_STACK,
  WO_STEP_RULE_RECURRING_SIZES,
  WO_STEP_RULE_RECURRING_LIFETIMES,
} WoStepRule;

typedef struct {
  WoStepRule rule;
  WoStepSource source;  /* the kind of that rule */
  guint rejections;     /* a bit for each WoLoopRejection that a loop met */
  WoIndexVector starts; /* ascending moments; a step runs to the next start, the last to `end` */
  WoMoment end;
  gboolean last_is_whole; /* else the trace stops somewhere in the last step */
  /* Steps from this one on belong to a second loop, such as validation after training.
   * `starts.len` when there is none. */
  gsize second_loop;
  gsize first_whole;    /* the steps before this one are thinned, and many have no length */
  guint64 first_number; /* how many steps the job had made before the first of these */
} WoSteps;

void wo_steps_find(WoSteps *self, const WoSites *sites, const guint8 *phases);
void wo_steps_clear(WoSteps *self);

/* The step, counted from 0, that holds the event leading to the moment; WO_NONE if none does. */
guint32 wo_steps_at(const WoSteps *self, WoMoment moment);
/* Whether any does, without a search. */
static inline gboolean wo_steps_hold(const WoSteps *self, WoMoment moment)
{
  return self->starts.len > 0 && moment > self->starts.data[0] && moment <= self->end;
}
/* From the moment before its first event to the moment after its last. */
WoMomentRange wo_steps_get_moments(const WoSteps *self, guint32 step);
/* The number that people see, which counts from 1 at the job's start. */
gint64 wo_steps_get_number(const WoSteps *self, guint32 step);
/* The step that has that number, or WO_NONE. */
guint32 wo_steps_find_number(const WoSteps *self, gint64 number);
/* "none", "annotations" or "repetition". */
const char *wo_step_source_name(WoStepSource source);
/* A stable name for programs: "optimizer_ranges"... */
const char *wo_step_rule_name(WoStepRule rule);
