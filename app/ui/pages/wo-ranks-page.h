/* A job's ranks: the answer, their timeline and their table. A rank that is activated opens in a
 * tab of its own. While any of them runs and the page is in view, it keeps itself up to date. */
#pragma once

#include "jobs/follow/wo-rank-feed.h"
#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_RANKS_PAGE (wo_ranks_page_get_type())
G_DECLARE_FINAL_TYPE(WoRanksPage, wo_ranks_page, WO, RANKS_PAGE, AdwBin)

/* `ranks` are the feed's first. It keeps a reference to both. */
GtkWidget *wo_ranks_page_new(WoRankFeed *feed, WoRanks *ranks);
WoRanks *wo_ranks_page_get_ranks(WoRanksPage *self);
