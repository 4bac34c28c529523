/* Events are lost only while the live blocks do not fit, and all is exact again afterwards. */
#include "capture/wo-test-recording.h"
#include "jobs/follow/wo-feed.h"
#include "read/recording/wo-recording.h"
#include "support/wo-test-files.h"
#include "support/wo-test-invariants.h"
#include "writer/wc-recorder.h"

#include <glib/gstdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define N_GPUS 2

typedef struct {
  guint64 address;
  guint32 size;
  guint8 gpu;
} Block;

typedef struct {
  gint64 requested;
  gint64 peak;
  guint64 n_ooms;
  guint64 last_oom;
} Truth;

typedef struct {
  char *path;
  gsize limit;
  GRand *random;
  WO_VECTOR(Block) live;
  guint64 next_address;
  guint64 n_events;
  guint64 n_steps;
  Truth gpus[N_GPUS];
} Job;

static void clear_job(Job *self)
{
  whyoom_stop();
  g_unlink(self->path);
  g_free(self->path);
  g_rand_free(self->random);
  wo_vector_clear(&self->live);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, clear_job)

static guint pick(Job *self, gsize count)
{
  return (guint)g_rand_int_range(self->random, 0, (gint32)count);
}

static void record(Job *self, WcType type, Block block)
{
  wo_test_record(&(WcEntry){block.address, block.size, .type = type, .device = block.gpu});
  self->n_events++;
}

static void allocate_on(Job *self, guint8 gpu)
{
  Block block = {self->next_address += 4096, 1 + pick(self, 4096), gpu};
  Truth *truth = &self->gpus[gpu];
  record(self, WC_ALLOC, block);
  wo_vector_push(&self->live, block);
  truth->requested += block.size;
  truth->peak = MAX(truth->peak, truth->requested);
}

static void allocate(Job *self)
{
  allocate_on(self, (guint8)pick(self, N_GPUS));
}

/* Frees one of the `reach` youngest blocks, in either of PyTorch's ways. */
static void release(Job *self, gsize reach)
{
  gsize index = self->live.len - 1 - pick(self, MIN(reach, self->live.len));
  Block block = self->live.data[index];
  self->live.data[index] = self->live.data[--self->live.len];
  self->gpus[block.gpu].requested -= block.size;
  if (block.gpu == 1)
    record(self, WC_FREE_REQUESTED, block);
  record(self, block.gpu == 1 ? WC_FREE_COMPLETED : WC_FREE, block);
}

static void fail_on(Job *self, guint8 gpu)
{
  Truth *truth = &self->gpus[gpu];
  truth->last_oom = 1000 + ++truth->n_ooms;
  record(self, WC_OOM, (Block){0, (guint32)truth->last_oom, gpu});
}

static void step(Job *self)
{
  whyoom_step();
  self->n_steps++;
}

static Job start(gsize limit, guint32 seed)
{
  g_assert_cmpint(whyoom_start(wo_test_folder(), limit), ==, 0);
  Job self = {wo_test_recording_path(), limit, g_rand_new_with_seed(seed)};
  for (guint8 gpu = 0; gpu < N_GPUS; gpu++)
    allocate_on(&self, gpu);
  return self;
}

static gsize share(const Job *self, double fraction)
{
  gsize n_records = self->limit / sizeof(WcRecord);
  return (gsize)(fraction * (double)n_records);
}

/* What the manual promises. */
static gsize most_that_fit(const Job *self)
{
  if (self->limit < 2 * WO_MIB)
    return share(self, 0.25);
  return share(self, self->limit < 8 * WO_MIB ? 1.0 / 3 : 0.4);
}

static void set_live(Job *self, gsize count)
{
  while (self->live.len < count)
    allocate(self);
  while (self->live.len > count)
    release(self, self->live.len);
}

static void churn(Job *self, gsize count)
{
  for (gsize i = 0; i < count; i++) {
    allocate(self);
    release(self, 1);
  }
}

