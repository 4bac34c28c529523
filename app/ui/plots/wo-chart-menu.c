#include "ui/plots/wo-chart-menu.h"

#include <glib/gi18n.h>

#define MAX_HEADING_CHARS 44

static void highlight_group(GSimpleAction *action, GVariant *group, gpointer session)
{
  wo_session_highlight_group(session, g_variant_get_uint32(group));
}

static void set_hidden(GSimpleAction *action, GVariant *groups, gpointer session)
{
  wo_session_set_hidden(session, g_variant_get_uint32(groups));
}

static void select_step(GSimpleAction *action, GVariant *step, gpointer session)
{
  wo_session_select_step(session, g_variant_get_uint32(step));
}

static void add_item(GMenu *section, const char *label, const char *action, guint32 target)
{
  g_autoptr(GMenuItem) item = g_menu_item_new(label, NULL);
  g_menu_item_set_action_and_target(item, action, "u", target);
  g_menu_append_item(section, item);
}

static char *make_heading(const WoPicture *picture, WoSlotSet group)
{
  g_autofree char *label = wo_coloring_describe_group(picture->coloring, group);
  if (g_utf8_strlen(label, -1) <= MAX_HEADING_CHARS)
    return g_steal_pointer(&label);
  g_autofree char *start = g_utf8_substring(label, 0, MAX_HEADING_CHARS - 1);
  return g_strconcat(start, "…", NULL);
}

static void add_group_section(GMenu *menu, const WoPicture *picture, WoSlotSet group)
{
  g_autoptr(GMenu) section = g_menu_new();
  WoSlotSet hidden = picture->style.hidden;
  if (group != 0) {
    if (picture->kind == WO_PLOT_TRACE)
      add_item(section, _("_Highlight"), "plot.highlight", group);
    add_item(section, _("Show _Only This"), "plot.set-hidden", WO_ALL_SLOTS & ~group);
    if ((group & ~hidden) != 0)
      add_item(section, _("Hi_de"), "plot.set-hidden", hidden | group);
    else
      add_item(section, _("Sho_w"), "plot.set-hidden", hidden & ~group);
  }
  if (hidden != 0)
    add_item(section, _("Show _All Groups"), "plot.set-hidden", 0);
  g_autofree char *heading = group != 0 ? make_heading(picture, group) : NULL;
  g_menu_append_section(menu, heading, G_MENU_MODEL(section));
}

static void add_period_section(GMenu *menu, const WoViewState *state, WoMoment moment)
{
  g_autoptr(GMenu) section = g_menu_new();
  const WoSteps *steps = &wo_scene_get_facts(state->scene)->steps;
  guint32 step = wo_steps_at(steps, moment);
  if (step != WO_NONE) {
    g_autofree char *label = g_strdup_printf(
        _("_Select Step %s"), wo_format_count(wo_steps_get_number(steps, step)).text);
    add_item(section, label, "plot.select-step", step);
  }
  if (wo_view_state_has_period(state)) {
    g_menu_append(section, _("_Zoom to Range"), "view.zoom-period");
    g_menu_append(section, _("Show Range in _Blame"), "view.show-blame");
    g_menu_append(section, _("C_lear Range"), "view.clear-period");
  }
  g_menu_append_section(menu, NULL, G_MENU_MODEL(section));
}

static void add_plot_section(GMenu *menu, const WoViewState *state)
{
  g_autoptr(GMenu) section = g_menu_new();
  if (state->device->n_older > 0)
    g_menu_append(section, _("_Fold Memory From Before the Trace"), "view.fold-slab");
  g_menu_append(section, _("_Copy Details"), "view.copy-details");
  g_menu_append(section, _("Copy _Image"), "view.copy-image");
  g_menu_append_section(menu, NULL, G_MENU_MODEL(section));
}

static WoChartView *view_of(GtkPopoverMenu *self)
{
  return g_object_get_data(G_OBJECT(self), "view");
}

