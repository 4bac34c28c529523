/* A folder's ranks side by side, each of which can be opened. */
#pragma once

#include "explain/wo-ranks.h"
#include "ui/widgets/wo-widgets.h"

/* A folder's snapshots by peak; activating one opens it. Takes the ranks. */
GtkWidget *wo_ranks_page_new(WoRanks *ranks);
