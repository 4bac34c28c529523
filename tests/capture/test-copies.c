/* Copies that are made from front to back while the job writes. The job takes a turn after each
 * piece, no thread folds ahead and the job has a clock of its own, so each run tears a copy in the
 * same way. */
#include "capture/wo-test-recording.h"
#include "format/wc-exit.h"
#include "read/wo-load.h"
#include "support/wo-test-files.h"
#include "support/wo-test-invariants.h"
#include "writer/wc-background.h"
#include "writer/wc-recorder.h"

#include <fcntl.h>
#include <gio/gunixinputstream.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <unistd.h>

#define LIMIT (2 * WO_MIB)
#define N_IN_FILE (LIMIT / sizeof(WcRecord))
#define PIECE_SIZE 32768
#define N_PIECES (LIMIT / PIECE_SIZE)

/* Thinning keeps a peak for each stretch of time, so under the real clock the size of a history
 * would depend on the machine's speed. */
static gint n_ticks;
int __real_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now);

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
  if (clock != CLOCK_MONOTONIC)
    return __real_clock_gettime(clock, now);
  gint time_us = g_atomic_int_get(&n_ticks);
  *now = (struct timespec){time_us / G_USEC_PER_SEC, time_us % G_USEC_PER_SEC * 1000L};
  return 0;
}

typedef struct {
  char *path;
  guint64 n_turns;
  guint n_slots;            /* each has a block, which is replaced in turn */
  WO_VECTOR(gint64) totals; /* after each event */
} Job;

static void clear_job(Job *self)
{
  whyoom_stop();
  g_unlink(self->path);
  g_free(self->path);
  wo_vector_clear(&self->totals);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, clear_job)

static void record(Job *self, WcType type, guint64 turn)
{
  gint64 size = 1 + (gint64)turn;
  WcEntry entry = {(1 + turn % self->n_slots) << 24, (guint64)size, .type = type};
  gint64 total = *wo_vector_last(&self->totals) + (type == WC_ALLOC ? size : -size);
  g_atomic_int_inc(&n_ticks);
  wo_test_record(&entry);
  wo_vector_push(&self->totals, total);
}

/* Each block is larger than the one it replaces, so that a total tells its moment. */
static void work(Job *self, gsize n_events)
{
  for (gsize end = self->totals.len + n_events; self->totals.len < end; self->n_turns++) {
    if (self->n_turns >= self->n_slots)
      record(self, WC_FREE, self->n_turns - self->n_slots);
    record(self, WC_ALLOC, self->n_turns);
  }
}

static Job start(guint n_slots, gsize n_events)
{
  g_assert_cmpint(whyoom_start(wo_test_folder(), LIMIT), ==, 0);
  wc_background_stop();
  Job self = {wo_test_recording_path(), .n_slots = n_slots};
  wo_vector_push(&self.totals, 0);
  work(&self, n_events);
  return self;
}

static GByteArray *copy_slowly(Job *self, gsize n_events_per_piece)
{
  GByteArray *copy = g_byte_array_new();
  guint8 piece[PIECE_SIZE];
  int fd = open(self->path, O_RDONLY);
  for (gssize size; (size = read(fd, piece, sizeof piece)) > 0; work(self, n_events_per_piece))
    g_byte_array_append(copy, piece, (guint)size);
  close(fd);
  return copy;
}

static char *save(const GByteArray *copy)
{
  char *path = g_build_filename(wo_test_spool_folder(), "copy.whyoom", NULL);
  g_assert_true(g_file_set_contents_full(path, (char *)copy->data, copy->len, 0, 0600, NULL));
  return path;
}

static WoSnapshot *load_copy(const GByteArray *copy)
{
  g_autofree char *path = save(copy);
  WoSnapshot *snapshot = wo_test_load_path(path);
  wo_test_check_invariants(snapshot);
  g_assert_cmpint(snapshot->recording.ending, ==, WO_ENDING_COPY);
  g_assert_cmpuint(snapshot->recording.spool, ==, 0);
  g_assert_false(wo_test_has_warning(snapshot, "ended_abruptly"));
  return snapshot;
}

/* The figures are those of the moment that the copy says it reaches. */
static void check_exact(const Job *self, const WoSnapshot *snapshot)
{
  const WoRecordingInfo *info = &snapshot->recording;
  const WoDevice *device = snapshot->devices.data[0];
  gsize moment = info->n_events - info->n_uncopied;
  g_assert_false(info->copy_lacks_start);
  g_assert_false(device->disagrees);
  g_assert_cmpuint(moment, <, self->totals.len);
  g_assert_cmpint(device->figures.final_requested, ==, self->totals.data[moment]);
}

/* As long as the job does not go round the whole file meanwhile. */
static void test_nothing_is_missing(void)
{
  for (gsize i = 0; i < 24; i++) {
    g_auto(Job) job = start(100, i * N_IN_FILE / 7 + 10);
    gsize n_before = job.totals.len - 1;
    g_autoptr(GByteArray) copy = copy_slowly(&job, N_IN_FILE / N_PIECES / (2 + i % 3));
    g_autoptr(WoSnapshot) snapshot = load_copy(copy);
    check_exact(&job, snapshot);
    g_assert_cmpuint(snapshot->recording.n_uncopied, ==, 0);
    g_assert_cmpuint(snapshot->recording.n_events, >=, n_before);
    g_assert_false(snapshot->recording.is_cut);
  }
}

