#include "jobs/remote/wo-offer.h"

#include "base/wo-error.h"
#include "base/wo-text.h"
#include "jobs/follow/wo-feed.h"
#include "jobs/wo-jobs.h"
#include "read/recording/wo-recording.h"
#include "read/wo-folder.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gi18n.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILES_TYPE "a(aytxbaay)"
/* Enough of a file of another kind, such as a data set in a .pkl, for the client to refuse it. */
#define HEAD_SIZE (64 * WO_KIB)
#define LEFT_OUT (-1)

typedef struct {
  gint64 changed_ns;
  gint64 size; /* to send, or LEFT_OUT */
} Verdict;

static gint64 get_change_time(const struct stat *status)
{
  return status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec;
}

static gpointer fail_with_errno(GError **error)
{
  int code = errno;
  g_set_error_literal(error, G_IO_ERROR, g_io_error_from_errno(code), g_strerror(code));
  return NULL;
}

/* A killed job's file is followed too, since a copy of its bytes would not show the kill. Any other
 * travels byte for byte, and so opens with the warnings that it has here. */
static gboolean is_followed(const WoRecording *recording)
{
  return recording != NULL && !recording->is_users_copy &&
         !(recording->header.flags & WC_FLAG_FINISHED) && recording->header.ending.exit == 0;
}

/* In a network folder, the job writes a local file and copies that from time to time. */
static void add_file(GVariantBuilder *files, const char *name, const char *path, Verdict verdict)
{
  g_autoptr(WoRecording) recording = wo_recording_open_path(path, NULL);
  const char *sources[3] = {path};
  const char *spool = is_followed(recording) ? wo_recording_get_property(recording, "spool") : NULL;
  if (spool != NULL && wo_feed_is_live(spool)) {
    g_autoptr(WoRecording) live = wo_recording_open_path(spool, NULL);
    const char *lasting =
        recording->is_locked ? wo_recording_get_property(recording, "path") : path;
    if (live != NULL && lasting != NULL && live->header.start_us == recording->header.start_us) {
      sources[0] = spool;
      sources[1] = lasting;
    }
  }
  g_variant_builder_add(files, "(^aytxb^aay)", name, verdict.size, verdict.changed_ns,
                        is_followed(recording), sources);
}

static gboolean add_whole_file(GVariantBuilder *files, const char *path, GError **error)
{
  struct stat status;
  if (stat(path, &status) != 0 || access(path, R_OK) != 0)
    return fail_with_errno(error) != NULL;
  if (!S_ISREG(status.st_mode)) {
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_REGULAR_FILE, _("not a file or a folder"));
    return FALSE;
  }
  g_autofree char *name = g_path_get_basename(path);
  add_file(files, name, path, (Verdict){get_change_time(&status), status.st_size});
  return TRUE;
}

/* Folders */

GHashTable *wo_offer_new_table(void)
{
  return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

/* Checkpoints and logs stay where they are. What the folder would list as unreadable goes along, so
 * that a check does not pass for the lack of it. */
static gint64 choose_size(const char *path, gint64 size)
{
  g_autoptr(WoRecording) recording = wo_recording_open_path(path, NULL);
  if (recording != NULL)
    return size;
  g_autoptr(GError) failure = NULL;
  g_autoptr(WoSnapshot) snapshot = wo_load_path(path, NULL, &failure);
  if (snapshot != NULL)
    return size;
  if (!wo_folder_lists_failure(path, failure))
    return LEFT_OUT;
  if (failure->domain != WO_ERROR)
    return 0;
  return failure->code == WO_ERROR_NOT_SNAPSHOT ? MIN(size, HEAD_SIZE) : size;
}

static Verdict judge(GHashTable *verdicts, const char *path)
{
  struct stat status;
  if (stat(path, &status) != 0)
    return (Verdict){.size = LEFT_OUT};
  const Verdict *known = g_hash_table_lookup(verdicts, path);
  if (known != NULL && known->changed_ns == get_change_time(&status))
    return *known;
  Verdict verdict = {get_change_time(&status), choose_size(path, status.st_size)};
  g_hash_table_insert(verdicts, g_strdup(path), g_memdup2(&verdict, sizeof verdict));
  return verdict;
}

/* A job writes its next copy under such a name. */
static gboolean is_draft(const char *name)
{
  return g_str_has_suffix(name, ".whyoom.part") || g_str_has_suffix(name, ".whyoom.last");
}

static gboolean add_folder(GVariantBuilder *files, GHashTable *verdicts, const char *folder,
                           GError **error)
{
  g_autoptr(GPtrArray) names = wo_folder_list(folder, error);
  guint count = 0;
  for (guint i = 0; names != NULL && i < names->len; i++) {
    g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
    Verdict verdict = judge(verdicts, path);
    if (verdict.size == LEFT_OUT || is_draft(path))
      continue;
    if (++count > WO_MAX_LISTED_FILES) {
      g_set_error(error, WO_ERROR, WO_ERROR_LIMIT,
                  _("the folder has more than %d snapshots; name one of its subfolders"),
                  WO_MAX_LISTED_FILES);
      return FALSE;
    }
    add_file(files, names->pdata[i], path, verdict);
  }
  return names != NULL;
}

/* Jobs */

static GPtrArray *find_recordings(const char *ids, GError **error)
{
  g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
  g_auto(GStrv) pids = g_strsplit(ids, ",", -1);
  for (char **pid = pids; *pid != NULL; pid++) {
    g_autoptr(GPtrArray) family = wo_jobs_find_family(g_ascii_strtoll(*pid, NULL, 10));
    if (family->len == 0) {
      g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND,
                  _("no job of yours with pid %s is being recorded; “whyoom jobs HOST” lists them, "
                    "and “whyoom attach HOST:PID” starts a recording"),
                  *pid);
      return NULL;
    }
    for (guint i = 0; i < family->len; i++) {
      const char *path = ((WoJob *)family->pdata[i])->recording;
      if (!g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL))
        g_ptr_array_add(paths, g_strdup(path));
    }
  }
  return g_steal_pointer(&paths);
}

