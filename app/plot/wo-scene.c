#include "plot/wo-scene.h"

#include "base/wo-parallel.h"
#include "explain/wo-blame-tree.h"

typedef struct {
  GMutex mutex;
  WoAttributeId attribute;
  GBytes *mask;
  WoPeriodIndex *index;
} LatestBlame;

struct WoScene {
  WoSnapshot *snapshot;
  const WoDevice *device;
  WoFrameRules rules; /* the scene's own copy */
  WoAnalysis *analysis;
  WoLineIndex *line_index;
  WoIndexVector range_rows[WO_MAX_RANGE_ROWS];
  LatestBlame blame;
  WoPeriodIndex *period_indexes[WO_N_ATTRIBUTES];
  WoStacking *stackings[WO_N_STACKINGS];
  WoPhaseRunVector phase_runs;
  WoPalette *palette;
  WoColoring *colorings[WO_N_ATTRIBUTES];
  WoGroupTotals *group_totals[WO_N_STACKINGS][WO_N_ATTRIBUTES];
  GMutex filter_mutex;
  WoGroupFilter *filters[WO_N_STACKINGS];
};

/* A run lasts until the next phase first allocates. A thinned history has too few blocks to tell.
 */
static void find_phase_runs(WoScene *self)
{
  const WoTimeline *allocations = &self->device->allocations;
  WoPhaseRun run = {.phase = WO_PHASE_UNKNOWN};
  guint seen = 0;
  gsize first = wo_timeline_count_born(&self->device->allocations, self->device->thinned_until);
  for (gsize i = first; i <= allocations->extents.len; i++) {
    gboolean is_end = i == allocations->extents.len;
    WoPhase phase = is_end ? WO_PHASE_UNKNOWN : self->analysis->facts.phases[i];
    if (phase == run.phase)
      continue;
    WoMoment now =
        is_end ? wo_device_last_moment(self->device) : wo_timeline_get(allocations, i).birth - 1;
    run.moments.last = now;
    if (run.phase != WO_PHASE_UNKNOWN && run.phase != WO_PHASE_OTHER) {
      wo_vector_push(&self->phase_runs, run);
      seen |= 1U << run.phase;
    }
    run = (WoPhaseRun){{now, now}, phase};
  }
  if (__builtin_popcount(seen) < 2)
    wo_vector_clear(&self->phase_runs);
}

WoScene *wo_scene_new(WoSnapshot *snapshot, const WoDevice *device, const WoFrameRules *rules)
{
  WoScene *self = g_atomic_rc_box_new0(WoScene);
  self->snapshot = wo_snapshot_ref(snapshot);
  self->device = device;
  g_mutex_init(&self->blame.mutex);
  if (rules != NULL) {
    self->rules.user_paths = (const char *const *)g_strdupv((GStrv)rules->user_paths);
    self->rules.library_paths = (const char *const *)g_strdupv((GStrv)rules->library_paths);
  }
  self->analysis = wo_analysis_new(device, rules);
  for (gsize i = 0; i < device->ranges.len; i++) {
    if (device->ranges.data[i].depth < WO_MAX_RANGE_ROWS)
      wo_vector_push(&self->range_rows[device->ranges.data[i].depth], (guint32)i);
  }
  find_phase_runs(self);
  self->palette = wo_palette_new();
  g_mutex_init(&self->filter_mutex);
  return self;
}

WoScene *wo_scene_ref(WoScene *self)
{
  return g_atomic_rc_box_acquire(self);
}

static void forget_blame(LatestBlame *blame)
{
  g_clear_pointer(&blame->index, wo_period_index_unref);
  g_clear_pointer(&blame->mask, g_bytes_unref);
}

static void clear_scene(gpointer data)
{
  WoScene *self = data;
  forget_blame(&self->blame);
  g_mutex_clear(&self->blame.mutex);
  for (guint i = 0; i < WO_N_STACKINGS; i++) {
    g_clear_pointer(&self->filters[i], wo_group_filter_unref);
    for (guint mode = 0; mode < WO_N_ATTRIBUTES; mode++)
      g_clear_pointer(&self->group_totals[i][mode], wo_group_totals_free);
    g_clear_pointer(&self->stackings[i], wo_stacking_free);
  }
  g_mutex_clear(&self->filter_mutex);
  wo_palette_unref(self->palette);
  wo_vector_clear(&self->phase_runs);
  for (guint i = 0; i < WO_N_ATTRIBUTES; i++)
    g_clear_pointer(&self->colorings[i], wo_coloring_free);
  for (guint i = 0; i < WO_N_ATTRIBUTES; i++)
    g_clear_pointer(&self->period_indexes[i], wo_period_index_unref);
  for (guint i = 0; i < WO_MAX_RANGE_ROWS; i++)
    wo_vector_clear(&self->range_rows[i]);
  g_clear_pointer(&self->line_index, wo_line_index_free);
  wo_analysis_free(self->analysis);
  g_strfreev((GStrv)self->rules.user_paths);
  g_strfreev((GStrv)self->rules.library_paths);
  wo_snapshot_unref(self->snapshot);
}

