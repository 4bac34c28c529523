#include "wc-file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* The header, symbols and events, and room to fold. */
#define MIN_CHUNKS 6
#define MAX_GROWTH 128

/* Growing past the process's limit would raise SIGXFSZ. */
static uint32_t count_allowed_chunks(uint64_t max_size)
{
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < max_size)
    max_size = limit.rlim_cur;
  uint64_t count = max_size / WC_CHUNK_SIZE;
  uint32_t most = 1U << WC_LINK_INDEX_BITS;
  return count < most ? (uint32_t)count : most;
}

/* On Btrfs, rewriting a block would otherwise need new space. Other file systems refuse this. */
static void disable_copy_on_write(int fd)
{
  int flags = 0;
  if (ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0) {
    flags |= FS_NOCOW_FL;
    ioctl(fd, FS_IOC_SETFLAGS, &flags);
  }
}

int wc_file_get_descriptor(const WcFile *self)
{
  struct stat now;
  bool is_same = fstat(self->fd, &now) == 0 && now.st_dev == self->identity.st_dev &&
                 now.st_ino == self->identity.st_ino;
  return is_same ? self->fd : -1;
}

static int extend(WcFile *self, uint32_t count)
{
  /* The job may have lowered its limit since the start. */
  if (count_allowed_chunks(UINT64_MAX) < self->n_chunks + count)
    return EFBIG;
  int code;
  do {
    code = posix_fallocate(wc_file_get_descriptor(self), (off_t)self->n_chunks * WC_CHUNK_SIZE,
                           (off_t)count * WC_CHUNK_SIZE);
  } while (code == EINTR);
  if (code == 0)
    self->n_chunks += count;
  return code;
}

static int map(WcFile *self)
{
  size_t size = (size_t)self->n_mapped * WC_CHUNK_SIZE;
  void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, self->fd, 0);
  if (mapping == MAP_FAILED)
    return errno;
  /* A forked child that kept the mapping would keep the lock, and so seem to be the job. */
  madvise(mapping, size, MADV_DONTFORK);
  madvise(mapping, size, MADV_DONTDUMP);
  self->header = mapping;
  return 0;
}

int wc_file_open(WcFile *self, int fd, uint64_t max_size)
{
  *self = (WcFile){.fd = fd, .lock = PTHREAD_MUTEX_INITIALIZER, .n_touched = 1};
  fstat(fd, &self->identity);
  self->limit = self->n_mapped = count_allowed_chunks(max_size);
  if (self->limit < MIN_CHUNKS)
    return EFBIG;

  struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  fcntl(fd, F_OFD_SETLK, &whole);
  disable_copy_on_write(fd);
  int code = extend(self, MIN_CHUNKS);
  if (code != 0)
    return code;
  self->released = malloc(self->limit * sizeof *self->released);
  return self->released != NULL ? map(self) : ENOMEM;
}

void wc_file_close(WcFile *self)
{
  int fd = wc_file_get_descriptor(self);
  if (self->header != NULL) {
    munmap(self->header, (size_t)self->n_mapped * WC_CHUNK_SIZE);
    /* If this fails, the file merely keeps its spare chunks. */
    (void)!ftruncate(fd, (off_t)self->n_touched * WC_CHUNK_SIZE);
  }
  free(self->released);
  close(fd);
  *self = (WcFile){.fd = -1};
}

static uint32_t count_free(const WcFile *self)
{
  return self->n_released + self->n_chunks - self->n_touched;
}

/* The job needs the disk too, for its checkpoints, so at least as much stays free as is taken. */
static bool can_spare(const WcFile *self, uint32_t count)
{
  struct statvfs disk;
  if (fstatvfs(self->fd, &disk) != 0 || disk.f_blocks == 0)
    return true;
  return (uint64_t)disk.f_bavail * disk.f_frsize / WC_CHUNK_SIZE >= self->n_chunks + 2 * count;
}

static void grow(WcFile *self)
{
  uint32_t count = self->n_chunks / 32 + 1;
  if (count > MAX_GROWTH)
    count = MAX_GROWTH;
  if (count > self->limit - self->n_chunks)
    count = self->limit - self->n_chunks;
  if (!can_spare(self, count) || extend(self, count) != 0)
    self->limit = self->n_chunks;
}

bool wc_file_has_free(WcFile *self, uint32_t count)
{
  pthread_mutex_lock(&self->lock);
  while (count_free(self) < count && self->n_chunks < self->limit)
    grow(self);
  bool has_them = count_free(self) >= count;
  pthread_mutex_unlock(&self->lock);
  return has_them;
}

uint32_t wc_file_count_chunks(WcFile *self)
{
  pthread_mutex_lock(&self->lock);
  uint32_t count = self->n_chunks;
  pthread_mutex_unlock(&self->lock);
  return count;
}

bool wc_file_can_grow(WcFile *self)
{
  pthread_mutex_lock(&self->lock);
  bool can_grow = self->n_chunks < self->limit;
  pthread_mutex_unlock(&self->lock);
  return can_grow;
}

WcChunk *wc_file_take(WcFile *self)
{
  pthread_mutex_lock(&self->lock);
  WcLink link = 0;
  if (count_free(self) > 0) {
    uint32_t index = self->n_released > 0 ? self->released[--self->n_released] : self->n_touched++;
    link = ++self->serial << WC_LINK_INDEX_BITS | index;
  }
  pthread_mutex_unlock(&self->lock);
  if (link == 0)
    return NULL;

  WcChunk *chunk = wc_file_chunk(self, link);
  wc_publish(chunk->next, 0);
  wc_publish(chunk->used, 0);
  wc_publish(chunk->id, link);
  return chunk;
}

void wc_file_release(WcFile *self, WcLink first, WcLink end)
{
  for (WcLink link = first; link != end;) {
    WcChunk *chunk = wc_file_chunk(self, link);
    WcLink next = wc_observe(chunk->next);
    /* A reader that is still in this chunk must see the change before any new payload. */
    __atomic_store_n(&chunk->id, 0, __ATOMIC_SEQ_CST);
    wc_file_evict(chunk);

    pthread_mutex_lock(&self->lock);
    self->released[self->n_released++] = wc_link_index(link);
    pthread_mutex_unlock(&self->lock);
    link = next;
  }
}

void wc_file_evict(const WcChunk *chunk)
{
  madvise((void *)chunk, WC_CHUNK_SIZE, MADV_DONTNEED);
}
