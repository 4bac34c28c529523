#include "base/wo-sort.h"

#include "base/wo-vector.h"

#include <string.h>

#define DIGIT_BITS 10
#define N_DIGITS (1U << DIGIT_BITS)
#define SHORT_LIST 32

static void insertion_sort(WoSortItem *items, gsize count)
{
  for (gsize i = 1; i < count; i++) {
    WoSortItem item = items[i];
    gsize at = i;
    for (; at > 0 && items[at - 1].key > item.key; at--)
      items[at] = items[at - 1];
    items[at] = item;
  }
}

static void sort_by_digit(const WoSortItem *from, WoSortItem *to, gsize count, guint shift)
{
  gsize starts[N_DIGITS + 1] = {0};
  for (gsize i = 0; i < count; i++)
    starts[(from[i].key >> shift) % N_DIGITS + 1]++;
  for (guint digit = 1; digit < N_DIGITS; digit++)
    starts[digit] += starts[digit - 1];
  for (gsize i = 0; i < count; i++)
    to[starts[(from[i].key >> shift) % N_DIGITS]++] = from[i];
}

void wo_sort_items(WoSortItem *items, gsize count)
{
  if (count <= SHORT_LIST) {
    insertion_sort(items, count);
    return;
  }

  /* Bits in which all keys agree need no pass. */
  guint64 differing = 0;
  gboolean sorted = TRUE;
  for (gsize i = 1; i < count; i++) {
    differing |= items[i].key ^ items[0].key;
    sorted &= items[i - 1].key <= items[i].key;
  }
  if (sorted)
    return;

  g_autofree WoSortItem *scratch = wo_new_large(WoSortItem, count);
  WoSortItem *from = items;
  while (differing != 0) {
    guint shift = (guint)__builtin_ctzll(differing);
    WoSortItem *to = from == items ? scratch : items;
    sort_by_digit(from, to, count, shift);
    differing &= ~((guint64)(N_DIGITS - 1) << shift);
    from = to;
  }
  if (from != items)
    memcpy(items, from, count * sizeof *items);
}
