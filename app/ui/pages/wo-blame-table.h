/* The memory at the cursor or in the period as a tree, within the session's filter. Choosing a row
 * highlights its blocks. */
#pragma once

#include "ui/state/wo-session.h"

#include <adwaita.h>

#define WO_TYPE_BLAME_TABLE (wo_blame_table_get_type())
G_DECLARE_FINAL_TYPE(WoBlameTable, wo_blame_table, WO, BLAME_TABLE, AdwBin)

WoBlameTable *wo_blame_table_new(WoSession *session);
/* The attribute of the top level. */
void wo_blame_table_set_grouping(WoBlameTable *self, WoAttributeId attribute);
/* Choosing a row also selects its largest block of this measure. */
void wo_blame_table_set_measure(WoBlameTable *self, WoMeasure measure);
