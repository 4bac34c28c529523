/* A trace as a list of blocks with sizes and lifetimes, which can be edited and then replayed. */
#pragma once

#include "infer/wo-facts.h"
#include "predict/wo-replay-input.h"

#include <math.h>

/* A moment, or a place between two. Those of a step that the job never finished lie past the end.
 */
typedef double WoPlace;

#define WO_PLACE_NEVER ((WoPlace)INFINITY)

/* How a block's size follows the model's inputs. */
typedef struct {
  guint32 call;      /* whose inputs it has, in a WoScaling */
  gint32 lengths[2]; /* its dimensions that move with the length, or 0 */
  guint8 has_batch : 1;
  guint8 second_is_unsure : 1; /* that dimension may be a width that happens to equal the length */
  guint8 is_like_weight : 1;   /* a cast or a gradient of its module's parameter */
} WoSizeRule;

typedef struct {
  WoPlace birth;
  WoPlace release;
  gint64 size;        /* 0 once it has been removed */
  guint32 allocation; /* that it is, or is modelled on; WO_NONE if there is none */
  WoStackId stack;
  WoContextId context;
  guint32 repeat; /* tells apart the copies of one layer or step */
  WoSizeRule rule;
  guint8 role;
  guint8 phase;
  guint8 side_stream; /* from 1, one that the recorded job does not have */
} WoEditedBlock;

typedef struct {
  const WoFacts *facts;
  WO_VECTOR(WoEditedBlock) blocks; /* by birth, after wo_edited_trace_tidy() */
  WoMoment start;                  /* the older blocks that were alive then come first */
  WoPlace end;
  guint32 n_repeats;
} WoEditedTrace;

/* Of the moments after `start`, up to `end`. If an OOM led to `end`, its request is the last block.
 */
void wo_edited_trace_init(WoEditedTrace *self, const WoFacts *facts, WoMoment start, WoMoment end);
void wo_edited_trace_init_copy(WoEditedTrace *self, const WoEditedTrace *source);
void wo_edited_trace_clear(WoEditedTrace *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoEditedTrace, wo_edited_trace_clear)

/* Drops the removed blocks, and sorts those that were added into place. */
void wo_edited_trace_tidy(WoEditedTrace *self);
/* The number of blocks that are born before that place. */
gsize wo_edited_trace_count_before(const WoEditedTrace *self, WoPlace place);
/* Where a block that the graph kept would have been freed without one: after the next two that are
 * not much smaller. If there are fewer before the block `end`, the answer is `otherwise`. */
WoPlace wo_edited_trace_guess_release(const WoEditedTrace *self, gsize index, gsize end,
                                      WoPlace otherwise);
/* The blocks with which the model begins a pass: each like its first, after others came between. */
GArray *wo_edited_trace_list_passes(const WoEditedTrace *self);
gboolean wo_edited_trace_has_phase(const WoEditedTrace *self, WoPhase phase);
/* Adds a block that no allocation stands for, on the default stream. */
void wo_edited_trace_add(WoEditedTrace *self, gint64 size, WoPlace birth, WoPlace release,
                         WoRole role, WoPhase phase);

/* `recorded` has the job's own pools, and its calls of empty_cache(). */
WoReplayInput *wo_edited_trace_to_input(const WoEditedTrace *self, const WoReplayInput *recorded);

/* The length of "model.layers.3" in "model.layers.3.mlp", or 0 for a path without a number. */
gsize wo_module_path_measure_layer(const char *path);

#define WO_FOR_EACH_BLOCK(block, trace)                                                            \
  for (WoEditedBlock *block = (trace)->blocks.data;                                                \
       block != NULL && block < (trace)->blocks.data + (trace)->blocks.len; block++)

static inline const WoSymbols *wo_edited_trace_get_symbols(const WoEditedTrace *self)
{
  return self->facts->sites->device->symbols;
}

static inline const WoContext *wo_edited_trace_context_of(const WoEditedTrace *self,
                                                          const WoEditedBlock *block)
{
  return wo_symbols_context(wo_edited_trace_get_symbols(self), block->context);
}

static inline const char *wo_edited_trace_text(const WoEditedTrace *self, WoStringId id)
{
  return wo_symbols_text(wo_edited_trace_get_symbols(self), id);
}

/* In a model, with or without a graph. */
static inline gboolean wo_edited_block_is_forward(const WoEditedBlock *self)
{
  return self->phase == WO_PHASE_FORWARD ||
         (self->phase >= WO_PHASE_EVALUATION && self->phase <= WO_PHASE_DECODE);
}

/* It is made once, and not in each step. */
static inline gboolean wo_edited_block_is_lasting(const WoEditedBlock *self)
{
  return self->role <= WO_ROLE_BUFFER || self->role == WO_ROLE_OPTIMIZER_STATE ||
         (self->role == WO_ROLE_WORKSPACE && self->release == WO_PLACE_NEVER);
}
