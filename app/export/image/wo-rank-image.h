/* The picture of a folder: its answer above the timeline of its ranks. */
#pragma once

#include "plot/wo-rank-plot.h"

/* `chosen` is the analysis of the chosen rank, whose trace this replays for the fix. */
void wo_rank_image_draw(const WoRanks *ranks, const WoAnalysis *chosen, WoPen *pen, WoRect bounds);
