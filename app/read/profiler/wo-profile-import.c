/* From the profiler's changes to events and a final state. It reports block sizes and two totals,
 * but no segments, so the reserved total becomes one range that grows and shrinks at its end. */
#include "read/profiler/wo-profile-import.h"

#include "base/wo-address-table.h"
#include "base/wo-error.h"
#include "base/wo-memory.h"
#include "read/profiler/wo-profile-stacks.h"

#include <glib/gi18n.h>

/* A segment event, a missed free, the event itself and a block, in tables that double. */
#define BYTES_PER_CHANGE 256

typedef struct {
  WoDevice *device;
  WoAddressTable live; /* address -> its `alloc` event */
  gint64 reserved;     /* as last stated */
  gint64 older;        /* allocated before the trace and not yet freed; -1 if unstated */
  gint64 sum;          /* of all changes so far, modulo 2^64 */

  /* In a trace without addresses, an allocation's number stands for one. */
  WoAddressTable latest_of_size; /* size -> the latest live allocation */
  WoIndexVector earlier_of_size; /* of each allocation: the one that was latest before it */
} DeviceImport;

static gint64 add_wrapping(gint64 a, gint64 b)
{
  return (gint64)((guint64)a + (guint64)b);
}

static gint64 time_in_microseconds(const WoProfile *profile, gint64 time_ns)
{
  gint64 base_ns = CLAMP(profile->base_time_ns, 0, G_MAXINT64 / 2);
  return (base_ns + MIN(time_ns, G_MAXINT64 / 2)) / 1000;
}

static gboolean is_size(gint64 bytes)
{
  return bytes >= 0 && bytes <= WO_MAX_BYTES;
}

/* A free is taken to end the latest allocation of its size. */
static guint64 make_up_address(DeviceImport *self, gint64 bytes)
{
  guint64 size = (guint64)ABS(bytes);
  guint32 number = bytes < 0 ? wo_address_table_remove(&self->latest_of_size, size) : WO_NONE;
  if (number == WO_NONE) {
    number = (guint32)self->earlier_of_size.len;
    guint32 earlier =
        bytes > 0 ? wo_address_table_put(&self->latest_of_size, size, number) : WO_NONE;
    wo_vector_push(&self->earlier_of_size, earlier);
  } else if (self->earlier_of_size.data[number] != WO_NONE) {
    wo_address_table_put(&self->latest_of_size, size, self->earlier_of_size.data[number]);
  }
  return ((guint64)number + 1) << 36;
}

static void follow_reserved(DeviceImport *self, gint64 reserved, WoEvent event)
{
  if (!is_size(reserved) || reserved == self->reserved)
    return;
  event.action = reserved > self->reserved ? WO_ACTION_SEGMENT_MAP : WO_ACTION_SEGMENT_UNMAP;
  event.address = (guint64)MIN(reserved, self->reserved);
  event.size = ABS(reserved - self->reserved);
  self->reserved = reserved;
  wo_vector_push(&self->device->unpaired_events, event);
}

static void add_allocation(DeviceImport *self, WoEvent event)
{
  WoEventVector *events = &self->device->unpaired_events;
  /* A thread that the profiler does not see can have freed the block that was here. */
  guint32 former = wo_address_table_get(&self->live, event.address);
  if (former != WO_NONE) {
    WoEvent missed = {event.address, events->data[former].size, event.time_us};
    missed.action = WO_ACTION_FREE;
    self->sum = add_wrapping(self->sum, -missed.size);
    wo_vector_push(events, missed);
  }
  event.action = WO_ACTION_ALLOC;
  wo_address_table_put(&self->live, event.address, (guint32)events->len);
  wo_vector_push(events, event);
}

static void add_free(DeviceImport *self, WoEvent event)
{
  if (wo_address_table_remove(&self->live, event.address) == WO_NONE && self->older > 0)
    self->older -= MIN(event.size, self->older);
  event.action = WO_ACTION_FREE;
  wo_vector_push(&self->device->unpaired_events, event);
}

/* The profiler does not say what the device had free. If all but the reserved bytes would have been
 * enough, something else must have held them. */
static void add_oom(DeviceImport *self, WoEvent event, gint64 capacity)
{
  gint64 unreserved = MAX(capacity - self->reserved, 0);
  event.address = unreserved < event.size ? (guint64)unreserved : 0;
  event.action = WO_ACTION_OOM;
  wo_vector_push(&self->device->unpaired_events, event);
}

static void start_device(DeviceImport *self, WoSnapshot *snapshot, const WoProfileChange *first)
{
  WoDeviceKind kind = first->device < 0 ? WO_DEVICE_CPU : WO_DEVICE_GPU;
  self->device = wo_snapshot_ensure_device(snapshot, kind, first->device);
  self->device->is_profiled = TRUE;
  self->older = -1;
  if (is_size(first->total_allocated))
    self->older = MAX(first->total_allocated - (first->is_oom ? 0 : first->bytes), 0);
  self->sum = MAX(self->older, 0);
  /* The first event may have reserved it, but only if nothing else was in use is that likely. */
  if (self->older != 0 && is_size(first->total_reserved))
    self->reserved = first->total_reserved;
}

