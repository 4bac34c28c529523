/* Reads a recording that its job may be writing. The viewer shares this with the library. It uses
 * pread() and no mapping, so a file that shrinks is an error and not a signal. */
#pragma once

#include "format/wc-format.h"

typedef enum {
  WC_READ_OK,
  WC_READ_SHORT,   /* the file ends early; what was read is described as if it were all */
  WC_READ_REUSED,  /* the link is out of date, or damaged */
  WC_READ_DAMAGED, /* the chunk claims more than it can hold */
  WC_READ_FAILED,  /* see errno */
} WcReadStatus;

/* Checks nothing, not even the magic. */
WcReadStatus wc_read_header(int fd, WcHeader *header);
/* Reads the chunk's head, and its payload from byte `start` on to the same place in `payload`,
 * which has room for WC_CHUNK_PAYLOAD. */
WcReadStatus wc_read_chunk(int fd, WcLink link, uint64_t start, WcChunk *chunk, void *payload);
