#include "predict/wo-edited-trace.h"

#include "base/wo-sort.h"

#include <string.h>

#define MAX_LOOK_AHEAD 16
#define MAX_LAYER_LENGTH 64

static void add_allocation(WoEditedTrace *self, guint32 allocation, WoMoment end)
{
  WoExtent extent = wo_device_get_allocation(self->facts->sites->device, allocation);
  wo_vector_push(&self->blocks, (WoEditedBlock){
                                    .birth = MAX(extent.birth, self->start),
                                    .release = extent.death <= end ? extent.death : WO_PLACE_NEVER,
                                    .size = extent.size,
                                    .allocation = allocation,
                                    .stack = extent.stack,
                                    .context = extent.context,
                                    .role = self->facts->roles[allocation],
                                    .phase = self->facts->phases[allocation],
                                });
}

static void add_failed_request(WoEditedTrace *self, guint32 event)
{
  WoSubject request = wo_facts_of_event(self->facts, event);
  /* It never lived, so no lifetime tells its role. */
  if (request.role == WO_ROLE_UNKNOWN && request.phase == WO_PHASE_FORWARD)
    request.role = WO_ROLE_ACTIVATION;
  wo_vector_push(&self->blocks,
                 (WoEditedBlock){
                     .birth = event + 1,
                     .release = WO_PLACE_NEVER,
                     .size = wo_device_get_event(self->facts->sites->device, event).size,
                     .allocation = WO_NONE,
                     .stack = request.stack,
                     .context = request.context,
                     .role = request.role,
                     .phase = request.phase,
                 });
}

void wo_edited_trace_init(WoEditedTrace *self, const WoFacts *facts, WoMoment start, WoMoment end)
{
  const WoDevice *device = facts->sites->device;
  *self = (WoEditedTrace){facts, .start = start, .end = end};
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(&device->allocations, start, end, &alive);
  for (gsize i = 0; i < alive.len; i++)
    add_allocation(self, alive.data[i], end);
  if (end > 0 && wo_device_has_failed_request_at(device, end - 1))
    add_failed_request(self, end - 1);
}

void wo_edited_trace_init_copy(WoEditedTrace *self, const WoEditedTrace *source)
{
  *self = *source;
  self->blocks.data = g_memdup2(source->blocks.data, source->blocks.len * sizeof(WoEditedBlock));
  self->blocks.capacity = source->blocks.len;
}

void wo_edited_trace_clear(WoEditedTrace *self)
{
  wo_vector_clear(&self->blocks);
}

/* The bits of a double that is not negative sort as it does. */
static guint64 key_of(WoPlace place)
{
  guint64 key = 0;
  memcpy(&key, &(WoPlace){MAX(place, 0)}, sizeof key);
  return key;
}

void wo_edited_trace_tidy(WoEditedTrace *self)
{
  g_autofree WoSortItem *order = g_new(WoSortItem, self->blocks.len + 1);
  gsize count = 0;
  for (guint32 i = 0; i < self->blocks.len; i++) {
    if (self->blocks.data[i].size > 0)
      order[count++] = (WoSortItem){key_of(self->blocks.data[i].birth), i};
  }
  wo_sort_items(order, count);

  g_autofree WoEditedBlock *former = self->blocks.data;
  self->blocks.data = g_new(WoEditedBlock, count + 1);
  self->blocks.len = count;
  self->blocks.capacity = count + 1;
  for (gsize i = 0; i < count; i++)
    self->blocks.data[i] = former[order[i].index];
}

