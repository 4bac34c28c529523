/* The library's one thread, which does what would be too slow for the job's own. */
#include "wc-copy.h"
#include "wc-driver.h"
#include "wc-session.h"

#include <signal.h>
#include <sys/prctl.h>
#include <time.h>

#define TICK_NS 100000000L
/* Other processes and libraries take memory too, without any event. */
#define SAMPLE_INTERVAL_US 1000000
#define MIN_COPY_INTERVAL_US 2000000
/* Copying takes at most one part in so many of the time. */
#define COPY_PAUSE_FACTOR 30

typedef struct {
  uint32_t changes;
  uint64_t time_us;
  uint64_t outside;
  uint64_t total;
} Sample;

typedef struct {
  WcSession *session;
  WcDriver driver;
  Sample samples[WC_CPU];
  uint64_t next_copy_us;
  uint64_t n_copied_events;
} Keeper;

/* A segment event between the two looks at `changes` would make the difference meaningless. */
static void add_sample(Keeper *self, uint8_t device, uint32_t changes, uint64_t used,
                       uint64_t total)
{
  WcSession *session = self->session;
  Sample *last = &self->samples[device];
  pthread_mutex_lock(&session->lock);
  if (session->state == WC_OPEN && !session->is_holding && session->changes[device] == changes) {
    const WcTotals *totals = &session->store.file.header->totals[device];
    uint64_t own = (uint64_t)(totals->reserved > 0 ? totals->reserved : totals->requested);
    uint64_t outside = used > own ? used - own : 0;
    if (outside != last->outside || total != last->total)
      wc_session_append(session, &(WcEntry){outside, total, .type = WC_SAMPLE, .device = device});
    *last = (Sample){changes, wc_monotonic_us(), outside, total};
  }
  pthread_mutex_unlock(&session->lock);
}

/* Only those that the job has allocated on: it may not have a context on the others. */
static void sample_devices(Keeper *self, bool is_last)
{
  uint64_t now = wc_monotonic_us();
  for (uint8_t device = 0; device < WC_CPU; device++) {
    uint32_t changes = __atomic_load_n(&self->session->changes[device], __ATOMIC_RELAXED);
    const Sample *last = &self->samples[device];
    bool is_due = is_last || changes != last->changes || now - last->time_us >= SAMPLE_INTERVAL_US;
    uint64_t used;
    uint64_t total;
    if (changes > 0 && is_due && wc_driver_measure(&self->driver, device, &used, &total))
      add_sample(self, device, changes, used, total);
  }
}

static void copy_if_due(Keeper *self)
{
  WcSession *session = self->session;
  uint64_t n_events = wc_observe(session->store.file.header->n_events);
  uint64_t start = wc_monotonic_us();
  if (session->place.spool[0] == '\0' || start < self->next_copy_us ||
      n_events == self->n_copied_events)
    return;

  if (wc_copy_recording(wc_file_get_descriptor(&session->store.file), session->place.path))
    self->n_copied_events = n_events;
  uint64_t pause = COPY_PAUSE_FACTOR * (wc_monotonic_us() - start);
  self->next_copy_us = start + (pause > MIN_COPY_INTERVAL_US ? pause : MIN_COPY_INTERVAL_US);
}

static void look_after_file(Keeper *self)
{
  WcKeeper *keeper = &self->session->keeper;
  pthread_mutex_lock(&keeper->at_work);
  if (!wc_observe(keeper->must_stop)) {
    wc_store_fold_ahead(&self->session->store);
    copy_if_due(self);
  }
  pthread_mutex_unlock(&keeper->at_work);
}

static void wait_for_tick(WcKeeper *keeper)
{
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_sec += (until.tv_nsec + TICK_NS) / 1000000000L;
  until.tv_nsec = (until.tv_nsec + TICK_NS) % 1000000000L;
  sem_timedwait(&keeper->wake, &until);
}

static void *keep(void *data)
{
  Keeper self = {.session = data};
  WcKeeper *keeper = &self.session->keeper;
  wc_is_inside = true;
  prctl(PR_SET_NAME, "whyoom");

  while (!wc_observe(keeper->must_stop)) {
    look_after_file(&self);
    sample_devices(&self, false);
    wait_for_tick(keeper);
  }
  if (wc_observe(keeper->samples_at_end))
    sample_devices(&self, true);
  return NULL;
}

/* Without the thread, the job's own threads fold, and there are no samples. */
void wc_keeper_start(WcSession *session)
{
  WcKeeper *keeper = &session->keeper;
  keeper->must_stop = keeper->samples_at_end = false;
  sem_init(&keeper->wake, 0, 0);
  pthread_mutex_init(&keeper->at_work, NULL);

  /* The job's signals are for the job's threads. */
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  keeper->is_running = pthread_create(&keeper->thread, NULL, keep, session) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void wc_keeper_wake(WcSession *session)
{
  sem_post(&session->keeper.wake);
}

void wc_keeper_dismiss(WcSession *session)
{
  WcKeeper *keeper = &session->keeper;
  wc_publish(keeper->must_stop, true);
  pthread_mutex_lock(&keeper->at_work);
  pthread_mutex_unlock(&keeper->at_work);
}

void wc_keeper_stop(WcSession *session)
{
  WcKeeper *keeper = &session->keeper;
  if (!keeper->is_running)
    return;
  wc_publish(keeper->samples_at_end, true);
  wc_publish(keeper->must_stop, true);
  wc_keeper_wake(session);
  pthread_join(keeper->thread, NULL);
  keeper->is_running = false;
}
