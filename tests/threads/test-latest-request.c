/* The window's worker: the latest request wins, and every job is freed on the main thread. */
#include "ui/state/wo-worker.h"

#define N_RAPID_REQUESTS 200

typedef struct {
  WoWorker worker;
  int n_answers;
  int answer;
  GError *error;
  int then_square; /* to ask for from within the next answer, unless 0 */
} Owner;

typedef enum {
  SUCCEEDS,
  FAILS,
  WAITS_TO_BE_CANCELLED,
} Behaviour;

typedef struct {
  Behaviour behaviour;
  int number;
  int square;
} Job;

static GThread *main_thread;
static int n_unfreed;
static int n_begun;    /* atomic */
static int n_finished; /* atomic */

static void run_job(gpointer data, GCancellable *cancellable, GError **error)
{
  Job *job = data;
  g_assert_true(g_thread_self() != main_thread);
  g_atomic_int_inc(&n_begun);
  while (job->behaviour == WAITS_TO_BE_CANCELLED && !g_cancellable_is_cancelled(cancellable))
    g_usleep(100);
  if (job->behaviour != SUCCEEDS)
    g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_FAILED, "no square");
  job->square = job->number * job->number;
  g_atomic_int_inc(&n_finished);
}

static void free_job(gpointer job)
{
  g_assert_true(g_thread_self() == main_thread);
  n_unfreed--;
  g_free(job);
}

static void ask(Owner *owner, Behaviour behaviour, int number);

static void on_done(gpointer data, gpointer job, const GError *error)
{
  Owner *owner = data;
  g_assert_true(g_thread_self() == main_thread);
  g_assert_false(wo_worker_is_busy(&owner->worker));
  owner->n_answers++;
  owner->answer = ((Job *)job)->square;
  owner->error = error != NULL ? g_error_copy(error) : NULL;
  if (owner->then_square != 0)
    ask(owner, SUCCEEDS, owner->then_square);
  owner->then_square = 0;
}

static void ask(Owner *owner, Behaviour behaviour, int number)
{
  static const WoWorkerFuncs funcs = {run_job, on_done, free_job};
  Job *job = g_new(Job, 1);
  *job = (Job){behaviour, number};
  n_unfreed++;
  wo_worker_start(&owner->worker, &funcs, job, owner);
  g_assert_true(wo_worker_is_busy(&owner->worker));
}

/* Returns once the job has raised the counter, without running the main loop. */
static void ask_and_await(Owner *owner, Behaviour behaviour, int number, int *counter)
{
  int before = g_atomic_int_get(counter);
  ask(owner, behaviour, number);
  while (g_atomic_int_get(counter) == before)
    g_usleep(100);
}

static void finish_all_jobs(void)
{
  while (n_unfreed > 0)
    g_main_context_iteration(NULL, TRUE);
}

static void assert_only_answer(const Owner *owner, int answer)
{
  finish_all_jobs();
  g_assert_cmpint(owner->n_answers, ==, 1);
  g_assert_cmpint(owner->answer, ==, answer);
  g_assert_no_error(owner->error);
  g_assert_false(wo_worker_is_busy(&owner->worker));
}

static void test_error(void)
{
  Owner owner = {0};
  ask(&owner, FAILS, 3);
  finish_all_jobs();
  g_assert_error(owner.error, G_IO_ERROR, G_IO_ERROR_FAILED);
  g_error_free(owner.error);
}

static void test_replaces_a_running_job(void)
{
  Owner owner = {0};
  ask_and_await(&owner, WAITS_TO_BE_CANCELLED, 3, &n_begun);
  ask(&owner, SUCCEEDS, 4);
  assert_only_answer(&owner, 16);
}

static void test_replaces_a_finished_job(void)
{
  Owner owner = {0};
  ask_and_await(&owner, SUCCEEDS, 3, &n_finished);
  ask(&owner, SUCCEEDS, 4);
  assert_only_answer(&owner, 16);
}

static void test_rapid_requests(void)
{
  Owner owner = {0};
  for (int number = 1; number <= N_RAPID_REQUESTS; number++)
    ask(&owner, SUCCEEDS, number);
  assert_only_answer(&owner, N_RAPID_REQUESTS * N_RAPID_REQUESTS);
}

static void test_starts_from_an_answer(void)
{
  Owner owner = {.then_square = 5};
  ask(&owner, SUCCEEDS, 3);
  finish_all_jobs();
  g_assert_cmpint(owner.n_answers, ==, 2);
  g_assert_cmpint(owner.answer, ==, 25);
}

/* What was an owner's memory may be another's by the time that its job ends. */
static void test_leaves_a_former_owner_alone(void)
{
  Owner owner = {0};
  ask_and_await(&owner, WAITS_TO_BE_CANCELLED, 3, &n_begun);
  wo_worker_cancel(&owner.worker);
  g_assert_false(wo_worker_is_busy(&owner.worker));

  g_autoptr(GCancellable) of_another = g_cancellable_new();
  owner.worker.cancellable = of_another;
  finish_all_jobs();
  g_assert_true(owner.worker.cancellable == of_another);
  g_assert_cmpint(owner.n_answers, ==, 0);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  main_thread = g_thread_self();
  g_test_add_func("/latest-request/error", test_error);
  g_test_add_func("/latest-request/replaces-a-running-job", test_replaces_a_running_job);
  g_test_add_func("/latest-request/replaces-a-finished-job", test_replaces_a_finished_job);
  g_test_add_func("/latest-request/rapid-requests", test_rapid_requests);
  g_test_add_func("/latest-request/starts-from-an-answer", test_starts_from_an_answer);
  g_test_add_func("/latest-request/leaves-a-former-owner-alone", test_leaves_a_former_owner_alone);
  return g_test_run();
}
