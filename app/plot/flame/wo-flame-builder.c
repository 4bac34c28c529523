/* Nodes are numbered as they are made. Most follow their parent directly, and need no more than
 * their caption; only the others, the branches, are in a table. */
#include "plot/flame/wo-flame-builder.h"

#include "base/wo-address-table.h"
#include "base/wo-sort.h"

/* So many nodes inside chains take no more memory than the budget reckons for one node. */
#define CHAINED_NODES_PER_NODE 24

enum {
  IS_BRANCH = 1 << 0,
  ENDS_CHAIN = 1 << 1, /* it has a branch or bytes of its own */
};

typedef struct {
  guint32 node;
  guint32 allocation;
  gint64 bytes;
} Part;

struct WoFlameBuilder {
  WoFlame *flame;
  WO_VECTOR(guint8) flags;      /* for each node */
  WoAddressTable branches;      /* parent and identity -> node */
  WoIndexVector branch_parents; /* in the order of the branches */
  WO_VECTOR(Part) parts;
};

guint32 wo_flame_builder_add_caption(WoFlameBuilder *self, WoFlameCaption caption)
{
  caption.label = g_string_chunk_insert(self->flame->labels, caption.label);
  wo_vector_push(&self->flame->captions, caption);
  return (guint32)self->flame->captions.len - 1;
}

static guint32 add_node(WoFlameBuilder *self, guint32 caption, guint8 flags)
{
  WoFlame *flame = self->flame;
  const WoFlameCaption *shown = &flame->captions.data[caption];
  flame->has_native_frames |= shown->frame != WO_NONE && shown->kind >= WO_FRAME_NATIVE;
  wo_vector_push(&flame->node_captions, caption);
  wo_vector_push(&self->flags, flags);
  return flame->n_nodes++;
}

WoFlameBuilder *wo_flame_builder_new(const char *root_label)
{
  WoFlameBuilder *self = g_new0(WoFlameBuilder, 1);
  self->flame = g_new0(WoFlame, 1);
  self->flame->labels = g_string_chunk_new(4096);
  WoFlameCaption root = {root_label, WO_NONE, WO_FRAME_NATIVE, WO_NONE};
  add_node(self, wo_flame_builder_add_caption(self, root), 0);
  return self;
}

guint32 wo_flame_builder_ensure_child(WoFlameBuilder *self, guint32 parent, guint32 caption)
{
  const WoFlame *flame = self->flame;
  guint32 next = parent + 1;
  if (next == flame->n_nodes)
    return add_node(self, caption, 0);
  guint32 identity = flame->captions.data[caption].identity;
  if (!(self->flags.data[next] & IS_BRANCH) &&
      flame->captions.data[flame->node_captions.data[next]].identity == identity)
    return next;

  guint64 key = (guint64)parent << 32 | identity;
  guint32 child = wo_address_table_get(&self->branches, key);
  if (child == WO_NONE) {
    child = add_node(self, caption, IS_BRANCH);
    wo_address_table_put(&self->branches, key, child);
    wo_vector_push(&self->branch_parents, parent);
    self->flags.data[parent] |= ENDS_CHAIN;
  }
  return child;
}

void wo_flame_builder_add_bytes(WoFlameBuilder *self, guint32 node, gint64 bytes,
                                guint32 allocation)
{
  self->flags.data[node] |= ENDS_CHAIN;
  wo_vector_push(&self->parts, (Part){node, allocation, bytes});
}

gboolean wo_flame_builder_has_room(WoFlameBuilder *self)
{
  /* A branch begins one chain and may cut another. */
  gsize n_nodes = 2 * self->branch_parents.len +
                  (self->flame->n_nodes + 2 * self->parts.len) / CHAINED_NODES_PER_NODE;
  return wo_node_budget_allows(&self->flame->budget, n_nodes);
}

/* A chain before the tree is put in order. A parent's comes before its children's. */
typedef struct {
  WoFlameChain chain;
  guint32 length;
  guint32 parent; /* among the drafts */
  /* Where its next child goes. */
  guint32 next_node;
  guint32 next_allocation;
  gint64 next_offset;
} Draft;

typedef struct {
  WO_VECTOR(Draft) drafts;
  WoIndexVector starts; /* each one's first node */
} Drafts;

static guint32 find_draft(const Drafts *self, guint32 node)
{
  return (guint32)wo_count_at_most(self->starts.data, self->starts.len, node) - 1;
}

