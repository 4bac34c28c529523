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

/* Starts loading the address's slot, for a caller that knows what it will look up soon. */
static inline void wo_address_table_prefetch(const WoAddressTable *self, guint64 address)
{
  if (self->slots != NULL)
    __builtin_prefetch(&self->slots[wo_hash_mix(address) & (self->n_slots - 1)]);
}

void wo_address_table_clear(WoAddressTable *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoAddressTable, wo_address_table_clear)
