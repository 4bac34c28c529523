/* Every page of every file has content, fits 1024x700, and names its controls. */
#include "query/wo-query.h"
#include "ui/plots/wo-segments-view.h"
#include "ui/wo-test-window.h"

static gboolean is_label(GtkWidget *widget)
{
  return GTK_IS_LABEL(widget) && *gtk_label_get_text(GTK_LABEL(widget)) != '\0';
}

static gboolean contains_label(GtkWidget *widget)
{
  gboolean found = is_label(widget);
  for (GtkWidget *child = gtk_widget_get_first_child(widget); child != NULL;
       child = gtk_widget_get_next_sibling(child))
    found |= contains_label(child);
  return found;
}

/* Buttons inside GTK's own composite widgets are that widget's to name. */
static gboolean is_nameless_control(GtkWidget *widget, gconstpointer unused)
{
  GtkWidget *parent = gtk_widget_get_parent(widget);
  gboolean is_control = GTK_IS_BUTTON(widget) || GTK_IS_MENU_BUTTON(widget) ||
                        GTK_IS_SCALE(widget) || WO_IS_CANVAS(widget);
  if (!is_control || GTK_IS_MENU_BUTTON(parent) || ADW_IS_SPLIT_BUTTON(parent) ||
      GTK_IS_WINDOW_CONTROLS(parent))
    return FALSE;
  return !contains_label(widget) &&
         !gtk_test_accessible_has_property(GTK_ACCESSIBLE(widget), GTK_ACCESSIBLE_PROPERTY_LABEL);
}

static void show_page(Fixture *fixture, const char *page)
{
  g_autofree char *action = g_strconcat("page::", page, NULL);
  wo_test_activate(fixture, action);
  g_assert_cmpint(gtk_widget_get_width(GTK_WIDGET(fixture->window)), <=, 1024);
  g_assert_cmpint(gtk_widget_get_height(GTK_WIDGET(fixture->window)), <=, 700);
  g_assert_null(wo_test_find_where(is_nameless_control, NULL));
}

static void check_chart(Fixture *fixture, const char *page)
{
  show_page(fixture, page);
  WoChartView *view = wo_test_chart(fixture);
  const WoPicture *picture = wo_chart_view_get_picture(view);
  int scale = gtk_widget_get_scale_factor(GTK_WIDGET(view));
  g_assert_cmpuint(picture->is_grouped ? picture->summary.n_parts : picture->bands.len, >, 0);
  g_assert_cmpint(picture->width, ==, (gint64)wo_chart_view_get_chart(view).area.width * scale);
}

static void test_file(Fixture *fixture, gconstpointer path)
{
  wo_test_open_path(fixture, path);
  const WoViewState *state = wo_test_state(fixture);
  g_autoptr(WoGroups) blame = wo_query_sites_at(wo_scene_get_sites(state->scene), state->cursor);
  wo_session_select_allocation(wo_test_session(fixture), blame->groups.data[0].example);

  show_page(fixture, "overview");
  g_assert_nonnull(wo_test_find_text("By source line"));
  check_chart(fixture, "trace");
  WAIT_UNTIL(wo_test_find_text("Allocated at"));
  check_chart(fixture, "cache");
  check_chart(fixture, "blame");
  show_page(fixture, "segments");
  g_assert_cmpuint(
      wo_segments_view_get_map(wo_test_find_type(WO_TYPE_SEGMENTS_VIEW))->state->blocks.len, >, 0);
  check_chart(fixture, "source");
  WAIT_UNTIL(wo_test_find_named("show-in-blame") || wo_test_find_text("No Lines of Code"));
  show_page(fixture, "source");
  wo_test_activate(fixture, "allocator-settings");
  WAIT_UNTIL(wo_test_find_text(state->device->settings->stated.len > 0 ? "max_split_size"
                                                                       : "No Allocator Settings"));
}

static void add_files(const char *prefix, GStrv paths)
{
  for (gsize i = 0; paths[i] != NULL; i++) {
    g_autofree char *name = g_strconcat(prefix, wo_text_basename(paths[i]), NULL);
    wo_test_window_add(name, test_file, paths[i]);
  }
}

static void skip_public_files(void)
{
  g_test_skip("the public snapshots are not beside the checkout");
}

int main(int argc, char **argv)
{
  g_auto(GStrv) fixtures = wo_test_list_fixtures();
  g_auto(GStrv) public_files = wo_test_list_public();
  if (wo_test_window_init(&argc, &argv)) {
    add_files("/every-page/", fixtures);
    add_files("/every-page/public/", public_files);
    if (public_files[0] == NULL)
      g_test_add_func("/every-page/public", skip_public_files);
  }
  return g_test_run();
}
