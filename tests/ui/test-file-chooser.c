/* What goes through GTK's file chooser. That leaks, in libraries whose functions have no names to
 * suppress, so these tests are a program of their own that runs without the leak check. */
#include "ui/shell/wo-export-window.h"
#include "ui/wo-test-window.h"

static void test_open_dialog(Fixture *fixture, gconstpointer data)
{
  g_autofree char *path = wo_test_copy_fixture(fixture, "streams.pickle", "chosen.pickle");
  wo_test_input(fixture, "key ctrl+o");
  WAIT_UNTIL(wo_test_find_type(GTK_TYPE_FILE_CHOOSER_DIALOG));
  wo_test_focus(fixture, wo_test_find_type(GTK_TYPE_FILE_CHOOSER_DIALOG));
  wo_test_input(fixture, "key ctrl+l");
  wo_test_input(fixture, "type %s", path);

  /* The dialog takes the name only once it has looked the file up. */
  GtkDialog *dialog = wo_test_find_type(GTK_TYPE_FILE_CHOOSER_DIALOG);
  WAIT_UNTIL(
      gtk_widget_is_sensitive(gtk_dialog_get_widget_for_response(dialog, GTK_RESPONSE_ACCEPT)));
  wo_test_input(fixture, "key Return");
  WAIT_UNTIL(wo_test_is_open(fixture, "chosen.pickle"));
}

static void test_enter_goes_on_with_export(Fixture *fixture, gconstpointer data)
{
  g_autofree char *path = wo_test_copy_fixture(fixture, "streams.pickle", "input.pickle");
  wo_test_open_path(fixture, path);
  wo_test_input(fixture, "key ctrl+e");
  WAIT_UNTIL(wo_test_find_type(WO_TYPE_EXPORT_WINDOW));
  wo_test_focus(fixture, wo_test_find_type(WO_TYPE_EXPORT_WINDOW));
  wo_test_input(fixture, "key Return");
  WAIT_UNTIL(wo_test_find_type(GTK_TYPE_FILE_CHOOSER_DIALOG));

  GtkDialog *dialog = wo_test_find_type(GTK_TYPE_FILE_CHOOSER_DIALOG);
  g_autofree char *name = gtk_file_chooser_get_current_name(GTK_FILE_CHOOSER(dialog));
  g_assert_cmpstr(name, ==, "input-trace.png");
  gtk_dialog_response(dialog, GTK_RESPONSE_CANCEL);
  gtk_window_close(wo_test_find_type(WO_TYPE_EXPORT_WINDOW));
}

int main(int argc, char **argv)
{
  if (wo_test_window_init(&argc, &argv)) {
    wo_test_window_add("/file-chooser/open", test_open_dialog, NULL);
    wo_test_window_add("/file-chooser/enter-exports", test_enter_goes_on_with_export, NULL);
  }
  return g_test_run();
}
