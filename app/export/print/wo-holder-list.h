/* Who holds each device's memory, for the terminal and as JSON. */
#pragma once

#include "base/wo-json.h"
#include "diagnose/wo-holder-ranking.h"

/* Adds an object for each holder to the array that is open. */
void wo_holder_list_add(JsonBuilder *builder, const WoDevice *device,
                        const WoHolderRanking *ranking);
void wo_holder_list_append(GString *text, const WoDevice *device, const WoHolderRanking *ranking);
