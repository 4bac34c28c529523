/* A recording's life: start, the file's creation, stop, fork and exit. */
#include "writer/wc-session.h"

#include "hooks/wc-hook.h"
#include "whyoom.h"
#include "writer/wc-background.h"
#include "writer/wc-ending.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

WcSession wc_session = {.control = PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER};
bool wc_recorder_on;
_Thread_local bool wc_is_inside;

/* The threads that are between looking at a hook's flag and adding its event. Atomic. */
static int n_adding;

void wc_complain(const char *format, ...)
{
  char message[PATH_MAX];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  dprintf(STDERR_FILENO, "whyoom: %s\n", message);
}

static uint64_t read_clock(clockid_t clock)
{
  struct timespec now;
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

uint64_t wc_monotonic_us(void)
{
  return read_clock(CLOCK_MONOTONIC);
}

static void add_command(WcSession *self)
{
  char text[4096] = "command=";
  size_t start = strlen(text);
  int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return;
  ssize_t size = read(fd, text + start, sizeof text - start - 1);
  close(fd);
  for (ssize_t i = 0; i < size - 1; i++) {
    if (text[start + i] == '\0')
      text[start + i] = ' ';
  }
  wc_symbols_add_property(&self->symbols, text);
}

static void add_properties(WcSession *self)
{
  char text[PATH_MAX + 16] = "host=";
  gethostname(text + strlen(text), HOST_NAME_MAX + 1);
  wc_symbols_add_property(&self->symbols, text);
  snprintf(text, sizeof text, "path=%s", self->place.path);
  wc_symbols_add_property(&self->symbols, text);
  if (self->place.spool[0] != '\0') {
    snprintf(text, sizeof text, "spool=%s", self->place.spool);
    wc_symbols_add_property(&self->symbols, text);
  }
  snprintf(text, sizeof text, "first_step=%llu", (unsigned long long)self->n_steps);
  wc_symbols_add_property(&self->symbols, text);
  add_command(self);
  for (size_t at = 0; at < self->properties_size; at += strlen(self->properties + at) + 1)
    wc_symbols_add_property(&self->symbols, self->properties + at);
}

/* A job that is killed right after this leaves a recording that opens. */
static int begin_file(WcSession *self, int fd)
{
  int code = wc_store_open(&self->store, fd, self->max_size, (int64_t)read_clock(CLOCK_REALTIME));
  if (code != 0)
    return code;
  self->start_us = wc_monotonic_us();
  self->store.file.header->n_steps = self->n_steps;
  wc_symbols_init(&self->symbols, &self->store, self->max_size);
  add_properties(self);
  if (wc_place_publish(&self->place, fd))
    return 0;

  code = errno;
  wc_symbols_clear(&self->symbols);
  return code;
}

int wc_session_open(WcSession *self)
{
  int fd = wc_place_create(&self->place, self->folder);
  if (fd < 0)
    return errno;
  int code = begin_file(self, fd);
  if (code != 0) {
    wc_store_close(&self->store);
    wc_place_remove(&self->place);
    return code;
  }

  self->state = WC_OPEN;
  wc_place_list(&self->place);
  wc_keeper_start(self);
  return 0;
}

/* The child has none of the threads that may have held a lock, and not the mapping. What the
 * parent allocated is left alone, since one of those threads may have been changing it. */
static void forget_in_child(void)
{
  WcSession *self = &wc_session;
  if (self->store.file.header != NULL)
    close(wc_file_get_descriptor(&self->store.file));
  *self = (WcSession){PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, WC_OFF, self->number};
  wc_recorder_on = false;
  n_adding = 0;
}

static void watch_process(void)
{
  pthread_atfork(NULL, NULL, forget_in_child);
  wc_ending_watch_exit();
}

static int arm(WcSession *self, const WcOptions *options)
{
  if (self->state != WC_OFF)
    return EALREADY;
  self->max_size = options->max_size != 0 ? options->max_size : WHYOOM_DEFAULT_MAX_SIZE;
  if (self->max_size < WHYOOM_MIN_MAX_SIZE || options->folder == NULL || options->folder[0] == '\0')
    return EINVAL;
  if (snprintf(self->folder, sizeof self->folder, "%s", options->folder) >= PATH_MAX)
    return ENAMETOOLONG;

  self->number++;
  self->n_steps = options->n_steps;
  self->cpu_yields = options->cpu_yields;
  wc_publish(self->without_cpu, false);
  self->is_holding = false;
  self->place.path[0] = '\0';
  memset(self->changes, 0, sizeof self->changes);
  if (!options->is_lazy)
    return wc_session_open(self);
  self->state = WC_ARMED;
  return 0;
}

void wc_hook_add(const bool *is_on, WcEvent *event)
{
  __atomic_fetch_add(&n_adding, 1, __ATOMIC_ACQ_REL);
  if (wc_observe(*is_on))
    wc_recorder_add(event);
  __atomic_fetch_sub(&n_adding, 1, __ATOMIC_RELEASE);
}

/* With nothing to record into, they leave at once. Adding 0, unlike a load, makes those that come
 * later see their flag cleared. */
static void wait_for_hooks(void)
{
  while (!wc_recorder_is_on() && __atomic_fetch_add(&n_adding, 0, __ATOMIC_ACQ_REL) > 0)
    usleep(100);
}

int wc_recorder_start(const WcOptions *options)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  WcSession *self = &wc_session;
  wc_is_inside = true;
  pthread_once(&once, watch_process);
  pthread_mutex_lock(&self->control);
  wait_for_hooks();
  pthread_mutex_lock(&self->lock);
  int code = arm(self, options);
  if (code == 0)
    __atomic_store_n(&wc_recorder_on, true, __ATOMIC_RELAXED);
  pthread_mutex_unlock(&self->lock);
  pthread_mutex_unlock(&self->control);
  wc_is_inside = false;
  return code;
}

