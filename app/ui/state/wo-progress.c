#include "ui/state/wo-progress.h"

#define STEPS 1000
#define POLL_INTERVAL_MS 60

struct WoProgress {
  int steps_done;
};

WoProgress *wo_progress_new(void)
{
  return g_atomic_rc_box_new0(WoProgress);
}

WoProgress *wo_progress_ref(WoProgress *self)
{
  return g_atomic_rc_box_acquire(self);
}

void wo_progress_unref(WoProgress *self)
{
  g_atomic_rc_box_release(self);
}

void wo_progress_report(double fraction, gpointer self)
{
  g_atomic_int_set(&((WoProgress *)self)->steps_done, (int)(fraction * STEPS));
}

typedef struct {
  WoProgress *progress;
  GtkProgressBar *bar;
  guint source;
} Poll;

static gboolean poll_progress(gpointer data)
{
  const Poll *poll = data;
  int steps_done = g_atomic_int_get(&poll->progress->steps_done);
  /* What follows the last step takes a time that nobody has measured. */
  if (steps_done < 0 || steps_done >= STEPS)
    gtk_progress_bar_pulse(poll->bar);
  else
    gtk_progress_bar_set_fraction(poll->bar, (double)steps_done / STEPS);
  return G_SOURCE_CONTINUE;
}

static void stop_polling(GtkProgressBar *bar, Poll *poll)
{
  g_clear_handle_id(&poll->source, g_source_remove);
}

static void start_polling(GtkProgressBar *bar, Poll *poll)
{
  if (poll->source == 0)
    poll->source = g_timeout_add(POLL_INTERVAL_MS, poll_progress, poll);
}

static void free_poll(gpointer data)
{
  Poll *poll = data;
  stop_polling(poll->bar, poll);
  wo_progress_unref(poll->progress);
  g_free(poll);
}

void wo_progress_show_in(WoProgress *self, GtkProgressBar *bar)
{
  Poll *poll = g_object_get_data(G_OBJECT(bar), "wo-poll");
  if (poll == NULL) {
    poll = g_new0(Poll, 1);
    poll->bar = bar;
    g_object_set_data_full(G_OBJECT(bar), "wo-poll", poll, free_poll);
    g_signal_connect(bar, "map", G_CALLBACK(start_polling), poll);
    g_signal_connect(bar, "unmap", G_CALLBACK(stop_polling), poll);
  }
  g_clear_pointer(&poll->progress, wo_progress_unref);
  poll->progress = wo_progress_ref(self);
  gtk_progress_bar_set_fraction(bar, 0);
  if (gtk_widget_get_mapped(GTK_WIDGET(bar)))
    start_polling(bar, poll);
}
