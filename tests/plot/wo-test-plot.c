#include "wo-test-plot.h"

#include <math.h>
#include <string.h>

#define N_SEEDS 120

static void tie_times(WoDevice *device, GRand *random)
{
  gint64 now = WO_TEST_EPOCH_US;
  for (gsize i = 0; i < device->unpaired_events.len; i++) {
    now += g_rand_boolean(random) ? 0 : g_rand_int_range(random, 1, 4);
    device->unpaired_events.data[i].time_us = now;
  }
}

/* Half the time the columns' edges are whole numbers, and so fall exactly on events. */
static void choose_viewport(WoTestView *view)
{
  GRand *random = view->random;
  WoAxis axis = g_rand_boolean(random) ? WO_AXIS_TIME : WO_AXIS_EVENTS;
  view->viewport = wo_viewport_whole(view->device, axis);
  view->width = g_rand_int_range(random, 1, 200);
  if (g_rand_boolean(random)) {
    double factor = pow(50, g_rand_double_range(random, -0.3, 1));
    wo_viewport_zoom_x(&view->viewport, view->device, factor, g_rand_double(random));
    return;
  }
  view->width = 1 << g_rand_int_range(random, 0, 8);
  double start = floor(wo_interval_value(view->viewport.x, g_rand_double(random) / 2));
  double length = 1 << g_rand_int_range(random, 3, 9);
  wo_viewport_set_x(&view->viewport, view->device, (WoInterval){start, start + length});
}

static void check_random_view(WoTestViewCheck check, guint32 seed)
{
  static const guint32 details[] = {0, 1, 5, 20, 60, WO_ALL_DETAIL};
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  WoTestRecipe recipe = wo_test_random_recipe(seed);
  g_autoptr(WoSnapshot) snapshot = wo_test_random_snapshot(&recipe, NULL);
  WoDevice *device = snapshot->devices.data[0];
  tie_times(device, random);
  g_autoptr(WoScene) scene = wo_scene_new(snapshot, device, NULL);

  WoTestView view = {random, scene, device, .style = wo_test_style()};
  view.style.detail = details[seed % G_N_ELEMENTS(details)];
  view.height = g_rand_int_range(random, 20, 200);
  choose_viewport(&view);
  check(&view);
}

static void run_on_random_views(gconstpointer data)
{
  const WoTestViewCheck *check = data;
  for (guint32 seed = 0; seed < N_SEEDS; seed++)
    check_random_view(*check, seed);
}

void wo_test_add_for_random_views(const char *path, WoTestViewCheck check)
{
  g_test_add_data_func_full(path, g_memdup2(&check, sizeof check), run_on_random_views, g_free);
}

WoPicture *wo_test_view_picture(const WoTestView *self, WoPlotKind kind)
{
  WoPicture *picture =
      wo_picture_new(self->scene, kind, &self->style, &self->viewport, self->width, self->height);
  wo_picture_lay_out(picture);
  wo_picture_paint(picture);
  return picture;
}

WoScene *wo_test_finish_scene(WoSnapshot *snapshot)
{
  wo_test_finish(snapshot);
  return wo_scene_new(snapshot, snapshot->devices.data[0], NULL);
}

WoPlotStyle wo_test_style(void)
{
  return (WoPlotStyle){.theme = wo_theme_get(FALSE), .detail = WO_DEFAULT_DETAIL};
}

WoPicture *wo_test_picture_of_moments(WoScene *scene, WoPlotKind kind, const WoPlotStyle *style)
{
  const WoDevice *device = wo_scene_get_device(scene);
  WoTestView view = {
      .scene = scene,
      .viewport = wo_viewport_whole(device, WO_AXIS_EVENTS),
      .style = *style,
      .width = (int)device->events.len + 1,
      .height = 200,
  };
  return wo_test_view_picture(&view, kind);
}

static double start_of(const WoDevice *device, WoAxis axis, WoMoment moment)
{
  if (axis == WO_AXIS_EVENTS)
    return moment;
  if (moment == 0)
    return -INFINITY;
  if (moment > device->events.len)
    return INFINITY;
  return (double)(wo_device_get_event_time(device, moment - 1) -
                  wo_device_get_event_time(device, 0));
}

gboolean wo_test_moment_is_in(const WoDevice *device, WoAxis axis, WoMoment moment, WoInterval x)
{
  double start = start_of(device, axis, moment);
  double end = start_of(device, axis, moment + 1);
  return start < x.end && (end > x.start || start >= x.start);
}

WoTestReplay wo_test_replay(const WoDevice *device)
{
  WoTestReplay self = {device};
  for (; self.n_born < device->n_older; self.n_born++)
    wo_vector_push(&self.stack, self.n_born);
  return self;
}

static void take_out(WoTestReplay *self, guint64 address)
{
  guint32 *stack = self->stack.data;
  for (gsize i = 0; i < self->stack.len; i++) {
    if (wo_test_allocation(self->device, stack[i]).address == address) {
      self->stack.len--;
      memmove(&stack[i], &stack[i + 1], (self->stack.len - i) * sizeof *stack);
      return;
    }
  }
  g_assert_not_reached();
}

void wo_test_replay_advance(WoTestReplay *self, WoMoment moment)
{
  g_assert_cmpuint(moment, >=, self->moment);
  for (; self->moment < moment; self->moment++) {
    WoEvent event = wo_device_get_event(self->device, self->moment);
    if (event.action == WO_ACTION_ALLOC)
      wo_vector_push(&self->stack, self->n_born++);
    else if (event.action == WO_ACTION_FREE_COMPLETED)
      take_out(self, event.address);
  }
}

void wo_test_replay_clear(WoTestReplay *self)
{
  wo_vector_clear(&self->stack);
}

gint64 *wo_test_replay_totals(const WoDevice *device)
{
  gint64 *totals = g_new0(gint64, device->events.len + 1);
  g_auto(WoTestReplay) replay = wo_test_replay(device);
  for (WoMoment moment = 0; moment <= device->events.len; moment++) {
    wo_test_replay_advance(&replay, moment);
    for (gsize i = 0; i < replay.stack.len; i++)
      totals[moment] += wo_test_allocation(device, replay.stack.data[i]).size;
  }
  return totals;
}
