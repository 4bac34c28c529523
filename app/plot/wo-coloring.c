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

/* Each group's share of the Trace plot: of its area, or if that is more, of half its peak, since
 * what is brief may still be what does not fit. Below 0 for a group that has nothing. */
static double *measure_shares(const Grouping *self)
{
  const WoDevice *device = self->device;
  WoExtremes peak = wo_series_overall(&device->allocations.total);
  double *shares = g_new0(double, self->keys.n_keys + 1);
  g_autofree double *at_peak = g_new0(double, self->keys.n_keys + 1);
  double whole_area = 1;
  for (gsize i = 0; i < device->allocations.extents.len; i++) {
    wo_prefetch_ahead(&device->allocations.extents.data[i]);
    WoExtent extent = wo_device_get_allocation(device, i);
    guint32 group = group_of(self, &device->allocations, i);
    WoMoment lifetime = MIN(extent.death, wo_device_last_moment(device) + 1) - extent.birth;
    double area = 1 + (double)extent.size * lifetime;
    shares[group] += area;
    whole_area += area;
    if (wo_extent_is_alive(extent, peak.high_at))
      at_peak[group] += (double)extent.size;
  }
  for (gsize i = 0; !device->is_uncached && i < device->segments.extents.len; i++)
    shares[group_of(self, &device->segments, i)] += 1;

  for (guint32 group = 0; group < self->keys.n_keys; group++) {
    double of_peak = at_peak[group] / (double)MAX(peak.high, 1) / 2;
    shares[group] = shares[group] > 0 ? MAX(shares[group] / whole_area, of_peak) : -1;
  }
  return shares;
}

/* The groups that have anything, largest first. */
static void rank_groups(const Grouping *self, const double *shares, WoIndexVector *ranked)
{
  g_autofree WoSortItem *order = g_new(WoSortItem, self->keys.n_keys + 1);
  gsize count = 0;
  for (guint32 group = 0; group < self->keys.n_keys; group++) {
    /* The bits of positive doubles sort as the numbers do. */
    union {
      double share;
      guint64 bits;
    } key = {shares[group]};
    if (key.share >= 0)
      order[count++] = (WoSortItem){~key.bits, group};
  }
  wo_sort_items(order, count);
  for (gsize i = 0; i < count; i++)
    wo_vector_push(ranked, order[i].index);
}

/* WO_NONE for a group whose colour the palette decides. */
static guint32 fixed_slot(const Grouping *self, guint32 group)
{
  if (wo_attribute_key_is_unknown(self->keys.facts, self->attribute, group))
    return WO_SLOT_NEUTRAL;
  if (self->attribute == WO_BY_ROLE)
    return wo_role_slot(group);
  if (self->attribute == WO_BY_PHASE)
    return (group + WO_N_HUES - WO_PHASE_LOAD) % WO_N_HUES;
  return WO_NONE;
}

static guint8 *assign_slots(WoColoring *coloring, const Grouping *self, WoPalette *palette)
{
  g_autofree double *shares = measure_shares(self);
  g_auto(WoIndexVector) ranked = {0};
  rank_groups(self, shares, &ranked);

  g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
  g_autofree WoColorRequest *requests = g_new0(WoColorRequest, ranked.len + 1);
  gsize n_requests = 0;
  for (gsize i = 0; i < ranked.len; i++) {
    guint32 group = ranked.data[i];
    g_ptr_array_add(labels, wo_describe_key(self->keys.facts, self->attribute, group));
    if (fixed_slot(self, group) == WO_NONE)
      requests[n_requests++] = (WoColorRequest){labels->pdata[i], shares[group]};
  }
  wo_palette_assign(palette, self->attribute, requests, n_requests);

  guint8 *slots = g_new0(guint8, self->keys.n_keys + 1);
  const WoColorRequest *answer = requests;
  for (gsize i = 0; i < ranked.len; i++) {
    guint32 fixed = fixed_slot(self, ranked.data[i]);
    guint8 slot = fixed != WO_NONE ? (guint8)fixed : (answer++)->slot;
    slots[ranked.data[i]] = slot;
    if (fixed == WO_NONE && slot >= WO_SLOT_FIRST_TINT)
      coloring->n_tinted++;
    else if (coloring->labels[slot] == NULL)
      coloring->labels[slot] = g_strdup(labels->pdata[i]);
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
      [WO_ROLE_KEPT] = WO_SLOT_FIRST_TINT + 6,
      [WO_ROLE_UNKNOWN] = WO_SLOT_NEUTRAL,
  };
  return slots[role];
}

