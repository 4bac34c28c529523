/* Where a recording lives, and how a viewer finds it. */
#pragma once

#include <limits.h>
#include <stdbool.h>

typedef struct {
  char path[PATH_MAX];    /* in the folder that was asked for; absolute */
  char spool[PATH_MAX];   /* the local file that is really written, or empty if `path` is */
  char listing[PATH_MAX]; /* the link in the user's folder of jobs, or empty */
} WcPlace;

/* Creates an empty recording in the folder, under a name that no file has. Returns its descriptor,
 * or -1 with errno set. */
int wc_place_create(WcPlace *self, const char *folder);
/* Removes what wc_place_create() made. */
void wc_place_remove(WcPlace *self);

void wc_place_list(WcPlace *self);
void wc_place_unlist(WcPlace *self);
