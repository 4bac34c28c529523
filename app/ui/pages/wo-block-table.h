/* The single blocks at the cursor or in the period, within the session's highlight. */
#pragma once

#include "ui/state/wo-session.h"

#include <gtk/gtk.h>

#define WO_TYPE_BLOCK_TABLE (wo_block_table_get_type())
G_DECLARE_FINAL_TYPE(WoBlockTable, wo_block_table, WO, BLOCK_TABLE, GtkBox)

WoBlockTable *wo_block_table_new(WoSession *session);
/* Which of a period's blocks are listed. */
void wo_block_table_set_measure(WoBlockTable *self, WoMeasure measure);
