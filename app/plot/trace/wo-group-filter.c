#include "plot/trace/wo-group-filter.h"

static void sum_shown(WoGroupFilter *self)
{
  const WoIndexVector *all = &self->totals->births.extents;
  g_auto(WoIndexVector) shown = {0};
  for (gsize i = 0; i < all->len; i++) {
    if (!wo_slot_set_has(self->hidden, self->totals->slots[all->data[i]]))
      wo_vector_push(&shown, all->data[i]);
  }
  wo_timeline_sum(self->totals->timeline, &shown, &self->shown);
}

WoGroupFilter *wo_group_filter_new(const WoStacking *stacking, const WoColoring *coloring,
                                   const WoGroupTotals *totals, WoSlotSet hidden, GBytes *highlight)
{
  WoGroupFilter *self = g_atomic_rc_box_new0(WoGroupFilter);
  self->totals = totals;
  self->hidden = hidden;
  if (hidden != 0)
    sum_shown(self);
  if (highlight != NULL) {
    self->highlight = g_bytes_ref(highlight);
    self->highlighted = wo_group_totals_new(stacking, coloring, g_bytes_get_data(highlight, NULL));
  }
  return self;
}

WoGroupFilter *wo_group_filter_ref(WoGroupFilter *self)
{
  return g_atomic_rc_box_acquire(self);
}

static void clear_filter(gpointer data)
{
  WoGroupFilter *self = data;
  g_clear_pointer(&self->highlight, g_bytes_unref);
  g_clear_pointer(&self->highlighted, wo_group_totals_free);
  wo_series_clear(&self->shown);
}

void wo_group_filter_unref(WoGroupFilter *self)
{
  g_atomic_rc_box_release_full(self, clear_filter);
}
