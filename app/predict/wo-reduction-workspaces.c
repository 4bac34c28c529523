#include "predict/wo-reduction-workspaces.h"

#include "predict/wo-shapes.h"

/* The launch follows ATen/native/cuda/Reduce.cuh. */
#define MAX_THREADS 512
#define WARP_SIZE 32
#define MIN_VALUES_PER_THREAD 16
#define MAX_VALUES_PER_THREAD 256
#define ACCUMULATOR_SIZE 4
/* Those of an H100. They only set the most that is taken, which is a quarter less on an RTX 4090.
 */
#define DEVICE_THREADS (132 * 2048)

#define MAX_LOOK_BACK 8

static gint64 divide_up(gint64 a, gint64 b)
{
  return (a + b - 1) / MAX(b, 1);
}

static gint64 round_down_to_power(gint64 value)
{
  return (gint64)1 << g_bit_nth_msf((gulong)MAX(value, 1), -1);
}

static gint64 measure_workspace(gint64 rows, gint64 columns)
{
  gint64 n_at_once = columns % 4 == 0 ? 4 : columns % 2 == 0 ? 2 : 1;
  gint64 n_threads = MAX_THREADS / n_at_once;
  gint64 width = MIN(round_down_to_power(columns / n_at_once), WARP_SIZE);
  gint64 n_values = divide_up(rows, n_threads / width);
  gint64 grid = divide_up(columns / n_at_once, width);
  gint64 wanted_grid = DEVICE_THREADS / n_threads;
  if (n_values < MAX_VALUES_PER_THREAD || grid > wanted_grid)
    return 0;
  gint64 n_parts = MIN(divide_up(wanted_grid, grid), divide_up(n_values, MIN_VALUES_PER_THREAD));
  n_parts = MAX(n_parts, divide_up(n_values, MAX_VALUES_PER_THREAD));
  double bytes = (double)(ACCUMULATOR_SIZE * columns * width * n_at_once) * (double)n_parts;
  return n_parts > 1 ? (gint64)MIN(bytes, (double)WO_MAX_BYTES) : 0;
}

static gboolean is_of_same_node(const WoEditedTrace *trace, const WoEditedBlock *one,
                                const WoEditedBlock *other)
{
  const WoContext *first = wo_edited_trace_context_of(trace, one);
  const WoContext *second = wo_edited_trace_context_of(trace, other);
  return first->autograd_node == second->autograd_node && first->module == second->module;
}

/* Just before, the node has made another gradient with as many rows, or was given the one that it
 * sums. Returns 0 if neither shows. */
static gint64 count_rows(const WoEditedTrace *trace, WoShapes *shapes, gsize index, gint64 columns)
{
  const WoTimeline *extents = &trace->facts->sites->device->allocations;
  const WoEditedBlock *sum = &trace->blocks.data[index];
  for (gsize back = 1; back <= MIN(index, MAX_LOOK_BACK); back++) {
    const WoEditedBlock *block = sum - back;
    WoShape shape = wo_shapes_get(shapes, wo_edited_trace_context_of(trace, block)->shape);
    if (block->phase != WO_PHASE_BACKWARD || block->allocation == WO_NONE)
      return 0;
    if (!block->rule.has_batch || shape.rank < 2 || wo_shape_last(&shape, 0) == 0)
      continue;
    if (!is_of_same_node(trace, block, sum) && wo_shape_last(&shape, 0) != columns)
      return 0;
    double growth =
        (double)block->size / (double)MAX(wo_timeline_get(extents, block->allocation).size, 1);
    double rows = growth * wo_shape_count_elements(&shape) / (double)wo_shape_last(&shape, 0);
    return llround(MIN(rows, (double)G_MAXINT32));
  }
  return 0;
}

static void remove_workspaces_after(WoEditedTrace *trace, gsize index, gsize n_blocks)
{
  WoEditedBlock *blocks = trace->blocks.data;
  for (gsize i = index + 1; i < n_blocks && blocks[i].role == WO_ROLE_WORKSPACE &&
                            !wo_edited_block_is_lasting(&blocks[i]) &&
                            is_of_same_node(trace, &blocks[i], &blocks[index]);
       i++)
    blocks[i].size = 0;
}

void wo_reduction_workspaces_update(WoEditedTrace *trace)
{
  g_auto(WoShapes) shapes = {wo_edited_trace_get_symbols(trace)};
  gsize n_blocks = trace->blocks.len;
  for (gsize i = 0; i < n_blocks; i++) {
    WoEditedBlock block = trace->blocks.data[i];
    WoShape shape = wo_shapes_get(&shapes, wo_edited_trace_context_of(trace, &block)->shape);
    gint64 columns = wo_shape_last(&shape, 0);
    gboolean is_sum = block.phase == WO_PHASE_BACKWARD && shape.rank >= 2 && columns > 1 &&
                      wo_shape_count_elements(&shape) == (double)columns;
    gint64 rows = is_sum ? count_rows(trace, &shapes, i, columns) : 0;
    if (rows == 0)
      continue;
    remove_workspaces_after(trace, i, n_blocks);
    block.birth += 0.1;
    block.release = block.birth + 0.1;
    block.size = measure_workspace(rows, columns);
    block.role = WO_ROLE_WORKSPACE;
    block.rule = (WoSizeRule){block.rule.call};
    wo_vector_push(&trace->blocks, block);
  }
  wo_edited_trace_tidy(trace);
}
