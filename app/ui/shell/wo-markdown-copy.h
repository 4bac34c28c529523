/* Puts the explanation on the clipboard, as "whyoom explain --markdown" prints it. */
#pragma once

#include "explain/wo-ranks.h"
#include "plot/wo-scene.h"
#include "ui/state/wo-worker.h"

#include <gtk/gtk.h>

/* Its fixes need replays, so it is made on the worker, which the widget must cancel before going
 * away. A toast says when it is done. `ranks` is the folder that the scene was chosen from, or
 * NULL. */
void wo_markdown_copy_start(WoWorker *worker, WoScene *scene, WoRanks *ranks, GtkWidget *widget);
