#include "ui/shell/wo-workspace.h"

#include "explain/wo-warnings.h"
#include "ui/pages/wo-whatif-panel.h"
#include "ui/shell/wo-page-stack.h"
#include "ui/shell/wo-view-actions.h"
#include "ui/state/wo-loader.h"
#include "ui/state/wo-open-runs.h"
#include "ui/state/wo-preferences.h"
#include "ui/widgets/wo-navigation-bar.h"

#include <glib/gi18n.h>

struct _WoWorkspace {
  GtkBox parent_instance;
  GFile *file;
  WoSession *session;
  WoViewActions actions;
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

G_DEFINE_FINAL_TYPE(WoWorkspace, wo_workspace, GTK_TYPE_BOX)

WoSession *wo_workspace_get_session(WoWorkspace *self)
{
  return self->session;
}

GActionGroup *wo_workspace_get_actions(WoWorkspace *self)
{
  return G_ACTION_GROUP(self->actions.group);
}

gboolean wo_workspace_shows_chart(WoWorkspace *self)
{
  return wo_page_stack_shows_chart(self->pages);
}

void wo_workspace_pick_device(WoWorkspace *self, WoDeviceKind kind, int index)
{
  const WoSnapshot *snapshot = wo_scene_get_snapshot(wo_session_state(self->session)->scene);
  const WoDevice *wanted = wo_snapshot_find_device(snapshot, kind, index);
  for (guint i = 0; i < snapshot->devices.len; i++) {
    if (snapshot->devices.data[i] == wanted)
      gtk_drop_down_set_selected(self->device_picker, i);
  }
}

static void on_switched(gpointer workspace, WoScene *scene, const GError *error)
{
  if (scene != NULL)
    wo_session_set_scene(WO_WORKSPACE(workspace)->session, scene);
}

static void load_picked_device(WoWorkspace *self)
{
  if (self->is_listing_devices)
    return;
  WoSnapshot *snapshot = wo_scene_get_snapshot(wo_session_state(self->session)->scene);
  const WoDevice *device = snapshot->devices.data[gtk_drop_down_get_selected(self->device_picker)];
  wo_loader_replace(&self->loader, wo_session_state(self->session)->scene, device, on_switched,
                    self);
}

static gboolean has_same_strings(GListModel *a, GtkStringList *b)
{
  guint count = g_list_model_get_n_items(G_LIST_MODEL(b));
  gboolean is_same = a != NULL && g_list_model_get_n_items(a) == count;
  for (guint i = 0; is_same && i < count; i++)
    is_same = g_str_equal(gtk_string_list_get_string(GTK_STRING_LIST(a), i),
                          gtk_string_list_get_string(b, i));
  return is_same;
}

static void list_devices(WoWorkspace *self, const WoSnapshot *snapshot, const WoDevice *current)
{
  g_autoptr(GtkStringList) names = gtk_string_list_new(NULL);
  guint selected = 0;
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    WoLabel label = wo_device_label(device);
    gtk_string_list_take(names, wo_device_count_ooms(device) > 0
                                    ? g_strdup_printf(_("%s (OOM)"), label.text)
                                    : g_strdup(label.text));
    selected = device == current ? (guint)i : selected;
  }

  /* A followed job's next scene must not close the list, nor undo a choice that is under way. */
  gboolean is_picked = wo_worker_is_busy(&self->loader) ||
                       gtk_drop_down_get_selected(self->device_picker) == selected;
  if (wo_session_state(self->session)->is_following && is_picked &&
      has_same_strings(gtk_drop_down_get_model(self->device_picker), names))
    return;
  /* A switch still under way belongs to the snapshot that was just replaced. */
  wo_worker_cancel(&self->loader);
  self->is_listing_devices = TRUE;
  gtk_drop_down_set_model(self->device_picker, G_LIST_MODEL(names));
  gtk_drop_down_set_selected(self->device_picker, selected);
  self->is_listing_devices = FALSE;
  gtk_widget_set_visible(GTK_WIDGET(self->device_picker), snapshot->devices.len > 1);
  gtk_widget_set_visible(self->device_label, snapshot->devices.len == 1);
  gtk_label_set_text(GTK_LABEL(self->device_label), wo_device_label(current).text);
}

