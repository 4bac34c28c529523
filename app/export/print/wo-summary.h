/* Each device's headline figures, and the warnings. */
#pragma once

#include "base/wo-json.h"
#include "model/wo-snapshot.h"

char *wo_summary_to_text(const WoSnapshot *snapshot);
char *wo_summary_to_json(const WoSnapshot *snapshot);

/* The "ending" object, if it is a recording. */
void wo_summary_add_ending(JsonBuilder *builder, const WoSnapshot *snapshot);
/* The "warnings" array, which other commands' JSON has too. */
void wo_summary_add_warnings(JsonBuilder *builder, const WoSnapshot *snapshot);
/* The same as wrapped text; nothing when there are none. */
void wo_summary_append_warnings(GString *text, const WoSnapshot *snapshot);
