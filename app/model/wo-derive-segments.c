/* A trace may start mid-run, so memory can be released, or be there at the end, without ever having
 * been reserved in it. Whatever no earlier event covers was there from the start. */
#include "base/wo-ordered-map.h"
#include "base/wo-sort.h"
#include "model/wo-derive.h"

#include <stdlib.h>

typedef struct {
  WoDevice *device;
  WoExtentVector *pieces;
  WoOrderedMap mapped; /* the last byte of each piece that is mapped now */
} Mapper;

static guint64 last_byte(const WoExtent *piece)
{
  return piece->address + (guint64)piece->size - 1;
}

static guint32 add_piece(Mapper *self, WoExtent piece, guint64 address, guint64 end)
{
  piece.address = address;
  piece.size = (gint64)(end - address);
  piece.footprint = piece.size;
  wo_vector_push(self->pieces, piece);
  return (guint32)self->pieces->len - 1;
}

static void add_mapped_piece(Mapper *self, WoExtent piece, guint64 address, guint64 end)
{
  wo_ordered_map_put(&self->mapped, end - 1, add_piece(self, piece, address, end));
}

/* Both halves keep the birth, so unmapping part of a range leaves the rest where it was drawn. */
static void split_at(Mapper *self, guint64 address)
{
  WoOrderedEntry found;
  if (!wo_ordered_map_ceiling(&self->mapped, address, &found))
    return;
  WoExtent *upper = &self->pieces->data[found.index];
  if (upper->address >= address)
    return;

  WoExtent whole = *upper;
  upper->size -= (gint64)(address - whole.address);
  upper->footprint = upper->size;
  upper->address = address;
  add_mapped_piece(self, whole, whole.address, address);
}

/* Takes the range's pieces out of the map and lists them. With `fill_gaps`, what they leave
 * uncovered becomes pieces like `range` that are older than the trace. */
static void take_range(Mapper *self, const WoExtent *range, gboolean fill_gaps,
                       WoIndexVector *taken)
{
  guint64 at = range->address;
  guint64 end = at + (guint64)range->size;
  split_at(self, at);
  split_at(self, end);

  taken->len = 0;
  while (at < end) {
    WoOrderedEntry found;
    gboolean any = wo_ordered_map_ceiling(&self->mapped, at, &found) && found.key < end;
    guint64 gap_end = any ? self->pieces->data[found.index].address : end;
    if (fill_gaps && gap_end > at)
      wo_vector_push(taken, add_piece(self, *range, at, gap_end));
    if (!any)
      break;
    wo_vector_push(taken, found.index);
    wo_ordered_map_remove(&self->mapped, found.key);
    at = last_byte(&self->pieces->data[found.index]) + 1;
  }
}

static WoExtent make_range(guint64 address, gint64 size, WoContextId context, gboolean expandable)
{
  return (WoExtent){
      .address = address,
      .size = (gint64)MIN((guint64)size, G_MAXUINT64 - address),
      .release = WO_NEVER,
      .death = WO_NEVER,
      .context = context,
      .flags = expandable ? WO_EXTENT_EXPANDABLE : 0,
  };
}

static void apply_event(Mapper *self, const WoEvent *event, WoMoment moment, WoIndexVector *taken)
{
  gboolean grows = wo_action_reserve_sign(event->action) > 0;
  gboolean expandable =
      event->action == WO_ACTION_SEGMENT_MAP || event->action == WO_ACTION_SEGMENT_UNMAP;
  WoExtent range = make_range(event->address, event->size, event->context, expandable);
  if (range.size == 0)
    return;

  take_range(self, &range, !grows, taken);
  for (gsize i = 0; i < taken->len; i++) {
    self->pieces->data[taken->data[i]].release = moment;
    self->pieces->data[taken->data[i]].death = moment;
  }
  if (grows) {
    self->device->disagrees |= taken->len > 0;
    range.birth = moment;
    range.stack = event->stack;
    add_mapped_piece(self, range, range.address, range.address + (guint64)range.size);
  }
}

static void apply_final_segment(Mapper *self, const WoSegment *segment, WoIndexVector *taken)
{
  WoExtent range =
      make_range(segment->address, segment->size, segment->context, segment->is_expandable);
  range.stack = segment->stack;
  take_range(self, &range, TRUE, taken);
  for (gsize i = 0; i < taken->len; i++) {
    WoExtent *piece = &self->pieces->data[taken->data[i]];
    piece->flags |= WO_EXTENT_STATED;
    if (!wo_symbols_context(self->device->symbols, piece->context)->has_pool)
      piece->context = segment->context;
  }
}

static int compare_birth_then_address(const void *a, const void *b)
{
  const WoExtent *first = a;
  const WoExtent *second = b;
  if (first->birth != second->birth)
    return WO_COMPARE(first->birth, second->birth);
  /* Among those older than the trace, the longest-lived lie lowest, so that nothing slides. */
  if (first->death != second->death)
    return WO_COMPARE(second->death, first->death);
  return WO_COMPARE(first->address, second->address);
}

/* Counted back from the final state, which holds even where the trace's addresses make no sense. */
static void anchor_reserved(WoDevice *device)
{
  WoSeries *reserved = &device->reserved;
  for (gsize i = 0; i < device->final_segments.len; i++)
    device->figures.final_reserved += device->final_segments.data[i].size;

  gint64 at_start = device->figures.final_reserved - *wo_vector_last(&reserved->values);
  if (wo_device_trace_stands_alone(device))
    at_start = wo_series_at(&device->segments.total, 0);
  /* A trace can reserve more than the final state lists, which would count back below zero. */
  for (gsize i = 0; i < reserved->values.len; i++)
    reserved->values.data[i] = MAX(reserved->values.data[i] + at_start, 0);
  wo_series_finish(reserved);
  device->figures.peak_reserved = wo_series_overall(reserved).high;
}

void wo_derive_segments(WoDevice *device)
{
  WoExtentVector pieces = {0};
  Mapper mapper = {device, &pieces};
  g_auto(WoIndexVector) taken = {0};

  gint64 growth = 0;
  wo_series_set(&device->reserved, 0, 0);
  for (gsize i = 0; i < device->segment_events.len; i++) {
    WoMoment moment = device->segment_events.data[i] + 1;
    WoEvent event = wo_device_get_event(device, moment - 1);
    growth += wo_action_reserve_sign(event.action) * event.size;
    wo_series_set(&device->reserved, moment, growth);
    apply_event(&mapper, &event, moment, &taken);
  }
  for (gsize i = 0; !wo_device_trace_stands_alone(device) && i < device->final_segments.len; i++)
    apply_final_segment(&mapper, &device->final_segments.data[i], &taken);
  wo_ordered_map_clear(&mapper.mapped);

  if (pieces.len > 0)
    qsort(pieces.data, pieces.len, sizeof(WoExtent), compare_birth_then_address);
  for (gsize i = 0; i < pieces.len; i++)
    wo_timeline_append(&device->segments, pieces.data[i]);
  wo_vector_clear(&pieces);
  wo_timeline_finish(&device->segments);
  anchor_reserved(device);

  const WoSeries *mapped = &device->segments.total;
  device->disagrees |= wo_series_at(mapped, WO_NEVER) != device->figures.final_reserved;
  device->starts_mid_run |= device->events.len > 0 && wo_series_at(mapped, 0) > 0;
}
