/* What a notebook shows under a cell, as the JSON that _notebook_view.py renders. The two are
 * released together, so unlike the other JSON this may change. */
#pragma once

#include "base/wo-json.h"
#include "diagnose/wo-analysis.h"

/* Each adds one answer to the open array. */
void wo_cell_json_add_explanation(JsonBuilder *builder, const WoAnalysis *analysis);
void wo_cell_json_add_memory(JsonBuilder *builder, const WoAnalysis *analysis);
