/* Threads that record, start, stop, fork and read, all at once. */
#include "capture/wo-test-recording.h"
#include "hooks/wc-python.h"
#include "hooks/wc-symbol-hooks.h"
#include "read/recording/wo-recording.h"
#include "support/wo-test-files.h"
#include "wc-private-api.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <sys/wait.h>

#define N_THREADS 8
#define N_TURNS 10000
#define KEEP_EVERY 100

static char memory[N_THREADS][N_TURNS];
static gint must_stop;
static gint n_turns;

/* Thread T allocates T + 1 bytes at line T + 1. */
static void take_turn(guint thread, guint turn, gboolean keeps)
{
  const WhyoomSite site = {"threads.c", "work", (int)thread + 1};
  whyoom_record_alloc(0, &memory[thread][turn], thread + 1, 0, NULL, &site);
  if (!keeps)
    whyoom_record_free(0, &memory[thread][turn], &site);
}

static gpointer work(gpointer data)
{
  for (guint turn = 0; turn < N_TURNS; turn++)
    take_turn(GPOINTER_TO_UINT(data), turn, turn % KEEP_EVERY == 0);
  return NULL;
}

static gpointer work_until_stopped(gpointer data)
{
  while (!g_atomic_int_get(&must_stop)) {
    whyoom_range_begin("turn");
    take_turn(GPOINTER_TO_UINT(data), 0, FALSE);
    whyoom_range_end("turn");
    whyoom_step();
    if (g_atomic_int_add(&n_turns, 1) % 64 == 0)
      g_usleep(50);
  }
  return NULL;
}

static void start_threads(GThread **threads, guint count, GThreadFunc function)
{
  must_stop = FALSE;
  for (guint i = 0; i < count; i++)
    threads[i] = g_thread_new("worker", function, GUINT_TO_POINTER(i));
}

static void join_threads(GThread **threads, guint count)
{
  g_atomic_int_set(&must_stop, TRUE);
  for (guint i = 0; i < count; i++)
    g_thread_join(threads[i]);
}

static void check_owners(const WoDevice *device)
{
  WoStringId threads[N_THREADS] = {0};
  for (gsize i = 0; i < device->allocations.extents.len; i++) {
    WoExtent block = wo_device_get_allocation(device, i);
    WoStack stack = wo_symbols_stack(device->symbols, block.stack);
    g_assert_cmpint(wo_symbols_frame(device->symbols, stack.frames[0])->line, ==, block.size);
    WoStringId thread = wo_symbols_context(device->symbols, block.context)->thread;
    for (gint64 k = 0; k < N_THREADS; k++)
      g_assert_true(threads[k] == 0 || (threads[k] == thread) == (k + 1 == block.size));
    g_assert_true(g_str_has_prefix(wo_symbols_text(device->symbols, thread), "worker ("));
    threads[block.size - 1] = thread;
  }
}

static void test_many_threads(void)
{
  GThread *threads[N_THREADS];
  g_assert_cmpint(whyoom_start(wo_test_folder(), WHYOOM_MIN_MAX_SIZE), ==, 0);
  start_threads(threads, N_THREADS, work);
  join_threads(threads, N_THREADS);
  whyoom_stop();

  g_autofree char *path = wo_test_recording_path();
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(path);
  const WoDevice *device = snapshot->devices.data[0];
  gint64 n_kept = N_TURNS / KEEP_EVERY;
  g_assert_cmpuint(snapshot->recording.n_events, ==, N_THREADS * (2 * N_TURNS - n_kept));
  g_assert_cmpuint(snapshot->recording.n_lost, ==, 0);
  g_assert_cmpint(device->figures.final_requested, ==, n_kept * N_THREADS * (N_THREADS + 1) / 2);
  g_assert_cmpuint(device->thinned_until, >, 0);
  g_assert_false(device->disagrees);
  check_owners(device);
}

static gpointer start_and_stop(gpointer folder)
{
  for (int i = 0; i < 25; i++) {
    g_assert_true(whyoom_start(folder, WHYOOM_MIN_MAX_SIZE) == 0 || errno == EALREADY);
    wo_test_churn(1);
    whyoom_get_path(NULL, 0);
    whyoom_stop();
  }
  return NULL;
}