static void list_warnings(WoWorkspace *self, const WoSnapshot *snapshot, const WoDevice *current)
{
  g_autoptr(GPtrArray) warnings = wo_warnings_collect_for(snapshot, current);
  g_autoptr(GString) headlines = g_string_new(NULL);
  wo_box_remove_all(self->warnings);
  for (guint i = 0; i < warnings->len; i++) {
    const WoWarning *warning = warnings->pdata[i];
    /* The plot and the bar above it say these of a followed job, which always has them. */
    if (wo_session_state(self->session)->is_following &&
        g_strv_contains((const char *[]){"still_recording", "history_thinned", NULL},
                        warning->code))
      continue;
    GtkWidget *message = wo_paragraph_new(warning->message, NULL);
    gtk_label_set_max_width_chars(GTK_LABEL(message), 52);
    gtk_box_append(self->warnings, wo_label_new(warning->headline, "heading"));
    gtk_box_append(self->warnings, message);
    g_string_append_printf(headlines, "%s%s", headlines->len > 0 ? "\n" : "", warning->headline);
  }
  gtk_widget_set_visible(self->warnings_button, headlines->len > 0);
  gtk_widget_set_tooltip_text(self->warnings_button, headlines->str);
}

static void on_changed(gpointer workspace, WoChanges changes)
{
  WoWorkspace *self = workspace;
  const WoViewState *state = wo_session_state(self->session);
  if (changes & WO_CHANGED_SCENE) {
    list_devices(self, wo_scene_get_snapshot(state->scene), state->device);
    list_warnings(self, wo_scene_get_snapshot(state->scene), state->device);
  }
  if (changes & WO_CHANGED_FOLLOWING)
    list_warnings(self, wo_scene_get_snapshot(state->scene), state->device);
  if (changes & WO_CHANGED_HIGHLIGHT) {
    gtk_widget_set_visible(self->highlight_button, state->highlight_name != NULL);
    gtk_label_set_text(self->highlight_label,
                       state->highlight_name != NULL ? state->highlight_name : "");
  }
  if (changes & (WO_CHANGED_SELECTION | WO_CHANGED_CURSOR | WO_CHANGED_PERIOD))
    wo_view_actions_update(&self->actions);
}

static void follow_color_scheme(WoWorkspace *self)
{
  WoPlotStyle style = wo_session_state(self->session)->style;
  style.theme = wo_theme_get(adw_style_manager_get_dark(adw_style_manager_get_default()));
  wo_session_set_style(self->session, &style);
}

static void follow_path_map(WoWorkspace *self)
{
  g_autoptr(GPtrArray) path_map = wo_preferences_load_path_map();
  wo_session_set_path_map(self->session, path_map);
}

/* GTK 4.8 never frees a panel that is hidden, with its parent, while in focus. */
static void show_panel(WoWorkspace *self, GtkWidget *panel, gboolean is_visible)
{
  GtkRoot *root = gtk_widget_get_root(panel);
  GtkWidget *focus = root != NULL ? gtk_root_get_focus(root) : NULL;
  if (!is_visible && focus != NULL && gtk_widget_is_ancestor(focus, panel) &&
      !gtk_widget_grab_focus(GTK_WIDGET(self)))
    gtk_root_set_focus(root, NULL);
  gtk_widget_set_visible(panel, is_visible);
}

/* What If takes the inspector's place. */
static void update_side_panel(WoWorkspace *self)
{
  gboolean shows_whatif =
      gtk_toggle_button_get_active(self->whatif_button) && wo_page_stack_shows_chart(self->pages);
  gboolean shows_inspector = gtk_toggle_button_get_active(self->inspector_button) &&
                             wo_page_stack_has_inspector(self->pages) && !shows_whatif;
  show_panel(self, GTK_WIDGET(self->inspector), shows_inspector);
  show_panel(self, self->whatif_panel, shows_whatif);
  gtk_widget_set_visible(gtk_paned_get_end_child(self->paned), shows_inspector || shows_whatif);
}

