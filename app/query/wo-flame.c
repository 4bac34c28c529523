#include "query/wo-flame.h"

#include "base/wo-address-table.h"
#include "base/wo-memory.h"
#include "base/wo-sort.h"

#include <glib/gi18n.h>
#include <string.h>

/* Marks a site where a frame's number would be. */
#define SITE_BIT (1U << 31)
/* A builder's tables, which double, and then the sorted and the finished tree. */
#define BYTES_PER_NODE 256

/* A node before the tree is laid out. A parent comes before its children. */
typedef struct {
  guint32 parent;
  guint32 name; /* a frame, or a site with SITE_BIT */
  gint64 bytes;
  guint32 n_allocations;
  guint32 n_descendants;
  guint32 position; /* in the finished tree */
  /* Where its next child goes. */
  guint32 next_position;
  guint32 next_allocation;
  gint64 next_offset;
} Branch;

typedef struct {
  const WoSites *sites;
  WO_VECTOR(Branch) branches;
  WoAddressTable children; /* parent and name -> branch */
  WoAddressTable leaves;   /* stack and site -> branch */
  GHashTable *labels;      /* frame -> text */
} Builder;

static guint64 pair(guint32 high, guint32 low)
{
  return (guint64)high << 32 | low;
}

static guint32 ensure_child(Builder *self, guint32 parent, guint32 name)
{
  guint32 child = wo_address_table_get(&self->children, pair(parent, name));
  if (child == WO_NONE) {
    child = (guint32)self->branches.len;
    wo_address_table_put(&self->children, pair(parent, name), child);
    wo_vector_push(&self->branches, (Branch){parent, name});
  }
  return child;
}

static guint32 add_path(Builder *self, WoStackId id, WoSiteId site)
{
  WoStack stack = wo_symbols_stack(self->sites->device->symbols, id);
  WoSiteKind kind = wo_sites_get(self->sites, site)->kind;
  gboolean site_is_in_stack = kind == WO_SITE_LINE || kind == WO_SITE_LIBRARY_LINE;

  guint32 branch = site_is_in_stack ? 0 : ensure_child(self, 0, site | SITE_BIT);
  for (guint32 i = stack.depth; i-- > 0;) {
    if (self->sites->frame_kinds[stack.frames[i]] != WO_FRAME_PLUMBING)
      branch = ensure_child(self, branch, stack.frames[i]);
  }
  return branch;
}

static guint32 add_allocation(Builder *self, guint32 index)
{
  const WoExtent *extent = &self->sites->device->allocations.extents.data[index];
  WoSiteId site = self->sites->of_allocation[index];
  guint32 leaf = wo_address_table_get(&self->leaves, pair(extent->stack, site));
  if (leaf == WO_NONE) {
    leaf = add_path(self, extent->stack, site);
    wo_address_table_put(&self->leaves, pair(extent->stack, site), leaf);
  }
  self->branches.data[leaf].bytes += extent->size;
  self->branches.data[leaf].n_allocations++;
  return leaf;
}

static void sum_upwards(Builder *self)
{
  for (gsize i = self->branches.len - 1; i > 0; i--) {
    const Branch *child = &self->branches.data[i];
    Branch *parent = &self->branches.data[child->parent];
    parent->bytes += child->bytes;
    parent->n_allocations += child->n_allocations;
    parent->n_descendants += child->n_descendants + 1;
  }
}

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