gsize wo_edited_trace_count_before(const WoEditedTrace *self, WoPlace place)
{
  gsize low = 0;
  for (gsize high = self->blocks.len; low < high;) {
    gsize middle = low + (high - low) / 2;
    if (self->blocks.data[middle].birth < place)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static gboolean is_made_by_layer_itself(const WoEditedTrace *self, const WoEditedBlock *block)
{
  const char *path = wo_edited_trace_text(self, wo_edited_trace_context_of(self, block)->module);
  return *path != '\0' && path[wo_module_path_measure_layer(path)] == '\0';
}

/* A layer's own sums are its residual stream, which its variables keep while its parts run. */
WoPlace wo_edited_trace_guess_release(const WoEditedTrace *self, gsize index, gsize end,
                                      WoPlace otherwise)
{
  const WoEditedBlock *blocks = self->blocks.data;
  gboolean is_residual = is_made_by_layer_itself(self, &blocks[index]);
  gsize limit = index + (is_residual ? MAX_LAYER_LENGTH : MAX_LOOK_AHEAD);
  int n_later = 0;
  for (gsize i = index + 1; i < MIN(end, limit); i++) {
    n_later += blocks[i].size >= blocks[index].size / 4 && !blocks[i].rule.is_like_weight &&
               (!is_residual || is_made_by_layer_itself(self, &blocks[i]));
    if (n_later == 2)
      return blocks[i].birth + 0.001;
  }
  return limit < end ? blocks[limit].birth : otherwise;
}

GArray *wo_edited_trace_list_passes(const WoEditedTrace *self)
{
  GArray *starts = g_array_new(FALSE, FALSE, sizeof(WoEditedBlock));
  WoStringId first = 0;
  WoStringId latest = 0;
  WO_FOR_EACH_BLOCK (block, self) {
    WoStringId module = wo_edited_trace_context_of(self, block)->module;
    gboolean is_forward = wo_edited_block_is_forward(block);
    if (module == 0 || block->birth <= self->start || (first == 0 && !is_forward))
      continue;
    first = first != 0 ? first : module;
    if (module == first && is_forward && latest != first)
      g_array_append_val(starts, *block);
    latest = is_forward ? module : 0;
  }
  return starts;
}

gboolean wo_edited_trace_has_phase(const WoEditedTrace *self, WoPhase phase)
{
  WO_FOR_EACH_BLOCK (block, self) {
    if (block->phase == phase)
      return TRUE;
  }
  return FALSE;
}

void wo_edited_trace_add(WoEditedTrace *self, gint64 size, WoPlace birth, WoPlace release,
                         WoRole role, WoPhase phase)
{
  wo_vector_push(&self->blocks,
                 (WoEditedBlock){birth, release, size, WO_NONE, .role = role, .phase = phase});
}

/* The input of a replay */

typedef struct {
  const WoEditedTrace *trace;
  WoReplayInput *input;
  WO_VECTOR(WoCall) calls;
  WO_VECTOR(WoSortItem) order;
} Builder;

static guint32 find_arena(WoReplayInput *input, WoArenaKey wanted)
{
  for (guint32 i = 0; i < input->arenas.len; i++) {
    const WoArenaKey *key = &input->arenas.data[i];
    if (key->stream != wanted.stream || key->pool != wanted.pool)
      continue;
    if (key->is_small == wanted.is_small)
      return i;
    wanted.is_mem_pool = key->is_mem_pool;
  }
  wo_vector_push(&input->arenas, wanted);
  return (guint32)input->arenas.len - 1;
}

static void add_call(Builder *self, WoPlace place, WoCall call)
{
  WoMoment last = wo_device_last_moment(self->input->device);
  call.event = (guint32)CLAMP(ceil(place), 1, MAX(last, 1)) - 1;
  wo_vector_push(&self->order, (WoSortItem){key_of(place), (guint32)self->calls.len});
  wo_vector_push(&self->calls, call);
}

static void add_block(Builder *self, const WoReplayInput *recorded, const WoEditedBlock *block)
{
  const WoContext *context = wo_edited_trace_context_of(self->trace, block);
  WoArenaKey key = {context->stream + block->side_stream,
                    wo_replay_input_find_pool(recorded, context->pool),
                    block->size <= WO_SMALL_REQUEST_LIMIT};
  guint32 slot = self->input->n_slots++;
  add_call(self, block->birth,
           (WoCall){block->size, 0, slot, find_arena(self->input, key), WO_CALL_ALLOCATE});
  if (block->release != WO_PLACE_NEVER)
    add_call(self, MAX(block->release, block->birth),
             (WoCall){block->size, 0, slot, 0, WO_CALL_FREE});
  self->input->largest_request = MAX(self->input->largest_request, block->size);
}

static void add_releases_of_cache(Builder *self, const WoReplayInput *recorded)
{
  for (gsize i = 0; recorded->n_releases > 0 && i < recorded->calls.len; i++) {
    const WoCall *call = &recorded->calls.data[i];
    if (call->kind >= WO_CALL_EMPTY_CACHE && call->event >= self->trace->start &&
        call->event < self->trace->end)
      add_call(self, call->event + 1, *call);
  }
}

WoReplayInput *wo_edited_trace_to_input(const WoEditedTrace *self, const WoReplayInput *recorded)
{
  WoReplayInput *input = g_new0(WoReplayInput, 1);
  *input =
      (WoReplayInput){recorded->device, recorded->conf, self->start, .ascends = recorded->ascends};
  for (gsize i = 0; i < recorded->arenas.len; i++)
    wo_vector_push(&input->arenas, recorded->arenas.data[i]);

  Builder builder = {self, input};
  WO_FOR_EACH_BLOCK (block, self) {
    if (block->size > 0)
      add_block(&builder, recorded, block);
  }
  add_releases_of_cache(&builder, recorded);
  wo_sort_items(builder.order.data, builder.order.len);

  gint64 in_use = 0;
  wo_vector_reserve(&input->calls, builder.order.len);
  for (gsize i = 0; i < builder.order.len; i++) {
    WoCall call = builder.calls.data[builder.order.data[i].index];
    in_use = MIN(in_use + (call.kind == WO_CALL_FREE ? -call.size : call.size), WO_UNLIMITED);
    input->most_in_use = MAX(input->most_in_use, in_use);
    wo_vector_push(&input->calls, call);
  }
  wo_vector_clear(&builder.calls);
  wo_vector_clear(&builder.order);
  return input;
}

gsize wo_module_path_measure_layer(const char *path)
{
  for (const char *part = path; *part != '\0'; part += *part == '.') {
    gsize length = strcspn(part, ".");
    gboolean is_number = length > 0 && strspn(part, "0123456789") == length;
    part += length;
    if (is_number)
      return (gsize)(part - path);
  }
  return 0;
}
