/* What a whole step of a recorded job needs, the table of remedies, and their peaks by batch. */
#pragma once

#include "export/html/wo-report-device.h"

void wo_report_add_remedies(WoReportDevice *self);
