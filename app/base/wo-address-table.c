#include "base/wo-address-table.h"

#include <string.h>

static void grow(WoAddressTable *self)
{
  g_autofree WoAddressSlot *old = self->slots;
  gsize n_old = self->n_slots;

  self->n_slots = MAX(16384, n_old * 2);
  self->slots = wo_new_large(WoAddressSlot, self->n_slots);
  memset(self->slots, 0xff, self->n_slots * sizeof *self->slots);
  for (gsize i = 0; i < n_old; i++) {
    if (old[i].index != WO_NONE)
      *wo_address_table_find(self, old[i].address) = old[i];
  }
}

void wo_address_table_reserve(WoAddressTable *self, gsize n_more)
{
  while (G_UNLIKELY((self->count + n_more) * 2 > self->n_slots))
    grow(self);
}

guint32 wo_address_table_put(WoAddressTable *self, guint64 address, guint32 index)
{
  wo_address_table_reserve(self, 1);
  WoAddressSlot *slot = wo_address_table_find(self, address);
  guint32 before = slot->index;
  self->count += before == WO_NONE;
  *slot = (WoAddressSlot){address, index};
  return before;
}

guint32 wo_address_table_get(const WoAddressTable *self, guint64 address)
{
  return self->count == 0 ? WO_NONE : wo_address_table_find(self, address)->index;
}

guint32 wo_address_table_remove(WoAddressTable *self, guint64 address)
{
  if (self->count == 0)
    return WO_NONE;
  WoAddressSlot *slot = wo_address_table_find(self, address);
  guint32 before = slot->index;
  if (before != WO_NONE)
    wo_address_table_empty_slot(self, slot);
  return before;
}

void wo_address_table_clear(WoAddressTable *self)
{
  g_free(self->slots);
  *self = (WoAddressTable){0};
}
