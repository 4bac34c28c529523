/* What whyoom.h promises, and where recordings go. */
#include "capture/wo-test-recording.h"
#include "read/wo-load.h"
#include "support/wo-test-files.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>

static char memory[4096];
static const WhyoomSite site = {"pool.c", "take", 12};

static void start(guint64 max_size)
{
  g_assert_cmpint(whyoom_start(wo_test_folder(), max_size), ==, 0);
}

static WoSnapshot *stop_and_load(void)
{
  whyoom_stop();
  g_autofree char *path = wo_test_recording_path();
  return wo_test_load_path(path);
}

static void assert_refused(const char *folder, guint64 max_size, int code)
{
  g_assert_cmpint(whyoom_start(folder, max_size), ==, -1);
  g_assert_cmpint(errno, ==, code);
}

static void test_refusals(void)
{
  g_autofree char *too_long = g_strnfill(PATH_MAX, 'a');
  assert_refused(NULL, 0, EINVAL);
  assert_refused("", 0, EINVAL);
  assert_refused(too_long, 0, ENAMETOOLONG);
  assert_refused(wo_test_folder(), WHYOOM_MIN_MAX_SIZE - 1, EINVAL);
  wo_test_churn(1);
  whyoom_stop();
  g_assert_false(g_file_test(wo_test_folder(), G_FILE_TEST_EXISTS));

  start(0);
  assert_refused(wo_test_folder(), 0, EALREADY);
  whyoom_stop();
  g_autofree char *file = wo_test_recording_path();
  g_autofree char *below_file = g_build_filename(file, "folder", NULL);
  assert_refused(below_file, 0, ENOTDIR);
}

static void test_every_call(void)
{
  const char *folder = wo_test_folder();
  errno = EDOM;
  g_assert_cmpint(whyoom_start(folder, 0), ==, 0);
  whyoom_record_segment_alloc(3, memory, 4096, memory, &site);
  whyoom_range_begin("load");
  whyoom_record_alloc(3, memory, 1000, 1024, memory, &site);
  whyoom_range_end("load");
  whyoom_step();
  whyoom_record_oom(3, (gsize)1 << 50, 77, NULL, NULL);
  whyoom_record_free(3, memory, NULL);
  whyoom_record_segment_free(3, memory, 4096, NULL);
  whyoom_record_alloc(WHYOOM_CPU, memory, 30, 0, NULL, &(WhyoomSite){0});
  whyoom_stop();
  g_assert_cmpint(errno, ==, EDOM);

  g_autoptr(WoSnapshot) snapshot = stop_and_load();
  const WoDevice *gpu = wo_snapshot_choose_device(snapshot, "3", NULL);
  const WoFigures expected = {1, 0, 0, 0, 1000, 1024, 4096};
  g_assert_cmpmem(&gpu->figures, sizeof expected, &expected, sizeof expected);
  g_assert_cmpint(wo_device_get_event(gpu, gpu->ooms.data[0]).size, ==, (gint64)1 << 50);
  g_assert_cmpuint(wo_device_get_event(gpu, gpu->ooms.data[0]).address, ==, 77);
  g_assert_cmpuint(wo_vector_last(&gpu->step_marks)->moment, ==, 2);
  g_assert_cmpuint(snapshot->marks.len, ==, 2);
  g_assert_cmpstr(wo_symbols_text(gpu->symbols, snapshot->marks.data[0].name), ==, "load");

  WoExtent block = wo_device_get_allocation(gpu, 0);
  const WoFrame *frame =
      wo_symbols_frame(gpu->symbols, wo_symbols_stack(gpu->symbols, block.stack).frames[0]);
  g_assert_cmpstr(wo_symbols_text(gpu->symbols, frame->filename), ==, "pool.c");
  g_assert_cmpstr(wo_symbols_text(gpu->symbols, frame->name), ==, "take");
  g_assert_cmpint(frame->line, ==, 12);
  g_assert_cmpuint(wo_symbols_context(gpu->symbols, block.context)->stream, ==, (guintptr)memory);
  g_assert_cmpint(wo_snapshot_choose_device(snapshot, "cpu", NULL)->figures.final_allocated, ==,
                  30);
}

