/* The lookup of source: where text comes from, what may be read, and the verdict on it. */
#include "explain/wo-code-account.h"
#include "read/code/wo-local-file.h"
#include "read/code/wo-python-outline.h"
#include "support/wo-test-build.h"

#include <glib/gstdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

#define BEFORE_RUN (WO_TEST_EPOCH_US / G_USEC_PER_SEC - 60)
#define AFTER_RUN (WO_TEST_EPOCH_US / G_USEC_PER_SEC + 60)
#define RECORDED_PATH "/cluster/job/model.py"

static const char *const model = "import torch\n"
                                 "\n"
                                 "def forward(x):\n"
                                 "    return x * 2\n"
                                 "\n"
                                 "forward(torch.ones(9))\n";

/* The tests run in a temporary folder. */
static void write_file(const char *name, const char *text, time_t modified)
{
  g_assert_true(g_file_set_contents(name, text, -1, NULL));
  g_assert_cmpint(g_utime(name, &(struct utimbuf){modified, modified}), ==, 0);
}

static WoSnapshot *make_snapshot(const char *recorded_line)
{
  WoSnapshot *snapshot = wo_snapshot_new();
  WoSymbols *symbols = &snapshot->symbols;
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  WoStackId stack =
      wo_test_stack(snapshot, RECORDED_PATH ":4:forward;" RECORDED_PATH ":6:<module>");
  wo_test_add_event(gpu, WO_ACTION_ALLOC, 0x1000, 36)->stack = stack;
  wo_test_add_event(gpu, WO_ACTION_ALLOC, 0x2000, 36)->stack = stack;
  if (recorded_line != NULL) {
    WoStringId file = wo_symbols_add_string(symbols, RECORDED_PATH, strlen(RECORDED_PATH));
    WoStringId text = wo_symbols_add_string(symbols, recorded_line, strlen(recorded_line));
    wo_symbols_add_source_line(symbols, (WoSourceLine){file, 4, text});
  }
  wo_test_finish(snapshot);
  return snapshot;
}

static WoSourceFiles *look_up(const char *recorded_line)
{
  g_autoptr(WoSnapshot) snapshot = make_snapshot(recorded_line);
  g_autoptr(GPtrArray) map = wo_path_map_new();
  wo_path_map_add(map, "/cluster/job/", "./");
  return wo_source_files_new(snapshot, map);
}

typedef struct {
  const char *name;
  const char *local; /* or NULL for no file */
  time_t modified;
  const char *recorded_line;
  WoSourceOrigin origin;
  WoSourceVerdict verdict;
  const char *code;  /* of line 4 */
  const char *doubt; /* a part of it */
} Case;

static void test_verdict(gconstpointer data)
{
  const Case *expected = data;
  if (expected->local != NULL)
    write_file("model.py", expected->local, expected->modified);
  g_autoptr(WoSourceFiles) files = look_up(expected->recorded_line);
  const WoSourceFile *file = wo_source_files_get(files, RECORDED_PATH);
  g_autofree char *code = wo_describe_code(files, RECORDED_PATH, 4);
  g_autofree char *doubt = wo_describe_source_doubt(file);
  g_remove("model.py");

  g_assert_cmpint(file->origin, ==, expected->origin);
  g_assert_cmpint(file->verdict, ==, expected->verdict);
  g_assert_cmpstr(code, ==, expected->code);
  g_assert_cmpuint(wo_source_file_find_line(file, 6), !=, WO_NONE);
  if (expected->doubt == NULL)
    g_assert_null(doubt);
  else
    g_assert_nonnull(strstr(doubt, expected->doubt));
}

static void test_recorded_only(void)
{
  write_file("model.py", model, BEFORE_RUN);
  g_autoptr(WoSnapshot) snapshot = make_snapshot(NULL);
  g_autoptr(WoSourceFiles) local = wo_source_files_new(snapshot, NULL);
  g_autoptr(WoSourceFiles) recorded = wo_source_files_new_recorded(snapshot);
  g_assert_cmpint(wo_source_files_get(local, "model.py")->origin, ==, WO_SOURCE_LOCAL);
  g_assert_cmpint(wo_source_files_get(recorded, "model.py")->origin, ==, WO_SOURCE_MISSING);
  g_remove("model.py");
}

static gboolean is_read_then_removed(const char *name)
{
  g_autoptr(WoLocalFile) file = wo_local_file_read(name);
  g_assert_cmpint(g_remove(name), ==, 0);
  return file != NULL;
}

static void test_only_source_is_read(void)
{
  write_file("script", "#!/usr/bin/env python3\n", BEFORE_RUN);
  g_assert_true(is_read_then_removed("script"));
  write_file("notes.txt", model, BEFORE_RUN);
  g_assert_false(is_read_then_removed("notes.txt"));

  write_file("notes", "not code\n", BEFORE_RUN);
  g_assert_cmpint(symlink("notes", "link.py"), ==, 0);
  g_assert_false(is_read_then_removed("link.py"));
  g_assert_false(is_read_then_removed("notes"));

  g_assert_cmpint(mkfifo("pipe.py", 0600), ==, 0);
  g_assert_false(is_read_then_removed("pipe.py"));
  g_assert_cmpint(g_mkdir("folder.py", 0700), ==, 0);
  g_assert_false(is_read_then_removed("folder.py"));
  g_assert_true(g_file_set_contents("binary.py", "a\0b", 3, NULL));
  g_assert_false(is_read_then_removed("binary.py"));

  g_autofree char *large = g_strnfill(WO_MAX_LOCAL_FILE_MIB * WO_MIB + 1, 'x');
  write_file("large.py", large, BEFORE_RUN);
  g_assert_false(is_read_then_removed("large.py"));
}

