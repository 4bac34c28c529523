#include "diagnose/wo-leak-rules.h"

#include "diagnose/wo-growth.h"
#include "diagnose/wo-leak-exemptions.h"

#include <math.h>

/* A trace with at most so many checkpoints leans on the blocks from before it, */
#define FEW_CHECKPOINTS 4
/* if they amount to the growth of this many steps. */
#define MIN_INHERITED_STEPS 4
/* Two steps' growth is enough before an OOM, if it is this share of the memory in use. */
#define MIN_SUDDEN_SHARE 0.3

/* Beside a growing tensor, the rest of the step may change by this share of its growth. */
#define MAX_OTHER_GROWTH 0.25
/* The appended piece explains a rise if neither is more than so many times the other. */
#define MAX_PIECE_RATIO 1.5

#define MIN_RENEWED 8
/* When half of the new blocks exist, this share of the old ones is left, and as much is gone. */
#define MIN_RENEWAL_OVERLAP 0.25

/* A loop that only allocates needs so many iterations, and this share of the memory in use. One
 * that holds less only came last. */
#define MIN_ITERATIONS 3
#define MIN_LOOP_SHARE 0.5

/* The site that is being judged. */
typedef struct {
  const gint64 *blocks; /* live at each checkpoint */
  const gint64 *bytes;
  const char *exemption;
} Site;

/* The usual leak: the number of blocks that the site never again falls below keeps rising. */
static gboolean judge_lasting_growth(const WoLeakEvidence *self, Site *site, WoLeak *leak)
{
  const gint64 *blocks = site->blocks;
  const gint64 *bytes = site->bytes;
  guint32 last = (guint32)self->checkpoints.len - 1;
  guint32 start = 0;
  if (!wo_growth_is_lasting(blocks, last + 1, &start))
    return FALSE;

  leak->n_steps = (last - start) * self->stride;
  gsize n_earlier = self->bounds.len - 1 - leak->n_steps;
  WoLeakSample sample = {self->extents, &self->survivors[leak->site],
                         self->bounds.data + n_earlier};
  guint32 from = MAX(start, 1);
  sample.net_bytes_per_step =
      (bytes[last] - bytes[from]) / MAX((gint64)(last - from) * self->stride, 1);
  if (!wo_leak_measure(leak, &sample))
    return FALSE;
  site->exemption = wo_leak_exemption_of_growth(
      self, &(WoGrowingSite){leak, &sample, blocks, blocks[last] - blocks[from]});
  return site->exemption == NULL;
}

/* Whether every block is still held, and no older one made way for the latest in the last step. */
static gboolean only_adds(const WoLeakEvidence *self, const WoIndexVector *survivors)
{
  for (gsize i = 0; i < survivors->len; i++) {
    if (wo_timeline_get(self->extents, survivors->data[i]).release <= self->moment)
      return FALSE;
  }
  gint64 size = wo_timeline_get(self->extents, *wo_vector_last(survivors)).size;
  WoMoment last_start = self->checkpoints.data[self->checkpoints.len - 2];
  gsize end = wo_leak_evidence_count_older_freed(self, size);
  for (gsize i = wo_leak_evidence_count_older_freed(self, size - 1); i < end; i++) {
    if (wo_timeline_get(self->extents, self->older_freed.data[i]).release > last_start)
      return FALSE;
  }
  return TRUE;
}

/* The leak is the site's survivors from `first` on, and grows as it did in the last step. */
static void take_survivors(const WoLeakEvidence *self, gsize first, WoLeak *leak)
{
  const WoIndexVector *survivors = &self->survivors[leak->site];
  WoMoment last_start = self->checkpoints.data[self->checkpoints.len - 2];
  for (gsize i = first; i < survivors->len; i++) {
    WoExtent extent = wo_timeline_get(self->extents, survivors->data[i]);
    wo_vector_push(&leak->allocations, survivors->data[i]);
    leak->bytes += extent.size;
    if (extent.birth > last_start) {
      leak->bytes_per_step += extent.size;
      leak->footprint_per_step += extent.footprint;
    }
  }
  leak->bytes_per_step = MAX(leak->bytes_per_step, 1);
}

/* A ring may hold only two or three steps of a large model, but the final state still lists what
 * the earlier ones left behind, with its stacks. */
