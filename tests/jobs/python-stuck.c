/* Passes for a Python with PyTorch whose Py_AddPendingCall never returns, as when gdb has stopped
 * the thread that holds its lock. It echoes its input, to show that it runs on. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

int Py_AddPendingCall(void);
int PyRun_SimpleString(void);

int Py_AddPendingCall(void)
{
  (void)!write(STDOUT_FILENO, "called\n", strlen("called\n"));
  for (;;)
    pause();
}

int PyRun_SimpleString(void)
{
  return 0;
}

int main(void)
{
  const char *library = getenv("STUB_TORCH_LIBRARY");
  int fd = library != NULL ? open(library, O_RDONLY) : -1;
  if (fd < 0 || mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0) == MAP_FAILED)
    return EXIT_FAILURE;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);

  char line[64] = "ready\n";
  do {
    fputs(line, stdout);
    fflush(stdout);
  } while (fgets(line, sizeof line, stdin) != NULL);
  return EXIT_SUCCESS;
}
