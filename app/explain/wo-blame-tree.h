/* The rows of the Blame table: the groups that have anything to show for a period, in order, as far
 * as they are expanded. What is expanded goes by name, so it outlasts answers, filters and scenes.
 *
 * A row is a group of the answer's index. WO_NONE stands for the first row, which is the total. */
#pragma once

#include "query/wo-period.h"

typedef enum {
  WO_BLAME_NAME,
  /* For one moment. */
  WO_BLAME_SIZE,
  WO_BLAME_SHARE,
  WO_BLAME_BLOCKS,
  /* For a longer period. */
  WO_BLAME_NET,
  WO_BLAME_STILL_ALIVE,
  WO_BLAME_ALLOCATED,
  WO_BLAME_FREED,
  WO_BLAME_PEAK,
  WO_N_BLAME_COLUMNS,
} WoBlameColumn;

typedef struct {
  WoBlameColumn column;
  gboolean descending;
} WoBlameOrder;

typedef struct WoBlameTree WoBlameTree;

/* The attribute, then the user's line, the library's line and the module. `mask` may be NULL. */
WoPeriodIndex *wo_blame_index_new(const WoFacts *facts, WoAttributeId attribute,
                                  const guint8 *mask);

WoBlameTree *wo_blame_tree_new(void);
void wo_blame_tree_free(WoBlameTree *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoBlameTree, wo_blame_tree_free)

/* Takes the answer over, and refers to its index. The facts must last until the next call. With
 * NULL for all three, there are no rows. */
void wo_blame_tree_set_answer(WoBlameTree *self, const WoFacts *facts, WoPeriodIndex *index,
                              WoPeriodAnswer *answer);
/* NULL without an answer. */
const WoPeriodIndex *wo_blame_tree_get_index(const WoBlameTree *self);
gboolean wo_blame_tree_has_period(const WoBlameTree *self);

/* Moments and periods have an order each. These are about the kind that the answer is of. */
WoBlameOrder wo_blame_tree_get_order(const WoBlameTree *self);
void wo_blame_tree_set_order(WoBlameTree *self, WoBlameOrder order);
gboolean wo_blame_tree_shows_column(const WoBlameTree *self, WoBlameColumn column);

const WoIndexVector *wo_blame_tree_get_rows(const WoBlameTree *self);
/* The group's position among them, or WO_NONE. */
guint32 wo_blame_tree_find_row(const WoBlameTree *self, guint32 group);

/* These take no WO_NONE. */
const WoGroup *wo_blame_tree_get_group(const WoBlameTree *self, guint32 group);
guint wo_blame_tree_get_depth(const WoBlameTree *self, guint32 group);
gboolean wo_blame_tree_can_expand(const WoBlameTree *self, guint32 group);
gboolean wo_blame_tree_is_expanded(WoBlameTree *self, guint32 group);
void wo_blame_tree_set_expanded(WoBlameTree *self, guint32 group, gboolean is_expanded);
/* Printable. That of a library's line leaves out the user's, which is in the row above. */
const char *wo_blame_tree_get_label(WoBlameTree *self, guint32 group);
/* The site of the group, or of the nearest above it that is one; or NULL. */
const WoSite *wo_blame_tree_find_site(const WoBlameTree *self, guint32 group);
/* Whether all its blocks have one value of the attribute that the top level is by. A line of the
 * user's that leads to several of a library's has not. */
gboolean wo_blame_tree_is_uniform(const WoBlameTree *self, guint32 group);

/* Of any column but the name. */
WoLabel wo_blame_tree_format(const WoBlameTree *self, guint32 group, WoBlameColumn column);
/* The group's part of all that is alive at the end, from 0 to 1. */
double wo_blame_tree_get_share(const WoBlameTree *self, guint32 group);