WoColoring *wo_coloring_new(const WoFacts *facts, WoAttributeId attribute, WoPalette *palette)
{
  const WoSites *sites = facts->sites;
  WoColoring *self = g_new0(WoColoring, 1);
  Grouping grouping = {attribute, .device = sites->device};
  wo_attribute_keys_init(&grouping.keys, facts, attribute);
  if (wo_facts_are_inferred(facts, attribute))
    self->note = attribute == WO_BY_ROLE ? _("(roles are inferred)") : _("(phases are inferred)");

  /* Single allocations take the hues in turn. */
  gboolean is_grouped = attribute != WO_BY_ALLOCATION && attribute != WO_BY_CALLS;
  g_autofree guint8 *slots = is_grouped ? assign_slots(self, &grouping, palette) : NULL;
  self->of_allocation = color_timeline(&grouping, &sites->device->allocations, slots);
  self->of_segment = sites->device->is_uncached
                         ? self->of_allocation
                         : color_timeline(&grouping, &sites->device->segments, slots);
  WoSlotSet of_segments = 0;
  for (gsize i = 0; i < sites->device->segments.extents.len; i++)
    of_segments |= 1U << self->of_segment[i];
  for (guint slot = 0; slot < WO_N_SLOTS; slot++)
    self->has_segments[slot] = wo_slot_set_has(of_segments, slot);

  wo_attribute_keys_clear(&grouping.keys);
  return self;
}

void wo_coloring_free(WoColoring *self)
{
  for (guint slot = 0; slot < WO_N_SLOTS; slot++)
    g_free(self->labels[slot]);
  if (self->of_segment != self->of_allocation)
    g_free(self->of_segment);
  g_free(self->of_allocation);
  g_free(self);
}

WoSlotSet wo_coloring_group_of(const WoColoring *self, guint slot)
{
  if (self->labels[slot] != NULL)
    return 1U << slot;
  WoSlotSet others = 0;
  for (guint other = 0; other < WO_N_SLOTS; other++) {
    if (self->labels[other] == NULL)
      others |= 1U << other;
  }
  return others;
}

guint32 wo_coloring_named_slot(const WoColoring *self, WoSlotSet group)
{
  guint32 slot = (guint32)__builtin_ctz(group);
  return self->labels[slot] != NULL ? slot : WO_NONE;
}

char *wo_coloring_describe_group(const WoColoring *self, WoSlotSet group)
{
  guint32 slot = wo_coloring_named_slot(self, group);
  if (slot != WO_NONE)
    return g_strdup(self->labels[slot]);
  return g_strdup_printf(ngettext("%s other", "%s others", self->n_tinted),
                         wo_format_count(self->n_tinted).text);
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
    if (self->labels[slot] == NULL || (for_segments && !self->has_segments[slot]))
      continue;
    wo_legend_add(legend, WO_SWATCH_FILL, wo_theme_slot(theme, slot), "%s", self->labels[slot]);
    wo_vector_last(&legend->keys)->group = 1U << slot;
  }
  if (self->note != NULL)
    wo_legend_add(legend, WO_SWATCH_NONE, 0, "%s", self->note);
  if (self->n_tinted > 0 && (!for_segments || has_tinted_segments(self))) {
    WoSlotSet others = wo_coloring_group_of(self, WO_SLOT_FIRST_TINT);
    g_autofree char *label = wo_coloring_describe_group(self, others);
    wo_legend_add(legend, WO_SWATCH_TINTS, 0, "%s", label);
    wo_vector_last(&legend->keys)->group = others;
  }
}
