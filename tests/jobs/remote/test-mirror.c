/* A mirror of a job that keeps folding its recording, with the server in this process. */
#include "jobs/follow/wo-feed.h"
#include "jobs/follow/wo-search-request.h"
#include "jobs/follow/wo-test-job.h"
#include "jobs/remote/wo-cache-folder.h"
#include "jobs/remote/wo-fetch.h"
#include "jobs/remote/wo-offer.h"
#include "jobs/remote/wo-server.h"
#include "read/recording/wo-recording.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#define N_ROUNDS 40

typedef struct {
  WoCacheFolder *there;
  WoCacheFolder *here;
  WoTestJob *job;
  WoServer *server;
  WoFetch *fetch;
} Fixture;

static void set_up(Fixture *self, gconstpointer max_size)
{
  self->there = wo_cache_folder_new(NULL);
  self->here = wo_cache_folder_new(NULL);
  self->job = wo_test_job_start(self->there->path, GPOINTER_TO_SIZE(max_size));
  self->server = wo_server_new();
  self->fetch = wo_fetch_new(self->job->first_line, self->here->path);
}

static void tear_down(Fixture *self, gconstpointer data)
{
  wo_fetch_free(self->fetch);
  wo_server_free(self->server);
  wo_test_job_free(self->job);
  wo_cache_folder_remove(self->here);
  wo_cache_folder_remove(self->there);
}

static GVariant *serve(gpointer server, GVariant *request, GCancellable *unused, GError **error)
{
  return wo_server_answer(server, request);
}

static void update(Fixture *self)
{
  g_autoptr(GError) error = NULL;
  wo_fetch_update(self->fetch, (WoPeer){serve, self->server}, NULL, &error);
  g_assert_no_error(error);
}

static WoRecording *open_recording(const char *path)
{
  g_autoptr(GError) error = NULL;
  WoRecording *recording = wo_recording_open_path(path, &error);
  g_assert_no_error(error);
  return recording;
}

static void catch_up(Fixture *self)
{
  do
    update(self);
  while (wo_fetch_get_status(self->fetch).pause_us == 0);
}

static GBytes *read_records(WoRecording *recording)
{
  WoRecordVector records = {0};
  WoRecordingStep step;
  do
    step = wo_recording_read_records(recording, &records, NULL);
  while (step == WO_RECORDING_HISTORY || step == WO_RECORDING_EVENTS);
  g_assert_cmpint(step, ==, WO_RECORDING_CAUGHT_UP);
  g_assert_true(wo_recording_read_symbols(recording, NULL));
  return g_bytes_new_take(records.data, records.len * sizeof(WcRecord));
}

static void assert_same_recording(Fixture *self, WoEnding ending)
{
  g_autoptr(WoRecording) original = open_recording(self->job->first_line);
  g_autoptr(WoRecording) mirror = open_recording(wo_fetch_get_local_path(self->fetch));
  g_autoptr(GBytes) expected = read_records(original);
  g_autoptr(GBytes) found = read_records(mirror);
  g_assert_true(g_bytes_equal(expected, found));
  g_assert_cmpmem(mirror->symbols.bytes->data, mirror->symbols.bytes->len,
                  original->symbols.bytes->data, original->symbols.bytes->len);
  g_assert_cmpuint(mirror->root.n_folded, ==, original->root.n_folded);
  g_assert_cmpuint(mirror->header.n_events, ==, original->header.n_events);
  g_assert_cmpint(wo_recording_get_ending(mirror), ==, ending);
}

/* Some rounds fall behind by several folds, some stop halfway, and some get a new server. */
static void test_folds(Fixture *self, gconstpointer max_size)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(7);
  wo_test_job_tell(self->job, "leak 4096");
  catch_up(self);
  g_autoptr(WoFeed) feed = wo_feed_open(wo_fetch_get_local_path(self->fetch), NULL);
  int steps_in_file =
      (int)(GPOINTER_TO_SIZE(max_size) / sizeof(WcRecord) / WO_TEST_JOB_STEP_EVENTS);
  for (guint i = 0; i < N_ROUNDS; i++) {
    int most = g_rand_boolean(random) ? steps_in_file : steps_in_file / 8;
    g_autofree char *command = g_strdup_printf("steps %d", g_rand_int_range(random, 1, most));
    wo_test_job_tell(self->job, command);
    if (i % 3 == 0) {
      wo_server_free(self->server);
      self->server = wo_server_new();
    }
    if (g_rand_boolean(random))
      catch_up(self);
    else
      update(self);
    g_assert_true(wo_feed_poll(feed, NULL, NULL));
    g_assert_cmpint(wo_feed_get_status(feed).ending, ==, WO_ENDING_RUNNING);
  }
  wo_test_job_end(self->job);
  catch_up(self);
  assert_same_recording(self, WO_ENDING_FINISHED);
  g_assert_cmpint(wo_fetch_get_status(self->fetch).pause_us, <, 0);

  GStatBuf status;
  g_assert_cmpint(g_stat(wo_fetch_get_local_path(self->fetch), &status), ==, 0);
  g_assert_cmpint(status.st_size, <=, 2 * GPOINTER_TO_SIZE(max_size));
}

