#include "base/wo-ordered-map.h"

#include <string.h>

#define LEAF_SIZE 128

/* Only the last leaf, whose limit is the highest key there is, may be empty. */
struct WoOrderedLeaf {
  gsize len;
  guint64 keys[LEAF_SIZE];
  guint32 indices[LEAF_SIZE];
};

/* Which way a search goes cannot be predicted, and the compiler turns ?: into a branch. */
static inline gsize count_below(const guint64 *keys, gsize len, guint64 key)
{
  if (len == 0)
    return 0;
  const guint64 *base = keys;
  while (len > 1) {
    gsize half = len / 2;
    base += half * (base[half - 1] < key);
    len -= half;
  }
  return (gsize)(base - keys) + (*base < key);
}

static inline gsize find_leaf(const WoOrderedMap *self, guint64 key)
{
  return count_below(self->limits.data, self->limits.len, key);
}

static void insert_leaf(WoOrderedMap *self, gsize at, WoOrderedLeaf *leaf, guint64 limit)
{
  gsize after = self->leaves.len - at;
  wo_vector_push(&self->leaves, NULL);
  wo_vector_push(&self->limits, 0);
  memmove(&self->leaves.data[at + 1], &self->leaves.data[at], after * sizeof(gpointer));
  memmove(&self->limits.data[at + 1], &self->limits.data[at], after * sizeof(guint64));
  self->leaves.data[at] = leaf;
  self->limits.data[at] = limit;
}

static void remove_leaf(WoOrderedMap *self, gsize at)
{
  g_free(self->leaves.data[at]);
  self->leaves.len--;
  self->limits.len--;
  gsize after = self->leaves.len - at;
  memmove(&self->leaves.data[at], &self->leaves.data[at + 1], after * sizeof(gpointer));
  memmove(&self->limits.data[at], &self->limits.data[at + 1], after * sizeof(guint64));
}

static void move_entries(WoOrderedLeaf *leaf, gsize to, gsize from)
{
  gsize count = leaf->len - from;
  memmove(&leaf->keys[to], &leaf->keys[from], count * sizeof *leaf->keys);
  memmove(&leaf->indices[to], &leaf->indices[from], count * sizeof *leaf->indices);
  leaf->len = to + count;
}

static void split_leaf(WoOrderedMap *self, gsize at)
{
  WoOrderedLeaf *upper = self->leaves.data[at];
  WoOrderedLeaf *lower = g_memdup2(upper, sizeof *upper);
  lower->len = LEAF_SIZE / 2;
  move_entries(upper, 0, LEAF_SIZE / 2);
  insert_leaf(self, at, lower, lower->keys[lower->len - 1]);
}

void wo_ordered_map_put(WoOrderedMap *self, guint64 key, guint32 index)
{
  if (self->leaves.len == 0)
    insert_leaf(self, 0, g_new0(WoOrderedLeaf, 1), G_MAXUINT64);

  gsize which = find_leaf(self, key);
  WoOrderedLeaf *leaf = self->leaves.data[which];
  gsize at = count_below(leaf->keys, leaf->len, key);
  if (at == leaf->len || leaf->keys[at] != key)
    move_entries(leaf, at + 1, at);
  leaf->keys[at] = key;
  leaf->indices[at] = index;
  if (leaf->len == LEAF_SIZE)
    split_leaf(self, which);
}

void wo_ordered_map_remove(WoOrderedMap *self, guint64 key)
{
  if (self->leaves.len == 0)
    return;
  gsize which = find_leaf(self, key);
  WoOrderedLeaf *leaf = self->leaves.data[which];
  gsize at = count_below(leaf->keys, leaf->len, key);
  if (at == leaf->len || leaf->keys[at] != key)
    return;
  move_entries(leaf, at, at + 1);
  if (leaf->len == 0 && which + 1 < self->leaves.len)
    remove_leaf(self, which);
}

gboolean wo_ordered_map_ceiling(const WoOrderedMap *self, guint64 key, WoOrderedEntry *entry)
{
  for (gsize which = find_leaf(self, key); which < self->leaves.len; which++) {
    const WoOrderedLeaf *leaf = self->leaves.data[which];
    gsize at = count_below(leaf->keys, leaf->len, key);
    if (at < leaf->len) {
      *entry = (WoOrderedEntry){leaf->keys[at], leaf->indices[at]};
      return TRUE;
    }
  }
  return FALSE;
}

void wo_ordered_map_clear(WoOrderedMap *self)
{
  for (gsize i = 0; i < self->leaves.len; i++)
    g_free(self->leaves.data[i]);
  wo_vector_clear(&self->leaves);
  wo_vector_clear(&self->limits);
}
