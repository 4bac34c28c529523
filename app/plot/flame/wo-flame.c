#include "plot/flame/wo-flame.h"

#include "base/wo-sort.h"
#include "explain/wo-labels.h"
#include "explain/wo-period-account.h"

#include <glib/gi18n.h>
#include <string.h>

typedef struct {
  const WoSites *sites;
  GHashTable *labels; /* frame -> text */
} Builder;

/* A C++ function without its parameters, which can run to thousands of characters. */
static char *shorten_native_name(const char *name)
{
  const char *end = strchr(name, '(');
  while (end != NULL && g_str_has_prefix(end, "(anonymous"))
    end = strchr(end + 1, '(');
  return end != NULL && end > name ? g_strndup(name, (gsize)(end - name)) : g_strdup(name);
}

static const char *label_frame(Builder *self, WoFlame *flame, WoFrameId id)
{
  char *label = g_hash_table_lookup(self->labels, GUINT_TO_POINTER(id));
  if (label != NULL)
    return label;

  const WoSymbols *symbols = self->sites->device->symbols;
  const WoFrame *frame = wo_symbols_frame(symbols, id);
  const char *name = wo_symbols_text(symbols, frame->name);
  const char *file = wo_text_basename(wo_symbols_text(symbols, frame->filename));
  g_autofree char *text =
      self->sites->frame_kinds[id] == WO_FRAME_NATIVE
          ? shorten_native_name(name)
          : g_strdup_printf("%s:%" G_GINT64_FORMAT " %s", file, MAX(frame->line, 0), name);
  g_autofree char *printable = wo_text_printable(text);
  label = g_string_chunk_insert(flame->labels, printable);
  g_hash_table_insert(self->labels, GUINT_TO_POINTER(id), label);
  return label;
}

/* A node follows its parent, or the last descendant of the sibling before it. */
static gint64 find_offset(const WoFlame *flame, guint32 parent)
{
  guint32 before = (guint32)flame->nodes.len - 1;
  if (before == parent)
    return flame->nodes.data[parent].offset;
  while (flame->nodes.data[before].parent != parent)
    before = flame->nodes.data[before].parent;
  return flame->nodes.data[before].offset + flame->nodes.data[before].bytes;
}

static void add_group(Builder *self, WoFlame *flame, const WoGroup *group)
{
  guint32 parent = group->parent != WO_NONE ? group->parent + 1 : 0;
  gboolean is_site = group->attribute == WO_BY_SITE;
  WoFlameNode node = {
      .parent = parent,
      .depth = flame->nodes.data[parent].depth + 1,
      .n_descendants = group->n_descendants,
      .offset = find_offset(flame, parent),
      .bytes = group->bytes,
      .label = is_site ? wo_site_label(wo_sites_get(self->sites, group->key))
                       : label_frame(self, flame, group->key),
      .frame = is_site ? WO_NONE : group->key,
      .kind = is_site ? WO_FRAME_NATIVE : self->sites->frame_kinds[group->key],
      .first_allocation = group->first_member,
      .n_allocations = group->count,
  };
  wo_vector_push(&flame->nodes, node);
  flame->max_depth = MAX(flame->max_depth, node.depth);
}

static const char *label_root(WoFlame *self, const WoBlockChoice *blocks)
{
  const char *label = blocks->period.first < blocks->period.last
                          ? wo_measure_meaning(blocks->measure)
                          : _("All live memory");
  if (blocks->mask == NULL)
    return label;
  g_autofree char *filtered = g_strdup_printf(_("%s (filtered)"), label);
  return g_string_chunk_insert(self->labels, filtered);
}

static WoFlame *build(const WoSites *sites, const WoBlockChoice *blocks, gboolean checks_memory)
{
  WoFlame *self = g_new0(WoFlame, 1);
  g_auto(WoIndexVector) allocations = {0};
  wo_block_choice_list(blocks, sites->device, &allocations);
  WoQuery query = {
      .allocations = &allocations,
      .by = {WO_BY_CALLS},
      .n_attributes = 1,
      .lists_members = TRUE,
      .budget = checks_memory ? &self->budget : NULL,
      .folds_calls = TRUE,
  };
  g_autoptr(WoGroups) calls = wo_query_run(&(WoFacts){sites}, &query);
  self->moment = MIN(blocks->period.last, wo_device_last_moment(sites->device));
  self->labels = g_string_chunk_new(4096);
  self->allocations = calls->members;
  calls->members = (WoIndexVector){0};

  wo_vector_reserve(&self->nodes, calls->groups.len + 1);
  wo_vector_push(&self->nodes, (WoFlameNode){
                                   .parent = WO_NONE,
                                   .n_descendants = (guint32)calls->groups.len,
                                   .bytes = calls->total,
                                   .label = label_root(self, blocks),
                                   .frame = WO_NONE,
                                   .kind = WO_FRAME_NATIVE,
                                   .n_allocations = calls->count,
                               });
  g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
  for (gsize i = 0; i < calls->groups.len; i++)
    add_group(&(Builder){sites, labels}, self, &calls->groups.data[i]);
  return self;
}

WoFlame *wo_flame_new(const WoSites *sites, const WoBlockChoice *blocks)
{
  return build(sites, blocks, FALSE);
}

WoFlame *wo_flame_try_new(const WoSites *sites, const WoBlockChoice *blocks)
{
  return build(sites, blocks, TRUE);
}

void wo_flame_free(WoFlame *self)
{
  wo_vector_clear(&self->nodes);
  wo_vector_clear(&self->allocations);
  g_string_chunk_free(self->labels);
  g_free(self);
}

void wo_flame_list_allocations(const WoFlame *self, guint32 node, WoIndexVector *allocations)
{
  const WoFlameNode *chosen = &self->nodes.data[node];
  g_autofree WoSortItem *items = wo_new_large(WoSortItem, chosen->n_allocations);
  for (guint32 i = 0; i < chosen->n_allocations; i++) {
    guint32 index = self->allocations.data[chosen->first_allocation + i];
    items[i] = (WoSortItem){index, index};
  }
  wo_sort_items(items, chosen->n_allocations);
  for (guint32 i = 0; i < chosen->n_allocations; i++)
    wo_vector_push(allocations, items[i].index);
}

guint32 wo_flame_find(const WoFlame *self, guint32 depth, gint64 offset)
{
  for (guint32 i = 0; i < self->nodes.len;) {
    const WoFlameNode *node = &self->nodes.data[i];
    gboolean covers = offset >= node->offset && offset < node->offset + node->bytes;
    if (covers && node->depth == depth)
      return i;
    i += covers ? 1 : node->n_descendants + 1;
  }
  return WO_NONE;
}

static guint32 find_child_like(const WoFlame *self, guint32 parent, const WoFlameNode *model)
{
  guint32 last = parent + self->nodes.data[parent].n_descendants;
  for (guint32 i = parent + 1; i <= last; i += self->nodes.data[i].n_descendants + 1) {
    const WoFlameNode *child = &self->nodes.data[i];
    if (child->frame == model->frame && g_str_equal(child->label, model->label))
      return i;
  }
  return WO_NONE;
}

guint32 wo_flame_match(const WoFlame *self, const WoFlame *other, guint32 node)
{
  g_auto(WoIndexVector) chain = {0};
  for (; node != 0; node = other->nodes.data[node].parent)
    wo_vector_push(&chain, node);

  guint32 match = 0;
  for (gsize i = chain.len; i-- > 0;) {
    guint32 child = find_child_like(self, match, &other->nodes.data[chain.data[i]]);
    if (child == WO_NONE)
      break;
    match = child;
  }
  return match;
}
