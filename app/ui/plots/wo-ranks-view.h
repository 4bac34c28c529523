/* The timeline of a job's ranks. It emits "rank-clicked" with the rank's index. */
#pragma once

#include "explain/wo-ranks.h"
#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_RANKS_VIEW (wo_ranks_view_get_type())
G_DECLARE_FINAL_TYPE(WoRanksView, wo_ranks_view, WO, RANKS_VIEW, GtkDrawingArea)

/* Keeps a reference. Returns whether there is anything to draw. */
gboolean wo_ranks_view_set_ranks(WoRanksView *self, WoRanks *ranks);
/* The rank that is drawn over the others while the pointer is on none, or WO_NONE. */
void wo_ranks_view_select(WoRanksView *self, guint32 index);
