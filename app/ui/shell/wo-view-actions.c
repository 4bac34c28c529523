#include "ui/shell/wo-view-actions.h"

#include "ui/pages/wo-blame-page.h"
#include "ui/pages/wo-segments-page.h"
#include "ui/shell/wo-allocator-window.h"
#include "ui/shell/wo-export-window.h"
#include "ui/shell/wo-markdown-copy.h"
#include "ui/shell/wo-page-stack.h"

#include <glib/gi18n.h>

#define ZOOM_STEP 2.0

/* Keys without a modifier. They act only where no text entry has taken them first. */
static const struct {
  const char *trigger;
  const char *action;
} plain_keys[] = {
    {"plus|equal|KP_Add", "view.zoom-in"},
    {"minus|KP_Subtract", "view.zoom-out"},
    {"0|KP_0", "view.zoom-reset"},
    {"f", "view.fit-selection"},
    {"p", "view.go-peak"},
    {"o", "view.go-oom"},
    {"e", "view.go-end"},
    {"s", "view.select-step"},
    {"w", "view.whatif"},
    {"comma", "view.go-previous"},
    {"period", "view.go-next"},
    {"slash", "view.search"},
    {"Escape", "view.clear"},
    {"<Control>c", "view.copy-details"},
};

static const WoViewState *state_of(WoViewActions *self)
{
  return wo_session_state(self->session);
}

static WoSegmentsView *visible_map(WoViewActions *self)
{
  GtkWidget *page = gtk_stack_get_visible_child(self->pages);
  return WO_IS_SEGMENTS_PAGE(page) ? wo_segments_page_get_view(WO_SEGMENTS_PAGE(page)) : NULL;
}

static void zoom(WoViewActions *self, double factor)
{
  if (visible_map(self) != NULL)
    wo_segments_view_zoom(visible_map(self), factor);
  else
    wo_session_zoom(self->session, factor);
}

static void zoom_in(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  zoom(self, ZOOM_STEP);
}

static void zoom_out(GSimpleAction *action, GVariant *parameter, gpointer self)
{
  zoom(self, 1 / ZOOM_STEP);
}

static void zoom_reset(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  WoViewport whole = wo_viewport_whole(state_of(self)->device, state_of(self)->viewport.axis);
  GtkWidget *page = gtk_stack_get_visible_child(self->pages);
  if (WO_IS_BLAME_PAGE(page))
    wo_flame_view_reset_zoom(wo_blame_page_get_flame_view(WO_BLAME_PAGE(page)));
  if (visible_map(self) != NULL)
    wo_segments_view_zoom(visible_map(self), 0);
  else
    wo_session_set_viewport(self->session, &whole);
}

static void fit_selection(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  if (visible_map(self) != NULL)
    wo_segments_view_fit_selection(visible_map(self));
  else
    wo_session_fit_selection(self->session);
}

static void go_peak(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  const WoDevice *device = state_of(self)->device;
  gboolean of_cache = wo_page_stack_shows(self->pages, "cache");
  wo_session_go_to(self->session, of_cache ? wo_series_overall(&device->segments.total).high_at
                                           : wo_device_peak_moment(device));
}

static void go_oom(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  wo_session_go_to_next_oom(self->session);
}

static void go_end(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  wo_session_go_to(self->session, WO_NEVER);
}

static void go_previous(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  wo_session_go_to(self->session, MAX(state_of(self)->cursor, 1) - 1);
}

static void go_next(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  wo_session_go_to(self->session, state_of(self)->cursor + 1);
}

static void clear_highlight(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  gtk_search_bar_set_search_mode(wo_search_bar_get_revealer(self->search_bar), FALSE);
  wo_session_set_filter(self->session, NULL, NULL);
}

static gboolean has_selection(const WoViewState *state)
{
  return state->selection.allocation != WO_NONE || state->selection.segment != WO_NONE;
}

static void clear_period(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  wo_session_clear_period(self->session);
}

static void zoom_period(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  wo_session_fit_period(self->session);
}

/* A menu would give the page action a radio button. */
static void show_blame(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  gtk_stack_set_visible_child_name(self->pages, "blame");
}

static void select_step(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  const WoSteps *steps = &wo_scene_get_facts(state_of(self)->scene)->steps;
  wo_session_select_step(self->session, wo_steps_at(steps, state_of(self)->cursor));
}

