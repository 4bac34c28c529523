/* Pairs the marks of `record_function` into ranges, and places those in a device's trace. */
#include "base/wo-address-table.h"
#include "base/wo-sort.h"
#include "model/wo-derive.h"

/* Ranges of several threads interleave, so an END closes the latest open START of its name. */
static void pair_marks(WoDevice *device, const WoMark *marks, gsize n_marks)
{
  g_auto(WoAddressTable) latest_open = {0};
  g_auto(WoIndexVector) open_before = {0};

  for (gsize i = 0; i < n_marks; i++) {
    const WoMark *mark = &marks[i];
    guint64 key = (guint64)(guint32)mark->device << 32 | mark->name;
    guint32 index = (guint32)device->ranges.len;
    WoRange range = {.name = mark->name, .start_us = G_MININT64, .end_us = G_MAXINT64};

    guint32 open = wo_address_table_remove(&latest_open, key);
    if (mark->is_start) {
      range.start_us = mark->time_us;
      wo_address_table_put(&latest_open, key, index);
    } else if (open != WO_NONE) {
      g_assert(open < open_before.len);
      device->ranges.data[open].end_us = mark->time_us;
      if (open_before.data[open] != WO_NONE)
        wo_address_table_put(&latest_open, key, open_before.data[open]);
      continue;
    } else {
      range.end_us = mark->time_us;
    }
    wo_vector_push(&device->ranges, range);
    wo_vector_push(&open_before, open);
  }
}

static void clip_to_trace(WoDevice *device)
{
  gint64 first_us = wo_device_time_at(device, 0);
  gint64 last_us = wo_device_time_at(device, WO_NEVER);
  gsize n_kept = 0;
  for (gsize i = 0; i < device->ranges.len; i++) {
    WoRange range = device->ranges.data[i];
    range.start_us = MAX(range.start_us, first_us);
    range.end_us = MIN(range.end_us, last_us);
    if (range.start_us > range.end_us)
      continue;
    range.start = wo_device_moment_at(device, range.start_us - 1);
    range.end = wo_device_moment_at(device, range.end_us);
    device->ranges.data[n_kept++] = range;
  }
  device->ranges.len = n_kept;
}

static int compare_outermost_first(gconstpointer a, gconstpointer b, gpointer unused)
{
  const WoRange *first = a;
  const WoRange *second = b;
  if (first->start_us != second->start_us)
    return WO_COMPARE(first->start_us, second->start_us);
  return WO_COMPARE(second->end_us, first->end_us);
}

static void assign_depths(WoDevice *device)
{
  g_auto(WoIndexVector) enclosing = {0};
  for (gsize i = 0; i < device->ranges.len; i++) {
    WoRange *range = &device->ranges.data[i];
    while (enclosing.len > 0 &&
           device->ranges.data[*wo_vector_last(&enclosing)].end_us <= range->start_us)
      enclosing.len--;
    range->depth = (guint32)enclosing.len;
    wo_vector_push(&enclosing, (guint32)i);
  }
}

/* A mark's device is only the one that was current then, so every device gets every range. */
void wo_derive_ranges(WoDevice *device, const WoMark *marks, gsize n_marks)
{
  if (!device->has_times)
    return;
  pair_marks(device, marks, n_marks);
  clip_to_trace(device);
  g_qsort_with_data(device->ranges.data, (int)device->ranges.len, sizeof(WoRange),
                    compare_outermost_first, NULL);
  assign_depths(device);
}
