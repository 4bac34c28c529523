/* One file or folder: its progress, then its workspace, its ranks or its error. It reloads when the
 * file changes, or follows it if it is a running job's recording, and emits "loaded" after each
 * attempt. */
#pragma once

#include "ui/shell/wo-workspace.h"

#define WO_TYPE_TAB (wo_tab_get_type())
G_DECLARE_FINAL_TYPE(WoTab, wo_tab, WO, TAB, AdwBin)

GtkWidget *wo_tab_new(GFile *file);
/* For HOST:PATH. Its file is the local copy, once that has arrived. */
GtkWidget *wo_tab_new_for_address(const char *address);
/* Shows only these recordings of the folder, as the ranks of one job. */
GtkWidget *wo_tab_new_for_ranks(GFile *folder, const char *const *paths);
void wo_tab_set_ranks(WoTab *self, const char *const *paths);
/* Those recordings, or NULL for any other tab. */
const char *const *wo_tab_get_ranks(WoTab *self);
void wo_tab_reload(WoTab *self);
/* Stops loading and watching. Call when the tab is closed. */
void wo_tab_stop(WoTab *self);

GFile *wo_tab_get_file(WoTab *self);
/* NULL for a local file. */
const char *wo_tab_get_address(WoTab *self);
/* Printable. */
const char *wo_tab_get_name(WoTab *self);
gboolean wo_tab_is_loading(WoTab *self);
/* NULL unless the tab shows a snapshot. */
WoWorkspace *wo_tab_get_workspace(WoTab *self);
/* The "view" actions of what it shows, or NULL. */
GActionGroup *wo_tab_get_actions(WoTab *self);
