/* The levels above the stacks have PyTorch's names: stream_0, seg_1234, active_allocated. */
#include "export/memory-viz/wo-memory-viz.h"

#include "plot/flame/wo-flame-builder.h"

#include <glib/gi18n.h>
#include <string.h>

/* Nodes are told apart by their labels, so that two snapshots can share a tree. */
typedef struct {
  WoFlameBuilder *builder;
  WoInterner labels;
  WoInterner headings;
  WoIndexVector heading_captions;

  /* Of the snapshot being added. */
  const WoSymbols *symbols;
  guint8 *frame_kinds;
  guint32 *frame_captions;
} Tree;

static guint32 add_caption(Tree *self, const char *text, WoFrameId frame)
{
  g_autofree char *printable = wo_text_printable(text);
  WoFlameCaption caption = {
      .label = printable,
      .frame = frame,
      .kind = frame != WO_NONE ? self->frame_kinds[frame] : WO_FRAME_NATIVE,
      .identity = wo_interner_add(&self->labels, printable, strlen(printable)),
  };
  return wo_flame_builder_add_caption(self->builder, caption);
}

static guint32 ensure_heading(Tree *self, guint32 parent, const char *text)
{
  guint32 heading = wo_interner_add(&self->headings, text, strlen(text));
  if (heading == self->heading_captions.len)
    wo_vector_push(&self->heading_captions, add_caption(self, text, WO_NONE));
  return wo_flame_builder_ensure_child(self->builder, parent, self->heading_captions.data[heading]);
}

static guint32 ensure_numbered(Tree *self, guint32 parent, const char *prefix, guint64 number)
{
  g_autofree char *text = g_strdup_printf("%s_%" G_GUINT64_FORMAT, prefix, number);
  return ensure_heading(self, parent, text);
}

static guint32 ensure_caption(Tree *self, WoFrameId id)
{
  if (self->frame_captions[id] == WO_NONE) {
    const WoFrame *frame = wo_symbols_frame(self->symbols, id);
    const char *file = wo_text_basename(wo_symbols_text(self->symbols, frame->filename));
    const char *name = wo_symbols_text(self->symbols, frame->name);
    g_autofree char *text =
        frame->line > 0 ? wo_text_name_line(file, frame->line, name) : g_strdup(name);
    self->frame_captions[id] = add_caption(self, text, id);
  }
  return self->frame_captions[id];
}

static guint32 ensure_stack(Tree *self, guint32 parent, WoStackId id)
{
  WoStack stack = wo_symbols_stack(self->symbols, id);
  if (stack.depth == 0)
    return ensure_heading(self, parent, _("No Python frames"));
  for (guint32 i = stack.depth; i-- > 0;) {
    WoFrameId frame = stack.frames[i];
    if (self->frame_kinds[frame] != WO_FRAME_PLUMBING)
      parent = wo_flame_builder_ensure_child(self->builder, parent, ensure_caption(self, frame));
  }
  return parent;
}

static void add_bytes(Tree *self, guint32 node, gint64 bytes)
{
  wo_flame_builder_add_bytes(self->builder, node, bytes, WO_NONE);
}

static void add_block(Tree *self, guint32 parent, const WoBlock *block)
{
  if (!wo_flame_builder_has_room(self->builder))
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
  if (!wo_flame_builder_has_room(self->builder))
    return;
  guint64 stream = wo_symbols_context(self->symbols, segment->context)->stream;
  parent = ensure_numbered(self, parent, "stream", stream);
  if (by_segment)
    parent = ensure_numbered(self, parent, "seg", segment->address);
  for (gsize i = 0; i < segment->n_blocks; i++)
    add_block(self, parent, &device->final_blocks.data[segment->first_block + i]);
}

static void use_symbols(Tree *self, const WoSymbols *symbols)
{
  g_free(self->frame_kinds);
  g_free(self->frame_captions);
  self->symbols = symbols;
  self->frame_kinds = wo_frames_classify_all(symbols, NULL);
  self->frame_captions = g_new(guint32, wo_interner_count(&symbols->frames));
  for (WoFrameId id = 0; id < wo_interner_count(&symbols->frames); id++)
    self->frame_captions[id] = WO_NONE;
}

static WoFlame *finish_tree(Tree *self)
{
  wo_interner_clear(&self->labels);
  wo_interner_clear(&self->headings);
  wo_vector_clear(&self->heading_captions);
  g_free(self->frame_kinds);
  g_free(self->frame_captions);
  return wo_flame_builder_finish(self->builder);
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
  Tree tree = {wo_flame_builder_new(_("All reserved memory"))};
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
  Tree tree = {wo_flame_builder_new(_("All segments that differ"))};
  add_unmatched(&tree, "only_before", before, after, listing);
  add_unmatched(&tree, "only_after", after, before, listing);
  return finish_tree(&tree);
}
