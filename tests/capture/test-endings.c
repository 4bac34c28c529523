/* A job that is killed, forks, exits without stopping, or ends while something does not answer. */
#include "capture/wo-test-recording.h"
#include "read/recording/wo-recording.h"
#include "support/wo-test-files.h"
#include "support/wo-test-invariants.h"
#include "writer/wc-driver.h"
#include "writer/wc-recorder.h"
#include "writer/wc-thread.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#define N_ENTRIES 60000

/* What a job tells the test. */
static struct {
  gint n_recorded;
  gint n_evictions_left;
  char path[PATH_MAX];
} * shared;

/* The library evicts a chunk after each step of linking, folding and releasing, so the linker's
 * wrapper around that call can kill the job at each of them. */
int __real_madvise(void *address, size_t size, int advice);
int __wrap_madvise(void *address, size_t size, int advice);

int __wrap_madvise(void *address, size_t size, int advice)
{
  if (advice == MADV_DONTNEED && g_atomic_int_dec_and_test(&shared->n_evictions_left))
    kill(getpid(), SIGKILL);
  return __real_madvise(address, size, advice);
}

/* The first call that comes to the obstacle stays there until it is cleared. */
typedef enum {
  OBSTACLE_NONE,
  OBSTACLE_DRIVER,
  OBSTACLE_COPY,
  OBSTACLE_LAST_COPY,
} Obstacle;

static gint obstacle;
static gint stuck_thread;

static gboolean pass(Obstacle where)
{
  if (g_atomic_int_get(&obstacle) != (gint)where ||
      !g_atomic_int_compare_and_exchange(&stuck_thread, 0, gettid()))
    return FALSE;
  while (g_atomic_int_get(&obstacle) != OBSTACLE_NONE)
    g_usleep(1000);
  return TRUE;
}

/* Linked in place of the library's own. Only the call that was stuck gives a measurement. */
bool wc_driver_measure(WcDriver *self, int index, uint64_t *used, uint64_t *total)
{
  *used = *total = 12345;
  return pass(OBSTACLE_DRIVER);
}

int wc_driver_get_attribute(WcDriver *self, int index, WC_CU_ATTRIBUTE attribute)
{
  return 0;
}

/* In place of libc's. The last copy calls it after each 4 MiB. */
static gulong flush_time_us;

int fdatasync(int fildes)
{
  g_usleep(flush_time_us);
  return 0;
}

/* A copy to a remote folder ends with this call, which is made as slow as it can be there. */
static gint n_copies_begun;
static gboolean is_remote_slow;
int __real_rename(const char *from, const char *to);
int __wrap_rename(const char *from, const char *to);

int __wrap_rename(const char *from, const char *to)
{
  g_atomic_int_inc(&n_copies_begun);
  pass(g_str_has_suffix(from, ".part") ? OBSTACLE_COPY : OBSTACLE_LAST_COPY);
  if (is_remote_slow)
    g_usleep(G_USEC_PER_SEC / 10);
  return __real_rename(from, to);
}

/* Returns 0 in the job, which is then recording. */
static pid_t fork_job(gint n_evictions)
{
  const char *folder = wo_test_folder();
  shared->n_recorded = 0;
  shared->n_evictions_left = n_evictions;
  fflush(stdout);
  pid_t pid = fork();
  g_assert_cmpint(pid, >=, 0);
  if (pid == 0) {
    g_assert_cmpint(whyoom_start(folder, WHYOOM_MIN_MAX_SIZE), ==, 0);
    whyoom_get_path(shared->path, sizeof shared->path);
  }
  return pid;
}

static int wait_for(pid_t pid)
{
  int status = 0;
  g_assert_cmpint(waitpid(pid, &status, 0), ==, pid);
  return status;
}

static void record_trace(const WcEntries *trace)
{
  for (gsize i = 0; i < trace->len; i++) {
    wo_test_record(&trace->data[i]);
    g_atomic_int_inc(&shared->n_recorded);
  }
}

