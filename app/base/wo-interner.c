#include "base/wo-interner.h"

#include <string.h>

#define CHUNK_SIZE ((gsize)32 << 10)

static inline guint64 load_word(const guint8 *bytes)
{
  guint64 word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

static inline guint32 hash_bytes(const guint8 *bytes, gsize size)
{
  guint64 hash = size;
  if (size < 8) {
    for (gsize i = 0; i < size; i++)
      hash = hash << 8 | bytes[i];
    return (guint32)wo_hash_mix(hash);
  }

  /* Two lanes, so that one multiplication need not wait for the last. */
  guint64 other = load_word(bytes + size - 8);
  gsize at = 0;
  for (; at + 16 <= size; at += 16) {
    hash = wo_hash_mix(hash ^ load_word(bytes + at));
    other = wo_hash_mix(other + load_word(bytes + at + 8));
  }
  if (at + 8 < size)
    hash = wo_hash_mix(hash ^ load_word(bytes + at));
  return (guint32)wo_hash_mix(wo_hash_mix(hash) ^ other);
}

static inline guint32 *find_slot(const WoInterner *self, const void *bytes, gsize size,
                                 guint32 hash)
{
  gsize mask = self->n_slots - 1;
  for (gsize i = hash & mask;; i = (i + 1) & mask) {
    if (self->slots[i] == 0)
      return &self->slots[i];
    const WoInterned *entry = &self->entries.data[self->slots[i] - 1];
    if (entry->hash == hash && entry->size == size &&
        (size == 0 || memcmp(entry->bytes, bytes, size) == 0))
      return &self->slots[i];
  }
}

static void grow_slots(WoInterner *self)
{
  g_free(self->slots);
  self->n_slots = MAX(64, self->n_slots * 2);
  self->slots = g_new0(guint32, self->n_slots);
  for (gsize id = 0; id < self->entries.len; id++) {
    const WoInterned *entry = &self->entries.data[id];
    *find_slot(self, entry->bytes, entry->size, entry->hash) = (guint32)id + 1;
  }
}

static const void *store_bytes(WoInterner *self, const void *bytes, gsize size)
{
  gsize padded = (size + 8) & ~(gsize)7;
  if (padded > self->n_spare) {
    self->n_spare = MAX(padded, CHUNK_SIZE);
    self->spare = g_malloc(self->n_spare);
    self->n_chunk_bytes += self->n_spare;
    wo_vector_push(&self->chunks, self->spare);
  }
  char *copy = self->spare;
  if (size > 0)
    memcpy(copy, bytes, size);
  copy[size] = '\0';
  self->spare += padded;
  self->n_spare -= padded;
  return copy;
}

guint32 wo_interner_add(WoInterner *self, const void *bytes, gsize size)
{
  if (G_UNLIKELY(self->entries.len * 2 >= self->n_slots))
    grow_slots(self);

  guint32 hash = hash_bytes(bytes, size);
  guint32 *slot = find_slot(self, bytes, size, hash);
  if (*slot == 0) {
    WoInterned entry = {store_bytes(self, bytes, size), (guint32)size, hash};
    wo_vector_push(&self->entries, entry);
    *slot = (guint32)self->entries.len;
  }
  return *slot - 1;
}

guint32 wo_interner_find(const WoInterner *self, const void *bytes, gsize size)
{
  if (self->n_slots == 0)
    return WO_NONE;
  return *find_slot(self, bytes, size, hash_bytes(bytes, size)) - 1;
}

void wo_interner_clear(WoInterner *self)
{
  for (gsize i = 0; i < self->chunks.len; i++)
    g_free(self->chunks.data[i]);
  g_free(self->chunks.data);
  g_free(self->entries.data);
  g_free(self->slots);
  *self = (WoInterner){0};
}
