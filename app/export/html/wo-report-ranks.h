/* The report's section on a folder's ranks: the answer, the timeline and the table. */
#pragma once

#include "base/wo-json.h"
#include "export/image/wo-image.h"

/* Adds "ranks" if the image has any. */
void wo_report_add_ranks(JsonBuilder *builder, const WoImage *image);
