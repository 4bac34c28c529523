#include "support/wo-test-files.h"

#include "read/wo-load.h"

char *wo_test_fixture_path(const char *name)
{
  return g_build_filename(WO_SOURCE_ROOT, "tests", "fixtures", name, NULL);
}

WoSnapshot *wo_test_load_path(const char *path)
{
  g_autoptr(GError) error = NULL;
  WoSnapshot *snapshot = wo_load_path(path, NULL, &error);
  g_assert_no_error(error);
  return snapshot;
}

WoSnapshot *wo_test_load_fixture(const char *name)
{
  g_autofree char *path = wo_test_fixture_path(name);
  return wo_test_load_path(path);
}

static int compare_paths(gconstpointer a, gconstpointer b)
{
  return g_strcmp0(*(char *const *)a, *(char *const *)b);
}

static GStrv list_pickles(const char *folder)
{
  GPtrArray *paths = g_ptr_array_new();
  g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
  const char *name;
  while (listing != NULL && (name = g_dir_read_name(listing)) != NULL) {
    if (g_str_has_suffix(name, ".pickle"))
      g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
  }
  g_ptr_array_sort(paths, compare_paths);
  g_ptr_array_add(paths, NULL);
  return (GStrv)g_ptr_array_free(paths, FALSE);
}

GStrv wo_test_list_fixtures(void)
{
  g_autofree char *folder = wo_test_fixture_path(".");
  GStrv paths = list_pickles(folder);
  g_assert_nonnull(paths[0]);
  return paths;
}

GStrv wo_test_list_public(void)
{
  const char *shared = g_getenv("WHYOOM_SHARED");
  if (shared == NULL)
    shared = WO_SOURCE_ROOT "/../shared";
  g_autofree char *folder = g_build_filename(shared, "snapshots", "public", NULL);
  return list_pickles(folder);
}

static void add_for_paths(const char *prefix, GStrv paths, GTestDataFunc test)
{
  for (char **path = paths; *path != NULL; path++) {
    g_autofree char *name = g_strjoin("/", prefix, wo_text_basename(*path), NULL);
    g_test_add_data_func(name, g_intern_string(*path), test);
  }
}

void wo_test_add_for_fixtures(const char *prefix, GTestDataFunc test)
{
  g_auto(GStrv) paths = wo_test_list_fixtures();
  add_for_paths(prefix, paths, test);
}

static void skip_public_files(void)
{
  g_test_skip("there are no pickles in $WHYOOM_SHARED/snapshots/public");
}

void wo_test_add_for_all_files(const char *prefix, GTestDataFunc test)
{
  wo_test_add_for_fixtures(prefix, test);

  g_auto(GStrv) paths = wo_test_list_public();
  g_autofree char *public_prefix = g_strconcat(prefix, "/public", NULL);
  if (paths[0] == NULL)
    g_test_add_func(public_prefix, skip_public_files);
  add_for_paths(public_prefix, paths, test);
}
