/* A recording's file as a pool of mapped chunks. Disk space is reserved before a chunk is touched,
 * so a full disk cannot raise SIGBUS. Any thread may take and release chunks. */
#pragma once

#include "wc-format.h"

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

/* What another process reads must be complete before it is published. */
#define wc_publish(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)
#define wc_observe(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

typedef struct {
  int fd;
  struct stat identity;
  WcHeader *header; /* the start of the mapping */
  uint32_t n_mapped;

  pthread_mutex_t lock;
  uint32_t n_chunks; /* in the file, the header's included */
  uint32_t limit;    /* lowered to `n_chunks` when the disk fills up */
  uint32_t n_touched;
  uint32_t *released;
  uint32_t n_released;
  uint64_t serial;
} WcFile;

/* Takes over an empty file, and locks it for as long as it is open. Returns an errno value. */
int wc_file_open(WcFile *self, int fd, uint64_t max_size);
void wc_file_close(WcFile *self);
/* The descriptor, or -1 if the job has closed it: its number may then be one of the job's files. */
int wc_file_get_descriptor(const WcFile *self);

/* Whether so many chunks are free, after growing the file if that is needed and possible. */
bool wc_file_has_free(WcFile *self, uint32_t count);
uint32_t wc_file_count_chunks(WcFile *self);
bool wc_file_can_grow(WcFile *self);

/* An empty chunk, or NULL. */
WcChunk *wc_file_take(WcFile *self);
/* Releases the chunks of a chain up to, but not including, `end`. */
void wc_file_release(WcFile *self, WcLink first, WcLink end);
/* Takes a chunk's pages out of the job's resident set. The file keeps its bytes. */
void wc_file_evict(const WcChunk *chunk);

static inline WcChunk *wc_file_chunk(const WcFile *self, WcLink link)
{
  return (WcChunk *)((char *)self->header + (size_t)wc_link_index(link) * WC_CHUNK_SIZE);
}
