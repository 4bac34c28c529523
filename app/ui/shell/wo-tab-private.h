#pragma once

#include "ui/live/wo-live.h"
#include "ui/shell/wo-tab.h"
#include "ui/state/wo-worker.h"

struct _WoTab {
  AdwBin parent_instance;
  GFile *file;
  char *name;
  WoWorker loader;
  gboolean awaits_first_scene; /* of a followed job */
  GFileMonitor *monitor;
  guint reload_source;
  WoLive *live; /* if the file's job was running when it was opened */
  gint64 last_notified_us[WO_N_ALERT_KINDS];

  GtkStack *stack;
  AdwStatusPage *loading_page;
  GtkProgressBar *progress_bar;
  AdwStatusPage *error_page;
  AdwBin *live_slot;
  AdwBin *content;
};

void wo_tab_show_content(WoTab *self, GtkWidget *content);
/* Emits "loaded", after showing the error if there is one. */
void wo_tab_finish_loading(WoTab *self, const GError *error);

/* wo-tab-live.c */
void wo_tab_follow(WoTab *self);
void wo_tab_stop_following(WoTab *self);
