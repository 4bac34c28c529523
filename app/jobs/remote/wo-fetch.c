#include "jobs/remote/wo-fetch.h"

#include "base/wo-text.h"
#include "jobs/remote/wo-mirror.h"
#include "jobs/remote/wo-offer.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gi18n.h>
#include <glib/gstdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LIVE_PAUSE_US (G_USEC_PER_SEC / 10)
/* Those of a listing, and of the one before. */
#define MAX_FILES (2 * WO_MAX_LISTED_FILES)
#define QUIET_PAUSE_US ((gint64)2 * G_USEC_PER_SEC)

typedef struct {
  char *local_path;
  char *draft; /* NULL once it has been renamed */
  char *source;
  guint64 size;
  gint64 changed_ns;
  WoMirror *mirror; /* if it is followed */
  guint64 n_read;   /* otherwise */
  gint64 due_us;
  gboolean is_listed;
  gboolean has_failed;
} File;

struct WoFetch {
  char *local_folder;
  char *remote_path;
  char *local_path;
  WoListKind kind;
  GHashTable *files; /* by name */
  guint n_drafts;
  gint64 next_listing_us;
  gboolean is_whole;
};

static void file_free(gpointer data)
{
  File *self = data;
  if (self->draft != NULL)
    g_unlink(self->draft);
  g_clear_pointer(&self->mirror, wo_mirror_free);
  g_free(self->local_path);
  g_free(self->draft);
  g_free(self->source);
  g_free(self);
}

WoFetch *wo_fetch_new(const char *remote_path, const char *local_folder)
{
  WoFetch *self = g_new0(WoFetch, 1);
  self->remote_path = g_strdup(remote_path);
  self->local_folder = g_strdup(local_folder);
  self->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, file_free);
  return self;
}

void wo_fetch_free(WoFetch *self)
{
  g_hash_table_unref(self->files);
  g_free(self->local_folder);
  g_free(self->remote_path);
  g_free(self->local_path);
  g_free(self);
}

const char *wo_fetch_get_local_path(const WoFetch *self)
{
  return self->local_path;
}

const char *wo_fetch_get_remote_path(const WoFetch *self)
{
  return self->local_path != NULL ? self->remote_path : NULL;
}

static gboolean fail_to_write(int code, GError **error)
{
  g_set_error(error, G_IO_ERROR, g_io_error_from_errno(code), _("cannot write the local copy: %s"),
              g_strerror(code));
  return FALSE;
}

/* Listing */

/* A name from the other machine must not lead out of the local folder. */
static gboolean is_safe_name(const char *name)
{
  return g_regex_match_simple("^[^./][^/]*(/[^./][^/]*)*\\z", name, G_REGEX_RAW, 0);
}

static gboolean check_room(const WoFetch *self, guint64 size, GError **error)
{
  struct statvfs disk;
  if (statvfs(self->local_folder, &disk) != 0 || disk.f_blocks == 0 ||
      size / disk.f_frsize <= disk.f_bavail)
    return TRUE;
  g_set_error(error, G_IO_ERROR, G_IO_ERROR_NO_SPACE, _("%s has no room for a copy of %s"),
              self->local_folder, wo_format_bytes((gint64)MIN(size, G_MAXINT64)).text);
  return FALSE;
}

static gboolean take_listed_file(WoFetch *self, GVariant *listed, GError **error)
{
  const char *name = NULL;
  g_autofree const char **sources = NULL;
  gboolean is_followed = FALSE;
  File file = {.is_listed = TRUE};
  g_variant_get(listed, "(^&aytxb^a&ay)", &name, &file.size, &file.changed_ns, &is_followed,
                &sources);
  if (self->kind == WO_LIST_FILE)
    name = "";
  else if (!is_safe_name(name))
    return wo_remote_fail_garbled(error);
  File *known = g_hash_table_lookup(self->files, name);
  if (known != NULL)
    known->is_listed = TRUE;
  if (known != NULL && (known->mirror != NULL || (!is_followed && known->size == file.size &&
                                                  known->changed_ns == file.changed_ns)))
    return TRUE;
  if (sources[0] == NULL || (known == NULL && g_hash_table_size(self->files) > MAX_FILES))
    return wo_remote_fail_garbled(error);
  if (!check_room(self, file.size, error))
    return FALSE;

  g_autofree char *draft = g_strdup_printf("%s/.%u", self->local_folder, self->n_drafts++);
  int fd = open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (fd < 0)
    return fail_to_write(errno, error);
  if (is_followed)
    file.mirror = wo_mirror_new(fd, sources);
  else
    close(fd);
  file.draft = g_steal_pointer(&draft);
  file.source = g_strdup(sources[0]);
  file.local_path = g_build_filename(self->local_path, name, NULL);
  g_hash_table_insert(self->files, g_strdup(name), g_memdup2(&file, sizeof file));
  return TRUE;
}

