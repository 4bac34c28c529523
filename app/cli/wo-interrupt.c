#include "cli/wo-interrupt.h"

#include <signal.h>

static sigset_t watched;
static int caught;

static void die_by(int number)
{
  pthread_sigmask(SIG_UNBLOCK, &watched, NULL);
  raise(number);
}

/* A thread, since a signal handler may not cancel a GCancellable. */
static gpointer wait_for_signals(gpointer cancellable)
{
  int number = 0;
  sigwait(&watched, &number);
  g_atomic_int_set(&caught, number);
  g_cancellable_cancel(cancellable);

  sigwait(&watched, &number);
  die_by(number);
  return NULL;
}

GCancellable *wo_interrupt_watch(void)
{
  const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
  sigemptyset(&watched);
  for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++) {
    /* What nohup or the shell set to be ignored stays so. */
    struct sigaction action;
    if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
      sigaddset(&watched, numbers[i]);
  }
  pthread_sigmask(SIG_BLOCK, &watched, NULL);

  GCancellable *cancellable = g_cancellable_new();
  g_thread_unref(g_thread_new("interrupt", wait_for_signals, cancellable));
  return cancellable;
}

void wo_interrupt_resume(void)
{
  int number = g_atomic_int_get(&caught);
  if (number != 0)
    die_by(number);
}
