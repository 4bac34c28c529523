/* Writes what a search for holders has found as symbols, which no thinning touches. It runs under
 * the recorder's lock. */
#pragma once

#include "writer/wc-symbols.h"

typedef struct {
  WcHolder record; /* but for its strings */
  const char *path;
  const char *file;
  const char *function;
  const char *shared_with;
  const char *addresses; /* `record.count` of 8 bytes, or NULL */
} WcHolderText;

/* Each search but the last takes only a part of the room that is left. Where that is short, the
 * blocks at the end of each holder's list are left out first, and then the last holders. */
void wc_searches_add(WcSymbols *symbols, WcSearchHead head, const WcHolderText *holders);