/* The copy has the original's name, since a rank and a step are read from that. */
static void take_place(WoFetch *self, const char *remote_path, WoListKind kind)
{
  g_autofree char *name = g_path_get_basename(remote_path);
  const char *plain = name + strspn(name, "./");
  g_free(self->remote_path);
  self->remote_path = g_strdup(remote_path);
  self->local_path = g_build_filename(self->local_folder, *plain != '\0' ? plain : "remote", NULL);
  self->kind = kind;
  if (kind != WO_LIST_FILE)
    g_mkdir(self->local_path, 0700);
}

/* A job may go on writing a recording that was deleted. */
static gboolean remove_if_gone(gpointer name, gpointer data, gpointer unused)
{
  File *file = data;
  gboolean is_running = file->mirror != NULL && file->draft == NULL &&
                        wo_mirror_get_status(file->mirror).ending == WO_ENDING_RUNNING;
  gboolean is_gone = !file->is_listed && !is_running;
  file->is_listed = FALSE;
  if (is_gone)
    g_unlink(file->local_path);
  return is_gone;
}

static gboolean list(WoFetch *self, WoPeer peer, GCancellable *cancellable, GError **error)
{
  g_autoptr(GVariant) answer =
      wo_peer_ask(peer, "list", g_variant_new_bytestring(self->remote_path), WO_LIST_ANSWER,
                  cancellable, error);
  if (answer == NULL)
    return FALSE;
  const char *remote_path = NULL;
  guchar kind = 0;
  g_autoptr(GVariant) files = NULL;
  g_variant_get(answer, "(^&ayy@*)", &remote_path, &kind, &files);
  if (kind > WO_LIST_RANKS || (kind == WO_LIST_FILE && g_variant_n_children(files) != 1))
    return wo_remote_fail_garbled(error);
  if (self->local_path == NULL)
    take_place(self, remote_path, kind);

  for (gsize i = 0; i < g_variant_n_children(files); i++) {
    g_autoptr(GVariant) listed = g_variant_get_child_value(files, i);
    if (!take_listed_file(self, listed, error))
      return FALSE;
  }
  g_hash_table_foreach_remove(self->files, remove_if_gone, NULL);
  self->next_listing_us = g_get_monotonic_time() + QUIET_PAUSE_US;
  return TRUE;
}

/* A folder can gain files, and a snapshot can be dumped again. */
static gboolean can_list_more(const WoFetch *self)
{
  const File *only = g_hash_table_lookup(self->files, "");
  return self->kind == WO_LIST_FOLDER ||
         (self->kind == WO_LIST_FILE && (only == NULL || only->mirror == NULL));
}

/* Files */

static gboolean append_to_draft(File *file, GVariant *bytes, GError **error)
{
  int fd = open(file->draft, O_WRONLY | O_CLOEXEC);
  gsize size = g_variant_get_size(bytes);
  errno = fd < 0 ? errno : ENOSPC; /* a short write sets none */
  gboolean is_written =
      fd >= 0 && pwrite(fd, g_variant_get_data(bytes), size, (off_t)file->n_read) == (gssize)size;
  int code = errno;
  if (fd >= 0)
    close(fd);
  file->n_read += size;
  return is_written || fail_to_write(code, error);
}

static gboolean read_more(File *file, WoPeer peer, GCancellable *cancellable, GError **error)
{
  guint64 n_missing = file->size - file->n_read;
  GVariant *request = g_variant_new("(^aytt)", file->source, file->n_read, n_missing);
  g_autoptr(GVariant) answer =
      wo_peer_ask(peer, "read", request, WO_READ_ANSWER, cancellable, error);
  if (answer == NULL)
    return FALSE;
  gint64 changed_ns = 0;
  g_autoptr(GVariant) bytes = NULL;
  g_variant_get(answer, "(x@ay)", &changed_ns, &bytes);
  if (g_variant_get_size(bytes) > n_missing)
    return wo_remote_fail_garbled(error);
  if (changed_ns == file->changed_ns && g_variant_get_size(bytes) > 0)
    return append_to_draft(file, bytes, error);
  g_set_error(error, WO_REMOTE_ERROR, WO_REMOTE_ERROR_PASSING,
              _("the file keeps changing while it is copied"));
  return FALSE;
}

