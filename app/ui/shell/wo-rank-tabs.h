/* The tab that shows the running ranks of a job together, beside their own tabs. */
#pragma once

#include "ui/shell/wo-tab.h"

/* Call for a tab that has just been added. If it follows a rank, and other ranks that record into
 * the same folder are followed too, this adds or extends their tab. Returns the tab to show. */
WoTab *wo_rank_tabs_gather(AdwTabView *tabs, WoTab *added);
