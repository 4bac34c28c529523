#include "explain/wo-blame-tree.h"

#include "base/wo-sort.h"
#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"

#include <string.h>

/* What is worked out for a group when it is first needed. */
typedef struct {
  char *label;
  char *collation;
  gboolean knows_expansion;
  gboolean is_expanded;
} Details;

struct WoBlameTree {
  const WoFacts *facts;
  WoPeriodIndex *index;
  WoPeriodAnswer *answer;
  const WoGroup *groups;
  Details *details;
  guint32 n_groups;
  GHashTable *toggled;    /* path -> whether the user has left it expanded */
  WoBlameOrder orders[2]; /* for a moment, and for a period */
  WoIndexVector rows;
};

WoPeriodIndex *wo_blame_index_new(const WoFacts *facts, WoAttributeId attribute, const guint8 *mask)
{
  WoQuery query = {.by = {attribute}, .n_attributes = 1, .mask = mask, .splits_sites = TRUE};
  if (attribute != WO_BY_SITE)
    query.by[query.n_attributes++] = WO_BY_SITE;
  if (attribute != WO_BY_MODULE_PATTERN && facts->sites->device->has_facts)
    query.by[query.n_attributes++] = WO_BY_MODULE_PATTERN;
  return wo_period_index_new(facts, &query);
}

WoBlameTree *wo_blame_tree_new(void)
{
  WoBlameTree *self = g_new0(WoBlameTree, 1);
  self->toggled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  self->orders[0] = (WoBlameOrder){WO_BLAME_SIZE, TRUE};
  self->orders[1] = (WoBlameOrder){WO_BLAME_NET, TRUE};
  return self;
}

void wo_blame_tree_free(WoBlameTree *self)
{
  wo_blame_tree_set_answer(self, NULL, NULL, NULL);
  g_hash_table_unref(self->toggled);
  wo_vector_clear(&self->rows);
  g_free(self);
}

/* Groups */

const WoGroup *wo_blame_tree_get_group(const WoBlameTree *self, guint32 group)
{
  return &self->groups[group];
}

guint wo_blame_tree_get_depth(const WoBlameTree *self, guint32 group)
{
  guint depth = 0;
  for (; self->groups[group].parent != WO_NONE; group = self->groups[group].parent)
    depth++;
  return depth;
}

/* "No module" alone would add nothing. */
gboolean wo_blame_tree_can_expand(const WoBlameTree *self, guint32 group)
{
  if (self->groups[group].n_descendants != 1)
    return self->groups[group].n_descendants > 0;
  const WoGroup *child = &self->groups[group + 1];
  return !wo_attribute_key_is_unknown(self->facts, child->attribute, child->key);
}

static char *make_label(const WoBlameTree *self, const WoGroup *group)
{
  const WoSite *site =
      group->attribute == WO_BY_SITE ? wo_sites_get(self->facts->sites, group->key) : NULL;
  if (site == NULL || site->library.file == NULL)
    return wo_describe_key(self->facts, group->attribute, group->key);
  WoSite alone = {WO_SITE_LIBRARY_LINE, site->library.file, site->library.line,
                  site->library.function};
  wo_site_label(&alone);
  return alone.label;
}

const char *wo_blame_tree_get_label(WoBlameTree *self, guint32 group)
{
  if (self->details[group].label == NULL)
    self->details[group].label = make_label(self, &self->groups[group]);
  return self->details[group].label;
}

const WoSite *wo_blame_tree_find_site(const WoBlameTree *self, guint32 group)
{
  while (group != WO_NONE && self->groups[group].attribute != WO_BY_SITE)
    group = self->groups[group].parent;
  return group != WO_NONE ? wo_sites_get(self->facts->sites, self->groups[group].key) : NULL;
}

/* Its largest child that is a library's line, or WO_NONE. */
static guint32 find_library_line(const WoBlameTree *self, guint32 group)
{
  guint32 last = group + self->groups[group].n_descendants;
  if (self->groups[group].attribute != WO_BY_SITE)
    return WO_NONE;
  for (guint32 i = group + 1; i <= last; i += self->groups[i].n_descendants + 1) {
    if (self->groups[i].attribute == WO_BY_SITE)
      return i;
  }
  return WO_NONE;
}

