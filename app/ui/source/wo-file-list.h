/* The files that have memory, the user's own first. The signal "file-chosen" has the number of one
 * in the line index. */
#pragma once

#include "query/wo-line-totals.h"

#include <adwaita.h>

#define WO_TYPE_FILE_LIST (wo_file_list_get_type())
G_DECLARE_FINAL_TYPE(WoFileList, wo_file_list, WO, FILE_LIST, AdwBin)

/* Borrows nothing. `selected` is a file's number, or WO_NONE. */
void wo_file_list_show(WoFileList *self, const WoLineIndex *index, const WoLineTotals *totals,
                       guint32 selected);
