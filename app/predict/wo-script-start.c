/* The allocator's state where a script starts, for a trace that begins mid-run. */
#include "model/wo-reservations.h"
#include "predict/wo-allocator-private.h"
#include "predict/wo-script-private.h"

/* More than any device, so that pages this far apart are not of one expandable segment. */
#define MAX_RANGE_SPREAD ((guint64)1 << 39)

typedef struct {
  WoScribe *scribe;
  const WoState *state;
  guint64 *lowest_pages; /* for each arena, the lowest address that the trace maps */
  gsize n_known_arenas;
  WoReservations reservations;
} Restorer;

void wo_scribe_add_residents(WoScribe *self)
{
  WoScript *script = self->script;
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(&self->device->allocations, script->start, script->start, &alive);
  for (gsize i = 0; i < alive.len; i++) {
    const WoExtent *allocation = &self->device->allocations.extents.data[alive.data[i]];
    WoResident resident = {
        .size = allocation->size,
        .arena = wo_scribe_arena_for(self, allocation->context, allocation->size),
        .is_pending = allocation->release <= script->start,
    };
    self->slots[alive.data[i]] = script->n_slots++;
    self->in_use += resident.is_pending ? 0 : resident.size;
    wo_vector_push(&script->residents, resident);
  }
  script->most_in_use = self->in_use;
}

static void find_lowest_pages(Restorer *self)
{
  const WoScript *script = self->scribe->script;
  self->n_known_arenas = script->arenas.len;
  self->lowest_pages = g_new(guint64, script->arenas.len);
  for (gsize i = 0; i < script->arenas.len; i++)
    self->lowest_pages[i] = G_MAXUINT64;

  for (gsize i = 0; i < script->changes.len; i++) {
    const WoRecordedChange *recorded = &script->changes.data[i];
    const WoCall *call = &script->calls.data[recorded->call];
    if (recorded->call < script->calls.len && call->kind == WO_CALL_ALLOCATE &&
        script->device->events.data[recorded->event].action == WO_ACTION_SEGMENT_MAP)
      self->lowest_pages[call->arena] =
          MIN(self->lowest_pages[call->arena], recorded->change.address);
  }
}

static gboolean is_small(const Restorer *self, const WoStateSegment *segment)
{
  if (segment->n_blocks > 0)
    return wo_state_block(self->state, segment->first_block)->size <= WO_SMALL_REQUEST_LIMIT;
  const WoSegment *relative = wo_reservations_find(&self->reservations, segment);
  if (relative != NULL)
    return relative->is_small;
  if (segment->is_expandable)
    return segment->size % wo_alloc_conf_large_segment_size(&self->scribe->script->conf) != 0;
  return segment->size <= WO_SMALL_SEGMENT_SIZE;
}

/* Appends a span like `*model` that reaches to `end`, and moves the model's start there. */
static void add_span(Restorer *self, WoStartSpan *model, WoSpanState state, guint64 end)
{
  if (end == model->span.address)
    return;
  model->span.size = (gint64)(end - model->span.address);
  model->span.state = state;
  wo_vector_push(&self->scribe->script->start_spans, *model);
  model->span.address = end;
  model->starts_segment = FALSE;
}

/* A block of a broken trace that overlaps another is left out, and so allocated anew. */
static void add_blocks(Restorer *self, WoStartSpan *model, const WoStateSegment *segment)
{
  guint64 end = segment->address + (guint64)segment->size;
  model->span.page_origin = segment->address;
  for (gsize i = segment->first_block; i < segment->first_block + segment->n_blocks; i++) {
    const WoExtent *block = wo_state_block(self->state, i);
    if (block->address < model->span.address || (guint64)block->footprint > end - block->address)
      continue;
    add_span(self, model, WO_SPAN_FREE, block->address);
    model->slot = self->scribe->slots[self->state->blocks.data[i]];
    add_span(self, model, WO_SPAN_TAKEN, block->address + (guint64)block->footprint);
  }
  add_span(self, model, WO_SPAN_FREE, end);
}

static void end_segment(Restorer *self, WoStartSpan *model)
{
  if (model->span.is_expandable)
    add_span(self, model, WO_SPAN_UNMAPPED, model->span.address + WO_RANGE_SIZE);
}

static guint64 find_start(const Restorer *self, const WoStateSegment *segment, guint32 arena)
{
  const WoSegment *relative = wo_reservations_find(&self->reservations, segment);
  if (relative != NULL)
    return relative->reservation.base;
  if (!segment->is_expandable || arena >= self->n_known_arenas)
    return segment->address;
  guint64 lowest = self->lowest_pages[arena];
  return lowest < segment->address && segment->address - lowest < MAX_RANGE_SPREAD
             ? lowest
             : segment->address;
}

/* Which of the segments from before the trace is older can only be guessed, from their addresses.
 */
static guint32 guess_serial(const Restorer *self, const WoStateSegment *segment)
{
  guint32 count = (guint32)self->state->segments.len;
  guint32 position = (guint32)(segment - self->state->segments.data);
  if (self->state->device->segments.extents.data[segment->extent].birth > 0)
    return count + 1 + segment->extent;
  return self->scribe->script->ascends ? position + 1 : count - position;
}

static void add_segment(Restorer *self, WoStartSpan *model, const WoStateSegment *segment)
{
  guint32 arena =
      wo_scribe_arena(self->scribe, segment->stream, segment->pool, is_small(self, segment));
  guint64 gap = segment->address - model->span.address;
  gboolean continues = segment->is_expandable && model->span.is_expandable &&
                       model->span.arena == arena && gap > 0 && gap < MAX_RANGE_SPREAD;
  if (!continues) {
    end_segment(self, model);
    *model = (WoStartSpan){.starts_segment = TRUE};
    model->span.address = find_start(self, segment, arena);
    model->span.page_origin = model->span.address;
    model->span.arena = arena;
    model->span.serial = guess_serial(self, segment);
    model->span.is_expandable = segment->is_expandable;
  }
  add_span(self, model, WO_SPAN_UNMAPPED, segment->address);
  add_blocks(self, model, segment);
}

void wo_scribe_add_start_spans(WoScribe *self)
{
  g_autoptr(WoState) state = wo_state_new(self->device, self->script->start);
  Restorer restorer = {self, state};
  find_lowest_pages(&restorer);
  wo_reservations_init(&restorer.reservations, self->device);

  WoStartSpan model = {0};
  for (gsize i = 0; i < state->segments.len; i++) {
    if (state->segments.data[i].extent != WO_NONE)
      add_segment(&restorer, &model, &state->segments.data[i]);
  }
  end_segment(&restorer, &model);
  g_free(restorer.lowest_pages);
  wo_reservations_clear(&restorer.reservations);
}
