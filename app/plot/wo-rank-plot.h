/* The allocated memory of all ranks and their GPUs on one timeline, with the odd one marked. They
 * are aligned by step if all have steps, and else by time. */
#pragma once

#include "explain/wo-ranks.h"
#include "plot/wo-overlay.h"

/* The recipe for ranks that are to be drawn. It borrows `rules`, which may be NULL. */
WoRankRecipe wo_rank_plot_recipe(const WoFrameRules *rules);

typedef struct {
  guint32 rank;      /* an index */
  gboolean is_stray; /* on a GPU that is another rank's */
  gboolean is_odd;
  gboolean repeats_another;
  WoCurve *curve;
  double worst_x; /* of its fatal OOM, else of its peak */
  gint64 worst_bytes;
  gint64 final_bytes;
  char *label;
} WoRankLine;

typedef struct {
  const WoRanks *ranks;
  WoOverlayAxis axis;
  WO_VECTOR(WoRankLine) lines; /* none if no file has a trace */
} WoRankPlot;

/* The ranks must outlive it. */
WoRankPlot *wo_rank_plot_new(const WoRanks *ranks);
void wo_rank_plot_free(WoRankPlot *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoRankPlot, wo_rank_plot_free)

/* `lit` is the index of a rank to draw over the others, or WO_NONE. */
void wo_rank_plot_draw(const WoRankPlot *self, WoPen *pen, WoRect bounds, guint32 lit);
/* The line that passes near the point, or NULL. */
const WoRankLine *wo_rank_plot_find(const WoRankPlot *self, WoRect bounds, double x, double y);
/* "Rank 2, GPU 2", and its memory at that position. Free with g_free(). */
char *wo_rank_plot_describe(const WoRankPlot *self, const WoRankLine *line, WoRect bounds,
                            double x);
