/* Who holds the memory at the cursor, or what changed in the period: a tree or a flame graph
 * between a small Trace plot and the list of single blocks. */
#pragma once

#include "ui/plots/wo-flame-view.h"

#define WO_TYPE_BLAME_PAGE (wo_blame_page_get_type())
G_DECLARE_FINAL_TYPE(WoBlamePage, wo_blame_page, WO, BLAME_PAGE, AdwBin)

GtkWidget *wo_blame_page_new(WoSession *session);
WoFlameView *wo_blame_page_get_flame_view(WoBlamePage *self);
