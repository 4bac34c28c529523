#include "export/print/wo-text-graph.h"

#include <math.h>

#define EIGHTHS 8

/* Of the pieces that reach into `x`. */
static WoExtremes find_extremes(const WoCurve *curve, WoInterval x)
{
  WoExtremes extremes = {.low = G_MAXINT64};
  for (gsize i = 0; i < curve->pieces.len; i++) {
    const WoCurvePiece *piece = &curve->pieces.data[i];
    if (piece->x.start < x.end && piece->x.end > x.start) {
      extremes.low = MIN(extremes.low, piece->low);
      extremes.high = MAX(extremes.high, piece->high);
    }
  }
  extremes.low = MIN(extremes.low, extremes.high);
  return extremes;
}

/* Both are heights above the cell's bottom, in cells. */
static const char *choose_block(double low, double high)
{
  static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", WO_TEXT_GRAPH_LOW};
  long filled = lround(CLAMP(low, 0, 1) * EIGHTHS);
  return filled == 0 && high >= 0.5 ? WO_TEXT_GRAPH_HIGH : blocks[filled];
}

void wo_text_graph_append(GString *text, const WoCurve *curve, int n_columns, int n_rows)
{
  WoInterval x = {curve->pieces.data[0].x.start, wo_vector_last(&curve->pieces)->x.end};
  gint64 top = find_extremes(curve, x).high;
  double row_bytes = (double)MAX(top, 1) / n_rows;
  for (int row = n_rows - 1; row >= 0; row--) {
    WoLabel label = row == n_rows - 1 ? wo_format_bytes(top) : (WoLabel){""};
    g_string_append_printf(text, "%*s │", WO_TEXT_GRAPH_MARGIN - 2, row == 0 ? "0" : label.text);
    for (int column = 0; column < n_columns; column++) {
      WoExtremes bytes = find_extremes(curve, wo_interval_part(x, column, n_columns));
      g_string_append(text, choose_block((double)bytes.low / row_bytes - row,
                                         (double)bytes.high / row_bytes - row));
    }
    g_string_append_c(text, '\n');
  }
}