static void test_exact_or_says_so(void)
{
  guint n_exact = 0;
  guint n_without_start = 0;
  for (guint32 seed = 0; seed < (g_test_thorough() ? 400 : 30); seed++) {
    g_test_message("seed %u", seed);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    guint n_slots = (guint)g_rand_int_range(random, 1, seed % 2 ? 20000 : 1000);
    g_auto(Job) job = start(n_slots, (gsize)g_rand_int_range(random, N_IN_FILE, 2 * N_IN_FILE));
    g_autoptr(GByteArray) copy = copy_slowly(&job, (gsize)1 << g_rand_int_range(random, 6, 14));
    g_autoptr(WoSnapshot) snapshot = load_copy(copy);
    n_exact += !snapshot->recording.copy_lacks_start;
    n_without_start += snapshot->recording.copy_lacks_start;
    if (!snapshot->recording.copy_lacks_start)
      check_exact(&job, snapshot);
  }
  g_test_message("%u exact, %u without a start", n_exact, n_without_start);
  g_assert_cmpuint(n_exact, >, 2 * n_without_start);
}

static WcChunk *chunk_at(const GByteArray *copy, WcLink link)
{
  return (WcChunk *)(copy->data + (gsize)wc_link_index(link) * WC_CHUNK_SIZE);
}

static const WcRoot *root_of(const GByteArray *copy)
{
  const WcHeader *header = (const WcHeader *)copy->data;
  return &header->roots[header->generation % 2];
}

/* The chunk was used again between the copying of its two halves. */
static void tear(WcChunk *chunk)
{
  memset((char *)chunk + WC_CHUNK_SIZE / 2, WC_ALLOC, WC_CHUNK_SIZE / 2);
}

static void test_tear_within_a_chunk(void)
{
  g_auto(Job) job = start(100, 2 * N_IN_FILE);
  wo_test_record(&(WcEntry){0, 12345, .type = WC_OOM});
  g_autoptr(GByteArray) copy = copy_slowly(&job, 0);
  tear(chunk_at(copy, chunk_at(copy, root_of(copy)->events)->next));

  g_autoptr(WoSnapshot) snapshot = load_copy(copy);
  const WoDevice *device = snapshot->devices.data[0];
  check_exact(&job, snapshot);
  g_assert_cmpuint(snapshot->recording.n_uncopied, >, 0);
  g_assert_true(snapshot->recording.last_oom_lacks_state);
  g_assert_cmpuint(wo_device_count_ooms(device), ==, 1);
  g_assert_cmpint(wo_device_get_event(device, device->events.len - 1).size, ==, 12345);
}

static void test_no_whole_history(void)
{
  g_auto(Job) job = start(100, 2 * N_IN_FILE);
  g_autoptr(GByteArray) copy = copy_slowly(&job, 0);
  for (WcLink index = 1; index < copy->len / WC_CHUNK_SIZE; index++) {
    if (chunk_at(copy, index)->role == WC_ROLE_HISTORY_START)
      tear(chunk_at(copy, index));
  }
  g_autoptr(WoSnapshot) snapshot = load_copy(copy);
  g_assert_true(snapshot->recording.copy_lacks_start);
  g_assert_cmpuint(snapshot->devices.data[0]->events.len, >, N_IN_FILE / 2);
}

static void test_stacks_from_after_the_symbols(void)
{
  g_auto(Job) job = start(100, 10);
  g_autoptr(GByteArray) before = copy_slowly(&job, 0);
  wo_test_churn(1);
  g_autoptr(GByteArray) copy = copy_slowly(&job, 0);
  g_autoptr(WoSnapshot) whole = load_copy(copy);
  g_assert_false(whole->recording.copy_lacks_stacks);

  memcpy(copy->data, before->data, 2 * WC_CHUNK_SIZE);
  g_autoptr(WoSnapshot) torn = load_copy(copy);
  g_assert_true(torn->recording.copy_lacks_stacks);
}

/* As scp does, which takes the size at the start. */
static void test_file_outgrows_the_copy(void)
{
  g_auto(Job) job = start(100, 10000);
  GStatBuf status;
  g_assert_cmpint(g_stat(job.path, &status), ==, 0);
  g_autoptr(GByteArray) copy = copy_slowly(&job, 1500);
  g_byte_array_set_size(copy, (guint)status.st_size);
  g_autoptr(WoSnapshot) snapshot = load_copy(copy);
  check_exact(&job, snapshot);
  g_assert_false(snapshot->recording.is_cut);
}

