#include "plot/segments/wo-segment-map.h"

#include "base/wo-sort.h"
#include "explain/wo-labels.h"

#include <glib/gi18n.h>
#include <math.h>

#define GROUP_GAP 6
#define FIT_STEP 1.04
/* A failed request of more than so many times the reserved bytes would leave no room for them. */
#define MAX_REQUEST_RATIO 256

static int compare_pool_and_stream(const WoStateSegment *a, const WoStateSegment *b)
{
  if (a->pool.id[0] != b->pool.id[0])
    return WO_COMPARE(a->pool.id[0], b->pool.id[0]);
  if (a->pool.id[1] != b->pool.id[1])
    return WO_COMPARE(a->pool.id[1], b->pool.id[1]);
  return WO_COMPARE(a->stream, b->stream);
}

static int compare_items(gconstpointer a, gconstpointer b, gpointer user_data)
{
  const WoState *state = user_data;
  const WoStateSegment *first = &state->segments.data[((const WoMapItem *)a)->segment];
  const WoStateSegment *second = &state->segments.data[((const WoMapItem *)b)->segment];
  int order = compare_pool_and_stream(first, second);
  return order != 0 ? order : WO_COMPARE(second->size, first->size);
}

static void add_segments(WoSegmentMap *self)
{
  const WoStateSegment *segments = self->state->segments.data;
  gsize first = self->items.len;
  gsize count = self->state->segments.len;
  for (gsize i = 0; i < count; i++)
    wo_vector_push(&self->items, (WoMapItem){(guint32)i, segments[i].size});
  if (count > 0)
    g_qsort_with_data(self->items.data + first, (int)count, sizeof(WoMapItem), compare_items,
                      self->state);

  for (gsize i = first; i < self->items.len; i++) {
    const WoStateSegment *segment = &segments[self->items.data[i].segment];
    if (i == first ||
        compare_pool_and_stream(segment, &segments[self->items.data[i - 1].segment]) != 0)
      wo_vector_push(&self->groups, (WoMapGroup){.first_item = i});
    WoMapGroup *group = wo_vector_last(&self->groups);
    group->n_items++;
    group->reserved += segment->size;
    group->free += segment->free;
  }
}

static void add_request(WoSegmentMap *self)
{
  gint64 size = CLAMP(self->oom.size, 1, WO_MAX_BYTES);
  gint64 reserved = self->state->totals.reserved;
  if (reserved > 0 && size / MAX_REQUEST_RATIO > reserved)
    size = reserved * MAX_REQUEST_RATIO;
  wo_vector_push(&self->items, (WoMapItem){WO_NONE, size});
  wo_vector_push(&self->groups, (WoMapGroup){.n_items = 1});
}

WoSegmentMap *wo_segment_map_new(WoScene *scene, WoMoment moment)
{
  const WoDevice *device = wo_scene_get_device(scene);
  WoSegmentMap *self = g_new0(WoSegmentMap, 1);
  self->scene = wo_scene_ref(scene);
  self->state = wo_state_new(device, moment);

  moment = self->state->moment;
  if (moment > 0 && wo_device_has_failed_request_at(device, moment - 1)) {
    self->has_oom = TRUE;
    self->oom = wo_device_get_event(device, moment - 1);
    add_request(self);
  }
  add_segments(self);
  return self;
}

void wo_segment_map_free(WoSegmentMap *self)
{
  wo_vector_clear(&self->items);
  wo_vector_clear(&self->groups);
  wo_state_free(self->state);
  wo_scene_unref(self->scene);
  g_free(self);
}

double wo_segment_map_item_length(const WoSegmentMap *self, const WoMapItem *item)
{
  return MAX(round((double)item->size / self->bytes_per_pixel), 1);
}

/* Returns the y below the group's last row. */
static double flow_group(WoSegmentMap *self, const WoMapGroup *group)
{
  double x = 0;
  double y = group->y + WO_MAP_HEADING_HEIGHT;
  for (gsize i = group->first_item; i < group->first_item + group->n_items; i++) {
    WoMapItem *item = &self->items.data[i];
    double length = wo_segment_map_item_length(self, item);
    if (x > 0 && x + length > self->width) {
      x = 0;
      y += WO_MAP_ROW_PITCH;
    }
    item->x = x;
    item->y = y;

    double n_wraps = floor((x + length - 1) / self->width);
    y += n_wraps * WO_MAP_ROW_PITCH;
    x += length - n_wraps * self->width + (length >= 12 ? 3 : 1);
  }
  return y + WO_MAP_ROW_PITCH;
}

void wo_segment_map_flow(WoSegmentMap *self, double width, double bytes_per_pixel)
{
  self->width = MAX(floor(width), 1);
  self->bytes_per_pixel = MAX(bytes_per_pixel, WO_MAP_MIN_BYTES_PER_PIXEL);
  self->height = 0;
  for (gsize i = 0; i < self->groups.len; i++) {
    self->groups.data[i].y = self->height;
    self->height = flow_group(self, &self->groups.data[i]) + GROUP_GAP;
  }
}

double wo_segment_map_fit(WoSegmentMap *self, double width, double height)
{
  double bytes = 1;
  double largest = 1;
  for (gsize i = 0; i < self->items.len; i++) {
    bytes += (double)self->items.data[i].size;
    largest = MAX(largest, (double)self->items.data[i].size);
  }
  width = MAX(width, 1);
  double n_rows = MAX(height / WO_MAP_ROW_PITCH, 1);

  /* A segment reads best on one row, which is worth some empty space but not most of the map. */
  double scale = bytes / (width * n_rows);
  if (largest / width < scale * 4)
    scale = MAX(scale, largest / floor(width));

  /* Where headings alone overflow the height no scale helps, so shrinking has a limit. */
  double coarsest = MAX(scale * 4, largest / width * FIT_STEP);
  wo_segment_map_flow(self, width, scale);
  while (self->height > height && scale < coarsest) {
    scale *= FIT_STEP;
    wo_segment_map_flow(self, width, scale);
  }
  return self->bytes_per_pixel;
}

