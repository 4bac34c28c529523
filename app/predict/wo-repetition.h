/* Finishes a stretch of a trace as the stretch before it went: a step, or a layer. */
#pragma once

#include "predict/wo-scaling.h"

/* The whole stretch runs from `start` up to `end`, and the unfinished one from there to the trace's
 * end. The blocks that are added are `growth` times as large. Returns FALSE, and changes nothing,
 * if the two are not alike. */
gboolean wo_repetition_finish(WoEditedTrace *trace, const WoScaling *scaling, WoPlace start,
                              WoPlace end, double growth);
