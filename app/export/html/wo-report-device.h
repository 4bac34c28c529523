/* The parts of the report's data. Each adds members to the JSON object that is open. */
#pragma once

#include "export/html/wo-packed-table.h"
#include "export/image/wo-image.h"

/* wo-report-symbols.c: texts, stacks, contexts and sites, numbered as they are first used. */
typedef struct WoReportSymbols WoReportSymbols;

WoReportSymbols *wo_report_symbols_new(const WoSites *any_sites);
void wo_report_symbols_free(WoReportSymbols *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoReportSymbols, wo_report_symbols_free)

guint32 wo_report_symbols_text(WoReportSymbols *self, const char *text);
guint32 wo_report_symbols_stack(WoReportSymbols *self, WoStackId stack);
guint32 wo_report_symbols_context(WoReportSymbols *self, WoContextId context);
guint32 wo_report_symbols_site(WoReportSymbols *self, const WoSite *site);
void wo_report_symbols_finish(WoReportSymbols *self, JsonBuilder *builder);

/* A moment whose segments and blame are in the report. */
typedef struct {
  WoMoment moment;
  char *label;
} WoReportMoment;

/* One device while its part is written. */
typedef struct {
  JsonBuilder *builder;
  WoReportSymbols *symbols;
  const WoImage *image;
  WoScene *scene;
  const WoDevice *device;
  guint32 budget; /* the most allocations to list; every other limit follows from it */
  WO_VECTOR(WoReportMoment) stops;
  guint32 *row_of_allocation; /* WO_NONE for one that is not listed */
  GPtrArray *omissions;       /* sentences on what was summarised */
} WoReportDevice;

/* The most blocks or segments to list for one stop. */
static inline guint32 wo_report_moment_budget(const WoReportDevice *self)
{
  return self->budget / 2 / (guint32)self->stops.len + 1;
}

/* wo-report-moments.c. Choosing comes first, and adding after the timelines. */
void wo_report_choose_moments(WoReportDevice *self);
void wo_report_add_moments(WoReportDevice *self);
/* wo-report-map.c */
void wo_report_add_map(WoReportDevice *self, const WoReportMoment *stop);
/* wo-report-extents.c */
void wo_report_add_extents(WoReportDevice *self);
/* wo-report-series.c */
void wo_report_add_series(WoReportDevice *self);
/* wo-report-overview.c */
void wo_report_add_overview(WoReportDevice *self);
void wo_report_add_sentences(JsonBuilder *builder, const char *key, const GPtrArray *sentences);
/* wo-report-theme.c: the translated words and both themes. */
void wo_report_add_theme(JsonBuilder *builder);

/* wo-report-page.c: the page around the data. `plain_text` is for readers without JavaScript. */
GString *wo_report_assemble(const char *json, const char *plain_text);