static void place_branch(Builder *self, WoFlame *flame, Branch *branch)
{
  Branch *parent = &self->branches.data[branch->parent];
  gboolean is_site = (branch->name & SITE_BIT) != 0;
  WoFlameNode node = {
      .parent = parent->position,
      .depth = flame->nodes.data[parent->position].depth + 1,
      .n_descendants = branch->n_descendants,
      .offset = parent->next_offset,
      .bytes = branch->bytes,
      .label = is_site ? wo_sites_get(self->sites, branch->name & ~SITE_BIT)->label
                       : label_frame(self, flame, branch->name),
      .frame = is_site ? WO_NONE : branch->name,
      .kind = is_site ? WO_FRAME_NATIVE : self->sites->frame_kinds[branch->name],
      .first_allocation = parent->next_allocation,
      .n_allocations = branch->n_allocations,
  };
  branch->position = parent->next_position;
  branch->next_position = branch->position + 1;
  branch->next_offset = node.offset;
  branch->next_allocation = node.first_allocation;

  parent->next_position += branch->n_descendants + 1;
  parent->next_offset += branch->bytes;
  parent->next_allocation += branch->n_allocations;
  flame->nodes.data[branch->position] = node;
  flame->max_depth = MAX(flame->max_depth, node.depth);
}

/* A stable sort by size puts larger siblings first, and still each parent before its children. */
static void lay_out(Builder *self, WoFlame *flame)
{
  gsize count = self->branches.len;
  g_autofree WoSortItem *order = wo_new_large(WoSortItem, count);
  for (guint32 i = 0; i < count; i++)
    order[i] =
        (WoSortItem){(guint64)(self->branches.data[0].bytes - self->branches.data[i].bytes), i};
  wo_sort_items(order, count);

  const Branch *root = &self->branches.data[0];
  wo_vector_reserve(&flame->nodes, count);
  g_assert(flame->nodes.data != NULL);
  flame->nodes.len = count;
  flame->nodes.data[0] = (WoFlameNode){
      .parent = WO_NONE,
      .n_descendants = root->n_descendants,
      .bytes = root->bytes,
      .label = _("All live memory"),
      .frame = WO_NONE,
      .kind = WO_FRAME_NATIVE,
      .n_allocations = root->n_allocations,
  };
  for (gsize i = 1; i < count; i++)
    place_branch(self, flame, &self->branches.data[order[i].index]);
}

gboolean wo_flame_may_grow(WoFlame *self, gsize n_nodes)
{
  if (!self->is_partial && n_nodes > self->n_affordable) {
    self->n_affordable = n_nodes + n_nodes / 4;
    self->is_partial = !wo_memory_require(self->n_affordable * BYTES_PER_NODE, NULL);
  }
  return !self->is_partial;
}

static WoFlame *build(const WoSites *sites, WoMoment moment, gsize n_affordable)
{
  WoFlame *self = g_new0(WoFlame, 1);
  self->n_affordable = n_affordable;
  self->moment = MIN(moment, wo_device_last_moment(sites->device));
  self->labels = g_string_chunk_new(4096);

  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(&sites->device->allocations, self->moment, self->moment, &alive);
  g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
  Builder builder = {sites, .labels = labels};
  wo_vector_push(&builder.branches, (Branch){WO_NONE, .next_position = 1});

  g_autofree guint32 *leaves = wo_new_large(guint32, alive.len);
  gsize n_added = 0;
  for (; n_added < alive.len && wo_flame_may_grow(self, builder.branches.len); n_added++)
    leaves[n_added] = add_allocation(&builder, alive.data[n_added]);
  sum_upwards(&builder);
  lay_out(&builder, self);

  /* A node's own allocations come after its children's. */
  wo_vector_reserve(&self->allocations, n_added);
  self->allocations.len = n_added;
  for (gsize i = 0; i < n_added; i++)
    self->allocations.data[builder.branches.data[leaves[i]].next_allocation++] = alive.data[i];

  wo_vector_clear(&builder.branches);
  wo_address_table_clear(&builder.children);
  wo_address_table_clear(&builder.leaves);
  return self;
}

WoFlame *wo_flame_new(const WoSites *sites, WoMoment moment)
{
  return build(sites, moment, G_MAXSIZE);
}

WoFlame *wo_flame_try_new(const WoSites *sites, WoMoment moment)
{
  return build(sites, moment, 0);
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
