/* How much memory is left, from made-up /proc and /sys trees. */
#include "base/wo-error.h"
#include "base/wo-memory.h"
#include "base/wo-text.h"

#include <ftw.h>
#include <stdio.h>

/* Not GLib's isolated folders, which leak. */
static char *root;

static void put(const char *name, const char *text)
{
  g_autofree char *path = g_build_filename(root, name, NULL);
  g_autofree char *folder = g_path_get_dirname(path);
  g_assert_no_errno(g_mkdir_with_parents(folder, 0700));
  g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void test_machine(void)
{
  g_assert_cmpuint(wo_memory_available(root), ==, G_MAXUINT64);
  put("proc/meminfo", "MemFree:  5 kB\nMemAvailable:    1000 kB\nSwapFree:   24 kB\n");
  g_assert_cmpuint(wo_memory_available(root), ==, WO_MIB);
}

static void test_limit_on_an_outer_group(void)
{
  put("proc/meminfo", "MemAvailable: 1000 kB\n");
  put("proc/self/cgroup", "0::/job/step\n");
  put("sys/fs/cgroup/job/step/memory.max", "max\n");
  put("sys/fs/cgroup/job/memory.max", "9000\n");
  put("sys/fs/cgroup/job/memory.current", "8000\n");
  put("sys/fs/cgroup/job/memory.stat", "anon 5000\ninactive_file 2000\nactive_file 1000\n");
  g_assert_cmpuint(wo_memory_available(root), ==, 4000);
}

/* A container sees its own group as the root, whatever path it is told. */
static void test_first_version_in_a_container(void)
{
  put("proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/abc\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9000\n");
  put("sys/fs/cgroup/memory/memory.usage_in_bytes", "9500\n");
  g_assert_cmpuint(wo_memory_available(root), ==, 0);
}

static void test_require(void)
{
  g_autoptr(GError) error = NULL;
  g_assert_true(wo_memory_require(16 * WO_MIB, NULL));
  g_assert_false(wo_memory_require((guint64)1 << 46, &error));
  g_assert_error(error, WO_ERROR, WO_ERROR_NO_MEMORY);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
  return remove(path);
}

static void run_in_new_root(gconstpointer test)
{
  root = g_dir_make_tmp("whyoom-XXXXXX", NULL);
  ((GTestFunc)test)();
  g_assert_no_errno(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
  g_clear_pointer(&root, g_free);
}

static void add(const char *path, GTestFunc test)
{
  g_test_add_data_func(path, (gconstpointer)test, run_in_new_root);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  add("/memory/machine", test_machine);
  add("/memory/limit-on-an-outer-group", test_limit_on_an_outer_group);
  add("/memory/first-version-in-a-container", test_first_version_in_a_container);
  add("/memory/require", test_require);
  return g_test_run();
}
