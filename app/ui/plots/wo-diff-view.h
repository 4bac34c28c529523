/* Shows a WoDiffPlot. A drag or a click in it emits "step-chosen" (WoSide, gint64 number). */
#pragma once

#include "plot/wo-diff-plot.h"
#include "ui/plots/wo-canvas.h"

#define WO_TYPE_DIFF_VIEW (wo_diff_view_get_type())
G_DECLARE_FINAL_TYPE(WoDiffView, wo_diff_view, WO, DIFF_VIEW, WoCanvas)

WoDiffView *wo_diff_view_new(WoSession *session);
/* Takes the plot over. It may be NULL. */
void wo_diff_view_set_plot(WoDiffView *self, WoDiffPlot *plot);
const WoDiffPlot *wo_diff_view_get_plot(WoDiffView *self);
