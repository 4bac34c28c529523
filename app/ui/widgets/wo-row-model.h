/* A list model of nothing but a length: its rows are made on demand and know only their position.
 * Views read their data from the model's own arrays, so ten million rows cost nothing. */
#pragma once

#include <gio/gio.h>

#define WO_TYPE_ROW_MODEL (wo_row_model_get_type())
G_DECLARE_FINAL_TYPE(WoRowModel, wo_row_model, WO, ROW_MODEL, GObject)

WoRowModel *wo_row_model_new(void);
/* Replaces all rows. */
void wo_row_model_reset(WoRowModel *self, guint n_rows);
/* Adds or removes rows at the end, and keeps the others. */
void wo_row_model_resize(WoRowModel *self, guint n_rows);
