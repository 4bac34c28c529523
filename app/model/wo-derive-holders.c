/* Places each search for holders in the trace, and finds the allocations at its addresses. */
#include "base/wo-address-table.h"
#include "model/wo-derive.h"

static void map_addresses(const WoHolderSearch *search, WoAddressTable *holder_at)
{
  for (guint32 i = 0; i < search->holders.len; i++) {
    const WoHolder *holder = &search->holders.data[i];
    for (gsize j = 0; j < holder->addresses.len; j++)
      wo_address_table_put(holder_at, holder->addresses.data[j], i);
  }
}

/* A search knows only the sum of the blocks that no object refers to. Where it has the addresses of
 * all others, those are the rest. */
static guint32 find_holder_of_rest(const WoHolderSearch *search)
{
  guint32 native = WO_NONE;
  for (guint32 i = 0; i < search->holders.len; i++) {
    const WoHolder *holder = &search->holders.data[i];
    if ((gint64)holder->addresses.len < holder->count)
      return WO_NONE;
    native = holder->kind == WO_HOLDER_NATIVE ? i : native;
  }
  return native;
}

static void find_allocations(const WoDevice *device, WoHolderSearch *search)
{
  g_auto(WoAddressTable) holder_at = {0};
  g_auto(WoIndexVector) alive = {0};
  map_addresses(search, &holder_at);
  wo_timeline_list_alive(&device->allocations, search->moment, search->moment, &alive);
  guint32 rest = find_holder_of_rest(search);
  for (gsize i = 0; i < alive.len; i++) {
    guint64 address = wo_device_get_allocation(device, alive.data[i]).address;
    guint32 holder = wo_address_table_get(&holder_at, address);
    holder = holder != WO_NONE ? holder : rest;
    if (holder != WO_NONE)
      wo_vector_push(&search->holders.data[holder].allocations, alive.data[i]);
  }
}

void wo_derive_holders(WoDevice *device)
{
  for (gsize i = 0; i < device->searches.len; i++) {
    WoHolderSearch *search = &device->searches.data[i];
    search->moment = wo_device_moment_at(device, search->time_us);
    find_allocations(device, search);
  }
}