static void test_line_ends(void)
{
  write_file("ends.py", "\xef\xbb\xbfone\r\ntwo\rthree\n\nlast\xff", BEFORE_RUN);
  g_autoptr(WoLocalFile) file = wo_local_file_read("ends.py");
  const char *expected[] = {"one", "two", "three", "", "last�", NULL};
  g_assert_cmpstrv(file->lines, expected);
  g_remove("ends.py");
}

static void check_example(const char *recorded, const char *local, const char *neighbour,
                          const char *expected)
{
  g_autoptr(GPtrArray) map = wo_path_map_new();
  wo_path_map_add_example(map, recorded, local);
  g_auto(GStrv) own = wo_path_map_list_candidates(map, recorded);
  g_auto(GStrv) other = wo_path_map_list_candidates(map, neighbour);
  g_assert_cmpstr(own[0], ==, local);
  g_assert_cmpstr(other[0], ==, expected);
}

static void test_path_map(void)
{
  check_example("/job/src/a.py", "/home/me/src/a.py", "/job/lib/b.py", "/home/me/lib/b.py");
  check_example("/job/src/a.py", "/home/mysrc/a.py", "/job/src/b.py", "/home/mysrc/b.py");
  check_example("/job/a.py", "/home/me/a.py", "/jobs/b.py", "/jobs/b.py");
  check_example("/job/a.py", "/home/me/renamed.py", "/job/a.pyw", "/job/a.pyw");
  check_example("C:\\job\\a.py", "/home/me/a.py", "C:\\job\\lib\\b.py", "/home/me/lib/b.py");
  check_example("a.py", "/home/me/a.py", "lib/b.py", "/home/me/lib/b.py");
  check_example("a.py", "/home/me/a.py", "/lib/b.py", "/lib/b.py");
}

static void test_outline(void)
{
  static const struct {
    const char *text;
    const char *allowed;
    const char *refused;
  } rows[] = {
      {"# A comment", "<module>", "Net"},
      {"class Net:", "<module>", "forward"},
      {"    @wrap(", "forward", "<module>"},
      {"        '(')", "Net", "<module>"},
      {"    async def forward(self,", "forward", "<module>"},
      {"x):", "forward", "<module>"},
      {"        '''It's", "forward", "Net"},
      {"def text():", "forward", "text"},
      {"        '''  # (", "Net.forward", "Net"},
      {"", NULL, "forward"},
      {"# A comment", NULL, "forward"},
      {"        def inner(): return 1", "inner", "Net"},
      {"        y = 1 + \\", "forward", "inner"},
      {"2", "torch_dynamo_resume_in_forward_at_13", "<module>"},
      {"z = [f(\"\\\"\") for f in fs]", "<listcomp>", "forward"},
      {"run()", "<module>", "Net"},
  };
  const char *lines[G_N_ELEMENTS(rows) + 1] = {0};
  for (gsize i = 0; i < G_N_ELEMENTS(rows); i++)
    lines[i] = rows[i].text;
  g_autoptr(WoPythonOutline) outline = wo_python_outline_new(lines);
  for (guint32 i = 0; i < G_N_ELEMENTS(rows); i++) {
    if (rows[i].allowed != NULL)
      g_assert_true(wo_python_outline_allows(outline, i + 1, rows[i].allowed));
    g_assert_false(wo_python_outline_allows(outline, i + 1, rows[i].refused));
  }
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_autofree char *moved = g_strconcat("import os\nimport sys\nimport time\n", model, NULL);
  const Case cases[] = {
      {"missing", NULL, 0, NULL, WO_SOURCE_MISSING, .doubt = "not on this machine"},
      {"excerpt", NULL, 0, " x * 3", WO_SOURCE_EXCERPT, .code = "x * 3", "only the lines"},
      {"fits", model, BEFORE_RUN, NULL, WO_SOURCE_LOCAL, WO_VERDICT_FITS, "return x * 2"},
      {"newer", model, AFTER_RUN, NULL, WO_SOURCE_LOCAL, WO_VERDICT_NEWER,
       "(may have changed) return x * 2", "may have changed"},
      {"moved", moved, BEFORE_RUN, NULL, WO_SOURCE_LOCAL, WO_VERDICT_OTHER_CODE, NULL,
       "line 4 is no longer code of “forward”"},
      {"short", "import torch\n", BEFORE_RUN, NULL, WO_SOURCE_LOCAL, WO_VERDICT_TOO_SHORT, NULL,
       "ends before it"},
      {"edited", model, BEFORE_RUN, "    return x * 3", WO_SOURCE_EXCERPT, WO_VERDICT_OTHER_TEXT,
       "return x * 3", "line 4 is not as it was recorded"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *name = g_strconcat("/source-files/verdict/", cases[i].name, NULL);
    g_test_add_data_func(name, &cases[i], test_verdict);
  }
  g_test_add_func("/source-files/recorded-only", test_recorded_only);
  g_test_add_func("/source-files/only-source-is-read", test_only_source_is_read);
  g_test_add_func("/source-files/line-ends", test_line_ends);
  g_test_add_func("/source-files/path-map", test_path_map);
  g_test_add_func("/source-files/outline", test_outline);

  g_autofree char *folder = g_dir_make_tmp("whyoom-XXXXXX", NULL);
  g_assert_cmpint(g_chdir(folder), ==, 0);
  int status = g_test_run();
  g_assert_cmpint(g_rmdir(folder), ==, 0);
  return status;
}
