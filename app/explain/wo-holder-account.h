/* The words on who holds the memory. Free each result with g_free(), or an array with
 * g_ptr_array_unref(). */
#pragma once

#include "diagnose/wo-holder-ranking.h"

/* As wo_holder_describe(), for one that has a path. */
char *wo_holder_name_in_sentence(const WoHolder *holder, const WoSymbols *symbols);
/* "Who held the memory when it ran out" */
char *wo_holders_heading(const WoHolderSearch *search);
/* "statistics (train.py, global): 160 tensors, 640 MiB, growing by 16 MiB a step" */
char *wo_holder_line(const WoRankedHolder *entry, const WoSymbols *symbols);
/* Such a line for each of the first few, and one for the rest. */
GPtrArray *wo_holders_list(const WoHolderRanking *ranking, const WoSymbols *symbols, gsize limit);
/* What the search could not see, or NULL. Not to be freed. */
const char *wo_holders_caveat(const WoHolderSearch *search);

/* How to make it let go; NULL for one that holds its memory rightly. */
char *wo_holder_advice(const WoHolder *holder, const WoSymbols *symbols);
/* Its last sentence, on the others that keep the same tensors. NULL where they keep few. */
char *wo_holder_advice_on_sharers(const WoHolder *holder, const WoSymbols *symbols);
