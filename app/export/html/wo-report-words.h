/* The page's own words, so that it is translated like the app. */
#pragma once

#include "base/wo-json.h"

void wo_report_add_words(JsonBuilder *builder);