/* One thing each time. */
static void clear(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  const WoViewState *state = state_of(self);
  if (has_selection(state))
    wo_session_select(self->session, WO_NO_SELECTION, state->cursor);
  else if (wo_view_state_has_period(state))
    wo_session_clear_period(self->session);
  else if (state->style.hidden != 0)
    wo_session_set_hidden(self->session, 0);
  else
    clear_highlight(action, parameter, self);
}

static void search(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  if (!wo_page_stack_shows_plot(self->pages))
    gtk_stack_set_visible_child_name(self->pages, "trace");
  wo_search_bar_open(self->search_bar);
}

static void copy_details(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  wo_inspector_copy(self->inspector);
}

static void show_source(GSimpleAction *action, GVariant *place, gpointer data)
{
  WoViewActions *self = data;
  const char *path;
  gint64 line;
  g_variant_get(place, "(&sx)", &path, &line);
  wo_page_stack_show_source(self->pages, path, line);
}

static void show_allocator_settings(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  wo_allocator_window_show(self->host, self->session);
}

static void copy_markdown(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  wo_markdown_copy_start(&self->markdown_writer, state_of(self)->scene, NULL, self->host);
}

static void export_view(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  g_autofree char *name = g_file_get_basename(self->file);
  WoImage image = wo_page_stack_to_image(self->pages, self->session, name);
  gtk_window_present(GTK_WINDOW(wo_export_window_new(self->host, &image, self->file)));
}

static void copy_image(GSimpleAction *action, GVariant *parameter, gpointer data)
{
  WoViewActions *self = data;
  g_autofree char *name = g_file_get_basename(self->file);
  WoImage image = wo_page_stack_to_image(self->pages, self->session, name);
  image.scale = gtk_widget_get_scale_factor(self->host);
  g_autoptr(GError) error = NULL;
  cairo_surface_t *surface = wo_image_render(&image, &error);
  if (surface == NULL) {
    wo_widget_toast(self->host, error->message);
    return;
  }
  wo_widget_copy_image(self->host, surface);
  cairo_surface_destroy(surface);
}

static void set_color_mode(GSimpleAction *action, GVariant *value, gpointer data)
{
  WoViewActions *self = data;
  WoPlotStyle style = state_of(self)->style;
  if (!wo_attribute_parse(g_variant_get_string(value, NULL), WO_USE_COLOR, &style.color_by))
    return;
  g_simple_action_set_state(action, value);
  wo_session_set_style(self->session, &style);
}

static void set_hide_freed(GSimpleAction *action, GVariant *value, gpointer data)
{
  WoViewActions *self = data;
  WoPlotStyle style = state_of(self)->style;
  style.hide_freed = g_variant_get_boolean(value);
  g_simple_action_set_state(action, value);
  wo_session_set_style(self->session, &style);
}

static void set_fold_slab(GSimpleAction *action, GVariant *value, gpointer data)
{
  WoViewActions *self = data;
  WoPlotStyle style = state_of(self)->style;
  style.folds_slab = g_variant_get_boolean(value);
  g_simple_action_set_state(action, value);
  wo_session_set_style(self->session, &style);
}

static void set_pool_envelopes(GSimpleAction *action, GVariant *value, gpointer data)
{
  WoViewActions *self = data;
  WoPlotStyle style = state_of(self)->style;
  style.pool_envelopes = g_variant_get_boolean(value);
  if (style.pool_envelopes) {
    style.stack = WO_STACK_AUTO;
    style.hidden = 0;
  }
  g_simple_action_set_state(action, value);
  wo_session_set_style(self->session, &style);
}

static void set_time_axis(GSimpleAction *action, GVariant *value, gpointer data)
{
  WoViewActions *self = data;
  WoViewport viewport = state_of(self)->viewport;
  wo_viewport_set_axis(&viewport, state_of(self)->device,
                       g_variant_get_boolean(value) ? WO_AXIS_TIME : WO_AXIS_EVENTS);
  g_simple_action_set_state(action, value);
  wo_session_set_viewport(self->session, &viewport);
}

static void set_hover_preview(GSimpleAction *action, GVariant *value, gpointer data)
{
  WoViewActions *self = data;
  g_simple_action_set_state(action, value);
  wo_inspector_set_previews_hover(self->inspector, g_variant_get_boolean(value));
}

static GSimpleAction *find_action(WoViewActions *self, const char *name)
{
  return G_SIMPLE_ACTION(g_action_map_lookup_action(G_ACTION_MAP(self->group), name));
}

