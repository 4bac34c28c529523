/* Finds this user's jobs on this machine. These calls read files, so keep them off a main loop. */
#pragma once

#include <glib.h>

#define WO_JOB_CPU (-1)

typedef struct {
  int index; /* of a GPU, or WO_JOB_CPU */
  gint64 requested;
  gint64 reserved;
} WoJobDevice;

typedef struct {
  gint64 pid;
  gint64 parent;         /* 0 if the process cannot be seen from here */
  gint64 rank;           /* -1 if unknown */
  char *command;         /* any bytes */
  char *recording;       /* the file that it is writing, or NULL */
  char *writable_folder; /* of one that does not record: its working folder, or NULL */
  GArray *devices;       /* of WoJobDevice: those that hold recorded memory now */
} WoJob;

/* Of WoJob: those that record, then the other Python processes that have loaded PyTorch, apart from
 * data workers. Removes what ended jobs have left in the list.
 *
 * `hidden_folders` may be NULL. In a sandbox it gets the folders of recordings out of reach. */
GPtrArray *wo_jobs_list(GPtrArray *hidden_folders);
/* The path of the file that this user's job is writing now, or NULL. */
char *wo_jobs_find_recording(gint64 pid);
/* Where that file ends up, which differs on a network file system. */
char *wo_jobs_find_final_path(const char *live_path);
/* The process's working folder, or NULL if this user cannot write there. */
char *wo_jobs_find_writable_folder(gint64 pid);
/* The pid of this user's job that is writing that file now, or 0. */
gint64 wo_jobs_find_writer(const char *path);
/* Of WoJob: `pid` if it records, and otherwise its descendants that do, by rank. So the pid of
 * `whyoom run` or torchrun leads to its ranks. */
GPtrArray *wo_jobs_find_family(gint64 pid);

/* Whether this is Flatpak, which hides other processes. */
gboolean wo_jobs_is_sandboxed(void);

/* These take what wo_jobs_list() returned. The first counts the jobs from `first` on that are ranks
 * of one launch, and is at least 1. The second is for a process, like torchrun, that only starts
 * such ranks. */
guint wo_jobs_count_ranks(const GPtrArray *jobs, guint first);
gboolean wo_jobs_is_launcher(const GPtrArray *jobs, guint index);

WoJob *wo_job_new(gint64 pid);
/* Where to record it, if the user has not said. */
char *wo_job_choose_folder(const WoJob *self);
/* Printable, and without the program's folder. */
char *wo_job_describe_command(const WoJob *self);
/* "GPU 0: 1.5 GiB, GPU 1: 20 MiB", or "" */
char *wo_job_describe_memory(const WoJob *self);
void wo_job_free(WoJob *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoJob, wo_job_free)