static void test_through_a_pipe(void)
{
  g_auto(Job) job = start(100, 2 * N_IN_FILE);
  g_autoptr(GByteArray) copy = copy_slowly(&job, 500);
  g_autofree char *path = save(copy);
  g_autoptr(GSubprocess) cat =
      g_subprocess_new(G_SUBPROCESS_FLAGS_STDOUT_PIPE, NULL, "cat", path, NULL);
  int fd = g_unix_input_stream_get_fd(G_UNIX_INPUT_STREAM(g_subprocess_get_stdout_pipe(cat)));
  g_autofree char *pipe_path = g_strdup_printf("/dev/fd/%d", fd);
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(pipe_path);
  g_assert_true(g_subprocess_wait_check(cat, NULL, NULL));
  g_assert_cmpint(snapshot->recording.ending, ==, WO_ENDING_COPY);
  check_exact(&job, snapshot);
}

static GByteArray *read_file(const char *path)
{
  char *bytes = NULL;
  gsize size = 0;
  g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
  return g_byte_array_new_take((guint8 *)bytes, size);
}

static WoEnding ending_of(const char *path)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(path);
  return snapshot->recording.ending;
}

static void assert_damaged(const char *path)
{
  g_autoptr(GError) error = NULL;
  g_assert_null(wo_load_path(path, NULL, &error));
  g_assert_nonnull(strstr(error->message, "damaged"));
}

/* Leaves the file as a kill does. */
static char *record_unfinished(void)
{
  Job job = start(100, 2 * N_IN_FILE);
  whyoom_stop();
  wo_vector_clear(&job.totals);
  int fd = open(job.path, O_WRONLY);
  g_assert_cmpint(pwrite(fd, &(guint32){0}, 4, offsetof(WcHeader, flags)), ==, 4);
  close(fd);
  return job.path;
}

static void test_killed_job(void)
{
  g_autofree char *path = record_unfinished();
  g_autofree char *moved = g_strconcat(path, ".moved", NULL);
  g_assert_cmpint(g_rename(path, moved), ==, 0);
  g_assert_cmpint(ending_of(moved), ==, WO_ENDING_ABRUPT);

  g_autoptr(GByteArray) bytes = read_file(moved);
  g_autofree char *copy = save(bytes);
  g_assert_cmpint(ending_of(copy), ==, WO_ENDING_COPY);
  wc_write_exit(copy, getpid(), WC_EXIT_SIGNAL | SIGKILL);
  g_assert_cmpint(ending_of(copy), ==, WO_ENDING_ABRUPT);

  int fd = open(moved, O_WRONLY);
  off_t offset = (off_t)wc_link_index(root_of(bytes)->events) * WC_CHUNK_SIZE;
  g_assert_cmpint(pwrite(fd, "damage", 6, offset), ==, 6);
  close(fd);
  assert_damaged(moved);
}

/* As `whyoom run` leaves the file of a killed rank, whose exit it does not see. */
static void test_rescued_spool(void)
{
  g_setenv("WHYOOM_SPOOL", wo_test_spool_folder(), TRUE);
  g_autofree char *path = record_unfinished();
  g_unsetenv("WHYOOM_SPOOL");
  g_assert_cmpint(ending_of(path), ==, WO_ENDING_ABRUPT);
  g_autoptr(GByteArray) bytes = read_file(path);
  wo_snapshot_unref(load_copy(bytes));
}

static void test_first_release(void)
{
  g_autofree char *fixture = wo_test_fixture_path("version1.whyoom");
  g_autoptr(GByteArray) bytes = read_file(fixture);
  WcChunk *first = chunk_at(bytes, root_of(bytes)->events);
  ((WcHeader *)bytes->data)->flags = 0;
  g_autofree char *path = save(bytes);
  g_assert_cmpint(ending_of(path), ==, WO_ENDING_ABRUPT);

  first->id = 0;
  g_autoptr(WoSnapshot) torn = load_copy(bytes);
  g_assert_cmpuint(torn->recording.n_uncopied, ==,
                   torn->recording.n_events - root_of(bytes)->n_folded);
  g_assert_false(torn->devices.data[0]->disagrees);

  ((WcHeader *)bytes->data)->flags = WC_FLAG_FINISHED;
  g_free(save(bytes));
  assert_damaged(path);
}

int main(int argc, char **argv)
{
  wo_test_capture_init(&argc, &argv);
  g_test_add_func("/copies/nothing-is-missing", test_nothing_is_missing);
  g_test_add_func("/copies/exact-or-says-so", test_exact_or_says_so);
  g_test_add_func("/copies/tear-within-a-chunk", test_tear_within_a_chunk);
  g_test_add_func("/copies/no-whole-history", test_no_whole_history);
  g_test_add_func("/copies/stacks-from-after-the-symbols", test_stacks_from_after_the_symbols);
  g_test_add_func("/copies/file-outgrows-the-copy", test_file_outgrows_the_copy);
  g_test_add_func("/copies/through-a-pipe", test_through_a_pipe);
  g_test_add_func("/copies/killed-job", test_killed_job);
  g_test_add_func("/copies/rescued-spool", test_rescued_spool);
  g_test_add_func("/copies/first-release", test_first_release);
  return g_test_run();
}
