#include "ui/pages/wo-run-picker.h"

#include "ui/state/wo-loader.h"
#include "ui/state/wo-open-runs.h"
#include "ui/widgets/wo-file-dialog.h"
#include "ui/widgets/wo-widgets.h"

#include <glib/gi18n.h>

#define MAX_NAME_CHARS 18

struct _WoRunPicker {
  GtkBox parent_instance;
  WoSession *session;
  GFile *own_file;

  /* The choice; both are NULL for this run. A tab's scene stays when the tab is closed. */
  GFile *file;
  WoScene *scene;
  GSignalGroup *tab_signals; /* of that tab's session, which it does not keep alive */

  GFile *pending_file;
  WoWorker loader;

  GtkMenuButton *button;
  GtkLabel *label;
  GtkProgressBar *progress_bar;
  GtkWidget *cancel_button;
};

G_DEFINE_FINAL_TYPE(WoRunPicker, wo_run_picker, GTK_TYPE_BOX)

static guint changed_signal;

WoScene *wo_run_picker_get_scene(WoRunPicker *self)
{
  return self->scene;
}

/* Runs often differ only in their folder. */
static char *name_file(GFile *file)
{
  g_autofree char *folder = wo_file_printable_folder(file);
  g_autofree char *name = wo_file_printable_name(file);
  return g_strconcat(wo_text_basename(folder), "/", name, NULL);
}

static void show_choice(WoRunPicker *self)
{
  gboolean is_reading = wo_worker_is_busy(&self->loader) && self->pending_file != self->file;
  gtk_widget_set_visible(GTK_WIDGET(self->button), !is_reading);
  gtk_widget_set_visible(GTK_WIDGET(self->progress_bar), is_reading);
  gtk_widget_set_visible(self->cancel_button, is_reading);

  g_autofree char *name = self->file != NULL ? name_file(self->file) : g_strdup(_("This run"));
  gtk_label_set_text(self->label, name);
}

/* Both may be NULL. */
static void set_choice(WoRunPicker *self, GFile *file, WoScene *scene)
{
  g_autoptr(WoScene) old_scene = self->scene;
  gboolean is_another_run = g_set_object(&self->file, file);
  self->scene = scene != NULL ? wo_scene_ref(scene) : NULL;
  show_choice(self);
  g_signal_emit(self, changed_signal, 0, is_another_run);
}

static void on_loaded(gpointer picker, WoScene *scene, const GError *error)
{
  WoRunPicker *self = picker;
  if (scene != NULL) {
    g_signal_group_set_target(self->tab_signals, NULL);
    set_choice(self, self->pending_file, scene);
    return;
  }
  g_autofree char *name = wo_file_printable_name(self->pending_file);
  g_autofree char *message = g_strdup_printf(_("Could not open %s: %s"), name, error->message);
  wo_widget_toast(GTK_WIDGET(self), message);
  show_choice(self);
}

static void read_file(WoRunPicker *self, GFile *file)
{
  g_autoptr(WoProgress) progress = wo_progress_new();
  wo_progress_show_in(progress, self->progress_bar);
  g_set_object(&self->pending_file, file);
  wo_loader_open(&self->loader, file, wo_session_state(self->session)->device, progress, on_loaded,
                 self);
  show_choice(self);
}

void wo_run_picker_open(WoRunPicker *self, GFile *file)
{
  gboolean is_own = g_file_equal(file, self->own_file);
  WoSession *tab = is_own ? NULL : wo_open_runs_find(file);
  if (!is_own && tab == NULL) {
    read_file(self, file);
    return;
  }
  wo_worker_cancel(&self->loader);
  g_signal_group_set_target(self->tab_signals, tab);
  set_choice(self, is_own ? NULL : file, is_own ? NULL : wo_session_state(tab)->scene);
}

static void cancel_reading(WoRunPicker *self)
{
  wo_worker_cancel(&self->loader);
  show_choice(self);
}

static void on_tab_changed(WoRunPicker *self, WoChanges changes, WoSession *tab)
{
  if (changes & WO_CHANGED_SCENE)
    set_choice(self, self->file, wo_session_state(tab)->scene);
}

/* A file must show the same device as this tab, under the same rules for what is the user's own
 * code. A followed job's scenes come too often to analyse it again for each. */
static void on_own_changed(gpointer picker, WoChanges changes)
{
  WoRunPicker *self = picker;
  const WoViewState *state = wo_session_state(self->session);
  g_autoptr(GObject) tab = g_signal_group_dup_target(self->tab_signals);
  gboolean is_reading = wo_worker_is_busy(&self->loader) && self->pending_file != self->file;
  if (!(changes & (WO_CHANGED_SCENE | WO_CHANGED_FOLLOWING)) || state->is_following ||
      self->scene == NULL || tab != NULL || is_reading)
    return;
  g_set_object(&self->pending_file, self->file);
  wo_loader_switch(&self->loader, wo_scene_get_snapshot(self->scene), state->device, on_loaded,
                   self);
}

/* The menu */

