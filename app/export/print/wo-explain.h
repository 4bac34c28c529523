/* The account of a snapshot: its OOMs, its leaks, and what held the memory. */
#pragma once

#include "diagnose/wo-analysis.h"
#include "explain/wo-ranks.h"

typedef struct {
  const WoSnapshot *snapshot;
  const GPtrArray *analyses; /* WoAnalysis, one for each device to report on */
  const WoRanks *ranks;      /* the folder that the snapshot was chosen from, or NULL */
} WoExplanation;

char *wo_explanation_to_text(const WoExplanation *self);
char *wo_explanation_to_json(const WoExplanation *self);
