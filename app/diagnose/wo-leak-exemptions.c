#include "diagnose/wo-leak-exemptions.h"

#include "diagnose/wo-growth.h"
#include "infer/wo-loop-rejections.h"

/* A queue in a thinned recording has given back this share of its seeming growth, */
#define MIN_GIVEN_BACK_SHARE 0.75
/* or frees so many old blocks in the whole steps, and grows there by under this share of them. */
#define MIN_EVICTIONS 2
#define MAX_GROWTH_PER_EVICTION 0.25
/* A queue in a wrapped trace frees older blocks for this share of its growth. */
#define MIN_REPLACED_SHARE 0.5
/* The joined outputs may be larger by so many steps' worth: the last is not known to be whole. */
#define JOIN_SLACK_STEPS 2
/* Adam with amsgrad keeps this many tensors like each weight. */
#define MAX_STATES_PER_WEIGHT 3
#define MAX_BLOCKS_PER_LAYER 4
/* A norm has two weights of one size, and makes at least one block. */
#define MIN_WEIGHTS_PER_BLOCK 2
#define MAX_STATIC_TENSORS 256

/* A thinned history keeps the blocks that survive it and few that died, so a queue or a cache that
 * is slow to replace its entries seems only to grow there. What it is seen to free tells, at the
 * risk of missing a slow leak on the same line. */
static gboolean frees_long_lived_blocks(const WoLeakEvidence *self, const WoGrowingSite *site)
{
  const WoLongLivedFrees *frees = &self->long_lived_frees[site->leak->site];
  if (frees->n_given_back > 0 &&
      (double)frees->n_given_back >= MIN_GIVEN_BACK_SHARE * (double)site->n_added)
    return TRUE;
  return frees->recent_evictions >= MIN_EVICTIONS &&
         (double)frees->recent_growth < MAX_GROWTH_PER_EVICTION * (double)frees->recent_evictions;
}

/* A queue that fills before or during a wrapped trace seems only to grow, since the entries that it
 * drops have lost their stacks. They still have their sizes, so they can be counted back in. */
static gboolean replaces_older_blocks(const WoLeakEvidence *self, const WoGrowingSite *site)
{
  gsize first = wo_leak_evidence_count_older_freed(self, site->sample->smallest - 1);
  gsize end = wo_leak_evidence_count_older_freed(self, site->sample->largest);
  if ((double)(end - first) >= MIN_REPLACED_SHARE * (double)site->n_added)
    return TRUE;
  if (end - first < MIN_EVICTIONS || !self->sites->device->has_stacks)
    return FALSE;

  guint32 count = (guint32)self->checkpoints.len;
  g_autofree gint64 *levels = g_new0(gint64, count + 1);
  for (gsize i = first; i < end; i++)
    levels[wo_leak_evidence_checkpoint_from(
        self, wo_timeline_get(self->extents, self->older_freed.data[i]).release)]++;
  gint64 n_waiting = (gint64)(end - first);
  for (guint32 i = 0; i < count; i++) {
    n_waiting -= levels[i];
    levels[i] = site->blocks[i] + n_waiting;
  }
  guint32 start = 0;
  return !wo_growth_is_lasting(levels, count, &start);
}

/* An evaluation collects its outputs, joins them into one tensor and lets them go. */
static gboolean is_joined_and_freed(const WoLeakEvidence *self, const WoGrowingSite *site)
{
  const WoLeak *leak = site->leak;
  if (!self->is_second_loop || leak->allocations.len == 0)
    return FALSE;
  guint32 latest = *wo_vector_last(&leak->allocations);
  if (wo_timeline_get(self->extents, latest).release == WO_NEVER)
    return FALSE;
  gint64 slack = JOIN_SLACK_STEPS * leak->bytes_per_step;
  for (gsize i = latest + 1; i < self->sites->device->allocations.extents.len; i++) {
    gint64 size = wo_timeline_get(self->extents, i).size;
    if (leak->bytes <= size && size <= leak->bytes + slack)
      return TRUE;
  }
  return FALSE;
}

static gboolean is_optimizers(const WoLeakEvidence *self, const WoExtent *extent)
{
  return (self->sites->stack_phases[extent->stack] & WO_STACK_IN_OPTIMIZER) != 0;
}