static void add_item(GMenu *menu, const char *label, GFile *file)
{
  g_autofree char *uri = g_file_get_uri(file);
  g_autoptr(GString) plain = g_string_new(label);
  g_string_replace(plain, "_", "__", 0);
  g_autoptr(GMenuItem) item = g_menu_item_new(plain->str, NULL);
  g_menu_item_set_action_and_target(item, "run.open", "s", uri);
  g_menu_append_item(menu, item);
}

static void fill_menu(GtkMenuButton *button, gpointer picker)
{
  WoRunPicker *self = picker;
  g_autoptr(GMenu) menu = g_menu_new();
  add_item(menu, _("This run"), self->own_file);

  g_autoptr(GMenu) tabs = g_menu_new();
  GListModel *files = wo_open_runs_get_files();
  for (guint i = 0; i < g_list_model_get_n_items(files); i++) {
    g_autoptr(GFile) file = g_list_model_get_item(files, i);
    g_autofree char *name = name_file(file);
    if (!g_file_equal(file, self->own_file))
      add_item(tabs, name, file);
  }
  if (g_menu_model_get_n_items(G_MENU_MODEL(tabs)) > 0)
    g_menu_append_section(menu, _("Open Tabs"), G_MENU_MODEL(tabs));

  g_autoptr(GMenu) more = g_menu_new();
  g_menu_append(more, _("_Choose File…"), "run.choose-file");
  g_menu_append_section(menu, NULL, G_MENU_MODEL(more));
  gtk_menu_button_set_menu_model(button, G_MENU_MODEL(menu));
}

static void open_uri(GtkWidget *picker, const char *action, GVariant *uri)
{
  g_autoptr(GFile) file = g_file_new_for_uri(g_variant_get_string(uri, NULL));
  wo_run_picker_open(WO_RUN_PICKER(picker), file);
}

static void open_chosen(gpointer picker, GFile *file)
{
  wo_run_picker_open(picker, file);
}

static void choose_file(GtkWidget *picker, const char *action, GVariant *unused)
{
  GtkFileChooserNative *dialog =
      wo_file_dialog_new(picker, _("Compare With"), GTK_FILE_CHOOSER_ACTION_OPEN,
                         WO_RUN_PICKER(picker)->own_file, open_chosen);
  gtk_native_dialog_show(GTK_NATIVE_DIALOG(dialog));
}

static void wo_run_picker_dispose(GObject *object)
{
  WoRunPicker *self = WO_RUN_PICKER(object);
  wo_worker_cancel(&self->loader);
  g_clear_object(&self->tab_signals);
  g_clear_pointer(&self->scene, wo_scene_unref);
  g_clear_object(&self->file);
  g_clear_object(&self->pending_file);
  g_clear_object(&self->own_file);
  g_clear_object(&self->session);
  G_OBJECT_CLASS(wo_run_picker_parent_class)->dispose(object);
}

static void wo_run_picker_class_init(WoRunPickerClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->dispose = wo_run_picker_dispose;
  changed_signal = g_signal_new("changed", WO_TYPE_RUN_PICKER, G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                NULL, G_TYPE_NONE, 1, G_TYPE_BOOLEAN);
  gtk_widget_class_install_action(widget_class, "run.open", "s", open_uri);
  gtk_widget_class_install_action(widget_class, "run.choose-file", NULL, choose_file);
}

static void wo_run_picker_init(WoRunPicker *self)
{
  self->label = GTK_LABEL(wo_line_new("", NULL, PANGO_ELLIPSIZE_MIDDLE));
  gtk_label_set_max_width_chars(self->label, MAX_NAME_CHARS);
  self->button = g_object_new(GTK_TYPE_MENU_BUTTON, "name", "compare-run", "child", self->label,
                              "always-show-arrow", TRUE, "tooltip-text",
                              _("Compare with this run, another tab or a file"), NULL);
  gtk_menu_button_set_create_popup_func(self->button, fill_menu, self, NULL);
  self->progress_bar = g_object_new(GTK_TYPE_PROGRESS_BAR, "valign", GTK_ALIGN_CENTER, NULL);
  wo_widget_set_accessible_name(GTK_WIDGET(self->progress_bar), _("Progress"));
  self->cancel_button = wo_icon_button_new("process-stop-symbolic", _("Cancel"));
  g_signal_connect_swapped(self->cancel_button, "clicked", G_CALLBACK(cancel_reading), self);
  gtk_box_append(GTK_BOX(self), GTK_WIDGET(self->button));
  gtk_box_append(GTK_BOX(self), GTK_WIDGET(self->progress_bar));
  gtk_box_append(GTK_BOX(self), self->cancel_button);

  self->tab_signals = g_signal_group_new(WO_TYPE_SESSION);
  g_signal_group_connect_swapped(self->tab_signals, "changed", G_CALLBACK(on_tab_changed), self);
  show_choice(self);
}

WoRunPicker *wo_run_picker_new(WoSession *session, GFile *file)
{
  WoRunPicker *self = g_object_new(WO_TYPE_RUN_PICKER, NULL);
  self->session = g_object_ref(session);
  self->own_file = g_object_ref(file);
  wo_session_observe(session, self, on_own_changed);
  return self;
}
