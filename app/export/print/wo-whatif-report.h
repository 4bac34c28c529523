/* The output of `whyoom whatif`. */
#pragma once

#include "export/print/wo-forecast-report.h"

typedef struct {
  const WoDevice *device;
  WoWhatIf *whatif; /* NULL for a device that cannot be replayed */
  /* WoTrial: the one that was asked for, or all candidates, best first. NULL where the job itself
   * is changed. */
  GArray *trials;
  WoForecastReport *step; /* NULL for a setting alone, unless the trace ends in mid-step */
} WoDeviceTrials;

typedef struct {
  const WoSnapshot *snapshot;
  const WoJobChanges *changes; /* NULL to rank the usual remedies and settings */
  WO_VECTOR(WoDeviceTrials) devices;
} WoWhatIfReport;

void wo_whatif_report_add(WoWhatIfReport *self, const WoDevice *device, gint64 capacity);
/* Makes the predictions for the devices that were added. */
void wo_whatif_report_run(WoWhatIfReport *self);
void wo_whatif_report_clear(WoWhatIfReport *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoWhatIfReport, wo_whatif_report_clear)

char *wo_whatif_report_to_text(const WoWhatIfReport *self);
char *wo_whatif_report_to_json(const WoWhatIfReport *self);
