#include "export/wo-excerpt.h"

#include "base/wo-memory.h"
#include "model/wo-pairing.h"
#include "model/wo-reservations.h"

#include <string.h>

#define SMALL_SEGMENT_SIZE (2 * WO_MIB)

/* Symbols are copied when first used, so that nothing of what was cut comes along. Each table gives
 * the number in the copy, or 0. */
typedef struct {
  const WoSymbols *from;
  WoSymbols *to;
  WoRedactor *redactor;
  WoStringId *strings; /* for each kind of text */
  WoFrameId *frames;   /* plus one */
  WoStackId *stacks;
  WoContextId *contexts;
} Copier;

static char *copy_text(const Copier *self, const char *text, WoTextKind kind)
{
  return self->redactor != NULL ? wo_redactor_text(self->redactor, text, kind) : g_strdup(text);
}

static WoStringId copy_string(Copier *self, WoStringId id, WoTextKind kind)
{
  WoStringId *copy = &self->strings[(gsize)id * WO_N_TEXT_KINDS + kind];
  if (id != 0 && *copy == 0) {
    g_autofree char *text = copy_text(self, wo_symbols_text(self->from, id), kind);
    *copy = wo_symbols_add_string(self->to, text, strlen(text));
  }
  return *copy;
}

static WoStringId copy_filename(Copier *self, const WoFrame *frame)
{
  if (self->redactor == NULL)
    return copy_string(self, frame->filename, WO_TEXT_CODE);
  const char *path = wo_redactor_path(self->redactor, wo_symbols_text(self->from, frame->filename),
                                      wo_symbols_text(self->from, frame->name));
  return wo_symbols_add_string(self->to, path, strlen(path));
}

static WoFrameId copy_frame(Copier *self, WoFrameId id)
{
  if (self->frames[id] == 0) {
    WoFrame frame = *wo_symbols_frame(self->from, id);
    frame.filename = copy_filename(self, &frame);
    frame.name = copy_string(self, frame.name, WO_TEXT_CODE);
    frame.fx_op = copy_string(self, frame.fx_op, WO_TEXT_CODE);
    frame.fx_name = copy_string(self, frame.fx_name, WO_TEXT_CODE);
    frame.fx_target = copy_string(self, frame.fx_target, WO_TEXT_CODE);
    frame.fx_trace = copy_string(self, frame.fx_trace, WO_TEXT_CODE);
    self->frames[id] = wo_symbols_add_frame(self->to, &frame) + 1;
  }
  return self->frames[id] - 1;
}

static WoStackId copy_stack(Copier *self, WoStackId id)
{
  if (id <= WO_STACK_EMPTY)
    return id;
  if (self->stacks[id] == 0) {
    WoStack stack = wo_symbols_stack(self->from, id);
    g_autofree WoFrameId *frames = g_new(WoFrameId, stack.depth);
    for (guint32 i = 0; i < stack.depth; i++)
      frames[i] = copy_frame(self, stack.frames[i]);
    self->stacks[id] = wo_symbols_add_stack(self->to, frames, stack.depth);
  }
  return self->stacks[id];
}

static WoContextId copy_context(Copier *self, WoContextId id)
{
  if (id != 0 && self->contexts[id] == 0) {
    WoContext context = *wo_symbols_context(self->from, id);
    for (const WoAttribute *row = wo_attributes; row < wo_attributes + WO_N_ATTRIBUTES; row++) {
      if (wo_attribute_has_field(row))
        wo_context_set_text(&context, row,
                            copy_string(self, wo_context_get_text(&context, row), row->text_kind));
    }
    context.forward_stack = copy_stack(self, context.forward_stack);
    context.unknown_action = copy_string(self, context.unknown_action, WO_TEXT_CODE);
    self->contexts[id] = wo_symbols_add_context(self->to, &context);
  }
  return self->contexts[id];
}

/* A whole recording keeps the footprints that it states. */
static void copy_events(Copier *self, const WoDevice *from, WoDevice *to, WoMoment first,
                        WoMoment last)
{
  for (WoMoment i = first; i < last; i++) {
    WoEvent event = wo_device_get_event(from, i);
    event.stack = copy_stack(self, event.stack);
    event.context = copy_context(self, event.context);
    guint32 block = from->events.data[i].allocation;
    if (to->is_recorded)
      wo_pairing_add(wo_pairing_ensure(to), &event,
                     block != WO_NONE ? wo_device_get_allocation(from, block).footprint : 0);
    else
      wo_vector_push(&to->unpaired_events, event);
  }
}

