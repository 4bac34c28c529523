/* The conditions under which `whyoom explain` fails a CI job. */
#pragma once

#include "base/wo-size.h"
#include "diagnose/wo-analysis.h"
#include "model/wo-snapshot.h"

typedef struct {
  gboolean on_oom;
  gboolean on_leak;
  gint64 max_peak; /* allocated bytes; -1 for no limit */
} WoChecks;

/* Reads "oom", "leak" or both, separated by a comma. */
gboolean wo_checks_parse_conditions(WoChecks *self, const char *text);

static inline gboolean wo_checks_are_any(const WoChecks *self)
{
  return self->on_oom || self->on_leak || self->max_peak >= 0;
}

/* Prints a line on standard error for each check that fails, or else for one that the file cannot
 * answer, and returns the exit code. `analyses` has `only`, or every device if that is NULL. */
int wo_checks_run(const WoChecks *self, const WoSnapshot *snapshot, const WoDevice *only,
                  const GPtrArray *analyses, const char *path);
