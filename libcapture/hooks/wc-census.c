#include "hooks/wc-census.h"

#include "format/wc-clock.h"
#include "hooks/wc-python-api.h"
#include "hooks/wc-torch-autograd.h"
#include "wc-private-api.h"
#include "writer/wc-recorder.h"

/* Early on everything is new, so this many runs of each part are followed by no pause. */
#define N_FREE_RUNS 12

/* After a run, a part pauses for so many times its cost: if it found something, and if not. */
static const struct {
  unsigned after_news;
  unsigned otherwise;
} pauses[WC_N_CENSUS_PARTS] = {{100, 400}, {20, 1000}, {5, 20}, {50, 50}, {100, 100}, {100, 100}};

typedef struct {
  uint64_t due_us; /* atomic */
  unsigned n_runs;
} Schedule;

/* The GIL guards what is not atomic. */
static struct {
  void *take;      /* the Python function */
  bool is_on;      /* atomic */
  bool is_pending; /* atomic */
  bool is_running;
  unsigned wanted; /* atomic */
  Schedule schedules[WC_N_CENSUS_PARTS];
} census;

/* Scheduling */

static unsigned find_due(unsigned parts)
{
  uint64_t now = wc_monotonic_us();
  for (int i = 0; i < WC_N_CENSUS_PARTS; i++) {
    if (now < wc_observe(census.schedules[i].due_us))
      parts &= ~(1U << i);
  }
  return parts;
}

/* Returns -1 with an exception set. The cost is processor time, so a busy machine adds nothing. */
static int run_part(int index)
{
  __atomic_fetch_and(&census.wanted, ~(1U << index), __ATOMIC_RELAXED);
  uint64_t start_us = wc_clock_us(CLOCK_THREAD_CPUTIME_ID);
  void *result = wc_py.call(census.take, "(I)", 1U << index);
  if (result == NULL)
    return -1;
  unsigned factor = wc_py.is_true(result) ? pauses[index].after_news : pauses[index].otherwise;
  wc_py.release(result);

  Schedule *schedule = &census.schedules[index];
  uint64_t cost_us = wc_clock_us(CLOCK_THREAD_CPUTIME_ID) - start_us;
  if (schedule->n_runs < N_FREE_RUNS)
    schedule->n_runs++;
  else
    wc_publish(schedule->due_us, wc_monotonic_us() + factor * cost_us);
  return 0;
}

static int run_parts(unsigned parts)
{
  if (census.is_running || !wc_observe(census.is_on))
    return 0;
  int status = 0;
  census.is_running = true;
  for (int i = 0; i < WC_N_CENSUS_PARTS && status == 0; i++) {
    if (parts & 1U << i)
      status = run_part(i);
  }
  census.is_running = false;
  return status;
}

/* On the CPU a backward pass runs in the calling thread, and its hooks run bytecode. */
static int run_pending(void *unused)
{
  wc_publish(census.is_pending, false);
  WcFacts facts;
  wc_torch_read_autograd(&facts);
  unsigned too_early = facts.phase == WC_PHASE_BACKWARD ? WC_CENSUS_GRADIENTS : 0;
  return run_parts(find_due(wc_observe(census.wanted) & ~too_early));
}

bool wc_census_is_due(WcCensusPart part)
{
  return find_due(part) != 0;
}

void wc_census_end_pause(WcCensusPart part)
{
  wc_publish(census.schedules[__builtin_ctz(part)].due_us, 0);
}

void wc_census_request(unsigned parts)
{
  if (!wc_observe(census.is_on))
    return;
  unsigned wanted = wc_observe(census.wanted);
  if ((parts & ~wanted) != 0)
    wanted = __atomic_or_fetch(&census.wanted, parts, __ATOMIC_RELAXED);
  if (wanted == 0 || wc_observe(census.is_pending) || find_due(wanted) == 0 ||
      __atomic_exchange_n(&census.is_pending, true, __ATOMIC_ACQ_REL))
    return;
  if (wc_py.add_pending_call(run_pending, NULL) != 0)
    wc_publish(census.is_pending, false);
}

int whyoom_private_census_after_step(bool has_new_state)
{
  unsigned tensors = has_new_state ? WC_CENSUS_TENSORS : find_due(WC_CENSUS_TENSORS);
  return run_parts(tensors | (wc_observe(census.wanted) & WC_CENSUS_GRADIENTS));
}

const char *whyoom_private_start_census(void *take)
{
  const char *fault = wc_python_api_load();
  if (fault != NULL)
    return fault;
  census.take = take;
  census.is_running = false;
  for (int i = 0; i < WC_N_CENSUS_PARTS; i++) {
    census.schedules[i].n_runs = 0;
    wc_publish(census.schedules[i].due_us, 0);
  }
  wc_publish(census.wanted, 0);
  wc_publish(census.is_pending, false);
  wc_publish(census.is_on, true);
  return NULL;
}

void whyoom_private_stop_census(void)
{
  wc_publish(census.is_on, false);
}

/* Looking at objects */

/* No bytecode runs while the list of all objects is there, so no other thread does either. One that
 * is filling a tuple would fail on finding a second reference to it. */
void whyoom_private_find_instances(void *get_objects, void *types, void *found)
{
  void *objects = wc_py.call(get_objects, NULL);
  if (objects == NULL)
    return;
  ssize_t count = wc_py.list_size(objects);
  ssize_t n_types = wc_py.list_size(types);
  for (ssize_t i = 0; i < count; i++) {
    void *object = wc_py.list_item(objects, i);
    for (ssize_t j = 0; j < n_types; j++) {
      if (wc_py.is_subtype(wc_python_type_of(object), wc_py.list_item(types, j))) {
        wc_py.list_append(found, object);
        break;
      }
    }
  }
  wc_py.release(objects);
}

void whyoom_private_list_model_call(void *found)
{
  WcModules modules;
  WcPythonCalls calls = {&modules};
  wc_python_stack_and_calls(&calls);
  for (int i = 0; calls.model_frame != NULL && i < WC_N_MODULE_CALL_LOCALS; i++) {
    const void *local = wc_python_get_local(calls.model_frame, i);
    if (local != NULL)
      wc_py.list_append(found, (void *)local);
  }
}

bool whyoom_private_reads_locals(const void *object, const char *type_name)
{
  return wc_python_reads_locals(object, type_name);
}

void whyoom_private_watch_code(const void *code, int kind)
{
  wc_python_watch_code(code, kind);
}