static void test_ignored_calls(void)
{
  whyoom_record_alloc(0, memory, 1, 0, NULL, &site);
  start(0);
  whyoom_record_free(0, memory, &site);
  whyoom_record_alloc(255, memory, 1, 0, NULL, &site);
  whyoom_record_alloc(-2, memory, 1, 0, NULL, &site);
  whyoom_range_begin(NULL);
  g_autoptr(WoSnapshot) snapshot = stop_and_load();
  g_assert_cmpuint(snapshot->devices.len + snapshot->marks.len, ==, 0);
  g_assert_true(wo_test_has_warning(snapshot, "no_trace"));
}

/* As in an arena that is reset without a word. */
static void test_address_used_again_without_a_free(void)
{
  start(WHYOOM_MIN_MAX_SIZE);
  for (int i = 0; i < 100000; i++)
    whyoom_record_alloc(0, memory, 10 + i % 2, 0, NULL, &site);
  g_autoptr(WoSnapshot) snapshot = stop_and_load();
  g_assert_cmpuint(snapshot->recording.n_lost, ==, 0);
  g_assert_false(snapshot->devices.data[0]->disagrees);
  g_assert_cmpint(snapshot->devices.data[0]->figures.peak_requested, ==, 11);
}

static void test_names(void)
{
  g_autofree char *taken = g_strdup_printf("%s/rank5-pid%d.whyoom", wo_test_folder(), getpid());
  g_mkdir_with_parents(wo_test_folder(), 0700);
  g_assert_true(g_file_set_contents(taken, "precious", -1, NULL));
  g_setenv("RANK", "5", TRUE);
  for (int number = 2; number <= 3; number++) {
    start(0);
    whyoom_stop();
    g_autofree char *path = wo_test_recording_path();
    g_autofree char *ending = g_strdup_printf("/rank5-pid%d-%d.whyoom", getpid(), number);
    GStatBuf status;
    g_assert_true(g_str_has_suffix(path, ending));
    g_assert_cmpint(g_stat(path, &status), ==, 0);
    g_assert_cmpint(status.st_mode & 0777, ==, 0600);
  }
  g_unsetenv("RANK");
  g_autofree char *text = NULL;
  g_file_get_contents(taken, &text, NULL, NULL);
  g_assert_cmpstr(text, ==, "precious");
}

static char *find_only_file(const char *folder)
{
  g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
  const char *name = g_dir_read_name(files);
  char *path = name != NULL ? g_build_filename(folder, name, NULL) : NULL;
  g_assert_null(g_dir_read_name(files));
  return path;
}

static void test_listed_while_running(void)
{
  start(0);
  g_autofree char *path = wo_test_recording_path();
  g_autofree char *jobs = g_build_filename(g_getenv("XDG_RUNTIME_DIR"), "whyoom", NULL);
  g_autofree char *link = find_only_file(jobs);
  g_autofree char *target = g_file_read_link(link, NULL);
  g_assert_cmpstr(target, ==, path);
  whyoom_stop();
  g_assert_null(find_only_file(jobs));
}

static WoSnapshot *wait_for_copy(const char *path)
{
  while (wo_test_read_header(path).n_events == 0)
    g_usleep(10000);
  return wo_test_load_path(path);
}

