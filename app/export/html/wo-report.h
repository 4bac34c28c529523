/* The HTML report: one file that works offline. Its page is in data/report. */
#pragma once

#include "export/image/wo-image.h"
#include "export/wo-output.h"

#define WO_REPORT_MAX_SIZE (10 * 1000 * 1000)

/* Covers every device of the image's snapshot. The page opens on the image's device, view, zoom,
 * period, highlight, selection and style. */
gboolean wo_report_write(const WoImage *image, WoOutput *output, GError **error);