static void add_block(Copier *self, WoDevice *to, WoBlock block)
{
  block.stack = copy_stack(self, block.stack);
  block.context = copy_context(self, block.context);
  wo_vector_push(&to->final_blocks, block);
}

static void add_segment(Copier *self, WoDevice *to, WoSegment segment)
{
  segment.stack = copy_stack(self, segment.stack);
  segment.context = copy_context(self, segment.context);
  wo_vector_push(&to->final_segments, segment);
}

static void copy_final_state(Copier *self, const WoDevice *from, WoDevice *to)
{
  for (gsize i = 0; i < from->final_segments.len; i++)
    add_segment(self, to, from->final_segments.data[i]);
  for (gsize i = 0; i < from->final_blocks.len; i++)
    add_block(self, to, from->final_blocks.data[i]);
}

static void add_free_block(Copier *self, WoDevice *to, guint64 start, guint64 end)
{
  if (end > start)
    add_block(self, to, (WoBlock){.address = start, .size = (gint64)(end - start)});
}

static void add_state_blocks(Copier *self, const WoState *state, const WoStateSegment *segment,
                             WoDevice *to)
{
  guint64 filled = segment->address;
  for (gsize i = 0; i < segment->n_blocks; i++) {
    WoExtent extent = wo_state_block(state, segment->first_block + i);
    gboolean is_pending = wo_state_is_pending(state, &extent);
    add_free_block(self, to, filled, extent.address);
    add_block(self, to,
              (WoBlock){
                  .address = extent.address,
                  .size = extent.footprint,
                  .requested = extent.size,
                  .stack = extent.stack,
                  .context = extent.context,
                  .state = is_pending ? WO_BLOCK_PENDING_FREE : WO_BLOCK_ALLOCATED,
              });
    filled = MAX(filled, extent.address + (guint64)extent.footprint);
  }
  add_free_block(self, to, filled, segment->address + (guint64)segment->size);
}

/* No event states it, but small and large requests never share a segment. */
static gboolean is_small(const WoState *state, const WoStateSegment *segment)
{
  if (segment->n_blocks > 0)
    return wo_state_block(state, segment->first_block).size <= WO_SMALL_REQUEST_LIMIT;
  return segment->size <= SMALL_SEGMENT_SIZE;
}

static void add_state(Copier *self, const WoDevice *from, WoDevice *to, WoMoment moment)
{
  g_autoptr(WoState) state = wo_state_new(from, moment);
  g_auto(WoReservations) reservations;
  wo_reservations_init(&reservations, from);
  for (gsize i = 0; i < state->segments.len; i++) {
    const WoStateSegment *segment = &state->segments.data[i];
    WoExtent origin = segment->extent != WO_NONE ? wo_device_get_segment(from, segment->extent)
                                                 : wo_state_block(state, segment->first_block);
    const WoSegment *relative = wo_reservations_find(&reservations, segment);
    gsize first_block = to->final_blocks.len;
    add_state_blocks(self, state, segment, to);
    add_segment(self, to,
                (WoSegment){
                    .address = segment->address,
                    .size = segment->size,
                    .stack = origin.stack,
                    .context = origin.context,
                    .first_block = first_block,
                    .n_blocks = to->final_blocks.len - first_block,
                    .is_small = relative != NULL ? relative->is_small : is_small(state, segment),
                    .is_expandable = segment->is_expandable,
                    .reservation = relative != NULL ? relative->reservation : (WoReservation){0},
                });
  }
}

/* What a reader knows beside the events. It is tied to their numbers, so a range goes without. */
static void copy_device_facts(const WoDevice *from, WoDevice *to)
{
  to->is_cut = from->is_cut;
  to->is_profiled = from->is_profiled;
  to->is_recorded = from->is_recorded;
  to->is_uncached = from->is_uncached;
  to->disagrees = from->disagrees;
  to->thinned_until = from->thinned_until;
  to->n_missing_ooms = from->n_missing_ooms;
  to->first_step = from->first_step;
  to->has_derived_footprints = from->has_derived_footprints;
  for (gsize i = 0; i < from->step_marks.len; i++)
    wo_vector_push(&to->step_marks, from->step_marks.data[i]);
  for (gsize i = 0; i < from->samples.len; i++)
    wo_vector_push(&to->samples, from->samples.data[i]);
  for (gsize i = 0; i < from->processes.len; i++)
    wo_vector_push(&to->processes, from->processes.data[i]);
  to->is_integrated = from->is_integrated;
}

