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

/* A line goes by its site in B, or in A if only A has it. Other sites go by their names. */
static guint32 find_row(WoInterner *keys, const WoSite *site, WoSiteId id, const WoSiteId *partners)
{
  g_autofree char *key = NULL;
  if (site->file == NULL)
    key = g_strdup_printf("%d %s", site->kind, site->function != NULL ? site->function : "");
  else if (partners != NULL && partners[id] == WO_NONE)
    key = g_strdup_printf("A %u", id);
  else
    key = g_strdup_printf("B %u", partners != NULL ? partners[id] : id);
  return wo_interner_add(keys, key, strlen(key));
}

static void add_side(WoDiff *self, WoSide side, const WoSites *sites, WoInterner *keys,
                     const WoSiteId *partners)
{
  g_autoptr(WoGroups) blame = wo_query_sites_at(sites, self->moments[side]);
  self->moments[side] = blame->moment;
  self->totals[side] = blame->total;
  for (gsize i = 0; i < blame->groups.len; i++) {
    const WoGroup *group = &blame->groups.data[i];
    const WoSite *site = wo_sites_get(sites, group->key);
    guint32 position = find_row(keys, site, group->key, partners);
    if (position == self->rows.len)
      wo_vector_push(&self->rows, (WoDiffRow){.sites = {WO_NONE, WO_NONE}});

    g_assert(self->rows.data != NULL);
    WoDiffRow *row = &self->rows.data[position];
    row->site = site;
    row->sites[side] = group->key;
    row->bytes[side] += group->bytes;
    row->counts[side] += group->count;
    row->change = row->bytes[WO_SIDE_B] - row->bytes[WO_SIDE_A];
  }
}

static int compare_largest_change_first(gconstpointer a, gconstpointer b, gpointer unused)
{
  return WO_COMPARE(ABS(((const WoDiffRow *)b)->change), ABS(((const WoDiffRow *)a)->change));
}

WoDiff *wo_diff_new(const WoSites *a, WoMoment moment_a, const WoSites *b, WoMoment moment_b)
{
  WoDiff *self = g_new0(WoDiff, 1);
  self->devices[WO_SIDE_A] = a->device;
  self->devices[WO_SIDE_B] = b->device;
  self->moments[WO_SIDE_A] = moment_a;
  self->moments[WO_SIDE_B] = moment_b;

  g_autoptr(GHashTable) files = pair_files(a, b);
  g_autofree WoSiteId *partners = wo_line_pairs_find(a, b, files);
  g_auto(WoInterner) keys = {0};
  add_side(self, WO_SIDE_A, a, &keys, partners);
  add_side(self, WO_SIDE_B, b, &keys, NULL);
  g_qsort_with_data(self->rows.data, (int)self->rows.len, sizeof(WoDiffRow),
                    compare_largest_change_first, NULL);
  return self;
}

void wo_diff_free(WoDiff *self)
{
  wo_vector_clear(&self->rows);
  g_free(self);
}
