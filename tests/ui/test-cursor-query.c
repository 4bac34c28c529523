/* Work that follows the cursor never queues up, and never outlives its scene or its widget. */
#include "ui/state/wo-cursor-query.h"
#include "ui/wo-test-window.h"

/* The cursor query's functions take no user data. */
static struct {
  GMutex gate; /* the test holds it to keep the worker waiting */
  int n_asked;
  int n_freed;
  int n_taken;
  WoQuestion taken;
} probe;

static gpointer answer(const WoQuestion *question)
{
  g_atomic_int_inc(&probe.n_asked);
  g_autoptr(GMutexLocker) passing = g_mutex_locker_new(&probe.gate);
  return g_memdup2(question, sizeof *question);
}

static void free_answer(gpointer data)
{
  g_free(data);
  g_atomic_int_inc(&probe.n_freed);
}

static void take(GtkWidget *widget, gpointer data)
{
  probe.taken = *(const WoQuestion *)data;
  probe.n_taken++;
  g_free(data);
}

/* Returns with the gate closed and the first job waiting at it. */
static WoCursorQuery *start_following(Fixture *fixture)
{
  static const WoCursorQueryFuncs funcs = {answer, free_answer, take};
  wo_test_open(fixture, "streams.pickle");
  probe.n_asked = 0;
  probe.n_freed = 0;
  probe.n_taken = 0;
  g_mutex_lock(&probe.gate);
  WoCursorQuery *cursor_query =
      wo_cursor_query_new(GTK_WIDGET(wo_test_chart(fixture)), wo_test_session(fixture), &funcs);
  WAIT_UNTIL(g_atomic_int_get(&probe.n_asked) == 1);
  return cursor_query;
}

static void test_skips_to_the_latest(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoCursorQuery) cursor_query = start_following(fixture);
  for (WoMoment moment = 1; moment <= 100; moment++)
    wo_session_go_to(wo_test_session(fixture), moment);
  g_mutex_unlock(&probe.gate);

  WAIT_UNTIL(wo_cursor_query_is_current(cursor_query));
  g_assert_cmpuint(probe.taken.moment, ==, 100);
  g_assert_false(probe.taken.is_first);
  g_assert_cmpint(g_atomic_int_get(&probe.n_asked), ==, 2);
}

static void test_rests_while_hidden(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoCursorQuery) cursor_query = start_following(fixture);
  g_mutex_unlock(&probe.gate);
  WAIT_UNTIL(wo_cursor_query_is_current(cursor_query));

  wo_test_activate(fixture, "page::overview");
  wo_session_go_to(wo_test_session(fixture), 7);
  wo_test_settle(fixture);
  wo_session_go_to(wo_test_session(fixture), 8);
  wo_test_activate(fixture, "page::trace");
  WAIT_UNTIL(wo_cursor_query_is_current(cursor_query));
  g_assert_cmpuint(probe.taken.moment, ==, 8);
  g_assert_cmpint(g_atomic_int_get(&probe.n_asked), ==, 2);
}

static void test_drops_answer_about_old_scene(Fixture *fixture, gconstpointer data)
{
  g_autoptr(WoCursorQuery) cursor_query = start_following(fixture);
  const WoViewState *state = wo_test_state(fixture);
  g_autoptr(WoScene) next = wo_scene_new(wo_scene_get_snapshot(state->scene), state->device, NULL);
  wo_session_set_scene(wo_test_session(fixture), next);
  g_mutex_unlock(&probe.gate);

  WAIT_UNTIL(wo_cursor_query_is_current(cursor_query) && g_atomic_int_get(&probe.n_freed) == 1);
  g_assert_cmpint(probe.n_taken, ==, 1);
  g_assert_true(probe.taken.scene == next);
  g_assert_true(probe.taken.is_first);
}

static void test_drops_answer_after_closing(Fixture *fixture, gconstpointer data)
{
  g_object_unref(start_following(fixture));
  wo_test_input(fixture, "key ctrl+w");
  g_mutex_unlock(&probe.gate);

  WAIT_UNTIL(g_atomic_int_get(&probe.n_freed) == 1);
  g_assert_cmpint(probe.n_taken, ==, 0);
}

int main(int argc, char **argv)
{
  if (wo_test_window_init(&argc, &argv)) {
    wo_test_window_add("/cursor-query/skips-to-the-latest", test_skips_to_the_latest, NULL);
    wo_test_window_add("/cursor-query/rests-while-hidden", test_rests_while_hidden, NULL);
    wo_test_window_add("/cursor-query/old-scene", test_drops_answer_about_old_scene, NULL);
    wo_test_window_add("/cursor-query/closing", test_drops_answer_after_closing, NULL);
  }
  return g_test_run();
}
