/* A folder's snapshots, by peak. */
#pragma once

#include "base/wo-json.h"
#include "explain/wo-ranks.h"

char *wo_rank_list_to_text(const WoRanks *ranks);
char *wo_rank_list_to_json(const WoRanks *ranks);
/* Adds the same members to the open object. */
void wo_rank_list_add(JsonBuilder *builder, const WoRanks *ranks);
/* The serious warnings of every rank but the one at index `skipped`, and the unreadable files. */
void wo_rank_list_append_warnings(GString *text, const WoRanks *ranks, guint32 skipped);
