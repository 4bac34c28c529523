#include "plot/wo-scene.h"

struct WoScene {
  WoSnapshot *snapshot;
  const WoDevice *device;
  WoFrameRules rules; /* the scene's own copy */
  WoAnalysis *analysis;
  WoIndexVector range_rows[WO_MAX_RANGE_ROWS];
  WoPeriodIndex *period_indexes[WO_N_ATTRIBUTES];
  WoStacking *stackings[WO_N_STACKINGS];
  WoColoring *colorings[WO_N_ATTRIBUTES];
};

WoScene *wo_scene_new(WoSnapshot *snapshot, const WoDevice *device, const WoFrameRules *rules)
{
  WoScene *self = g_atomic_rc_box_new0(WoScene);
  self->snapshot = wo_snapshot_ref(snapshot);
  self->device = device;
  if (rules != NULL) {
    self->rules.user_paths = (const char *const *)g_strdupv((GStrv)rules->user_paths);
    self->rules.library_paths = (const char *const *)g_strdupv((GStrv)rules->library_paths);
  }
  self->analysis = wo_analysis_new(device, rules);
  for (gsize i = 0; i < device->ranges.len; i++) {
    if (device->ranges.data[i].depth < WO_MAX_RANGE_ROWS)
      wo_vector_push(&self->range_rows[device->ranges.data[i].depth], (guint32)i);
  }
  return self;
}

WoScene *wo_scene_ref(WoScene *self)
{
  return g_atomic_rc_box_acquire(self);
}

static void clear_scene(gpointer data)
{
  WoScene *self = data;
  for (guint i = 0; i < WO_N_STACKINGS; i++)
    g_clear_pointer(&self->stackings[i], wo_stacking_free);
  for (guint i = 0; i < WO_N_ATTRIBUTES; i++)
    g_clear_pointer(&self->colorings[i], wo_coloring_free);
  for (guint i = 0; i < WO_N_ATTRIBUTES; i++)
    g_clear_pointer(&self->period_indexes[i], wo_period_index_unref);
  for (guint i = 0; i < WO_MAX_RANGE_ROWS; i++)
    wo_vector_clear(&self->range_rows[i]);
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

const WoPeriodIndex *wo_scene_get_period_index(WoScene *self, WoAttributeId attribute)
{
  WoPeriodIndex **index = &self->period_indexes[attribute];
  WoQuery grouping = {.by = {attribute}, .n_attributes = 1};
  if (g_once_init_enter(index))
    g_once_init_leave(index, wo_period_index_new(&self->analysis->facts, &grouping));
  return *index;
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
    g_once_init_leave(&self->colorings[mode], wo_coloring_new(&self->analysis->facts, mode));
  return self->colorings[mode];
}