/* The entry that the job was recording as it died may be there or not. */
static void check_killed(pid_t pid, const WcEntries *trace)
{
  g_assert_cmpint(wait_for(pid), ==, SIGKILL);
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(shared->path);
  wo_test_check_invariants(snapshot);
  g_assert_true(wo_test_has_warning(snapshot, "ended_abruptly"));
  g_assert_false(wo_test_has_warning(snapshot, "trace_mismatch"));

  gsize count = (gsize)shared->n_recorded;
  g_autoptr(WoTestReplay) found = wo_test_replay_of_snapshot(snapshot);
  g_autoptr(WoTestReplay) before = wo_test_replay_new(trace->data, count);
  g_autoptr(WoTestReplay) after = wo_test_replay_new(trace->data, MIN(count + 1, trace->len));
  const WoTestReplay *truth = wo_test_replays_end_alike(found, before) ? before : after;
  wo_test_check_replay(found, truth);

  WcHeader header = wo_test_read_header(shared->path);
  guint64 n_events = header.roots[header.generation % 2].n_folded;
  for (gsize i = 0; i < snapshot->devices.len; i++)
    n_events += snapshot->devices.data[i]->events.len - snapshot->devices.data[i]->thinned_until;
  g_assert_cmpuint(n_events, ==, truth->n_events);
}

/* In the middle of a fold, some chunks are in use but in no chain. */
static gboolean was_folding(const char *path)
{
  g_autofree char *bytes = NULL;
  gsize size = 0;
  g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
  const WcHeader *header = (const WcHeader *)bytes;
  const WcRoot *root = &header->roots[header->generation % 2];
  for (gsize at = WC_CHUNK_SIZE; at < size; at += WC_CHUNK_SIZE) {
    const WcChunk *chunk = (const WcChunk *)(bytes + at);
    if (chunk->role == WC_ROLE_HISTORY_START && chunk->id > root->history)
      return TRUE;
  }
  return FALSE;
}

static void test_killed_at_each_step_of_folding(void)
{
  g_auto(WcEntries) trace = wo_test_trace_new(3, N_ENTRIES);
  guint n_in_a_fold = 0;
  /* Where a kill lands depends on the background thread, so a busy machine may need more rounds. */
  for (gint i = 0; i < 50 || (n_in_a_fold < 10 && i < 500); i++) {
    pid_t pid = fork_job(1 + i % 50);
    if (pid == 0) {
      record_trace(&trace);
      kill(getpid(), SIGKILL);
    }
    check_killed(pid, &trace);
    n_in_a_fold += was_folding(shared->path);
    g_unlink(shared->path);
  }
  g_assert_cmpuint(n_in_a_fold, >=, 10);
}

static void test_killed_from_outside(void)
{
  for (guint32 seed = 0; seed < 30; seed++) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_auto(WcEntries) trace = wo_test_trace_new(seed, N_ENTRIES);
    gint moment = g_rand_int_range(random, 2000, N_ENTRIES);
    pid_t pid = fork_job(0);
    if (pid == 0) {
      record_trace(&trace);
      pause();
    }
    while (g_atomic_int_get(&shared->n_recorded) < moment)
      g_usleep(20);
    kill(pid, SIGKILL);
    check_killed(pid, &trace);
    g_unlink(shared->path);
  }
}

/* Kills a job that is starting its recording, on its way into or out of its nth system call.
 * Returns false where tracing is forbidden. */
static gboolean kill_at_system_call(const char *folder, int n)
{
  fflush(stdout);
  pid_t pid = fork();
  if (pid == 0) {
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
      _exit(0);
    raise(SIGSTOP);
    whyoom_start(folder, WHYOOM_MIN_MAX_SIZE);
    g_atomic_int_set(&shared->n_recorded, 1);
    for (;;)
      getppid();
  }
  if (!WIFSTOPPED(wait_for(pid)))
    return FALSE;
  for (int i = 0; i < n; i++) {
    ptrace(PTRACE_SYSCALL, pid, NULL, NULL);
    g_assert_true(WIFSTOPPED(wait_for(pid)));
  }
  kill(pid, SIGKILL);
  wait_for(pid);
  return TRUE;
}

