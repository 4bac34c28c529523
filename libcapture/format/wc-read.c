#include "format/wc-read.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

/* Folds are far apart, so two reads of the generation soon agree. */
#define MAX_TRIES 1000

/* Returns the bytes read, which are fewer only at the end of the file, or -1. */
static ssize_t read_at(int fd, void *buffer, size_t size, off_t offset)
{
  size_t done = 0;
  while (done < size) {
    ssize_t count = pread(fd, (char *)buffer + done, size - done, offset + (off_t)done);
    if (count == 0)
      break;
    if (count < 0 && errno != EINTR)
      return -1;
    done += count > 0 ? (size_t)count : 0;
  }
  return (ssize_t)done;
}

static WcReadStatus read_whole(int fd, void *buffer, size_t size, off_t offset)
{
  memset(buffer, 0, size);
  ssize_t count = read_at(fd, buffer, size, offset);
  if (count < 0)
    return WC_READ_FAILED;
  return (size_t)count < size ? WC_READ_SHORT : WC_READ_OK;
}

WcReadStatus wc_read_header(int fd, WcHeader *header)
{
  for (int attempt = 0; attempt < MAX_TRIES; attempt++) {
    uint64_t before;
    uint64_t after;
    read_whole(fd, &before, sizeof before, offsetof(WcHeader, generation));
    WcReadStatus status = read_whole(fd, header, sizeof *header, 0);
    read_whole(fd, &after, sizeof after, offsetof(WcHeader, generation));
    if (status != WC_READ_OK || before == after)
      return status;
  }
  return WC_READ_REUSED;
}

/* The kernel copies a head in no promised order, so it is read twice: `next` from the first read,
 * and `used` from the second, when it is final if `next` was set. */
static WcReadStatus read_head(int fd, off_t offset, WcChunk *chunk)
{
  WcChunk first;
  WcReadStatus status = read_whole(fd, &first, sizeof first, offset);
  if (status == WC_READ_OK)
    status = read_whole(fd, chunk, sizeof *chunk, offset);
  chunk->next = first.next;
  if (status != WC_READ_OK)
    *chunk = (WcChunk){0};
  return status;
}

WcReadStatus wc_read_chunk(int fd, WcLink link, uint64_t start, WcChunk *chunk, void *payload)
{
  off_t offset = (off_t)wc_link_index(link) * WC_CHUNK_SIZE;
  WcReadStatus status = read_head(fd, offset, chunk);
  if (status != WC_READ_OK) {
    chunk->used = start;
    return status;
  }
  if (chunk->id != link || offset == 0)
    return WC_READ_REUSED;
  if (chunk->used > WC_CHUNK_PAYLOAD || chunk->used < start)
    return WC_READ_DAMAGED;

  ssize_t count = read_at(fd, (char *)payload + start, chunk->used - start,
                          offset + (off_t)(sizeof *chunk + start));
  WcLink id = 0;
  if (count < 0 || read_whole(fd, &id, sizeof id, offset) == WC_READ_FAILED)
    return WC_READ_FAILED;
  if (id != link)
    return WC_READ_REUSED;
  if (start + (uint64_t)count == chunk->used)
    return WC_READ_OK;
  *chunk = (WcChunk){.id = link, .used = start + (uint64_t)count};
  return WC_READ_SHORT;
}
