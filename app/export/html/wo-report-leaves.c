#include "export/html/wo-report-leaves.h"

#include "base/wo-sort.h"
#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"
#include "export/html/wo-packed-table.h"
#include "query/wo-query.h"

#include <glib/gi18n.h>

#define BUDGET_PER_NAME 20
#define MIN_NAMES 10
#define UNNAMED (-1)

/* One colouring. Its groups are told apart by name if they have one here, else only by colour. */
typedef struct {
  const WoColoring *coloring;
  WoAttributeKeys keys;
  guint8 *is_named; /* by key; NULL where the table cannot be grouped by this */
} Column;

typedef struct {
  WoReportDevice *report;
  Column columns[WO_N_ATTRIBUTES];
  guint n_columns;
  guint32 *marks;         /* by allocation */
  WoIndexVector examples; /* each leaf's largest allocation */
} Sorter;

static gboolean is_worth_offering(const WoReportDevice *self, WoAttributeId mode)
{
  if (!(wo_attributes[mode].uses & WO_USE_COLOR))
    return FALSE;
  if (mode == WO_BY_SITE || mode == self->image->style.color_by)
    return TRUE;
  /* Each costs a pass over the trace, and only a recording has these. */
  if (!self->device->has_facts && (mode == WO_BY_MODULE_PATTERN || mode == WO_BY_SHAPE ||
                                   mode == WO_BY_DTYPE || mode == WO_BY_HOLDER))
    return FALSE;
  const WoColoring *coloring = wo_scene_get_coloring(self->scene, mode);
  guint n_keys = 0;
  for (guint slot = 0; slot < WO_N_SLOTS; slot++)
    n_keys += coloring->labels[slot] != NULL;
  return n_keys > 1;
}

/* Each grouping multiplies the leaves, and an excerpt pays for those at every kept moment. */
static gboolean is_grouping(const WoReportDevice *self, WoAttributeId id)
{
  gboolean is_main = id == WO_BY_SITE || id == WO_BY_MODULE_PATTERN || id == WO_BY_ROLE ||
                     id == WO_BY_PHASE || id == WO_BY_HOLDER || id == self->image->style.color_by;
  return is_main || !wo_report_is_excerpt(self);
}

/* The groups that are largest at one of the report's moments come first. */
static WoSortItem *rank_keys(const WoReportDevice *self, const WoAttributeKeys *keys)
{
  WoSortItem *order = g_new0(WoSortItem, keys->n_keys + 1);
  for (guint32 key = 0; key < keys->n_keys; key++)
    order[key] = (WoSortItem){G_MAXUINT64, key};
  for (gsize i = 0; i < self->moments.len; i++) {
    WoMoment moment = self->moments.data[i].moment;
    WoQuery query = {.first = moment, .last = moment, .by = {keys->attribute}, .n_attributes = 1};
    g_autoptr(WoGroups) alive = wo_query_run(keys->facts, &query);
    for (gsize j = 0; j < alive->groups.len; j++) {
      const WoGroup *group = &alive->groups.data[j];
      order[group->key].key = MIN(order[group->key].key, G_MAXUINT64 - (guint64)group->bytes);
    }
  }
  wo_sort_items(order, keys->n_keys);
  return order;
}

static guint8 *choose_named(WoReportDevice *self, const WoAttributeKeys *keys)
{
  guint8 *is_named = g_new0(guint8, keys->n_keys + 1);
  guint32 n_used = 0;
  for (guint32 i = 0; i < self->device->allocations.extents.len; i++) {
    guint32 key = wo_attribute_key_of(keys, i);
    n_used += !is_named[key];
    is_named[key] = TRUE;
  }
  guint32 limit = MAX(self->budget / BUDGET_PER_NAME, MIN_NAMES);
  if (!wo_report_is_excerpt(self) || n_used <= limit)
    return is_named;

  g_autofree WoSortItem *order = rank_keys(self, keys);
  guint32 n_seen = 0;
  for (guint32 i = 0; i < keys->n_keys; i++) {
    if (is_named[order[i].index])
      is_named[order[i].index] = n_seen++ < limit;
  }
  wo_sentences_add(self->omissions, _("%s: of %s groups, %s are named. One row holds the rest."),
                   wo_attribute_label(keys->facts, keys->attribute), wo_format_count(n_used).text,
                   wo_format_count(limit).text);
  return is_named;
}

static void choose_columns(Sorter *self)
{
  WoReportDevice *report = self->report;
  for (WoAttributeId id = 0; id < WO_N_ATTRIBUTES; id++) {
    if (!is_worth_offering(report, id))
      continue;
    wo_vector_push(&report->colorings, id);
    if (id == WO_BY_ALLOCATION)
      continue;
    Column *column = &self->columns[self->n_columns++];
    column->coloring = wo_scene_get_coloring(report->scene, id);
    wo_attribute_keys_init(&column->keys, wo_scene_get_facts(report->scene), id);
    column->is_named = is_grouping(report, id) ? choose_named(report, &column->keys) : NULL;
  }
}

