#include "predict/wo-replay.h"

#define CALLS_BETWEEN_CANCEL_CHECKS 4096

/* How many calls the search may replay to try the capacities that bisection skipped. On a long
 * trace it may therefore miss a lower one. */
#define EXHAUSTIVE_CALLS 3000000

typedef struct {
  const WoReplayInput *input;
  const WoReplayPlan *plan;
  WoAllocator allocator;
  WoAllocatorBlock **blocks; /* for each slot */
  guint8 *is_waiting;        /* likewise */
  WoOutcome outcome;
  WoSeries *series;
  gint64 allocated;
  gint64 recorded_reserved;
  /* The recorded changes of the call at hand. */
  gsize first_recorded;
  gsize n_recorded;
} Replay;

static const WoRecordedChange *recorded_at(const Replay *self, gsize position)
{
  return &self->input->changes.data[self->first_recorded + position];
}

static void note_reserved(Replay *self, WoMoment moment, gint64 reserved)
{
  self->outcome.peak_reserved = MAX(self->outcome.peak_reserved, reserved);
  if (self->series == NULL)
    return;
  WoMoment latest = self->series->moments.len > 0 ? *wo_vector_last(&self->series->moments) : 0;
  wo_series_set(self->series, MAX(moment, latest), reserved);
}

static void note_taken(Replay *self, const WoAllocatorBlock *block)
{
  self->allocated += block->size;
  self->outcome.peak_allocated = MAX(self->outcome.peak_allocated, self->allocated);
}

/* PyTorch no longer counts a block that waits for another stream. */
static void note_released(Replay *self, guint32 slot)
{
  if (self->blocks[slot] != NULL && !self->is_waiting[slot])
    self->allocated -= self->blocks[slot]->size;
}

static void note_failure(Replay *self, guint32 event, gint64 size)
{
  if (self->outcome.n_failures++ == 0) {
    self->outcome.first_failure = event;
    self->outcome.failed_request = size;
  }
  self->outcome.last_failure = event;
}

/* Segments that these settings could not have made are left out, and their blocks allocated anew.
 * A private pool is kept whole, since the requests that gave it its size are not in the trace. */
static gboolean keeps_start_block(const Replay *self, const WoAllocatorBlock *block)
{
  const WoAllocConf *conf = &self->plan->conf;
  const WoAllocConf *recorded = &self->input->conf;
  return self->input->arenas.data[block->arena].pool != 0 ||
         (conf->settings.expandable_segments == recorded->settings.expandable_segments &&
          wo_alloc_conf_large_segment_size(conf) == wo_alloc_conf_large_segment_size(recorded));
}

static void restore_segments(Replay *self)
{
  WoAllocatorBlock *prev = NULL;
  for (gsize i = 0; i < self->input->start_blocks.len; i++) {
    const WoStartBlock *start = &self->input->start_blocks.data[i];
    if (start->block.state != WO_ALLOCATOR_BLOCK_UNMAPPED)
      self->recorded_reserved += start->block.size;
    if (!keeps_start_block(self, &start->block)) {
      self->outcome.match.departure = self->input->start;
      continue;
    }
    prev =
        wo_allocator_restore(&self->allocator, &start->block, start->starts_segment ? NULL : prev);
    if (prev->state == WO_ALLOCATOR_BLOCK_TAKEN)
      self->blocks[start->slot] = prev;
  }
}

static gboolean restore_start(Replay *self)
{
  WoAllocator *allocator = &self->allocator;
  restore_segments(self);
  if (!wo_allocator_fit(allocator))
    return FALSE;
  for (gsize slot = 0; slot < self->input->start_allocations.len; slot++) {
    const WoStartAllocation *start = &self->input->start_allocations.data[slot];
    if (self->blocks[slot] == NULL)
      self->blocks[slot] = wo_allocator_allocate(allocator, start->arena, start->size);
    if (self->blocks[slot] == NULL)
      return FALSE;
    self->is_waiting[slot] = (guint8)start->is_pending;
    if (start->is_pending)
      wo_allocator_free_later(allocator, &self->blocks[slot]);
    else
      note_taken(self, self->blocks[slot]);
  }
  if (allocator->changes.len > 0)
    self->outcome.match.departure = self->input->start;
  allocator->changes.len = 0;
  return TRUE;
}

/* A capacity that grants all that the driver granted during this call, and nothing more. */
static gint64 capacity_as_recorded(const Replay *self, const WoCall *call)
{
  gboolean was_refused = call->kind == WO_CALL_ATTEMPT;
  gint64 reserved = self->allocator.reserved;
  gint64 granted = 0;
  for (gsize i = 0; i < self->n_recorded; i++) {
    gint64 bytes = recorded_at(self, i)->change.bytes;
    reserved += bytes;
    was_refused |= bytes < 0;
    granted = bytes > 0 ? MAX(granted, reserved) : granted;
  }
  return was_refused ? granted : WO_UNLIMITED;
}

