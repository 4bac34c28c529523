#include "writer/wc-file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* The header, symbols and events, and room to fold. */
#define MIN_CHUNKS 6
#define MAX_GROWTH 128
/* With less than 2 MiB, the kernel maps smaller pages, and the job has seven times the faults. */
#define WINDOW_CHUNKS 32
#define WINDOW_SIZE ((size_t)WINDOW_CHUNKS * WC_CHUNK_SIZE)

/* A forked child that kept a mapping would keep the file's lock, and so seem to be the job. This
 * holds off a fork until a new mapping is marked. */
static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_forks(void)
{
  pthread_mutex_lock(&fork_lock);
}

static void unlock_forks(void)
{
  pthread_mutex_unlock(&fork_lock);
}

static void watch_forks(void)
{
  pthread_atfork(lock_forks, unlock_forks, unlock_forks);
}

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
  if (code != 0)
    return code;
  memset(self->is_free + self->n_chunks, true, count);
  self->n_chunks += count;
  self->n_free += count;
  return 0;
}

/* For a job that has closed the descriptor: a longer twin of the header's mapping reaches it. */
static char *map_without_descriptor(const WcFile *self, size_t offset)
{
  char *twin = mremap(self->header, 0, offset + WINDOW_SIZE, MREMAP_MAYMOVE);
  if (twin == MAP_FAILED)
    return MAP_FAILED;
  munmap(twin, offset);
  return twin + offset;
}

static char *map_window(const WcFile *self, size_t offset)
{
  int fd = wc_file_get_descriptor(self);
  lock_forks();
  char *start = fd >= 0
                    ? mmap(NULL, WINDOW_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset)
                    : map_without_descriptor(self, offset);
  if (start != MAP_FAILED) {
    madvise(start, WINDOW_SIZE, MADV_DONTFORK);
    madvise(start, WINDOW_SIZE, MADV_DONTDUMP);
  }
  unlock_forks();
  return start != MAP_FAILED ? start : NULL;
}

/* Under `lock`. */
static void *map_chunk(WcFile *self, uint32_t index)
{
  WcWindow *window = &self->windows[index / WINDOW_CHUNKS];
  if (window->n_users == 0)
    window->start = map_window(self, index / WINDOW_CHUNKS * WINDOW_SIZE);
  if (window->start == NULL)
    return NULL;
  window->n_users++;
  return window->start + (size_t)(index % WINDOW_CHUNKS) * WC_CHUNK_SIZE;
}

WcChunk *wc_file_map(WcFile *self, WcLink link)
{
  pthread_mutex_lock(&self->lock);
  WcChunk *chunk = map_chunk(self, wc_link_index(link));
  pthread_mutex_unlock(&self->lock);
  return chunk;
}

static void unmap_chunk(WcFile *self, const WcChunk *chunk, WcLink link)
{
  WcWindow *window = &self->windows[wc_link_index(link) / WINDOW_CHUNKS];
  madvise((void *)chunk, WC_CHUNK_SIZE, MADV_DONTNEED);
  pthread_mutex_lock(&self->lock);
  if (--window->n_users == 0)
    munmap(window->start, WINDOW_SIZE);
  pthread_mutex_unlock(&self->lock);
}

void wc_file_unmap(WcFile *self, const WcChunk *chunk)
{
  unmap_chunk(self, chunk, chunk->id);
}

void wc_file_revoke(WcFile *self, WcChunk *chunk)
{
  WcLink link = chunk->id;
  wc_publish(chunk->id, 0);
  unmap_chunk(self, chunk, link);
}

static uint32_t count_windows(const WcFile *self)
{
  return self->limit / WINDOW_CHUNKS + 1;
}

int wc_file_open(WcFile *self, int fd, uint64_t max_size)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
  *self = (WcFile){.fd = fd, .lock = PTHREAD_MUTEX_INITIALIZER, .n_touched = 1};
  fstat(fd, &self->identity);
  self->limit = count_allowed_chunks(max_size);
  if (self->limit < MIN_CHUNKS)
    return EFBIG;
  self->successors = calloc(self->limit, sizeof *self->successors);
  self->is_free = calloc(self->limit, sizeof *self->is_free);
  self->windows = calloc(count_windows(self), sizeof *self->windows);
  if (self->successors == NULL || self->is_free == NULL || self->windows == NULL)
    return ENOMEM;

  struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  fcntl(fd, F_OFD_SETLK, &whole);
  disable_copy_on_write(fd);
  int code = extend(self, MIN_CHUNKS);
  if (code != 0)
    return code;
  self->is_free[0] = false;
  self->n_free--;
  self->header = map_chunk(self, 0);
  return self->header != NULL ? 0 : errno;
}

