#include "cli/wo-progress-line.h"

#include <glib/gi18n.h>
#include <stdio.h>
#include <unistd.h>

/* Work that is over by then needs no progress. */
#define FIRST_REPORT_DELAY (300 * G_TIME_SPAN_MILLISECOND)
#define REPORT_INTERVAL (100 * G_TIME_SPAN_MILLISECOND)
#define ERASE_LINE "\r\033[K"

WoProgressLine wo_progress_line_begin(void)
{
  return (WoProgressLine){
      .activity = _("Reading…"),
      .next_report = g_get_monotonic_time() + FIRST_REPORT_DELAY,
      .is_enabled = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
  };
}

void wo_progress_line_show(double fraction, gpointer line)
{
  WoProgressLine *self = line;
  gint64 now = g_get_monotonic_time();
  if (!self->is_enabled || now < self->next_report)
    return;
  self->next_report = now + REPORT_INTERVAL;
  self->is_shown = TRUE;
  if (fraction < 0)
    fprintf(stderr, ERASE_LINE "%s", self->activity);
  else
    fprintf(stderr, ERASE_LINE "%s %d%%", self->activity, (int)(100 * fraction));
}

void wo_progress_line_erase(WoProgressLine *self)
{
  if (self->is_shown)
    fputs(ERASE_LINE, stderr);
  self->is_shown = FALSE;
}
