/* The sites that hold memory at one moment, and the pieces of that which other reports share. */
#pragma once

#include "base/wo-json.h"
#include "diagnose/wo-analysis.h"
#include "model/wo-snapshot.h"
#include "query/wo-query.h"

/* Sites past the first `max_rows` share one row, so that the table still adds up. */
char *wo_top_to_text(const WoAnalysis *analysis, const WoGroups *blame, gsize max_rows);
char *wo_top_to_json(const WoSnapshot *snapshot, const WoAnalysis *analysis, const WoGroups *blame);
char *wo_top_to_csv(const WoSites *sites, const WoGroups *blame);

void wo_top_append_sites(GString *text, const WoSites *sites, const WoGroups *blame,
                         gsize max_rows);
/* Appends nothing when no role is known. */
void wo_top_append_roles(GString *text, const WoAnalysis *analysis, const WoRoleTotals *roles);

/* These add members to the open object. */
void wo_top_add_device(JsonBuilder *builder, const WoDevice *device);
/* "event": the one that led to the moment; null for the state before the trace. */
void wo_top_add_event(JsonBuilder *builder, WoMoment moment);
void wo_top_add_site(JsonBuilder *builder, const WoSite *site);
void wo_top_add_groups(JsonBuilder *builder, const char *key, const WoSites *sites,
                       const WoGroups *blame, gsize max_rows);
void wo_top_add_roles(JsonBuilder *builder, const WoAnalysis *analysis, const WoRoleTotals *roles);