static GVariant *list_jobs(GVariantBuilder *files, const char *ids, GError **error)
{
  g_autoptr(GPtrArray) paths = find_recordings(ids, error);
  if (paths == NULL)
    return NULL;
  for (guint i = 0; i < paths->len; i++) {
    g_autofree char *lasting = wo_jobs_find_final_path(paths->pdata[i]);
    g_autofree char *name = g_path_get_basename(lasting);
    add_file(files, name, paths->pdata[i], (Verdict){0});
  }
  g_autofree char *first = wo_jobs_find_final_path(paths->pdata[0]);
  g_autofree char *folder = g_path_get_dirname(first);
  return g_variant_new("(^ayy" FILES_TYPE ")", paths->len > 1 ? folder : first,
                       paths->len > 1 ? WO_LIST_RANKS : WO_LIST_FILE, files);
}

/* No shell has seen the path, so this reads the tilde. */
char *wo_offer_resolve(const char *path)
{
  gboolean has_tilde = path[0] == '~' && (path[1] == '/' || path[1] == '\0');
  const char *rest = has_tilde ? path + 1 + (path[1] == '/') : path;
  return g_canonicalize_filename(rest, g_get_home_dir());
}

GVariant *wo_offer_list(GHashTable *verdicts, GVariant *request, GError **error)
{
  const char *given = g_variant_get_bytestring(request);
  g_autofree char *path = wo_offer_resolve(given);
  g_auto(GVariantBuilder) files = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(FILES_TYPE));
  gboolean is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
  if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
      g_regex_match_simple("^[1-9][0-9]{0,8}(,[1-9][0-9]{0,8})*\\z", given, G_REGEX_RAW, 0)) {
    /* A folder may be named after the scheduler's number for a job. */
    GVariant *jobs = list_jobs(&files, given, is_folder ? NULL : error);
    if (jobs != NULL || !is_folder)
      return jobs;
  }

  if (is_folder ? !add_folder(&files, verdicts, path, error) : !add_whole_file(&files, path, error))
    return NULL;
  return g_variant_new("(^ayy" FILES_TYPE ")", path, is_folder ? WO_LIST_FOLDER : WO_LIST_FILE,
                       &files);
}

GVariant *wo_offer_read(GVariant *request, GError **error)
{
  const char *path = NULL;
  guint64 offset = 0;
  guint64 length = 0;
  g_variant_get(request, "(^&aytt)", &path, &offset, &length);
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0)
    return fail_with_errno(error);

  g_autofree guint8 *bytes = g_malloc(WO_ANSWER_BYTES);
  gssize count = pread(fd, bytes, MIN(length, WO_ANSWER_BYTES), (off_t)offset);
  struct stat status;
  GVariant *answer = count < 0 || fstat(fd, &status) != 0
                         ? fail_with_errno(error)
                         : g_variant_new("(x@ay)", get_change_time(&status),
                                         wo_variant_new_bytes(bytes, (gsize)count));
  close(fd);
  return answer;
}
