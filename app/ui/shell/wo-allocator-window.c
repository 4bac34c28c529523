#include "ui/shell/wo-allocator-window.h"

#include "explain/wo-setting-notes.h"
#include "ui/pages/wo-column-page.h"

#include <glib/gi18n.h>

static GtkWidget *make_row(const WoSettingNote *note)
{
  GtkWidget *row = wo_plain_row_new(note->key, note->meaning);
  GtkWidget *value = wo_paragraph_new(note->value, "numeric");
  /* A short value must not wrap to make room for a long title. */
  g_object_set(value, "xalign", 1.0F, "wrap", g_utf8_strlen(note->value, -1) > 32,
               "max-width-chars", 44, NULL);
  adw_action_row_add_suffix(ADW_ACTION_ROW(row), value);
  return row;
}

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

  GtkWidget *list = g_object_new(GTK_TYPE_LIST_BOX, "selection-mode", GTK_SELECTION_NONE, NULL);
  gtk_widget_add_css_class(list, "boxed-list");
  for (guint i = 0; i < notes->len; i++)
    gtk_list_box_append(GTK_LIST_BOX(list), make_row(notes->pdata[i]));
  gtk_box_append(column,
                 wo_paragraph_new(_("As they were when the snapshot was taken."), "dim-label"));
  gtk_box_append(column, list);
}

void wo_allocator_window_show(GtkWidget *parent, WoSession *session)
{
  GtkBox *content = GTK_BOX(gtk_box_new(GTK_ORIENTATION_VERTICAL, 0));
  gtk_box_append(content, adw_header_bar_new());
  gtk_box_append(content, wo_column_page_new(session, fill));
  GtkWindow *window =
      g_object_new(ADW_TYPE_WINDOW, "title", _("Allocator Settings"), "content", content,
                   "transient-for", gtk_widget_get_root(parent), "modal", TRUE,
                   "destroy-with-parent", TRUE, "default-width", 720, "default-height", 560, NULL);
  wo_window_close_on_escape(window);
  gtk_window_present(window);
}