gboolean wo_blame_tree_is_uniform(const WoBlameTree *self, guint32 group)
{
  guint32 child = self->groups[group].parent == WO_NONE ? find_library_line(self, group) : WO_NONE;
  return child == WO_NONE || self->groups[child].count == self->groups[group].count;
}

/* Figures */

static const WoPeriodFigures *figures_of(const WoBlameTree *self, guint32 group)
{
  return group != WO_NONE ? &self->answer->groups[group] : &self->answer->total;
}

static gint64 get_number(const WoBlameTree *self, guint32 group, WoBlameColumn column)
{
  const WoPeriodFigures *figures = figures_of(self, group);
  switch (column) {
  case WO_BLAME_BLOCKS:
    return figures->of[WO_MEASURE_AT_END].count;
  case WO_BLAME_NET:
    return wo_period_figures_net(figures);
  case WO_BLAME_STILL_ALIVE:
    return figures->of[WO_MEASURE_STILL_ALIVE].bytes;
  case WO_BLAME_ALLOCATED:
    return figures->of[WO_MEASURE_ALLOCATED].bytes;
  case WO_BLAME_FREED:
    return figures->of[WO_MEASURE_FREED].bytes;
  case WO_BLAME_PEAK:
    return figures->of[WO_MEASURE_AT_PEAK].bytes;
  default:
    return figures->of[WO_MEASURE_AT_END].bytes;
  }
}

WoLabel wo_blame_tree_format(const WoBlameTree *self, guint32 group, WoBlameColumn column)
{
  gint64 number = get_number(self, group, column);
  if (column == WO_BLAME_SHARE)
    return wo_format_share(number, get_number(self, WO_NONE, column));
  if (column == WO_BLAME_BLOCKS)
    return wo_format_count(number);
  return column == WO_BLAME_NET ? wo_format_change(number) : wo_format_bytes(number);
}

double wo_blame_tree_get_share(const WoBlameTree *self, guint32 group)
{
  return (double)get_number(self, group, WO_BLAME_SIZE) /
         (double)MAX(get_number(self, WO_NONE, WO_BLAME_SIZE), 1);
}

/* Rows */

static const char *get_collation(WoBlameTree *self, guint32 group)
{
  if (self->details[group].collation == NULL)
    self->details[group].collation =
        g_utf8_collate_key_for_filename(wo_blame_tree_get_label(self, group), -1);
  return self->details[group].collation;
}

/* Most groups have no net change, and those with the most memory come first among them. */
static int compare_groups(gconstpointer first, gconstpointer second, gpointer tree)
{
  WoBlameTree *self = tree;
  guint32 a = *(const guint32 *)first;
  guint32 b = *(const guint32 *)second;
  WoBlameOrder order = wo_blame_tree_get_order(self);
  int result =
      order.column == WO_BLAME_NAME
          ? strcmp(get_collation(self, a), get_collation(self, b))
          : WO_COMPARE(get_number(self, a, order.column), get_number(self, b, order.column));
  if (result != 0)
    return order.descending ? -result : result;
  return WO_COMPARE(get_number(self, b, WO_BLAME_PEAK), get_number(self, a, WO_BLAME_PEAK));
}

static gboolean has_blocks(const WoBlameTree *self, guint32 group)
{
  const WoAmount *of = self->answer->groups[group].of;
  return of[WO_MEASURE_AT_START].count > 0 || of[WO_MEASURE_ALLOCATED].count > 0;
}

/* Adds the siblings from `first` up to `end`. */
static void add_rows(WoBlameTree *self, guint32 first, guint32 end)
{
  g_autoptr(GArray) siblings = g_array_new(FALSE, FALSE, sizeof(guint32));
  for (guint32 group = first; group < end; group += self->groups[group].n_descendants + 1) {
    if (has_blocks(self, group))
      g_array_append_val(siblings, group);
  }
  g_array_sort_with_data(siblings, compare_groups, self);

  for (guint i = 0; i < siblings->len; i++) {
    guint32 group = g_array_index(siblings, guint32, i);
    wo_vector_push(&self->rows, group);
    if (wo_blame_tree_is_expanded(self, group))
      add_rows(self, group + 1, group + 1 + self->groups[group].n_descendants);
  }
}

static void list_rows(WoBlameTree *self)
{
  self->rows.len = 0;
  if (self->answer == NULL)
    return;
  wo_vector_push(&self->rows, WO_NONE);
  add_rows(self, 0, self->n_groups);
}

