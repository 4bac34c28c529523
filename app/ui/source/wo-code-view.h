/* One file's code, highlighted and read-only, with memory in its gutter and one line marked.
 *
 * The signal "line-chosen" tells that the user has moved the mark, and "line-activated" that they
 * have pressed Enter or double-clicked the gutter. */
#pragma once

#include "read/code/wo-source-files.h"
#include "ui/source/wo-memory-gutter.h"

#include <adwaita.h>

#define WO_TYPE_CODE_VIEW (wo_code_view_get_type())
G_DECLARE_FINAL_TYPE(WoCodeView, wo_code_view, WO, CODE_VIEW, AdwBin)

/* Borrows nothing. The view stays where it is if the text is the same as before. */
void wo_code_view_show(WoCodeView *self, const WoSourceFile *file, const WoLineIndex *index,
                       const WoLineTotals *totals);
/* Marks the line, and scrolls to it. A line that is not shown clears the mark. */
void wo_code_view_go_to(WoCodeView *self, guint32 number);
/* Chooses the next or the previous line that has memory, going round at the ends. */
void wo_code_view_step(WoCodeView *self, gboolean is_forward);
/* The marked line, or NULL. */
const WoGutterRow *wo_code_view_get_marked(WoCodeView *self);