static void test_spool(void)
{
  const char *local = wo_test_spool_folder();
  g_setenv("WHYOOM_SPOOL", local, TRUE);
  start(WHYOOM_MIN_MAX_SIZE);
  g_unsetenv("WHYOOM_SPOOL");
  g_autofree char *path = wo_test_recording_path();
  g_autofree char *spool = find_only_file(local);

  whyoom_record_alloc(0, memory, 1000, 0, NULL, &site);
  g_autoptr(WoSnapshot) copy = wait_for_copy(path);
  g_assert_true(wo_test_has_warning(copy, "unfinished_copy"));
  g_assert_cmpstr(wo_symbols_text(&copy->symbols, copy->recording.spool), ==, spool);
  g_assert_cmpint(copy->devices.data[0]->figures.final_requested, ==, 1000);

  /* As another job of this name leaves it, if it is killed as it looks for a free one. */
  g_autofree char *partial = g_strconcat(path, ".part", NULL);
  g_assert_true(g_file_set_contents(partial, "stale", -1, NULL));
  wo_test_churn(50000);
  g_autoptr(WoSnapshot) whole = stop_and_load();
  g_assert_cmpint(whole->recording.ending, ==, WO_ENDING_FINISHED);
  g_assert_cmpuint(whole->recording.n_events, ==, 100001);
  g_assert_cmpint(whole->devices.data[0]->figures.peak_requested, ==, 1100);
  g_assert_null(find_only_file(local));
  g_autofree char *delivered = find_only_file(wo_test_folder());
  g_assert_cmpstr(delivered, ==, path);
}

/* A daemon closes every descriptor, and its next file gets the recording's number. */
static void test_descriptor_taken_over(void)
{
  int number = open("/dev/null", O_RDONLY);
  close(number);
  start(0);
  g_autofree char *own = g_build_filename(wo_test_folder(), "checkpoint", NULL);
  g_assert_true(g_file_set_contents(own, "weights", -1, NULL));
  g_assert_cmpint(close(number), ==, 0);
  g_assert_cmpint(open(own, O_RDWR), ==, number);

  wo_test_churn(50000);
  g_autoptr(WoSnapshot) snapshot = stop_and_load();
  g_assert_cmpuint(snapshot->recording.n_lost, ==, 0);
  g_assert_cmpint(lseek(number, 0, SEEK_END), ==, strlen("weights"));
  close(number);
}

static void test_symbols_run_out(void)
{
  start(WHYOOM_MIN_MAX_SIZE);
  whyoom_record_alloc(0, &memory[0], 1, 0, NULL, &site);
  for (int line = 0; line < 50000; line++) {
    g_autofree char *name = g_strdup_printf("request %d", line);
    whyoom_range_begin(name);
    whyoom_record_alloc(0, &memory[1], 2, 0, NULL, &(WhyoomSite){"generated.c", name, line});
    whyoom_record_free(0, &memory[1], NULL);
    whyoom_range_end(name);
  }
  whyoom_record_alloc(0, &memory[2], 4, 0, NULL, &(WhyoomSite){"new.c", "new", 1});
  whyoom_record_alloc(0, &memory[3], 8, 0, NULL, &site);

  g_autoptr(WoSnapshot) snapshot = stop_and_load();
  const WoDevice *device = snapshot->devices.data[0];
  gsize last = device->allocations.extents.len - 1;
  g_assert_cmpuint(snapshot->recording.n_lost, ==, 0);
  g_assert_cmpint(device->figures.final_requested, ==, 13);
  g_assert_cmpuint(wo_device_get_allocation(device, last - 1).stack, ==, WO_STACK_NOT_CAPTURED);
  g_assert_cmpuint(wo_device_get_allocation(device, last).stack, >, WO_STACK_EMPTY);
  g_assert_cmpuint(wo_device_get_allocation(device, last).stack, ==,
                   wo_device_get_allocation(device, 0).stack);
  g_assert_true(wo_test_has_warning(snapshot, "stacks_lost"));
}

int main(int argc, char **argv)
{
  wo_test_capture_init(&argc, &argv);
  g_test_add_func("/api/refusals", test_refusals);
  g_test_add_func("/api/every-call", test_every_call);
  g_test_add_func("/api/ignored-calls", test_ignored_calls);
  g_test_add_func("/api/address-used-again-without-a-free", test_address_used_again_without_a_free);
  g_test_add_func("/api/names", test_names);
  g_test_add_func("/api/listed-while-running", test_listed_while_running);
  g_test_add_func("/api/spool", test_spool);
  g_test_add_func("/api/descriptor-taken-over", test_descriptor_taken_over);
  g_test_add_func("/api/symbols-run-out", test_symbols_run_out);
  return g_test_run();
}
