/* Gives each distinct run of bytes a dense number, counting from 0 in order of first sight. */
#pragma once

#include "base/wo-vector.h"

#define WO_NONE G_MAXUINT32

typedef struct {
  const void *bytes; /* never moves; eight-byte aligned and followed by a NUL */
  guint32 size;
  guint32 hash;
} WoInterned;

/* All zeros is an empty interner. */
typedef struct {
  WO_VECTOR(WoInterned) entries;
  WO_VECTOR(char *) chunks;
  char *spare;
  gsize n_spare;
  gsize n_chunk_bytes;
  guint32 *slots; /* entry number + 1, or 0 */
  gsize n_slots;
} WoInterner;

guint32 wo_interner_add(WoInterner *self, const void *bytes, gsize size);
/* Returns WO_NONE for bytes that were never added. */
guint32 wo_interner_find(const WoInterner *self, const void *bytes, gsize size);
void wo_interner_clear(WoInterner *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoInterner, wo_interner_clear)

static inline const void *wo_interner_get(const WoInterner *self, guint32 id)
{
  return self->entries.data[id].bytes;
}

static inline guint32 wo_interner_count(const WoInterner *self)
{
  return (guint32)self->entries.len;
}

static inline gsize wo_interner_footprint(const WoInterner *self)
{
  return wo_vector_footprint(&self->entries) + self->n_chunk_bytes +
         self->n_slots * sizeof *self->slots;
}

/* Spreads every input bit over the whole result. */
static inline guint64 wo_hash_mix(guint64 value)
{
  unsigned __int128 product = (unsigned __int128)value * 0x9e3779b97f4a7c15U;
  return (guint64)product ^ (guint64)(product >> 64);
}