static void cut_into_chains(const WoFlameBuilder *builder, Drafts *self)
{
  const guint8 *flags = builder->flags.data;
  gsize n_branches = 0;
  for (guint32 node = 0; node < builder->flame->n_nodes; node++) {
    if (node == 0 || (flags[node] & IS_BRANCH) || (flags[node - 1] & ENDS_CHAIN)) {
      guint32 parent = (guint32)self->drafts.len - 1;
      if (flags[node] & IS_BRANCH)
        parent = find_draft(self, builder->branch_parents.data[n_branches++]);
      wo_vector_push(&self->drafts, (Draft){{.first_caption = node}, .parent = parent});
      wo_vector_push(&self->starts, node);
    }
    wo_vector_last(&self->drafts)->length++;
  }
}

/* From here on, a part names its draft instead of its node. */
static void add_up(WoFlameBuilder *builder, Drafts *self)
{
  for (gsize i = 0; i < builder->parts.len; i++) {
    Part *part = &builder->parts.data[i];
    part->node = find_draft(self, part->node);
    WoFlameChain *chain = &self->drafts.data[part->node].chain;
    chain->bytes += part->bytes;
    chain->n_allocations += part->allocation != WO_NONE;
  }
  for (gsize i = self->drafts.len; i-- > 0;) {
    Draft *draft = &self->drafts.data[i];
    draft->chain.n_descendants += draft->length - 1;
    if (i == 0)
      break;
    WoFlameChain *parent = &self->drafts.data[draft->parent].chain;
    parent->bytes += draft->chain.bytes;
    parent->n_allocations += draft->chain.n_allocations;
    parent->n_descendants += draft->chain.n_descendants + 1;
  }
}

static void place_below(Draft *draft, Draft *parent)
{
  WoFlameChain *chain = &draft->chain;
  chain->first_node = parent->next_node;
  chain->parent = parent->chain.first_node + parent->length - 1;
  chain->depth = parent->chain.depth + parent->length;
  chain->offset = parent->next_offset;
  chain->first_allocation = parent->next_allocation;
  parent->next_node += chain->n_descendants + 1;
  parent->next_offset += chain->bytes;
  parent->next_allocation += chain->n_allocations;
}

/* A stable sort by size puts larger siblings first, and still each parent before its children. */
static void place_chains(Drafts *self)
{
  Draft *drafts = self->drafts.data;
  g_autofree WoSortItem *order = wo_new_large(WoSortItem, self->drafts.len);
  for (guint32 i = 0; i < self->drafts.len; i++)
    order[i] = (WoSortItem){(guint64)(drafts[0].chain.bytes - drafts[i].chain.bytes), i};
  wo_sort_items(order, self->drafts.len);

  drafts[0].chain.parent = WO_NONE;
  drafts[0].next_node = drafts[0].length;
  for (gsize i = 1; i < self->drafts.len; i++) {
    Draft *draft = &drafts[order[i].index];
    place_below(draft, &drafts[draft->parent]);
    draft->next_node = draft->chain.first_node + draft->length;
    draft->next_offset = draft->chain.offset;
    draft->next_allocation = draft->chain.first_allocation;
  }
}

static void list_allocations(const WoFlameBuilder *builder, Drafts *self)
{
  WoIndexVector *allocations = &builder->flame->allocations;
  gsize count = self->drafts.data[0].chain.n_allocations;
  wo_vector_reserve(allocations, count + 1);
  allocations->len = count;
  for (gsize i = 0; i < builder->parts.len; i++) {
    const Part *part = &builder->parts.data[i];
    if (part->allocation != WO_NONE)
      allocations->data[self->drafts.data[part->node].next_allocation++] = part->allocation;
  }
}

static void list_chains(WoFlame *flame, const Drafts *self)
{
  g_autofree WoSortItem *order = wo_new_large(WoSortItem, self->drafts.len);
  for (guint32 i = 0; i < self->drafts.len; i++)
    order[i] = (WoSortItem){self->drafts.data[i].chain.first_node, i};
  wo_sort_items(order, self->drafts.len);
  for (gsize i = 0; i < self->drafts.len; i++) {
    const WoFlameChain *chain = &self->drafts.data[order[i].index].chain;
    wo_vector_push(&flame->chains, *chain);
    wo_vector_push(&flame->chain_starts, chain->first_node);
  }
}

WoFlame *wo_flame_builder_finish(WoFlameBuilder *self)
{
  WoFlame *flame = self->flame;
  Drafts drafts = {0};
  wo_address_table_clear(&self->branches);
  cut_into_chains(self, &drafts);
  g_assert(drafts.drafts.len > 0);
  add_up(self, &drafts);
  place_chains(&drafts);
  list_allocations(self, &drafts);
  list_chains(flame, &drafts);

  wo_vector_clear(&drafts.drafts);
  wo_vector_clear(&drafts.starts);
  wo_vector_clear(&self->flags);
  wo_vector_clear(&self->branch_parents);
  wo_vector_clear(&self->parts);
  g_free(self);
  return flame;
}
