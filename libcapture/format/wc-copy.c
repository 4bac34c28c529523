#include "format/wc-copy.h"

#include "format/wc-read.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define BUFFER_SIZE (64 << 10)
#define FLUSH_SIZE (4 << 20)

typedef struct {
  int source;
  int target;
  WcHeader header;
  WcChunk chunk;
  char payload[WC_CHUNK_PAYLOAD];
} Copier;

static bool write_at(int fd, const void *bytes, size_t size, off_t offset)
{
  errno = ENOSPC; /* a short write sets none */
  return pwrite(fd, bytes, size, offset) == (ssize_t)size;
}

static bool copy_chain(Copier *self, WcLink link)
{
  for (; link != 0; link = self->chunk.next) {
    off_t offset = (off_t)wc_link_index(link) * WC_CHUNK_SIZE;
    if (wc_read_chunk(self->source, link, 0, &self->chunk, self->payload) != WC_READ_OK ||
        !write_at(self->target, &self->chunk, sizeof self->chunk, offset) ||
        !write_at(self->target, self->payload, self->chunk.used, offset + sizeof self->chunk))
      return false;
  }
  return true;
}

/* A chunk that the history had can come back later in the same copy as one of events. */
static bool is_still_current(const Copier *self)
{
  WcHeader now;
  return wc_read_header(self->source, &now) == WC_READ_OK &&
         now.generation == self->header.generation;
}

/* The symbols come last, so that they cover the events. */
static bool copy_all(Copier *self)
{
  if (wc_read_header(self->source, &self->header) != WC_READ_OK)
    return false;
  if (!(self->header.flags & WC_FLAG_FINISHED))
    self->header.flags |= WC_FLAG_COPY;
  const WcRoot *root = &self->header.roots[self->header.generation % 2];
  return copy_chain(self, root->history) && copy_chain(self, root->events) &&
         copy_chain(self, self->header.symbols) && is_still_current(self) &&
         write_at(self->target, &self->header, sizeof self->header, 0);
}

bool wc_name_draft(char *draft, const char *path)
{
  if (snprintf(draft, PATH_MAX, "%s.part", path) < PATH_MAX)
    return true;
  errno = ENAMETOOLONG;
  return false;
}

bool wc_copy_into(int fd, int target)
{
  Copier *self = malloc(sizeof *self);
  if (self == NULL)
    return false;
  self->source = fd;
  self->target = target;
  bool succeeded = copy_all(self);
  free(self);
  return succeeded;
}

bool wc_copy_recording(int fd, const char *path)
{
  char draft[PATH_MAX];
  if (!wc_name_draft(draft, path))
    return false;

  unlink(draft);
  int target = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (target < 0)
    return false;
  bool succeeded = wc_copy_into(fd, target);
  succeeded = close(target) == 0 && succeeded && rename(draft, path) == 0;
  if (!succeeded)
    unlink(draft);
  return succeeded;
}

/* Unflushed, the whole file could be sent during close(), where no progress shows. */
static bool flush(int fd)
{
  return fdatasync(fd) == 0 || errno == EINVAL || errno == ENOSYS || errno == ENOTSUP;
}

static bool copy_bytes(int source, int target, char *buffer, void (*on_progress)(void))
{
  for (off_t at = 0;;) {
    ssize_t size = pread(source, buffer, BUFFER_SIZE, at);
    if (size <= 0)
      return size == 0;
    if (!write_at(target, buffer, (size_t)size, at))
      return false;
    at += size;
    if (at % FLUSH_SIZE == 0 && !flush(target))
      return false;
    if (on_progress != NULL)
      on_progress();
  }
}

/* A copy that was left behind loses its draft, so it cannot replace this one with older events.
 * This one's draft has another name for the same reason. */
int wc_copy_ended_recording(int fd, const char *path, void (*on_progress)(void))
{
  char draft[PATH_MAX];
  if (wc_name_draft(draft, path))
    unlink(draft);
  if (snprintf(draft, sizeof draft, "%s.last", path) >= PATH_MAX)
    return ENAMETOOLONG;
  unlink(draft);
  int target = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (target < 0)
    return errno;

  char *buffer = malloc(BUFFER_SIZE);
  int code = buffer != NULL && copy_bytes(fd, target, buffer, on_progress) ? 0 : errno;
  free(buffer);
  if (close(target) != 0 && code == 0)
    code = errno;
  if (code == 0 && rename(draft, path) != 0)
    code = errno;
  if (code != 0)
    unlink(draft);
  return code;
}
