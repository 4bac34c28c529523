/* Times the ranking of allocator settings, and prints the CPU seconds for extremes.py.
 *
 *   bench-ranking FILE */
#include "predict/wo-whatif.h"
#include "read/wo-load.h"

#include <stdio.h>
#include <time.h>

int main(int argc, char **argv)
{
  g_autoptr(GError) error = NULL;
  g_autoptr(WoSnapshot) snapshot = argc == 2 ? wo_load_path(argv[1], NULL, &error) : NULL;
  if (snapshot == NULL) {
    g_printerr("%s\n", error != NULL ? error->message : "usage: bench-ranking FILE");
    return 1;
  }
  clock_t start = clock();
  g_autoptr(WoWhatIf) whatif = wo_whatif_new(wo_snapshot_default_device(snapshot), 0, NULL);
  g_array_unref(wo_whatif_try_candidates(whatif));
  printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  return 0;
}
