/* Reads back what `whyoom export` puts under the key "whyoom" of the whole snapshot. Facts only
 * describe, so whatever is odd is passed over. */
#pragma once

#include "model/wo-snapshot.h"
#include "read/snapshot/wo-parsed.h"

void wo_exported_facts_import(WoParsed *parsed, WoValue dict, WoSnapshot *snapshot);
