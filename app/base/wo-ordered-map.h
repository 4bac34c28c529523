/* An ordered map from addresses to indices: a sorted list of small sorted arrays. It stands in for
 * GTree where there is a lookup per allocation. */
#pragma once

#include "base/wo-vector.h"

typedef struct WoOrderedLeaf WoOrderedLeaf;

/* All zeros is an empty map. */
typedef struct {
  WO_VECTOR(guint64) limits; /* every key of a leaf is at most its limit, and above the last */
  WO_VECTOR(WoOrderedLeaf *) leaves;
} WoOrderedMap;

typedef struct {
  guint64 key;
  guint32 index;
} WoOrderedEntry;

void wo_ordered_map_put(WoOrderedMap *self, guint64 key, guint32 index);
void wo_ordered_map_remove(WoOrderedMap *self, guint64 key);
/* Finds the entry with the lowest key that is at least `key`. */
gboolean wo_ordered_map_ceiling(const WoOrderedMap *self, guint64 key, WoOrderedEntry *entry);
void wo_ordered_map_clear(WoOrderedMap *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoOrderedMap, wo_ordered_map_clear)