/* Returns how many there were. */
static guint open_and_remove_recordings(const char *folder)
{
  guint count = 0;
  g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
  for (const char *name; listing != NULL && (name = g_dir_read_name(listing)) != NULL;) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (g_str_has_suffix(name, ".whyoom")) {
      g_autoptr(WoSnapshot) snapshot = wo_test_load_path(path);
      g_assert_true(wo_test_has_warning(snapshot, "ended_abruptly") ||
                    wo_test_has_warning(snapshot, "unfinished_copy"));
      count++;
    }
    g_unlink(path);
  }
  return count;
}

static void test_killed_as_it_starts(gconstpointer is_remote)
{
  if (is_remote)
    g_setenv("WHYOOM_SPOOL", wo_test_spool_folder(), TRUE);
  guint n_recordings = 0;
  int n = 0;
  shared->n_recorded = 0;
  while (shared->n_recorded == 0 && kill_at_system_call(wo_test_folder(), n++)) {
    n_recordings = open_and_remove_recordings(wo_test_folder()) +
                   open_and_remove_recordings(wo_test_spool_folder());
  }
  g_unsetenv("WHYOOM_SPOOL");
  if (shared->n_recorded == 0)
    g_test_skip("tracing a child is forbidden here");
  else
    g_assert_cmpuint(n_recordings, ==, is_remote ? 2 : 1);
}

static void check_churned(const char *path, WoEnding ending, gint64 count)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(path);
  g_assert_cmpint(snapshot->recording.ending, ==, ending);
  g_assert_cmpuint(snapshot->recording.n_events, ==, 2 * count);
  g_assert_cmpint(snapshot->devices.data[0]->figures.final_requested, ==, 0);
  g_assert_cmpint(snapshot->devices.data[0]->figures.peak_requested, ==, 100);
}

static void test_exit_without_stop(void)
{
  pid_t pid = fork_job(0);
  if (pid == 0) {
    wo_test_churn(50000);
    exit(7);
  }
  g_assert_cmpint(wait_for(pid), ==, W_EXITCODE(7, 0));
  check_churned(shared->path, WO_ENDING_FINISHED, 50000);
}

static void test_exit_during_a_copy(void)
{
  const char *spool = wo_test_spool_folder();
  g_setenv("WHYOOM_SPOOL", spool, TRUE);
  pid_t pid = fork_job(0);
  g_unsetenv("WHYOOM_SPOOL");
  if (pid == 0) {
    is_remote_slow = TRUE;
    g_atomic_int_set(&n_copies_begun, 0);
    wo_test_churn(10);
    while (g_atomic_int_get(&n_copies_begun) == 0)
      g_usleep(100);
    wo_test_churn(10);
    exit(0);
  }
  g_assert_cmpint(wait_for(pid), ==, 0);
  check_churned(shared->path, WO_ENDING_FINISHED, 20);
  g_autoptr(GDir) left = g_dir_open(spool, 0, NULL);
  g_assert_null(g_dir_read_name(left));
}

static char *messages_path(void)
{
  return g_build_filename(wo_test_spool_folder(), "..", "messages", NULL);
}

/* Returns 0 in the job, which has a spool, and keeps what it says for check_said(). */
static pid_t fork_remote_job(void)
{
  g_setenv("WHYOOM_SPOOL", wo_test_spool_folder(), TRUE);
  pid_t pid = fork_job(0);
  if (pid == 0) {
    g_autofree char *path = messages_path();
    dup2(open(path, O_WRONLY | O_CREAT, 0600), STDERR_FILENO);
  } else {
    g_unsetenv("WHYOOM_SPOOL");
  }
  return pid;
}

static void check_said(pid_t pid, const char *pattern)
{
  int status = wait_for(pid);
  g_autofree char *path = messages_path();
  g_autofree char *said = NULL;
  g_assert_true(g_file_get_contents(path, &said, NULL, NULL));
  if (!g_pattern_match_simple(pattern, said))
    g_assert_cmpstr(said, ==, pattern);
  g_assert_cmpint(status, ==, 0);
}

/* Records 20 blocks, the last 10 while the background thread is stuck if the obstacle is in its
 * way. */
static void churn_into(Obstacle where)
{
  g_atomic_int_set(&obstacle, where);
  wo_test_churn(10);
  if (where == OBSTACLE_LAST_COPY) {
    wc_timeouts.for_remote = 2;
  } else {
    wc_timeouts.for_thread = 2;
    while (g_atomic_int_get(&stuck_thread) == 0)
      g_usleep(1000);
  }
  wo_test_churn(10);
}

