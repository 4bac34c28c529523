/* Two recordings of a job that differ in one knob, which show how each block follows that knob. */
#pragma once

#include "predict/wo-edited-trace.h"

typedef struct WoAlignment WoAlignment;

/* `trace` was made with the knob at `value`, and `other` at `other_value`, which differs. Neither
 * has to outlive the result. */
WoAlignment *wo_alignment_new(const WoEditedTrace *trace, gint64 value, const WoEditedTrace *other,
                              gint64 other_value);
void wo_alignment_free(WoAlignment *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoAlignment, wo_alignment_free)

/* Whether most of the trace's bytes are in blocks that have a counterpart. */
gboolean wo_alignment_is_sound(const WoAlignment *self);
/* Whether any block differs in size from its counterpart. */
gboolean wo_alignment_has_effect(const WoAlignment *self);
/* Strides and patches make sizes rise in stairs, which the laws smooth over. This is a typical
 * stair's width as a share of the recorded value, and 0 where nothing is rounded. */
double wo_alignment_get_coarseness(const WoAlignment *self);
/* For a copy of the trace that it was made from, whose blocks are still in their places. */
void wo_alignment_apply(const WoAlignment *self, WoEditedTrace *trace, gint64 value);
