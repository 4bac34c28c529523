/* Runs its input through the allocator model, and compares what happens with what was recorded. */
#pragma once

#include "predict/wo-replay-input.h"

#include <gio/gio.h>

/* Equal free blocks are taken lowest first, so a replay depends on where new segments go. */
typedef enum {
  /* At the recorded addresses until the replay departs from the trace, then on in its direction. */
  WO_ORDER_RECORDED,
  WO_ORDER_OPPOSITE,
} WoOrder;

typedef struct {
  WoAllocConf conf;
  gint64 capacity;
  gboolean is_limit; /* see WoDriver */
  WoOrder order;
  gboolean ties_by_age; /* see WoAllocator; the order is then of no account */
  /* Ignores the capacity: the driver refuses just where the trace shows that it did, and gives the
   * recorded addresses throughout. */
  gboolean is_check;
  gboolean ends_at_failure;  /* even of a request that failed in the recording too */
  gint64 give_up_above;      /* reserved bytes; 0 for never */
  GCancellable *cancellable; /* or NULL */
} WoReplayPlan;

typedef struct {
  guint32 n_matched;  /* recorded segment events repeated by the same call, address and size */
  guint32 n_extra;    /* segment events that only the replay has */
  guint32 departure;  /* the first event at which the two differ, or WO_NONE */
  gint64 worst_error; /* in reserved bytes */
  /* Counted only by a check. */
  guint32 n_allocations;
  guint32 n_in_place; /* at their recorded address */
} WoMatch;

/* A replay goes on after a request that failed in the recording too, and ends at any other. */
typedef struct {
  gint64 peak_allocated;
  gint64 peak_reserved;
  gint64 final_reserved;
  guint32 n_retries;
  guint32 n_failures;
  guint32 first_failure; /* an event, or WO_NONE */
  guint32 last_failure;
  gint64 failed_request; /* the first one's size; 0 if not even the starting state fits */
  WoMoment end;          /* where it stopped early, or WO_NEVER */
  /* Every capacity from `most_granted` up to just below `least_refused` gives the same replay. */
  gint64 most_granted;
  gint64 least_refused;
  WoMatch match;
} WoOutcome;

/* Fills and finishes `reserved`, an empty series, unless it is NULL. */
WoOutcome wo_replay(const WoReplayInput *input, const WoReplayPlan *plan, WoSeries *reserved);

/* The least capacity from `least` up in which no request fails, or -1 if there is none. */
gint64 wo_replay_find_least_capacity(const WoReplayInput *input, const WoReplayPlan *plan,
                                     gint64 least);

static inline gboolean wo_outcome_fits(const WoOutcome *self)
{
  return self->n_failures == 0 && self->end == WO_NEVER;
}
