/* Runs a job with recording switched on in each of its Python processes. `whyoom run` links this,
 * and `python -m whyoom run` calls it through ctypes, so the package's _runner.py has the same
 * structures. Each only parses the options and words the result. */
#pragma once

#include "runner/wc-run-list.h"
#include "whyoom.h"

typedef struct {
  const char *package; /* the folder of the `whyoom` Python package; absolute */
  const char *folder;  /* for the recordings; absolute */
  uint64_t max_size;
  uint64_t start_step;
  uint64_t stop_step; /* 0: none */
  bool exits_at_stop; /* each process then raises SystemExit */
  bool cpu;           /* record CPU tensors even beside a GPU's */
  bool operators;
  bool without_source;
  bool without_holders;
  /* Called while the job runs, soon after a process of it has begun a recording; or NULL. */
  void (*on_recording)(const char *path);
} WcRunOptions;

typedef enum {
  WC_RUN_ENDED,
  WC_RUN_NO_TEMPORARY_FILE,
  WC_RUN_NOT_STARTED,
} WcRunOutcome;

typedef struct {
  WcRunOutcome outcome;
  int error;        /* an errno value, unless the job ran */
  int status;       /* to end with, as from waitpid() */
  WcRunFile *files; /* what the job has left, oldest first */
  size_t n_files;
  const WcRunFile *oom_file; /* the one whose OOM to explain, or NULL */
  bool has_recovered;        /* the job caught that OOM and all others, and succeeded */
} WcRun;

/* Waits for the job and passes signals on to it. This is for a program's main thread and last task:
 * those signals stay blocked, so that the result gets reported. */
WHYOOM_API void wc_run(WcRun *self, char *const *command, const WcRunOptions *options);
/* Frees the result, and ends as the job did: dies of its signal, or returns its exit status. */
WHYOOM_API int wc_run_end(WcRun *self);
