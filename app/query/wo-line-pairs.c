/* A snapshot holds no source text. But an edit keeps a function's lines in order, moves most of a
 * file's lines by the same amount, and leaves most of them making tensors of the same size. */
#include "query/wo-line-pairs.h"

#include "base/wo-sort.h"

#include <string.h>

/* Aligning costs the product of two functions' numbers of lines. */
#define MAX_ALIGNED_LINES 256
#define SAME_SIZE_SCORE 2
#define SAME_PLACE_SCORE 1

typedef struct {
  const char *file; /* as run B has it */
  const WoSite *site;
  WoSiteId id;
  gint64 size; /* of its first allocation, or 0 */
} Line;

typedef WO_VECTOR(Line) LineVector;

/* One function's lines in both runs, ascending. */
typedef struct {
  const Line *a;
  const Line *b;
  gsize n_a;
  gsize n_b;
} Function;

typedef WO_VECTOR(Function) FunctionVector;

static int compare_functions(const Line *a, const Line *b)
{
  int order = strcmp(a->file, b->file);
  if (order == 0)
    order = g_strcmp0(a->site->function, b->site->function);
  return order != 0 ? order : WO_COMPARE(a->site->kind, b->site->kind);
}

static int compare_lines(gconstpointer a, gconstpointer b, gpointer unused)
{
  int order = compare_functions(a, b);
  return order != 0 ? order
                    : WO_COMPARE(((const Line *)a)->site->line, ((const Line *)b)->site->line);
}

static void list_lines(const WoSites *sites, GHashTable *files, LineVector *lines)
{
  const WoTimeline *extents = &sites->device->allocations;
  g_autofree gint64 *sizes = g_new0(gint64, sites->sites.len + 1);
  for (gsize i = extents->extents.len; i-- > 0;)
    sizes[wo_sites_get(sites, sites->of_allocation[i])->without_library] =
        wo_timeline_get(extents, i).size;

  for (WoSiteId id = 0; id < sites->sites.len; id++) {
    const WoSite *site = wo_sites_get(sites, id);
    const char *file = site->without_library == id ? site->file : NULL;
    if (file != NULL && files != NULL)
      file = g_hash_table_lookup(files, file);
    if (file != NULL)
      wo_vector_push(lines, (Line){file, site, id, sizes[id]});
  }
  g_qsort_with_data(lines->data, (int)lines->len, sizeof(Line), compare_lines, NULL);
}

static gsize count_in_function(const LineVector *lines, gsize first)
{
  gsize end = first + 1;
  while (end < lines->len && compare_functions(&lines->data[first], &lines->data[end]) == 0)
    end++;
  return end - first;
}

static void list_shared_functions(const LineVector *a, const LineVector *b,
                                  FunctionVector *functions)
{
  for (gsize i = 0, j = 0; i < a->len && j < b->len;) {
    int order = compare_functions(&a->data[i], &b->data[j]);
    gsize n_a = order <= 0 ? count_in_function(a, i) : 0;
    gsize n_b = order >= 0 ? count_in_function(b, j) : 0;
    if (order == 0)
      wo_vector_push(functions, (Function){&a->data[i], &b->data[j], n_a, n_b});
    i += n_a;
    j += n_b;
  }
}

static gint64 shift_of(const Line *a, const Line *b)
{
  return MAX(b->site->line, 0) - MAX(a->site->line, 0);
}

/* By how much most of the file's moved lines have moved; 0 unless two of them agree. */
static gint64 find_usual_shift(const Function *functions, gsize count)
{
  g_auto(WoInterner) shifts = {0};
  g_auto(WoIndexVector) votes = {0};
  guint32 most_votes = 1;
  gint64 usual = 0;
  for (const Function *function = functions; function < functions + count; function++) {
    for (gsize i = 0; function->n_a == function->n_b && i < function->n_a; i++) {
      gint64 shift = shift_of(&function->a[i], &function->b[i]);
      guint32 position = wo_interner_add(&shifts, &shift, sizeof shift);
      if (position == votes.len)
        wo_vector_push(&votes, 0);
      g_assert(votes.data != NULL);
      if (shift != 0 && ++votes.data[position] > most_votes) {
        most_votes = votes.data[position];
        usual = shift;
      }
    }
  }
  return usual;
}

static guint32 score(const Line *a, const Line *b, gint64 usual_shift)
{
  gboolean is_in_place = shift_of(a, b) == 0 || shift_of(a, b) == usual_shift;
  return SAME_SIZE_SCORE * (a->size > 0 && a->size == b->size) + SAME_PLACE_SCORE * is_in_place;
}

/* The pairs in order with the highest score, as in a longest common subsequence. */
static void align(const Function *self, gint64 usual_shift, WoSiteId *partners)
{
  gsize width = self->n_b + 1;
  g_autofree guint32 *best = g_new0(guint32, (self->n_a + 1) * width);
  for (gsize i = self->n_a; i-- > 0;) {
    for (gsize j = self->n_b; j-- > 0;) {
      guint32 *cell = &best[i * width + j];
      guint32 paired = cell[width + 1] + score(&self->a[i], &self->b[j], usual_shift);
      *cell = MAX(paired, MAX(cell[1], cell[width]));
    }
  }
  for (gsize i = 0, j = 0; i < self->n_a && j < self->n_b;) {
    const guint32 *cell = &best[i * width + j];
    guint32 gain = score(&self->a[i], &self->b[j], usual_shift);
    if (gain > 0 && *cell == cell[width + 1] + gain)
      partners[self->a[i++].id] = self->b[j++].id;
    else if (*cell == cell[width])
      i++;
    else
      j++;
  }
}

static void pair_by_number(const Function *self, WoSiteId *partners)
{
  for (gsize i = 0, j = 0; i < self->n_a && j < self->n_b;) {
    gint64 shift = shift_of(&self->a[i], &self->b[j]);
    if (shift == 0)
      partners[self->a[i].id] = self->b[j].id;
    i += shift >= 0;
    j += shift <= 0;
  }
}

static gboolean is_unedited(const Function *self)
{
  gboolean is_same = self->n_a == self->n_b;
  for (gsize i = 0; is_same && i < self->n_a; i++)
    is_same = shift_of(&self->a[i], &self->b[i]) == 0;
  return is_same;
}

static void pair_in_file(const Function *functions, gsize count, WoSiteId *partners)
{
  gint64 usual_shift = find_usual_shift(functions, count);
  for (const Function *function = functions; function < functions + count; function++) {
    if (is_unedited(function) || MAX(function->n_a, function->n_b) > MAX_ALIGNED_LINES)
      pair_by_number(function, partners);
    else
      align(function, usual_shift, partners);
  }
}

WoSiteId *wo_line_pairs_find(const WoSites *a, const WoSites *b, GHashTable *files)
{
  WoSiteId *partners = g_new(WoSiteId, a->sites.len + 1);
  for (gsize i = 0; i < a->sites.len; i++)
    partners[i] = WO_NONE;

  LineVector lines_a = {0};
  LineVector lines_b = {0};
  FunctionVector functions = {0};
  list_lines(a, files, &lines_a);
  list_lines(b, NULL, &lines_b);
  list_shared_functions(&lines_a, &lines_b, &functions);
  for (gsize first = 0, end = 1; first < functions.len; first = end++) {
    const char *file = functions.data[first].b->file;
    while (end < functions.len && g_str_equal(functions.data[end].b->file, file))
      end++;
    pair_in_file(functions.data + first, end - first, partners);
  }
  wo_vector_clear(&functions);
  wo_vector_clear(&lines_a);
  wo_vector_clear(&lines_b);
  return partners;
}