static void check_ooms(const Job *self, const WoSnapshot *snapshot)
{
  g_assert_cmpuint(snapshot->devices.len, ==, N_GPUS);
  for (gsize i = 0; i < N_GPUS; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    guint64 last = 0;
    for (gsize at = 0; at < device->events.len; at++) {
      if (wo_device_get_event(device, at).action == WO_ACTION_OOM)
        last = (guint64)wo_device_get_event(device, at).size;
    }
    g_assert_cmpuint(wo_device_count_ooms(device), ==, self->gpus[i].n_ooms);
    g_assert_cmpuint(last, ==, self->gpus[i].last_oom);
  }
}

static void check_exact(const Job *self, const WoSnapshot *snapshot)
{
  g_assert_cmpuint(snapshot->recording.n_lost, ==, 0);
  g_assert_cmpuint(snapshot->recording.n_events, ==, self->n_events);
  g_assert_false(snapshot->recording.last_oom_lacks_state);
  check_ooms(self, snapshot);
  for (gsize i = 0; i < N_GPUS; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    g_assert_false(device->disagrees);
    g_assert_cmpint(device->figures.final_requested, ==, self->gpus[i].requested);
    g_assert_cmpuint(wo_vector_last(&device->step_marks)->n_ended, ==, self->n_steps);
    if (!snapshot->recording.dropped_peak)
      g_assert_cmpint(device->figures.peak_requested, ==, self->gpus[i].peak);
  }
}

static WoRecordingInfo check_file(const Job *self)
{
  GStatBuf status;
  g_assert_cmpint(g_stat(self->path, &status), ==, 0);
  g_assert_cmpuint(status.st_size, <=, self->limit);
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(self->path);
  check_exact(self, snapshot);
  return snapshot->recording;
}

static void test_lasting_blocks(void)
{
  static const gsize cases[][2] = {{2 * WO_MIB, 5000}, {16 * WO_MIB, 150000}};
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_auto(Job) job = start(cases[i][0], 0);
    set_live(&job, cases[i][1]);
    churn(&job, share(&job, 0.6));
    fail_on(&job, 0);
    whyoom_stop();
    WoRecordingInfo info = check_file(&job);
    g_assert_cmpuint(info.n_gaps, ==, 0);
    g_assert_false(info.dropped_peak);
  }
}

/* Moves to so many live blocks, and stays there for a while. */
static void run_phase(Job *self, gsize n_live)
{
  static const gsize reaches[] = {1, 100, 5000, G_MAXINT32};
  static const guint step_lengths[] = {1, 30, 5000};
  gsize reach = reaches[pick(self, G_N_ELEMENTS(reaches))];
  guint step_length = step_lengths[pick(self, G_N_ELEMENTS(step_lengths))];
  gsize n_turns_left = pick(self, share(self, 0.6));
  while (self->live.len != n_live || n_turns_left-- > 0) {
    if (self->live.len >= n_live)
      release(self, reach);
    if (self->live.len < n_live)
      allocate(self);
    if (pick(self, step_length) == 0)
      step(self);
    if (pick(self, 3000) == 0)
      fail_on(self, (guint8)pick(self, N_GPUS));
  }
}

static void test_seeded(gconstpointer overflows)
{
  static const gsize limits[] = {WO_MIB, 1300000, 2 * WO_MIB, 2500000, 8 * WO_MIB};
  guint n_with_gaps = 0;
  for (guint32 seed = 0; seed < (g_test_thorough() ? 300 : 10); seed++) {
    g_test_message("seed %u", seed);
    g_auto(Job) job = start(limits[seed % G_N_ELEMENTS(limits)], seed);
    for (guint phase = 0; phase < 4; phase++) {
      gsize n_live = pick(&job, 3) == 0 ? most_that_fit(&job) : 1 + pick(&job, most_that_fit(&job));
      if (overflows && phase % 2 == 0)
        n_live += pick(&job, share(&job, 1));
      run_phase(&job, n_live);
      if (n_live <= most_that_fit(&job))
        g_assert_cmpuint(wo_test_read_header(job.path).n_lost, ==, 0);
    }
    whyoom_stop();
    n_with_gaps += check_file(&job).n_gaps > 0;
  }
  g_assert_true(overflows ? n_with_gaps >= 4 : n_with_gaps == 0);
}