static gboolean judge_inherited_growth(const WoLeakEvidence *self, Site *site, WoLeak *leak)
{
  const gint64 *blocks = site->blocks;
  guint32 last = (guint32)self->checkpoints.len - 1;
  const WoIndexVector *survivors = &self->survivors[leak->site];
  gint64 rise = blocks[last] - blocks[last - 1];
  if (last >= FEW_CHECKPOINTS || rise <= 0 || blocks[last] - blocks[1] != rise * (last - 1))
    return FALSE;

  WoStackId stack = wo_timeline_get(self->extents, *wo_vector_last(survivors)).stack;
  gint64 n_inherited = 0;
  for (gsize i = 0;
       i < survivors->len && wo_timeline_get(self->extents, survivors->data[i]).birth == 0; i++)
    n_inherited += wo_timeline_get(self->extents, survivors->data[i]).stack > WO_STACK_EMPTY;
  if (stack <= WO_STACK_EMPTY || n_inherited < MIN_INHERITED_STEPS * rise ||
      !only_adds(self, survivors))
    return FALSE;

  take_survivors(self, 0, leak);
  leak->n_steps = last;
  return TRUE;
}

/* A large leak fills the device before it has risen three times. One rise is only a result that is
 * held until the next is made, so it takes two. */
static gboolean judge_sudden_growth(const WoLeakEvidence *self, Site *site, WoLeak *leak)
{
  const gint64 *blocks = site->blocks;
  const gint64 *bytes = site->bytes;
  guint32 last = (guint32)self->checkpoints.len - 1;
  gint64 rise = blocks[last] - blocks[last - 1];
  if (!self->ends_in_oom || self->stride > 1 || rise <= 0 ||
      blocks[last - 1] - blocks[last - 2] != rise)
    return FALSE;

  const WoIndexVector *survivors = &self->survivors[leak->site];
  gint64 in_use = wo_series_at(&self->sites->device->allocations.total, self->moment);
  if ((double)(bytes[last] - bytes[last - 2]) < MIN_SUDDEN_SHARE * (double)in_use ||
      !only_adds(self, survivors))
    return FALSE;
  take_survivors(self, (gsize)blocks[last - 2], leak);
  leak->n_steps = 2;
  return TRUE;
}

/* A growing batch makes the rest of the step grow too; a tensor that is appended to does not.
 * So of two such tensors, only one that is much the larger is reported. */
static gboolean rest_of_step_is_flat(const WoLeakEvidence *self, const gint64 *bytes)
{
  guint32 last = (guint32)self->checkpoints.len - 1;
  gint64 own_growth = bytes[last] - bytes[2];
  gint64 step_growth = (self->allocated[last] - self->allocated[2]) / self->stride;
  return (double)ABS(step_growth - own_growth) <= MAX_OTHER_GROWTH * (double)own_growth;
}

/* The largest of the blocks that the site made since the last checkpoint but one. */
static WoExtent find_latest_version(const WoLeakEvidence *self, const WoIndexVector *survivors)
{
  WoMoment since = self->checkpoints.data[self->checkpoints.len - 2];
  WoExtent latest = wo_timeline_get(self->extents, *wo_vector_last(survivors));
  for (gsize i = survivors->len;
       i-- > 0 && wo_timeline_get(self->extents, survivors->data[i]).birth > since;) {
    if (wo_timeline_get(self->extents, survivors->data[i]).size > latest.size)
      latest = wo_timeline_get(self->extents, survivors->data[i]);
  }
  return latest;
}

/* What was appended: it must have been alive, beside the last version, when `whole` was made.
 * Returns its size, or 0. */
static gint64 find_piece(const WoLeakEvidence *self, const WoExtent *whole)
{
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(&self->sites->device->allocations, whole->birth - 1, whole->birth - 1,
                         &alive);

  gint64 previous = 0;
  for (gsize i = 0; i < alive.len; i++) {
    WoExtent extent = wo_timeline_get(self->extents, alive.data[i]);
    if (extent.stack == whole->stack && extent.size < whole->size && extent.release <= self->moment)
      previous = MAX(previous, extent.size);
  }
  for (gsize i = 0; i < alive.len && previous > 0; i++) {
    WoExtent extent = wo_timeline_get(self->extents, alive.data[i]);
    if (extent.size == whole->size - previous && extent.birth > self->bounds.data[0])
      return extent.size;
  }
  return 0;
}

