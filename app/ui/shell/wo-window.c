#include "ui/shell/wo-window.h"

#include "jobs/remote/wo-address.h"
#include "ui/shell/wo-rank-tabs.h"
#include "ui/shell/wo-welcome.h"
#include "ui/state/wo-preferences.h"
#include "ui/widgets/wo-file-dialog.h"

#include <glib/gi18n.h>

struct _WoWindow {
  AdwApplicationWindow parent_instance;
  AdwWindowTitle *heading;
  AdwSplitButton *open_button;
  GtkWidget *export_button;
  GtkStack *stack;
  AdwTabView *tabs;
};

G_DEFINE_FINAL_TYPE(WoWindow, wo_window, ADW_TYPE_APPLICATION_WINDOW)

WoTab *wo_window_get_tab(WoWindow *self)
{
  AdwTabPage *page = adw_tab_view_get_selected_page(self->tabs);
  return page != NULL ? WO_TAB(adw_tab_page_get_child(page)) : NULL;
}

static WoTab *tab_at(WoWindow *self, int position)
{
  return WO_TAB(adw_tab_page_get_child(adw_tab_view_get_nth_page(self->tabs, position)));
}

/* Ranks and steps often differ only in their folder. */
static void update_tab_page(WoWindow *self, WoTab *tab)
{
  gboolean name_is_taken = FALSE;
  for (int i = 0; i < adw_tab_view_get_n_pages(self->tabs); i++)
    name_is_taken |= tab_at(self, i) != tab &&
                     g_str_equal(wo_tab_get_name(tab_at(self, i)), wo_tab_get_name(tab));

  g_autofree char *folder = wo_file_printable_folder(wo_tab_get_file(tab));
  g_autofree char *title =
      name_is_taken ? g_strconcat(wo_text_basename(folder), "/", wo_tab_get_name(tab), NULL)
                    : g_strdup(wo_tab_get_name(tab));
  g_autofree char *tooltip = g_markup_printf_escaped("%s/%s", folder, wo_tab_get_name(tab));
  g_object_set(adw_tab_view_get_page(self->tabs, GTK_WIDGET(tab)), "title", title, "tooltip",
               tooltip, "loading", wo_tab_is_loading(tab), NULL);
}

static void update(WoWindow *self)
{
  WoTab *tab = wo_window_get_tab(self);
  GActionGroup *actions = tab != NULL ? wo_tab_get_actions(tab) : NULL;
  g_autofree char *folder =
      tab != NULL ? wo_file_printable_folder(wo_tab_get_file(tab)) : g_strdup("");
  g_autofree char *title =
      tab != NULL ? g_strconcat(wo_tab_get_name(tab), " – Whyoom", NULL) : g_strdup("Whyoom");

  if (tab != NULL)
    adw_tab_page_set_needs_attention(adw_tab_view_get_selected_page(self->tabs), FALSE);
  gtk_window_set_title(GTK_WINDOW(self), title);
  g_object_set(self->heading, "title", tab != NULL ? wo_tab_get_name(tab) : title, "subtitle",
               folder, NULL);
  gtk_stack_set_visible_child_name(self->stack, tab != NULL ? "tabs" : "welcome");
  for (int i = 0; i < adw_tab_view_get_n_pages(self->tabs); i++)
    update_tab_page(self, tab_at(self, i));

  /* So that the header bar and the accelerators reach the visible workspace. */
  gtk_widget_insert_action_group(GTK_WIDGET(self), "view", actions);
  gtk_widget_set_visible(self->export_button, actions != NULL);
  gtk_widget_action_set_enabled(GTK_WIDGET(self), "win.reload", tab != NULL);
  gtk_widget_action_set_enabled(GTK_WIDGET(self), "win.close-tab", tab != NULL);
}

static void on_tab_opened(WoWindow *self, AdwTabPage *page)
{
  g_signal_connect_object(adw_tab_page_get_child(page), "loaded", G_CALLBACK(update), self,
                          G_CONNECT_SWAPPED);
  update_tab_page(self, WO_TAB(adw_tab_page_get_child(page)));
}

static void on_tab_closed(WoWindow *self, AdwTabPage *page)
{
  WoTab *tab = WO_TAB(adw_tab_page_get_child(page));
  g_signal_handlers_disconnect_by_data(tab, self);
  wo_tab_stop(tab);
  update(self);
}