void wo_scene_unref(WoScene *self)
{
  g_atomic_rc_box_release_full(self, clear_scene);
}

WoSnapshot *wo_scene_get_snapshot(const WoScene *self)
{
  return self->snapshot;
}

const WoDevice *wo_scene_get_device(const WoScene *self)
{
  return self->device;
}

const WoFacts *wo_scene_get_facts(const WoScene *self)
{
  return &self->analysis->facts;
}

const WoSites *wo_scene_get_sites(const WoScene *self)
{
  return self->analysis->facts.sites;
}

const WoFrameRules *wo_scene_get_rules(const WoScene *self)
{
  return &self->rules;
}

const WoAnalysis *wo_scene_get_analysis(const WoScene *self)
{
  return self->analysis;
}

const WoIndexVector *wo_scene_get_range_row(const WoScene *self, guint depth)
{
  return &self->range_rows[depth];
}

WoPeriodIndex *wo_scene_index_blame(WoScene *self, WoAttributeId attribute, GBytes *mask)
{
  LatestBlame *blame = &self->blame;
  g_mutex_lock(&blame->mutex);
  if (blame->index == NULL || blame->attribute != attribute || blame->mask != mask) {
    forget_blame(blame);
    blame->attribute = attribute;
    blame->mask = mask != NULL ? g_bytes_ref(mask) : NULL;
    blame->index = wo_blame_index_new(&self->analysis->facts, attribute,
                                      mask != NULL ? g_bytes_get_data(mask, NULL) : NULL);
  }
  WoPeriodIndex *index = wo_period_index_ref(blame->index);
  g_mutex_unlock(&blame->mutex);
  return index;
}

const WoPeriodIndex *wo_scene_get_period_index(WoScene *self, WoAttributeId attribute)
{
  WoPeriodIndex **index = &self->period_indexes[attribute];
  WoQuery grouping = {.by = {attribute}, .n_attributes = 1};
  if (g_once_init_enter(index))
    g_once_init_leave(index, wo_period_index_new(&self->analysis->facts, &grouping));
  return *index;
}

const WoLineIndex *wo_scene_get_line_index(WoScene *self)
{
  if (g_once_init_enter(&self->line_index))
    g_once_init_leave(&self->line_index, wo_line_index_new(wo_scene_get_sites(self), &self->rules));
  return self->line_index;
}

const WoStacking *wo_scene_get_stacking(WoScene *self, WoStackingKind kind)
{
  if (g_once_init_enter(&self->stackings[kind]))
    g_once_init_leave(&self->stackings[kind], wo_stacking_new(self->device, kind));
  return self->stackings[kind];
}

const WoColoring *wo_scene_get_coloring(WoScene *self, WoAttributeId mode)
{
  if (g_once_init_enter(&self->colorings[mode]))
    g_once_init_leave(&self->colorings[mode],
                      wo_coloring_new(&self->analysis->facts, mode, self->palette));
  return self->colorings[mode];
}

static void color_by_site(gpointer scene)
{
  wo_scene_get_coloring(scene, WO_BY_SITE);
}

static void stack_allocations(gpointer scene)
{
  wo_scene_get_stacking(scene, WO_STACKING_ALLOCATIONS);
}

void wo_scene_prepare(WoScene *self)
{
  wo_run_both(self->device->events.len, color_by_site, self, stack_allocations, self);
}

const WoGroupTotals *wo_scene_get_group_totals(WoScene *self, WoStackingKind kind,
                                               WoAttributeId mode)
{
  WoGroupTotals **totals = &self->group_totals[kind][mode];
  if (g_once_init_enter(totals))
    g_once_init_leave(totals, wo_group_totals_new(wo_scene_get_stacking(self, kind),
                                                  wo_scene_get_coloring(self, mode), NULL));
  return *totals;
}

WoGroupFilter *wo_scene_filter_groups(WoScene *self, WoStackingKind kind, WoAttributeId mode,
                                      WoSlotSet hidden, GBytes *highlight)
{
  const WoGroupTotals *totals = wo_scene_get_group_totals(self, kind, mode);
  g_mutex_lock(&self->filter_mutex);
  WoGroupFilter *filter = self->filters[kind];
  if (filter == NULL || filter->totals != totals || filter->hidden != hidden ||
      filter->highlight != highlight) {
    g_clear_pointer(&self->filters[kind], wo_group_filter_unref);
    filter = wo_group_filter_new(wo_scene_get_stacking(self, kind),
                                 wo_scene_get_coloring(self, mode), totals, hidden, highlight);
    self->filters[kind] = filter;
  }
  filter = wo_group_filter_ref(filter);
  g_mutex_unlock(&self->filter_mutex);
  return filter;
}

WoPalette *wo_scene_get_palette(const WoScene *self)
{
  return self->palette;
}

void wo_scene_share_palette(WoScene *self, WoPalette *palette)
{
  if (palette == NULL)
    return;
  g_autoptr(WoPalette) own = self->palette;
  self->palette = wo_palette_ref(palette);
}

const WoPhaseRunVector *wo_scene_get_phase_runs(const WoScene *self)
{
  return &self->phase_runs;
}