/* Of the first memory that the call reserved after all its releases; 0 if there is none. */
static guint64 address_as_recorded(const Replay *self)
{
  guint64 address = 0;
  for (gsize i = self->n_recorded; i > 0 && recorded_at(self, i - 1)->change.bytes > 0; i--)
    address = recorded_at(self, i - 1)->change.address;
  return address;
}

static WoAllocatorBlock *request(Replay *self, const WoCall *call)
{
  const WoReplayPlan *plan = self->plan;
  WoDriver *driver = &self->allocator.driver;
  gboolean follows_trace = plan->is_check || (plan->order == WO_ORDER_RECORDED &&
                                              self->outcome.match.departure == WO_NONE);
  driver->next_address = follows_trace ? address_as_recorded(self) : 0;
  if (G_UNLIKELY(plan->is_check))
    driver->capacity = capacity_as_recorded(self, call);

  WoAllocatorBlock *block = wo_allocator_allocate(&self->allocator, call->arena, call->size);
  /* A check that has gone astray may need more room than the recording did. */
  if (block == NULL && plan->is_check && call->kind == WO_CALL_ALLOCATE) {
    driver->capacity = WO_UNLIMITED;
    block = wo_allocator_allocate(&self->allocator, call->arena, call->size);
  }
  if (block == NULL)
    note_failure(self, call->event, call->size);
  return block;
}

static void allocate(Replay *self, const WoCall *call)
{
  WoAllocatorBlock *block = request(self, call);
  self->blocks[call->slot] = block;
  if (block == NULL) {
    self->outcome.end = call->event + 1;
    return;
  }
  note_taken(self, block);
  if (self->plan->is_check) {
    WoMatch *match = &self->outcome.match;
    match->n_allocations++;
    match->n_in_place +=
        block->address == wo_device_get_event(self->input->device, call->event).address;
  }
}

static void attempt(Replay *self, const WoCall *call)
{
  WoAllocatorBlock *block = request(self, call);
  if (block != NULL)
    self->outcome.match.departure = MIN(self->outcome.match.departure, call->event);
  else if (self->plan->ends_at_failure)
    self->outcome.end = call->event + 1;
  wo_allocator_free(&self->allocator, &block);
}

static void perform(Replay *self, const WoCall *call)
{
  WoAllocator *allocator = &self->allocator;
  switch (call->kind) {
  case WO_CALL_ALLOCATE:
    allocate(self, call);
    break;
  case WO_CALL_ATTEMPT:
    attempt(self, call);
    break;
  case WO_CALL_FREE:
    note_released(self, call->slot);
    wo_allocator_free(allocator, &self->blocks[call->slot]);
    break;
  case WO_CALL_FREE_LATER:
    note_released(self, call->slot);
    self->is_waiting[call->slot] = TRUE;
    wo_allocator_free_later(allocator, &self->blocks[call->slot]);
    break;
  case WO_CALL_EMPTY_CACHE:
    wo_allocator_empty_cache(allocator);
    break;
  case WO_CALL_RETIRE_POOL:
    wo_allocator_retire_pool(allocator, call->slot);
    break;
  case WO_CALL_RELEASE_POOLS:
    wo_allocator_release_retired_pools(allocator);
    break;
  }
}

/* Pairs the call's changes with the recorded ones, whose events also date them. */
static void compare_changes(Replay *self, guint32 event)
{
  WoAllocator *allocator = &self->allocator;
  WoMatch *match = &self->outcome.match;
  gint64 reserved = allocator->reserved;
  for (gsize i = 0; i < allocator->changes.len; i++)
    reserved -= allocator->changes.data[i].bytes;

  gsize n_matched = 0;
  for (gsize i = 0; i < allocator->changes.len; i++) {
    WoSegmentChange change = allocator->changes.data[i];
    const WoRecordedChange *recorded = i < self->n_recorded ? recorded_at(self, i) : NULL;
    reserved += change.bytes;
    note_reserved(self, (recorded != NULL ? recorded->event : event) + 1, reserved);
    n_matched += recorded != NULL && recorded->change.address == change.address &&
                 recorded->change.bytes == change.bytes;
  }
  for (gsize i = 0; i < self->n_recorded; i++)
    self->recorded_reserved += recorded_at(self, i)->change.bytes;

  match->n_matched += (guint32)n_matched;
  match->n_extra += (guint32)(allocator->changes.len - n_matched);
  match->worst_error = MAX(match->worst_error, ABS(reserved - self->recorded_reserved));
  if (n_matched < MAX(self->n_recorded, allocator->changes.len))
    match->departure = MIN(match->departure, event);
  if (self->plan->give_up_above > 0 && self->outcome.peak_reserved > self->plan->give_up_above)
    self->outcome.end = event + 1;
  allocator->changes.len = 0;
  self->first_recorded += self->n_recorded;
  self->n_recorded = 0;
}