void wo_window_open(WoWindow *self, GFile *file)
{
  GtkWidget *tab = NULL;
  for (int i = 0; i < adw_tab_view_get_n_pages(self->tabs); i++) {
    if (g_file_equal(wo_tab_get_file(tab_at(self, i)), file) &&
        wo_tab_get_ranks(tab_at(self, i)) == NULL)
      tab = GTK_WIDGET(tab_at(self, i));
  }
  if (tab == NULL) {
    tab = wo_tab_new(file);
    adw_tab_view_append(self->tabs, tab);
    tab = GTK_WIDGET(wo_rank_tabs_gather(self->tabs, WO_TAB(tab)));
  }
  adw_tab_view_set_selected_page(self->tabs, adw_tab_view_get_page(self->tabs, tab));
}

static void open_address(WoWindow *self, const char *address)
{
  AdwTabPage *page = NULL;
  for (int i = 0; i < adw_tab_view_get_n_pages(self->tabs); i++) {
    if (g_strcmp0(wo_tab_get_address(tab_at(self, i)), address) == 0)
      page = adw_tab_view_get_nth_page(self->tabs, i);
  }
  if (page == NULL)
    page = adw_tab_view_append(self->tabs, wo_tab_new_for_address(address));
  adw_tab_view_set_selected_page(self->tabs, page);
}

void wo_window_open_path(WoWindow *self, const char *path)
{
  g_autoptr(GFile) file = g_file_new_for_path(path);
  if (wo_is_address(path))
    open_address(self, path);
  else
    wo_window_open(self, file);
}

static void open_chosen(gpointer window, GFile *file)
{
  wo_window_open(window, file);
}

static void choose_and_open(GtkWidget *window, const char *action, GVariant *parameter)
{
  WoTab *tab = wo_window_get_tab(WO_WINDOW(window));
  gboolean wants_folder = g_str_equal(action, "win.open-folder");
  GtkFileChooserNative *dialog = wo_file_dialog_new(
      window, wants_folder ? _("Open a Folder of Ranks") : _("Open a Snapshot"),
      wants_folder ? GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER : GTK_FILE_CHOOSER_ACTION_OPEN,
      tab != NULL ? wo_tab_get_file(tab) : NULL, open_chosen);
  gtk_file_chooser_set_select_multiple(GTK_FILE_CHOOSER(dialog), !wants_folder);
  gtk_native_dialog_show(GTK_NATIVE_DIALOG(dialog));
}

static void open_path(GtkWidget *window, const char *action, GVariant *path)
{
  wo_window_open_path(WO_WINDOW(window), g_variant_get_bytestring(path));
}

static void open_sample(GtkWidget *window, const char *action, GVariant *parameter)
{
  g_autoptr(GFile) sample = wo_find_sample();
  if (sample != NULL)
    wo_window_open(WO_WINDOW(window), sample);
}

static void reload(GtkWidget *window, const char *action, GVariant *parameter)
{
  wo_tab_reload(wo_window_get_tab(WO_WINDOW(window)));
  update(WO_WINDOW(window));
}

static void close_tab(GtkWidget *window, const char *action, GVariant *parameter)
{
  AdwTabView *tabs = WO_WINDOW(window)->tabs;
  adw_tab_view_close_page(tabs, adw_tab_view_get_selected_page(tabs));
}

static gboolean on_drop(WoWindow *self, const GValue *value)
{
  GSList *files = gdk_file_list_get_files(g_value_get_boxed(value));
  for (const GSList *file = files; file != NULL; file = file->next)
    wo_window_open(self, file->data);
  g_slist_free(files);
  return TRUE;
}

static void update_open_menu(WoWindow *self)
{
  g_autoptr(GMenu) recent = g_menu_new();
  g_auto(GStrv) paths = wo_preferences_list_recent();
  for (gsize i = 0; paths[i] != NULL; i++) {
    g_autoptr(GFile) file = g_file_new_for_path(paths[i]);
    g_autofree char *folder = wo_file_printable_folder(file);
    g_autofree char *name = wo_file_printable_name(file);
    g_autoptr(GString) label = g_string_new(NULL);
    g_auto(WoAddress) address = {0};
    if (wo_address_parse(paths[i], &address))
      g_string_printf(label, "%s: %s", address.host, name);
    else
      g_string_printf(label, "%s/%s", wo_text_basename(folder), name);
    /* A single underscore would mark a mnemonic. */
    g_string_replace(label, "_", "__", 0);
    g_autoptr(GMenuItem) item = g_menu_item_new(label->str, NULL);
    g_menu_item_set_action_and_target_value(item, "win.open-path",
                                            g_variant_new_bytestring(paths[i]));
    g_menu_append_item(recent, item);
  }

  g_autoptr(GMenu) menu = g_menu_new();
  g_menu_append(menu, _("Open _Folder…"), "win.open-folder");
  g_menu_append(menu, _("Attach to a _Job…"), "app.attach");
  g_menu_append_section(menu, _("Recent"), G_MENU_MODEL(recent));
  adw_split_button_set_menu_model(self->open_button, G_MENU_MODEL(menu));
}

