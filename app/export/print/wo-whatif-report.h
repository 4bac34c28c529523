/* The output of `whyoom whatif`. */
#pragma once

#include "export/print/wo-forecast-report.h"

typedef struct {
  const WoDevice *device;
  WoWhatIf *whatif; /* NULL for a device that cannot be replayed */
  /* WoTrial: the one that was asked for, or all candidates, best first. NULL where the job itself
   * is changed. */
  GArray *trials;
  WoForecastReport *step;
} WoDeviceTrials;

typedef struct {
  const WoSnapshot *snapshot;
  WO_VECTOR(WoDeviceTrials) devices;
  gboolean has_candidates;
} WoWhatIfReport;

/* Returns the device's entry, which lasts until the next call. */
WoDeviceTrials *wo_whatif_report_add(WoWhatIfReport *self, const WoDevice *device, gint64 capacity);
/* Tries the changes on every device, or with NULL the usual remedies and settings. What the changes
 * point to must outlive the report. */
void wo_whatif_report_run(WoWhatIfReport *self, const WoJobChanges *changes);
void wo_whatif_report_clear(WoWhatIfReport *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoWhatIfReport, wo_whatif_report_clear)

char *wo_whatif_report_to_text(const WoWhatIfReport *self);
char *wo_whatif_report_to_json(const WoWhatIfReport *self);
