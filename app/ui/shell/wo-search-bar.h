/* Makes the allocations that match a search the session's filter, and steps through them. */
#pragma once

#include "ui/state/wo-session.h"
#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_SEARCH_BAR (wo_search_bar_get_type())
G_DECLARE_FINAL_TYPE(WoSearchBar, wo_search_bar, WO, SEARCH_BAR, AdwBin)

GtkWidget *wo_search_bar_new(WoSession *session);
/* Its "search-mode-enabled" property opens and closes the bar. */
GtkSearchBar *wo_search_bar_get_revealer(WoSearchBar *self);
void wo_search_bar_open(WoSearchBar *self);
