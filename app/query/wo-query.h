/* The one query: a set of allocations, grouped by one attribute or by several nested. Blame, roles
 * and diff are all this. The cost follows the size of the set. Bytes are requested
 * bytes, so at one moment they add up to the device's requested total. */
#pragma once

#include "query/wo-attribute-keys.h"

#define WO_MAX_NESTING 8

typedef struct {
  /* The set: `allocations`, or if that is NULL, those alive at any moment from `first` to `last`.
   */
  const WoIndexVector *allocations;
  WoMoment first;
  WoMoment last;

  WoAttributeId by[WO_MAX_NESTING]; /* outermost first; WO_BY_CALLS can only be the last */
  guint n_attributes;
  gboolean lists_members;
  const guint8 *mask; /* or NULL. A byte for each allocation; those with 0 are left out */
  /* WO_BY_SITE makes two levels: the user's line alone, then any library's line that it led to. */
  gboolean splits_sites;
  gboolean folds_calls; /* see wo_calls_list() */
} WoQuery;

typedef struct {
  /* Under WO_BY_CALLS a group is a frame, without the interpreter's and the dispatcher's. A site
   * that is not on the stack comes first, as a group of WO_BY_SITE. */
  WoAttributeId attribute;
  guint32 key; /* as in WoAttributeKeys, or a WoFrameId */
  gint64 bytes;
  guint32 count;
  guint32 example; /* its largest allocation */

  guint32 parent;        /* WO_NONE at the top level */
  guint32 n_descendants; /* they follow this group directly */
  guint32 first_member;  /* its `count` members start here, with its descendants' before its own */
} WoGroup;

typedef struct {
  WoMoment moment; /* the query's last, or 0 for given allocations */
  gint64 total;
  guint32 count;
  WO_VECTOR(WoGroup) groups; /* depth first, with larger siblings first */
  WoIndexVector members;     /* if asked for */
} WoGroups;

WoGroups *wo_query_run(const WoFacts *facts, const WoQuery *query);
void wo_groups_free(WoGroups *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoGroups, wo_groups_free)

/* The usual queries. Those by site need no other facts. */
WoGroups *wo_query_sites_at(const WoSites *sites, WoMoment moment);
WoGroups *wo_query_sites_of(const WoSites *sites, const WoIndexVector *allocations);

typedef struct {
  gint64 total;
  gint64 bytes[WO_N_ROLES];
} WoRoleTotals;

/* NULL unless some block's module is known. */
WoGroups *wo_query_modules_at(const WoFacts *facts, WoMoment moment);
WoRoleTotals wo_query_roles_at(const WoFacts *facts, WoMoment moment);
/* The known role with the most bytes, unless more have none. */
WoRole wo_role_totals_largest(const WoRoleTotals *self);