static void open_at(GtkPopoverMenu *self, double x, double y)
{
  WoChartView *view = view_of(self);
  const WoViewState *state = wo_canvas_state(view);
  const WoPicture *picture = wo_chart_view_get_picture(view);
  if (picture == NULL)
    return;
  /* The items are about this scene. */
  wo_session_set_following(wo_canvas_session(view), FALSE);
  WoChart chart = wo_chart_view_get_chart(view);
  WoMoment moment =
      wo_viewport_moment_at(&chart.viewport, chart.device, wo_chart_value_at(&chart, x));

  g_autoptr(GMenu) menu = g_menu_new();
  add_group_section(menu, picture, wo_chart_view_find_group(view, (WoPoint){x, y}));
  if (!wo_rect_contains(&chart.legend, x, y))
    add_period_section(menu, state, moment);
  add_plot_section(menu, state);
  gtk_popover_menu_set_menu_model(self, G_MENU_MODEL(menu));

  gtk_widget_translate_coordinates(GTK_WIDGET(view), gtk_widget_get_parent(GTK_WIDGET(self)), x, y,
                                   &x, &y);
  gtk_popover_set_pointing_to(GTK_POPOVER(self), &(GdkRectangle){(int)x, (int)y, 1, 1});
  gtk_popover_popup(GTK_POPOVER(self));
}

static void on_pressed(GtkPopoverMenu *self, int n_presses, double x, double y)
{
  open_at(self, x, y);
}

static gboolean open_at_cursor(GtkWidget *view, GVariant *arguments, gpointer self)
{
  WoChart chart = wo_chart_view_get_chart(WO_CHART_VIEW(view));
  double x = wo_chart_x_of_moment(&chart, wo_canvas_state(view)->cursor);
  open_at(self, CLAMP(x, chart.area.x, chart.area.x + chart.area.width - 1),
          chart.area.y + chart.area.height / 2);
  return TRUE;
}

static void add_triggers(GtkWidget *self, GtkWidget *view)
{
  GtkGesture *click = gtk_gesture_click_new();
  gtk_gesture_single_set_button(GTK_GESTURE_SINGLE(click), GDK_BUTTON_SECONDARY);
  g_signal_connect_object(click, "pressed", G_CALLBACK(on_pressed), self, G_CONNECT_SWAPPED);
  gtk_widget_add_controller(view, GTK_EVENT_CONTROLLER(click));

  GtkGesture *hold = g_object_new(GTK_TYPE_GESTURE_LONG_PRESS, "touch-only", TRUE, NULL);
  g_signal_connect_object(hold, "pressed", G_CALLBACK(open_at), self, G_CONNECT_SWAPPED);
  gtk_widget_add_controller(view, GTK_EVENT_CONTROLLER(hold));

  GtkEventController *keys = gtk_shortcut_controller_new();
  gtk_shortcut_controller_add_shortcut(
      GTK_SHORTCUT_CONTROLLER(keys),
      gtk_shortcut_new(gtk_shortcut_trigger_parse_string("Menu|<Shift>F10"),
                       gtk_callback_action_new(open_at_cursor, self, NULL)));
  gtk_widget_add_controller(view, keys);
}

void wo_chart_menu_attach(GtkWidget *host, WoChartView *view)
{
  static const GActionEntry entries[] = {
      {"highlight", highlight_group, "u"},
      {"set-hidden", set_hidden, "u"},
      {"select-step", select_step, "u"},
  };
  g_autoptr(GSimpleActionGroup) actions = g_simple_action_group_new();
  g_action_map_add_action_entries(G_ACTION_MAP(actions), entries, G_N_ELEMENTS(entries),
                                  wo_canvas_session(view));
  gtk_widget_insert_action_group(host, "plot", G_ACTION_GROUP(actions));

  GtkWidget *self = gtk_popover_menu_new_from_model(NULL);
  g_object_set(self, "has-arrow", FALSE, "halign", GTK_ALIGN_START, NULL);
  g_object_set_data(G_OBJECT(self), "view", view);
  gtk_widget_set_parent(self, host);
  add_triggers(self, GTK_WIDGET(view));
}

GtkWidget *wo_chart_menu_wrap(GtkWidget *view)
{
  GtkWidget *host = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
  gtk_box_append(GTK_BOX(host), view);
  wo_chart_menu_attach(host, WO_CHART_VIEW(view));
  return host;
}