static guint32 *mark_allocations(const WoReportDevice *self)
{
  gsize count = self->device->allocations.extents.len;
  guint32 *marks = g_new0(guint32, count + 1);
  const guint8 *highlight = wo_report_get_highlight(self);
  for (gsize i = 0; highlight != NULL && i < count; i++)
    marks[i] = (guint32)(highlight[i] != 0) << WO_REPORT_HIGHLIGHT_BIT;

  const WoHolderRanking *ranking = &wo_scene_get_analysis(self->scene)->holders;
  for (gsize i = 0; i < self->n_holders; i++) {
    const WoIndexVector *held = &ranking->holders.data[i].holder->allocations;
    for (gsize j = 0; j < held->len; j++)
      marks[held->data[j]] |= 1U << (WO_REPORT_FIRST_HOLDER_BIT + i);
  }
  return marks;
}

/* The allocation's key, or WO_NONE if its group has no name here. */
static guint32 find_named_key(const Column *column, guint32 allocation)
{
  if (column->is_named == NULL)
    return WO_NONE;
  guint32 key = wo_attribute_key_of(&column->keys, allocation);
  return column->is_named[key] ? key : WO_NONE;
}

static guint32 find_leaf(const Sorter *self, WoInterner *leaves, guint32 allocation)
{
  guint32 values[1 + WO_N_ATTRIBUTES];
  values[0] = self->marks[allocation];
  for (guint i = 0; i < self->n_columns; i++) {
    const Column *column = &self->columns[i];
    guint32 key = find_named_key(column, allocation);
    values[1 + i] = key != WO_NONE ? WO_N_SLOTS + key : column->coloring->of_allocation[allocation];
  }
  return wo_interner_add(leaves, values, (1 + self->n_columns) * sizeof *values);
}

static void sort_into_leaves(Sorter *self)
{
  const WoTimeline *extents = &self->report->device->allocations;
  g_auto(WoInterner) leaves = {0};
  self->report->leaf_of_allocation = wo_new_large(guint32, extents->extents.len);
  for (guint32 i = 0; i < extents->extents.len; i++) {
    guint32 leaf = find_leaf(self, &leaves, i);
    self->report->leaf_of_allocation[i] = leaf;
    if (leaf == self->examples.len)
      wo_vector_push(&self->examples, i);
    g_assert(self->examples.data != NULL);
    if (wo_timeline_get(extents, i).size > wo_timeline_get(extents, self->examples.data[leaf]).size)
      self->examples.data[leaf] = i;
  }
}

/* A row of the report's sites, or of its texts. */
static gint64 name_group(const WoReportDevice *self, WoAttributeId attribute, guint32 key)
{
  const WoFacts *facts = wo_scene_get_facts(self->scene);
  if (attribute == WO_BY_SITE)
    return wo_report_symbols_site(self->symbols, facts->sites, key);
  g_autofree char *label = wo_describe_key(facts, attribute, key);
  return wo_report_symbols_text(self->symbols, label);
}

static void add_column(const Sorter *self, const Column *column)
{
  const WoAttributeKeys *keys = &column->keys;
  g_autoptr(WoPackedTable) table = wo_packed_table_new("slot group isUnknown");
  for (gsize leaf = 0; leaf < self->examples.len; leaf++) {
    guint32 example = self->examples.data[leaf];
    guint32 key = find_named_key(column, example);
    const gint64 values[] = {
        column->coloring->of_allocation[example],
        key != WO_NONE ? name_group(self->report, keys->attribute, key) : UNNAMED,
        key != WO_NONE && wo_attribute_key_is_unknown(keys->facts, keys->attribute, key),
    };
    wo_packed_table_add_row(table, values);
  }
  wo_packed_table_finish(table, self->report->builder, wo_attributes[keys->attribute].name);
}

static void add_tables(const Sorter *self)
{
  WoReportDevice *report = self->report;
  const Column *sites = &self->columns[0];
  g_autoptr(WoPackedTable) table = wo_packed_table_new("marks stack");
  for (gsize leaf = 0; leaf < self->examples.len; leaf++) {
    guint32 example = self->examples.data[leaf];
    WoStackId stack = find_named_key(sites, example) != WO_NONE
                          ? wo_device_get_allocation(report->device, example).stack
                          : WO_STACK_EMPTY;
    wo_packed_table_add_row(
        table, (gint64[]){self->marks[example], wo_report_symbols_stack(report->symbols, stack)});
  }
  wo_packed_table_finish(table, report->builder, "leaves");

  wo_json_begin_object(report->builder, "leavesBy");
  for (guint i = 0; i < self->n_columns; i++)
    add_column(self, &self->columns[i]);
  json_builder_end_object(report->builder);

  wo_json_begin_array(report->builder, "groupings");
  for (guint i = 0; i < self->n_columns; i++) {
    if (self->columns[i].is_named != NULL)
      json_builder_add_string_value(report->builder,
                                    wo_attributes[self->columns[i].keys.attribute].name);
  }
  json_builder_end_array(report->builder);
}

void wo_report_add_leaves(WoReportDevice *self)
{
  g_autofree guint32 *marks = mark_allocations(self);
  Sorter sorter = {.report = self, .marks = marks};
  choose_columns(&sorter);
  sort_into_leaves(&sorter);
  add_tables(&sorter);

  for (guint i = 0; i < sorter.n_columns; i++) {
    wo_attribute_keys_clear(&sorter.columns[i].keys);
    g_free(sorter.columns[i].is_named);
  }
  wo_vector_clear(&sorter.examples);
}