static void on_whatif_toggled(WoWorkspace *self)
{
  if (gtk_toggle_button_get_active(self->whatif_button) && !wo_page_stack_shows_chart(self->pages))
    gtk_stack_set_visible_child_name(self->pages, "trace");
  update_side_panel(self);
}

/* With What If in its place, either direction asks for the inspector. */
static void on_inspector_toggled(WoWorkspace *self)
{
  if (gtk_widget_get_visible(self->whatif_panel)) {
    gtk_toggle_button_set_active(self->whatif_button, FALSE);
    gtk_toggle_button_set_active(self->inspector_button, TRUE);
  }
  update_side_panel(self);
}

static void on_page_shown(WoWorkspace *self)
{
  gtk_widget_grab_focus(GTK_WIDGET(self));
  if (!wo_page_stack_shows_chart(self->pages))
    gtk_toggle_button_set_active(self->whatif_button, FALSE);
  update_side_panel(self);
  gtk_widget_set_sensitive(self->plot_tools, wo_page_stack_shows_plot(self->pages));
  gtk_widget_set_sensitive(GTK_WIDGET(self->inspector_button),
                           wo_page_stack_has_inspector(self->pages));
  gtk_widget_set_visible(GTK_WIDGET(self->search_slot), wo_page_stack_shows_plot(self->pages));
  wo_view_actions_update(&self->actions);
}

/* A followed job's tables and buttons are made anew each second, so using them pauses it. */
static gboolean pause_on_input(WoWorkspace *self, GdkEvent *event)
{
  GdkEventType type = gdk_event_get_event_type(event);
  if ((type == GDK_BUTTON_PRESS || type == GDK_SCROLL) && !wo_page_stack_shows_chart(self->pages))
    wo_session_set_following(self->session, FALSE);
  return GDK_EVENT_PROPAGATE;
}

static void watch_input(WoWorkspace *self)
{
  GtkEventController *input = gtk_event_controller_legacy_new();
  gtk_event_controller_set_propagation_phase(input, GTK_PHASE_CAPTURE);
  g_signal_connect_object(input, "event", G_CALLBACK(pause_on_input), self, G_CONNECT_SWAPPED);
  gtk_widget_add_controller(GTK_WIDGET(self->pages), input);
}

static gboolean wo_workspace_grab_focus(GtkWidget *widget)
{
  return gtk_widget_grab_focus(gtk_stack_get_visible_child(WO_WORKSPACE(widget)->pages));
}

static void wo_workspace_dispose(GObject *object)
{
  WoWorkspace *self = WO_WORKSPACE(object);
  wo_worker_cancel(&self->loader);
  if (self->session != NULL) {
    g_signal_handlers_disconnect_by_data(self->session, self);
    g_signal_handlers_disconnect_by_data(self->pages, self);
    g_signal_handlers_disconnect_by_data(self->device_picker, self);
  }
  g_clear_object(&self->session);
  wo_view_actions_clear(&self->actions);
  g_clear_object(&self->file);
  G_OBJECT_CLASS(wo_workspace_parent_class)->dispose(object);
}

