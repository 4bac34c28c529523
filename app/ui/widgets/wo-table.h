/* A sortable table of plain text. It emits "row-chosen" with a row's id when the user selects one,
 * and "row-activated" on a double click or Enter. */
#pragma once

#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_TABLE (wo_table_get_type())
G_DECLARE_FINAL_TYPE(WoTable, wo_table, WO, TABLE, AdwBin)

#define WO_TABLE_MAX_COLUMNS 7

typedef enum {
  WO_COLUMN_TEXT,   /* sorts by its text, and takes the spare width */
  WO_COLUMN_GROUP,  /* the same, after the row's dot */
  WO_COLUMN_NUMBER, /* sorts by its number */
  WO_COLUMN_BAR,    /* the same, beside a bar; the number is how full that is, from -1 to 1 */
} WoColumnKind;

typedef struct {
  const char *title;
  WoColumnKind kind;
} WoTableColumn;

typedef struct {
  const char *text;
  double number;
} WoCell;

typedef struct {
  guint32 id;
  WoRgb color; /* of its bar */
  gboolean has_dot;
  WoRgb dot_color;
  const char *tooltip; /* or NULL */
  WoCell cells[WO_TABLE_MAX_COLUMNS];
} WoTableRow;

/* Rows keep the order that they were added in until a heading is clicked. */
WoTable *wo_table_new(const char *name, const WoTableColumn *columns, guint n_columns);

/* Copies the row into the next contents, which wo_table_commit() puts in place of the old. */
void wo_table_add(WoTable *self, const WoTableRow *row);
void wo_table_commit(WoTable *self);
/* Emits nothing. An id that no row has selects none. */
void wo_table_select(WoTable *self, guint32 id);
