/* A device's headline figures and its document, as data for the page. */
#pragma once

#include "export/html/wo-report-device.h"

void wo_report_add_overview(WoReportDevice *self);
