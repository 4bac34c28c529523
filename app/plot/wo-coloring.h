/* Gives each allocation and segment a colour slot. The groups that cover most of the plot get the
 * hues, and a group has the same one in every plot and at every zoom. */
#pragma once

#include "diagnose/wo-analysis.h"
#include "plot/wo-legend.h"

typedef enum {
  WO_COLOR_BY_LINE,
  WO_COLOR_BY_ALLOCATION,
  WO_COLOR_BY_STREAM,
  WO_COLOR_BY_POOL,
  WO_COLOR_BY_CATEGORY,
  WO_COLOR_BY_ROLE,
  WO_N_COLOR_MODES,
} WoColorMode;

typedef struct {
  guint8 *of_allocation;
  guint8 *of_segment;
  char *labels[WO_N_SLOTS]; /* of the hues and the neutral slot; NULL where unused */
  guint32 n_tinted;         /* how many groups share the tints */
  gboolean has_segments[WO_N_SLOTS];
  gboolean is_inferred;
} WoColoring;

/* A role has the same colour in every snapshot. */
guint8 wo_role_slot(WoRole role);

/* The mode's name on the command line: "line", "stream"... */
const char *wo_color_mode_name(WoColorMode mode);
gboolean wo_color_mode_parse(const char *name, WoColorMode *mode);

WoColoring *wo_coloring_new(const WoAnalysis *analysis, WoColorMode mode);
void wo_coloring_free(WoColoring *self);

/* A plot of segments names only the colours that segments have. */
void wo_coloring_add_keys(const WoColoring *self, const WoTheme *theme, gboolean for_segments,
                          WoLegend *legend);
