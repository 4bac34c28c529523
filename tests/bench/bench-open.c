/* Does what the window does to open a file, and prints as JSON the seconds by the wall clock until
 * the verdict is there, and until the plot of the whole run is.
 *
 *   bench-open FILE */
#include "plot/trace/wo-picture.h"
#include "read/wo-load.h"

static double seconds_since(gint64 start_us)
{
  return (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC;
}

int main(int argc, char **argv)
{
  gint64 start_us = g_get_monotonic_time();
  g_autoptr(GError) error = NULL;
  g_autoptr(WoSnapshot) snapshot = argc == 2 ? wo_load_path(argv[1], NULL, &error) : NULL;
  if (snapshot == NULL) {
    g_printerr("%s\n", error != NULL ? error->message : "usage: bench-open FILE");
    return 1;
  }
  const WoDevice *device = wo_snapshot_default_device(snapshot);
  g_autoptr(WoScene) scene = wo_scene_new(snapshot, device, NULL);
  wo_scene_prepare(scene);
  double verdict = seconds_since(start_us);

  WoPlotStyle style = {.theme = wo_theme_get(FALSE), .stack = WO_STACK_GROUPS};
  WoViewport whole = wo_viewport_whole(device, WO_AXIS_EVENTS);
  g_autoptr(WoPicture) picture = wo_picture_new(scene, WO_PLOT_TRACE, &style, &whole, 1600, 900);
  wo_picture_lay_out(picture);
  wo_picture_paint(picture);
  g_print("{\"verdict\": %.3f, \"plot\": %.3f}\n", verdict, seconds_since(start_us));
  return 0;
}
