#include "writer/wc-output-path.h"

#include "format/wc-copy.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MAX_NAME_TRIES 10000

__attribute__((format(printf, 2, 3))) static bool format_path(char *path, const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(path, PATH_MAX, format, arguments);
  va_end(arguments);
  if (length >= 0 && length < PATH_MAX)
    return true;
  *path = '\0';
  errno = ENAMETOOLONG;
  return false;
}

static bool make_folders(const char *folder)
{
  char path[PATH_MAX];
  if (!format_path(path, "%s/", folder))
    return false;
  for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    if (access(path, F_OK) != 0 && mkdir(path, 0777) != 0 && errno != EEXIST)
      return false;
    *slash = '/';
  }
  return true;
}

static int group_rank = -1; /* atomic */

void wc_output_path_set_rank(int rank)
{
  __atomic_store_n(&group_rank, rank, __ATOMIC_RELAXED);
}

static long find_rank(void)
{
  static const char *const names[] = {WC_RANK_VARIABLES};
  int known = __atomic_load_n(&group_rank, __ATOMIC_RELAXED);
  if (known >= 0)
    return known;
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    const char *text = getenv(names[i]);
    char *end = NULL;
    long rank = text != NULL ? strtol(text, &end, 10) : -1;
    if (rank >= 0 && end != text && *end == '\0')
      return rank;
  }
  return 0;
}

static bool exists(const char *path)
{
  int code = errno;
  struct stat status;
  bool is_there = lstat(path, &status) == 0;
  errno = code;
  return is_there;
}

static void remove_draft(const char *path)
{
  char draft[PATH_MAX];
  if (wc_name_draft(draft, path))
    unlink(draft);
}

static bool publish_draft(const char *path)
{
  char draft[PATH_MAX];
  return wc_name_draft(draft, path) && rename(draft, path) == 0;
}

/* Whoever has the draft has the name, unless its last owner has published it meanwhile. */
static int create_draft(const char *path)
{
  char draft[PATH_MAX];
  if (!wc_name_draft(draft, path))
    return -1;
  int fd = exists(path) ? -1 : open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (!exists(path))
    return fd;
  if (fd >= 0) {
    close(fd);
    unlink(draft);
  }
  errno = EEXIST;
  return -1;
}

static int create_unique(char *path, const char *folder)
{
  for (int attempt = 1; attempt <= MAX_NAME_TRIES; attempt++) {
    char suffix[16] = "";
    if (attempt > 1)
      snprintf(suffix, sizeof suffix, "-%d", attempt);
    if (!format_path(path, "%s/rank%ld-pid%d%s.whyoom", folder, find_rank(), getpid(), suffix))
      return -1;
    int fd = create_draft(path);
    if (fd >= 0 || errno != EEXIST)
      return fd;
  }
  return -1;
}

/* Those that are local and honour reserved space. Elsewhere a page fault could stall the job under
 * its allocator's lock, or kill it when the disk is full. */
static bool is_safe_to_map(const char *folder)
{
  struct statfs status;
  if (statfs(folder, &status) != 0)
    return false;
  switch ((unsigned)status.f_type) {
  case EXT4_SUPER_MAGIC:
  case XFS_SUPER_MAGIC:
  case BTRFS_SUPER_MAGIC:
  case TMPFS_MAGIC:
  case OVERLAYFS_SUPER_MAGIC:
    return true;
  default:
    return false;
  }
}

static int create_spool(WcOutputPath *self)
{
  const char *const folders[] = {getenv("WHYOOM_SPOOL"), getenv("TMPDIR"), "/tmp", "/var/tmp",
                                 "/dev/shm"};
  for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
    char folder[PATH_MAX];
    if (folders[i] == NULL || !realpath(folders[i], folder) || !is_safe_to_map(folder))
      continue;
    int fd = create_unique(self->spool, folder);
    if (fd >= 0)
      return fd;
  }
  self->spool[0] = '\0';
  errno = EREMOTE;
  return -1;
}

