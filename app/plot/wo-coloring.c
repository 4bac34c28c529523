#include "plot/wo-coloring.h"

#include "base/wo-sort.h"
#include "explain/wo-labels.h"

#include <glib/gi18n.h>

typedef struct {
  WoAttributeId attribute;
  WoAttributeKeys keys;
  const WoDevice *device;
} Grouping;

static inline guint32 group_of(const Grouping *self, const WoTimeline *timeline, gsize index)
{
  return timeline == &self->device->segments
             ? wo_attribute_key_of_segment(&self->keys, (guint32)index)
             : wo_attribute_key_of(&self->keys, (guint32)index);
}

/* Largest first, by the area that they cover in the Trace plot. Groups that have only segments come
 * last; those with nothing have a key of G_MAXUINT64. */
static WoSortItem *rank_groups(const Grouping *self)
{
  const WoDevice *device = self->device;
  g_autofree double *areas = g_new0(double, self->keys.n_keys + 1);
  for (gsize i = 0; i < device->allocations.extents.len; i++) {
    const WoExtent *extent = &device->allocations.extents.data[i];
    WoMoment lifetime = MIN(extent->death, wo_device_last_moment(device) + 1) - extent->birth;
    areas[group_of(self, &device->allocations, i)] += 1 + (double)extent->size * lifetime;
  }
  for (gsize i = 0; i < device->segments.extents.len; i++)
    areas[group_of(self, &device->segments, i)] += 1;

  WoSortItem *order = g_new(WoSortItem, self->keys.n_keys + 1);
  for (guint32 group = 0; group < self->keys.n_keys; group++) {
    /* The bits of positive doubles sort as the numbers do. */
    union {
      double area;
      guint64 bits;
    } key = {areas[group]};
    order[group] = (WoSortItem){~key.bits, group};
  }
  wo_sort_items(order, self->keys.n_keys);
  return order;
}

static guint8 *assign_slots(WoColoring *coloring, const Grouping *self)
{
  g_autofree WoSortItem *order = rank_groups(self);
  guint8 *slots = g_new0(guint8, self->keys.n_keys + 1);
  guint n_hues = 0;
  for (guint32 i = 0; i < self->keys.n_keys && order[i].key != G_MAXUINT64; i++) {
    guint32 group = order[i].index;
    if (wo_attribute_key_is_unknown(self->keys.facts, self->attribute, group)) {
      slots[group] = WO_SLOT_NEUTRAL;
    } else if (self->attribute == WO_BY_ROLE) {
      slots[group] = wo_role_slot(group);
    } else if (self->attribute == WO_BY_PHASE) {
      slots[group] = (guint8)((group + WO_N_HUES - WO_PHASE_LOAD) % WO_N_HUES);
    } else if (n_hues < WO_N_HUES) {
      slots[group] = (guint8)n_hues++;
    } else {
      slots[group] = WO_SLOT_FIRST_TINT + coloring->n_tinted++ % WO_N_HUES;
      continue;
    }
    if (coloring->labels[slots[group]] == NULL)
      coloring->labels[slots[group]] = wo_describe_key(self->keys.facts, self->attribute, group);
  }
  return slots;
}

static guint8 *color_timeline(const Grouping *self, const WoTimeline *timeline, const guint8 *slots)
{
  guint8 *colors = wo_new_large(guint8, timeline->extents.len);
  for (gsize i = 0; i < timeline->extents.len; i++)
    colors[i] = slots != NULL ? slots[group_of(self, timeline, i)] : i % WO_N_HUES;
  return colors;
}

/* There are more roles than hues, so a lesser one has the tint of its nearest relative. */
guint8 wo_role_slot(WoRole role)
{
  static const guint8 slots[WO_N_ROLES] = {
      [WO_ROLE_PARAMETER] = 0,
      [WO_ROLE_GRADIENT] = 1,
      [WO_ROLE_OPTIMIZER_STATE] = 2,
      [WO_ROLE_ACTIVATION] = 3,
      [WO_ROLE_TEMPORARY] = 4,
      [WO_ROLE_KV_CACHE] = 5,
      [WO_ROLE_COMMUNICATION] = 6,
      [WO_ROLE_GATHERED_PARAMETER] = 7,
      [WO_ROLE_BUFFER] = WO_SLOT_FIRST_TINT + 0,
      [WO_ROLE_INPUT] = WO_SLOT_FIRST_TINT + 3,
      [WO_ROLE_WORKSPACE] = WO_SLOT_FIRST_TINT + 4,
      [WO_ROLE_UNKNOWN] = WO_SLOT_NEUTRAL,
  };
  return slots[role];
}

WoColoring *wo_coloring_new(const WoFacts *facts, WoAttributeId attribute)
{
  const WoSites *sites = facts->sites;
  WoColoring *self = g_new0(WoColoring, 1);
  Grouping grouping = {attribute, .device = sites->device};
  wo_attribute_keys_init(&grouping.keys, facts, attribute);
  if (wo_facts_are_inferred(facts, attribute))
    self->note = attribute == WO_BY_ROLE ? _("(roles are inferred)") : _("(phases are inferred)");

  /* Single allocations take the hues in turn. */
  gboolean is_grouped = attribute != WO_BY_ALLOCATION && attribute != WO_BY_CALLS;
  g_autofree guint8 *slots = is_grouped ? assign_slots(self, &grouping) : NULL;
  self->of_allocation = color_timeline(&grouping, &sites->device->allocations, slots);
  self->of_segment = color_timeline(&grouping, &sites->device->segments, slots);
  for (gsize i = 0; i < sites->device->segments.extents.len; i++)
    self->has_segments[self->of_segment[i]] = TRUE;

  wo_attribute_keys_clear(&grouping.keys);
  return self;
}

void wo_coloring_free(WoColoring *self)
{
  for (guint slot = 0; slot < WO_N_SLOTS; slot++)
    g_free(self->labels[slot]);
  g_free(self->of_allocation);
  g_free(self->of_segment);
  g_free(self);
}

static gboolean has_tinted_segments(const WoColoring *self)
{
  for (guint tint = 0; tint < WO_N_HUES; tint++) {
    if (self->has_segments[WO_SLOT_FIRST_TINT + tint])
      return TRUE;
  }
  return FALSE;
}

void wo_coloring_add_keys(const WoColoring *self, const WoTheme *theme, gboolean for_segments,
                          WoLegend *legend)
{
  for (guint slot = 0; slot < WO_N_SLOTS; slot++) {
    if (self->labels[slot] != NULL && (!for_segments || self->has_segments[slot]))
      wo_legend_add(legend, WO_SWATCH_FILL, wo_theme_slot(theme, slot), "%s", self->labels[slot]);
  }
  if (self->note != NULL)
    wo_legend_add(legend, WO_SWATCH_NONE, 0, "%s", self->note);
  if (self->n_tinted > 0 && (!for_segments || has_tinted_segments(self)))
    wo_legend_add(legend, WO_SWATCH_TINTS, 0, ngettext("%s other", "%s others", self->n_tinted),
                  wo_format_count(self->n_tinted).text);
}
