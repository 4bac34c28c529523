/* The one query for a period: what each group allocated, freed and kept in it. The groups are made
 * once, for the whole trace, so each has the same number in every answer. */
#pragma once

#include "query/wo-query.h"

/* The sets of blocks that a period is asked about. */
typedef enum {
  WO_MEASURE_STILL_ALIVE, /* allocated in it, and alive at `last` */
  WO_MEASURE_ALLOCATED,   /* born after `first` and by `last` */
  WO_MEASURE_FREED,       /* died in it, whenever they were born */
  WO_MEASURE_AT_PEAK,     /* alive at the device's highest moment in it */
  WO_MEASURE_AT_START,    /* alive at `first` */
  WO_MEASURE_AT_END,      /* alive at `last`; the one to read for a period of one moment */
  WO_N_MEASURES,
} WoMeasure;

typedef struct {
  gint64 bytes;
  gint64 count;
} WoAmount;

typedef struct {
  WoAmount of[WO_N_MEASURES];
} WoPeriodFigures;

static inline gint64 wo_period_figures_net(const WoPeriodFigures *self)
{
  return self->of[WO_MEASURE_AT_END].bytes - self->of[WO_MEASURE_AT_START].bytes;
}

typedef struct WoPeriodIndex WoPeriodIndex;

/* Groups all allocations as `grouping` says, whose set is ignored but for its mask. That takes time
 * in proportion to the trace; wo_scene_get_period_index() keeps one for each attribute. The index
 * never changes, so any thread may read it. The facts must outlive it. */
WoPeriodIndex *wo_period_index_new(const WoFacts *facts, const WoQuery *grouping);
WoPeriodIndex *wo_period_index_ref(WoPeriodIndex *self);
void wo_period_index_unref(WoPeriodIndex *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoPeriodIndex, wo_period_index_unref)

/* Their own figures and examples are those of the whole trace. */
const WoGroups *wo_period_index_get_groups(const WoPeriodIndex *self);
/* The allocation's innermost group, or WO_NONE if the mask leaves it out. */
guint32 wo_period_index_find_group(const WoPeriodIndex *self, guint32 allocation);
/* A byte for each allocation: 1 if it is in the group or below it. */
GBytes *wo_period_index_make_mask(const WoPeriodIndex *self, guint32 group);

typedef struct {
  WoMomentRange period; /* cut to the trace */
  WoMoment peak_at;
  WoPeriodFigures total;
  WoPeriodFigures groups[]; /* one for each of the index's, descendants included */
} WoPeriodAnswer;

/* The cost follows the number of groups and what is alive at `last`, not the period's length. Free
 * with g_free(). */
WoPeriodAnswer *wo_period_query(const WoPeriodIndex *index, WoMomentRange period);

/* Appends the blocks that a measure counts, oldest first. `mask` is as in WoQuery. Needs no index,
 * so with wo_query_run() this answers a single question. */
void wo_period_list(const WoDevice *device, WoMomentRange period, WoMeasure measure,
                    const guint8 *mask, WoIndexVector *allocations);

/* The blocks that a view is about. For a period of one moment, they are those alive then, whatever
 * the measure. */
typedef struct {
  WoMomentRange period;
  WoMeasure measure;
  GBytes *mask; /* borrowed, or NULL */
} WoBlockChoice;

/* Fills the empty vector, oldest first, and returns their total. */
WoAmount wo_block_choice_list(const WoBlockChoice *self, const WoDevice *device,
                              WoIndexVector *allocations);
