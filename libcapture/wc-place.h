/* Where a recording lives, and how a viewer finds it. */
#pragma once

#include <limits.h>
#include <stdbool.h>

typedef struct {
  char path[PATH_MAX];    /* in the folder that was asked for; absolute */
  char spool[PATH_MAX];   /* the local file that is really written, or empty if `path` is */
  char listing[PATH_MAX]; /* the link in the user's folder of jobs, or empty */
  int first_copy;         /* the draft of `path` until a spool is published, else -1 */
} WcPlace;

/* Reserves a name that no file in the folder has, and creates an empty draft. Returns its
 * descriptor, or -1 with errno set. */
int wc_place_create(WcPlace *self, const char *folder);
/* Gives the draft its name. Call it once `fd` is a whole recording, so that no kill can leave a
 * file of that name that does not open. Sets errno on failure. */
bool wc_place_publish(WcPlace *self, int fd);
/* Removes what wc_place_create() made. */
void wc_place_remove(WcPlace *self);

void wc_place_list(WcPlace *self);
void wc_place_unlist(WcPlace *self);
