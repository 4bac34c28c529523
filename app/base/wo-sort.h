#pragma once

#include <glib.h>

typedef struct {
  guint64 key;
  guint32 index;
} WoSortItem;

/* Sorts by ascending key in linear time. Equal keys keep their order. */
void wo_sort_items(WoSortItem *items, gsize count);

/* How many of the ascending `values` are at most `limit`. */
static inline gsize wo_count_at_most(const guint32 *values, gsize len, guint32 limit)
{
  if (len == 0)
    return 0;
  const guint32 *base = values;
  while (len > 1) {
    gsize half = len / 2;
    base += half * (base[half - 1] <= limit); /* ?: would become an unpredictable branch */
    len -= half;
  }
  return (gsize)(base - values) + (*base <= limit);
}

/* For comparison functions: -1, 0 or 1, without the overflow of a subtraction. */
#define WO_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
