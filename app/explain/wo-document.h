/* The explanation of one device. Which things it says, in which words and order, is decided here.
 * The terminal, JSON, the HTML report and the Overview only render it. */
#pragma once

#include "diagnose/wo-fixes.h"
#include "explain/wo-oom-account.h"
#include "explain/wo-verdict.h"
#include "query/wo-peaks.h"

/* What a section is about, so that a renderer can place it or link it to a plot. */
typedef enum {
  WO_SECTION_NOTICES,
  WO_SECTION_REASON,
  WO_SECTION_FIX, /* the first */
  WO_SECTION_OOM,
  WO_SECTION_REQUEST,
  WO_SECTION_ARITHMETIC,
  WO_SECTION_HOLDERS,
  WO_SECTION_IN_USE, /* at the OOM or at the peak */
  WO_SECTION_PINS,
  WO_SECTION_STRANDED,
  WO_SECTION_LEAK,
  WO_SECTION_OTHER_LEAKS,
  WO_SECTION_PEAKS, /* by phase, or by stream */
  WO_SECTION_OTHER_FIXES,
  WO_SECTION_ADVICE,
  WO_SECTION_SAVING,
  WO_SECTION_OOM_COUNTS,
  WO_SECTION_OOM_LIST,
  WO_SECTION_CAVEATS,
} WoSectionTopic;

/* Which of a section's fields it fills, and how they read. */
typedef enum {
  WO_SECTION_AS_PARAGRAPHS, /* `texts` */
  WO_SECTION_AS_LIST,       /* `texts`, as points */
  WO_SECTION_AS_SUM,        /* `rows`: a label, then its value */
  WO_SECTION_AS_AMOUNTS,    /* `rows`: a value, then its label */
  WO_SECTION_AS_SITES,      /* `sites`, `modules` if any, and `roles` where it has a total */
} WoSectionForm;

typedef struct {
  WoSectionTopic topic;
  WoSectionForm form;
  char *heading;      /* or NULL */
  gboolean is_detail; /* it is left out without WO_DOCUMENT_DETAILS */

  GPtrArray *texts;
  WoRowVector rows;
  const WoGroups *sites;
  const WoGroups *modules;
  gsize max_sites; /* how many a short account names */
  WoRoleTotals roles;

  WoMoment moment;    /* that it tells of, where there is one */
  const WoLeak *leak; /* of WO_SECTION_LEAK */
  gsize n_holders; /* the first so many texts of WO_SECTION_HOLDERS are on the analysis's holders */
} WoSection;

typedef enum {
  WO_DOCUMENT_REPLAYS = 1 << 0, /* looks for fixes and an allocator setting, which takes long */
  WO_DOCUMENT_DETAILS = 1 << 1, /* has the sections that are details, and the peak */
} WoDocumentOptions;

typedef struct {
  const WoAnalysis *analysis;
  WoRunOutcome outcome;
  char *headline;
  WoFindings *findings;
  WO_VECTOR(WoSection) sections; /* in the order to read them; none is empty */

  /* What the sections are made of. Each may be NULL. */
  WoOomAccount *main_oom;
  const WoRecommendation *recommendation;
  WoFixes *fixes;
  WoGroups *peak;
  WoGroups *peak_modules;
  WoRoleTotals peak_roles;
  WoPeakVector phase_peaks;
  WoPeakVector stream_peaks;
  GPtrArray *caveats; /* never NULL: all that qualifies the device's answer, warnings included */
} WoDocument;

/* The analysis must outlive it. */
WoDocument *wo_document_new(const WoAnalysis *analysis, WoDocumentOptions options);
void wo_document_free(WoDocument *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoDocument, wo_document_free)

/* The first section on the topic, or NULL. */
const WoSection *wo_document_find(const WoDocument *self, WoSectionTopic topic);
/* Whether a section belongs to the answer that fits on a screen, or only to its evidence. */
gboolean wo_document_needs_for_answer(const WoDocument *self, const WoSection *section);
/* Puts the most urgent device first. */
void wo_documents_sort(GPtrArray *documents);