static void import_change(DeviceImport *self, const WoProfile *profile,
                          const WoProfileChange *change)
{
  WoEvent event = {.size = ABS(change->bytes), .stack = change->stack};
  event.time_us = time_in_microseconds(profile, change->time_ns);
  if (change->is_oom) {
    follow_reserved(self, change->total_reserved, event);
    add_oom(self, event, change->device >= 0 ? profile->capacities[change->device] : 0);
    return;
  }

  gboolean has_address = change->address != WO_PROFILE_UNSTATED;
  event.address = has_address ? (guint64)change->address : make_up_address(self, change->bytes);
  if (change->bytes < 0)
    add_free(self, event);
  follow_reserved(self, change->total_reserved, event);
  if (change->bytes > 0)
    add_allocation(self, event);

  self->sum = add_wrapping(self->sum, change->bytes);
  if (self->older >= 0 && is_size(change->total_allocated))
    self->device->disagrees = self->sum != change->total_allocated;
}

static void add_block(WoDevice *device, guint64 address, gint64 size, WoStackId stack)
{
  wo_vector_push(
      &device->final_blocks,
      (WoBlock){address, size, size, stack, .state = WO_BLOCK_ALLOCATED, .has_address = TRUE});
}

/* All that is older than the trace and outlives it is one block, since only its sum is known. */
static void add_final_state(DeviceImport *self)
{
  WoDevice *device = self->device;
  if (self->older > 0 && wo_address_table_get(&self->live, 0) == WO_NONE)
    add_block(device, 0, MIN(self->older, WO_MAX_BYTES), WO_STACK_NOT_CAPTURED);
  for (guint32 i = 0; i < device->unpaired_events.len; i++) {
    const WoEvent *event = &device->unpaired_events.data[i];
    if (event->action == WO_ACTION_ALLOC && wo_address_table_get(&self->live, event->address) == i)
      add_block(device, event->address, event->size, event->stack);
  }
  if (self->reserved > 0)
    wo_vector_push(&device->final_segments, (WoSegment){.size = self->reserved,
                                                        .n_blocks = device->final_blocks.len,
                                                        .is_expandable = TRUE});
}

static void add_marks(const WoProfile *profile, WoSnapshot *snapshot)
{
  /* Every device gets its own ranges from all marks. */
  gsize most_ranges =
      wo_budget_allowance(profile->budget) / BYTES_PER_CHANGE / snapshot->devices.len;
  for (gsize i = 0; i < MIN(profile->ranges.len, most_ranges); i++) {
    const WoProfileCall *range = &profile->ranges.data[i];
    gint64 start_us = time_in_microseconds(profile, range->start_ns);
    gint64 end_us = time_in_microseconds(profile, range->end_ns);
    wo_vector_push(&snapshot->marks, (WoMark){range->frame, TRUE, 0, start_us});
    wo_vector_push(&snapshot->marks, (WoMark){range->frame, FALSE, 0, end_us});
  }
}

static void import_changes(const WoProfile *profile, WoSnapshot *snapshot)
{
  /* The CPU's comes first. */
  g_autofree DeviceImport *imports = g_new0(DeviceImport, WO_MAX_DEVICE_INDEX + 2);
  for (gsize i = 0; i < profile->changes.len; i++) {
    const WoProfileChange *change = &profile->changes.data[i];
    DeviceImport *self = &imports[change->device + 1];
    if (self->device == NULL) {
      start_device(self, snapshot, change);
      self->device->is_cut = profile->is_cut && !profile->has_all_events;
    }
    import_change(self, profile, change);
  }

  for (DeviceImport *self = imports; self < imports + WO_MAX_DEVICE_INDEX + 2; self++) {
    if (self->device != NULL)
      add_final_state(self);
    wo_address_table_clear(&self->live);
    wo_address_table_clear(&self->latest_of_size);
    wo_vector_clear(&self->earlier_of_size);
  }
}

gboolean wo_profile_import(WoProfile *self, WoSnapshot *snapshot, GError **error)
{
  if (self->changes.len == 0) {
    g_set_error(error, WO_ERROR, WO_ERROR_NOT_SNAPSHOT,
                _("a profiler trace without memory events; record it again with "
                  "torch.profiler.profile(profile_memory=True, with_stack=True)"));
    return FALSE;
  }
  if (!wo_profile_find_stacks(self, error) ||
      !wo_memory_require((self->changes.len + self->ranges.len) * BYTES_PER_CHANGE, error))
    return FALSE;

  import_changes(self, snapshot);
  add_marks(self, snapshot);
  if (self->is_cut)
    snapshot->truncation = self->has_all_events ? WO_TRUNCATED_IN_EXTRAS : WO_TRUNCATED_IN_EVENTS;
  return TRUE;
}
