/* Edits a trace as activation checkpointing would change it. */
#pragma once

#include "predict/wo-edited-trace.h"

/* `pattern` names modules, with * for any one part of a path. Returns how many calls it changed. */
guint wo_checkpointing_apply(WoEditedTrace *trace, const char *pattern);
/* The pattern of the repeated layers that save the most for the backward pass, as in
 * "model.layers.*"; NULL if there are none, or the job recomputes already. Free with g_free(). */
char *wo_checkpointing_suggest(const WoEditedTrace *trace);