static void wake_stuck_thread(void)
{
  while (g_atomic_int_get(&stuck_thread) == 0)
    g_usleep(1000);
  g_atomic_int_set(&obstacle, OBSTACLE_NONE);
  while (tgkill(getpid(), g_atomic_int_get(&stuck_thread), 0) == 0)
    g_usleep(1000);
}

static char *spool_path(void)
{
  g_autofree char *name = g_path_get_basename(shared->path);
  return g_build_filename(wo_test_spool_folder(), name, NULL);
}

static char *describe_stalled_copy(void)
{
  g_autofree char *spool = spool_path();
  return g_strdup_printf("whyoom: the copy to %s has stalled.* is at %s\n", shared->path, spool);
}

static void test_exit_while_stuck(gconstpointer data)
{
  Obstacle where = GPOINTER_TO_INT(data);
  pid_t pid = fork_remote_job();
  if (pid == 0) {
    churn_into(where);
    exit(0);
  }
  /* The job has stated its path once it has ended. */
  g_assert_cmpint(waitid(P_PID, pid, &(siginfo_t){0}, WEXITED | WNOWAIT), ==, 0);
  g_autofree char *stalled = describe_stalled_copy();
  g_autofree char *spool = spool_path();
  check_said(pid, where == OBSTACLE_LAST_COPY ? stalled : "");
  check_churned(where == OBSTACLE_LAST_COPY ? spool : shared->path, WO_ENDING_FINISHED, 20);
}

/* The thread wakes during the next recording, and must harm neither. */
static void test_stop_while_stuck(gconstpointer data)
{
  static const char *const messages[] = {
      [OBSTACLE_DRIVER] = "whyoom: the CUDA driver does not answer, so *.whyoom ends without *",
      [OBSTACLE_COPY] = "",
      [OBSTACLE_LAST_COPY] = "whyoom: the copy to * has stalled*",
  };
  Obstacle where = GPOINTER_TO_INT(data);
  g_autofree char *next_folder = g_build_filename(wo_test_folder(), "next", NULL);
  pid_t pid = fork_remote_job();
  if (pid == 0) {
    WcTimeouts usual = wc_timeouts;
    churn_into(where);
    whyoom_stop();
    wc_timeouts = usual;
    g_unsetenv("WHYOOM_SPOOL");
    g_assert_cmpint(whyoom_start(next_folder, 0), ==, 0);
    wo_test_churn(5);
    wake_stuck_thread();
    wo_test_churn(2);
    whyoom_stop();
    _exit(0);
  }
  check_said(pid, messages[where]);
  check_churned(shared->path, WO_ENDING_FINISHED, 20);
  g_autofree char *spool = spool_path();
  g_assert_false(g_file_test(spool, G_FILE_TEST_EXISTS));

  g_autofree char *name = g_path_get_basename(shared->path);
  g_autofree char *next = g_build_filename(next_folder, name, NULL);
  check_churned(next, WO_ENDING_FINISHED, 7);
  g_autoptr(WoRecording) recording = wo_recording_open_path(next, NULL);
  g_auto(WcEntries) entries = {0};
  while (wo_recording_read(recording, &entries, NULL) != WO_RECORDING_CAUGHT_UP)
    continue;
  g_assert_cmpuint(entries.len, ==, 14); /* and so no sample */
}

static gpointer start_again(gpointer folder)
{
  whyoom_start(folder, 0);
  return NULL;
}

static void test_exit_during_a_stuck_start(void)
{
  pid_t pid = fork_remote_job();
  if (pid == 0) {
    whyoom_stop();
    wc_timeouts = (WcTimeouts){1, 1};
    g_atomic_int_set(&obstacle, OBSTACLE_COPY);
    g_thread_unref(g_thread_new("starter", start_again, (gpointer)wo_test_folder()));
    while (g_atomic_int_get(&stuck_thread) == 0)
      g_usleep(1000);
    whyoom_stop();
    exit(0);
  }
  check_said(pid, "whyoom: *folder does not answer*\nwhyoom: *folder does not answer*");
}