gsize wo_segment_map_first_block(const WoSegmentMap *self, const WoStateSegment *segment,
                                 gint64 offset)
{
  gsize low = segment->first_block;
  gsize high = low + segment->n_blocks;
  while (low < high) {
    gsize middle = low + (high - low) / 2;
    WoExtent block = wo_state_block(self->state, middle);
    if (wo_map_offset_of(segment, &block) + block.footprint <= offset)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

gsize wo_segment_map_first_item(const WoSegmentMap *self, double y)
{
  gsize low = 0;
  gsize high = self->items.len;
  while (low < high) {
    gsize middle = low + (high - low) / 2;
    if (self->items.data[middle].y + WO_MAP_ROW_PITCH <= y)
      low = middle + 1;
    else
      high = middle;
  }
  /* The last item that starts on an earlier row may wrap. */
  return low > 0 ? low - 1 : 0;
}

/* Whether the block is too thin to cover the middle of the pixel, but is drawn in it. */
static gboolean claims_pixel(const WoStateSegment *segment, const WoExtent *block, double pixel,
                             double pixels_per_byte)
{
  return (double)block->footprint < WO_MAP_THIN_BLOCK / pixels_per_byte &&
         floor((double)wo_map_offset_of(segment, block) * pixels_per_byte) == pixel;
}

static void hit_segment(const WoSegmentMap *self, const WoStateSegment *segment, double pixel,
                        WoMapHit *hit)
{
  double pixels_per_byte = wo_segment_map_item_length(self, hit->item) / (double)segment->size;
  gint64 offset = MIN((gint64)((pixel + 0.5) / pixels_per_byte), segment->size - 1);
  hit->address = segment->address + (guint64)offset;

  gsize position = wo_segment_map_first_block(self, segment, offset);
  gint64 run_start = 0;
  gint64 run_end = segment->size;
  if (position > segment->first_block) {
    WoExtent before = wo_state_block(self->state, position - 1);
    run_start = wo_map_offset_of(segment, &before) + before.footprint;
    if (claims_pixel(segment, &before, pixel, pixels_per_byte))
      hit->allocation = self->state->blocks.data[position - 1];
  }
  if (position < segment->first_block + segment->n_blocks) {
    WoExtent next = wo_state_block(self->state, position);
    run_end = wo_map_offset_of(segment, &next);
    if (run_end <= offset || claims_pixel(segment, &next, pixel, pixels_per_byte))
      hit->allocation = self->state->blocks.data[position];
  }

  if (hit->allocation == WO_NONE) {
    hit->free_run = run_end - run_start;
    return;
  }
  WoExtent block = wo_device_get_allocation(self->state->device, hit->allocation);
  if (!wo_extent_holds(block, hit->address))
    hit->address = block.address;
}

WoMapHit wo_segment_map_hit(const WoSegmentMap *self, double x, double y)
{
  WoMapHit hit = {.allocation = WO_NONE};
  if (x < 0 || x >= self->width)
    return hit;

  for (gsize i = wo_segment_map_first_item(self, y);
       i < self->items.len && self->items.data[i].y <= y; i++) {
    const WoMapItem *item = &self->items.data[i];
    double along = floor((y - item->y) / WO_MAP_ROW_PITCH) * self->width + floor(x) - item->x;
    if (along < 0 || along >= wo_segment_map_item_length(self, item))
      continue;
    hit.item = item;
    if (item->segment != WO_NONE)
      hit_segment(self, &self->state->segments.data[item->segment], along, &hit);
    break;
  }
  return hit;
}

double wo_segment_map_locate(const WoSegmentMap *self, guint64 address)
{
  for (gsize i = 0; i < self->items.len; i++) {
    const WoMapItem *item = &self->items.data[i];
    if (item->segment == WO_NONE)
      continue;
    guint64 offset = address - self->state->segments.data[item->segment].address;
    if (offset < (guint64)item->size) {
      double along =
          item->x + (double)offset / (double)item->size * wo_segment_map_item_length(self, item);
      return item->y + floor(along / self->width) * WO_MAP_ROW_PITCH;
    }
  }
  return -1;
}

char *wo_segment_map_describe(const WoSegmentMap *self, const WoMapHit *hit)
{
  if (hit->item == NULL)
    return NULL;
  if (hit->item->segment == WO_NONE)
    return g_strdup_printf(
        _("%s could not be had\nNo free block was large enough, and the device had %s left"),
        wo_format_bytes(self->oom.size).text, wo_format_bytes((gint64)self->oom.address).text);

  const WoStateSegment *segment = &self->state->segments.data[hit->item->segment];
  g_autofree char *what =
      hit->allocation != WO_NONE
          ? wo_describe_allocation(wo_scene_get_facts(self->scene), hit->allocation)
          : g_strdup_printf(_("%s free"), wo_format_bytes(hit->free_run).text);
  if (segment->extent == WO_NONE)
    return g_strdup_printf(_("%s\nIn no segment that the file lists"), what);
  return g_strdup_printf(_("%s\nIn the %s segment at %s, which has %s free"), what,
                         wo_format_bytes(segment->size).text,
                         wo_format_address(segment->address).text,
                         wo_format_bytes(segment->free).text);
}