static gboolean is_current(const File *file)
{
  return file->mirror != NULL ? wo_mirror_get_status(file->mirror).is_current
                              : file->n_read == file->size;
}

/* Negative if it is complete. */
static gint64 choose_pause(const File *file)
{
  WoEnding ending = file->mirror != NULL ? wo_mirror_get_status(file->mirror).ending : 0;
  if (!is_current(file))
    return 0;
  if (ending == WO_ENDING_RUNNING)
    return LIVE_PAUSE_US;
  return ending == WO_ENDING_COPY ? QUIET_PAUSE_US : -1;
}

static gboolean update_file(File *file, WoPeer peer, GCancellable *cancellable, GError **error)
{
  if (choose_pause(file) >= 0 && g_get_monotonic_time() >= file->due_us) {
    if (file->mirror != NULL ? !wo_mirror_update(file->mirror, peer, cancellable, error)
                             : !read_more(file, peer, cancellable, error))
      return FALSE;
    /* A live file in the same folder sets a faster pace than this one needs. */
    if (choose_pause(file) == QUIET_PAUSE_US)
      file->due_us = g_get_monotonic_time() + QUIET_PAUSE_US - LIVE_PAUSE_US;
  }
  if (file->draft == NULL || !is_current(file))
    return TRUE;
  g_autofree char *folder = g_path_get_dirname(file->local_path);
  if (g_mkdir_with_parents(folder, 0700) != 0 || g_rename(file->draft, file->local_path) != 0)
    return fail_to_write(errno, error);
  g_clear_pointer(&file->draft, g_free);
  return TRUE;
}

static gboolean is_answer(const GError *failure)
{
  return g_error_matches(failure, WO_REMOTE_ERROR, WO_REMOTE_ERROR_ANSWERED);
}

/* A snapshot that is deleted may be dumped again. */
static gboolean list_if_due(WoFetch *self, WoPeer peer, GCancellable *cancellable, GError **error)
{
  GError *failure = NULL;
  if (!can_list_more(self) || g_get_monotonic_time() < self->next_listing_us ||
      list(self, peer, cancellable, &failure))
    return TRUE;
  if (self->is_whole && is_answer(failure))
    failure->code = WO_REMOTE_ERROR_PASSING;
  g_propagate_error(error, failure);
  return FALSE;
}

gboolean wo_fetch_update(WoFetch *self, WoPeer peer, GCancellable *cancellable, GError **error)
{
  if (!list_if_due(self, peer, cancellable, error))
    return FALSE;

  gboolean is_whole = TRUE;
  GHashTableIter iter;
  g_hash_table_iter_init(&iter, self->files);
  for (File *file; g_hash_table_iter_next(&iter, NULL, (gpointer *)&file);) {
    g_autoptr(GError) failure = NULL;
    gboolean is_updated = update_file(file, peer, cancellable, &failure);
    is_whole &= file->draft == NULL;
    if (is_updated)
      continue;
    /* Rotating dumps disappear from a folder, which its next listing then shows. */
    gboolean may_be_gone = self->kind == WO_LIST_FOLDER && is_answer(failure);
    if (may_be_gone && self->is_whole) {
      g_unlink(file->local_path);
      g_hash_table_iter_remove(&iter);
      continue;
    }
    self->next_listing_us = 0;
    if (!may_be_gone || file->has_failed) {
      g_propagate_error(error, g_steal_pointer(&failure));
      return FALSE;
    }
    file->has_failed = TRUE;
  }
  self->is_whole |= is_whole;
  return TRUE;
}

WoFetchStatus wo_fetch_get_status(const WoFetch *self)
{
  WoFetchStatus status = {self->is_whole, .pause_us = can_list_more(self) ? QUIET_PAUSE_US : -1};
  double n_received = 0;
  double total = 0;
  GHashTableIter iter;
  g_hash_table_iter_init(&iter, self->files);
  for (const File *file; g_hash_table_iter_next(&iter, NULL, (gpointer *)&file);) {
    gint64 pause_us = choose_pause(file);
    if (pause_us >= 0 && (status.pause_us < 0 || pause_us < status.pause_us))
      status.pause_us = pause_us;
    n_received +=
        (double)(file->mirror != NULL ? wo_mirror_get_status(file->mirror).n_bytes : file->n_read);
    total += (double)file->size;
  }
  status.fraction = total > 0 ? MIN(n_received / total, 1) : -1;
  return status;
}
