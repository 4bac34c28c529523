/* Seeded random traces from a slow, plain imitation of PyTorch's caching allocator. */
#pragma once

#include "model/wo-snapshot.h"

typedef struct {
  guint32 seed;
  guint n_steps;          /* a step is one to a few events; meant for up to some 10,000 */
  guint n_streams;        /* 0 counts as 1 */
  gboolean pending_frees; /* some frees complete later, or never */
  gboolean expandable;
  gboolean private_pools;
  gboolean omit_event_pools; /* as in older PyTorch, only final segments state their pool */
  gint64 max_split_size;     /* 0: unlimited */
  double cut;                /* the fraction of the events that a wrapped ring has lost */
} WoTestRecipe;

/* What the allocator really did, in the moments of the trace after its cut. */
typedef struct {
  /* In order of birth, without those that died before the cut. */
  WoExtentVector allocations;
  WO_VECTOR(gint64) reserved; /* one for each moment */
} WoTestTruth;

void wo_test_truth_clear(WoTestTruth *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoTestTruth, wo_test_truth_clear)

/* A recipe of a few hundred steps whose every feature is on or off by chance. */
WoTestRecipe wo_test_random_recipe(guint32 seed);
/* A finished snapshot with one GPU. `truth` is empty or NULL. */
WoSnapshot *wo_test_random_snapshot(const WoTestRecipe *recipe, WoTestTruth *truth);
