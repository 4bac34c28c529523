#include "ui/shell/wo-preferences-window.h"

#include "ui/state/wo-preferences.h"

#include <glib/gi18n.h>

static void store_paths(GtkEditable *row, const char *key)
{
  g_auto(GStrv) parts = g_strsplit(gtk_editable_get_text(row), ",", -1);
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  for (gsize i = 0; parts[i] != NULL; i++) {
    if (*g_strstrip(parts[i]) != '\0')
      g_strv_builder_add(builder, parts[i]);
  }
  g_auto(GStrv) paths = g_strv_builder_end(builder);
  g_settings_set_strv(wo_preferences_get(), key, (const char *const *)paths);
}

static void add_paths_row(AdwPreferencesGroup *group, const char *title, const char *key)
{
  g_auto(GStrv) paths = g_settings_get_strv(wo_preferences_get(), key);
  g_autofree char *text = g_strjoinv(", ", paths);
  GtkWidget *row =
      g_object_new(ADW_TYPE_ENTRY_ROW, "title", title, "text", text, "name", key, NULL);
  adw_entry_row_set_show_apply_button(ADW_ENTRY_ROW(row), TRUE);
  g_signal_connect(row, "apply", G_CALLBACK(store_paths), (gpointer)key);
  adw_preferences_group_add(group, row);
}

void wo_preferences_window_show(GtkWindow *parent)
{
  AdwPreferencesGroup *group = g_object_new(
      ADW_TYPE_PREFERENCES_GROUP, "title", _("Your Own Code"), "description",
      _("Memory is put down to the innermost line of your own code, which is any Python outside "
        "site-packages and the standard library. To change that, list parts of paths, separated by "
        "commas."),
      NULL);
  add_paths_row(group, _("Count as my code"), "user-paths");
  add_paths_row(group, _("Count as libraries"), "library-paths");

  GtkWidget *page = adw_preferences_page_new();
  adw_preferences_page_add(ADW_PREFERENCES_PAGE(page), group);
  GtkWidget *window = g_object_new(ADW_TYPE_PREFERENCES_WINDOW, "transient-for", parent,
                                   "search-enabled", FALSE, "default-height", 340, NULL);
  adw_preferences_window_add(ADW_PREFERENCES_WINDOW(window), ADW_PREFERENCES_PAGE(page));
  gtk_window_present(GTK_WINDOW(window));
}
