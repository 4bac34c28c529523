/* Moments as people name them: "peak", "oom" (the first), "end", "step:3" (that step's end) or an
 * event's number (the moment after it). */
#pragma once

#include "infer/wo-facts.h"

#define WO_MOMENT_FORMS "peak|oom|end|step:N|EVENT"

typedef enum {
  WO_MOMENT_PEAK,
  WO_MOMENT_OOM,
  WO_MOMENT_END,
  WO_MOMENT_STEP,
  WO_MOMENT_EVENT,
} WoMomentKind;

typedef struct {
  WoMomentKind kind;
  guint64 number; /* of the step or the event, as people see it */
} WoMomentName;

/* Needs no file, so that a usage error can be told before loading one. */
gboolean wo_moment_name_parse(const char *text, WoMomentName *name);
/* The error says what the device has instead. */
gboolean wo_moment_name_find(WoMomentName name, const WoFacts *facts, WoMoment *moment,
                             GError **error);
/* Both of the above. */
gboolean wo_moment_parse(const char *text, const WoFacts *facts, WoMoment *moment, GError **error);

/* The first step, counted from 0, whose end was not thinned away; WO_NONE if there is none. */
guint32 wo_first_kept_step(const WoFacts *facts);
