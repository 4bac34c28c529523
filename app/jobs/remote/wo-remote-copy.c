#include "jobs/remote/wo-remote-copy.h"

#include "jobs/remote/wo-cache-folder.h"
#include "jobs/remote/wo-fetch.h"

#include <string.h>

#define FIRST_RETRY_US (G_USEC_PER_SEC / 4)
#define LONGEST_RETRY_US ((gint64)15 * G_USEC_PER_SEC)
/* In a row, while someone is waiting for the copy: about half a minute of pauses. */
#define MAX_FIRST_FAILURES 8
#define REPORT_INTERVAL_US (G_USEC_PER_SEC / 20)

struct WoRemoteCopy {
  WoConnection *connection;
  char *given_path;
  GCancellable *cancellable;
  GThread *thread;
  WoCacheFolder *folder; /* the thread's, until it has ended */

  /* Under `lock`. The paths are set once, when it is whole. */
  guint n_users;
  char *local_path;
  char *remote_path;
  double fraction;
  GError *trouble;
};

static GMutex lock;
static GCond changed;
static GSList *copies;

/* The thread */

/* Takes the error over. */
static void publish(WoRemoteCopy *self, const WoFetch *fetch, GError *trouble)
{
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  g_clear_error(&self->trouble);
  self->trouble = trouble;
  WoFetchStatus status = fetch != NULL ? wo_fetch_get_status(fetch) : (WoFetchStatus){0};
  self->fraction = status.fraction;
  if (status.is_whole && self->local_path == NULL) {
    self->local_path = g_strdup(wo_fetch_get_local_path(fetch));
    self->remote_path = g_strdup(wo_fetch_get_remote_path(fetch));
  }
  g_cond_broadcast(&changed);
}

static void pause_for(WoRemoteCopy *self, gint64 microseconds)
{
  GPollFD cancellation;
  g_cancellable_make_pollfd(self->cancellable, &cancellation);
  g_poll(&cancellation, 1, (int)(microseconds / 1000));
  g_cancellable_release_fd(self->cancellable);
}

static gboolean is_passing(const GError *error)
{
  return g_error_matches(error, WO_REMOTE_ERROR, WO_REMOTE_ERROR_PASSING);
}

/* A host that has never answered is reported at once, and one that is being followed never. */
static gboolean has_patience(const WoFetch *fetch, guint n_failures)
{
  return wo_fetch_get_status(fetch).is_whole ||
         (wo_fetch_get_local_path(fetch) != NULL && n_failures < MAX_FIRST_FAILURES);
}

static void keep_fetching(WoRemoteCopy *self, WoFetch *fetch)
{
  WoPeer peer = wo_connection_as_peer(self->connection);
  guint n_failures = 0;
  for (gint64 pause_us = 0; pause_us >= 0 && !g_cancellable_is_cancelled(self->cancellable);) {
    GError *error = NULL;
    if (wo_fetch_update(fetch, peer, self->cancellable, &error)) {
      n_failures = 0;
      pause_us = wo_fetch_get_status(fetch).pause_us;
    } else {
      if (is_passing(error) && !has_patience(fetch, n_failures))
        error->code = WO_REMOTE_ERROR_UNUSABLE;
      gint64 doubled_us = (gint64)FIRST_RETRY_US << MIN(n_failures, MAX_FIRST_FAILURES);
      pause_us = is_passing(error) ? MIN(doubled_us, LONGEST_RETRY_US) : -1;
      n_failures++;
    }
    publish(self, fetch, error);
    if (pause_us > 0)
      pause_for(self, pause_us);
  }
}

static gpointer run(gpointer copy)
{
  WoRemoteCopy *self = copy;
  GError *error = NULL;
  self->folder = wo_cache_folder_new(&error);
  if (self->folder == NULL) {
    publish(self, NULL, error);
    return NULL;
  }
  g_autoptr(WoFetch) fetch = wo_fetch_new(self->given_path, self->folder->path);
  keep_fetching(self, fetch);
  return NULL;
}

/* Its users */

WoRemoteCopy *wo_remote_copy_start(const char *address)
{
  g_auto(WoAddress) parts = {0};
  wo_address_split(address, &parts);
  WoRemoteCopy *self = g_new0(WoRemoteCopy, 1);
  self->connection = wo_connection_get(parts.host);
  self->given_path = g_strdup(parts.path);
  self->cancellable = g_cancellable_new();
  self->n_users = 1;
  self->fraction = -1;
  wo_connection_allow_prompt(self->connection);

  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  copies = g_slist_prepend(copies, self);
  self->thread = g_thread_new("remote", run, self);
  return self;
}

WoRemoteCopy *wo_remote_copy_ref(WoRemoteCopy *self)
{
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  self->n_users++;
  return self;
}

void wo_remote_copy_unref(WoRemoteCopy *self)
{
  g_mutex_lock(&lock);
  gboolean was_last = --self->n_users == 0;
  if (was_last)
    copies = g_slist_remove(copies, self);
  g_mutex_unlock(&lock);
  if (!was_last)
    return;

  g_cancellable_cancel(self->cancellable);
  g_thread_join(self->thread);
  g_clear_pointer(&self->folder, wo_cache_folder_remove);
  wo_connection_unref(self->connection);
  g_object_unref(self->cancellable);
  g_clear_error(&self->trouble);
  g_free(self->given_path);
  g_free(self->local_path);
  g_free(self->remote_path);
  g_free(self);
}

const char *wo_remote_copy_wait(WoRemoteCopy *self, const WoLoadOptions *options, GError **error)
{
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  while (self->local_path == NULL) {
    if (g_cancellable_set_error_if_cancelled(options->cancellable, error))
      return NULL;
    if (self->trouble != NULL && !is_passing(self->trouble)) {
      g_propagate_error(error, g_error_copy(self->trouble));
      return NULL;
    }
    if (options->progress != NULL)
      options->progress(self->fraction, options->progress_data);
    g_cond_wait_until(&changed, &lock, g_get_monotonic_time() + REPORT_INTERVAL_US);
  }
  return self->local_path;
}

GError *wo_remote_copy_dup_trouble(WoRemoteCopy *self)
{
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  return self->trouble != NULL ? g_error_copy(self->trouble) : NULL;
}

WoConnection *wo_remote_copy_get_connection(WoRemoteCopy *self)
{
  return self->connection;
}

static gboolean has_file(const WoRemoteCopy *self, const char *path)
{
  return self->local_path != NULL && g_str_has_prefix(path, self->local_path) &&
         strchr("/", path[strlen(self->local_path)]) != NULL;
}

WoRemoteCopy *wo_remote_copy_find(const char *path)
{
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  for (const GSList *each = copies; path != NULL && each != NULL; each = each->next) {
    WoRemoteCopy *self = each->data;
    if (has_file(self, path)) {
      self->n_users++;
      return self;
    }
  }
  return NULL;
}

char *wo_remote_copy_name_file(const char *path)
{
  g_autoptr(WoRemoteCopy) self = wo_remote_copy_find(path);
  if (self == NULL)
    return g_strdup(path);
  return g_strconcat(wo_connection_get_host(self->connection), ":", self->remote_path,
                     path + strlen(self->local_path), NULL);
}
