/* The allocations and segments that the report lists one by one, and their colours. */
#pragma once

#include "export/html/wo-report-device.h"

/* After the moments are chosen. It fills in `row_of_allocation`. */
void wo_report_add_extents(WoReportDevice *self);
