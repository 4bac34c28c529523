/* What device memory holds: small copies, until the next kernel, which might have overwritten them.
 * That is enough for the counts and shapes that DistributedDataParallel sends and reads back. */
#include "standin.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MAX_WRITES 64
#define MAX_KEPT_SIZE ((size_t)64 << 10)

typedef struct {
  uintptr_t start;
  size_t size;
  char *bytes;
} Write;

/* The oldest comes first. Changed and read with the lock held. */
static Write writes[MAX_WRITES];
static atomic_int n_writes;

void forget_contents(void)
{
  /* Most launches find nothing, and need not wait for the lock. */
  if (n_writes == 0)
    return;
  lock();
  while (n_writes > 0)
    free(writes[--n_writes].bytes);
  unlock();
}

static void drop_oldest(void)
{
  free(writes[0].bytes);
  n_writes--;
  memmove(writes, writes + 1, n_writes * sizeof *writes);
}

void write_contents(void *address, const void *from, size_t size)
{
  char *bytes = size <= MAX_KEPT_SIZE ? malloc(size) : NULL;
  if (bytes == NULL) {
    forget_contents();
    return;
  }
  memcpy(bytes, from, size);

  lock();
  if (n_writes == MAX_WRITES)
    drop_oldest();
  writes[n_writes++] = (Write){(uintptr_t)address, size, bytes};
  unlock();
}

static void read_overlap(char *to, uintptr_t start, size_t size, const Write *write)
{
  uintptr_t first = MAX(start, write->start);
  uintptr_t end = MIN(start + size, write->start + write->size);
  if (first < end)
    memcpy(to + (first - start), write->bytes + (first - write->start), end - first);
}

void read_contents(void *to, const void *address, size_t size)
{
  memset(to, 0, size);
  lock();
  for (int i = 0; i < n_writes; i++)
    read_overlap(to, (uintptr_t)address, size, &writes[i]);
  unlock();
}

void copy_contents(void *to, const void *from, size_t size)
{
  char *bytes = size <= MAX_KEPT_SIZE ? malloc(size) : NULL;
  if (bytes == NULL) {
    forget_contents();
    return;
  }
  read_contents(bytes, from, size);
  write_contents(to, bytes, size);
  free(bytes);
}
