/* The options of `whyoom export` that describe the figure, as typed. */
#pragma once

#include "cli/wo-command.h"
#include "export/image/wo-image.h"
#include "export/wo-excerpt.h"

typedef struct {
  char *view;
  char *at;
  char *range;
  char *axis;
  char *detail;
  char *color;
  char *theme;
  char *size;
  char *scale;
  gboolean hide_freed;
  gboolean pools;
} WoFigureOptions;

void wo_figure_options_clear(WoFigureOptions *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoFigureOptions, wo_figure_options_clear)

/* Appends the options to an array of GOptionEntry. */
void wo_figure_options_add_entries(WoFigureOptions *self, GArray *entries);

/* Checks every option, and applies those that need no snapshot. Returns the exit code. */
int wo_figure_options_apply(const WoFigureOptions *self, const WoCommand *command,
                            WoFigure *figure);
/* Applies the rest, once the figure has its scene. --range also goes into `cut`. */
gboolean wo_figure_options_place(const WoFigureOptions *self, WoFigure *figure, WoCut *cut,
                                 GError **error);
