/* The single blocks that are alive at one moment, the largest first. */
#pragma once

#include "infer/wo-facts.h"

/* Blocks past the first `max_rows` share one row, so that the table still adds up. */
char *wo_block_list_to_text(const WoFacts *facts, WoMoment moment, gsize max_rows);
char *wo_block_list_to_json(const WoFacts *facts, WoMoment moment);
char *wo_block_list_to_csv(const WoFacts *facts, WoMoment moment);