static WoStringId copy_holder_path(Copier *self, WoStringId id)
{
  if (self->redactor == NULL)
    return copy_string(self, id, WO_TEXT_CODE);
  g_autofree char *path = wo_redactor_holder_path(self->redactor, wo_symbols_text(self->from, id));
  return wo_symbols_add_string(self->to, path, strlen(path));
}

static WoHolder copy_holder(Copier *self, const WoHolder *from)
{
  WoHolder holder = *from;
  holder.path = copy_holder_path(self, from->path);
  holder.shared_with = copy_holder_path(self, from->shared_with);
  if (from->file != 0)
    holder.file = copy_filename(self, &(WoFrame){from->function, from->file});
  holder.function = copy_string(self, from->function, WO_TEXT_CODE);
  holder.addresses.data =
      g_memdup2(from->addresses.data, from->addresses.len * sizeof *from->addresses.data);
  holder.addresses.capacity = from->addresses.len;
  holder.allocations = (WoIndexVector){0};
  return holder;
}

static void copy_searches(Copier *self, const WoDevice *from, WoDevice *to, WoMoment first,
                          WoMoment last)
{
  for (gsize i = 0; i < from->searches.len; i++) {
    const WoHolderSearch *search = &from->searches.data[i];
    if (search->moment < first || search->moment > last)
      continue;
    WoHolderSearch copy = *search;
    memset(&copy.holders, 0, sizeof copy.holders);
    for (gsize j = 0; j < search->holders.len; j++)
      wo_vector_push(&copy.holders, copy_holder(self, &search->holders.data[j]));
    wo_vector_push(&to->searches, copy);
  }
}

static void copy_device(Copier *self, const WoDevice *from, const WoCut *cut, WoSnapshot *copy)
{
  WoDevice *to = wo_snapshot_ensure_device(copy, from->kind, from->index);
  WoMoment end = wo_device_last_moment(from);
  WoMoment last = cut->has_range ? MIN(cut->last, end) : end;
  WoMoment first = cut->has_range ? MIN(cut->first, last) : 0;
  if (!cut->has_range)
    copy_device_facts(from, to);
  copy_events(self, from, to, first, last);
  copy_searches(self, from, to, first, last);
  if (last == end)
    copy_final_state(self, from, to);
  else
    add_state(self, from, to, last);
}

static void add_mark(Copier *self, WoSnapshot *copy, WoMark mark)
{
  mark.name = copy_string(self, mark.name, WO_TEXT_CODE);
  wo_vector_push(&copy->marks, mark);
}

static void copy_marks(Copier *self, const WoSnapshot *source, const WoCut *cut, WoSnapshot *copy)
{
  gint64 start = G_MININT64;
  gint64 end = G_MAXINT64;
  if (cut->has_range) {
    const WoDevice *device = cut->device;
    start = wo_device_time_at(device, cut->first + 1);
    end = wo_device_time_at(device, cut->last);
    /* The ranges that are open where the cut begins. */
    for (gsize i = 0; i < device->ranges.len; i++) {
      const WoRange *range = &device->ranges.data[i];
      if (range->start_us < start && range->end_us >= start)
        add_mark(self, copy, (WoMark){range->name, TRUE, device->index, range->start_us});
    }
  }
  for (gsize i = 0; i < source->marks.len; i++) {
    if (source->marks.data[i].time_us >= start && source->marks.data[i].time_us <= end)
      add_mark(self, copy, source->marks.data[i]);
  }
}

static void copy_inputs(Copier *self, const WoSnapshot *source, WoSnapshot *copy)
{
  for (gsize i = 0; i < source->inputs.len; i++) {
    WoInput input = source->inputs.data[i];
    input.name = copy_string(self, input.name, WO_TEXT_CODE);
    input.shape = copy_string(self, input.shape, WO_TEXT_KEYWORD);
    input.dtype = copy_string(self, input.dtype, WO_TEXT_KEYWORD);
    wo_vector_push(&copy->inputs, input);
  }
}

