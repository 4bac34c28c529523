/* What runs along the report's plots: the totals, the OOMs, and the steps and ranges. */
#pragma once

#include "export/html/wo-report-device.h"

/* After the extents. */
void wo_report_add_series(WoReportDevice *self);
