/* Starts a program that dies with this one. SIGKILL cannot be passed on, and a job left behind
 * would keep its GPU. */
#pragma once

#include <sys/types.h>

typedef struct {
  char *const *command; /* its first word is looked for on the PATH */
  char *const *environment;
  /* Runs in the child, where every signal is blocked and none has a handler. It must set the mask.
   */
  void (*prepare)(const void *data);
  const void *data;
} WcSpawn;

/* Returns an errno value, which also tells of a command that could not be run. */
int wc_spawn(const WcSpawn *spawn, pid_t *pid);