static gboolean grows_by_concatenation(const WoLeakEvidence *self, const WoExtent *latest,
                                       gint64 last_rise)
{
  gint64 piece = find_piece(self, latest);
  gboolean explains_the_rise =
      (double)MAX(piece, last_rise) <= MAX_PIECE_RATIO * (double)MIN(piece, last_rise);
  /* A KV cache is many such tensors, which grow inside the model. */
  gboolean is_outside_model = self->sites->device->has_stacks &&
                              !(self->sites->stack_phases[latest->stack] & WO_STACK_IN_FORWARD);
  return piece > 0 && (explains_the_rise || is_outside_model);
}

static gint64 sum_held(const WoLeakEvidence *self, const WoIndexVector *allocations)
{
  gint64 bytes = 0;
  for (gsize i = 0; i < allocations->len; i++) {
    WoExtent extent = wo_timeline_get(self->extents, allocations->data[i]);
    bytes += extent.release > *wo_vector_last(&self->checkpoints) ? extent.size : 0;
  }
  return bytes;
}

/* Every version counts, for an OOM on the way. What the site made in its first steps and still
 * holds, such as a workspace, is not one. */
static void collect_versions(const WoLeakEvidence *self, const WoExtent *latest, WoLeak *leak)
{
  const WoIndexVector *survivors = &self->survivors[leak->site];
  WoMoment last_checkpoint = *wo_vector_last(&self->checkpoints);
  for (gsize i = 0; i < survivors->len; i++) {
    WoExtent extent = wo_timeline_get(self->extents, survivors->data[i]);
    if (extent.birth > self->checkpoints.data[2] || extent.release <= last_checkpoint)
      wo_vector_push(&leak->allocations, survivors->data[i]);
  }
  leak->bytes = sum_held(self, &leak->allocations);

  const WoTimeline *timeline = &self->sites->device->allocations;
  guint32 end = wo_timeline_count_born(timeline, self->moment);
  for (guint32 i = wo_timeline_count_born(timeline, last_checkpoint); i < end; i++) {
    if (wo_timeline_get(self->extents, i).stack == latest->stack &&
        wo_timeline_get(self->extents, i).size > latest->size)
      wo_vector_push(&leak->allocations, i);
  }
}

/* The leak that adds no blocks: `results = torch.cat([results, piece])`. */
static gboolean judge_growing_tensor(const WoLeakEvidence *self, Site *site, WoLeak *leak)
{
  const gint64 *blocks = site->blocks;
  const gint64 *bytes = site->bytes;
  guint32 last = (guint32)self->checkpoints.len - 1;
  if (blocks[last] != blocks[2] || !wo_growth_is_steady(bytes, last + 1) ||
      !rest_of_step_is_flat(self, bytes))
    return FALSE;
  WoExtent latest = find_latest_version(self, &self->survivors[leak->site]);
  if (!grows_by_concatenation(self, &latest, (bytes[last] - bytes[last - 1]) / self->stride))
    return FALSE;

  leak->kind = WO_LEAK_ONE_TENSOR;
  leak->n_steps = last * self->stride;
  leak->bytes_per_step = MAX((bytes[last] - bytes[2]) / ((gint64)(last - 2) * self->stride), 1);
  leak->footprint_per_step = leak->bytes_per_step;
  collect_versions(self, &latest, leak);
  return TRUE;
}

/* A batch of ever more samples is freed at once, before or after the next is made. Here, about half
 * of the old blocks are left when half of the new ones exist. */
static gboolean is_renewed_one_by_one(const WoLeakEvidence *self, const WoIndexVector *survivors)
{
  WoMoment start = self->checkpoints.data[self->checkpoints.len - 2];
  gsize first_new = survivors->len;
  while (first_new > 0 &&
         wo_timeline_get(self->extents, survivors->data[first_new - 1]).birth > start)
    first_new--;
  gsize n_new = survivors->len - first_new;
  if (n_new < MIN_RENEWED)
    return FALSE;

  WoMoment halfway = wo_timeline_get(self->extents, survivors->data[first_new + n_new / 2]).birth;
  gsize n_left = 0;
  for (gsize i = 0; i < first_new; i++)
    n_left += wo_timeline_get(self->extents, survivors->data[i]).release > halfway;
  double share_left = (double)n_left / (double)n_new;
  return MIN(share_left, 1 - share_left) >= MIN_RENEWAL_OVERLAP;
}