/* A program that has closed its standard streams would print into the recording. */
static int move_above_standard_streams(int fd)
{
  if (fd < 0 || fd > STDERR_FILENO)
    return fd;
  int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(fd);
  return moved;
}

int wc_output_path_create(WcOutputPath *self, const char *folder)
{
  char absolute[PATH_MAX];
  *self = (WcOutputPath){.first_copy = -1};
  if (!make_folders(folder) || realpath(folder, absolute) == NULL)
    return -1;
  int fd = create_unique(self->path, absolute);
  if (fd < 0) {
    self->path[0] = '\0';
    return -1;
  }

  if (getenv("WHYOOM_SPOOL") != NULL || !is_safe_to_map(absolute)) {
    self->first_copy = move_above_standard_streams(fd);
    fd = create_spool(self);
  }
  fd = move_above_standard_streams(fd);
  if (fd < 0)
    wc_output_path_remove(self);
  return fd;
}

/* A remote file system may report a failed write only when the file is closed. */
static bool write_first_copy(WcOutputPath *self, int fd)
{
  bool is_written = wc_copy_into(fd, self->first_copy);
  bool is_closed = close(self->first_copy) == 0;
  self->first_copy = -1;
  return is_written && is_closed;
}

bool wc_output_path_publish(WcOutputPath *self, int fd)
{
  if (self->spool[0] != '\0' && !(write_first_copy(self, fd) && publish_draft(self->spool)))
    return false;
  return publish_draft(self->path);
}

static void remove_file(const char *path)
{
  if (path[0] != '\0' && unlink(path) != 0)
    remove_draft(path);
}

void wc_output_path_remove(WcOutputPath *self)
{
  int code = errno;
  if (self->first_copy >= 0)
    close(self->first_copy);
  self->first_copy = -1;
  remove_file(self->path);
  remove_file(self->spool);
  self->path[0] = self->spool[0] = '\0';
  errno = code;
}

/* Another user may have made the folder first. */
static bool make_private_folder(const char *path)
{
  struct stat status;
  mkdir(path, 0700);
  return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & 077) == 0;
}

static bool find_jobs_folder(char *path)
{
  const char *runtime = getenv("XDG_RUNTIME_DIR");
  if (runtime != NULL && runtime[0] == '/' && format_path(path, "%s/whyoom", runtime) &&
      make_private_folder(path))
    return true;
  return format_path(path, "/tmp/whyoom-%u", geteuid()) && make_private_folder(path);
}

/* One write keeps the pair whole. */
void wc_tell_runner(const char *first, const char *second)
{
  const char *path = getenv("WHYOOM_RUN_LIST");
  int fd =
      path != NULL ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
  if (fd < 0)
    return;
  struct stat status;
  const struct iovec parts[] = {{(char *)first, strlen(first) + 1},
                                {(char *)second, strlen(second) + 1}};
  if (fstat(fd, &status) == 0 && status.st_uid == geteuid())
    (void)!writev(fd, parts, 2);
  close(fd);
}

void wc_output_path_list(WcOutputPath *self)
{
  char folder[PATH_MAX];
  wc_tell_runner(self->path, self->spool);
  if (!find_jobs_folder(folder))
    return;
  /* Jobs in different containers can have the same pid. */
  const char *target = self->spool[0] != '\0' ? self->spool : self->path;
  for (int attempt = 1; attempt <= MAX_NAME_TRIES; attempt++) {
    if (format_path(self->listing, "%s/%d-%d", folder, getpid(), attempt) &&
        symlink(target, self->listing) == 0)
      return;
    if (errno != EEXIST)
      break;
  }
  self->listing[0] = '\0';
}

void wc_output_path_unlist(WcOutputPath *self)
{
  if (self->listing[0] != '\0')
    unlink(self->listing);
  self->listing[0] = '\0';
}
