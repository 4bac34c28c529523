/* One cell of a WoVirtualTable. Its size does not follow its text, so new text needs no new layout.
 * It emits "expander-clicked". */
#pragma once

#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_TABLE_CELL (wo_table_cell_get_type())
G_DECLARE_FINAL_TYPE(WoTableCell, wo_table_cell, WO, TABLE_CELL, GtkBox)

typedef enum {
  WO_CELL_TEXT,
  WO_CELL_WIDE_TEXT, /* takes spare width */
  WO_CELL_TREE,      /* the same, after an expander and a dot */
  WO_CELL_NUMBER,    /* a click on its heading puts the largest first */
  WO_CELL_BAR,       /* the same, after a bar */
} WoCellKind;

typedef struct {
  char *text; /* the table frees these two; either may be NULL */
  char *code; /* follows the text, dimmed */
  gboolean is_dim;
  gboolean is_bold;
  gboolean has_dot;
  WoRgb color; /* of the dot or the bar */
  double fraction;
  guint depth;
  gboolean can_expand;
  gboolean is_expanded;
} WoCellContent;

/* It must become the item's child. */
WoTableCell *wo_table_cell_new(GtkListItem *item, guint column, WoCellKind kind, guint min_chars);
/* GTK_INVALID_LIST_POSITION if it shows none. */
guint wo_table_cell_get_row(WoTableCell *self);
guint wo_table_cell_get_column(WoTableCell *self);
void wo_table_cell_show(WoTableCell *self, const WoCellContent *content);
