/* A recording job keeps a link named PID-N to its recording in a folder of this user's, and a lock
 * on the recording. See wc-output-path.c. */
#include "jobs/wo-jobs.h"

#include "base/wo-text.h"
#include "jobs/wo-process.h"
#include "read/recording/wo-recording.h"
#include "writer/wc-output-path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ANY_PID 0

typedef enum {
  FOUND_ALIVE,
  FOUND_ENDED,
  FOUND_NO_FILE,
  FOUND_UNUSABLE,
} Found;

typedef struct {
  gint64 pid; /* or ANY_PID */
  GPtrArray *jobs;
  GPtrArray *hidden_folders; /* or NULL */
} Search;

gboolean wo_jobs_is_sandboxed(void)
{
  return g_file_test("/.flatpak-info", G_FILE_TEST_EXISTS) ||
         g_strcmp0(g_getenv("FLATPAK_ID"), WO_APP_ID) == 0;
}

WoJob *wo_job_new(gint64 pid)
{
  WoJob *job = g_new0(WoJob, 1);
  job->pid = pid;
  job->rank = -1;
  job->devices = g_array_new(FALSE, FALSE, sizeof(WoJobDevice));
  return job;
}

void wo_job_free(WoJob *self)
{
  g_free(self->command);
  g_free(self->recording);
  g_free(self->writable_folder);
  g_array_unref(self->devices);
  g_free(self);
}

/* Recordings */

static void read_devices(WoJob *job, const WcHeader *header)
{
  for (int i = 0; i < WC_N_DEVICES; i++) {
    WoJobDevice device = {i == WC_CPU ? WO_JOB_CPU : i, MAX(header->totals[i].requested, 0),
                          MAX(header->totals[i].reserved, 0)};
    gboolean is_withdrawn = i == WC_CPU && (header->flags & WC_FLAG_CPU_WITHDRAWN) != 0;
    gboolean is_pinned = i == WC_PINNED && (header->flags & WC_FLAG_PINNED) != 0;
    if (!is_withdrawn && !is_pinned && (device.requested > 0 || device.reserved > 0))
      g_array_append_val(job->devices, device);
  }
}

static gint64 parse_rank(const char *text)
{
  gint64 rank = -1;
  return text != NULL && g_ascii_string_to_signed(text, 10, 0, G_MAXINT, &rank, NULL) ? rank : -1;
}

static gint64 find_process_rank(const WoProcess *process)
{
  static const char *const names[] = {WC_RANK_VARIABLES};
  gint64 rank = -1;
  for (gsize i = 0; i < G_N_ELEMENTS(names) && rank < 0; i++) {
    g_autofree char *text = wo_process_get_variable(process, names[i]);
    rank = parse_rank(text);
  }
  return rank;
}

/* The property is there if the job has learnt its rank after naming the file. */
static gint64 read_rank(const WoRecording *recording, const char *path)
{
  gint64 rank = parse_rank(wo_recording_get_property(recording, "rank"));
  if (rank >= 0)
    return rank;
  const char *name = wo_text_basename(path);
  if (!g_str_has_prefix(name, "rank") || !g_ascii_isdigit(name[strlen("rank")]))
    return -1;
  return g_ascii_strtoll(name + strlen("rank"), NULL, 10);
}

static WoJob *describe_recording(const WoRecording *recording, const char *path)
{
  WoJob *job = wo_job_new((gint64)recording->header.pid);
  const char *command = wo_recording_get_property(recording, "command");
  job->command = g_strdup(command != NULL ? command : "");
  job->recording = g_strdup(path);
  job->rank = read_rank(recording, path);
  read_devices(job, &recording->header);

  g_autoptr(WoProcess) process = wo_jobs_is_sandboxed() ? NULL : wo_process_new(job->pid);
  if (process != NULL && process->is_ours)
    job->parent = process->parent;
  return job;
}

