/* The words on one out-of-memory event. */
#pragma once

#include "diagnose/wo-diagnosis.h"

/* One line of the arithmetic, or of another short table. */
typedef struct {
  char *label;
  WoLabel value;
  gboolean is_part; /* of the nearest row above it that is none */
  WoMoment moment;  /* that it tells of, where it has one of its own */
  gint64 bytes;     /* in the arithmetic, what `value` says */
} WoRow;

typedef WO_VECTOR(WoRow) WoRowVector;

void wo_rows_clear(WoRowVector *rows);

typedef struct {
  WoDiagnosis *diagnosis;
  char *headline;
  char *paragraph; /* what was asked for and where, and why it did not fit */
  WoRowVector arithmetic;
  GPtrArray *advice;  /* sentences, the most promising first; none names an allocator setting */
  GPtrArray *caveats; /* sentences on this event alone */
} WoOomAccount;

/* Of `analysis->ooms.data[index]`. The cost follows the number of live allocations. */
WoOomAccount *wo_oom_account_new(const WoAnalysis *analysis, guint32 index);
void wo_oom_account_free(WoOomAccount *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoOomAccount, wo_oom_account_free)

/* The headline alone, which is cheap. Free with g_free(). */
char *wo_oom_headline(const WoAnalysis *analysis, guint32 index);
/* "Oversized request" */
const char *wo_cause_label(WoCauseKind kind);
