#include "plot/wo-coloring.h"

#include "base/wo-sort.h"
#include "explain/wo-labels.h"

#include <glib/gi18n.h>

static const char *const mode_names[] = {"line", "allocation", "stream",
                                         "pool", "category",   "role"};

typedef struct {
  const WoAnalysis *analysis;
  const WoSites *sites;
  const WoDevice *device;
  WoColorMode mode;
  guint32 n_groups;
  guint32 *group_of_context;
  WoIndexVector example_contexts; /* of each group */
} Grouping;

const char *wo_color_mode_name(WoColorMode mode)
{
  return mode_names[mode];
}

gboolean wo_color_mode_parse(const char *name, WoColorMode *mode)
{
  for (*mode = 0; *mode < WO_N_COLOR_MODES; (*mode)++) {
    if (g_str_equal(name, mode_names[*mode]))
      return TRUE;
  }
  return FALSE;
}

static void group_contexts(Grouping *self)
{
  const WoSymbols *symbols = self->device->symbols;
  guint32 n_contexts = wo_interner_count(&symbols->contexts);
  g_auto(WoInterner) keys = {0};
  self->group_of_context = g_new(guint32, n_contexts);

  for (WoContextId id = 0; id < n_contexts; id++) {
    const WoContext *context = wo_symbols_context(symbols, id);
    WoPool key = context->pool;
    if (self->mode != WO_COLOR_BY_POOL)
      key = (WoPool){{self->mode == WO_COLOR_BY_STREAM ? context->stream : context->category, 0}};
    self->group_of_context[id] = wo_interner_add(&keys, &key, sizeof key);
    if (self->group_of_context[id] == self->example_contexts.len)
      wo_vector_push(&self->example_contexts, id);
  }
  self->n_groups = (guint32)self->example_contexts.len;
}

/* That of the allocation that it was reserved for, which is the next event. */
static WoRole role_of_segment(const Grouping *self, gsize index)
{
  const WoDevice *device = self->device;
  WoMoment birth = device->segments.extents.data[index].birth;
  if (birth == 0 || birth >= device->events.len ||
      device->events.data[birth].action != WO_ACTION_ALLOC)
    return WO_ROLE_UNKNOWN;
  return self->analysis->roles[device->event_allocations[birth]];
}

static inline guint32 group_of(const Grouping *self, const WoTimeline *timeline, gsize index)
{
  gboolean is_segment = timeline == &self->device->segments;
  if (self->mode == WO_COLOR_BY_ROLE)
    return is_segment ? role_of_segment(self, index) : self->analysis->roles[index];
  if (self->mode != WO_COLOR_BY_LINE)
    return self->group_of_context[timeline->extents.data[index].context];
  return is_segment ? self->sites->of_segment[index] : self->sites->of_allocation[index];
}

static const WoContext *example_context(const Grouping *self, guint32 group)
{
  return wo_symbols_context(self->device->symbols, self->example_contexts.data[group]);
}

static gboolean is_neutral(const Grouping *self, guint32 group)
{
  if (self->mode == WO_COLOR_BY_LINE) {
    WoSiteKind kind = self->sites->sites.data[group].kind;
    return kind == WO_SITE_OLDER || kind == WO_SITE_UNKNOWN;
  }
  if (self->mode == WO_COLOR_BY_ROLE)
    return group == WO_ROLE_UNKNOWN;
  return self->mode == WO_COLOR_BY_CATEGORY && example_context(self, group)->category == 0;
}

static char *describe_group(const Grouping *self, guint32 group)
{
  if (self->mode == WO_COLOR_BY_LINE)
    return g_strdup(self->sites->sites.data[group].label);

  if (self->mode == WO_COLOR_BY_ROLE)
    return g_strdup(wo_role_label(group));

  const WoContext *context = example_context(self, group);
  if (self->mode == WO_COLOR_BY_STREAM)
    return wo_describe_stream(context->stream);
  if (self->mode == WO_COLOR_BY_POOL)
    return wo_describe_pool(context->pool);
  if (context->category == 0)
    return g_strdup(_("No category"));
  return wo_text_printable(wo_symbols_text(self->device->symbols, context->category));
}

