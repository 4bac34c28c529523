#include "query/wo-diff.h"

#include "base/wo-sort.h"
#include "query/wo-line-pairs.h"

#include <string.h>

/* Paths that agree in this many final parts, and are not equal, are not told apart any further. */
#define MAX_COMPARED_PARTS 12

/* The set of a run's source files. */
static GHashTable *list_files(const WoSites *sites)
{
  GHashTable *files = g_hash_table_new(g_str_hash, g_str_equal);
  for (gsize i = 0; i < sites->sites.len; i++) {
    if (sites->sites.data[i].file != NULL)
      g_hash_table_add(files, (gpointer)sites->sites.data[i].file);
  }
  return files;
}

static char *final_parts(const char *path, guint n_parts)
{
  const char *start = path + strlen(path);
  for (; start > path; start--) {
    if ((start[-1] == '/' || start[-1] == '\\') && --n_parts == 0)
      break;
  }
  return g_strdelimit(g_strdup(start), "\\", '/');
}

/* Maps each ending to the file that has it, or to NULL if several do. */
static GHashTable *index_by_ending(GHashTable *files, guint n_parts)
{
  GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  GHashTableIter iter;
  gpointer file = NULL;
  g_hash_table_iter_init(&iter, files);
  while (g_hash_table_iter_next(&iter, &file, NULL)) {
    char *ending = final_parts(file, n_parts);
    g_hash_table_insert(index, ending, g_hash_table_contains(index, ending) ? NULL : file);
  }
  return index;
}

/* Moves the files that only one file of the other run ends like from the two sets to `pairs`. */
static void pair_by_ending(GHashTable *files_a, GHashTable *files_b, guint n_parts,
                           GHashTable *pairs)
{
  g_autoptr(GHashTable) index_a = index_by_ending(files_a, n_parts);
  g_autoptr(GHashTable) index_b = index_by_ending(files_b, n_parts);
  GHashTableIter iter;
  gpointer ending = NULL;
  gpointer file_a = NULL;
  g_hash_table_iter_init(&iter, index_a);
  while (g_hash_table_iter_next(&iter, &ending, &file_a)) {
    gpointer file_b = g_hash_table_lookup(index_b, ending);
    if (file_a == NULL || file_b == NULL)
      continue;
    g_hash_table_insert(pairs, file_a, file_b);
    g_hash_table_remove(files_a, file_a);
    g_hash_table_remove(files_b, file_b);
  }
}

/* Maps A's files to B's. The longest shared ending wins, so two files called utils.py stay apart
 * while the folders above the project may differ. */
static GHashTable *pair_files(const WoSites *a, const WoSites *b)
{
  g_autoptr(GHashTable) files_a = list_files(a);
  g_autoptr(GHashTable) files_b = list_files(b);
  GHashTable *pairs = g_hash_table_new(g_str_hash, g_str_equal);
  pair_by_ending(files_a, files_b, G_MAXUINT, pairs);
  for (guint n_parts = MAX_COMPARED_PARTS; n_parts > 0; n_parts--)
    pair_by_ending(files_a, files_b, n_parts, pairs);
  return pairs;
}

/* A line goes by its site in B, or in A if only A has it. Other sites go by their names. A
 * library's line goes by its function and number, wherever the library is installed. */
static char *name_site(const WoSite *site, const WoSiteId *partners)
{
  if (site->file == NULL)
    return g_strdup_printf("%d %s", site->kind, site->function != NULL ? site->function : "");
  WoSiteId id = site->without_library;
  gboolean is_only_in_a = partners != NULL && partners[id] == WO_NONE;
  const WoCodeLine *library = &site->library;
  return g_strdup_printf("%c %u %s:%" G_GINT64_FORMAT " %s", is_only_in_a ? 'A' : 'B',
                         partners != NULL && !is_only_in_a ? partners[id] : id,
                         library->file != NULL ? wo_text_basename(library->file) : "",
                         library->line, library->file != NULL ? library->function : "");
}

