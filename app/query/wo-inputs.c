#include "query/wo-inputs.h"

#define MAX_TENSORS 16

WoCallInputs wo_inputs_get(const WoDevice *device, gsize index)
{
  const WoSnapshot *snapshot = device->snapshot;
  const WoInput *first = &snapshot->inputs.data[index];
  gsize count = first->name != 0;
  while (count > 0 && count < MAX_TENSORS && index + count < snapshot->inputs.len &&
         !first[count].begins_call)
    count++;
  return (WoCallInputs){first, count, wo_device_moment_at(device, first->time_us)};
}

static gboolean is_in_module(const WoDevice *device, guint32 event)
{
  const WoContext *context =
      wo_symbols_context(device->symbols, wo_device_get_event(device, event).context);
  return context->module != 0 && context->autograd_node == 0 && context->name == 0;
}

/* A call's inputs are read after its first operator, so they are missed if that one fails. */
static gboolean begins_call(const WoDevice *device, guint32 event)
{
  guint32 n_born = wo_timeline_count_born(&device->allocations, event);
  return is_in_module(device, event) &&
         (n_born <= device->n_older ||
          !is_in_module(device, device->allocations.extents.data[n_born - 1].birth - 1));
}

WoCallInputs wo_inputs_before(const WoDevice *device, guint32 event)
{
  const WoSnapshot *snapshot = device->snapshot;
  gsize index = snapshot->inputs.len;
  while (index > 0 &&
         (!snapshot->inputs.data[index - 1].begins_call ||
          snapshot->inputs.data[index - 1].time_us > wo_device_get_event_time(device, event)))
    index--;
  return index > 0 && !begins_call(device, event) ? wo_inputs_get(device, index - 1)
                                                  : (WoCallInputs){0};
}