/* Its 10 flushes together take longer than the library waits without progress. */
static void test_slow_copy_completes(void)
{
  const gsize count = 10 * (4 << 20) / (2 * sizeof(WcRecord));
  pid_t pid = fork_remote_job();
  if (pid == 0) {
    whyoom_stop();
    g_assert_cmpint(whyoom_start(wo_test_folder(), 0), ==, 0);
    whyoom_get_path(shared->path, sizeof shared->path);
    wo_test_churn(count);
    flush_time_us = G_USEC_PER_SEC * 4 / 10;
    wc_timeouts.for_remote = 30;
    whyoom_stop();
    _exit(0);
  }
  check_said(pid, "");
  WcHeader header = wo_test_read_header(shared->path);
  g_assert_true(header.flags & WC_FLAG_FINISHED);
  g_assert_cmpuint(header.n_events, ==, 2 * count);
}

/* Runs in the job. Its worker tries to record, says so, and lives until the test closes `stay`. */
static void leave_worker_behind(int stay[2])
{
  close(stay[1]);
  wo_test_churn(10);
  if (fork() == 0) {
    wo_test_churn(1000);
    whyoom_stop();
    g_atomic_int_set(&shared->n_recorded, 1);
    _exit((int)read(stay[0], &(char){0}, 1));
  }
  pause();
}

static void test_child_holds_no_lock(void)
{
  int stay[2];
  g_assert_cmpint(pipe(stay), ==, 0);
  pid_t pid = fork_job(0);
  if (pid == 0)
    leave_worker_behind(stay);
  while (g_atomic_int_get(&shared->n_recorded) == 0)
    g_usleep(100);

  check_churned(shared->path, WO_ENDING_RUNNING, 10);
  kill(pid, SIGKILL);
  wait_for(pid);
  check_churned(shared->path, WO_ENDING_ABRUPT, 10);
  close(stay[0]);
  close(stay[1]);
}

static void test_child_records_on_its_own(void)
{
  g_assert_cmpint(whyoom_start(wo_test_folder(), 0), ==, 0);
  g_autofree char *path = wo_test_recording_path();
  wo_test_churn(10);
  pid_t pid = fork_job(0);
  if (pid == 0) {
    wo_test_churn(20);
    whyoom_stop();
    _exit(0);
  }
  g_assert_cmpint(wait_for(pid), ==, 0);
  wo_test_churn(5);
  whyoom_stop();
  check_churned(path, WO_ENDING_FINISHED, 15);
  check_churned(shared->path, WO_ENDING_FINISHED, 20);
}

int main(int argc, char **argv)
{
  wo_test_capture_init(&argc, &argv);
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  g_test_add_func("/endings/killed-at-each-step-of-folding", test_killed_at_each_step_of_folding);
  g_test_add_func("/endings/killed-from-outside", test_killed_from_outside);
  g_test_add_data_func("/endings/killed-as-it-starts/local", NULL, test_killed_as_it_starts);
  g_test_add_data_func("/endings/killed-as-it-starts/remote", "remote", test_killed_as_it_starts);
  g_test_add_func("/endings/exit-without-stop", test_exit_without_stop);
  g_test_add_func("/endings/exit-during-a-copy", test_exit_during_a_copy);
  static const char *const obstacles[] = {NULL, "driver", "copy", "last-copy"};
  for (int where = OBSTACLE_DRIVER; where <= OBSTACLE_LAST_COPY; where++) {
    g_autofree char *at_exit = g_strconcat("/endings/stuck/exit/", obstacles[where], NULL);
    g_autofree char *at_stop = g_strconcat("/endings/stuck/stop/", obstacles[where], NULL);
    g_test_add_data_func(at_exit, GINT_TO_POINTER(where), test_exit_while_stuck);
    g_test_add_data_func(at_stop, GINT_TO_POINTER(where), test_stop_while_stuck);
  }
  g_test_add_func("/endings/stuck/start", test_exit_during_a_stuck_start);
  g_test_add_func("/endings/slow-copy-completes", test_slow_copy_completes);
  g_test_add_func("/endings/child-holds-no-lock", test_child_holds_no_lock);
  g_test_add_func("/endings/child-records-on-its-own", test_child_records_on_its_own);
  return g_test_run();
}
