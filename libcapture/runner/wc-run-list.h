/* The files that a job's processes write. They name them in a temporary file, which
 * wc-output-path.h describes. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* The package's _runner.py has the same fields. */
typedef struct {
  char path[PATH_MAX];
  char spool[PATH_MAX]; /* empty if the job writes `path` itself */
  long rank;            /* if the job learnt it after naming the file, else -1 */
  bool is_dump;         /* of PyTorch's own history, where it could not be recorded */
  bool has_oom;
  bool died_of_oom; /* not known of a dump */
} WcRunFile;

/* All zeros at first. */
typedef struct {
  char path[PATH_MAX];
  FILE *stream;
  WcRunFile *files; /* oldest first */
  size_t n_files;
  size_t capacity;
} WcRunList;

/* Returns an errno value. Clear the list either way. */
int wc_run_list_create(WcRunList *self);
void wc_run_list_clear(WcRunList *self);

/* Reads what was added since the last call. `on_recording` may be NULL. It gets the file that each
 * new recording is being written to. */
void wc_run_list_read(WcRunList *self, void (*on_recording)(const char *path));
/* For when the job has ended. Makes the last copy of what killed processes left on the local disk,
 * corrects the ranks in names, notes `outcome`, as in WcEnding, in the job's own recording, finds
 * the OOMs, and drops the files that are gone. */
void wc_run_list_finish(WcRunList *self, pid_t job, uint32_t outcome);
/* The file whose OOM is best explained, or NULL. */
const WcRunFile *wc_run_list_choose(const WcRunList *self);
