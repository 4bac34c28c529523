/* The margin beside code: each line's bytes, a bar, and its number. */
#pragma once

#include "query/wo-line-totals.h"

#include <gtksourceview/gtksource.h>

#define WO_TYPE_MEMORY_GUTTER (wo_memory_gutter_get_type())
G_DECLARE_FINAL_TYPE(WoMemoryGutter, wo_memory_gutter, WO, MEMORY_GUTTER, GtkSourceGutterRenderer)

/* One line of the buffer. The numbers of an excerpt have gaps. */
typedef struct {
  guint32 number;
  WoLineTotal total;
} WoGutterRow;

/* Keeps a reference to the array of WoGutterRow. A full bar stands for `scale` bytes. */
void wo_memory_gutter_set_rows(WoMemoryGutter *self, GArray *rows, gint64 scale);
/* NULL beyond the last. */
const WoGutterRow *wo_memory_gutter_get_row(WoMemoryGutter *self, guint row);