static void test_start_and_stop(void)
{
  GThread *threads[3];
  const char *folder = wo_test_folder();
  start_threads(threads, G_N_ELEMENTS(threads), work_until_stopped);
  GThread *rival = g_thread_new("rival", start_and_stop, (gpointer)folder);
  start_and_stop((gpointer)folder);
  g_thread_join(rival);
  join_threads(threads, G_N_ELEMENTS(threads));

  guint count = 0;
  g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
  for (const char *name; (name = g_dir_read_name(files)) != NULL; count++) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(WoSnapshot) snapshot = wo_test_load_path(path);
    g_assert_cmpint(snapshot->recording.ending, ==, WO_ENDING_FINISHED);
    g_assert_false(wo_test_has_warning(snapshot, "trace_mismatch"));
    g_assert_false(wo_test_has_warning(snapshot, "starts_mid_run"));
  }
  g_assert_cmpuint(count, >=, 24);
}

/* A pretended PyTorch, linked in place of the library's own ways into it. */

typedef struct {
  int32_t action;
  int8_t device;
  uint64_t address;
  void *context[2];
  uint64_t stream;
  uint64_t size;
  uint64_t pool[2];
} TraceEntry;

typedef struct {
  void *storage[3];
  void (*invoke)(void *function, const TraceEntry *entry);
} Tracker;

static struct {
  Tracker tracker;
  void (*report)(void *address, int64_t change, size_t allocated, size_t reserved, uint16_t device);
  void *(*alloc_cpu)(size_t size);
  void (*on_reading_stack)(void);
} torch;

static void attach_tracker(void *allocator, const Tracker *tracker)
{
  torch.tracker = *tracker;
}

static void report(void *address, int64_t change, size_t allocated, size_t reserved,
                   uint16_t device)
{
}

static void *alloc_cpu(size_t size)
{
  return memory;
}

void *wc_find_symbol(const char *library, const char *symbol)
{
  static const char *type_info[] = {NULL, "NativeCachingAllocator"};
  static void *vtable[] = {(void *)type_info, (void *)attach_tracker};
  static void **allocator = &vtable[1];
  static void ***variable = &allocator;
  if (strstr(symbol, "alloc_cpu") != NULL)
    return (void *)alloc_cpu;
  return strstr(symbol, "report") != NULL ? (void *)report : (void *)&variable;
}

int wc_find_method(void *const *vtable, const char *method)
{
  return 0;
}

bool wc_redirect(const char *library, const char *symbol, void *replacement)
{
  if (strstr(symbol, "alloc_cpu") != NULL)
    torch.alloc_cpu = (__typeof__(torch.alloc_cpu))replacement;
  else if (strstr(symbol, "report") != NULL)
    torch.report = (__typeof__(torch.report))replacement;
  return true;
}

WcStack __wrap_wc_python_stack(void);
WcStack __wrap_wc_python_stack_and_calls(WcPythonCalls *calls);

WcStack __wrap_wc_python_stack(void)
{
  if (torch.on_reading_stack != NULL)
    torch.on_reading_stack();
  return (WcStack){0};
}

WcStack __wrap_wc_python_stack_and_calls(WcPythonCalls *calls)
{
  *calls->modules = (WcModules){0};
  return __wrap_wc_python_stack();
}

static void allocate_on_cpu(void)
{
  torch.alloc_cpu(100);
}

static void allocate_on_gpu(void)
{
  torch.tracker.invoke(NULL, &(TraceEntry){.action = 0, .address = (uintptr_t)memory, .size = 100});
  torch.report(memory, 512, 0, 0, 0);
}

static void free_on_gpu(void)
{
  torch.tracker.invoke(NULL, &(TraceEntry){.action = 1, .address = (uintptr_t)memory, .size = 100});
  torch.report(memory, -512, 0, 0, 0);
}

static gpointer stop_and_start(gpointer folder)
{
  whyoom_private_record_cpu(false);
  whyoom_private_stop_cuda();
  whyoom_stop();
  g_assert_cmpint(whyoom_start(folder, 0), ==, 0);
  return NULL;
}

static void be_overtaken(void)
{
  g_thread_join(g_thread_new("starter", stop_and_start, (gpointer)wo_test_folder()));
}

static guint64 count_events(void)
{
  g_autofree char *path = wo_test_recording_path();
  return wo_test_read_header(path).n_events;
}

/* The thread is inside a hook while another ends the recording and begins the next. */
static void test_hook_is_overtaken(gconstpointer data)
{
  void (*call_hook)(void) = (void (*)(void))data;
  g_assert_cmpint(whyoom_start(wo_test_folder(), 0), ==, 0);
  g_assert_null(whyoom_private_hook_cpu());
  whyoom_private_record_cpu(true);
  g_assert_null(whyoom_private_begin_cuda());
  torch.tracker.invoke(NULL, &(TraceEntry){.action = 7}); /* a snapshot's marker */
  g_assert_null(whyoom_private_end_cuda());
  call_hook();
  g_assert_cmpuint(count_events(), ==, 1);

  torch.on_reading_stack = be_overtaken;
  call_hook();
  torch.on_reading_stack = NULL;
  whyoom_stop();
  g_assert_cmpuint(count_events(), ==, 0);
}

