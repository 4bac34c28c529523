/* Every seed and every input that a fuzzer once failed on, through all outputs. */
#include "fuzz/wo-exercise.h"

static gboolean exercise_file(const char *path)
{
  g_autoptr(GError) error = NULL;
  g_autofree char *contents = NULL;
  gsize size = 0;
  g_file_get_contents(path, &contents, &size, &error);
  g_assert_no_error(error);
  return wo_exercise((const guint8 *)contents, size, WO_EXERCISE_EVERYTHING);
}

/* A seed that is refused would leave the fuzzer nothing to build on. */
static void test_seed(gconstpointer path)
{
  g_assert_true(exercise_file(path));
}

/* The assertions are the exercise's own. */
static void test_finding(gconstpointer path)
{
  exercise_file(path);
}

static void add_tests(const char *prefix, const char *folder, GTestDataFunc test)
{
  g_autoptr(GError) error = NULL;
  g_autoptr(GDir) dir = g_dir_open(folder, 0, &error);
  g_assert_no_error(error);
  for (const char *entry = g_dir_read_name(dir); entry != NULL; entry = g_dir_read_name(dir)) {
    g_autofree char *name = g_strconcat(prefix, "/", entry, NULL);
    g_autofree char *path = g_build_filename(folder, entry, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
      add_tests(name, path, test);
    else
      g_test_add_data_func_full(name, g_steal_pointer(&path), test, g_free);
  }
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  add_tests("/seeds", WO_SEEDS, test_seed);
  add_tests("/findings", WO_FINDINGS, test_finding);
  return g_test_run();
}