static void test_early_peak_is_kept(void)
{
  g_auto(Job) job = start(16 * WO_MIB, 0);
  churn(&job, share(&job, 0.1));
  set_live(&job, share(&job, 0.06));
  set_live(&job, 10);
  churn(&job, share(&job, 0.5));
  whyoom_stop();
  g_assert_false(check_file(&job).dropped_peak);
}

static void test_ending_in_a_gap(void)
{
  g_auto(Job) job = start(WO_MIB, 0);
  fail_on(&job, 1);
  set_live(&job, share(&job, 2));
  for (int i = 0; i < 5000; i++)
    fail_on(&job, 0);
  whyoom_stop();

  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(job.path);
  wo_test_check_invariants(snapshot);
  g_assert_cmpuint(snapshot->recording.n_lost, >, 5000);
  g_assert_cmpuint(snapshot->recording.n_gaps, ==, 0);
  g_assert_true(snapshot->recording.last_oom_lacks_state);
  check_ooms(&job, snapshot);
}

static void test_memory_in_a_gap(void)
{
  g_auto(Job) job = start(WO_MIB, 0);
  set_live(&job, 40000);
  churn(&job, 300000);
  g_assert_cmpuint(wo_test_read_header(job.path).n_lost, >, 600000);
  g_assert_cmpuint(wc_recorder_get_store()->history.capacity, <, 200000);
}

static WoSnapshot *follow(WoFeed *feed)
{
  guint64 revision = G_MAXUINT64;
  while (revision != wo_feed_get_status(feed).revision) {
    revision = wo_feed_get_status(feed).revision;
    g_assert_true(wo_feed_poll(feed, NULL, NULL));
  }
  return wo_feed_take_snapshot(feed, NULL);
}

static void test_following_through_gaps(void)
{
  g_auto(Job) job = start(WO_MIB, 0);
  g_autoptr(WoFeed) feed = wo_feed_open(job.path, NULL);
  for (guint n_gaps = 1; n_gaps <= 2; n_gaps++) {
    run_phase(&job, share(&job, 1.5));
    fail_on(&job, 0);
    g_autoptr(WoSnapshot) within = follow(feed);
    g_assert_cmpuint(wo_feed_get_status(feed).n_lost, >, 0);
    check_ooms(&job, within);

    /* So few events follow the gap that no chunk is used again. */
    while (wo_test_read_header(job.path).n_lost > 0)
      set_live(&job, job.live.len - 100);
    g_autoptr(WoSnapshot) after = follow(feed);
    check_exact(&job, after);
    g_assert_cmpuint(after->recording.n_gaps, ==, n_gaps);
    g_assert_cmpuint(after->recording.n_lost_in_gaps, >, within->recording.n_lost);
  }
}

static void fail_often(Job *self)
{
  for (guint i = 0; i < 317; i++) {
    fail_on(self, i % 3 == 0);
    churn(self, 300);
  }
}

static void test_ooms_of_a_followed_job(void)
{
  g_auto(Job) job = start(64 * WO_MIB, 0);
  g_autoptr(WoFeed) feed = wo_feed_open(job.path, NULL);
  fail_often(&job);
  g_autoptr(WoSnapshot) snapshot = follow(feed);
  g_assert_cmpuint(snapshot->devices.data[0]->n_missing_ooms, >, 0);
  check_exact(&job, snapshot);
}