void wc_file_close(WcFile *self)
{
  int fd = wc_file_get_descriptor(self);
  if (self->header != NULL) {
    for (uint32_t i = 0; i < count_windows(self); i++) {
      if (self->windows[i].n_users > 0)
        munmap(self->windows[i].start, WINDOW_SIZE);
    }
    /* If this fails, the file merely keeps its spare chunks. */
    (void)!ftruncate(fd, (off_t)self->n_touched * WC_CHUNK_SIZE);
  }
  free(self->successors);
  free(self->is_free);
  free(self->windows);
  close(fd);
  *self = (WcFile){.fd = -1};
}

/* The job needs the disk too, for its checkpoints, so at least as much stays free as is taken. */
static bool can_spare(const WcFile *self, uint32_t count)
{
  struct statvfs disk;
  if (fstatvfs(self->fd, &disk) != 0 || disk.f_blocks == 0)
    return true;
  return (uint64_t)disk.f_bavail * disk.f_frsize / WC_CHUNK_SIZE >= self->n_chunks + 2 * count;
}

static bool grow(WcFile *self)
{
  uint32_t count = self->n_chunks / 32 + 1;
  if (count > MAX_GROWTH)
    count = MAX_GROWTH;
  if (count > self->limit - self->n_chunks)
    count = self->limit - self->n_chunks;
  self->is_stuck = !can_spare(self, count) || extend(self, count) != 0;
  return !self->is_stuck;
}

bool wc_file_has_free(WcFile *self, uint32_t count)
{
  pthread_mutex_lock(&self->lock);
  while (self->n_free < count && self->n_chunks < self->limit && grow(self))
    continue;
  bool has_them = self->n_free >= count;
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

uint32_t wc_file_count_free(WcFile *self)
{
  pthread_mutex_lock(&self->lock);
  uint32_t count = self->n_free;
  pthread_mutex_unlock(&self->lock);
  return count;
}

bool wc_file_can_grow(WcFile *self)
{
  pthread_mutex_lock(&self->lock);
  bool can_grow = self->n_chunks < self->limit && !self->is_stuck;
  pthread_mutex_unlock(&self->lock);
  return can_grow;
}

/* The history is kept at the file's end. A copy that is made from front to back then gets it last,
 * and so has all the events that follow it, however often the job has folded meanwhile. */
static uint32_t choose_free(WcFile *self, WcRole role)
{
  if (role >= WC_ROLE_HISTORY_START)
    return (uint32_t)((bool *)memrchr(self->is_free, true, self->n_chunks) - self->is_free);
  while (!self->is_free[self->lowest_free])
    self->lowest_free++;
  return self->lowest_free;
}

/* A reader that is still in the chunk's last use must see the change before any new payload. */
static void renew(WcChunk *chunk, WcLink link, WcRole role)
{
  WcLink *last_bytes = (WcLink *)((char *)chunk + WC_CHUNK_SIZE) - 1;
  wc_publish(chunk->id, 0);
  wc_publish(*last_bytes, link);
  wc_publish(chunk->next, 0);
  wc_publish(chunk->used, 0);
  wc_publish(chunk->role, role);
  (void)__atomic_exchange_n(&chunk->id, link, __ATOMIC_SEQ_CST);
}

WcChunk *wc_file_take(WcFile *self, WcRole role)
{
  pthread_mutex_lock(&self->lock);
  uint32_t index = self->n_free > 0 ? choose_free(self, role) : 0;
  WcChunk *chunk = index != 0 ? map_chunk(self, index) : NULL;
  WcLink link = ++self->serial << WC_LINK_INDEX_BITS | index;
  if (chunk != NULL) {
    self->is_free[index] = false;
    self->n_free--;
    self->successors[index] = 0;
    self->n_touched = index < self->n_touched ? self->n_touched : index + 1;
  }
  pthread_mutex_unlock(&self->lock);

  if (chunk != NULL)
    renew(chunk, link, role);
  return chunk;
}

void wc_file_link(WcFile *self, WcChunk *last, const WcChunk *next)
{
  self->successors[wc_link_index(last->id)] = wc_link_index(next->id);
  wc_publish(last->next, next->id);
  wc_file_unmap(self, last);
}

void wc_file_release(WcFile *self, WcLink first, WcLink end)
{
  pthread_mutex_lock(&self->lock);
  for (uint32_t i = wc_link_index(first); i != wc_link_index(end); i = self->successors[i]) {
    self->is_free[i] = true;
    self->n_free++;
    self->lowest_free = i < self->lowest_free ? i : self->lowest_free;
  }
  pthread_mutex_unlock(&self->lock);
}
