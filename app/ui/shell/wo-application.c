#include "ui/shell/wo-application.h"

#include "ui/live/wo-attach-window.h"
#include "ui/shell/wo-preferences-window.h"
#include "ui/shell/wo-window.h"
#include "ui/state/wo-preferences.h"

#include <glib/gi18n.h>
#include <stdlib.h>

struct _WoApplication {
  AdwApplication parent_instance;
  const char *const *addresses;
};

G_DEFINE_FINAL_TYPE(WoApplication, wo_application, ADW_TYPE_APPLICATION)

static const struct {
  const char *action;
  const char *keys[4];
} accelerators[] = {
    {"app.quit", {"<Control>q"}},
    {"app.preferences", {"<Control>comma"}},
    {"app.attach", {"<Control>j"}},
    {"win.open", {"<Control>o"}},
    {"win.open-folder", {"<Control><Shift>o"}},
    {"win.reload", {"<Control>r", "F5"}},
    {"win.close-tab", {"<Control>w"}},
    {"view.search", {"<Control>f"}},
    {"view.inspector", {"F9"}},
    {"view.export", {"<Control>e"}},
    {"view.copy-image", {"<Control><Shift>c"}},
    {"view.zoom-in", {"<Control>plus", "<Control>equal"}},
    {"view.zoom-out", {"<Control>minus"}},
    {"view.zoom-reset", {"<Control>0"}},
    {"view.page::overview", {"<Alt>1"}},
    {"view.page::trace", {"<Alt>2"}},
    {"view.page::segments", {"<Alt>3"}},
    {"view.page::cache", {"<Alt>4"}},
    {"view.page::blame", {"<Alt>5"}},
    {"view.page::compare", {"<Alt>6"}},
    {"view.page::source", {"<Alt>7"}},
};

static WoWindow *present_window(GApplication *application)
{
  GtkWindow *active = gtk_application_get_active_window(GTK_APPLICATION(application));
  WoWindow *window =
      WO_IS_WINDOW(active) ? WO_WINDOW(active) : wo_window_new(GTK_APPLICATION(application));
  gtk_window_present(GTK_WINDOW(window));
  return window;
}

static void wo_application_activate(GApplication *application)
{
  present_window(application);
}

static void wo_application_open(GApplication *application, GFile **files, int n_files,
                                const char *hint)
{
  WoWindow *window = present_window(application);
  for (int i = 0; i < n_files; i++)
    wo_window_open(window, files[i]);
}

static void open_address(GSimpleAction *action, GVariant *address, gpointer self)
{
  wo_window_open_path(present_window(self), g_variant_get_bytestring(address));
}

static void show_about(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  adw_show_about_window(gtk_application_get_active_window(self), "application-name", "Whyoom",
                        "application-icon", WO_APP_ID, "version", WO_VERSION, "developer-name",
                        _("The Whyoom contributors"), "comments",
                        _("Find out why a PyTorch job ran out of GPU memory."), "license-type",
                        GTK_LICENSE_MIT_X11, "translator-credits", _("translator-credits"), NULL);
}

static void show_jobs(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  wo_attach_window_show(GTK_WINDOW(present_window(self)));
}

static void show_preferences(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  wo_preferences_window_show(gtk_application_get_active_window(self));
}

/* By closing the window, so that it saves its size. */
static void quit(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  g_autoptr(GList) windows = g_list_copy(gtk_application_get_windows(self));
  for (const GList *window = windows; window != NULL; window = window->next)
    gtk_window_close(window->data);
}

static void apply_color_scheme(void)
{
  g_autofree char *name = g_settings_get_string(wo_preferences_get(), "color-scheme");
  AdwColorScheme scheme = ADW_COLOR_SCHEME_DEFAULT;
  if (g_str_equal(name, "light"))
    scheme = ADW_COLOR_SCHEME_FORCE_LIGHT;
  else if (g_str_equal(name, "dark"))
    scheme = ADW_COLOR_SCHEME_FORCE_DARK;
  adw_style_manager_set_color_scheme(adw_style_manager_get_default(), scheme);
}

static void wo_application_startup(GApplication *application)
{
  static const GActionEntry entries[] = {
      {"about", show_about},
      {"attach", show_jobs},
      {"open-address", open_address, "ay"},
      {"preferences", show_preferences},
      {"quit", quit},
  };
  G_APPLICATION_CLASS(wo_application_parent_class)->startup(application);
  gtk_window_set_default_icon_name(WO_APP_ID);

  g_action_map_add_action_entries(G_ACTION_MAP(application), entries, G_N_ELEMENTS(entries),
                                  application);
  g_autoptr(GAction) color_scheme = g_settings_create_action(wo_preferences_get(), "color-scheme");
  g_action_map_add_action(G_ACTION_MAP(application), color_scheme);
  for (gsize i = 0; i < G_N_ELEMENTS(accelerators); i++)
    gtk_application_set_accels_for_action(GTK_APPLICATION(application), accelerators[i].action,
                                          accelerators[i].keys);

  g_signal_connect_object(wo_preferences_get(), "changed::color-scheme",
                          G_CALLBACK(apply_color_scheme), application, 0);
  apply_color_scheme();
}

/* By an action, which reaches a window that is already open. */
static void open_addresses(WoApplication *self)
{
  const char *const *address = self->addresses;
  if (address == NULL || *address == NULL ||
      !g_application_register(G_APPLICATION(self), NULL, NULL))
    return;
  for (; *address != NULL; address++)
    g_action_group_activate_action(G_ACTION_GROUP(self), "open-address",
                                   g_variant_new_bytestring(*address));
}

static int wo_application_handle_local_options(GApplication *application, GVariantDict *options)
{
  if (g_variant_dict_contains(options, "version")) {
    g_print("whyoom-gtk %s\n", WO_VERSION);
    return EXIT_SUCCESS;
  }
  if (!gtk_init_check()) {
    g_printerr("whyoom-gtk: %s\n",
               _("there is no display. Without one, use \"whyoom explain FILE\" or "
                 "\"whyoom export FILE -o report.html\"."));
    return EXIT_FAILURE;
  }
  open_addresses(WO_APPLICATION(application));
  return -1;
}

static void wo_application_class_init(WoApplicationClass *klass)
{
  GApplicationClass *application_class = G_APPLICATION_CLASS(klass);
  application_class->startup = wo_application_startup;
  application_class->activate = wo_application_activate;
  application_class->open = wo_application_open;
  application_class->handle_local_options = wo_application_handle_local_options;
}

static void wo_application_init(WoApplication *self)
{
  g_application_add_main_option(G_APPLICATION(self), "version", 0, 0, G_OPTION_ARG_NONE,
                                _("Print the version"), NULL);
  g_application_set_option_context_parameter_string(G_APPLICATION(self),
                                                    "[FILE|FOLDER|HOST:PATH...]");
}

void wo_application_set_addresses(WoApplication *self, const char *const *addresses)
{
  self->addresses = addresses;
}

WoApplication *wo_application_new(GApplicationFlags extra_flags)
{
  return g_object_new(WO_TYPE_APPLICATION, "application-id", WO_APP_ID, "flags",
                      G_APPLICATION_HANDLES_OPEN | extra_flags, NULL);
}
