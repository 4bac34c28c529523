/* What grew and shrank from A to B, as a table under their overlaid plots. B is a moment of this
 * run; A is another moment of it, or one of another tab or file. */
#pragma once

#include "ui/state/wo-session.h"
#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_COMPARE_PAGE (wo_compare_page_get_type())
G_DECLARE_FINAL_TYPE(WoComparePage, wo_compare_page, WO, COMPARE_PAGE, AdwBin)

/* `file` is the session's own. */
GtkWidget *wo_compare_page_new(WoSession *session, GFile *file);
void wo_compare_page_open(WoComparePage *self, GFile *other);