static char *name_group(const WoFacts *facts, const WoGroup *group, const WoSiteId *partners)
{
  if (group->attribute == WO_BY_SITE)
    return name_site(wo_sites_get(facts->sites, group->key), partners);
  g_autofree char *value = wo_attribute_key_to_text(facts, group->attribute, group->key);
  gboolean has_class = group->attribute == WO_BY_MODULE_PATTERN && value != NULL;
  return g_strconcat(value != NULL ? value : "", "\n",
                     has_class ? wo_texts_get_class(&facts->texts, group->key) : "", NULL);
}

static void add_side(WoDiff *self, WoSide side, WoInterner *names, const WoSiteId *partners)
{
  const WoFacts *facts = self->facts[side];
  WoMoment moment = self->moments[side];
  g_autoptr(WoGroups) groups =
      wo_query_run(facts, &(WoQuery){NULL, moment, moment, {self->attribute}, 1});
  self->moments[side] = groups->moment;
  self->totals[side] = groups->total;
  for (gsize i = 0; i < groups->groups.len; i++) {
    const WoGroup *group = &groups->groups.data[i];
    g_autofree char *name = wo_diff_is_of_one_run(self) ? g_strdup_printf("%u", group->key)
                                                        : name_group(facts, group, partners);
    guint32 position = wo_interner_add(names, name, strlen(name));
    if (position == self->rows.len)
      wo_vector_push(&self->rows, (WoDiffRow){.keys = {WO_NONE, WO_NONE}});

    g_assert(self->rows.data != NULL);
    WoDiffRow *row = &self->rows.data[position];
    row->side = side;
    row->site = self->attribute == WO_BY_SITE ? wo_sites_get(facts->sites, group->key) : NULL;
    row->keys[side] = group->key;
    row->bytes[side] += group->bytes;
    row->counts[side] += group->count;
    row->change = row->bytes[WO_SIDE_B] - row->bytes[WO_SIDE_A];
  }
}

static int compare_largest_change_first(gconstpointer a, gconstpointer b, gpointer unused)
{
  return WO_COMPARE(ABS(((const WoDiffRow *)b)->change), ABS(((const WoDiffRow *)a)->change));
}

WoDiff *wo_diff_new(const WoFacts *a, WoMoment moment_a, const WoFacts *b, WoMoment moment_b,
                    WoAttributeId attribute)
{
  WoDiff *self = g_new(WoDiff, 1);
  *self = (WoDiff){attribute, {a, b}, {a->sites->device, b->sites->device}, {moment_a, moment_b}};

  g_autofree WoSiteId *partners = NULL;
  if (attribute == WO_BY_SITE && !wo_diff_is_of_one_run(self)) {
    g_autoptr(GHashTable) files = pair_files(a->sites, b->sites);
    partners = wo_line_pairs_find(a->sites, b->sites, files);
  }
  g_auto(WoInterner) names = {0};
  add_side(self, WO_SIDE_A, &names, partners);
  add_side(self, WO_SIDE_B, &names, NULL);
  g_qsort_with_data(self->rows.data, (int)self->rows.len, sizeof(WoDiffRow),
                    compare_largest_change_first, NULL);
  return self;
}

void wo_diff_free(WoDiff *self)
{
  wo_vector_clear(&self->rows);
  g_free(self);
}

guint32 wo_diff_find_row(const WoDiff *self, const WoDiffRow *like)
{
  for (guint32 i = 0; i < self->rows.len; i++) {
    const WoDiffRow *row = &self->rows.data[i];
    WoSide side = wo_diff_is_of_one_run(self) ? like->side : row->side;
    if (row->keys[row->side] == like->keys[side])
      return i;
  }
  return WO_NONE;
}

void wo_diff_list_blocks(const WoDiff *self, const WoDiffRow *row, WoSide side,
                         WoIndexVector *allocations)
{
  WoMoment moment = self->moments[side];
  WoQuery query = {.first = moment,
                   .last = moment,
                   .by = {self->attribute},
                   .n_attributes = 1,
                   .lists_members = TRUE};
  g_autoptr(WoGroups) groups = wo_query_run(self->facts[side], &query);
  for (gsize i = 0; i < groups->groups.len; i++) {
    const WoGroup *group = &groups->groups.data[i];
    for (guint32 j = 0; group->key == row->keys[side] && j < group->count; j++)
      wo_vector_push(allocations, groups->members.data[group->first_member + j]);
  }
}
