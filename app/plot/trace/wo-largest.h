/* Finds the N largest extents in a range of moments, at a cost that follows N and not the trace.
 *
 * The extents are sorted by size and cut into tiers. A tier counts its members in a range with two
 * binary searches, so whole tiers are taken from the top until one has to be cut. */
#pragma once

#include "model/wo-timeline.h"

typedef struct WoLargest WoLargest;

/* `members` are ascending indices into the timeline, or NULL for all of it. */
WoLargest *wo_largest_new(const WoTimeline *timeline, const WoIndexVector *members);
void wo_largest_free(WoLargest *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoLargest, wo_largest_free)

/* How many members are alive at some moment from `first` to `last`. */
guint32 wo_largest_count(const WoLargest *self, WoMoment first, WoMoment last);
/* Sets the bit of each of the `limit` largest of those; `chosen` has a bit for every extent. */
void wo_largest_choose(const WoLargest *self, WoMoment first, WoMoment last, guint32 limit,
                       guint64 *chosen);
