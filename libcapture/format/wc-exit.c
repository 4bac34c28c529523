#include "format/wc-exit.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

static bool is_recording_of(int fd, pid_t pid)
{
  char magic[WC_MAGIC_SIZE];
  uint64_t owner;
  return pread(fd, magic, sizeof magic, 0) == sizeof magic &&
         memcmp(magic, WC_MAGIC, sizeof magic) == 0 &&
         pread(fd, &owner, sizeof owner, offsetof(WcHeader, pid)) == sizeof owner &&
         owner == (uint64_t)pid;
}

void wc_write_exit(const char *path, pid_t pid, uint32_t outcome)
{
  int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
  if (fd < 0)
    return;
  if (is_recording_of(fd, pid))
    (void)!pwrite(fd, &outcome, sizeof outcome, offsetof(WcHeader, ending.exit));
  close(fd);
}
