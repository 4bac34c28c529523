/* Each colouring's legend, and the groups that it stacks. */
#pragma once

#include "export/html/wo-report-device.h"

/* After the leaves. Takes the indices of the listed extents. */
void wo_report_add_colorings(WoReportDevice *self, const WoIndexVector *allocations,
                             const WoIndexVector *segments);
