/* Who holds the memory at one moment. The cost follows the number of live allocations. All bytes
 * are requested bytes, and add up to the device's requested total at that moment. */
#pragma once

#include "diagnose/wo-analysis.h"

typedef struct {
  WoSiteId site;
  gint64 bytes;
  guint32 count;
  guint32 example; /* its largest allocation */
} WoBlameGroup;

typedef struct {
  WoMoment moment;
  gint64 total;
  guint32 count;
  WO_VECTOR(WoBlameGroup) groups; /* largest first */
} WoBlame;

WoBlame *wo_blame_new(const WoSites *sites, WoMoment moment);
/* The same for just these allocations; `moment` is then 0. */
WoBlame *wo_blame_new_for(const WoSites *sites, const WoIndexVector *allocations);
void wo_blame_free(WoBlame *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoBlame, wo_blame_free)

typedef struct {
  gint64 total;
  gint64 bytes[WO_N_ROLES];
} WoBreakdown;

WoBreakdown wo_breakdown_at(const WoAnalysis *analysis, WoMoment moment);
