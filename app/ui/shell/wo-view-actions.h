/* The actions with the prefix "view", and their keys: what a user can do with one open snapshot. */
#pragma once

#include "ui/shell/wo-inspector.h"
#include "ui/shell/wo-search-bar.h"
#include "ui/state/wo-worker.h"

/* What the actions act on. All up to the group are borrowed from `host`, which keeps this struct.
 */
typedef struct {
  GtkWidget *host;
  GFile *file;
  WoSession *session;
  GtkStack *pages;
  WoSearchBar *search_bar;
  WoInspector *inspector;
  GtkToggleButton *inspector_button;
  GtkToggleButton *whatif_button;
  GSimpleActionGroup *group;
  WoWorker markdown_writer;
} WoViewActions;

/* Makes the group, and gives it and the keys to the host. */
void wo_view_actions_install(WoViewActions *self);
void wo_view_actions_clear(WoViewActions *self);
/* Enables the actions that make sense for the session and the visible page. */
void wo_view_actions_update(WoViewActions *self);
