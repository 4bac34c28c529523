/* The code with memory on each line, for the cursor or the period. */
#pragma once

#include "ui/state/wo-session.h"

#include <adwaita.h>

#define WO_TYPE_SOURCE_PAGE (wo_source_page_get_type())
G_DECLARE_FINAL_TYPE(WoSourcePage, wo_source_page, WO, SOURCE_PAGE, AdwBin)

GtkWidget *wo_source_page_new(WoSession *session);
/* `path` is as recorded. */
void wo_source_page_go_to(WoSourcePage *self, const char *path, gint64 line);
/* Takes the file as this machine's copy of the one on show, as after "Locate". */
void wo_source_page_locate(WoSourcePage *self, GFile *file);
