/* Keeps an excerpt's totals exact. A bundle is the allocations of one leaf that are born between
 * the same two kept moments, and die between the same two. The bundles hold every allocation,
 * listed or not, so any group's figures are exact at a kept moment, and from one to another.
 *
 * Between any two kept moments, the first one with the highest total is kept too. */
#pragma once

#include "export/html/wo-report-device.h"

/* After the leaves, and before the extents and the series. Adds nothing where every allocation is
 * listed. */
void wo_report_add_bundles(WoReportDevice *self);
