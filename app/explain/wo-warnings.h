/* What limits the worth of a snapshot, and how to record a better one. Every output takes its
 * warnings from here. */
#pragma once

#include "base/wo-json.h"
#include "model/wo-snapshot.h"

/* What a file may have had without showing it. */
typedef enum {
  WO_HIDES_NOTHING = 0,
  WO_HIDES_OOM = 1 << 0,
  WO_HIDES_LEAK = 1 << 1,
  WO_HIDES_PEAK = 1 << 2,
  WO_HIDES_ANYTHING = WO_HIDES_OOM | WO_HIDES_LEAK | WO_HIDES_PEAK,
} WoHidden;

typedef struct {
  const char *code;     /* stable, for programs */
  const char *headline; /* a few words for people */
  WoHidden hides;
  gboolean is_about_end; /* the job failed, or its end is not in the file */
  char *message;         /* translated: what is wrong, then what to do */
} WoWarning;

/* Returns an array of WoWarning, which may outlive the snapshot. */
GPtrArray *wo_warnings_collect(const WoSnapshot *snapshot);
/* Only those on the whole file and on that device. NULL stands for every device. */
GPtrArray *wo_warnings_collect_for(const WoSnapshot *snapshot, const WoDevice *device);
/* The first that hides any of `what`, or NULL. */
const WoWarning *wo_warnings_find_hiding(const GPtrArray *warnings, WoHidden what);
const WoWarning *wo_warnings_find_serious(const GPtrArray *warnings);
/* Adds the "warnings" array. */
void wo_warnings_add_json(JsonBuilder *builder, const GPtrArray *warnings);

/* Whether an answer would mislead without it. The others only qualify one. */
static inline gboolean wo_warning_is_serious(const WoWarning *self)
{
  return self->hides != WO_HIDES_NOTHING || self->is_about_end;
}
