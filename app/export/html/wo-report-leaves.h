/* The colourings that the report offers, and its leaves. A leaf is the allocations that fall into
 * the same group under every grouping, so the page can add up any group from them. */
#pragma once

#include "export/html/wo-report-device.h"

/* A leaf's `marks` has a bit for the exported highlight, then one for each of the first holders. */
#define WO_REPORT_HIGHLIGHT_BIT 0
#define WO_REPORT_FIRST_HOLDER_BIT 1
#define WO_REPORT_MAX_HOLDERS 30

/* After the overview, which names the holders, and before the extents. */
void wo_report_add_leaves(WoReportDevice *self);
