/* The bar of pages fits the smallest window with all that it can show, in the language that the
 * environment names. */
#include "support/wo-test-build.h"
#include "ui/wo-test-window.h"

#include <glib/gi18n.h>

/* Two devices, an OOM and no stacks: so there is a picker and a warning. */
static WoSnapshot *make_snapshot(void)
{
  WoSnapshot *snapshot = wo_snapshot_new();
  for (int index = 0; index < 2; index++) {
    WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, index);
    wo_test_add_event(gpu, WO_ACTION_ALLOC, 0x1000, 512);
    wo_test_add_event(gpu, WO_ACTION_OOM, 0, WO_GIB);
  }
  wo_test_finish(snapshot);
  return snapshot;
}

static void test_fit(Fixture *fixture, gconstpointer data)
{
  if (g_strcmp0(g_getenv("LANGUAGE"), "de") == 0 && g_str_equal(_("Overview"), "Overview")) {
    g_test_skip("this C library does not translate in the locale C.UTF-8");
    return;
  }
  g_autoptr(WoSnapshot) snapshot = make_snapshot();
  g_autofree char *path = wo_test_save(fixture, snapshot, "two.pickle");
  wo_test_open_path(fixture, path);
  wo_session_highlight_site(wo_test_session(fixture), 0);
  wo_session_set_period(wo_test_session(fixture), (WoMomentRange){0, 1}, NULL);
  wo_test_settle(fixture);
  g_assert_nonnull(wo_test_find_named("device-picker"));

  GtkStack *pages = gtk_stack_switcher_get_stack(wo_test_find_type(GTK_TYPE_STACK_SWITCHER));
  for (GtkWidget *page = gtk_widget_get_first_child(GTK_WIDGET(pages)); page != NULL;
       page = gtk_widget_get_next_sibling(page)) {
    gtk_stack_set_visible_child(pages, page);
    wo_test_settle(fixture);
    g_test_message("%s", gtk_stack_get_visible_child_name(pages));
    int needed;
    gtk_widget_measure(GTK_WIDGET(wo_window_get_tab(fixture->window)), GTK_ORIENTATION_HORIZONTAL,
                       -1, &needed, NULL, NULL, NULL);
    g_assert_cmpint(needed, <=, gtk_widget_get_width(GTK_WIDGET(fixture->window)));
    g_assert_cmpint(gtk_widget_get_width(GTK_WIDGET(fixture->window)), <=, 1024);
    g_assert_cmpint(gtk_widget_get_height(GTK_WIDGET(fixture->window)), <=, 700);
  }
}

int main(int argc, char **argv)
{
  wo_text_init();
  if (wo_test_window_init(&argc, &argv))
    wo_test_window_add("/header/fit", test_fit, NULL);
  return g_test_run();
}