/* Only of the files that are still on a stack. */
static void copy_source(Copier *self)
{
  for (gsize i = 0; i < self->from->source_lines.len; i++) {
    WoSourceLine line = self->from->source_lines.data[i];
    line.file = self->strings[(gsize)line.file * WO_N_TEXT_KINDS + WO_TEXT_CODE];
    if (line.file == 0)
      continue;
    line.text = copy_string(self, line.text, WO_TEXT_CODE);
    wo_symbols_add_source_line(self->to, line);
  }
}

static void copy_settings(const Copier *self, const WoSettings *from, WoSettings *to)
{
  *to = *from;
  memset(&to->stated, 0, sizeof to->stated);
  for (gsize i = 0; i < from->stated.len; i++) {
    const WoSetting *setting = &from->stated.data[i];
    wo_vector_push(&to->stated, (WoSetting){g_strdup(setting->key),
                                            copy_text(self, setting->value, WO_TEXT_KEYWORD)});
  }
}

/* For text in which no rule could tell what is private. */
static WoStringId withhold_string(Copier *self, WoStringId id)
{
  if (self->redactor == NULL || id == 0)
    return copy_string(self, id, WO_TEXT_PROSE);
  return wo_symbols_add_string(self->to, "...", strlen("..."));
}

static void copy_recording_info(Copier *self, const WoRecordingInfo *from, WoRecordingInfo *to)
{
  *to = *from;
  to->command = withhold_string(self, from->command);
  to->host = withhold_string(self, from->host);
  to->missing_facts = copy_string(self, from->missing_facts, WO_TEXT_KEYWORD);
  to->model_class = copy_string(self, from->model_class, WO_TEXT_CODE);
  to->optimizer = copy_string(self, from->optimizer, WO_TEXT_CODE);
  to->spool = copy_string(self, from->spool, WO_TEXT_PROSE);
  to->job_end.type = copy_string(self, from->job_end.type, WO_TEXT_CODE);
  to->job_end.message = copy_string(self, from->job_end.message, WO_TEXT_PROSE);
  to->job_end.stack = copy_stack(self, from->job_end.stack);
}

WoSnapshot *wo_excerpt_new(const WoSnapshot *source, const WoCut *cut, WoRedactor *redactor)
{
  g_return_val_if_fail(cut->device != NULL || !cut->has_range, NULL);

  WoSnapshot *copy = wo_snapshot_new();
  const WoSymbols *symbols = &source->symbols;
  g_autofree WoStringId *strings = g_new0(WoStringId, symbols->texts.len * WO_N_TEXT_KINDS);
  g_autofree WoFrameId *frames = g_new0(WoFrameId, wo_interner_count(&symbols->frames));
  g_autofree WoStackId *stacks = g_new0(WoStackId, wo_interner_count(&symbols->stacks));
  g_autofree WoContextId *contexts = g_new0(WoContextId, wo_interner_count(&symbols->contexts));
  Copier copier = {symbols, &copy->symbols, redactor, strings, frames, stacks, contexts};

  for (gsize i = 0; i < source->devices.len; i++) {
    if (cut->device == NULL || cut->device == source->devices.data[i])
      copy_device(&copier, source->devices.data[i], cut, copy);
  }
  copy_marks(&copier, source, cut, copy);
  copy_inputs(&copier, source, copy);
  if (redactor == NULL && !cut->without_source)
    copy_source(&copier);
  copy_settings(&copier, &source->settings, &copy->settings);
  copy_recording_info(&copier, &source->recording, &copy->recording);
  copy->truncation = source->truncation;
  return copy;
}

/* Tables that double, the numbers that map one to the other, and a state. */
gboolean wo_excerpt_require_memory(const WoSnapshot *snapshot, GError **error)
{
  guint64 bytes = 3 * wo_symbols_footprint(&snapshot->symbols);
  bytes += 2 * snapshot->marks.len * sizeof(WoMark);
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    bytes += 2 * device->events.len * sizeof(WoEvent);
    bytes += 4 * device->allocations.extents.len * sizeof(WoBlock);
    bytes += 2 * device->segments.extents.len * sizeof(WoSegment);
  }
  return wo_memory_require(bytes, error);
}
