#include "writer/wc-background.h"

#include "format/wc-copy.h"
#include "writer/wc-driver.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define TICK_NS 100000000L
/* Other processes and libraries take memory too, without any event. */
#define SAMPLE_INTERVAL_US 1000000
#define MIN_COPY_INTERVAL_US 2000000
/* Copying takes at most one part in so many of the time. */
#define COPY_PAUSE_FACTOR 30
#define BUFFER_SIZE (64 << 10)
#define FLUSH_SIZE (4 << 20)

WcPatience wc_patience = {.for_thread = 50, .for_remote = 300};

/* Grows as a last copy advances. Atomic. */
static unsigned progress;

/* The head of an allocation that a thread shares with its starter. The last to leave frees it. */
typedef struct {
  pthread_t thread;
  int n_users; /* atomic */
} Task;

static bool start_task(Task *self, void *(*function)(void *))
{
  self->n_users = 2;
  /* The job's signals are for the job's threads. */
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool is_running = pthread_create(&self->thread, NULL, function, self) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return is_running;
}

static void enter_task(void)
{
  wc_is_inside = true;
  prctl(PR_SET_NAME, "whyoom");
}

static void leave_task(Task *self)
{
  if (__atomic_sub_fetch(&self->n_users, 1, __ATOMIC_ACQ_REL) == 0)
    free(self);
}

static struct timespec next_tick(void)
{
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_sec += (until.tv_nsec + TICK_NS) / 1000000000L;
  until.tv_nsec = (until.tv_nsec + TICK_NS) % 1000000000L;
  return until;
}

typedef bool (*Attempt)(void *subject, const struct timespec *until);

/* Counts ticks and not time, so that a job that was suspended does not give up as it resumes. */
static bool wait_for(Attempt attempt, void *subject, unsigned patience)
{
  unsigned n_idle_ticks = 0;
  while (n_idle_ticks < patience) {
    unsigned before = wc_observe(progress);
    struct timespec until = next_tick();
    if (attempt(subject, &until))
      return true;
    n_idle_ticks = wc_observe(progress) == before ? n_idle_ticks + 1 : 0;
  }
  return false;
}

static bool try_join(void *task, const struct timespec *until)
{
  return pthread_timedjoin_np(((Task *)task)->thread, NULL, until) == 0;
}

static bool try_lock(void *lock, const struct timespec *until)
{
  return pthread_mutex_timedlock(lock, until) == 0;
}

static bool join_or_detach(Task *self, unsigned patience)
{
  bool has_ended = wait_for(try_join, self, patience);
  if (!has_ended)
    pthread_detach(self->thread);
  return has_ended;
}

/* A holder that is stopping gives up first. */
bool wc_lock_or_give_up(pthread_mutex_t *lock)
{
  return wait_for(try_lock, lock, 2 * wc_patience.for_thread + wc_patience.for_remote);
}

/* The keeper does what would be too slow for the job's own threads. */

typedef struct {
  uint32_t changes;
  uint64_t time_us;
  uint64_t outside;
  uint64_t total;
} Sample;

typedef struct {
  Task task;
  WcSession *session;
  sem_t wake;
  bool must_stop;    /* atomic */
  bool is_dismissed; /* atomic; from then on the session may be another recording's */

  pthread_mutex_t at_work; /* held while it uses the store, and for the next two */
  bool is_copying;
  bool owns_source; /* the recording was closed during a copy */

  WcDriver driver;
  Sample samples[WC_CPU];
  int source;
  char remote_path[PATH_MAX]; /* or empty */
  uint64_t next_copy_us;
  uint64_t n_copied_events;
} Keeper;

/* Set while the session has a file, if the thread could be started. */
static Keeper *keeper;
/* Whether the latest keeper was left behind in a copy. */
static bool left_a_copy;

