/* Other forms than a whole pickle, and a file too large for the memory, in the window. */
#include "ui/state/wo-preferences.h"
#include "ui/wo-test-window.h"

#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#define IS_SANITIZED TRUE
#else
#define IS_SANITIZED FALSE
#endif

static const char profile[] =
    "{\"traceEvents\": [{\"name\": \"aten::mm\", \"cat\": \"cpu_op\", \"ts\": 1, \"dur\": 5},"
    "{\"name\": \"[memory]\", \"ts\": 2, \"args\": {\"Device Type\": 1, \"Bytes\": 4096}}]}";

static char *save(Fixture *fixture, const char *contents, gsize size)
{
  char *path = g_build_filename(fixture->folder, "job", NULL);
  g_assert_true(g_file_set_contents(path, contents, (gssize)size, NULL));
  return path;
}

static void test_profile_from_a_pipe(Fixture *fixture, gconstpointer data)
{
  int ends[2];
  g_assert_no_errno(pipe(ends));
  g_assert_cmpint(write(ends[1], profile, strlen(profile)), ==, strlen(profile));
  close(ends[1]);
  g_autofree char *path = g_strdup_printf("/dev/fd/%d", ends[0]);
  wo_test_open_path(fixture, path);
  close(ends[0]);

  g_assert_cmpint(wo_test_state(fixture)->device->figures.peak_allocated, ==, 4096);
  wo_test_activate(fixture, "page::blame");
  WAIT_UNTIL(wo_test_find_text("aten::mm"));
  g_autoptr(GVariant) recent = g_settings_get_value(wo_preferences_get(), "recent-files");
  g_assert_cmpuint(g_variant_n_children(recent), ==, 0);
}

static gboolean warns_of_cut(GtkWidget *widget, gconstpointer unused)
{
  return g_strcmp0(gtk_widget_get_tooltip_text(widget), "The file was cut off") == 0;
}

static void test_cut_file_warns(Fixture *fixture, gconstpointer data)
{
  g_autofree char *whole = wo_test_fixture_path("oom_leak.pickle");
  g_autofree char *contents = NULL;
  gsize size = 0;
  g_assert_true(g_file_get_contents(whole, &contents, &size, NULL));
  g_autofree char *path = save(fixture, contents, size / 2);
  wo_test_open_path(fixture, path);
  g_assert_nonnull(wo_test_find_where(warns_of_cut, NULL));
}

static rlim_t data_in_use(void)
{
  g_autofree char *status = NULL;
  g_assert_true(g_file_get_contents("/proc/self/status", &status, NULL, NULL));
  return g_ascii_strtoull(strstr(status, "VmData:") + strlen("VmData:"), NULL, 10) * WO_KIB;
}

/* Three million allocations: one event, and references to it. */
static char *save_huge_snapshot(Fixture *fixture)
{
  static const char start[] = "\200\4}\214\15device_traces]](}(\214\6action\214\5allocu\224";
  g_autoptr(GString) pickle = g_string_new(start);
  for (guint i = 0; i < 3000000; i++)
    g_string_append_len(pickle, "h\0", 2);
  g_string_append(pickle, "eas.");
  return save(fixture, pickle->str, pickle->len);
}

static void test_out_of_memory(Fixture *fixture, gconstpointer data)
{
  if (IS_SANITIZED) {
    g_test_skip("a sanitizer cannot run under a cap on memory");
    return;
  }
  g_autofree char *path = save_huge_snapshot(fixture);
  wo_test_open(fixture, "streams.pickle");
  struct rlimit usual;
  g_assert_no_errno(getrlimit(RLIMIT_DATA, &usual));
  struct rlimit capped = {data_in_use() + 200 * WO_MIB, usual.rlim_max};
  g_assert_no_errno(setrlimit(RLIMIT_DATA, &capped));

  wo_test_open_path(fixture, path);
  g_assert_nonnull(wo_test_find_text("not enough free memory"));
  gtk_widget_activate_action(GTK_WIDGET(fixture->window), "win.close-tab", NULL);
  wo_test_activate(fixture, "page::trace");
  g_assert_nonnull(wo_test_chart(fixture));
  g_assert_no_errno(setrlimit(RLIMIT_DATA, &usual));
}

int main(int argc, char **argv)
{
  if (wo_test_window_init(&argc, &argv)) {
    wo_test_window_add("/forms/profile-from-a-pipe", test_profile_from_a_pipe, NULL);
    wo_test_window_add("/forms/cut-file-warns", test_cut_file_warns, NULL);
    wo_test_window_add("/forms/out-of-memory", test_out_of_memory, NULL);
  }
  return g_test_run();
}
