/* A scrolling column of sections that is rebuilt for each scene and theme, when it is next shown.
 */
#pragma once

#include "ui/state/wo-session.h"
#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_COLUMN_PAGE (wo_column_page_get_type())
G_DECLARE_FINAL_TYPE(WoColumnPage, wo_column_page, WO, COLUMN_PAGE, AdwBin)

typedef void (*WoColumnFiller)(GtkBox *column, WoSession *session);

GtkWidget *wo_column_page_new(WoSession *session, WoColumnFiller fill);