static void enable(WoViewActions *self, const char *name, gboolean is_enabled)
{
  g_simple_action_set_enabled(find_action(self, name), is_enabled);
}

void wo_view_actions_update(WoViewActions *self)
{
  const WoViewState *state = state_of(self);
  const WoDevice *device = state->device;
  gboolean shows_plot = wo_page_stack_shows_plot(self->pages);
  gboolean can_move = shows_plot && device->events.len > 0;
  gboolean can_zoom = can_move || visible_map(self) != NULL;

  enable(self, "zoom-in", can_zoom);
  enable(self, "zoom-out", can_zoom);
  enable(self, "zoom-reset", shows_plot);
  enable(self, "fit-selection",
         can_zoom && (has_selection(state) || wo_view_state_has_period(state)));
  enable(self, "select-step", can_move);
  enable(self, "fold-slab", device->n_older > 0);
  enable(self, "go-peak", can_move);
  enable(self, "go-oom", can_move && device->ooms.len > 0);
  enable(self, "go-end", can_move);
  enable(self, "go-previous", can_move && state->cursor > 0);
  enable(self, "go-next", can_move && state->cursor < wo_device_last_moment(device));
  enable(self, "copy-details", shows_plot);
  enable(self, "time-axis", device->has_times);
  enable(self, "pool-envelopes", device->has_private_pools);
  g_simple_action_set_state(find_action(self, "time-axis"),
                            g_variant_new_boolean(state->viewport.axis == WO_AXIS_TIME));
}

static void add_property_action(WoViewActions *self, const char *name, gpointer object,
                                const char *property)
{
  g_autoptr(GPropertyAction) action = g_property_action_new(name, object, property);
  g_action_map_add_action(G_ACTION_MAP(self->group), G_ACTION(action));
}

static void add_plain_keys(WoViewActions *self)
{
  GtkShortcutController *controller = GTK_SHORTCUT_CONTROLLER(gtk_shortcut_controller_new());
  gtk_shortcut_controller_set_scope(controller, GTK_SHORTCUT_SCOPE_MANAGED);
  for (gsize i = 0; i < G_N_ELEMENTS(plain_keys); i++) {
    GtkShortcutTrigger *trigger = gtk_shortcut_trigger_parse_string(plain_keys[i].trigger);
    gtk_shortcut_controller_add_shortcut(
        controller, gtk_shortcut_new(trigger, gtk_named_action_new(plain_keys[i].action)));
  }
  gtk_widget_add_controller(self->host, GTK_EVENT_CONTROLLER(controller));
}

void wo_view_actions_install(WoViewActions *self)
{
  static const GActionEntry entries[] = {
      {"zoom-in", zoom_in},
      {"zoom-out", zoom_out},
      {"zoom-reset", zoom_reset},
      {"fit-selection", fit_selection},
      {"go-peak", go_peak},
      {"go-oom", go_oom},
      {"go-end", go_end},
      {"go-previous", go_previous},
      {"go-next", go_next},
      {"select-step", select_step},
      {"show-blame", show_blame},
      {"zoom-period", zoom_period},
      {"clear-period", clear_period},
      {"clear", clear},
      {"clear-highlight", clear_highlight},
      {"search", search},
      {"copy-details", copy_details},
      {"show-source", show_source, "(sx)"},
      {"allocator-settings", show_allocator_settings},
      {"copy-markdown", copy_markdown},
      {"export", export_view},
      {"copy-image", copy_image},
      {"color", NULL, "s", "'line'", set_color_mode},
      {"hide-freed", NULL, NULL, "false", set_hide_freed},
      {"fold-slab", NULL, NULL, "false", set_fold_slab},
      {"pool-envelopes", NULL, NULL, "false", set_pool_envelopes},
      {"time-axis", NULL, NULL, "false", set_time_axis},
      {"hover-preview", NULL, NULL, "true", set_hover_preview},
  };
  self->group = g_simple_action_group_new();
  g_action_map_add_action_entries(G_ACTION_MAP(self->group), entries, G_N_ELEMENTS(entries), self);
  add_property_action(self, "page", self->pages, "visible-child-name");
  add_property_action(self, "whatif", self->whatif_button, "active");
  add_property_action(self, "inspector", self->inspector_button, "active");
  gtk_widget_insert_action_group(self->host, "view", G_ACTION_GROUP(self->group));
  add_plain_keys(self);
}

void wo_view_actions_clear(WoViewActions *self)
{
  wo_worker_cancel(&self->markdown_writer);
  g_clear_object(&self->group);
}
