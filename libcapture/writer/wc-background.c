#include "writer/wc-background.h"

#include "format/wc-clock.h"
#include "format/wc-copy.h"
#include "writer/wc-nvml.h"
#include "writer/wc-thread.h"

#include <fcntl.h>
#include <limits.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Other processes and libraries take memory too, without any event. */
#define SAMPLE_INTERVAL_US 1000000
#define MIN_COPY_INTERVAL_US 2000000
/* Copying takes at most one part in so many of the time. */
#define COPY_PAUSE_FACTOR 30
/* Less than this outside the allocator is the context and the usual libraries. */
#define MIN_OUTSIDE_TO_SPLIT (1ULL << 30)
#define MAX_PROCESS_LIST 1024

typedef struct {
  uint32_t changes;
  uint64_t time_us;
  uint64_t outside;
} Sample;

typedef struct {
  WcThread thread;
  WcBackgroundWork work;
  sem_t wake;
  bool must_stop;    /* atomic */
  bool is_dismissed; /* atomic; from then on `work` may be another recording's */

  pthread_mutex_t store_lock; /* held while it uses the store, and for the next two */
  bool is_copying;
  bool owns_source; /* the recording was closed during a copy */

  WcDriver driver;
  Sample samples[WC_CPU];
  int source;
  char remote_path[PATH_MAX]; /* or empty */
  uint64_t next_copy_us;
  uint64_t n_copied_events;
} Background;

/* Set while a recording has a file, if the thread could be started. */
static Background *current;

/* A segment event between the two looks at `changes` would make the difference meaningless. */
static void add_sample(Background *self, uint8_t device, uint32_t changes, uint64_t used,
                       uint64_t total)
{
  const WcBackgroundWork *work = &self->work;
  pthread_mutex_lock(work->lock);
  uint64_t outside;
  if (!wc_observe(self->is_dismissed) && work->changes[device] == changes &&
      work->add_sample(device, used, total, &outside))
    self->samples[device] = (Sample){changes, wc_monotonic_us(), outside};
  pthread_mutex_unlock(work->lock);
}

static void add_property(Background *self, const char *text)
{
  pthread_mutex_lock(self->work.lock);
  if (!wc_observe(self->is_dismissed))
    self->work.add_property(text);
  pthread_mutex_unlock(self->work.lock);
}

static void note_shared_memory(Background *self, uint8_t device)
{
  char text[32];
  snprintf(text, sizeof text, "integrated.%u=1", device);
  if (wc_driver_get_attribute(&self->driver, device, WC_CU_INTEGRATED))
    add_property(self, text);
}

/* Only at the end, while the job waits for it: a child that was forked during a call to NVML would
 * inherit its locks. */
static void note_processes(Background *self, uint8_t device)
{
  char text[MAX_PROCESS_LIST];
  size_t length = (size_t)snprintf(text, sizeof text, "processes.%u=", device);
  if (self->samples[device].outside >= MIN_OUTSIDE_TO_SPLIT && !wc_observe(self->is_dismissed) &&
      wc_nvml_list_processes(&self->driver, device, text + length, sizeof text - length))
    add_property(self, text);
}

/* Only those that the job has allocated on: it may not have a context on the others. */
static void sample_devices(Background *self, bool is_last)
{
  uint32_t all_changes[WC_CPU] = {0};
  pthread_mutex_lock(&self->store_lock);
  for (uint8_t device = 0; device < WC_CPU && !wc_observe(self->is_dismissed); device++)
    all_changes[device] = __atomic_load_n(&self->work.changes[device], __ATOMIC_RELAXED);
  pthread_mutex_unlock(&self->store_lock);

  uint64_t now = wc_monotonic_us();
  for (uint8_t device = 0; device < WC_CPU && !wc_observe(self->is_dismissed); device++) {
    uint32_t changes = all_changes[device];
    const Sample *last = &self->samples[device];
    bool is_due = is_last || changes != last->changes || now - last->time_us >= SAMPLE_INTERVAL_US;
    uint64_t used;
    uint64_t total;
    if (changes == 0 || !is_due || !wc_driver_measure(&self->driver, device, &used, &total))
      continue;
    if (last->time_us == 0)
      note_shared_memory(self, device);
    add_sample(self, device, changes, used, total);
    if (is_last)
      note_processes(self, device);
  }
}

