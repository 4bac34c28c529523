/* The picture of a comparison: each run from start to end with the two moments marked, and beside
 * that the two steps that hold them, laid over each other. It needs no scene once it is made. */
#pragma once

#include "plot/wo-overlay.h"
#include "query/wo-diff.h"

typedef struct WoDiffPlot WoDiffPlot;

/* Of the requested bytes of the row's group, or of all if `row` is NULL. For a row it takes time in
 * proportion to the traces. */
WoDiffPlot *wo_diff_plot_new(const WoDiff *diff, const WoDiffRow *row);
void wo_diff_plot_free(WoDiffPlot *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoDiffPlot, wo_diff_plot_free)

/* A side has this colour wherever it is shown. */
WoRgb wo_side_color(const WoTheme *theme, WoSide side);

/* The side's line in the plot of whole runs, or in that of the two steps; NULL if there is none. */
const WoCurve *wo_diff_plot_get_run(const WoDiffPlot *self, WoSide side);
const WoCurve *wo_diff_plot_get_step(const WoDiffPlot *self, WoSide side);

void wo_diff_plot_draw(const WoDiffPlot *self, WoPen *pen, WoRect bounds);
/* The number of the step at a horizontal position, which may lie beyond the runs; or -1 if they are
 * not drawn by step. */
gint64 wo_diff_plot_step_at(const WoDiffPlot *self, WoRect bounds, double x);
/* Whether the position is in the plot of whole runs. */
gboolean wo_diff_plot_is_over_runs(const WoDiffPlot *self, WoRect bounds, double x);
/* The side whose mark is nearer. */
WoSide wo_diff_plot_side_at(const WoDiffPlot *self, WoRect bounds, double x);
/* A tooltip, or NULL. */
char *wo_diff_plot_describe(const WoDiffPlot *self, WoRect bounds, double x);
