/* A curve as a few lines of block characters. */
#pragma once

#include "plot/wo-overlay.h"

/* The blocks for what is in use throughout a column, and for what only its peak reaches. */
#define WO_TEXT_GRAPH_LOW "█"
#define WO_TEXT_GRAPH_HIGH "░"
/* The characters before the first column, which hold the scale. */
#define WO_TEXT_GRAPH_MARGIN 12

/* From no bytes to the curve's highest. */
void wo_text_graph_append(GString *text, const WoCurve *curve, int n_columns, int n_rows);