/* Counts the blocks of that size which are there from before the steps to the moment of judging. */
static gsize count_weights(const WoLeakEvidence *self, gint64 size)
{
  guint32 end = wo_timeline_count_born(&self->sites->device->allocations, self->bounds.data[0]);
  gsize count = 0;
  for (guint32 i = 0; i < end; i++) {
    WoExtent extent = wo_timeline_get(self->extents, i);
    count += extent.size == size && extent.release > self->moment && !is_optimizers(self, &extent);
  }
  return count;
}

/* An optimizer makes its state as layers thaw or experts are first used. Optimizers that are made
 * and kept soon hold more than the weights account for. */
static gboolean is_state_of_weights(const WoLeakEvidence *self, const WoGrowingSite *site)
{
  const WoLeak *leak = site->leak;
  gint64 largest = 0;
  gsize n_largest = 0;
  for (gsize i = 0; i < leak->allocations.len; i++) {
    WoExtent extent = wo_timeline_get(self->extents, leak->allocations.data[i]);
    if (!is_optimizers(self, &extent))
      return FALSE;
    if (extent.size > largest) {
      largest = extent.size;
      n_largest = 0;
    }
    n_largest += extent.size == largest;
  }
  return n_largest > 0 && n_largest <= MAX_STATES_PER_WEIGHT * count_weights(self, largest);
}

static gboolean is_in_private_pool(const WoLeakEvidence *self, guint32 allocation)
{
  const WoSymbols *symbols = self->sites->device->symbols;
  return wo_pool_is_private(
      wo_symbols_context(symbols, wo_timeline_get(self->extents, allocation).context)->pool);
}

/* Each CUDA graph keeps its inputs and outputs. A job captures one for each of a few sizes. */
static gboolean is_static_for_graphs(const WoLeakEvidence *self, const WoGrowingSite *site)
{
  const WoIndexVector *kept = &site->leak->allocations;
  if (!self->sites->device->has_private_pools || kept->len < 2 || kept->len > MAX_STATIC_TENSORS)
    return FALSE;
  for (gsize i = 1; i < kept->len; i++) {
    guint32 next = kept->data[i - 1];
    while (next < kept->data[i] && !is_in_private_pool(self, next))
      next++;
    if (next == kept->data[i] && next > kept->data[i - 1] + 1)
      return FALSE;
  }
  return is_in_private_pool(self, kept->data[0]) || kept->data[1] > kept->data[0] + 1;
}

/* The scores or states that one call of generate() collects for its caller. */
static gboolean is_result_of_generation(const WoLeakEvidence *self, const WoGrowingSite *site)
{
  const WoIndexVector *kept = &site->leak->allocations;
  const guint16 *phases = self->sites->stack_phases;
  if (kept->len == 0 || self->sites->device->ooms.len > 0)
    return FALSE;
  for (guint32 i = kept->data[0]; i <= *wo_vector_last(kept); i++) {
    guint16 own = phases[wo_timeline_get(self->extents, i).stack];
    if (!(own & WO_STACK_IN_GENERATION) || (own & WO_STACK_IN_PREFILL))
      return FALSE;
  }
  return (phases[wo_timeline_get(self->extents, kept->data[0]).stack] & WO_STACK_IN_FORWARD) == 0;
}

static gboolean is_from_module_call(const WoLeakEvidence *self, guint32 allocation)
{
  return (self->sites->stack_phases[wo_timeline_get(self->extents, allocation).stack] &
          WO_STACK_IN_FORWARD) != 0;
}

static gboolean has_module_for_each_step(const WoLeakEvidence *self, const WoLeak *leak)
{
  const WoIndexVector *kept = &leak->allocations;
  const WoSymbols *symbols = self->sites->device->symbols;
  g_auto(WoAddressTable) modules = {0};
  for (gsize i = 0; i < kept->len; i++) {
    WoStringId module =
        wo_symbols_context(symbols, wo_timeline_get(self->extents, kept->data[i]).context)->module;
    if (module != 0 && is_from_module_call(self, kept->data[i]))
      wo_address_table_put(&modules, module, 0);
  }
  return modules.count > 1 && MAX_BLOCKS_PER_LAYER * modules.count >= kept->len &&
         modules.count >= leak->n_steps;
}

