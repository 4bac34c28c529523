#include "predict/wo-more-steps.h"

#define MAX_MORE_STEPS 32
#define MAX_MORE_CALLS 400000

/* Two steps in a row, as places among the calls. */
typedef struct {
  gsize start;
  gsize middle;
  gsize end;
} Pair;

static gsize count_calls_before(const WoReplayInput *input, WoMoment moment)
{
  gsize count = 0;
  while (count < input->calls.len && input->calls.data[count].event < moment)
    count++;
  return count;
}

static Pair find_last_steps(const WoReplayInput *input, const WoEditedTrace *trace)
{
  const WoSteps *steps = &trace->facts->steps;
  g_auto(WoIndexVector) edges = {0};
  for (gsize i = 0; i < steps->starts.len && steps->starts.data[i] <= trace->end; i++)
    wo_vector_push(&edges, steps->starts.data[i]);
  if (steps->last_is_whole && steps->end <= trace->end)
    wo_vector_push(&edges, steps->end);
  if (edges.len < 3)
    return (Pair){0};
  const guint32 *last = &edges.data[edges.len - 3];
  return (Pair){count_calls_before(input, last[0]), count_calls_before(input, last[1]),
                count_calls_before(input, last[2])};
}

/* For each slot, the place of the call that fills it. An edited trace fills them in order. */
static void list_births(const WoReplayInput *input, WoIndexVector *births)
{
  for (guint32 i = 0; i < input->calls.len; i++) {
    if (input->calls.data[i].kind == WO_CALL_ALLOCATE)
      wo_vector_push(births, i);
  }
}

/* A block that is older than both steps has no successor to be freed in the next. */
static gboolean are_alike(const WoCall *calls, const guint32 *births, Pair pair)
{
  gsize period = pair.end - pair.middle;
  if (pair.middle - pair.start != period)
    return FALSE;
  for (gsize i = pair.middle; i < pair.end; i++) {
    if (calls[i].kind != calls[i - period].kind ||
        (calls[i].kind == WO_CALL_FREE && births[calls[i].slot] < pair.start))
      return FALSE;
  }
  return TRUE;
}

void wo_more_steps_append(WoReplayInput *input, const WoEditedTrace *trace)
{
  Pair pair = find_last_steps(input, trace);
  g_auto(WoIndexVector) births = {0};
  list_births(input, &births);
  gsize period = pair.end - pair.middle;
  if (period == 0 || births.len == 0 || !are_alike(input->calls.data, births.data, pair))
    return;

  gsize count = period * MIN(MAX_MORE_STEPS, MAX_MORE_CALLS / period);
  input->calls.len = pair.end;
  for (gsize i = pair.end; i < pair.end + count; i++) {
    WoCall call = input->calls.data[i - period];
    if (call.kind == WO_CALL_ALLOCATE) {
      call.slot = input->n_slots++;
      wo_vector_push(&births, (guint32)i);
    } else if (call.kind == WO_CALL_FREE) {
      const WoCall *birth = &input->calls.data[births.data[call.slot] + period];
      call.slot = birth->slot;
      call.size = birth->size;
    }
    call.event = input->calls.data[pair.end - 1].event;
    wo_vector_push(&input->calls, call);
  }
}
