/* What a whole step of the job would need after changes to the job: its trace, completed after an
 * OOM, is edited and then replayed through the allocator model. */
#pragma once

#include "predict/wo-alignment.h"
#include "predict/wo-completion.h"
#include "predict/wo-optimizer-model.h"
#include "predict/wo-whatif.h"

#define WO_MAX_KNOB ((gint64)1 << 24)

typedef enum {
  WO_CHANGE_BATCH,
  WO_CHANGE_LENGTH,
  WO_CHANGE_DROP,
  WO_CHANGE_OPTIMIZER,
  WO_CHANGE_BF16,
  WO_CHANGE_SDPA,
  WO_CHANGE_AUTOCAST,
  WO_CHANGE_LOSS_CHUNKS,
  WO_CHANGE_NO_GRAD,
  WO_CHANGE_CHECKPOINT,
  WO_CHANGE_SHARD,
  WO_N_CHANGES,
} WoChangeKind;

/* All zeros changes nothing. It only borrows what it points to. */
typedef struct {
  gint64 batch;
  gint64 length;
  gint64 knob;            /* of wo_forecaster_align() */
  const char *checkpoint; /* a pattern of modules */
  WoOptimizer optimizer;
  gboolean uses_bf16;
  gboolean uses_autocast;
  gboolean uses_sdpa;
  gboolean has_no_grad;
  gint64 n_loss_chunks;
  gint64 n_shards;
  const char *drop;        /* a holder's path */
  const WoAllocConf *conf; /* NULL for the recorded settings */
  gint64 set_aside;        /* bytes of the capacity that the step may not use */
} WoJobChanges;

gboolean wo_job_changes_have(const WoJobChanges *self, WoChangeKind kind);
/* Turns on the remedies and sizes that `others` have. */
void wo_job_changes_add(WoJobChanges *self, const WoJobChanges *others);
/* Whether there is more to them than allocator settings. */
gboolean wo_job_changes_edit_trace(const WoJobChanges *self);

typedef enum {
  WO_FIT_YES, /* the whole step does */
  WO_FIT_NO,
  WO_FIT_FOR_NOW, /* it does, but a leak goes on */
  WO_FIT_UNKNOWN, /* what is known of the step does, or it depends on what cannot be told */
} WoFit;

typedef struct {
  gint64 peak_allocated;
  gint64 peak_reserved; /* within the capacity if it fits, and else with all the room it wants */
  /* Where a dimension is ambiguous, the figures above are the higher reading and these the lower.
   */
  gint64 low_allocated;
  gint64 low_reserved;
  WoFit fit;
  gboolean is_estimate; /* else only sizes and lifetimes that the recording shows were replayed */
  guint without_effect; /* a bit for each WoChangeKind that found nothing to change */
} WoForecast;

/* Once made and aligned it never changes, so any thread may use it. */
typedef struct {
  const WoWhatIf *whatif; /* has the capacity */
  WoEditedTrace trace;
  WoScaling scaling;
  WoCompletion completion;
  gboolean has_fatal_leak;   /* for the caller to set: a leak has filled the device */
  WoAlignment *alignment;    /* or NULL */
  WoChangeKind aligned_kind; /* the batch or the length; WO_N_CHANGES for any other knob */
} WoForecaster;

/* Both arguments must outlive it. Of a long trace it takes the steps before the peak or the OOM. */
WoForecaster *wo_forecaster_new(const WoFacts *facts, const WoWhatIf *whatif);
void wo_forecaster_free(WoForecaster *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoForecaster, wo_forecaster_free)

/* Learns from a recording of the same job how each block follows a knob, for `changes.knob`. */
void wo_forecaster_align(WoForecaster *self, gint64 value, const WoForecaster *other,
                         gint64 other_value);
/* The same where the knob is the batch or the length. Returns FALSE unless just one differs. */
gboolean wo_forecaster_align_inputs(WoForecaster *self, const WoForecaster *other);

/* Fills `reserved`, an empty series over the device's moments, unless it is NULL. What lies past
 * the trace's end shows at its last moment. */
WoForecast wo_forecaster_run(const WoForecaster *self, const WoJobChanges *changes,
                             WoSeries *reserved);
/* The least memory in which the step runs. This takes dozens of replays. */
gint64 wo_forecaster_find_need(const WoForecaster *self, const WoJobChanges *changes);

static inline gboolean wo_forecaster_keeps_leaking(const WoForecaster *self,
                                                   const WoJobChanges *changes)
{
  return self->has_fatal_leak && changes->drop == NULL;
}

typedef enum {
  WO_KNOB_BATCH,
  WO_KNOB_ALIGNED,
} WoKnob;

/* The largest value, up to WO_MAX_KNOB, at which what is known of the step fits; 0 if none does. */
gint64 wo_forecaster_find_largest(const WoForecaster *self, const WoJobChanges *changes,
                                  WoKnob knob);