/* The most live weights that are of one size, which tells how many layers the model has. */
static gsize count_like_weights(const WoLeakEvidence *self, guint32 end)
{
  g_auto(WoAddressTable) counts = {0};
  guint32 most = 0;
  for (guint32 i = 0; i < end; i++) {
    WoExtent extent = wo_timeline_get(self->extents, i);
    if (extent.release <= self->moment ||
        !(self->sites->stack_phases[extent.stack] & WO_STACK_IN_MODULE_SETUP))
      continue;
    guint32 known = wo_address_table_get(&counts, (guint64)extent.size);
    guint32 count = known == WO_NONE ? 1 : known + 1;
    wo_address_table_put(&counts, (guint64)extent.size, count);
    most = MAX(most, count);
  }
  return most;
}

/* Without the modules' names: a step is too short to be a pass through the whole model. */
static gboolean has_weights_for_each_step(const WoLeakEvidence *self, const WoLeak *leak)
{
  const WoIndexVector *kept = &leak->allocations;
  if (kept->len == 0 || !is_from_module_call(self, kept->data[0]))
    return FALSE;
  gsize n_weights = count_like_weights(self, kept->data[0]);
  gsize n_made = *wo_vector_last(kept) - kept->data[0];
  return leak->n_steps <= n_weights &&
         MIN_WEIGHTS_PER_BLOCK * n_made < n_weights * (gsize)leak->n_steps;
}

/* The layers of a ModuleList that the job calls one by one can pass for steps. */
static gboolean is_saved_by_each_layer(const WoLeakEvidence *self, const WoGrowingSite *site)
{
  const WoDevice *device = self->sites->device;
  if (device->step_marks.len > 1)
    return FALSE;
  gboolean are_layers = has_module_for_each_step(self, site->leak) ||
                        (!device->has_facts && has_weights_for_each_step(self, site->leak));
  return are_layers && !wo_device_has_backward_pass(device, self->sites->stack_phases);
}

const char *wo_leak_exemption_of_growth(const WoLeakEvidence *evidence, const WoGrowingSite *site)
{
  static const struct {
    const char *name;
    gboolean (*holds)(const WoLeakEvidence *self, const WoGrowingSite *site);
  } exemptions[] = {
      {"frees_long_lived_blocks", frees_long_lived_blocks},
      {"replaces_older_blocks", replaces_older_blocks},
      {"joined_and_freed", is_joined_and_freed},
      {"optimizer_state", is_state_of_weights},
      {"static_for_graphs", is_static_for_graphs},
      {"saved_by_each_layer", is_saved_by_each_layer},
      {"result_of_generation", is_result_of_generation},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(exemptions); i++) {
    if (exemptions[i].holds(evidence, site))
      return exemptions[i].name;
  }
  return NULL;
}

/* A constructor or a comprehension makes as many tensors as it was asked for. */
static gboolean is_bounded(const WoDevice *device, const WoIndexVector *iterations)
{
  static const char *const functions[] = {"__init__", "<listcomp>", "<dictcomp>", "<genexpr>",
                                          NULL};
  const WoSymbols *symbols = device->symbols;
  WoStack stack =
      wo_symbols_stack(symbols, wo_device_get_allocation(device, iterations->data[0]).stack);
  for (guint32 i = 0; i < stack.depth; i++) {
    const WoFrame *frame = wo_symbols_frame(symbols, stack.frames[i]);
    if (g_strv_contains(functions, wo_symbols_text(symbols, frame->name)))
      return TRUE;
  }
  return FALSE;
}

static gboolean has_weight_sizes(const WoDevice *device, const WoIndexVector *iterations)
{
  return wo_allocations_have_weight_sizes(&device->allocations, iterations);
}

const char *wo_leak_exemption_of_loop(const WoDevice *device, const WoIndexVector *iterations)
{
  static const struct {
    const char *name;
    gboolean (*holds)(const WoDevice *device, const WoIndexVector *iterations);
  } exemptions[] = {
      {"bounded_loop", is_bounded},
      {"weight_sizes", has_weight_sizes},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(exemptions); i++) {
    if (exemptions[i].holds(device, iterations))
      return exemptions[i].name;
  }
  return NULL;
}
