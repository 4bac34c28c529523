/* One device and everything worked out from it for drawing. The analysis is made at once.
 * Stackings, colorings and totals are made on first use, on whichever thread asks, and live as long
 * as it. */
#pragma once

#include "diagnose/wo-analysis.h"
#include "model/wo-snapshot.h"
#include "plot/trace/wo-group-filter.h"
#include "plot/trace/wo-stacking.h"
#include "plot/wo-coloring.h"
#include "query/wo-line-totals.h"
#include "query/wo-period.h"

typedef struct WoScene WoScene;

/* `rules` may be NULL, and need not outlive the call. */
WoScene *wo_scene_new(WoSnapshot *snapshot, const WoDevice *device, const WoFrameRules *rules);
WoScene *wo_scene_ref(WoScene *self);
void wo_scene_unref(WoScene *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoScene, wo_scene_unref)

WoSnapshot *wo_scene_get_snapshot(const WoScene *self);
const WoDevice *wo_scene_get_device(const WoScene *self);
const WoFacts *wo_scene_get_facts(const WoScene *self);
const WoSites *wo_scene_get_sites(const WoScene *self);
const WoFrameRules *wo_scene_get_rules(const WoScene *self);
const WoAnalysis *wo_scene_get_analysis(const WoScene *self);
/* The device's ranges at one depth, as indices in order of time. */
#define WO_MAX_RANGE_ROWS 3
const WoIndexVector *wo_scene_get_range_row(const WoScene *self, guint depth);
const WoLineIndex *wo_scene_get_line_index(WoScene *self);
void wo_scene_prepare(WoScene *self); /* the colouring by site, and the allocations' stacking */
const WoStacking *wo_scene_get_stacking(WoScene *self, WoStackingKind kind);
const WoColoring *wo_scene_get_coloring(WoScene *self, WoAttributeId mode);
/* Returns a reference to a wo_blame_index_new(), and keeps the latest for the next call. */
WoPeriodIndex *wo_scene_index_blame(WoScene *self, WoAttributeId attribute, GBytes *mask);
/* For wo_period_query(), grouped by that one attribute. */
const WoPeriodIndex *wo_scene_get_period_index(WoScene *self, WoAttributeId attribute);
const WoGroupTotals *wo_scene_get_group_totals(WoScene *self, WoStackingKind kind,
                                               WoAttributeId mode);
/* Returns a reference. The scene keeps the latest filter of each stacking for the next call. */
WoGroupFilter *wo_scene_filter_groups(WoScene *self, WoStackingKind kind, WoAttributeId mode,
                                      WoSlotSet hidden, GBytes *highlight);

WoPalette *wo_scene_get_palette(const WoScene *self);
/* Takes the colours of an earlier scene. Call it before the first coloring is made. NULL leaves the
 * scene its own palette. */
void wo_scene_share_palette(WoScene *self, WoPalette *palette);

/* A stretch in which every allocation is of one phase. */
typedef struct {
  WoMomentRange moments;
  WoPhase phase;
} WoPhaseRun;

typedef WO_VECTOR(WoPhaseRun) WoPhaseRunVector;

/* In order of time. Empty unless at least two phases are known. */
const WoPhaseRunVector *wo_scene_get_phase_runs(const WoScene *self);
