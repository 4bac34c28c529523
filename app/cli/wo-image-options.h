/* The options of `whyoom export` that describe the image, as typed. */
#pragma once

#include "cli/wo-command.h"
#include "export/image/wo-image.h"
#include "export/wo-excerpt.h"

typedef struct {
  char *view;
  char *at;
  char *range;
  char *axis;
  char *stack;
  char *detail;
  char *color;
  char *theme;
  char *size;
  char *scale;
  gboolean hide_freed;
  gboolean fold_older;
  gboolean pools;
} WoImageOptions;

void wo_image_options_clear(WoImageOptions *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoImageOptions, wo_image_options_clear)

/* Appends the options to an array of GOptionEntry. */
void wo_image_options_add_entries(WoImageOptions *self, GArray *entries);

/* Checks every option, and applies those that need no snapshot. Returns the exit code. */
int wo_image_options_apply(const WoImageOptions *self, const WoCommand *command, WoImage *image);
/* Applies the rest, once the figure has its scene. --range also goes into `cut`. */
gboolean wo_image_options_place(const WoImageOptions *self, WoImage *image, WoCut *cut,
                                GError **error);