static void perform_calls(Replay *self)
{
  const WoReplayInput *input = self->input;
  for (guint32 i = 0; i < input->calls.len && self->outcome.end == WO_NEVER; i++) {
    const WoCall *call = &input->calls.data[i];
    while (self->first_recorded + self->n_recorded < input->changes.len &&
           recorded_at(self, self->n_recorded)->call == i)
      self->n_recorded++;
    perform(self, call);
    if (self->n_recorded > 0 || self->allocator.changes.len > 0)
      compare_changes(self, call->event);
    if (i % CALLS_BETWEEN_CANCEL_CHECKS == 0 && g_cancellable_is_cancelled(self->plan->cancellable))
      self->outcome.end = call->event + 1;
  }

  /* A trace can end in memory that no request accounts for. */
  self->n_recorded = input->changes.len - self->first_recorded;
  if (self->n_recorded > 0 && self->outcome.end == WO_NEVER)
    compare_changes(self, recorded_at(self, 0)->event);
}

WoOutcome wo_replay(const WoReplayInput *input, const WoReplayPlan *plan, WoSeries *reserved)
{
  g_autofree WoAllocatorBlock **blocks = g_new0(WoAllocatorBlock *, input->n_slots);
  g_autofree guint8 *is_waiting = g_new0(guint8, input->n_slots);
  Replay replay = {
      .input = input,
      .plan = plan,
      .blocks = blocks,
      .is_waiting = is_waiting,
      .outcome = {.first_failure = WO_NONE, .last_failure = WO_NONE, .end = WO_NEVER},
      .series = reserved,
  };
  replay.outcome.match.departure = WO_NONE;
  WoDriver driver = {
      .capacity = plan->is_check ? WO_UNLIMITED : MIN(plan->capacity, WO_UNLIMITED),
      .is_limit = plan->is_limit && !plan->is_check,
      .ascends = input->ascends == (plan->order == WO_ORDER_RECORDED),
  };
  WoAllocator *allocator = &replay.allocator;
  wo_allocator_init(allocator, &plan->conf, driver, input->arenas.data, input->arenas.len);
  allocator->ties_by_age = plan->ties_by_age;

  if (!restore_start(&replay)) {
    note_failure(&replay, input->start, 0);
    replay.outcome.end = input->start;
  }
  note_reserved(&replay, 0, allocator->reserved);
  perform_calls(&replay);
  if (reserved != NULL)
    wo_series_finish(reserved);

  WoOutcome outcome = replay.outcome;
  outcome.final_reserved = allocator->reserved;
  outcome.n_retries = allocator->n_retries;
  outcome.most_granted = allocator->most_granted;
  outcome.least_refused = allocator->least_refused;
  wo_allocator_clear(allocator);
  return outcome;
}

/* The least capacity. Less room can help, since an early release may spare a segment from being
 * split, so bisection alone can miss it. */

/* Between `least` and `most`, which fits. */
static gint64 bisect(const WoReplayInput *input, WoReplayPlan *plan, gint64 least, gint64 most)
{
  while (least < most && !g_cancellable_is_cancelled(plan->cancellable)) {
    plan->capacity = least + (most - least) / 2;
    WoOutcome outcome = wo_replay(input, plan, NULL);
    if (wo_outcome_fits(&outcome))
      most = outcome.most_granted;
    else
      least = outcome.least_refused;
  }
  return most;
}

/* Tries each capacity that makes a difference, from `least` up. What follows a failure makes none,
 * and there are ever more such capacities in a job that catches its OOMs. */
static gint64 try_upwards(const WoReplayInput *input, WoReplayPlan *plan, gint64 least, gint64 most)
{
  gsize cost = input->calls.len + input->start_blocks.len + input->start_allocations.len + 1;
  plan->ends_at_failure = TRUE;
  for (gsize n_left = EXHAUSTIVE_CALLS / cost; n_left > 0 && least < most; n_left--) {
    plan->capacity = least;
    WoOutcome outcome = wo_replay(input, plan, NULL);
    if (wo_outcome_fits(&outcome))
      return outcome.most_granted;
    least = outcome.least_refused;
  }
  return most;
}

gint64 wo_replay_find_least_capacity(const WoReplayInput *input, const WoReplayPlan *plan,
                                     gint64 least)
{
  WoReplayPlan probe = *plan;
  probe.give_up_above = 0;
  probe.capacity = MAX(least, input->most_in_use);
  WoOutcome tightest = wo_replay(input, &probe, NULL);
  if (wo_outcome_fits(&tightest))
    return MAX(least, tightest.most_granted);

  probe.capacity = WO_UNLIMITED;
  WoOutcome unlimited = wo_replay(input, &probe, NULL);
  if (!wo_outcome_fits(&unlimited))
    return -1;
  gint64 most = bisect(input, &probe, tightest.least_refused, unlimited.most_granted);
  return try_upwards(input, &probe, tightest.least_refused, most);
}
