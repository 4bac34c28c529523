#include "infer/wo-phases.h"

#include "infer/wo-stack-phase.h"

#include <string.h>

gboolean wo_range_is_optimizer_step(const WoDevice *device, const WoRange *range)
{
  return g_str_has_prefix(wo_symbols_text(device->symbols, range->name), "Optimizer.step#");
}

/* Backward and forward come first: a closure runs both inside the optimizer's step, and
 * checkpointing runs forward code inside the backward pass. */
static WoPhase phase_of_stack(const WoSites *sites, WoStackId stack)
{
  WoStackPhases traits = sites->stack_phases[stack];
  if ((traits & WO_STACK_IN_BACKWARD) || (stack == WO_STACK_EMPTY && sites->device->has_stacks))
    return WO_PHASE_BACKWARD;
  if (traits & WO_STACK_IN_FORWARD)
    return WO_PHASE_FORWARD;
  if (traits & WO_STACK_IN_OPTIMIZER)
    return WO_PHASE_OPTIMIZER;
  return traits & WO_STACK_IN_MODULE_SETUP ? WO_PHASE_SETUP : WO_PHASE_OTHER;
}

static WoPhase phase_of_range(const WoDevice *device, const WoRange *range)
{
  if (wo_range_is_optimizer_step(device, range))
    return WO_PHASE_OPTIMIZER;
  const char *name = wo_symbols_text(device->symbols, range->name);
  gboolean says_forward = strcasestr(name, "forward") != NULL;
  gboolean says_backward = strcasestr(name, "backward") != NULL;
  if (says_forward == says_backward)
    return WO_PHASE_OTHER;
  return says_forward ? WO_PHASE_FORWARD : WO_PHASE_BACKWARD;
}

/* An event in the same microsecond as a range's edge may lie on either side of it. */
static gboolean is_surely_inside(const WoDevice *device, const WoRange *range,
                                 const WoExtent *extent)
{
  gint64 time_us = wo_device_time_at(device, extent->birth);
  return range->start_us < time_us && time_us < range->end_us;
}

static void apply_ranges(const WoSites *sites, guint8 *phases)
{
  const WoDevice *device = sites->device;
  const WoTimeline *timeline = &device->allocations;
  guint32 next = 0;
  for (gsize i = 0; i < device->ranges.len; i++) {
    const WoRange *range = &device->ranges.data[i];
    WoPhase phase = phase_of_range(device, range);
    if (phase == WO_PHASE_OTHER)
      continue;

    guint32 first = wo_timeline_count_born(timeline, range->start);
    guint32 end = wo_timeline_count_born(timeline, range->end);
    for (next = MAX(next, first); next < end; next++) {
      const WoExtent *extent = &timeline->extents.data[next];
      gboolean in_closure = (sites->stack_phases[extent->stack] & WO_STACK_IN_CLOSURE) != 0;
      if (phases[next] == WO_PHASE_OTHER && !in_closure &&
          (!device->has_stacks || is_surely_inside(device, range, extent)))
        phases[next] = phase;
    }
  }
}

guint8 *wo_phases_assign(const WoSites *sites)
{
  const WoDevice *device = sites->device;
  const WoExtentVector *extents = &device->allocations.extents;
  guint8 *phases = g_new0(guint8, extents->len + 1);
  for (gsize i = 0; i < extents->len; i++) {
    const WoExtent *extent = &extents->data[i];
    /* Blocks from before the recording have an empty stack whichever thread made them. */
    if (extent->birth > 0 || extent->stack > WO_STACK_EMPTY)
      phases[i] = phase_of_stack(sites, extent->stack);
  }
  apply_ranges(sites, phases);
  return phases;
}
