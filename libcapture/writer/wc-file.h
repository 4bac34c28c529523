/* A recording's file as a pool of mapped chunks. Disk space is reserved before a chunk is touched,
 * so a full disk cannot raise SIGBUS. Only the chunks in use are mapped, since the job's address
 * space may be limited. Any thread may take and release chunks. */
#pragma once

#include "format/wc-format.h"

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

/* What another process reads must be complete before it is published. */
#define wc_publish(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)
#define wc_observe(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

/* The file is mapped in windows of a few chunks. */
typedef struct {
  char *start;
  uint32_t n_users;
} WcWindow;

typedef struct {
  int fd;
  struct stat identity;
  WcHeader *header;
  uint32_t limit;
  uint32_t *successors; /* by index: the index of the next chunk in its chain, or 0 */

  pthread_mutex_t lock;
  uint32_t n_chunks; /* in the file, the header's included */
  uint32_t n_touched;
  bool is_stuck; /* it could not grow at the last try */
  bool *is_free; /* by index */
  uint32_t n_free;
  uint32_t lowest_free; /* or lower */
  uint64_t serial;
  WcWindow *windows;
} WcFile;

/* Takes over an empty file, and locks it for as long as it is open. Returns an errno value. */
int wc_file_open(WcFile *self, int fd, uint64_t max_size);
void wc_file_close(WcFile *self);
/* The descriptor, or -1 if the job has closed it: its number may then be one of the job's files. */
int wc_file_get_descriptor(const WcFile *self);

/* Whether so many chunks are free, after growing the file if that is needed and possible. */
bool wc_file_has_free(WcFile *self, uint32_t count);
uint32_t wc_file_count_chunks(WcFile *self);
uint32_t wc_file_count_free(WcFile *self);
bool wc_file_can_grow(WcFile *self);

/* An empty chunk, already mapped, or NULL. */
WcChunk *wc_file_take(WcFile *self, WcRole role);
void wc_file_link(WcFile *self, WcChunk *last, const WcChunk *next);
/* Releases the chunks of a chain up to, but not including, `end`. They stay readable until they are
 * taken again. */
void wc_file_release(WcFile *self, WcLink first, WcLink end);

/* Returns NULL if there is no address space for it. */
WcChunk *wc_file_map(WcFile *self, WcLink link);
/* The file keeps the chunk's bytes. */
void wc_file_unmap(WcFile *self, const WcChunk *chunk);
/* Unmaps it, and makes the links to it out of date. */
void wc_file_revoke(WcFile *self, WcChunk *chunk);
