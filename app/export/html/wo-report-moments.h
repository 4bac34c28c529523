/* The moments that a reader of the report can inspect: the peak, each OOM and the end. */
#pragma once

#include "export/html/wo-report-device.h"

/* Before any other part, since the others keep what these moments need. */
void wo_report_choose_moments(WoReportDevice *self);
/* After the extents. */
void wo_report_add_moments(WoReportDevice *self);