/* As the KV caches of ever more requests do, which are also replaced one by one. */
static gboolean blocks_get_larger(const gint64 *blocks, const gint64 *bytes, guint32 count)
{
  g_autofree gint64 *sizes = g_new0(gint64, count);
  for (guint32 i = 0; i < count; i++)
    sizes[i] = bytes[i] / MAX(blocks[i], 1);
  return wo_growth_is_steady(sizes, count);
}

/* Returns the footprint of the leak. */
static gint64 collect_latest(const WoLeakEvidence *self, WoLeak *leak)
{
  const WoIndexVector *survivors = &self->survivors[leak->site];
  WoStackId stack = wo_timeline_get(self->extents, *wo_vector_last(survivors)).stack;
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(&self->sites->device->allocations, self->moment, self->moment, &alive);

  gint64 footprint = 0;
  for (gsize i = 0; i < alive.len; i++) {
    WoExtent extent = wo_timeline_get(self->extents, alive.data[i]);
    if (self->sites->of_allocation[alive.data[i]] != leak->site ||
        (extent.birth <= self->checkpoints.data[1] && extent.stack != stack))
      continue;
    wo_vector_push(&leak->allocations, alive.data[i]);
    leak->bytes += extent.size;
    footprint += extent.footprint;
  }
  return footprint;
}

/* The leak whose blocks are all young: each step adds one more hook or the like, and every one of
 * them replaces its own tensor when it runs. It needs every step, so a sampled run hides it. */
static gboolean judge_renewed_blocks(const WoLeakEvidence *self, Site *site, WoLeak *leak)
{
  const gint64 *blocks = site->blocks;
  const gint64 *bytes = site->bytes;
  const WoIndexVector *survivors = &self->survivors[leak->site];
  guint32 last = (guint32)self->checkpoints.len - 1;
  guint32 start = 0;
  if (self->stride > 1 ||
      wo_timeline_get(self->extents, *wo_vector_last(survivors)).stack <= WO_STACK_EMPTY ||
      !is_renewed_one_by_one(self, survivors) || !wo_growth_is_lasting(blocks, last + 1, &start) ||
      blocks_get_larger(blocks, bytes, last + 1))
    return FALSE;

  gint64 footprint = collect_latest(self, leak);
  if (leak->allocations.len == 0)
    return FALSE;
  guint32 from = MAX(start, 1);
  double share_per_step =
      (double)(blocks[last] - blocks[from]) / (last - from) / (double)leak->allocations.len;
  leak->kind = WO_LEAK_RENEWED;
  leak->n_steps = last - start;
  leak->bytes_per_step = MAX(llround(share_per_step * (double)leak->bytes), 1);
  leak->footprint_per_step = MAX(llround(share_per_step * (double)footprint), leak->bytes_per_step);
  return TRUE;
}

/* In the order in which they are tried. */
static const struct {
  const char *name;
  gboolean (*judge)(const WoLeakEvidence *self, Site *site, WoLeak *leak);
} rules[] = {
    {"lasting_growth", judge_lasting_growth}, {"inherited_growth", judge_inherited_growth},
    {"sudden_growth", judge_sudden_growth},   {"growing_tensor", judge_growing_tensor},
    {"renewed_blocks", judge_renewed_blocks},
};

gboolean wo_leak_rules_judge_site(const WoLeakEvidence *evidence, WoSiteId site, WoLeak *leak,
                                  const char **exemption)
{
  if (evidence->survivors[site].len < 2)
    return FALSE;
  g_autofree gint64 *blocks = g_new0(gint64, evidence->checkpoints.len + 1);
  g_autofree gint64 *bytes = g_new0(gint64, evidence->checkpoints.len + 1);
  wo_leak_evidence_measure_site(evidence, site, blocks, bytes);

  Site levels = {blocks, bytes};
  for (gsize i = 0; i < G_N_ELEMENTS(rules); i++) {
    *leak = (WoLeak){site, rules[i].name, .moment = evidence->moment, .steps_until_oom = -1};
    if (rules[i].judge(evidence, &levels, leak))
      return TRUE;
    wo_vector_clear(&leak->allocations);
  }
  if (levels.exemption != NULL)
    *exemption = levels.exemption;
  return FALSE;
}

