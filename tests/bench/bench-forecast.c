/* Times predictions from a recording, and prints the CPU seconds as JSON for forecast.py.
 *
 *   bench-forecast FILE
 *
 * A prediction's time is what one move of the slider costs: editing, replaying and the curve. */
#include "predict/wo-remedy-ranking.h"
#include "read/wo-load.h"

#include <stdio.h>
#include <time.h>

#define N_ROUNDS 7

static double cpu_seconds(void)
{
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double time_forecast(const WoForecaster *forecaster, const WoJobChanges *changes)
{
  double best = G_MAXDOUBLE;
  for (int round = 0; round < N_ROUNDS; round++) {
    WoSeries reserved = {0};
    double start = cpu_seconds();
    WoForecast forecast = wo_forecaster_run(forecaster, changes, &reserved);
    best = MIN(best, cpu_seconds() - start);
    g_assert(forecast.without_effect == 0);
    wo_series_clear(&reserved);
  }
  return best;
}

int main(int argc, char **argv)
{
  g_autoptr(GError) error = NULL;
  double start = cpu_seconds();
  g_autoptr(WoSnapshot) snapshot = argc == 2 ? wo_load_path(argv[1], NULL, &error) : NULL;
  double load = cpu_seconds() - start;
  if (snapshot == NULL) {
    g_printerr("%s\n", error != NULL ? error->message : "usage: bench-forecast FILE");
    return 1;
  }
  const WoDevice *device = wo_snapshot_default_device(snapshot);
  g_auto(WoFacts) facts;
  wo_facts_init(&facts, device, NULL);
  g_autoptr(WoWhatIf) whatif = wo_whatif_new(device, 0, NULL);
  g_autoptr(WoForecaster) forecaster = wo_forecaster_new(&facts, whatif);

  WoJobChanges changes = {.batch = 16};
  double batch = time_forecast(forecaster, &changes);
  changes.checkpoint = "model.layers.*";
  changes.uses_bf16 = TRUE;
  changes.optimizer = WO_OPTIMIZER_8BIT;
  double combined = time_forecast(forecaster, &changes);
  start = cpu_seconds();
  wo_remedy_ranking_free(wo_remedy_ranking_new(forecaster, NULL));
  printf(
      "{\"events_per_step\": %zu, \"load\": %f, \"batch\": %f, \"batch and three remedies\": %f, "
      "\"ranking\": %f}\n",
      device->events.len / MAX(facts.steps.starts.len, 1), load, batch, combined,
      cpu_seconds() - start);
  return 0;
}