/* Called under `store_lock`, which it lets go of while it copies. */
static void copy_if_due(Background *self)
{
  const WcFile *file = &self->work.store->file;
  uint64_t n_events = wc_observe(file->header->n_events);
  uint64_t start = wc_monotonic_us();
  if (self->remote_path[0] == '\0' || start < self->next_copy_us ||
      n_events == self->n_copied_events)
    return;

  self->source = wc_file_get_descriptor(file);
  self->is_copying = true;
  pthread_mutex_unlock(&self->store_lock);
  if (wc_copy_recording(self->source, self->remote_path))
    self->n_copied_events = n_events;
  pthread_mutex_lock(&self->store_lock);
  self->is_copying = false;
  if (self->owns_source)
    close(self->source);

  uint64_t pause = COPY_PAUSE_FACTOR * (wc_monotonic_us() - start);
  self->next_copy_us = start + (pause > MIN_COPY_INTERVAL_US ? pause : MIN_COPY_INTERVAL_US);
}

static void fold_and_copy(Background *self)
{
  pthread_mutex_lock(&self->store_lock);
  if (!wc_observe(self->must_stop)) {
    self->work.on_tick();
    wc_store_fold_ahead(self->work.store);
    copy_if_due(self);
  }
  pthread_mutex_unlock(&self->store_lock);
}

static void *run(void *data)
{
  Background *self = data;
  wc_thread_enter();
  while (!wc_observe(self->must_stop)) {
    fold_and_copy(self);
    sample_devices(self, false);
    struct timespec until = wc_next_tick();
    sem_timedwait(&self->wake, &until);
  }
  sample_devices(self, true);
  wc_thread_unref(&self->thread);
  return NULL;
}

/* Without the thread, the job's own threads fold, and there are no samples. */
void wc_background_start(const WcBackgroundWork *work)
{
  current = calloc(1, sizeof *current);
  if (current == NULL)
    return;
  current->work = *work;
  sem_init(&current->wake, 0, 0);
  pthread_mutex_init(&current->store_lock, NULL);
  if (work->remote_path != NULL)
    snprintf(current->remote_path, sizeof current->remote_path, "%s", work->remote_path);
  if (!wc_thread_start(&current->thread, run)) {
    free(current);
    current = NULL;
  }
}

void wc_background_wake(void)
{
  if (current != NULL)
    sem_post(&current->wake);
}

static void ask_to_stop(Background *self)
{
  wc_publish(self->must_stop, true);
  sem_post(&self->wake);
}

/* Waits for no more than a fold, and returns whether a copy is under way. That copy keeps its
 * descriptor, whose number would otherwise come to mean another file. */
static bool release(Background *self)
{
  WcFile *file = &self->work.store->file;
  wc_publish(self->is_dismissed, true);
  pthread_mutex_lock(&self->store_lock);
  bool is_copying = self->is_copying;
  self->owns_source = is_copying && wc_file_get_descriptor(file) >= 0;
  if (self->owns_source)
    file->fd = fcntl(self->source, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  pthread_mutex_unlock(&self->store_lock);

  /* It may be adding a sample, and so waking itself. */
  pthread_mutex_lock(self->work.lock);
  current = NULL;
  pthread_mutex_unlock(self->work.lock);
  wc_thread_unref(&self->thread);
  return is_copying;
}

WcBackgroundEnd wc_background_stop(void)
{
  Background *self = current;
  if (self == NULL)
    return WC_BACKGROUND_ENDED;
  ask_to_stop(self);
  bool has_ended = wc_thread_join_or_detach(&self->thread, wc_timeouts.for_thread);
  if (release(self))
    return WC_BACKGROUND_STUCK_IN_COPY;
  return has_ended ? WC_BACKGROUND_ENDED : WC_BACKGROUND_STUCK_IN_DRIVER;
}

void wc_background_dismiss(void)
{
  Background *self = current;
  if (self == NULL)
    return;
  wc_publish(self->is_dismissed, true);
  ask_to_stop(self);
  pthread_mutex_lock(&self->store_lock);
  bool is_copying = self->is_copying;
  pthread_mutex_unlock(&self->store_lock);
  wc_thread_join_or_detach(&self->thread, is_copying ? wc_timeouts.for_thread : 0);
  release(self);
}
