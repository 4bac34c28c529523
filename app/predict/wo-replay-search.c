/* The least capacity. Less room can help, since an early release may spare a segment from being
 * split, so bisection alone can miss it. */
#include "predict/wo-replay.h"

/* How many calls the search may replay to try the capacities that bisection skipped. */
#define EXHAUSTIVE_CALLS 3000000

/* Between `least` and `most`, which fits. */
static gint64 bisect(const WoScript *script, WoReplayPlan *plan, gint64 least, gint64 most)
{
  while (least < most && !g_cancellable_is_cancelled(plan->cancellable)) {
    plan->capacity = least + (most - least) / 2;
    WoOutcome outcome = wo_replay(script, plan, NULL);
    if (wo_outcome_fits(&outcome))
      most = outcome.most_granted;
    else
      least = outcome.least_refused;
  }
  return most;
}

/* Tries each capacity that makes a difference, from `least` up. */
static gint64 climb(const WoScript *script, WoReplayPlan *plan, gint64 least, gint64 most)
{
  gsize cost = script->calls.len + script->start_spans.len + script->residents.len + 1;
  for (gsize n_left = EXHAUSTIVE_CALLS / cost; n_left > 0 && least < most; n_left--) {
    plan->capacity = least;
    WoOutcome outcome = wo_replay(script, plan, NULL);
    if (wo_outcome_fits(&outcome))
      return outcome.most_granted;
    least = outcome.least_refused;
  }
  return most;
}

gint64 wo_replay_find_least_capacity(const WoScript *script, const WoReplayPlan *plan, gint64 least)
{
  WoReplayPlan probe = *plan;
  probe.give_up_above = 0;
  probe.capacity = MAX(least, script->most_in_use);
  WoOutcome tightest = wo_replay(script, &probe, NULL);
  if (wo_outcome_fits(&tightest))
    return MAX(least, tightest.most_granted);

  probe.capacity = WO_UNLIMITED;
  WoOutcome unlimited = wo_replay(script, &probe, NULL);
  if (!wo_outcome_fits(&unlimited))
    return -1;
  gint64 most = bisect(script, &probe, tightest.least_refused, unlimited.most_granted);
  return climb(script, &probe, tightest.least_refused, most);
}
