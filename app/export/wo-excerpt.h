/* A copy of a snapshot, cut to one device or a range of its events, or redacted. */
#pragma once

#include "export/wo-redactor.h"
#include "model/wo-snapshot.h"

/* All zeros cuts nothing. */
typedef struct {
  const WoDevice *device; /* the only one to keep, or NULL */
  gboolean has_range;     /* of that device: keep only the events between these two moments */
  WoMoment first;
  WoMoment last;
  gboolean without_source; /* a redacted copy never has any */
} WoCut;

/* `redactor` may be NULL. The copy holds what a reader would append, and is not finished. Where
 * events are cut from the end, the final state is the one after the last event kept. */
WoSnapshot *wo_excerpt_new(const WoSnapshot *source, const WoCut *cut, WoRedactor *redactor);
/* Fails if the system has too little memory for a copy. */
gboolean wo_excerpt_require_memory(const WoSnapshot *snapshot, GError **error);
