/* The highest points of a run by phase and by stream, in requested bytes. */
#pragma once

#include "query/wo-attribute-keys.h"

typedef struct {
  guint32 key; /* as in WoAttributeKeys */
  gint64 bytes;
  WoMoment moment; /* the first with so many */
} WoPeak;

typedef WO_VECTOR(WoPeak) WoPeakVector;

/* Appends them, the highest first. For WO_BY_PHASE a peak is all that is in use while the phase
 * runs, and for WO_BY_STREAM what is in use on the stream. So neither kind adds up to a total. */
void wo_peaks_find(const WoFacts *facts, WoAttributeId attribute, WoPeakVector *peaks);
