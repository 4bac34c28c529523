/* What limits the worth of a snapshot, and how to record a better one. */
#pragma once

#include "model/wo-snapshot.h"

typedef struct {
  const char *code;       /* stable, for programs */
  char *message;          /* translated, for people: what is wrong, then what to do */
  const char *headline;   /* a few words of it */
  const WoDevice *device; /* NULL when it is about the whole file */
} WoWarning;

/* Returns an array of WoWarning. */
GPtrArray *wo_warnings_collect(const WoSnapshot *snapshot);
