/* What grew and what shrank between two runs, or two moments of one, by site or another attribute.
 */
#pragma once

#include "query/wo-query.h"

typedef enum {
  WO_SIDE_A,
  WO_SIDE_B,
  WO_N_SIDES,
} WoSide;

typedef struct {
  WoSide side;              /* B, or A if only A has it */
  const WoSite *site;       /* that side's, in a diff by site */
  guint32 keys[WO_N_SIDES]; /* as in WoAttributeKeys; WO_NONE in a run where it holds nothing */
  gint64 bytes[WO_N_SIDES];
  guint32 counts[WO_N_SIDES];
  gint64 change; /* B minus A */
} WoDiffRow;

typedef struct {
  WoAttributeId attribute;
  const WoFacts *facts[WO_N_SIDES];
  const WoDevice *devices[WO_N_SIDES];
  WoMoment moments[WO_N_SIDES];
  gint64 totals[WO_N_SIDES];
  WO_VECTOR(WoDiffRow) rows; /* the largest change first, whatever its sign; unchanged ones last */
} WoDiff;

/* Compares the live requested bytes at a moment of each run, such as wo_device_peak_moment() or
 * wo_device_last_moment(). The facts may be the same, and must outlive the result. */
WoDiff *wo_diff_new(const WoFacts *a, WoMoment moment_a, const WoFacts *b, WoMoment moment_b,
                    WoAttributeId attribute);
void wo_diff_free(WoDiff *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoDiff, wo_diff_free)

static inline gboolean wo_diff_is_of_one_run(const WoDiff *self)
{
  return self->facts[WO_SIDE_A] == self->facts[WO_SIDE_B];
}

/* The position of the group that `like` stands for in another diff of the same facts by the same
 * attribute, or WO_NONE. */
guint32 wo_diff_find_row(const WoDiff *self, const WoDiffRow *like);
/* Appends the row's allocations that are alive at that side's moment. */
void wo_diff_list_blocks(const WoDiff *self, const WoDiffRow *row, WoSide side,
                         WoIndexVector *allocations);