static void test_kill(Fixture *self, gconstpointer data)
{
  catch_up(self);
  wo_test_job_tell(self->job, "steps 300");
  wo_test_job_kill(self->job);
  update(self);
  g_assert_true(wo_feed_is_live(wo_fetch_get_local_path(self->fetch)));
  catch_up(self);
  assert_same_recording(self, WO_ENDING_ABRUPT);
}

static guint64 count_searches(const char *path, gboolean answered)
{
  g_autoptr(WoRecording) recording = open_recording(path);
  return answered ? recording->header.n_search_answers : recording->header.n_search_requests;
}

static void test_search_request(Fixture *self, gconstpointer data)
{
  guint64 ticket = 0;
  catch_up(self);
  const char *mirror = wo_fetch_get_local_path(self->fetch);
  g_assert_true(wo_search_request_send(mirror, &ticket, NULL));
  catch_up(self);
  catch_up(self);
  g_assert_cmpuint(count_searches(self->job->first_line, FALSE), ==, 1);
  g_assert_cmpuint(count_searches(mirror, TRUE), <, ticket);

  int fd = open(self->job->first_line, O_WRONLY | O_CLOEXEC);
  g_assert_cmpint(pwrite(fd, &(guint64){1}, 8, offsetof(WcHeader, n_search_answers)), ==, 8);
  close(fd);
  catch_up(self);
  g_assert_cmpuint(count_searches(mirror, TRUE), ==, ticket);
}

/* Unreadable, which is listed too. */
static char *write_dump(const Fixture *self, const char *name)
{
  char *path = g_build_filename(self->there->path, name, NULL);
  g_assert_true(g_file_set_contents(path, "broken", -1, NULL));
  return path;
}

static GVariant *delete_before_reading(gpointer fixture, GVariant *request, GCancellable *unused,
                                       GError **error)
{
  const Fixture *self = fixture;
  const char *name = NULL;
  g_variant_get_child(request, 0, "&s", &name);
  g_autofree char *first = g_build_filename(self->there->path, "first.pickle", NULL);
  if (!g_str_equal(name, "list"))
    g_unlink(first);
  return wo_server_answer(self->server, request);
}

static gboolean has_copy(const Fixture *self, const char *name)
{
  g_autofree char *path = g_build_filename(wo_fetch_get_local_path(self->fetch), name, NULL);
  return g_file_test(path, G_FILE_TEST_EXISTS);
}

static void test_rotating_dumps(Fixture *self, gconstpointer data)
{
  g_autofree char *first = write_dump(self, "first.pickle");
  g_autofree char *second = write_dump(self, "second.pickle");
  wo_fetch_free(self->fetch);
  self->fetch = wo_fetch_new(self->there->path, self->here->path);
  g_assert_true(wo_fetch_update(self->fetch, (WoPeer){delete_before_reading, self}, NULL, NULL));
  catch_up(self);
  g_assert_true(wo_fetch_get_status(self->fetch).is_whole);
  g_assert_false(has_copy(self, "first.pickle"));
  g_assert_true(has_copy(self, "second.pickle"));

  g_unlink(second);
  g_autofree char *third = write_dump(self, "third.pickle");
  while (!has_copy(self, "third.pickle")) {
    g_usleep((gulong)wo_fetch_get_status(self->fetch).pause_us);
    update(self);
  }
  g_assert_false(has_copy(self, "second.pickle"));
}

static GVariant *list_name(gpointer name, GVariant *request, GCancellable *unused, GError **error)
{
  return wo_message_new(
      "ok", g_variant_new_parsed("(b'/run', %y, [(%^ay, @t 0, @x 0, false, [b'/run/x'])])",
                                 WO_LIST_FOLDER, name));
}

static void test_names_stay_inside(void)
{
  const char *names[] = {"rank0/a b", "../x", "a/../../x", "/x", "", "a//b", "a/"};
  for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
    WoCacheFolder *folder = wo_cache_folder_new(NULL);
    WoFetch *fetch = wo_fetch_new("run", folder->path);
    g_autoptr(GError) error = NULL;
    wo_fetch_update(fetch, (WoPeer){list_name, (char *)names[i]}, NULL, &error);
    g_assert_cmpint(g_error_matches(error, WO_REMOTE_ERROR, WO_REMOTE_ERROR_GARBLED), ==, i > 0);
    wo_fetch_free(fetch);
    wo_cache_folder_remove(folder);
  }
}

#define ADD(path, test, mebibytes)                                                                 \
  g_test_add(path, Fixture, GSIZE_TO_POINTER((gsize)(mebibytes) << 20), set_up, test, tear_down)

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  ADD("/mirror/folds/small", test_folds, 1);
  ADD("/mirror/folds/several-answers", test_folds, 8);
  ADD("/mirror/kill", test_kill, 0);
  ADD("/mirror/search-request", test_search_request, 0);
  ADD("/mirror/rotating-dumps", test_rotating_dumps, 0);
  g_test_add_func("/mirror/names-stay-inside", test_names_stay_inside);
  return g_test_run();
}
