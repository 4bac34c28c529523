/* The output of `whyoom whatif`. */
#pragma once

#include "model/wo-snapshot.h"
#include "predict/wo-whatif.h"

typedef struct {
  const WoDevice *device;
  WoWhatIf *whatif; /* NULL for a device that cannot be replayed */
  GArray *trials;   /* WoTrial: the one that was asked for, or all candidates, best first */
} WoDeviceTrials;

typedef struct {
  const WoSnapshot *snapshot;
  WO_VECTOR(WoDeviceTrials) devices;
  gboolean has_candidates;
} WoWhatIfReport;

/* Tries `conf` on the device, or the usual settings if that is NULL. */
void wo_whatif_report_add(WoWhatIfReport *self, const WoDevice *device, const WoAllocConf *conf,
                          gint64 capacity);
void wo_whatif_report_clear(WoWhatIfReport *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoWhatIfReport, wo_whatif_report_clear)

char *wo_whatif_report_to_text(const WoWhatIfReport *self);
char *wo_whatif_report_to_json(const WoWhatIfReport *self);
