/* A private folder for copies that are needed only while this process runs. It is in the user's
 * cache, since /tmp is often memory and a recording can take a GiB. */
#pragma once

#include <glib.h>

typedef struct {
  char *path;
  int lock;
} WoCacheFolder;

/* Also removes those that killed processes have left. */
WoCacheFolder *wo_cache_folder_new(GError **error);
void wo_cache_folder_remove(WoCacheFolder *self);
