#include "diagnose/wo-leak-size.h"

#include "base/wo-sort.h"

#include <math.h>

/* The latest steps, whose blocks may yet be freed, are at most one part in so many. */
#define UNPROVEN_PARTS 3

/* What one step left behind for good. */
typedef struct {
  guint32 step;
  gint64 bytes;
  gint64 footprint;
  gint64 smallest;
  gint64 largest;
} Gain;

typedef WO_VECTOR(Gain) GainVector;

/* 0 for a moment before the growth, 1 for its first step, and so on. */
static guint32 step_of(const WoLeak *leak, const WoLeakSample *sample, WoMoment moment)
{
  return moment == 0 ? 0 : (guint32)wo_count_at_most(sample->bounds, leak->n_steps + 1, moment - 1);
}

/* For how many steps the site's healthy allocations live. */
static guint32 find_longest_life(const WoLeak *leak, const WoLeakSample *sample)
{
  guint32 longest = 0;
  for (gsize i = 0; i < sample->survivors->len; i++) {
    WoExtent extent = wo_timeline_get(sample->extents, sample->survivors->data[i]);
    if (extent.birth > 0 && extent.release <= leak->moment)
      longest =
          MAX(longest, step_of(leak, sample, extent.release) - step_of(leak, sample, extent.birth));
  }
  return longest;
}

static void collect_gains(const WoLeak *leak, const WoLeakSample *sample, guint32 last_step,
                          GainVector *gains)
{
  for (gsize i = 0; i < sample->survivors->len; i++) {
    WoExtent extent = wo_timeline_get(sample->extents, sample->survivors->data[i]);
    guint32 step = step_of(leak, sample, extent.birth);
    if (extent.release <= leak->moment || step == 0 || step > last_step)
      continue;
    if (gains->len == 0 || wo_vector_last(gains)->step != step)
      wo_vector_push(gains, (Gain){step, .smallest = extent.size});
    Gain *gain = wo_vector_last(gains);
    gain->bytes += extent.size;
    gain->footprint += extent.footprint;
    gain->smallest = MIN(gain->smallest, extent.size);
    gain->largest = MAX(gain->largest, extent.size);
  }
}

/* The gain that more than half of the steps make, if there is one. */
static const Gain *find_usual(const Gain *gains, gsize count)
{
  const Gain *leader = gains;
  gsize lead = 0;
  for (gsize i = 0; i < count; i++) {
    if (lead == 0)
      leader = &gains[i];
    lead = gains[i].bytes == leader->bytes ? lead + 1 : lead - 1;
  }
  gsize n_equal = 0;
  for (gsize i = 0; i < count; i++)
    n_equal += gains[i].bytes == leader->bytes;
  return 2 * n_equal > count ? leader : NULL;
}

/* The first gain only marks the start: it may hold weights and workspaces too. Where the rest
 * mostly agree, the odd ones out are of that kind as well. */
static void measure_rate(WoLeak *leak, WoLeakSample *sample, const GainVector *gains)
{
  const Gain *usual = find_usual(gains->data + 1, gains->len - 1);
  double bytes = 0;
  double footprint = 0;
  sample->smallest = G_MAXINT64;
  for (gsize i = 1; i < gains->len; i++) {
    const Gain *gain = usual != NULL ? usual : &gains->data[i];
    bytes += (double)gain->bytes;
    footprint += (double)gain->footprint;
    sample->smallest = MIN(sample->smallest, gain->smallest);
    sample->largest = MAX(sample->largest, gain->largest);
  }
  guint32 n_steps = wo_vector_last(gains)->step - gains->data[0].step;
  leak->bytes_per_step = MAX(llround(bytes / n_steps), 1);
  leak->footprint_per_step = MAX(llround(footprint / n_steps), leak->bytes_per_step);
}

static void collect_leaked(WoLeak *leak, const WoLeakSample *sample)
{
  /* Sizes that vary will have varied a little more than the sample shows. */
  gint64 slack = sample->largest - sample->smallest;
  for (gsize i = 0; i < sample->survivors->len; i++) {
    WoExtent extent = wo_timeline_get(sample->extents, sample->survivors->data[i]);
    gboolean is_alike =
        extent.size >= sample->smallest - slack && extent.size <= sample->largest + slack;
    gboolean is_attributed = extent.birth > sample->bounds[0] || extent.stack > WO_STACK_EMPTY;
    if (extent.release > leak->moment && is_alike && is_attributed) {
      wo_vector_push(&leak->allocations, sample->survivors->data[i]);
      leak->bytes += extent.size;
    }
  }
}

/* Where even old blocks are freed, as from a queue that is filled faster than it is drained, the
 * survivors overstate the growth. */
static void limit_to_net_growth(WoLeak *leak, const WoLeakSample *sample)
{
  double share = (double)sample->net_bytes_per_step / (double)leak->bytes_per_step;
  if (share <= 0 || share >= 1)
    return;
  leak->bytes_per_step = sample->net_bytes_per_step;
  leak->footprint_per_step = llround(share * (double)leak->footprint_per_step);
}

gboolean wo_leak_measure(WoLeak *leak, WoLeakSample *sample)
{
  /* Survivors that are younger than the healthy allocations get prove nothing. */
  guint32 longest_life = find_longest_life(leak, sample);
  guint32 n_unproven = MIN(longest_life, leak->n_steps / UNPROVEN_PARTS);
  GainVector gains = {0};
  collect_gains(leak, sample, leak->n_steps - n_unproven, &gains);
  gboolean is_leak = gains.len >= 2;
  if (is_leak) {
    measure_rate(leak, sample, &gains);
    if (longest_life > n_unproven)
      limit_to_net_growth(leak, sample);
    collect_leaked(leak, sample);
  }
  wo_vector_clear(&gains);
  return is_leak;
}
