/* The segments and blocks at one of the report's moments. */
#pragma once

#include "export/html/wo-report-device.h"

/* After the extents. */
void wo_report_add_map(WoReportDevice *self, const WoReportMoment *at);