/* A child would hang on a lock that another thread held as it was forked. */
static void test_fork_while_recording(void)
{
  GThread *threads[3];
  g_assert_cmpint(whyoom_start(wo_test_folder(), WHYOOM_MIN_MAX_SIZE), ==, 0);
  start_threads(threads, G_N_ELEMENTS(threads), work_until_stopped);
  for (int i = 0; i < 40; i++) {
    pid_t pid = fork();
    if (pid == 0) {
      wo_test_churn(10);
      whyoom_stop();
      _exit((int)whyoom_get_path(NULL, 0));
    }
    int status = -1;
    waitpid(pid, &status, 0);
    g_assert_cmpint(status, ==, 0);
  }
  join_threads(threads, G_N_ELEMENTS(threads));
  whyoom_stop();
}

static gpointer record_trace(gpointer data)
{
  const WcEntries *trace = data;
  for (gsize i = 0; i < trace->len; i++) {
    wo_test_record(&trace->data[i]);
    if (i % 500 == 0)
      g_usleep(100);
  }
  whyoom_stop();
  return NULL;
}

/* Whatever the reader has at any time must replay without a contradiction. Returns whether a fold
 * made it begin again. */
static gboolean catch_up(WoRecording *recording, WcEntries *entries)
{
  g_autoptr(GError) error = NULL;
  gboolean has_restarted = FALSE;
  WoRecordingStep step;
  while ((step = wo_recording_read(recording, entries, &error)) != WO_RECORDING_CAUGHT_UP) {
    g_assert_no_error(error);
    if (step == WO_RECORDING_RESTARTED) {
      entries->len = 0;
      has_restarted = TRUE;
    }
  }
  wo_test_replay_free(wo_test_replay_new(entries->data, entries->len));
  return has_restarted;
}

static void check_entries(const WcEntries *entries, const WcEntries *trace)
{
  g_autoptr(WoTestReplay) found = wo_test_replay_new(entries->data, entries->len);
  g_autoptr(WoTestReplay) truth = wo_test_replay_new(trace->data, trace->len);
  wo_test_check_replay(found, truth);
}

static void test_reading_while_folded(void)
{
  g_auto(WcEntries) trace = wo_test_trace_new(5, 200000);
  g_assert_cmpint(whyoom_start(wo_test_folder(), WHYOOM_MIN_MAX_SIZE), ==, 0);
  g_autofree char *path = wo_test_recording_path();
  g_autoptr(WoRecording) cursor_query = wo_recording_open_path(path, NULL);
  g_autoptr(WoRecording) sleeper = wo_recording_open_path(path, NULL);
  g_assert_cmpint(wo_recording_get_ending(cursor_query), ==, WO_ENDING_RUNNING);

  g_auto(WcEntries) followed = {0};
  GThread *writer = g_thread_new("writer", record_trace, &trace);
  while (wo_recording_get_ending(cursor_query) == WO_ENDING_RUNNING) {
    g_assert_true(wo_recording_refresh(cursor_query, NULL));
    catch_up(cursor_query, &followed);
    g_autoptr(WoRecording) visitor = wo_recording_open_path(path, NULL);
    g_auto(WcEntries) visited = {0};
    catch_up(visitor, &visited);
  }
  g_thread_join(writer);
  check_entries(&followed, &trace);

  g_auto(WcEntries) overslept = {0};
  g_assert_true(catch_up(sleeper, &overslept));
  check_entries(&overslept, &trace);
}

int main(int argc, char **argv)
{
  wo_test_capture_init(&argc, &argv);
  g_test_add_func("/concurrency/many-threads", test_many_threads);
  g_test_add_func("/concurrency/start-and-stop", test_start_and_stop);
  g_test_add_data_func("/concurrency/overtaken/cpu", allocate_on_cpu, test_hook_is_overtaken);
  g_test_add_data_func("/concurrency/overtaken/alloc", allocate_on_gpu, test_hook_is_overtaken);
  g_test_add_data_func("/concurrency/overtaken/free", free_on_gpu, test_hook_is_overtaken);
  g_test_add_func("/concurrency/fork-while-recording", test_fork_while_recording);
  g_test_add_func("/concurrency/reading-while-folded", test_reading_while_folded);
  return g_test_run();
}
