/* The page's colours, light and dark, from the palette of the app's plots. */
#pragma once

#include "base/wo-json.h"

void wo_report_add_themes(JsonBuilder *builder);
