/* The report's texts, stacks, contexts and sites, numbered as they are first used. */
#pragma once

#include "base/wo-json.h"
#include "infer/wo-facts.h"

typedef struct WoReportSymbols WoReportSymbols;

WoReportSymbols *wo_report_symbols_new(const WoSites *any_sites);
void wo_report_symbols_free(WoReportSymbols *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoReportSymbols, wo_report_symbols_free)

guint32 wo_report_symbols_text(WoReportSymbols *self, const char *text);
guint32 wo_report_symbols_stack(WoReportSymbols *self, WoStackId stack);
/* A context has a column for each attribute of contexts, under the attribute's name. */
guint32 wo_report_symbols_context(WoReportSymbols *self, const WoSubject *subject);
guint32 wo_report_symbols_site(WoReportSymbols *self, const WoSites *sites, WoSiteId id);
/* Adds the tables to the JSON object that is open. */
void wo_report_symbols_finish(WoReportSymbols *self, JsonBuilder *builder);