static gboolean is_only_ours(const struct stat *status)
{
  return status->st_uid == geteuid() && (status->st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

static gboolean is_trusted_file(const struct stat *status)
{
  return S_ISREG(status->st_mode) && is_only_ours(status);
}

static gboolean is_listed(const Search *search, const char *path)
{
  for (guint i = 0; i < search->jobs->len; i++) {
    if (g_strcmp0(((WoJob *)search->jobs->pdata[i])->recording, path) == 0)
      return TRUE;
  }
  return FALSE;
}

/* The first look keeps a device from being opened, and the second is the one that counts. */
static Found add_recording(Search *search, gint64 pid, const char *path)
{
  struct stat status;
  if (stat(path, &status) != 0)
    return errno == ENOENT ? FOUND_NO_FILE : FOUND_UNUSABLE;
  g_autoptr(WoRecording) recording =
      is_trusted_file(&status) ? wo_recording_open_path(path, NULL) : NULL;
  if (recording == NULL || fstat(recording->fd, &status) != 0 || !is_trusted_file(&status))
    return FOUND_UNUSABLE;
  if (!recording->is_locked || (recording->header.flags & WC_FLAG_FINISHED) != 0)
    return FOUND_ENDED;
  if (recording->header.pid != (guint64)pid)
    return FOUND_UNUSABLE;
  if (!is_listed(search, path))
    g_ptr_array_add(search->jobs, describe_recording(recording, path));
  return FOUND_ALIVE;
}

/* Links */

/* 0 for any other name. */
static gint64 parse_link_name(const char *name)
{
  char *end = NULL;
  gint64 pid = g_ascii_isdigit(*name) ? g_ascii_strtoll(name, &end, 10) : 0;
  return pid > 0 && pid <= G_MAXINT && *end == '-' ? pid : 0;
}

static char *read_own_link(int folder, const char *name)
{
  struct stat status;
  if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || status.st_uid != geteuid())
    return NULL;
  char target[PATH_MAX];
  ssize_t length = readlinkat(folder, name, target, sizeof target);
  return length > 0 && target[0] == '/' ? g_strndup(target, (gsize)length) : NULL;
}

static void note_hidden(Search *search, const char *path)
{
  g_autofree char *folder = g_path_get_dirname(path);
  if (search->hidden_folders != NULL && !g_file_test(folder, G_FILE_TEST_EXISTS) &&
      !g_ptr_array_find_with_equal_func(search->hidden_folders, folder, g_str_equal, NULL))
    g_ptr_array_add(search->hidden_folders, g_steal_pointer(&folder));
}

static void follow_link(Search *search, int folder, const char *name)
{
  gint64 pid = parse_link_name(name);
  if (pid == 0 || (search->pid != ANY_PID && search->pid != pid))
    return;
  g_autofree char *path = read_own_link(folder, name);
  Found found = path != NULL ? add_recording(search, pid, path) : FOUND_UNUSABLE;

  /* Without the file there is no lock to ask, and the job may see files that this process cannot.
   */
  if (found == FOUND_NO_FILE && wo_jobs_is_sandboxed())
    note_hidden(search, path);
  else if (found == FOUND_ENDED || (found == FOUND_NO_FILE && kill((pid_t)pid, 0) != 0))
    unlinkat(folder, name, 0);
}

static void search_folder(Search *search, const char *path)
{
  int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (fd < 0)
    return;
  struct stat status;
  DIR *folder = fstat(fd, &status) == 0 && is_only_ours(&status) ? fdopendir(fd) : NULL;
  if (folder == NULL) {
    close(fd);
    return;
  }
  for (const struct dirent *entry; (entry = readdir(folder)) != NULL;)
    follow_link(search, fd, entry->d_name);
  closedir(folder);
}

/* A job under cron, Slurm or SSH may have another XDG_RUNTIME_DIR than the desktop, or none. */
static void search_folders(Search *search)
{
  const char *runtime = g_getenv("XDG_RUNTIME_DIR");
  g_autofree char *usual = g_strdup_printf("/run/user/%u/whyoom", geteuid());
  g_autofree char *temporary = g_strdup_printf("/tmp/whyoom-%u", geteuid());
  if (runtime != NULL && g_path_is_absolute(runtime)) {
    g_autofree char *own = g_build_filename(runtime, "whyoom", NULL);
    if (!g_str_equal(own, usual))
      search_folder(search, own);
  }
  search_folder(search, usual);
  search_folder(search, temporary);
}

/* Processes */

static gboolean has_pid(const GPtrArray *jobs, gint64 pid)
{
  for (guint i = 0; i < jobs->len; i++) {
    if (((WoJob *)jobs->pdata[i])->pid == pid)
      return TRUE;
  }
  return FALSE;
}

char *wo_jobs_find_writable_folder(gint64 pid)
{
  g_autofree char *folder = wo_process_read_link(pid, "cwd");
  return folder != NULL && access(folder, W_OK) == 0 ? g_steal_pointer(&folder) : NULL;
}

/* One whose link is in none of the usual folders still shows its recording among its mappings. */
static void add_process(Search *search, const WoProcess *process)
{
  g_auto(WoProcessMaps) maps = {0};
  if (!process->is_ours || has_pid(search->jobs, process->pid) ||
      !wo_process_is_named_python(process) || !wo_process_read_maps(process, &maps) ||
      !maps.has_torch)
    return;
  if (maps.recording != NULL && add_recording(search, process->pid, maps.recording) == FOUND_ALIVE)
    return;
  if (g_str_equal(process->name, "pt_data_worker"))
    return;

  WoJob *job = wo_job_new(process->pid);
  job->parent = process->parent;
  job->rank = find_process_rank(process);
  job->command = wo_process_get_command(process);
  job->writable_folder = wo_jobs_find_writable_folder(process->pid);
  g_ptr_array_add(search->jobs, job);
}

/* The ranks of one launcher end up side by side. */
static int compare_jobs(gconstpointer a, gconstpointer b)
{
  const WoJob *first = *(WoJob *const *)a;
  const WoJob *second = *(WoJob *const *)b;
  const gint64 keys[][2] = {
      {first->recording == NULL, second->recording == NULL},
      {first->parent, second->parent},
      {first->parent == 0 ? strcmp(first->command, second->command) : 0, 0},
      {first->rank, second->rank},
      {first->pid, second->pid},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(keys); i++) {
    if (keys[i][0] != keys[i][1])
      return keys[i][0] < keys[i][1] ? -1 : 1;
  }
  return 0;
}

static GPtrArray *jobs_new(void)
{
  return g_ptr_array_new_with_free_func((GDestroyNotify)wo_job_free);
}

GPtrArray *wo_jobs_list(GPtrArray *hidden_folders)
{
  Search search = {ANY_PID, jobs_new(), hidden_folders};
  search_folders(&search);
  if (!wo_jobs_is_sandboxed()) {
    g_autoptr(GPtrArray) processes = wo_process_list();
    for (guint i = 0; i < processes->len; i++)
      add_process(&search, processes->pdata[i]);
  }
  g_ptr_array_sort(search.jobs, compare_jobs);
  return search.jobs;
}

char *wo_jobs_find_recording(gint64 pid)
{
  if (pid <= 0)
    return NULL;
  g_autoptr(GPtrArray) jobs = jobs_new();
  Search search = {pid, jobs};
  search_folders(&search);
  g_autoptr(WoProcess) process = wo_jobs_is_sandboxed() ? NULL : wo_process_new(pid);
  if (process != NULL)
    add_process(&search, process);
  return jobs->len > 0 ? g_strdup(((WoJob *)jobs->pdata[0])->recording) : NULL;
}

char *wo_jobs_find_final_path(const char *live_path)
{
  g_autoptr(WoRecording) recording = wo_recording_open_path(live_path, NULL);
  gboolean is_spool = recording != NULL && wo_recording_get_property(recording, "spool") != NULL;
  const char *path = is_spool ? wo_recording_get_property(recording, "path") : NULL;
  return g_strdup(path != NULL ? path : live_path);
}

/* By identity, since the file may have been opened under another name. */
gint64 wo_jobs_find_writer(const char *path)
{
  struct stat wanted;
  if (stat(path, &wanted) != 0)
    return 0;
  g_autoptr(GPtrArray) jobs = wo_jobs_list(NULL);
  for (guint i = 0; i < jobs->len; i++) {
    const WoJob *job = jobs->pdata[i];
    struct stat own;
    if (job->recording != NULL && stat(job->recording, &own) == 0 && own.st_dev == wanted.st_dev &&
        own.st_ino == wanted.st_ino)
      return job->pid;
  }
  return 0;
}

GPtrArray *wo_jobs_find_family(gint64 pid)
{
  g_autofree char *own = wo_jobs_find_recording(pid);
  GPtrArray *jobs = wo_jobs_list(NULL);
  for (guint i = jobs->len; i-- > 0;) {
    const WoJob *job = jobs->pdata[i];
    gboolean belongs = own != NULL ? g_strcmp0(job->recording, own) == 0
                                   : job->parent != 0 && wo_process_descends_from(job->pid, pid);
    if (job->recording == NULL || !belongs)
      g_ptr_array_remove_index(jobs, i);
  }
  return jobs;
}

/* What a list of jobs says about each, and which of them belong together */

char *wo_job_choose_folder(const WoJob *self)
{
  if (self->writable_folder != NULL)
    return g_strdup(self->writable_folder);
  return g_build_filename(g_get_user_data_dir(), "whyoom", "recordings", NULL);
}

char *wo_job_describe_command(const WoJob *self)
{
  const char *start = self->command + strcspn(self->command, " ");
  while (start > self->command && start[-1] != '/')
    start--;
  return wo_text_printable(start);
}

char *wo_job_describe_memory(const WoJob *self)
{
  GString *text = g_string_new(NULL);
  for (guint i = 0; i < self->devices->len; i++) {
    const WoJobDevice *device = &g_array_index(self->devices, WoJobDevice, i);
    if (i > 0)
      g_string_append(text, ", ");
    if (device->index == WO_JOB_CPU)
      g_string_append(text, "CPU");
    else
      g_string_append_printf(text, "GPU %d", device->index);
    g_string_append_printf(text, ": %s", wo_format_bytes(device->requested).text);
  }
  return g_string_free(text, FALSE);
}

/* Two jobs from one shell share a parent too, but both are rank 0. torch.multiprocessing sets no
 * rank, but is a PyTorch process itself. */
static gboolean is_next_rank(const GPtrArray *jobs, const WoJob *job, const WoJob *next)
{
  if (job->parent != next->parent || (job->recording == NULL) != (next->recording == NULL))
    return FALSE;
  if (job->parent == 0 && !g_str_equal(job->command, next->command))
    return FALSE;
  return (job->rank >= 0 && next->rank > job->rank) || has_pid(jobs, job->parent);
}

guint wo_jobs_count_ranks(const GPtrArray *jobs, guint first)
{
  guint end = first + 1;
  while (end < jobs->len && is_next_rank(jobs, jobs->pdata[end - 1], jobs->pdata[end]))
    end++;
  return end - first;
}

gboolean wo_jobs_is_launcher(const GPtrArray *jobs, guint index)
{
  const WoJob *job = jobs->pdata[index];
  for (guint i = 0; i < jobs->len && job->recording == NULL; i++) {
    const WoJob *child = jobs->pdata[i];
    if (child->parent == job->pid && (child->recording != NULL || child->rank > job->rank))
      return TRUE;
  }
  return FALSE;
}
