#include "runner/wc-run-list.h"

#include "format/wc-copy.h"
#include "format/wc-exit.h"
#include "format/wc-read.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* By an absolute path, since the job may change its folder. */
static int create_in(WcRunList *self, const char *folder)
{
  char absolute[PATH_MAX];
  if (realpath(folder, absolute) == NULL)
    return errno;
  if (snprintf(self->path, PATH_MAX, "%s/whyoom-run-XXXXXX", absolute) >= PATH_MAX)
    return ENAMETOOLONG;
  int fd = mkostemp(self->path, O_CLOEXEC);
  if (fd < 0)
    return errno;
  self->stream = fdopen(fd, "r");
  if (self->stream != NULL)
    return 0;
  close(fd);
  unlink(self->path);
  return ENOMEM;
}

/* On a cluster, $TMPDIR may name a folder of another node, and a container's may be read-only. */
int wc_run_list_create(WcRunList *self)
{
  const char *const folders[] = {
      getenv("TMPDIR"), getenv("TEMP"), getenv("TMP"), "/tmp", "/var/tmp", "/dev/shm", ".",
  };
  int code = 0;
  for (size_t i = 0; i < sizeof folders / sizeof *folders && self->stream == NULL; i++) {
    if (folders[i] != NULL)
      code = create_in(self, folders[i]);
  }
  return code;
}

void wc_run_list_clear(WcRunList *self)
{
  if (self->stream != NULL) {
    fclose(self->stream);
    unlink(self->path);
  }
  free(self->files);
  *self = (WcRunList){0};
}

/* While the job runs */

static WcRunFile *find_file(const WcRunList *self, const char *path)
{
  for (size_t i = 0; i < self->n_files; i++) {
    if (strcmp(self->files[i].path, path) == 0)
      return &self->files[i];
  }
  return NULL;
}

static void remove_file(WcRunList *self, WcRunFile *file)
{
  const WcRunFile *end = self->files + self->n_files--;
  memmove(file, file + 1, (size_t)(end - (file + 1)) * sizeof *file);
}

static bool make_room(WcRunList *self)
{
  if (self->n_files < self->capacity)
    return true;
  size_t capacity = 2 * self->capacity + 8;
  WcRunFile *files = realloc(self->files, capacity * sizeof *files);
  if (files == NULL)
    return false;
  self->files = files;
  self->capacity = capacity;
  return true;
}

/* A file that was written again moves to the end. */
static void add_file(WcRunList *self, const char *path, const char *spool, WcRunFile file)
{
  WcRunFile *former = find_file(self, path);
  if (former != NULL)
    remove_file(self, former);
  file.rank = -1;
  if (snprintf(file.path, PATH_MAX, "%s", path) < PATH_MAX &&
      snprintf(file.spool, PATH_MAX, "%s", spool) < PATH_MAX && make_room(self))
    self->files[self->n_files++] = file;
}

static void note_rank(WcRunList *self, const char *path, const char *rank)
{
  WcRunFile *file = find_file(self, path);
  if (file != NULL)
    file->rank = strtol(rank, NULL, 10);
}

static void take_pair(WcRunList *self, const char *first, const char *second,
                      void (*on_recording)(const char *path))
{
  bool is_oom = strcmp(first, "oom") == 0;
  if (first[0] == '/') {
    add_file(self, first, second, (WcRunFile){0});
    if (on_recording != NULL)
      on_recording(second[0] != '\0' ? second : first);
  } else if (is_oom || strcmp(first, "end") == 0) {
    add_file(self, second, "", (WcRunFile){.is_dump = true, .has_oom = is_oom});
  } else if (strncmp(first, "rank", strlen("rank")) == 0) {
    note_rank(self, second, first + strlen("rank"));
  }
}

typedef struct {
  char *text;
  size_t capacity;
} Field;

static bool read_field(FILE *stream, Field *field)
{
  ssize_t size = getdelim(&field->text, &field->capacity, '\0', stream);
  return size > 0 && field->text[size - 1] == '\0';
}

void wc_run_list_read(WcRunList *self, void (*on_recording)(const char *path))
{
  Field first = {0};
  Field second = {0};
  long whole_until = ftell(self->stream);
  while (read_field(self->stream, &first) && read_field(self->stream, &second)) {
    take_pair(self, first.text, second.text, on_recording);
    whole_until = ftell(self->stream);
  }
  /* A pair that is only half there is read again next time. */
  fseek(self->stream, whole_until, SEEK_SET);
  free(first.text);
  free(second.text);
}

/* Afterwards */

static bool exists(const char *path)
{
  return access(path, F_OK) == 0;
}

/* Returns -1 unless it is a recording. */
static int open_recording(const char *path, WcHeader *header)
{
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0)
    return -1;
  if (wc_read_header(fd, header) == WC_READ_OK &&
      memcmp(header->magic, WC_MAGIC, WC_MAGIC_SIZE) == 0)
    return fd;
  close(fd);
  return -1;
}

/* As by a process that has outlived the job. */
static bool is_being_written(int fd)
{
  struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
  return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* A process that was killed has left its newest events on the local disk. */
static void rescue_spool(const WcRunFile *file)
{
  WcHeader header;
  int fd = open_recording(file->spool, &header);
  if (fd < 0)
    return;
  if (!is_being_written(fd) && wc_copy_ended_recording(fd, file->path, NULL) == 0)
    unlink(file->spool);
  close(fd);
}

static void name_by_rank(WcRunFile *file)
{
  const char *name = strrchr(file->path, '/');
  const char *rest = name != NULL ? strstr(name, "-pid") : NULL;
  if (rest == NULL)
    return;
  char path[PATH_MAX];
  int length = snprintf(path, sizeof path, "%.*s/rank%ld%s", (int)(name - file->path), file->path,
                        file->rank, rest);
  struct stat status;
  if (length < PATH_MAX && lstat(path, &status) != 0 && rename(file->path, path) == 0)
    memcpy(file->path, path, (size_t)length + 1);
}

static void settle_path(WcRunFile *file)
{
  rescue_spool(file);
  if (exists(file->spool))
    memcpy(file->path, file->spool, sizeof file->path);
  else if (file->rank >= 0)
    name_by_rank(file);
}

static void find_ooms(WcRunFile *file)
{
  WcHeader header;
  int fd = open_recording(file->path, &header);
  if (fd < 0)
    return;
  close(fd);
  uint32_t exception = header.ending.exception;
  file->died_of_oom =
      exception == WC_EXCEPTION_TRACED_OOM || exception == WC_EXCEPTION_UNTRACED_OOM;
  file->has_oom = header.n_ooms > 0 || file->died_of_oom;
}

void wc_run_list_finish(WcRunList *self, pid_t job, uint32_t outcome)
{
  size_t n_kept = 0;
  for (size_t i = 0; i < self->n_files; i++) {
    WcRunFile file = self->files[i];
    if (!file.is_dump) {
      settle_path(&file);
      wc_write_exit(file.path, job, outcome);
      find_ooms(&file);
    }
    if (exists(file.path))
      self->files[n_kept++] = file;
  }
  self->n_files = n_kept;
}

/* Ranks that run out mostly do so for one reason, so one is enough. A dump cannot tell whether its
 * OOM was caught, but the one that ends a job comes last. */
const WcRunFile *wc_run_list_choose(const WcRunList *self)
{
  const WcRunFile *chosen = NULL;
  for (size_t i = 0; i < self->n_files; i++) {
    const WcRunFile *file = &self->files[i];
    if (file->died_of_oom)
      return file;
    if (file->has_oom && (chosen == NULL || file->is_dump))
      chosen = file;
  }
  return chosen;
}