/* Largest first, by the area that they cover in the Trace plot. Groups that have only segments come
 * last; those with nothing have a key of G_MAXUINT64. */
static WoSortItem *rank_groups(const Grouping *self)
{
  const WoDevice *device = self->device;
  g_autofree double *areas = g_new0(double, self->n_groups + 1);
  for (gsize i = 0; i < device->allocations.extents.len; i++) {
    const WoExtent *extent = &device->allocations.extents.data[i];
    WoMoment lifetime = MIN(extent->death, wo_device_last_moment(device) + 1) - extent->birth;
    areas[group_of(self, &device->allocations, i)] += 1 + (double)extent->size * lifetime;
  }
  for (gsize i = 0; i < device->segments.extents.len; i++)
    areas[group_of(self, &device->segments, i)] += 1;

  WoSortItem *order = g_new(WoSortItem, self->n_groups + 1);
  for (guint32 group = 0; group < self->n_groups; group++) {
    /* The bits of positive doubles sort as the numbers do. */
    union {
      double area;
      guint64 bits;
    } key = {areas[group]};
    order[group] = (WoSortItem){~key.bits, group};
  }
  wo_sort_items(order, self->n_groups);
  return order;
}

static guint8 *assign_slots(WoColoring *coloring, const Grouping *self)
{
  g_autofree WoSortItem *order = rank_groups(self);
  guint8 *slots = g_new0(guint8, self->n_groups + 1);
  guint n_hues = 0;
  for (guint32 i = 0; i < self->n_groups && order[i].key != G_MAXUINT64; i++) {
    guint32 group = order[i].index;
    if (is_neutral(self, group)) {
      slots[group] = WO_SLOT_NEUTRAL;
    } else if (self->mode == WO_COLOR_BY_ROLE) {
      slots[group] = wo_role_slot(group);
    } else if (n_hues < WO_N_HUES) {
      slots[group] = (guint8)n_hues++;
    } else {
      slots[group] = WO_SLOT_FIRST_TINT + coloring->n_tinted++ % WO_N_HUES;
      continue;
    }
    if (coloring->labels[slots[group]] == NULL)
      coloring->labels[slots[group]] = describe_group(self, group);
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

guint8 wo_role_slot(WoRole role)
{
  return role == WO_ROLE_UNKNOWN ? WO_SLOT_NEUTRAL : (guint8)role;
}

WoColoring *wo_coloring_new(const WoAnalysis *analysis, WoColorMode mode)
{
  const WoSites *sites = analysis->sites;
  WoColoring *self = g_new0(WoColoring, 1);
  Grouping grouping = {analysis, sites, sites->device, mode, (guint32)sites->sites.len};
  if (mode == WO_COLOR_BY_ROLE)
    grouping.n_groups = WO_N_ROLES;
  else if (mode != WO_COLOR_BY_LINE)
    group_contexts(&grouping);
  self->is_inferred = mode == WO_COLOR_BY_ROLE && analysis->roles_are_inferred;

  g_autofree guint8 *slots = mode != WO_COLOR_BY_ALLOCATION ? assign_slots(self, &grouping) : NULL;
  self->of_allocation = color_timeline(&grouping, &sites->device->allocations, slots);
  self->of_segment = color_timeline(&grouping, &sites->device->segments, slots);
  for (gsize i = 0; i < sites->device->segments.extents.len; i++)
    self->has_segments[self->of_segment[i]] = TRUE;

  g_free(grouping.group_of_context);
  wo_vector_clear(&grouping.example_contexts);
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
  if (self->is_inferred)
    wo_legend_add(legend, WO_SWATCH_NONE, 0, "%s", _("(roles are inferred)"));
  if (self->n_tinted > 0 && (!for_segments || has_tinted_segments(self)))
    wo_legend_add(legend, WO_SWATCH_TINTS, 0, ngettext("%s other", "%s others", self->n_tinted),
                  wo_format_count(self->n_tinted).text);
}
