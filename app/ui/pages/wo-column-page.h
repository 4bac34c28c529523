/* A scrolling column of sections that is rebuilt for each scene and theme, when it is next shown.
 */
#pragma once

#include "ui/state/wo-session.h"
#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_DOCUMENT_PAGE (wo_document_page_get_type())
G_DECLARE_FINAL_TYPE(WoDocumentPage, wo_document_page, WO, DOCUMENT_PAGE, AdwBin)

typedef void (*WoDocumentFiller)(GtkBox *column, WoSession *session);

GtkWidget *wo_document_page_new(WoSession *session, WoDocumentFiller fill);

/* Appends a heading, a description (or NULL) and an empty boxed list, which it returns. */
GtkListBox *wo_document_add_list(GtkBox *column, const char *heading, const char *description);
/* Returns the row. */
GtkWidget *wo_document_add_value(GtkListBox *list, const char *title, const char *subtitle,
                                 const char *value);
