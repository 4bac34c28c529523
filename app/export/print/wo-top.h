/* What holds memory at one moment, by site or by other attributes, and the pieces of that which
 * other reports share. */
#pragma once

#include "base/wo-json.h"
#include "diagnose/wo-analysis.h"
#include "model/wo-snapshot.h"
#include "query/wo-query.h"
#include "read/code/wo-source-files.h"

/* In each list, groups past the first `max_rows` share one row, so that the table still adds up. */
char *wo_top_to_text(const WoAnalysis *analysis, const WoQuery *query, const WoGroups *groups,
                     gsize max_rows);
char *wo_top_to_json(const WoAnalysis *analysis, const WoQuery *query, const WoGroups *groups);
/* A row for each innermost group. */
char *wo_top_to_csv(const WoFacts *facts, const WoQuery *query, const WoGroups *groups);

/* "GPU 0 after event 12: 4 MiB requested" */
void wo_top_append_heading(GString *text, const WoDevice *device, WoMoment moment, gint64 bytes);
/* With `sources`, which may be NULL, each site has the text of its line under it. */
void wo_top_append_groups(GString *text, const WoFacts *facts, const WoGroups *groups,
                          gsize max_rows, WoSourceFiles *sources);
/* Appends nothing when no role is known. */
void wo_top_append_roles(GString *text, const WoAnalysis *analysis, const WoRoleTotals *roles);

/* These add members to the open object. */
void wo_top_add_device(JsonBuilder *builder, const WoDevice *device);
/* "event": the one that led to the moment; null for the state before the trace. */
void wo_top_add_event(JsonBuilder *builder, WoMoment moment);
void wo_top_add_site(JsonBuilder *builder, const WoSite *site);
/* `groups` may be NULL, for none. */
void wo_top_add_groups(JsonBuilder *builder, const char *key, const WoFacts *facts,
                       const WoGroups *groups, gsize max_rows);
void wo_top_add_roles(JsonBuilder *builder, const WoAnalysis *analysis, const WoRoleTotals *roles);

#define WO_TOP_SITE_COLUMNS                                                                        \
  "file,line,function,site_kind,label,library_file,library_line,library_function"
/* Those columns, each after a comma. */
void wo_top_append_site_cells(GString *csv, const WoSite *site);
