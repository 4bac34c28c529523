/* The figures of a prediction that take dozens of replays each, and so come after its line. */
#pragma once

#include "plot/trace/wo-prediction.h"

/* What one remedy takes off the peak of allocated memory, with everything else as chosen. */
typedef struct {
  gint64 bytes;
  gboolean is_estimate;
} WoSaving;

typedef struct {
  WoPrediction *prediction;
  gint64 need;                 /* see wo_forecaster_find_need() */
  gint64 largest_batch;        /* see WoRemedy */
  WO_VECTOR(WoSaving) savings; /* one for each of the study's remedies */
} WoOutlook;

WoOutlook *wo_outlook_new(WoPrediction *prediction);
void wo_outlook_free(WoOutlook *self);

/* Where a slider of batches should end, so that it holds all that is worth trying. It changes as
 * seldom as it can, since that moves the slider's knob. */
gint64 wo_outlook_get_batch_range(const WoOutlook *self);
