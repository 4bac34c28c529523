/* Finding widgets on the screen, and sending them real pointer and key events. */
#include "ui/shell/wo-export-window.h"
#include "ui/wo-test-window.h"

#include <gdk/x11/gdkx.h>
#include <math.h>
#include <string.h>

typedef gboolean (*Predicate)(GtkWidget *, gconstpointer);

static GtkWidget *find_below(GtkWidget *widget, Predicate fits, gconstpointer data)
{
  if (!gtk_widget_get_mapped(widget))
    return NULL;
  if (fits(widget, data))
    return widget;
  GtkWidget *found = NULL;
  for (GtkWidget *child = gtk_widget_get_first_child(widget); child != NULL && found == NULL;
       child = gtk_widget_get_next_sibling(child))
    found = find_below(child, fits, data);
  return found;
}

GtkWidget *wo_test_find_where(Predicate fits, gconstpointer data)
{
  g_autoptr(GList) windows = gtk_window_list_toplevels();
  GtkWidget *found = NULL;
  for (const GList *window = windows; window != NULL && found == NULL; window = window->next)
    found = find_below(window->data, fits, data);
  return found;
}

static gboolean has_type(GtkWidget *widget, gconstpointer type)
{
  return g_type_is_a(G_OBJECT_TYPE(widget), *(const GType *)type);
}

static gboolean has_name(GtkWidget *widget, gconstpointer name)
{
  return g_str_equal(gtk_widget_get_name(widget), name);
}

static gboolean has_text(GtkWidget *widget, gconstpointer part)
{
  const char *text = GTK_IS_LABEL(widget) ? gtk_label_get_text(GTK_LABEL(widget)) : NULL;
  if (GTK_IS_INSCRIPTION(widget))
    text = gtk_inscription_get_text(GTK_INSCRIPTION(widget));
  return text != NULL && strstr(text, part) != NULL;
}

gpointer wo_test_find_type(GType type)
{
  return wo_test_find_where(has_type, &type);
}

gpointer wo_test_find_named(const char *name)
{
  return wo_test_find_where(has_name, name);
}

gpointer wo_test_find_text(const char *part)
{
  return wo_test_find_where(has_text, part);
}

void wo_test_input(Fixture *fixture, const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *words = g_strdup_vprintf(format, arguments);
  va_end(arguments);

  g_autofree char *command = g_strconcat("xdotool ", words, NULL);
  g_autoptr(GError) error = NULL;
  int status;
  if (g_spawn_command_line_sync(command, NULL, NULL, &status, &error))
    g_spawn_check_wait_status(status, &error);
  g_assert_no_error(error);
  wo_test_settle(fixture);
}

static unsigned long xid_of(gpointer widget)
{
  return gdk_x11_surface_get_xid(gtk_native_get_surface(gtk_widget_get_native(widget)));
}

/* There is no window manager to do it. */
void wo_test_focus(Fixture *fixture, gpointer window)
{
  wo_test_settle(fixture);
  wo_test_input(fixture, "windowraise %lu windowfocus %lu", xid_of(window), xid_of(window));
}

void wo_test_point_at(Fixture *fixture, gpointer widget, double x, double y)
{
  g_assert_nonnull(widget);
  GtkNative *native = gtk_widget_get_native(widget);
  double left;
  double top;
  gtk_native_get_surface_transform(native, &left, &top);
  g_assert_true(gtk_widget_translate_coordinates(widget, GTK_WIDGET(native), x, y, &x, &y));
  int scale = gtk_widget_get_scale_factor(widget);
  wo_test_input(fixture, "mousemove --window %lu %.0f %.0f", xid_of(widget),
                floor(left + x) * scale, floor(top + y) * scale);
}

void wo_test_click_at(Fixture *fixture, gpointer widget, double x, double y)
{
  wo_test_point_at(fixture, widget, x, y);
  wo_test_input(fixture, "click 1");
}

void wo_test_click(Fixture *fixture, gpointer widget)
{
  g_assert_nonnull(widget);
  wo_test_settle(fixture);
  wo_test_click_at(fixture, widget, gtk_widget_get_width(widget) / 2.0,
                   gtk_widget_get_height(widget) / 2.0);
}

void wo_test_scroll_and_click(Fixture *fixture, GtkWidget *widget)
{
  wo_test_settle(fixture);
  GtkWidget *viewport = gtk_widget_get_ancestor(widget, GTK_TYPE_VIEWPORT);
  GtkAdjustment *scroll = gtk_scrollable_get_vadjustment(GTK_SCROLLABLE(viewport));
  double top;
  g_assert_true(gtk_widget_translate_coordinates(widget, viewport, 0, 0, NULL, &top));
  gtk_adjustment_set_value(scroll, gtk_adjustment_get_value(scroll) + top);
  wo_test_settle(fixture);
  wo_test_click(fixture, widget);
}

void wo_test_double_click_at(Fixture *fixture, gpointer widget, double x, double y)
{
  g_object_set(gtk_settings_get_default(), "gtk-double-click-time", PATIENCE_MS, NULL);
  wo_test_point_at(fixture, widget, x, y);
  wo_test_input(fixture, "click 1 click 1");
  gtk_settings_reset_property(gtk_settings_get_default(), "gtk-double-click-time");
}

void wo_test_drag(Fixture *fixture, gpointer widget, WoPoint from, WoPoint to)
{
  wo_test_point_at(fixture, widget, from.x, from.y);
  wo_test_input(fixture, "mousedown 1");
  wo_test_point_at(fixture, widget, (from.x + to.x) / 2, (from.y + to.y) / 2);
  wo_test_point_at(fixture, widget, to.x, to.y);
  wo_test_input(fixture, "mouseup 1");
}

char *wo_test_export(Fixture *fixture, const char *name, const char *switch_to_flip)
{
  char *path = g_build_filename(fixture->folder, name, NULL);
  g_autoptr(GFile) target = g_file_new_for_path(path);
  wo_test_activate(fixture, "export");
  WAIT_UNTIL(wo_test_find_type(WO_TYPE_EXPORT_WINDOW));
  if (g_str_has_suffix(name, ".pickle"))
    adw_combo_row_set_selected(wo_test_find_named("format"), 3);
  if (switch_to_flip != NULL) {
    WAIT_UNTIL(wo_test_find_named(switch_to_flip));
    GtkSwitch *choice = wo_test_find_named(switch_to_flip);
    gtk_switch_set_active(choice, !gtk_switch_get_active(choice));
  }
  wo_export_window_start(wo_test_find_type(WO_TYPE_EXPORT_WINDOW), target);
  WAIT_UNTIL(wo_test_find_type(WO_TYPE_EXPORT_WINDOW) == NULL ||
             wo_test_find_named("export-failure"));
  return path;
}