static gboolean is_plainly_kept(const WoSites *sites, WoExtent extent, guint32 oom)
{
  return extent.release > oom && extent.stack > WO_STACK_EMPTY &&
         !(sites->stack_phases[extent.stack] & WO_STACK_IN_TRAINING);
}

/* The allocations with the failed request's stack, in the last stretch that keeps all it makes. */
static void find_iterations(const WoSites *sites, guint32 oom, WoIndexVector *iterations)
{
  const WoTimeline *extents = &sites->device->allocations;
  guint32 end = sites->device->n_before_clean_up;
  guint32 first = end;
  while (first > 0 && is_plainly_kept(sites, wo_timeline_get(extents, first - 1), oom))
    first--;
  for (guint32 i = first; i < end; i++) {
    if (wo_timeline_get(extents, i).stack == wo_device_get_event(sites->device, oom).stack)
      wo_vector_push(iterations, i);
  }
}

/* Leaves `found` with one leak for each site that allocates from the first iteration on. Returns
 * their bytes. */
static gint64 collect_sites(const WoSites *sites, guint32 first, WoLeakVector *found)
{
  const WoTimeline *extents = &sites->device->allocations;
  g_autofree guint32 *positions = g_new0(guint32, sites->sites.len);
  gint64 bytes = 0;
  for (guint32 i = first; i < sites->device->n_before_clean_up; i++) {
    WoSiteId site = sites->of_allocation[i];
    if (positions[site] == 0) {
      wo_vector_push(found, (WoLeak){site, "allocation_loop", .steps_until_oom = -1});
      positions[site] = (guint32)found->len;
    }
    g_assert(found->data != NULL);
    WoLeak *leak = &found->data[positions[site] - 1];
    wo_vector_push(&leak->allocations, i);
    leak->bytes += wo_timeline_get(extents, i).size;
    bytes += wo_timeline_get(extents, i).size;
  }
  return bytes;
}

static void measure_loop_rate(WoLeak *leak, const WoTimeline *extents, guint32 n_iterations)
{
  gint64 footprint = 0;
  for (gsize i = 0; i < leak->allocations.len; i++)
    footprint += wo_timeline_get(extents, leak->allocations.data[i]).footprint;
  leak->n_steps = n_iterations;
  leak->bytes_per_step = MAX(leak->bytes / n_iterations, 1);
  leak->footprint_per_step = MAX(footprint / n_iterations, leak->bytes_per_step);
}

/* `while True: keep.append(torch.empty(n))` is the same as a loop that loads a data set, until it
 * fills the device and ends the job. */
const char *wo_leak_rules_judge_last_loop(const WoSites *sites, WoLeakVector *leaks)
{
  const WoDevice *device = sites->device;
  const WoTimeline *extents = &device->allocations;
  if (!wo_device_ends_in_oom(device))
    return NULL;

  guint32 oom = *wo_vector_last(&device->ooms);
  g_auto(WoIndexVector) iterations = {0};
  find_iterations(sites, oom, &iterations);
  if (iterations.len < MIN_ITERATIONS)
    return NULL;

  WoLeakVector found = {0};
  gint64 bytes = collect_sites(sites, iterations.data[0], &found);
  gboolean fills_device =
      (double)bytes >= MIN_LOOP_SHARE * (double)wo_series_at(&device->allocations.total, oom);
  for (gsize i = 0; fills_device && i < found.len; i++) {
    WoLeak *leak = &found.data[i];
    if (leak->allocations.len < iterations.len)
      continue;
    leak->moment = wo_timeline_get(extents, device->n_before_clean_up - 1).birth;
    measure_loop_rate(leak, extents, (guint32)iterations.len);
    wo_vector_push(leaks, *leak);
    leak->allocations = (WoIndexVector){0};
  }
  wo_leaks_clear(&found);
  return wo_leak_exemption_of_loop(device, &iterations);
}
