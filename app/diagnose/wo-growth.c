#include "diagnose/wo-growth.h"

#define MIN_RISES 3
/* Growth in only the last of so many parts of the run needs more evidence. */
#define LATE_PARTS 4
#define MIN_LATE_RISES 6
/* Growth has stopped after so many times the longest wait between its rises. */
#define STOPPED_WAITS 1.5
/* It has slowed if its second half is under this share of its first. */
#define MIN_PACE_PERCENT 40
/* Slowed growth still counts if it is regular for so many periods, from this far in at most. */
#define MIN_PERIODS 5
#define LATEST_REGULAR_START 0.5
/* Freeing so many blocks is a release. Growth outlives one if so many of its blocks do, or if it
 * goes on to add more than so many times what was released. */
#define MIN_RELEASED 2
#define MIN_OUTLIVING 2
#define MIN_GROWTH_PER_RELEASED 16

#define MIN_STEADY_CHECKPOINTS 6
/* In steady growth, no rise is more than so many times the mean. */
#define MAX_STEADY_RISE 4

/* The floor at a checkpoint is the lowest level from there on: what is never given back. */
static gint64 *find_floors(const gint64 *levels, guint32 count)
{
  gint64 *floors = g_new0(gint64, count);
  floors[count - 1] = levels[count - 1];
  for (guint32 i = count - 1; i-- > 0;)
    floors[i] = MIN(levels[i], floors[i + 1]);
  return floors;
}

typedef struct {
  guint32 count;
  guint32 first; /* checkpoints that are higher than the one before */
  guint32 last;
  guint32 last_wait;
  guint32 longest_wait;
} Rises;

/* Leaves out the first step, in which everything grows. */
static Rises find_rises(const gint64 *floors, guint32 count)
{
  Rises rises = {0};
  for (guint32 i = 2; i < count; i++) {
    if (floors[i] == floors[i - 1])
      continue;
    if (rises.count == 0)
      rises.first = i;
    else
      rises.last_wait = i - rises.last;
    rises.longest_wait = MAX(rises.longest_wait, rises.last_wait);
    rises.last = i;
    rises.count++;
  }
  return rises;
}

static gboolean has_enough_rises(const gint64 *floors, guint32 count, Rises rises)
{
  /* In a run this short the first step has to count, but then no step may be missing. */
  if (count == MIN_RISES + 1)
    return rises.count == MIN_RISES - 1 && floors[1] > floors[0];
  gboolean is_late = rises.first > count - count / LATE_PARTS;
  return rises.count >= (is_late ? MIN_LATE_RISES : MIN_RISES);
}

/* A cache that is full has stopped. */
static gboolean has_stopped(guint32 count, Rises rises)
{
  return count - 1 - rises.last >= (guint32)(STOPPED_WAITS * rises.longest_wait);
}

/* One that is nearly full has slowed down. */
static gboolean has_slowed(const gint64 *floors, guint32 count, Rises rises)
{
  guint32 last = count - 1;
  guint32 middle = (rises.first - 1 + last) / 2;
  gint64 early = floors[middle] - floors[rises.first - 1];
  gint64 late = floors[last] - floors[middle];
  return 100 * late < MIN_PACE_PERCENT * early;
}

/* So has a leak on the line of a queue, once the queue is full; but it goes on regularly,
 * which a cache's misses do not. Returns whether the second half of the run does, and since when.
 */
static gboolean has_settled(const gint64 *floors, guint32 count, Rises rises, guint32 *start)
{
  guint32 period = rises.last_wait;
  gint64 rise = floors[rises.last] - floors[rises.last - period];
  guint32 first = count - period;
  while (first > 1 && floors[first - 1 + period] - floors[first - 1] == rise)
    first--;
  *start = first;
  return first <= LATEST_REGULAR_START * count && count - 1 - first >= MIN_PERIODS * period;
}

/* The last tooth of a sawtooth rises like a leak. So where memory has been given back before, some
 * of the growth must have outlived that. */
static gboolean outlives_releases(const gint64 *levels, const gint64 *floors, guint32 count)
{
  for (guint32 i = count - 1; i > 1; i--) {
    if (levels[i] - floors[i] >= MIN_RELEASED)
      return floors[i] - floors[1] >= MIN_OUTLIVING ||
             floors[count - 1] - floors[i] > MIN_GROWTH_PER_RELEASED * (levels[i] - floors[i]);
  }
  return TRUE;
}

gboolean wo_growth_is_lasting(const gint64 *levels, guint32 count, guint32 *start)
{
  if (count <= MIN_RISES)
    return FALSE;
  g_autofree gint64 *floors = find_floors(levels, count);
  Rises rises = find_rises(floors, count);
  if (!has_enough_rises(floors, count, rises) || has_stopped(count, rises) ||
      !outlives_releases(levels, floors, count))
    return FALSE;
  if (has_slowed(floors, count, rises))
    return has_settled(floors, count, rises, start);
  *start = rises.first == 2 && floors[1] > floors[0] ? 0 : rises.first - 1;
  return TRUE;
}

gboolean wo_growth_is_steady(const gint64 *levels, guint32 count)
{
  if (count < MIN_STEADY_CHECKPOINTS)
    return FALSE;
  gint64 mean = (levels[count - 1] - levels[2]) / (count - 3);
  for (guint32 i = 3; i < count; i++) {
    gint64 rise = levels[i] - levels[i - 1];
    if (rise <= 0 || rise > MAX_STEADY_RISE * mean)
      return FALSE;
  }
  return TRUE;
}
