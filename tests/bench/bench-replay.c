/* Times loading a snapshot and replaying it once, and prints the CPU seconds as JSON for run.py.
 *
 *   bench-replay FILE
 *
 * A replay's time includes making its input, which later replays of the same trace share. */
#include "predict/wo-replay.h"
#include "read/wo-load.h"

#include <stdio.h>
#include <time.h>

#define N_ROUNDS 5

static const char *const confs[] = {"", "expandable_segments:True", "max_split_size_mb:32"};

static double cpu_seconds(void)
{
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double time_replay(const WoDevice *device, const char *conf)
{
  WoReplayPlan plan = {.capacity = WO_UNLIMITED};
  wo_alloc_conf_read(&plan.conf, conf, NULL);
  double start = cpu_seconds();
  g_autoptr(WoReplayInput) input = wo_replay_input_new(device, WO_UNLIMITED);
  WoOutcome outcome = wo_replay(input, &plan, NULL);
  g_assert(wo_outcome_fits(&outcome));
  return cpu_seconds() - start;
}

int main(int argc, char **argv)
{
  if (argc != 2) {
    g_printerr("usage: bench-replay FILE\n");
    return 2;
  }
  double best_load = G_MAXDOUBLE;
  double best_replay = G_MAXDOUBLE;
  for (int round = 0; round < N_ROUNDS; round++) {
    g_autoptr(GError) error = NULL;
    double start = cpu_seconds();
    g_autoptr(WoSnapshot) snapshot = wo_load_path(argv[1], NULL, &error);
    double load = cpu_seconds() - start;
    if (snapshot == NULL) {
      g_printerr("%s: %s\n", argv[1], error->message);
      return 1;
    }
    double slowest = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(confs); i++) {
      double replay = time_replay(wo_snapshot_default_device(snapshot), confs[i]);
      slowest = MAX(slowest, replay);
    }
    best_load = MIN(best_load, load);
    best_replay = MIN(best_replay, slowest);
  }
  printf("{\"load\": %f, \"replay\": %f}\n", best_load, best_replay);
  return 0;
}
