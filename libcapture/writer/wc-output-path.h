/* Where a recording lives, and how a viewer finds it. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* The first that is set gives the rank, unless torch.distributed has. _rank.py has the same. */
#define WC_RANK_VARIABLES "RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "LOCAL_RANK"

/* A job's processes append pairs of strings, each with its zero byte, to the runner's file that
 * $WHYOOM_RUN_LIST names:
 *
 *   PATH, SPOOL    a new recording, as in WcOutputPath
 *   "rankR", PATH  that recording has turned out to be of rank R
 *   "oom", PATH    PyTorch's own history was dumped there at an OOM, perhaps not for the first time
 *   "end", PATH    likewise, at the end */
void wc_tell_runner(const char *first, const char *second);

typedef struct {
  char path[PATH_MAX];    /* in the folder that was asked for; absolute */
  char spool[PATH_MAX];   /* the local file that is really written, or empty if `path` is */
  char listing[PATH_MAX]; /* the link in the user's folder of jobs, or empty */
  int first_copy;         /* the draft of `path` until a spool is published, else -1 */
} WcOutputPath;

/* For the names of files that are made from now on. */
void wc_output_path_set_rank(int rank);

/* Reserves a name that no file in the folder has, and creates an empty draft. Returns its
 * descriptor, or -1 with errno set. */
int wc_output_path_create(WcOutputPath *self, const char *folder);
/* Gives the draft its name. Call it once `fd` is a whole recording, so that no kill can leave a
 * file of that name that does not open. Sets errno on failure. */
bool wc_output_path_publish(WcOutputPath *self, int fd);
/* Removes what wc_output_path_create() made. */
void wc_output_path_remove(WcOutputPath *self);

void wc_output_path_list(WcOutputPath *self);
void wc_output_path_unlist(WcOutputPath *self);
