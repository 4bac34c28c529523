#include "ui/pages/wo-settings-page.h"

#include "explain/wo-setting-notes.h"

#include <glib/gi18n.h>

static void fill(GtkBox *column, WoSession *session)
{
  g_autoptr(GPtrArray) notes =
      wo_setting_notes_collect(wo_session_state(session)->device->settings);
  if (notes->len == 0) {
    gtk_box_append(
        column, g_object_new(ADW_TYPE_STATUS_PAGE, "icon-name", "emblem-system-symbolic", "title",
                             _("No Allocator Settings"), "description",
                             _("This file does not list them. Snapshots do from PyTorch 2.3 on."),
                             "vexpand", TRUE, NULL));
    return;
  }

  GtkListBox *list = wo_column_add_list(column, _("Allocator Settings"),
                                        _("As they were when the snapshot was taken."));
  for (guint i = 0; i < notes->len; i++) {
    const WoSettingNote *note = notes->pdata[i];
    wo_column_add_value(list, note->key, note->meaning, note->value);
  }
}

GtkWidget *wo_settings_page_new(WoSession *session)
{
  return wo_column_page_new(session, fill);
}