static void test_ooms_in_the_first_release(void)
{
  g_autofree char *fixture = wo_test_fixture_path("version1.whyoom");
  g_autofree char *path = g_build_filename(wo_test_spool_folder(), "more.whyoom", NULL);
  g_autofree char *bytes = NULL;
  gsize size = 0;
  g_assert_true(g_file_get_contents(fixture, &bytes, &size, NULL));
  ((WcHeader *)bytes)->n_ooms = 317;
  g_assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));

  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(path);
  g_assert_cmpuint(wo_device_count_ooms(snapshot->devices.data[0]), ==, 317);
  g_assert_cmpuint(wo_device_count_ooms(snapshot->devices.data[1]), ==, 0);
}

/* As on a full disk, the file cannot grow for a while. */
static void test_room_comes_back(void)
{
  if (!g_test_subprocess()) {
    g_test_trap_subprocess(NULL, 0, 0);
    g_test_trap_assert_passed();
    g_test_trap_assert_stderr("*losing events until there is room*takes events again*");
    return;
  }
  struct rlimit before;
  getrlimit(RLIMIT_FSIZE, &before);
  g_auto(Job) job = start(64 * WO_MIB, 0);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){WO_MIB, before.rlim_max});
  set_live(&job, 50000);
  g_assert_cmpuint(wo_test_read_header(job.path).n_lost, >, 0);
  setrlimit(RLIMIT_FSIZE, &before);
  churn(&job, 2000);
  whyoom_stop();
  g_assert_cmpuint(check_file(&job).n_gaps, ==, 1);
}

static gsize count_mapped_bytes(const char *path)
{
  g_autofree char *maps = NULL;
  g_assert_true(g_file_get_contents("/proc/self/maps", &maps, NULL, NULL));
  g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
  gsize total = 0;
  for (char **line = lines; *line != NULL; line++) {
    char *dash;
    guint64 start = g_ascii_strtoull(*line, &dash, 16);
    if (g_str_has_suffix(*line, path))
      total += g_ascii_strtoull(dash + 1, NULL, 16) - start;
  }
  return total;
}

/* RLIMIT_AS counts it, and the job may set that at any time. */
static void test_address_space(void)
{
  g_auto(Job) job = start(WO_GIB, 0);
  churn(&job, 300000);
  g_assert_cmpuint(count_mapped_bytes(job.path), >, 0);
  g_assert_cmpuint(count_mapped_bytes(job.path), <=, 6 * WO_MIB);
  whyoom_stop();
  g_assert_cmpuint(count_mapped_bytes(job.path), ==, 0);
}

static void test_descriptor_closed_in_a_large_file(void)
{
  int number = dup(STDERR_FILENO);
  close(number);
  g_auto(Job) job = start(64 * WO_MIB, 0);
  churn(&job, 50000);
  g_assert_cmpint(close(number), ==, 0);
  churn(&job, 200000);
  whyoom_stop();
  g_assert_cmpuint(check_file(&job).n_gaps, ==, 0);
}

int main(int argc, char **argv)
{
  wo_test_capture_init(&argc, &argv);
  g_test_add_func("/room/lasting-blocks", test_lasting_blocks);
  g_test_add_data_func("/room/seeded/fitting", NULL, test_seeded);
  g_test_add_data_func("/room/seeded/overflowing", "overflows", test_seeded);
  g_test_add_func("/room/early-peak-is-kept", test_early_peak_is_kept);
  g_test_add_func("/room/ending-in-a-gap", test_ending_in_a_gap);
  g_test_add_func("/room/memory-in-a-gap", test_memory_in_a_gap);
  g_test_add_func("/room/following-through-gaps", test_following_through_gaps);
  g_test_add_func("/room/ooms-of-a-followed-job", test_ooms_of_a_followed_job);
  g_test_add_func("/room/ooms-in-the-first-release", test_ooms_in_the_first_release);
  g_test_add_func("/room/comes-back", test_room_comes_back);
  g_test_add_func("/room/address-space", test_address_space);
  g_test_add_func("/room/descriptor-closed", test_descriptor_closed_in_a_large_file);
  return g_test_run();
}
