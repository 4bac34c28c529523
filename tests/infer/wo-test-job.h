/* A job on one GPU, written as a C function, and tests of the value at which its analysis flips.
 * Stacks are written as for wo_test_stack(), or NULL for none. */
#pragma once

#include "diagnose/wo-analysis.h"
#include "model/wo-snapshot.h"

#define WO_TEST_MODULE_CALL "site-packages/torch/nn/modules/module.py:1:_call_impl"
#define WO_TEST_FORWARD "model.py:1:forward;" WO_TEST_MODULE_CALL
#define WO_TEST_SETUP "/torch/nn/modules/linear.py:1:__init__"
#define WO_TEST_OPTIMIZER "/torch/optim/adam.py:1:step"

typedef struct {
  WoSnapshot *snapshot;
  WoDevice *device;
  WoBlockVector blocks; /* a freed one has no size */
  guint64 next_address;
  gint64 capacity; /* as from --capacity */
  WoAnalysis *analysis;
} WoTestJob;

/* Later blocks go into this segment. Without one, a very large one is made. */
void wo_test_job_reserve(WoTestJob *self, gint64 size, guint64 pool);
/* Returns the block's number, counted from 0. */
guint wo_test_job_allocate(WoTestJob *self, gint64 size, const char *stack);
void wo_test_job_free(WoTestJob *self, guint block);
/* Allocates and frees a block, `count` times. */
void wo_test_job_scratch(WoTestJob *self, int count, gint64 size, const char *stack);
/* Allocates `count` blocks, and returns the number of the first. */
guint wo_test_job_keep(WoTestJob *self, int count, gint64 size, const char *stack);
void wo_test_job_free_many(WoTestJob *self, guint first, int count);
void wo_test_job_run_out(WoTestJob *self, gint64 request, gint64 device_free, const char *stack);

/* Makes a scratch block inside a `record_function` range. */
void wo_test_job_annotate(WoTestJob *self, const char *name);
/* Marks the end of a step, as the recorder does. */
void wo_test_job_end_step(WoTestJob *self);
/* Notes a search that finds the live blocks of that size in a container. It is a local of
 * `function` in train.py, or a global if that is NULL. */
WoHolder *wo_test_job_search(WoTestJob *self, const char *function, gint64 size);
/* Drops the events so far, as a ring buffer does. */
void wo_test_job_wrap(WoTestJob *self);
/* Declares the events so far to be thinned history. */
void wo_test_job_thin(WoTestJob *self);

/* Ends the job. It owns the result. */
const WoAnalysis *wo_test_job_analyse(WoTestJob *self);

/* `explain --json` reports `rule` for the job that is run with `inside`, and not with `outside`. */
typedef struct {
  const char *rule;
  const char *boundary;
  void (*run)(WoTestJob *job, int value);
  int inside;
  int outside;
} WoTestRule;

/* Adds those tests, and one that the rules are just those in the manual's table for `key`, which is
 * a path such as "leaks[].rule". The last row is empty. */
void wo_test_add_rules(const char *key, const WoTestRule *rules);

/* The same for a threshold that decides something else than a rule. */
typedef struct {
  const char *boundary;
  gboolean (*holds)(WoTestJob *job, int value);
  int inside;
  int outside;
} WoTestThreshold;

void wo_test_add_thresholds(const WoTestThreshold *thresholds);
