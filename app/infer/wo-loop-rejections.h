/* Tells the loop over a model's layers from the job's own. */
#pragma once

#include "infer/wo-loop-candidates.h"

/* Whether the beat's turns are the layers, or the time steps, of one pass through a model. */
gboolean wo_layers_make_the_loop(const WoBeats *self, const WoBeat *beat);
/* Whether the beat may be that of the layers of many passes, with no sign of where one ends. */
gboolean wo_layers_hide_the_loop(const WoBeats *self, const WoBeat *beat);
/* Whether a module's forward() made one of the allocations from `first` to `end - 1`. */
gboolean wo_layers_any_between(const WoBeats *self, guint32 first, guint32 end);
