/* The levels above the stacks have PyTorch's names: stream_0, seg_1234, active_allocated. */
#include "export/memory-viz/wo-memory-viz.h"

#include "base/wo-address-table.h"
#include "base/wo-sort.h"

#include <glib/gi18n.h>
#include <string.h>

/* Nodes are told apart by their labels, so that two snapshots can share a tree. */
typedef struct {
  WoFlame *flame; /* its nodes are in the order made, until it is finished */
  WoInterner labels;
  WoAddressTable children; /* parent and label -> node */

  /* Of the snapshot being added. */
  const WoSymbols *symbols;
  guint8 *frame_kinds;
  guint32 *frame_labels;
} Tree;

static guint32 add_label(Tree *self, const char *text)
{
  g_autofree char *printable = wo_text_printable(text);
  return wo_interner_add(&self->labels, printable, strlen(printable));
}

static guint32 ensure_child(Tree *self, guint32 parent, guint32 label, WoFrameId frame)
{
  guint64 key = (guint64)parent << 32 | label;
  guint32 child = wo_address_table_get(&self->children, key);
  if (child != WO_NONE)
    return child;
  WoFlameNode node = {
      .parent = parent,
      .depth = self->flame->nodes.data[parent].depth + 1,
      .label =
          g_string_chunk_insert_const(self->flame->labels, wo_interner_get(&self->labels, label)),
      .frame = frame,
      .kind = frame != WO_NONE ? self->frame_kinds[frame] : WO_FRAME_NATIVE,
  };
  child = (guint32)self->flame->nodes.len;
  wo_vector_push(&self->flame->nodes, node);
  wo_address_table_put(&self->children, key, child);
  return child;
}

static guint32 ensure_heading(Tree *self, guint32 parent, const char *text)
{
  return ensure_child(self, parent, add_label(self, text), WO_NONE);
}

static guint32 ensure_numbered(Tree *self, guint32 parent, const char *prefix, guint64 number)
{
  g_autofree char *text = g_strdup_printf("%s_%" G_GUINT64_FORMAT, prefix, number);
  return ensure_heading(self, parent, text);
}

static guint32 label_frame(Tree *self, WoFrameId id)
{
  if (self->frame_labels[id] == WO_NONE) {
    const WoFrame *frame = wo_symbols_frame(self->symbols, id);
    const char *file = wo_text_basename(wo_symbols_text(self->symbols, frame->filename));
    const char *name = wo_symbols_text(self->symbols, frame->name);
    g_autofree char *text =
        frame->line > 0 ? g_strdup_printf("%s:%" G_GINT64_FORMAT " %s", file, frame->line, name)
                        : g_strdup(name);
    self->frame_labels[id] = add_label(self, text);
  }
  return self->frame_labels[id];
}

static guint32 ensure_stack(Tree *self, guint32 parent, WoStackId id)
{
  WoStack stack = wo_symbols_stack(self->symbols, id);
  if (stack.depth == 0)
    return ensure_heading(self, parent, _("No Python frames"));
  for (guint32 i = stack.depth; i-- > 0;) {
    WoFrameId frame = stack.frames[i];
    if (self->frame_kinds[frame] != WO_FRAME_PLUMBING)
      parent = ensure_child(self, parent, label_frame(self, frame), frame);
  }
  return parent;
}

static void add_bytes(Tree *self, guint32 node, gint64 bytes)
{
  self->flame->nodes.data[node].bytes += bytes;
}

static void add_block(Tree *self, guint32 parent, const WoBlock *block)
{
  if (!wo_node_budget_allows(&self->flame->budget, self->flame->nodes.len))
    return;
  guint32 state = ensure_heading(self, parent, wo_block_state_name(block->state));
  if (block->state == WO_BLOCK_INACTIVE) {
    add_bytes(self, state, block->size);
    return;
  }
  gint64 requested = MIN(block->requested, block->size);
  add_bytes(self, ensure_stack(self, state, block->stack), requested);
  if (requested < block->size)
    add_bytes(self, ensure_heading(self, state, _("Rounding")), block->size - requested);
}

static void add_segment(Tree *self, guint32 parent, const WoDevice *device,
                        const WoSegment *segment, gboolean by_segment)
{
  if (!wo_node_budget_allows(&self->flame->budget, self->flame->nodes.len))
    return;
  guint64 stream = wo_symbols_context(self->symbols, segment->context)->stream;
  parent = ensure_numbered(self, parent, "stream", stream);
  if (by_segment)
    parent = ensure_numbered(self, parent, "seg", segment->address);
  for (gsize i = 0; i < segment->n_blocks; i++)
    add_block(self, parent, &device->final_blocks.data[segment->first_block + i]);
}

static void begin_tree(Tree *self, const char *root_label)
{
  *self = (Tree){g_new0(WoFlame, 1)};
  self->flame->labels = g_string_chunk_new(4096);
  wo_vector_push(&self->flame->nodes, (WoFlameNode){.parent = WO_NONE,
                                                    .label = root_label,
                                                    .frame = WO_NONE,
                                                    .kind = WO_FRAME_NATIVE});
}

