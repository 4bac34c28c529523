#include "base/wo-address-table.h"

#include <string.h>

static inline gsize find_slot(const WoAddressTable *self, guint64 address)
{
  gsize mask = self->n_slots - 1;
  gsize at = wo_hash_mix(address) & mask;
  while (self->slots[at].index != WO_NONE && self->slots[at].address != address)
    at = (at + 1) & mask;
  return at;
}

static void grow(WoAddressTable *self)
{
  g_autofree WoAddressSlot *old = self->slots;
  gsize n_old = self->n_slots;

  self->n_slots = MAX(16384, n_old * 2);
  self->slots = wo_new_large(WoAddressSlot, self->n_slots);
  memset(self->slots, 0xff, self->n_slots * sizeof *self->slots);
  for (gsize i = 0; i < n_old; i++) {
    if (old[i].index != WO_NONE)
      self->slots[find_slot(self, old[i].address)] = old[i];
  }
}

guint32 wo_address_table_put(WoAddressTable *self, guint64 address, guint32 index)
{
  if (G_UNLIKELY(self->count * 2 >= self->n_slots))
    grow(self);
  WoAddressSlot *slot = &self->slots[find_slot(self, address)];
  guint32 before = slot->index;
  self->count += before == WO_NONE;
  *slot = (WoAddressSlot){address, index};
  return before;
}

guint32 wo_address_table_get(const WoAddressTable *self, guint64 address)
{
  return self->count == 0 ? WO_NONE : self->slots[find_slot(self, address)].index;
}

guint32 wo_address_table_remove(WoAddressTable *self, guint64 address)
{
  if (self->count == 0)
    return WO_NONE;
  gsize hole = find_slot(self, address);
  guint32 before = self->slots[hole].index;
  if (before == WO_NONE)
    return WO_NONE;

  /* Pull back the entries that probed past the hole; tombstones would pile up over a trace. */
  gsize mask = self->n_slots - 1;
  for (gsize at = (hole + 1) & mask; self->slots[at].index != WO_NONE; at = (at + 1) & mask) {
    gsize home = wo_hash_mix(self->slots[at].address) & mask;
    if (((at - home) & mask) >= ((at - hole) & mask)) {
      self->slots[hole] = self->slots[at];
      hole = at;
    }
  }
  self->slots[hole].index = WO_NONE;
  self->count--;
  return before;
}

void wo_address_table_clear(WoAddressTable *self)
{
  g_free(self->slots);
  *self = (WoAddressTable){0};
}
