/* What the latest cell of a notebook did with one device's memory. */
#pragma once

#include "diagnose/wo-analysis.h"
#include "explain/wo-oom-account.h"

typedef struct {
  WoMoment start; /* it lasts until the device's last moment */
  char *headline;
  /* The blocks that the cell made, of those alive at its peak and at its end. */
  WoGroups *at_peak;
  WoGroups *at_end;
  WoRowVector holders; /* of the latter, if the job searched for them after the cell */
} WoCellAccount;

/* Whether the device has events in the latest cell. The snapshot must be a notebook's. */
gboolean wo_cell_has_used(const WoDevice *device);
/* The analysis must outlive it. */
WoCellAccount *wo_cell_account_new(const WoAnalysis *analysis);
void wo_cell_account_free(WoCellAccount *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoCellAccount, wo_cell_account_free)
