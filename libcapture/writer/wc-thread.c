#include "writer/wc-thread.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

#define TICK_NS 100000000L

WcTimeouts wc_timeouts = {.for_thread = 50, .for_remote = 300};
_Thread_local bool wc_is_inside;

static unsigned progress; /* atomic */

bool wc_thread_start(WcThread *self, void *(*function)(void *))
{
  self->n_users = 2;
  /* The job's signals are for the job's threads. */
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool is_running = pthread_create(&self->id, NULL, function, self) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return is_running;
}

void wc_thread_enter(void)
{
  wc_is_inside = true;
  prctl(PR_SET_NAME, "whyoom");
}

void wc_thread_unref(WcThread *self)
{
  if (__atomic_sub_fetch(&self->n_users, 1, __ATOMIC_ACQ_REL) == 0)
    free(self);
}

struct timespec wc_next_tick(void)
{
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_sec += (until.tv_nsec + TICK_NS) / 1000000000L;
  until.tv_nsec = (until.tv_nsec + TICK_NS) % 1000000000L;
  return until;
}

void wc_note_progress(void)
{
  __atomic_fetch_add(&progress, 1, __ATOMIC_RELAXED);
}

static unsigned count_progress(void)
{
  return __atomic_load_n(&progress, __ATOMIC_RELAXED);
}

typedef bool (*Attempt)(void *subject, const struct timespec *until);

/* Counts ticks and not time, so that a job that was suspended does not give up as it resumes. */
static bool wait_for(Attempt attempt, void *subject, unsigned max_ticks)
{
  unsigned n_idle_ticks = 0;
  while (n_idle_ticks < max_ticks) {
    unsigned before = count_progress();
    struct timespec until = wc_next_tick();
    if (attempt(subject, &until))
      return true;
    n_idle_ticks = count_progress() == before ? n_idle_ticks + 1 : 0;
  }
  return false;
}

static bool try_join(void *thread, const struct timespec *until)
{
  return pthread_timedjoin_np(((WcThread *)thread)->id, NULL, until) == 0;
}

static bool try_lock(void *lock, const struct timespec *until)
{
  return pthread_mutex_timedlock(lock, until) == 0;
}

bool wc_thread_join_or_detach(WcThread *self, unsigned max_ticks)
{
  bool has_ended = wait_for(try_join, self, max_ticks);
  if (!has_ended)
    pthread_detach(self->id);
  return has_ended;
}

/* A holder that is stopping gives up first. */
bool wc_lock_or_give_up(pthread_mutex_t *lock)
{
  return wait_for(try_lock, lock, 2 * wc_timeouts.for_thread + wc_timeouts.for_remote);
}
