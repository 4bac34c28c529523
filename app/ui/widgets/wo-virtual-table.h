/* A table that holds no data: it asks its owner for the cells that are on the screen, and leaves
 * sorting and expanding to it. Rows are known only by position, so a refresh keeps the scroll
 * position and costs the same for a million rows as for fifty. */
#pragma once

#include "ui/widgets/wo-table-cell.h"

#define WO_TYPE_VIRTUAL_TABLE (wo_virtual_table_get_type())
G_DECLARE_FINAL_TYPE(WoVirtualTable, wo_virtual_table, WO, VIRTUAL_TABLE, GtkWidget)

typedef struct {
  void (*fill)(gpointer owner, guint row, guint column, WoCellContent *content);
  /* A tooltip to be freed, or NULL. */
  char *(*describe)(gpointer owner, guint row);
  /* The user has selected the row, or asks for its menu. */
  void (*choose)(gpointer owner, guint row);
  void (*sort)(gpointer owner, guint column, gboolean descending);
  /* NULL unless it is a tree. */
  void (*expand)(gpointer owner, guint row, gboolean is_expanded);
} WoVirtualTableFuncs;

/* `funcs` must be static, and the owner must outlive the table. The context menu is about the
 * selected row, and may use the action "table.copy". */
WoVirtualTable *wo_virtual_table_new(const char *name, const WoVirtualTableFuncs *funcs,
                                     gpointer owner, GMenuModel *menu);
/* Columns are numbered in the order added. */
void wo_virtual_table_add_column(WoVirtualTable *self, const char *title, WoCellKind kind,
                                 guint min_chars);
GtkColumnViewColumn *wo_virtual_table_get_column(WoVirtualTable *self, guint column);

/* None of these tells the owner. */
void wo_virtual_table_refresh(WoVirtualTable *self, guint n_rows);
/* Until the next refresh, it asks for no cell, and keeps its rows empty and in their place. */
void wo_virtual_table_blank(WoVirtualTable *self);
void wo_virtual_table_show_order(WoVirtualTable *self, guint column, gboolean descending);
/* A row past the last selects none. */
void wo_virtual_table_select(WoVirtualTable *self, guint row);
void wo_virtual_table_scroll_to(WoVirtualTable *self, guint row);
