/* A job repeats itself, so its events and blocks differ mostly in time and place. All the rest is a
 * pattern, which is stored once and referred to by its number. */
#pragma once

#include "model/wo-symbols.h"

typedef struct {
  guint64 address;
  gint64 size;
  gint64 footprint;
  WoStackId stack;
  WoContextId context;
  guint32 flags;
  gboolean is_shared; /* it has been given out more than once */
} WoPattern;

/* All zeros is an empty table. */
typedef struct {
  WO_VECTOR(WoPattern) list;
  guint32 *slots; /* a pattern's number + 1, or 0 */
  gsize n_slots;
  gsize first_in_slots; /* earlier patterns are not found, also those yet to come */
} WoPatterns;

/* Makes more slots or, since a table beyond the caches costs more than it saves, empties them. */
void wo_patterns_make_room(WoPatterns *self);
/* Gives back what only adding needs. */
void wo_patterns_finish(WoPatterns *self);
void wo_patterns_clear(WoPatterns *self);

/* This is not a WoInterner because it runs twice for each event, on fields that are in registers.
 */
static inline guint32 *wo_patterns_find_slot(const WoPatterns *self, WoPattern pattern)
{
  guint64 place = (guint64)pattern.stack << 32 ^ (guint64)pattern.flags << 27 ^ pattern.context;
  guint64 sizes = (guint64)pattern.size ^ (guint64)pattern.footprint << 29 ^ pattern.address;
  gsize mask = self->n_slots - 1;
  for (gsize at = wo_hash_mix(wo_hash_mix(place) + sizes) & mask;; at = (at + 1) & mask) {
    if (self->slots[at] == 0)
      return &self->slots[at];
    const WoPattern *known = &self->list.data[self->slots[at] - 1];
    if (known->context == pattern.context && known->size == pattern.size &&
        known->stack == pattern.stack && known->address == pattern.address &&
        known->flags == pattern.flags && known->footprint == pattern.footprint)
      return &self->slots[at];
  }
}

static inline guint32 wo_patterns_add(WoPatterns *self, WoPattern pattern)
{
  pattern.is_shared = FALSE;
  if (G_UNLIKELY(self->list.len < self->first_in_slots)) {
    wo_vector_push(&self->list, pattern);
    return (guint32)self->list.len - 1;
  }
  if (G_UNLIKELY((self->list.len - self->first_in_slots) * 4 >= self->n_slots))
    wo_patterns_make_room(self);
  guint32 *slot = wo_patterns_find_slot(self, pattern);
  if (G_UNLIKELY(*slot == 0)) {
    wo_vector_push(&self->list, pattern);
    *slot = (guint32)self->list.len;
  } else if (G_UNLIKELY(!self->list.data[*slot - 1].is_shared)) {
    self->list.data[*slot - 1].is_shared = TRUE;
  }
  return *slot - 1;
}

/* For one user of the pattern `number`. Returns the number of what it now has. */
static inline guint32 wo_patterns_replace(WoPatterns *self, guint32 number, WoPattern pattern)
{
  if (self->list.data[number].is_shared || self->first_in_slots == 0)
    return wo_patterns_add(self, pattern);
  self->list.data[number] = pattern;
  return number;
}

static inline gsize wo_patterns_footprint(const WoPatterns *self)
{
  return wo_vector_footprint(&self->list) + self->n_slots * sizeof *self->slots;
}
