/* The account of a snapshot: its OOMs, its leaks, and what held the memory. */
#pragma once

#include "diagnose/wo-analysis.h"
#include "explain/wo-ranks.h"
#include "read/code/wo-source-files.h"

typedef struct {
  const WoSnapshot *snapshot;
  const GPtrArray *analyses; /* WoAnalysis, one for each device to report on */
  const WoRanks *ranks;      /* the folder that the snapshot was chosen from, or NULL */
  gboolean is_verbose;       /* the text has the evidence too, and not only the answer */
  gboolean has_color;
  WoSourceFiles *sources; /* for the text of the lines in tables, or NULL for none */
} WoExplanation;

char *wo_explanation_to_text(const WoExplanation *self);
/* The answer, and then the verbose text as a block of code. It is for sharing, so it quotes only
 * what the recording has, and nothing from files on this machine. */
char *wo_explanation_to_markdown(const WoExplanation *self);
char *wo_explanation_to_json(const WoExplanation *self);