/* A descriptor that outlives the store, or -1. */
static int duplicate_descriptor(WcSession *self)
{
  return fcntl(wc_file_get_descriptor(&self->store.file), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static void close_file(WcSession *self, bool keeps_it)
{
  bool is_spooled = self->place.spool[0] != '\0';
  int fd = keeps_it && is_spooled ? duplicate_descriptor(self) : -1;
  wc_store_add_flag(&self->store, WC_FLAG_FINISHED);
  wc_place_unlist(&self->place);
  wc_symbols_clear(&self->symbols);
  wc_store_close(&self->store);

  if (keeps_it && is_spooled) {
    wc_spool_deliver(&self->place, fd);
  } else if (is_spooled) {
    wc_spool_discard(&self->place);
    self->place.path[0] = self->place.spool[0] = '\0';
  } else if (!keeps_it) {
    wc_place_remove(&self->place);
  }
}

/* Another thread may hold either lock while it creates the file in a folder that does not answer.
 */
static bool take_both_locks(WcSession *self)
{
  if (!wc_lock_or_give_up(&self->control))
    return false;
  if (wc_lock_or_give_up(&self->lock))
    return true;
  pthread_mutex_unlock(&self->control);
  return false;
}

static bool take_locks_to_end(WcSession *self)
{
  bool has_them = take_both_locks(self);
  __atomic_store_n(&wc_recorder_on, false, __ATOMIC_RELAXED);
  if (!has_them)
    wc_complain(
        "the recording's folder does not answer, so its file there is missing or unfinished");
  return has_them;
}

static void set_state(WcSession *self, WcState state)
{
  pthread_mutex_lock(&self->lock);
  self->state = state;
  pthread_mutex_unlock(&self->lock);
}

/* Once the state is WC_OFF no other thread touches the rest, so the slow part needs no lock. */
static void end_recording(WcSession *self, bool keeps_file)
{
  if (!take_locks_to_end(self))
    return;
  bool has_file = self->state == WC_OPEN;
  if (!has_file)
    self->state = WC_OFF;
  pthread_mutex_unlock(&self->lock);

  if (has_file) {
    wc_keeper_stop(self);
    set_state(self, WC_OFF);
    close_file(self, keeps_file);
  }
  wc_map_clear(&self->sizes);
  wc_entries_clear(&self->held);
  free(self->properties);
  self->properties = NULL;
  self->properties_size = 0;
  pthread_mutex_unlock(&self->control);
}

static void stop(WcSession *self, bool keeps_file)
{
  int code = errno;
  wc_is_inside = true;
  end_recording(self, keeps_file);
  wc_is_inside = false;
  errno = code;
}

void wc_recorder_stop(void)
{
  stop(&wc_session, true);
}

void wc_recorder_discard(void)
{
  stop(&wc_session, false);
}

/* Only marks the file: the CUDA driver may be gone by now, and the keeper stuck in it. exit() may
 * also have been called by a signal handler that interrupted this very library. */
__attribute__((destructor)) static void finish_at_exit(void)
{
  WcSession *self = &wc_session;
  if (wc_is_inside || !take_locks_to_end(self))
    return;
  wc_is_inside = true;
  bool has_file = self->state == WC_OPEN;
  self->state = WC_BROKEN;
  pthread_mutex_unlock(&self->lock);

  if (has_file) {
    wc_keeper_dismiss(self);
    wc_store_add_flag(&self->store, WC_FLAG_FINISHED);
    wc_place_unlist(&self->place);
    if (self->place.spool[0] != '\0')
      wc_spool_deliver(&self->place, duplicate_descriptor(self));
  }
  pthread_mutex_unlock(&self->control);
  wc_is_inside = false;
}

size_t wc_recorder_get_path(char *buffer, size_t size)
{
  if (!take_both_locks(&wc_session))
    return (size_t)snprintf(buffer, size, "%s", "");
  int length = snprintf(buffer, size, "%s", wc_session.place.path);
  pthread_mutex_unlock(&wc_session.lock);
  pthread_mutex_unlock(&wc_session.control);
  return (size_t)length;
}
