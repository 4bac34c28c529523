/* How the blocks of one recording follow the batch and the length of the model's inputs. */
#pragma once

#include "model/wo-snapshot.h"
#include "predict/wo-edited-trace.h"

typedef struct {
  gint64 batch;
  gint64 length; /* 0 for inputs without one, such as images */
} WoInputSize;

/* From its moment on, the model was called with inputs of this size. */
typedef struct {
  WoMoment moment;
  WoInputSize size;   /* a step of decoding has the prompt's length */
  gboolean is_decode; /* of one token */
  const WoInput *tensor;
} WoModelCall;

typedef struct {
  WO_VECTOR(WoModelCall) calls; /* empty where the file has no inputs */
  /* The one that `--batch` and `--length` are about: the failed one, else the largest that trains.
   */
  guint32 main_call;
  gboolean has_unsure_lengths;
} WoScaling;

/* Also gives each block its rule. */
void wo_scaling_init(WoScaling *self, WoEditedTrace *trace);
void wo_scaling_clear(WoScaling *self);

/* All zeros where it is not known. */
WoInputSize wo_scaling_get_recorded(const WoScaling *self);
/* Gives the block the inputs of that call, in place of its own. */
void wo_scaling_move_block(const WoScaling *self, WoEditedBlock *block, guint32 call);
/* A 0 in `wanted` leaves that as recorded. A call with another batch than the main one keeps it. */
void wo_scaling_apply(const WoScaling *self, WoEditedTrace *trace, WoInputSize wanted,
                      gboolean counts_unsure);