static void wo_workspace_class_init(WoWorkspaceClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->dispose = wo_workspace_dispose;
  widget_class->grab_focus = wo_workspace_grab_focus;
  g_type_ensure(WO_TYPE_NAVIGATION_BAR);

  gtk_widget_class_set_template_from_resource(widget_class, WO_RESOURCE("wo-workspace.ui"));
  gtk_widget_class_bind_template_child(widget_class, WoWorkspace, pages);
  gtk_widget_class_bind_template_child(widget_class, WoWorkspace, paned);
  gtk_widget_class_bind_template_child(widget_class, WoWorkspace, device_picker);
  gtk_widget_class_bind_template_child(widget_class, WoWorkspace, device_label);
  gtk_widget_class_bind_template_child(widget_class, WoWorkspace, search_button);
  gtk_widget_class_bind_template_child(widget_class, WoWorkspace, inspector_button);
  gtk_widget_class_bind_template_child(widget_class, WoWorkspace, whatif_button);
  gtk_widget_class_bind_template_child(widget_class, WoWorkspace, plot_tools);
  gtk_widget_class_bind_template_child(widget_class, WoWorkspace, highlight_button);
  gtk_widget_class_bind_template_child(widget_class, WoWorkspace, highlight_label);
  gtk_widget_class_bind_template_child(widget_class, WoWorkspace, color_menu);
  gtk_widget_class_bind_template_child(widget_class, WoWorkspace, warnings_button);
  gtk_widget_class_bind_template_child(widget_class, WoWorkspace, warnings);
  gtk_widget_class_bind_template_child(widget_class, WoWorkspace, search_slot);
}

static void wo_workspace_init(WoWorkspace *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  for (const WoAttribute *row = wo_attributes; row < wo_attributes + WO_N_ATTRIBUTES; row++) {
    g_autofree char *action = g_strconcat("view.color::", row->name, NULL);
    if (row->uses & WO_USE_COLOR)
      g_menu_append(self->color_menu, _(row->label), action);
  }
}

static void add_views(WoWorkspace *self)
{
  WoSession *session = self->session;
  wo_page_stack_fill(self->pages, session, self->file);

  self->inspector = WO_INSPECTOR(wo_inspector_new(session));
  self->whatif_panel = wo_whatif_panel_new(session);
  GtkBox *side = g_object_new(GTK_TYPE_BOX, "homogeneous", TRUE, NULL);
  gtk_box_append(side, GTK_WIDGET(self->inspector));
  gtk_box_append(side, self->whatif_panel);
  gtk_paned_set_end_child(self->paned, GTK_WIDGET(side));
  self->search_bar = WO_SEARCH_BAR(wo_search_bar_new(session));
  adw_bin_set_child(self->search_slot, GTK_WIDGET(self->search_bar));
  g_object_bind_property(self->search_button, "active",
                         wo_search_bar_get_revealer(self->search_bar), "search-mode-enabled",
                         G_BINDING_BIDIRECTIONAL);
}

static void add_actions(WoWorkspace *self)
{
  self->actions = (WoViewActions){
      .host = GTK_WIDGET(self),
      .file = self->file,
      .session = self->session,
      .pages = self->pages,
      .search_bar = self->search_bar,
      .inspector = self->inspector,
      .inspector_button = self->inspector_button,
      .whatif_button = self->whatif_button,
  };
  wo_view_actions_install(&self->actions);
}

static void listen(WoWorkspace *self, gpointer source, const char *signal,
                   void (*handler)(WoWorkspace *))
{
  g_signal_connect_object(source, signal, G_CALLBACK(handler), self, G_CONNECT_SWAPPED);
}

GtkWidget *wo_workspace_new(WoScene *scene, GFile *file)
{
  WoWorkspace *self = g_object_new(WO_TYPE_WORKSPACE, NULL);
  self->file = g_object_ref(file);
  self->session = wo_session_new(scene);
  wo_open_runs_add(file, self->session);
  follow_color_scheme(self);
  follow_path_map(self);
  add_views(self);
  watch_input(self);
  add_actions(self);
  wo_session_observe(self->session, self, on_changed);
  on_page_shown(self);

  listen(self, self->pages, "notify::visible-child", on_page_shown);
  listen(self, self->device_picker, "notify::selected", load_picked_device);
  listen(self, self->inspector_button, "toggled", on_inspector_toggled);
  listen(self, self->whatif_button, "toggled", on_whatif_toggled);
  listen(self, adw_style_manager_get_default(), "notify::dark", follow_color_scheme);
  listen(self, wo_preferences_get(), "changed::user-paths", load_picked_device);
  listen(self, wo_preferences_get(), "changed::library-paths", load_picked_device);
  listen(self, wo_preferences_get(), "changed::source-paths", follow_path_map);
  return GTK_WIDGET(self);
}