/* A segment event between the two looks at `changes` would make the difference meaningless. */
static void add_sample(Keeper *self, uint8_t device, uint32_t changes, uint64_t used,
                       uint64_t total)
{
  WcSession *session = self->session;
  Sample *last = &self->samples[device];
  pthread_mutex_lock(&session->lock);
  if (!wc_observe(self->is_dismissed) && session->state == WC_OPEN && !session->is_holding &&
      session->changes[device] == changes) {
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
  uint32_t all_changes[WC_CPU] = {0};
  pthread_mutex_lock(&self->at_work);
  for (uint8_t device = 0; device < WC_CPU && !wc_observe(self->is_dismissed); device++)
    all_changes[device] = __atomic_load_n(&self->session->changes[device], __ATOMIC_RELAXED);
  pthread_mutex_unlock(&self->at_work);

  uint64_t now = wc_monotonic_us();
  for (uint8_t device = 0; device < WC_CPU && !wc_observe(self->is_dismissed); device++) {
    uint32_t changes = all_changes[device];
    const Sample *last = &self->samples[device];
    bool is_due = is_last || changes != last->changes || now - last->time_us >= SAMPLE_INTERVAL_US;
    uint64_t used;
    uint64_t total;
    if (changes > 0 && is_due && wc_driver_measure(&self->driver, device, &used, &total))
      add_sample(self, device, changes, used, total);
  }
}

/* Called under `at_work`, which it lets go of while it copies. */
static void copy_if_due(Keeper *self)
{
  const WcFile *file = &self->session->store.file;
  uint64_t n_events = wc_observe(file->header->n_events);
  uint64_t start = wc_monotonic_us();
  if (self->remote_path[0] == '\0' || start < self->next_copy_us ||
      n_events == self->n_copied_events)
    return;

  self->source = wc_file_get_descriptor(file);
  self->is_copying = true;
  pthread_mutex_unlock(&self->at_work);
  if (wc_copy_recording(self->source, self->remote_path))
    self->n_copied_events = n_events;
  pthread_mutex_lock(&self->at_work);
  self->is_copying = false;
  if (self->owns_source)
    close(self->source);

  uint64_t pause = COPY_PAUSE_FACTOR * (wc_monotonic_us() - start);
  self->next_copy_us = start + (pause > MIN_COPY_INTERVAL_US ? pause : MIN_COPY_INTERVAL_US);
}

static void look_after_file(Keeper *self)
{
  pthread_mutex_lock(&self->at_work);
  if (!wc_observe(self->must_stop)) {
    wc_store_fold_ahead(&self->session->store);
    copy_if_due(self);
  }
  pthread_mutex_unlock(&self->at_work);
}

static void *keep(void *data)
{
  Keeper *self = data;
  enter_task();
  while (!wc_observe(self->must_stop)) {
    look_after_file(self);
    sample_devices(self, false);
    struct timespec until = next_tick();
    sem_timedwait(&self->wake, &until);
  }
  sample_devices(self, true);
  leave_task(&self->task);
  return NULL;
}

/* Without the thread, the job's own threads fold, and there are no samples. */
void wc_keeper_start(WcSession *session)
{
  left_a_copy = false;
  keeper = calloc(1, sizeof *keeper);
  if (keeper == NULL)
    return;
  keeper->session = session;
  sem_init(&keeper->wake, 0, 0);
  pthread_mutex_init(&keeper->at_work, NULL);
  if (session->place.spool[0] != '\0')
    memcpy(keeper->remote_path, session->place.path, sizeof keeper->remote_path);
  if (!start_task(&keeper->task, keep)) {
    free(keeper);
    keeper = NULL;
  }
}

void wc_keeper_wake(WcSession *session)
{
  if (keeper != NULL)
    sem_post(&keeper->wake);
}

static void ask_to_stop(void)
{
  wc_publish(keeper->must_stop, true);
  sem_post(&keeper->wake);
}

/* Waits for no more than a fold. A copy keeps its descriptor, whose number would otherwise come to
 * mean another file. */
static void let_go(WcSession *session)
{
  Keeper *self = keeper;
  wc_publish(self->is_dismissed, true);
  pthread_mutex_lock(&self->at_work);
  left_a_copy = self->is_copying;
  self->owns_source = self->is_copying && wc_file_get_descriptor(&session->store.file) >= 0;
  if (self->owns_source)
    session->store.file.fd = fcntl(self->source, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  pthread_mutex_unlock(&self->at_work);

  /* It may be adding a sample, and so waking itself. */
  pthread_mutex_lock(&session->lock);
  keeper = NULL;
  pthread_mutex_unlock(&session->lock);
  leave_task(&self->task);
}

void wc_keeper_dismiss(WcSession *session)
{
  if (keeper == NULL)
    return;
  wc_publish(keeper->is_dismissed, true);
  ask_to_stop();
  pthread_mutex_lock(&keeper->at_work);
  bool is_copying = keeper->is_copying;
  pthread_mutex_unlock(&keeper->at_work);
  join_or_detach(&keeper->task, is_copying ? wc_patience.for_thread : 0);
  let_go(session);
}

void wc_keeper_stop(WcSession *session)
{
  if (keeper == NULL)
    return;
  ask_to_stop();
  bool has_ended = join_or_detach(&keeper->task, wc_patience.for_thread);
  let_go(session);
  if (!has_ended && !left_a_copy)
    wc_complain("the CUDA driver does not answer, so %s ends without a last measurement of the "
                "device's memory. No event is missing.",
                session->place.path);
}

/* The last visit to a remote folder. */

typedef struct {
  Task task;
  WcPlace place;
  int source;
  int error;
  char buffer[BUFFER_SIZE];
} Delivery;

/* Unflushed, the whole file could be sent during close(), where no progress shows. */
static bool flush(int fd)
{
  return fdatasync(fd) == 0 || errno == EINVAL || errno == ENOSYS || errno == ENOTSUP;
}

static bool copy_bytes(Delivery *self, int target)
{
  for (off_t at = 0;;) {
    ssize_t size = pread(self->source, self->buffer, sizeof self->buffer, at);
    if (size <= 0)
      return size == 0;
    errno = ENOSPC; /* a short write sets none */
    if (pwrite(target, self->buffer, (size_t)size, at) != size)
      return false;
    at += size;
    if (at % FLUSH_SIZE == 0 && !flush(target))
      return false;
    __atomic_fetch_add(&progress, 1, __ATOMIC_RELAXED);
  }
}

/* A copy that was left behind loses its draft, so it cannot replace this one with older events.
 * This one's draft has another name for the same reason. Returns an errno value. */
static int replace_copy(Delivery *self)
{
  char draft[PATH_MAX];
  if (wc_name_draft(draft, self->place.path))
    unlink(draft);
  if (snprintf(draft, sizeof draft, "%s.last", self->place.path) >= PATH_MAX)
    return ENAMETOOLONG;
  unlink(draft);
  int target = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (target < 0)
    return errno;

  int code = copy_bytes(self, target) ? 0 : errno;
  if (close(target) != 0 && code == 0)
    code = errno;
  if (code == 0 && rename(draft, self->place.path) != 0)
    code = errno;
  if (code != 0)
    unlink(draft);
  return code;
}

static void *deliver(void *data)
{
  Delivery *self = data;
  enter_task();
  self->error = replace_copy(self);
  close(self->source);
  if (self->error == 0)
    unlink(self->place.spool);
  leave_task(&self->task);
  return NULL;
}

static void *remove_copy(void *data)
{
  Delivery *self = data;
  enter_task();
  unlink(self->place.path);
  leave_task(&self->task);
  return NULL;
}

/* Returns an errno value, which is EINPROGRESS if the thread was left behind. */
static int visit_remote(void *(*function)(void *), const WcPlace *place, int source)
{
  Delivery *self = calloc(1, sizeof *self);
  if (self != NULL) {
    self->place = *place;
    self->source = source;
  }
  if (self == NULL || !start_task(&self->task, function)) {
    free(self);
    close(source);
    return EAGAIN;
  }
  int code = join_or_detach(&self->task, wc_patience.for_remote) ? self->error : EINPROGRESS;
  leave_task(&self->task);
  return code;
}

void wc_spool_deliver(const WcPlace *place, int fd)
{
  int code = visit_remote(deliver, place, fd);
  if (code == EINPROGRESS)
    wc_complain("the copy to %s has stalled. Until it ends, the whole recording is at %s",
                place->path, place->spool);
  else if (code != 0)
    wc_complain("could not copy the recording to %s; it is at %s", place->path, place->spool);
}

/* While a copy may still arrive, the name must stay taken, or a later recording could get it. */
void wc_spool_discard(const WcPlace *place)
{
  unlink(place->spool);
  if (left_a_copy || visit_remote(remove_copy, place, -1) != 0)
    wc_complain("could not remove the unused recording %s: its folder does not answer",
                place->path);
}
