/* What one short run shows of a value of the knob, and what two of them predict for others. */
#pragma once

#include "diagnose/wo-analysis.h"
#include "jobs/fit/wo-short-run.h"
#include "predict/wo-forecast.h"

typedef enum {
  WO_PROBE_FITS,
  WO_PROBE_TOO_LARGE, /* it ran, but a replay fails in later steps or in the smaller card */
  WO_PROBE_OOM,       /* also one that the job caught */
  WO_PROBE_FAILED,    /* for another reason */
  WO_PROBE_NO_GPU,
} WoProbeResult;

/* Of the GPU that has the least room. */
typedef struct {
  gint64 peak_allocated;
  gint64 peak_reserved;
  gint64 need;     /* the least memory that it would run in; the cache takes more if it can */
  gint64 capacity; /* what PyTorch can use */
} WoUsage;

/* One GPU, as one process used it. */
typedef struct {
  WoAnalysis *analysis;
  WoWhatIf *whatif; /* in the card that was asked for, or the one at hand if that is smaller */
  WoForecaster *forecaster;
} WoProbePart;

typedef struct {
  gint64 value;
  WoShortRun run;
  WO_VECTOR(WoProbePart) parts;
  WoProbeResult result;
  WoUsage usage;
  double load;             /* the least memory that it would run in, as a share of the capacity */
  gboolean is_lower_bound; /* the load, since the OOM hid a part of the step */
  gboolean card_is_larger; /* than the one at hand */
  gint64 all_allocated;    /* the sum of the parts' peaks */
  gint64 n_allocations;
} WoProbe;

/* Takes what `run` holds. `card` is the size of a whole card, or 0 for the one at hand. */
WoProbe *wo_probe_new(gint64 value, WoShortRun *run, gint64 card, GCancellable *cancellable);
void wo_probe_free(WoProbe *self);

/* The exception that ended the job, or NULL. */
char *wo_probe_describe_exception(const WoProbe *self);

typedef struct {
  gint64 value;
  double coarseness; /* see wo_alignment_get_coarseness() */
} WoProbeForecast;

/* The largest value that `self`, scaled as it differs from `smaller`, says will fit a card of that
 * size, or else its own capacity. Returns FALSE if the two do not align. */
gboolean wo_probe_forecast(const WoProbe *self, const WoProbe *smaller, gint64 card,
                           WoProbeForecast *forecast);
/* After wo_probe_forecast(), the figures at any value. */
WoUsage wo_probe_predict_usage(const WoProbe *self, gint64 value, gint64 card);
/* What PyTorch could use of a card of that size, on the first GPU. */
gint64 wo_probe_get_room(const WoProbe *self, gint64 card);
