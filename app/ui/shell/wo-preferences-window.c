#include "ui/shell/wo-preferences-window.h"

#include "base/wo-text.h"
#include "read/code/wo-path-map.h"
#include "ui/state/wo-preferences.h"
#include "ui/widgets/wo-widgets.h"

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

static void forget_rule(GtkWidget *button, const WoPathRule *rule)
{
  wo_preferences_remove_source_path(rule->from, rule->to);
  gtk_widget_hide(gtk_widget_get_ancestor(button, ADW_TYPE_ACTION_ROW));
}

static GtkWidget *make_rule_row(WoPathRule *rule)
{
  g_autofree char *from = wo_text_printable(*rule->from != '\0' ? rule->from : _("Relative paths"));
  g_autofree char *to = wo_text_printable(rule->to);
  GtkWidget *row = wo_plain_row_new(from, to);
  GtkWidget *forget = wo_icon_button_new("user-trash-symbolic", _("Forget"));
  gtk_widget_set_name(forget, "forget-source-path");
  g_signal_connect(forget, "clicked", G_CALLBACK(forget_rule), rule);
  adw_action_row_add_suffix(ADW_ACTION_ROW(row), forget);
  return row;
}

static AdwPreferencesGroup *make_source_group(void)
{
  AdwPreferencesGroup *group = g_object_new(
      ADW_TYPE_PREFERENCES_GROUP, "title", _("Source Folders"), "description",
      _("Where a job’s folders are on this machine. “Locate” on the Source page adds one."), NULL);
  GPtrArray *map = wo_preferences_load_path_map();
  g_object_set_data_full(G_OBJECT(group), "rules", map, (GDestroyNotify)g_ptr_array_unref);
  for (guint i = 0; i < map->len; i++)
    adw_preferences_group_add(group, make_rule_row(map->pdata[i]));
  return group;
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
  adw_preferences_page_add(ADW_PREFERENCES_PAGE(page), make_source_group());
  GtkWidget *window = g_object_new(ADW_TYPE_PREFERENCES_WINDOW, "transient-for", parent,
                                   "search-enabled", FALSE, "default-height", 500, NULL);
  adw_preferences_window_add(ADW_PREFERENCES_WINDOW(window), ADW_PREFERENCES_PAGE(page));
  gtk_window_present(GTK_WINDOW(window));
}
