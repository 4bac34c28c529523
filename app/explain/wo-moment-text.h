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
  WO_MOMENT_START, /* before the first event; only the window offers it */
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

/* The name itself if the device has that moment; else its nearest step or event, or the peak. */
WoMomentName wo_moment_name_nearest(WoMomentName name, const WoFacts *facts);
/* One of that kind. A step or an event is the one that leads to the moment. */
WoMomentName wo_moment_name_near(WoMomentKind kind, const WoFacts *facts, WoMoment moment);
/* The plainest name of exactly that moment. */
WoMomentName wo_moment_name_of(const WoFacts *facts, WoMoment moment);
/* Two moments that show what grows in a run: the ends of two whole steps that lie far apart, or
 * else its start and its peak. */
void wo_moment_names_suggest(const WoFacts *facts, WoMomentName *from, WoMomentName *to);