static void use_symbols(Tree *self, const WoSymbols *symbols)
{
  g_free(self->frame_kinds);
  g_free(self->frame_labels);
  self->symbols = symbols;
  self->frame_kinds = wo_frames_classify_all(symbols, NULL);
  self->frame_labels = g_new(guint32, wo_interner_count(&symbols->frames));
  for (WoFrameId id = 0; id < wo_interner_count(&symbols->frames); id++)
    self->frame_labels[id] = WO_NONE;
}

/* Where a node is in the finished tree, and where its next child goes. */
typedef struct {
  guint32 position;
  guint32 next_position;
  gint64 next_offset;
} Place;

/* A stable sort by size puts larger siblings first, and still each parent before its children. */
static void put_in_order(WoFlame *flame)
{
  gsize count = flame->nodes.len;
  g_autofree WoFlameNode *made = g_memdup2(flame->nodes.data, count * sizeof *made);
  g_autofree WoSortItem *order = g_new(WoSortItem, count);
  for (guint32 i = 0; i < count; i++)
    order[i] = (WoSortItem){(guint64)(made[0].bytes - made[i].bytes), i};
  wo_sort_items(order, count);

  g_autofree Place *places = g_new0(Place, count);
  places[0].next_position = 1;
  for (gsize i = 1; i < count; i++) {
    WoFlameNode node = made[order[i].index];
    Place *parent = &places[node.parent];
    node.parent = parent->position;
    node.offset = parent->next_offset;
    places[order[i].index] = (Place){parent->next_position, parent->next_position + 1, node.offset};
    flame->nodes.data[parent->next_position] = node;
    flame->max_depth = MAX(flame->max_depth, node.depth);
    parent->next_position += node.n_descendants + 1;
    parent->next_offset += node.bytes;
  }
}

static WoFlame *finish_tree(Tree *self)
{
  WoFlameNode *nodes = self->flame->nodes.data;
  for (gsize i = self->flame->nodes.len - 1; i > 0; i--) {
    nodes[nodes[i].parent].bytes += nodes[i].bytes;
    nodes[nodes[i].parent].n_descendants += nodes[i].n_descendants + 1;
  }
  put_in_order(self->flame);

  wo_interner_clear(&self->labels);
  wo_address_table_clear(&self->children);
  g_free(self->frame_kinds);
  g_free(self->frame_labels);
  return self->flame;
}

typedef struct {
  const WoDevice *device;
  const WoSegment *segment;
} GpuSegment;

static GArray *list_segments(const WoSnapshot *snapshot)
{
  GArray *segments = g_array_new(FALSE, FALSE, sizeof(GpuSegment));
  for (gsize d = 0; d < snapshot->devices.len; d++) {
    const WoDevice *device = snapshot->devices.data[d];
    for (gsize i = 0; wo_memory_viz_covers(snapshot, device) && i < device->final_segments.len; i++)
      g_array_append_vals(segments, &(GpuSegment){device, &device->final_segments.data[i]}, 1);
  }
  return segments;
}

WoFlame *wo_memory_viz_flame(const WoSnapshot *snapshot, gboolean by_segment)
{
  Tree tree;
  begin_tree(&tree, _("All reserved memory"));
  use_symbols(&tree, &snapshot->symbols);
  g_autoptr(GArray) segments = list_segments(snapshot);
  for (guint i = 0; i < segments->len; i++) {
    const GpuSegment *item = &g_array_index(segments, GpuSegment, i);
    add_segment(&tree, 0, item->device, item->segment, by_segment);
  }
  return finish_tree(&tree);
}

/* A segment is the same in both when its address and size are. */
static void add_unmatched(Tree *self, const char *side, const WoSnapshot *snapshot,
                          const WoSnapshot *other, GString *listing)
{
  g_auto(WoInterner) known = {0};
  g_autoptr(GArray) others = list_segments(other);
  for (guint i = 0; i < others->len; i++) {
    const WoSegment *segment = g_array_index(others, GpuSegment, i).segment;
    const guint64 key[] = {segment->address, (guint64)segment->size};
    wo_interner_add(&known, key, sizeof key);
  }

  use_symbols(self, &snapshot->symbols);
  g_string_append_printf(listing, "%s = [", side);
  const char *separator = "";
  g_autoptr(GArray) segments = list_segments(snapshot);
  for (guint i = 0; i < segments->len; i++) {
    const GpuSegment *item = &g_array_index(segments, GpuSegment, i);
    const guint64 key[] = {item->segment->address, (guint64)item->segment->size};
    if (wo_interner_find(&known, key, sizeof key) != WO_NONE)
      continue;
    add_segment(self, ensure_heading(self, 0, side), item->device, item->segment, TRUE);
    g_string_append_printf(listing, "%s%" G_GUINT64_FORMAT, separator, key[0]);
    separator = ", ";
  }
  g_string_append(listing, "]\n");
}

WoFlame *wo_memory_viz_compare(const WoSnapshot *before, const WoSnapshot *after, GString *listing)
{
  Tree tree;
  begin_tree(&tree, _("All segments that differ"));
  add_unmatched(&tree, "only_before", before, after, listing);
  add_unmatched(&tree, "only_after", after, before, listing);
  return finish_tree(&tree);
}
