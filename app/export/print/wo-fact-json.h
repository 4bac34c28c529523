/* Facts as members of an open JSON object, under the same keys in every command. */
#pragma once

#include "base/wo-json.h"
#include "query/wo-peaks.h"
#include "query/wo-query.h"

/* "library_file", "library_line" and "library_function". */
void wo_fact_json_add_library_line(JsonBuilder *builder, const WoSite *site);
/* "source" and "library_source": the text of the site's two lines. */
void wo_fact_json_add_source(JsonBuilder *builder, const WoSymbols *symbols, const WoSite *site);
/* Every fact, null where it is not known, and "inferred": the keys of those that are. */
void wo_fact_json_add_subject(JsonBuilder *builder, const WoSubject *subject);
/* "by", "value" and "label", and the value again under the attribute's name. Not for sites. */
void wo_fact_json_add_key(JsonBuilder *builder, const WoFacts *facts, WoAttributeId attribute,
                          guint32 key);
void wo_fact_json_add_peaks(JsonBuilder *builder, const char *key, const WoFacts *facts,
                            WoAttributeId attribute, const WoPeakVector *peaks);
/* "inputs": each change of what the model is called with, or only the latest of very many. */
void wo_fact_json_add_inputs(JsonBuilder *builder, const WoFacts *facts);
