/* One device while its part of the report's data is written. The files that write a part share
 * this, and each adds members to the JSON object that is open. */
#pragma once

#include "export/html/wo-report-symbols.h"
#include "export/image/wo-image.h"

/* A moment whose segments are in the report. */
typedef struct {
  WoMoment moment;
  char *label;
} WoReportMoment;

typedef struct {
  JsonBuilder *builder;
  WoReportSymbols *symbols;
  const WoImage *image;
  WoScene *scene;
  const WoDevice *device;
  guint32 budget; /* the most allocations to list; every other limit follows from it */
  WO_VECTOR(WoReportMoment) moments;
  gsize n_holders;             /* that the explanation names */
  WoIndexVector colorings;     /* the attributes on offer */
  guint32 *leaf_of_allocation; /* see wo-report-leaves.h */
  WoIndexVector kept;          /* ascending moments; see wo-report-bundles.h */
  guint32 spent_on_bundles;    /* of the budget */
  guint32 *row_of_allocation;  /* WO_NONE for one that is not listed */
  GPtrArray *omissions;        /* sentences on what was summarised */
  guint n_summarised_maps;
} WoReportDevice;

void wo_report_device_clear(WoReportDevice *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoReportDevice, wo_report_device_clear)

/* Whether only some of the allocations are listed. */
gboolean wo_report_is_excerpt(const WoReportDevice *self);
/* Whether the page opens on this device. Only that one has a highlight, a selection or a period. */
gboolean wo_report_is_opening(const WoReportDevice *self);
/* A byte for each allocation, or NULL. */
const guint8 *wo_report_get_highlight(const WoReportDevice *self);
/* Both ends are 0 where there is none. */
WoMomentRange wo_report_get_period(const WoReportDevice *self);
WoAxis wo_report_get_axis(const WoReportDevice *self);

/* The most blocks or segments to list for one moment. */
guint32 wo_report_moment_budget(const WoReportDevice *self);

/* An array of them, made printable. */
void wo_report_add_sentences(JsonBuilder *builder, const char *key, const GPtrArray *sentences);
/* A formatted string. */
void wo_report_add_text(JsonBuilder *builder, const char *key, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