static gboolean wo_window_close_request(GtkWindow *window)
{
  GSettings *settings = wo_preferences_get();
  int width;
  int height;
  gtk_window_get_default_size(window, &width, &height);
  g_settings_set_int(settings, "window-width", width);
  g_settings_set_int(settings, "window-height", height);
  g_settings_set_boolean(settings, "window-maximized", gtk_window_is_maximized(window));
  return GTK_WINDOW_CLASS(wo_window_parent_class)->close_request(window);
}

static void wo_window_dispose(GObject *object)
{
  WoWindow *self = WO_WINDOW(object);
  if (self->tabs != NULL)
    g_signal_handlers_disconnect_by_data(self->tabs, self);
  self->tabs = NULL;
  gtk_widget_insert_action_group(GTK_WIDGET(self), "view", NULL);
  G_OBJECT_CLASS(wo_window_parent_class)->dispose(object);
}

static void wo_window_class_init(WoWindowClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->dispose = wo_window_dispose;
  GTK_WINDOW_CLASS(klass)->close_request = wo_window_close_request;
  g_type_ensure(WO_TYPE_WELCOME);

  gtk_widget_class_set_template_from_resource(widget_class, WO_RESOURCE("wo-window.ui"));
  gtk_widget_class_bind_template_child(widget_class, WoWindow, heading);
  gtk_widget_class_bind_template_child(widget_class, WoWindow, open_button);
  gtk_widget_class_bind_template_child(widget_class, WoWindow, export_button);
  gtk_widget_class_bind_template_child(widget_class, WoWindow, stack);
  gtk_widget_class_bind_template_child(widget_class, WoWindow, tabs);

  gtk_widget_class_install_action(widget_class, "win.open", NULL, choose_and_open);
  gtk_widget_class_install_action(widget_class, "win.open-folder", NULL, choose_and_open);
  gtk_widget_class_install_action(widget_class, "win.open-path", "ay", open_path);
  gtk_widget_class_install_action(widget_class, "win.open-sample", NULL, open_sample);
  gtk_widget_class_install_action(widget_class, "win.reload", NULL, reload);
  gtk_widget_class_install_action(widget_class, "win.close-tab", NULL, close_tab);
}

static void wo_window_init(WoWindow *self)
{
  GSettings *settings = wo_preferences_get();
  gtk_widget_init_template(GTK_WIDGET(self));
  g_object_set(self, "default-width", g_settings_get_int(settings, "window-width"),
               "default-height", g_settings_get_int(settings, "window-height"), "maximized",
               g_settings_get_boolean(settings, "window-maximized"), NULL);

  /* Alt and a digit switches views. */
  adw_tab_view_remove_shortcuts(self->tabs,
                                ADW_TAB_VIEW_SHORTCUT_ALT_DIGITS | ADW_TAB_VIEW_SHORTCUT_ALT_ZERO);
  g_signal_connect_swapped(self->tabs, "notify::selected-page", G_CALLBACK(update), self);
  g_signal_connect_swapped(self->tabs, "page-attached", G_CALLBACK(on_tab_opened), self);
  g_signal_connect_swapped(self->tabs, "page-detached", G_CALLBACK(on_tab_closed), self);
  g_signal_connect_object(settings, "changed::recent-files", G_CALLBACK(update_open_menu), self,
                          G_CONNECT_SWAPPED);

  GtkDropTarget *drop = gtk_drop_target_new(GDK_TYPE_FILE_LIST, GDK_ACTION_COPY);
  g_signal_connect_swapped(drop, "drop", G_CALLBACK(on_drop), self);
  gtk_widget_add_controller(GTK_WIDGET(self), GTK_EVENT_CONTROLLER(drop));

  update_open_menu(self);
  update(self);
}

WoWindow *wo_window_new(GtkApplication *application)
{
  return g_object_new(WO_TYPE_WINDOW, "application", application, NULL);
}
