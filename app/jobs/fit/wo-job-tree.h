/* A recorded job and all that it starts, apart from the terminal, to be ended together. */
#pragma once

#include "runner/wc-runner.h"

#include <glib.h>

typedef struct {
  pid_t runner;       /* the child that records the job, and ends as it does */
  const char *folder; /* of the recordings; borrowed */
  gboolean has_ended;
  int status; /* as from waitpid(), once it has */
} WoJobTree;

/* The job reads nothing, and writes to `output`. Returns FALSE with errno set. */
gboolean wo_job_tree_start(WoJobTree *self, char **command, const WcRunOptions *options,
                           int output);
/* Whether the command is still running. */
gboolean wo_job_tree_poll(WoJobTree *self);
/* Asks whatever is left to end, and kills what does not. */
void wo_job_tree_end(WoJobTree *self);
