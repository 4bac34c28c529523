/* One line of standard error that tells how far slow work has got, if that is a terminal. */
#pragma once

#include "read/wo-load-options.h"

typedef struct {
  const char *activity;
  gint64 next_report; /* monotonic time */
  gboolean is_enabled;
  gboolean is_shown;
} WoProgressLine;

/* Its activity is reading, until the caller sets another. */
WoProgressLine wo_progress_line_begin(void);
/* A WoLoadProgress. */
void wo_progress_line_show(double fraction, gpointer line);
void wo_progress_line_erase(WoProgressLine *self);