const WoIndexVector *wo_blame_tree_get_rows(const WoBlameTree *self)
{
  return &self->rows;
}

guint32 wo_blame_tree_find_row(const WoBlameTree *self, guint32 group)
{
  for (guint32 row = 0; row < self->rows.len; row++) {
    if (self->rows.data[row] == group)
      return row;
  }
  return WO_NONE;
}

static char *make_path(WoBlameTree *self, guint32 group)
{
  GString *path = g_string_new(NULL);
  for (; group != WO_NONE; group = self->groups[group].parent) {
    const WoSite *site = wo_blame_tree_find_site(self, group);
    g_string_append_printf(path, "%s\t%s\n", wo_blame_tree_get_label(self, group),
                           site != NULL && site->file != NULL ? site->file : "");
  }
  return g_string_free(path, FALSE);
}

/* Under a framework nearly everything is from one line, such as "trainer.train()". */
static gboolean starts_expanded(const WoBlameTree *self, guint32 group)
{
  gint64 total = wo_period_index_get_groups(self->index)->total;
  return self->groups[group].bytes > total / 4 && find_library_line(self, group) != WO_NONE &&
         wo_blame_tree_find_site(self, group)->kind == WO_SITE_LINE;
}

static gboolean find_expansion(WoBlameTree *self, guint32 group)
{
  if (!wo_blame_tree_can_expand(self, group))
    return FALSE;
  g_autofree char *path = g_hash_table_size(self->toggled) > 0 ? make_path(self, group) : NULL;
  gpointer is_expanded;
  if (path != NULL && g_hash_table_lookup_extended(self->toggled, path, NULL, &is_expanded))
    return GPOINTER_TO_INT(is_expanded);
  return self->groups[group].parent == WO_NONE && starts_expanded(self, group);
}

gboolean wo_blame_tree_is_expanded(WoBlameTree *self, guint32 group)
{
  Details *details = &self->details[group];
  if (!details->knows_expansion)
    details->is_expanded = find_expansion(self, group);
  details->knows_expansion = TRUE;
  return details->is_expanded;
}

void wo_blame_tree_set_expanded(WoBlameTree *self, guint32 group, gboolean is_expanded)
{
  if (!wo_blame_tree_can_expand(self, group))
    return;
  g_hash_table_insert(self->toggled, make_path(self, group), GINT_TO_POINTER(is_expanded));
  self->details[group].knows_expansion = TRUE;
  self->details[group].is_expanded = is_expanded;
  list_rows(self);
}

WoBlameOrder wo_blame_tree_get_order(const WoBlameTree *self)
{
  return self->orders[wo_blame_tree_has_period(self)];
}

void wo_blame_tree_set_order(WoBlameTree *self, WoBlameOrder order)
{
  self->orders[wo_blame_tree_has_period(self)] = order;
  list_rows(self);
}

gboolean wo_blame_tree_shows_column(const WoBlameTree *self, WoBlameColumn column)
{
  return column == WO_BLAME_NAME || (column >= WO_BLAME_NET) == wo_blame_tree_has_period(self);
}

/* Answers */

static void replace_index(WoBlameTree *self, WoPeriodIndex *index)
{
  for (guint32 i = 0; i < self->n_groups; i++) {
    g_free(self->details[i].label);
    g_free(self->details[i].collation);
  }
  g_clear_pointer(&self->details, g_free);
  g_clear_pointer(&self->index, wo_period_index_unref);
  self->n_groups = 0;
  if (index == NULL)
    return;
  self->index = wo_period_index_ref(index);
  self->groups = wo_period_index_get_groups(index)->groups.data;
  self->n_groups = (guint32)wo_period_index_get_groups(index)->groups.len;
  self->details = g_new0(Details, self->n_groups + 1);
}

void wo_blame_tree_set_answer(WoBlameTree *self, const WoFacts *facts, WoPeriodIndex *index,
                              WoPeriodAnswer *answer)
{
  if (index != self->index)
    replace_index(self, index);
  g_free(self->answer);
  self->answer = answer;
  self->facts = facts;
  list_rows(self);
}

const WoPeriodIndex *wo_blame_tree_get_index(const WoBlameTree *self)
{
  return self->index;
}

gboolean wo_blame_tree_has_period(const WoBlameTree *self)
{
  return self->answer != NULL && self->answer->period.first < self->answer->period.last;
}
