/* A folder's snapshots by peak, and what comparing them has found. */
#pragma once

#include "base/wo-json.h"
#include "explain/wo-document.h"
#include "explain/wo-ranks.h"

char *wo_rank_list_to_text(const WoRanks *ranks);
char *wo_rank_list_to_json(const WoRanks *ranks);
/* Adds the same members to the open object. */
void wo_rank_list_add(JsonBuilder *builder, const WoRanks *ranks);
/* The serious warnings of every rank but the one at index `skipped`, and the unreadable files. */
void wo_rank_list_append_warnings(GString *text, const WoRanks *ranks, guint32 skipped);

/* Of the chosen rank's documents, most urgent first, the one whose fixes vie with the findings'.
 * NULL if there is none. */
const WoDocument *wo_rank_list_find_document(const WoRanks *ranks, const GPtrArray *sorted);
/* These add to an open array, in the form that a file's findings and fixes have. */
void wo_rank_list_add_findings(JsonBuilder *builder, const WoRanks *ranks);
void wo_rank_list_add_fix(JsonBuilder *builder, const WoRanks *ranks, const WoRankFinding *finding);
