#include "plot/trace/wo-stacking.h"

/* An extent can be made out from these shares of the plot's height and width on. */
#define LEGIBLE_HEIGHT (1.0 / 300)
#define LEGIBLE_WIDTH (1.0 / 1000)
/* Such extents must make up this share of the area, and of the peak. */
#define LEGIBLE_SHARE 0.7
/* From here on, ranking all extents would delay the first picture more than listing the live ones
 * delays each. */
#define MIN_EXTENTS_TO_LIST 2000000

static guint8 find_lane(WoStacking *self, WoPool pool)
{
  for (guint lane = 0; lane < self->n_lanes; lane++) {
    if (wo_pool_equal(self->lanes[lane].pool, pool))
      return (guint8)lane;
  }
  if (self->n_lanes < WO_MAX_LANES)
    self->lanes[self->n_lanes++].pool = pool;
  else
    self->lanes[WO_MAX_LANES - 1].is_shared = TRUE;
  return (guint8)(self->n_lanes - 1);
}

static void sum_by_lane(WoStacking *self, const WoTimeline *timeline, gboolean is_reserved)
{
  WoIndexVector members[WO_MAX_LANES] = {{0}};
  for (gsize i = 0; i < timeline->extents.len; i++) {
    WoExtent extent = wo_timeline_get(timeline, i);
    if (is_reserved || wo_stacking_includes(self, extent))
      wo_vector_push(&members[self->lane_of_context[extent.context]], (guint32)i);
  }
  for (guint i = 0; i < self->n_lanes; i++) {
    WoLane *lane = &self->lanes[i];
    wo_timeline_sum(timeline, &members[i], is_reserved ? &lane->reserved : &lane->live);
    wo_vector_clear(&members[i]);
  }
}

static void build_lanes(WoStacking *self, const WoDevice *device)
{
  /* The contexts are shared by all devices, so only those in use here get a lane. */
  self->lane_of_context = g_new0(guint8, wo_interner_count(&device->symbols->contexts));
  self->n_lanes = 1;
  const WoTimeline *timelines[] = {&device->segments, &device->allocations};
  for (gsize t = 0; t < G_N_ELEMENTS(timelines); t++) {
    for (gsize i = 0; i < timelines[t]->extents.len; i++) {
      WoContextId context = wo_timeline_get(timelines[t], i).context;
      self->lane_of_context[context] =
          find_lane(self, wo_symbols_context(device->symbols, context)->pool);
    }
  }
  sum_by_lane(self, &device->allocations, FALSE);
  sum_by_lane(self, &device->segments, TRUE);
}

static void rank_survivors(WoStacking *self, const WoDevice *device)
{
  g_auto(WoIndexVector) survivors = {0};
  WoMoment end = wo_device_last_moment(device);
  wo_timeline_list_alive(self->timeline, end, end, &survivors);
  wo_timeline_sum(self->timeline, &survivors, &self->own_total);
  self->total = &self->own_total;
  self->largest = wo_largest_new(self->timeline, &survivors);
}

static gboolean is_legible(const WoStacking *self, const WoDevice *device)
{
  WoExtremes peak = wo_series_overall(self->total);
  WoMoment end = wo_device_last_moment(device) + 1;
  double area = 0;
  double legible_area = 0;
  double legible_peak = 0;
  for (gsize i = 0; i < self->timeline->extents.len; i++) {
    wo_prefetch_ahead(&self->timeline->extents.data[i]);
    WoExtent extent = wo_timeline_get(self->timeline, i);
    if (!wo_stacking_includes(self, extent))
      continue;
    double size = (double)extent.size;
    double lifetime = MIN(extent.death, end) - extent.birth;
    area += size * lifetime;
    if (size < LEGIBLE_HEIGHT * (double)peak.high || lifetime < LEGIBLE_WIDTH * end)
      continue;
    legible_area += size * lifetime;
    legible_peak += wo_extent_is_alive(extent, peak.high_at) ? size : 0;
  }
  return legible_area >= LEGIBLE_SHARE * area && legible_peak >= LEGIBLE_SHARE * (double)peak.high;
}

WoStacking *wo_stacking_new(const WoDevice *device, WoStackingKind kind)
{
  WoStacking *self = g_new0(WoStacking, 1);
  self->kind = kind;
  self->device = device;
  self->timeline = kind == WO_STACKING_SEGMENTS ? &device->segments : &device->allocations;
  self->total = &self->timeline->total;
  if (kind == WO_STACKING_SURVIVORS)
    rank_survivors(self, device);
  if (kind != WO_STACKING_SEGMENTS && device->has_private_pools)
    build_lanes(self, device);
  self->is_legible = is_legible(self, device);
  return self;
}

guint32 wo_stacking_count(const WoStacking *self, WoMomentRange moments)
{
  if (self->timeline->extents.len < MIN_EXTENTS_TO_LIST || self->kind == WO_STACKING_SURVIVORS)
    return wo_largest_count(wo_stacking_get_largest(self), moments.first, moments.last);
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(self->timeline, moments.first, moments.first, &alive);
  return (guint32)alive.len + wo_timeline_count_born(self->timeline, moments.last) -
         wo_timeline_count_born(self->timeline, moments.first);
}

const WoLargest *wo_stacking_get_largest(const WoStacking *self)
{
  WoLargest **largest = &((WoStacking *)self)->largest;
  if (g_once_init_enter(largest))
    g_once_init_leave(largest, wo_largest_new(self->timeline, NULL));
  return *largest;
}

void wo_stacking_free(WoStacking *self)
{
  for (guint i = 0; i < self->n_lanes; i++) {
    wo_series_clear(&self->lanes[i].live);
    wo_series_clear(&self->lanes[i].reserved);
  }
  wo_series_clear(&self->own_total);
  g_clear_pointer(&self->largest, wo_largest_free);
  g_free(self->lane_of_context);
  g_free(self);
}
