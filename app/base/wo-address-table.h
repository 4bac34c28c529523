/* An unordered map from addresses to indices, for the loops that run once per event. */
#pragma once

#include "base/wo-interner.h"

typedef struct {
  guint64 address;
  guint32 index; /* WO_NONE in an empty slot */
} WoAddressSlot;

/* All zeros is an empty table. */
typedef struct {
  WoAddressSlot *slots;
  gsize n_slots;
  gsize count;
} WoAddressTable;

/* These three return the index that the address had before the call, or WO_NONE. */
guint32 wo_address_table_put(WoAddressTable *self, guint64 address, guint32 index);
guint32 wo_address_table_get(const WoAddressTable *self, guint64 address);
guint32 wo_address_table_remove(WoAddressTable *self, guint64 address);

/* The next three are those in parts, for a loop that cannot afford a call. */
void wo_address_table_reserve(WoAddressTable *self, gsize n_more);

/* The address's slot, or the empty one that it would get. The table must have slots. */
static inline WoAddressSlot *wo_address_table_find(const WoAddressTable *self, guint64 address)
{
  gsize mask = self->n_slots - 1;
  gsize at = wo_hash_mix(address) & mask;
  while (self->slots[at].index != WO_NONE && self->slots[at].address != address)
    at = (at + 1) & mask;
  return &self->slots[at];
}

/* Pulls back the entries that probed past it; tombstones would pile up over a trace. */
static inline void wo_address_table_empty_slot(WoAddressTable *self, WoAddressSlot *slot)
{
  gsize mask = self->n_slots - 1;
  gsize hole = (gsize)(slot - self->slots);
  for (gsize at = (hole + 1) & mask; self->slots[at].index != WO_NONE; at = (at + 1) & mask) {
    gsize home = wo_hash_mix(self->slots[at].address) & mask;
    if (((at - home) & mask) >= ((at - hole) & mask)) {
      self->slots[hole] = self->slots[at];
      hole = at;
    }
  }
  self->slots[hole].index = WO_NONE;
  self->count--;
}

/* Starts loading the address's slot, for a caller that knows what it will look up soon. */
static inline void wo_address_table_prefetch(const WoAddressTable *self, guint64 address)
{
  if (self->slots != NULL)
    __builtin_prefetch(&self->slots[wo_hash_mix(address) & (self->n_slots - 1)]);
}

void wo_address_table_clear(WoAddressTable *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoAddressTable, wo_address_table_clear)
