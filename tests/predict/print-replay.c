/* print-replay FILE CONF CAPACITY: prints the predicted reserved bytes after each allocation, and
 * "oom" in place of the first that fails. A capacity of 0 is the file's own. */
#include "predict/wo-whatif.h"
#include "support/wo-test-files.h"

#include <stdio.h>

int main(int argc, char **argv)
{
  g_assert_cmpint(argc, ==, 4);
  WoAllocConf conf;
  g_assert_true(wo_alloc_conf_read(&conf, argv[2], NULL));
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(argv[1]);
  const WoDevice *device = wo_snapshot_default_device(snapshot);
  g_autoptr(WoWhatIf) whatif = wo_whatif_new(device, g_ascii_strtoll(argv[3], NULL, 10), NULL);

  WoSeries reserved = {0};
  WoOutcome outcome = wo_whatif_try(whatif, &conf, &reserved).outcome;
  for (guint32 event = 0; event < MIN(device->events.len, outcome.first_failure); event++) {
    if (wo_device_get_event(device, event).action == WO_ACTION_ALLOC)
      printf("%" G_GINT64_FORMAT "\n", wo_series_at(&reserved, event + 1));
  }
  if (!wo_outcome_fits(&outcome))
    puts("oom");
  wo_series_clear(&reserved);
  return 0;
}
