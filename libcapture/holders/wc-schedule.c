/* Starts the searches that nothing in the job calls for: when memory has kept growing, and when
 * another process asks through the recording's header. */
#include "format/wc-clock.h"
#include "hooks/wc-python-api.h"
#include "wc-private-api.h"
#include "writer/wc-recorder.h"
#include "writer/wc-thread.h"

#include <stdlib.h>

/* After a search for growth comes a pause of so many times its cost. */
#define PAUSE_FACTOR 200
/* The main thread is the safest place, since it is then inside no operator. If it is waiting for
 * something else, a thread of the library's own searches instead. */
#define REQUEST_PATIENCE_US 2000000
#define GROWTH_PATIENCE_US 5000000

typedef enum {
  IDLE,
  ASKED,
  ASKED_TWICE,
  RUNNING,
} State;

/* All is atomic but `search`, which the GIL guards. */
static struct {
  void *search; /* the Python function */
  bool is_on;
  State state;
  uint64_t asked_us;
  uint64_t due_us;
  WcSearchCues wanted;
  WcSearchCues served;
} schedule;

static bool is_request(void)
{
  return wc_observe(schedule.wanted.n_requests) != wc_observe(schedule.served.n_requests);
}

/* Returns -1 with an exception set. */
static int search(void)
{
  WcSearchCues cues = {wc_observe(schedule.wanted.n_requests),
                       wc_observe(schedule.wanted.n_alarms)};
  uint64_t start_us = wc_monotonic_us();
  int reason = is_request() ? WC_SEARCH_ON_REQUEST : WC_SEARCH_ON_GROWTH;
  void *result = wc_py.call(schedule.search, "(i)", reason);
  if (result == NULL)
    return -1;
  bool is_done = wc_py.is_true(result);
  wc_py.release(result);
  if (!is_done)
    return 0;
  uint64_t now = wc_monotonic_us();
  wc_publish(schedule.due_us, now + PAUSE_FACTOR * (now - start_us));
  wc_publish(schedule.served.n_requests, cues.n_requests);
  wc_publish(schedule.served.n_alarms, cues.n_alarms);
  wc_recorder_note_answer(cues.n_requests);
  return 0;
}

static int search_if_asked(void *unused)
{
  State state = wc_observe(schedule.state);
  if (state == IDLE || state == RUNNING || !wc_observe(schedule.is_on))
    return 0;
  wc_publish(schedule.state, RUNNING);
  int status = search();
  wc_publish(schedule.state, IDLE);
  return status;
}

static void *search_in_own_thread(void *thread)
{
  pthread_detach(pthread_self());
  wc_thread_unref(thread);
  if (!wc_observe(schedule.is_on))
    return NULL;
  int gil = wc_py.take_gil();
  if (search_if_asked(NULL) != 0)
    wc_py.clear_error();
  wc_py.release_gil(gil);
  return NULL;
}

static bool change_state(State from, State to)
{
  return __atomic_compare_exchange_n(&schedule.state, &from, to, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE);
}

static void start_own_thread(void)
{
  WcThread *thread = calloc(1, sizeof *thread);
  if (thread != NULL && wc_thread_start(thread, search_in_own_thread))
    wc_thread_unref(thread);
  else
    free(thread);
}

/* In the background thread. */
static void on_tick(WcSearchCues cues)
{
  if (!wc_observe(schedule.is_on))
    return;
  wc_publish(schedule.wanted.n_requests, cues.n_requests);
  wc_publish(schedule.wanted.n_alarms, cues.n_alarms);
  uint64_t now = wc_monotonic_us();
  bool has_grown =
      cues.n_alarms != wc_observe(schedule.served.n_alarms) && now >= wc_observe(schedule.due_us);
  uint64_t patience = is_request() ? REQUEST_PATIENCE_US : GROWTH_PATIENCE_US;
  if ((is_request() || has_grown) && change_state(IDLE, ASKED)) {
    wc_publish(schedule.asked_us, now);
    wc_py.add_pending_call(search_if_asked, NULL);
  } else if (now > wc_observe(schedule.asked_us) + patience && change_state(ASKED, ASKED_TWICE)) {
    start_own_thread();
  }
}

void whyoom_private_start_searches(void *search_function)
{
  schedule.search = search_function;
  wc_publish(schedule.due_us, 0);
  wc_publish(schedule.served.n_requests, 0);
  wc_publish(schedule.served.n_alarms, 0);
  wc_publish(schedule.state, IDLE);
  wc_publish(schedule.is_on, true);
  wc_recorder_watch_cues(on_tick);
}

void whyoom_private_stop_searches(void)
{
  wc_publish(schedule.is_on, false);
}

void whyoom_private_add_search(const WcSearchHead *head, const WcHolderText *holders)
{
  wc_recorder_add_search(*head, holders);
}

void whyoom_private_list_requested(int64_t bytes[WC_N_DEVICES])
{
  wc_recorder_list_requested(bytes);
}
