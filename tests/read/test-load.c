/* Progress, cancelling, and the ways into the reader. */
#include "read/wo-test-read.h"
#include "support/wo-test-files.h"

#include <glib/gstdio.h>
#include <unistd.h>

#define READ_SIZE 4096

typedef struct {
  guint n_reports;
  double fraction;
  GCancellable *to_cancel;
} Watcher;

static void watch(double fraction, gpointer user_data)
{
  Watcher *watcher = user_data;
  g_assert_cmpfloat(fraction, >=, watcher->fraction);
  watcher->fraction = fraction;
  watcher->n_reports++;
  if (fraction > 0.25)
    g_cancellable_cancel(watcher->to_cancel);
}

static void test_progress(void)
{
  g_autoptr(GBytes) bytes = wo_test_read_variant("late_start", "protocol-4");
  Watcher watcher = {0};
  WoLoadOptions options = {.progress = watch, .progress_data = &watcher};
  g_autoptr(WoSnapshot) snapshot = wo_test_load_bytes(bytes, READ_SIZE, &options, NULL);
  g_assert_nonnull(snapshot);
  g_assert_cmpuint(watcher.n_reports, >=, g_bytes_get_size(bytes) / READ_SIZE);
  g_assert_cmpfloat(watcher.fraction, ==, 1);
}

static void test_cancel(void)
{
  g_autoptr(GBytes) bytes = wo_test_read_variant("late_start", "protocol-4");
  g_autoptr(GCancellable) cancellable = g_cancellable_new();
  Watcher watcher = {.to_cancel = cancellable};
  WoLoadOptions options = {cancellable, watch, &watcher};
  g_autoptr(GError) error = NULL;
  g_autoptr(WoSnapshot) snapshot = wo_test_load_bytes(bytes, READ_SIZE, &options, &error);
  g_assert_null(snapshot);
  g_assert_error(error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  g_assert_cmpfloat(watcher.fraction, <, 0.5);
}

static void test_file(void)
{
  g_autofree char *path = wo_test_fixture_path("two_devices.pickle");
  g_autoptr(GFile) file = g_file_new_for_path(path);
  g_autoptr(GError) error = NULL;
  g_autoptr(WoSnapshot) snapshot = wo_load_file(file, NULL, &error);
  g_assert_no_error(error);
  g_assert_cmpuint(snapshot->devices.len, ==, 2);
}

static void test_missing_file(void)
{
  g_autofree char *path = wo_test_fixture_path("absent.pickle");
  g_autoptr(GError) error = NULL;
  g_autoptr(WoSnapshot) snapshot = wo_load_path(path, NULL, &error);
  g_assert_null(snapshot);
  g_assert_error(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND);
}

static void test_folder(void)
{
  g_autofree char *path = wo_test_fixture_path(".");
  g_autoptr(GError) error = NULL;
  g_autoptr(WoSnapshot) snapshot = wo_load_path(path, NULL, &error);
  g_assert_null(snapshot);
  g_assert_error(error, G_IO_ERROR, G_IO_ERROR_IS_DIRECTORY);
}

typedef struct {
  void (*meddle)(const char *path);
  char *path;
} Meddler;

static void meddle_once(double fraction, gpointer user_data)
{
  Meddler *meddler = user_data;
  if (meddler->meddle != NULL && fraction > 0.25) {
    meddler->meddle(meddler->path);
    meddler->meddle = NULL;
  }
}

static void write_fixture(const char *name, const char *path, GFileSetContentsFlags flags)
{
  g_autofree char *source = wo_test_fixture_path(name);
  g_autoptr(GBytes) bytes = wo_test_read_file(source);
  g_assert_true(g_file_set_contents_full(path, g_bytes_get_data(bytes, NULL),
                                         (gssize)g_bytes_get_size(bytes), flags, 0600, NULL));
}

static void shrink(const char *path)
{
  g_assert_no_errno(truncate(path, 100));
}

static void overwrite(const char *path)
{
  write_fixture("oom_leak_torch2.5.pickle", path, G_FILE_SET_CONTENTS_NONE);
}

static void replace(const char *path)
{
  write_fixture("oom_leak_torch2.5.pickle", path, G_FILE_SET_CONTENTS_CONSISTENT);
}

/* Whatever happens to the file, the result is the snapshot that was opened, or its start. */
static WoTruncation load_while_meddling(void (*meddle)(const char *path))
{
  g_autofree char *path = NULL;
  close(g_file_open_tmp(NULL, &path, NULL));
  write_fixture("oom_leak.pickle", path, G_FILE_SET_CONTENTS_NONE);
  g_autoptr(WoSnapshot) whole = wo_load_path(path, NULL, NULL);

  Meddler meddler = {meddle, path};
  g_autoptr(GError) error = NULL;
  g_autoptr(WoSnapshot) snapshot =
      wo_load_path(path, &(WoLoadOptions){NULL, meddle_once, &meddler}, &error);
  g_assert_no_error(error);
  g_assert_null(meddler.meddle);
  g_assert_no_errno(g_unlink(path));

  const WoDevice *device = snapshot->devices.data[0];
  const WoDevice *expected = whole->devices.data[0];
  gboolean is_whole = device->events.len == expected->events.len;
  g_assert_cmpuint(device->events.len, >, 0);
  g_assert_true(is_whole == (snapshot->truncation == WO_TRUNCATED_NOWHERE));
  for (gsize i = 0; i < device->events.len; i++)
    g_assert_cmpint(wo_device_get_event_time(device, i), ==, wo_device_get_event_time(expected, i));
  return snapshot->truncation;
}

static void test_file_changes_meanwhile(void)
{
  g_assert_cmpint(load_while_meddling(shrink), ==, WO_TRUNCATED_IN_TRACE);
  g_assert_cmpint(load_while_meddling(overwrite), ==, WO_TRUNCATED_IN_TRACE);
  g_assert_cmpint(load_while_meddling(replace), ==, WO_TRUNCATED_NOWHERE);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/load/progress", test_progress);
  g_test_add_func("/load/cancel", test_cancel);
  g_test_add_func("/load/file", test_file);
  g_test_add_func("/load/missing-file", test_missing_file);
  g_test_add_func("/load/folder", test_folder);
  g_test_add_func("/load/file-changes-meanwhile", test_file_changes_meanwhile);
  return g_test_run();
}
