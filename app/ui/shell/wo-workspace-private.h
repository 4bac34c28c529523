#pragma once

#include "ui/shell/wo-inspector.h"
#include "ui/shell/wo-search-bar.h"
#include "ui/shell/wo-workspace.h"
#include "ui/state/wo-worker.h"

struct _WoWorkspace {
  GtkBox parent_instance;
  GFile *file;
  WoSession *session;
  GSimpleActionGroup *actions;
  WoWorker loader; /* of another device's scene */
  gboolean is_listing_devices;

  GtkStack *pages;
  GtkPaned *paned;
  GtkDropDown *device_picker;
  GtkWidget *device_label;
  GtkWidget *search_button;
  GtkToggleButton *inspector_button;
  GtkWidget *plot_tools;
  GtkWidget *highlight_button;
  GtkLabel *highlight_label;
  GMenu *color_menu;
  GtkWidget *warnings_button;
  GtkBox *warnings;
  AdwBin *search_slot;
  WoSearchBar *search_bar;
  WoInspector *inspector;
  GtkToggleButton *whatif_button;
  GtkWidget *whatif_panel;
};

void wo_workspace_export(WoWorkspace *self);
void wo_workspace_copy_image(WoWorkspace *self);

void wo_workspace_init_actions(WoWorkspace *self);
/* Enables the actions that make sense for the session and the visible page. */
void wo_workspace_update_actions(WoWorkspace *self);
gboolean wo_workspace_is_showing(WoWorkspace *self, const char *page);
/* Whether the visible page has a plot, which the cursor and the selection apply to. */
gboolean wo_workspace_shows_plot(WoWorkspace *self);
