#include "predict/wo-replay.h"

#define CALLS_BETWEEN_CANCEL_CHECKS 4096

typedef struct {
  const WoScript *script;
  const WoReplayPlan *plan;
  WoAllocator allocator;
  WoSpan **blocks; /* for each slot */
  WoOutcome outcome;
  WoSeries *series;
  gint64 recorded_reserved;
  /* The recorded changes of the call at hand. */
  gsize first_recorded;
  gsize n_recorded;
} Player;

static const WoRecordedChange *recorded_at(const Player *self, gsize position)
{
  return &self->script->changes.data[self->first_recorded + position];
}

static void note_reserved(Player *self, WoMoment moment, gint64 reserved)
{
  self->outcome.peak_reserved = MAX(self->outcome.peak_reserved, reserved);
  if (self->series == NULL)
    return;
  WoMoment latest = self->series->moments.len > 0 ? *wo_vector_last(&self->series->moments) : 0;
  wo_series_set(self->series, MAX(moment, latest), reserved);
}

static void note_failure(Player *self, guint32 event, gint64 size)
{
  if (self->outcome.n_failures++ == 0) {
    self->outcome.first_failure = event;
    self->outcome.failed_request = size;
  }
  self->outcome.last_failure = event;
}

/* Segments that these settings could not have made are left out, and their blocks allocated anew.
 * A private pool is kept whole, since the requests that gave it its size are not in the trace. */
static gboolean keeps_start_span(const Player *self, const WoSpan *span)
{
  const WoAllocConf *conf = &self->plan->conf;
  const WoAllocConf *recorded = &self->script->conf;
  return self->script->arenas.data[span->arena].pool != 0 ||
         (conf->settings.expandable_segments == recorded->settings.expandable_segments &&
          wo_alloc_conf_large_segment_size(conf) == wo_alloc_conf_large_segment_size(recorded));
}

static void restore_segments(Player *self)
{
  WoSpan *prev = NULL;
  for (gsize i = 0; i < self->script->start_spans.len; i++) {
    const WoStartSpan *start = &self->script->start_spans.data[i];
    if (start->span.state != WO_SPAN_UNMAPPED)
      self->recorded_reserved += start->span.size;
    if (!keeps_start_span(self, &start->span)) {
      self->outcome.match.departure = self->script->start;
      continue;
    }
    prev =
        wo_allocator_restore(&self->allocator, &start->span, start->starts_segment ? NULL : prev);
    if (prev->state == WO_SPAN_TAKEN)
      self->blocks[start->slot] = prev;
  }
}

static gboolean restore_start(Player *self)
{
  WoAllocator *allocator = &self->allocator;
  restore_segments(self);
  if (!wo_allocator_fit(allocator))
    return FALSE;
  for (gsize slot = 0; slot < self->script->residents.len; slot++) {
    const WoResident *resident = &self->script->residents.data[slot];
    if (self->blocks[slot] == NULL)
      self->blocks[slot] = wo_allocator_allocate(allocator, resident->arena, resident->size);
    if (self->blocks[slot] == NULL)
      return FALSE;
    if (resident->is_pending)
      wo_allocator_free_later(allocator, &self->blocks[slot]);
  }
  if (allocator->changes.len > 0)
    self->outcome.match.departure = self->script->start;
  allocator->changes.len = 0;
  return TRUE;
}

/* A capacity that grants all that the driver granted during this call, and nothing more. */
static gint64 capacity_as_recorded(const Player *self, const WoCall *call)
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
static guint64 address_as_recorded(const Player *self)
{
  guint64 address = 0;
  for (gsize i = self->n_recorded; i > 0 && recorded_at(self, i - 1)->change.bytes > 0; i--)
    address = recorded_at(self, i - 1)->change.address;
  return address;
}

static WoSpan *request(Player *self, const WoCall *call)
{
  const WoReplayPlan *plan = self->plan;
  WoDriver *driver = &self->allocator.driver;
  gboolean follows_trace = plan->is_check || (plan->order == WO_ORDER_RECORDED &&
                                              self->outcome.match.departure == WO_NONE);
  driver->next_address = follows_trace ? address_as_recorded(self) : 0;
  if (G_UNLIKELY(plan->is_check))
    driver->capacity = capacity_as_recorded(self, call);

  WoSpan *block = wo_allocator_allocate(&self->allocator, call->arena, call->size);
  /* A check that has gone astray may need more room than the recording did. */
  if (block == NULL && plan->is_check && call->kind == WO_CALL_ALLOCATE) {
    driver->capacity = WO_UNLIMITED;
    block = wo_allocator_allocate(&self->allocator, call->arena, call->size);
  }
  if (block == NULL)
    note_failure(self, call->event, call->size);
  return block;
}

static void allocate(Player *self, const WoCall *call)
{
  WoSpan *block = request(self, call);
  self->blocks[call->slot] = block;
  if (block == NULL) {
    self->outcome.end = call->event + 1;
  } else if (self->plan->is_check) {
    WoMatch *match = &self->outcome.match;
    match->n_allocations++;
    match->n_in_place += block->address == self->script->device->events.data[call->event].address;
  }
}

static void attempt(Player *self, const WoCall *call)
{
  WoSpan *block = request(self, call);
  if (block != NULL)
    self->outcome.match.departure = MIN(self->outcome.match.departure, call->event);
  wo_allocator_free(&self->allocator, &block);
}

static void perform(Player *self, const WoCall *call)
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
    wo_allocator_free(allocator, &self->blocks[call->slot]);
    break;
  case WO_CALL_FREE_LATER:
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
static void compare_changes(Player *self, guint32 event)
{
  WoAllocator *allocator = &self->allocator;
  WoMatch *match = &self->outcome.match;
  gint64 reserved = allocator->reserved;
  for (gsize i = 0; i < allocator->changes.len; i++)
    reserved -= allocator->changes.data[i].bytes;

  gsize n_matched = 0;
  for (gsize i = 0; i < allocator->changes.len; i++) {
    WoSegmentChange change = allocator->changes.data[i];
    const WoRecordedChange *twin = i < self->n_recorded ? recorded_at(self, i) : NULL;
    reserved += change.bytes;
    note_reserved(self, (twin != NULL ? twin->event : event) + 1, reserved);
    n_matched += twin != NULL && twin->change.address == change.address &&
                 twin->change.bytes == change.bytes;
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

static void play(Player *self)
{
  const WoScript *script = self->script;
  for (guint32 i = 0; i < script->calls.len && self->outcome.end == WO_NEVER; i++) {
    const WoCall *call = &script->calls.data[i];
    while (self->first_recorded + self->n_recorded < script->changes.len &&
           recorded_at(self, self->n_recorded)->call == i)
      self->n_recorded++;
    perform(self, call);
    if (self->n_recorded > 0 || self->allocator.changes.len > 0)
      compare_changes(self, call->event);
    if (i % CALLS_BETWEEN_CANCEL_CHECKS == 0 && g_cancellable_is_cancelled(self->plan->cancellable))
      self->outcome.end = call->event + 1;
  }

  /* A trace can end in memory that no request accounts for. */
  self->n_recorded = script->changes.len - self->first_recorded;
  if (self->n_recorded > 0 && self->outcome.end == WO_NEVER)
    compare_changes(self, recorded_at(self, 0)->event);
}

WoOutcome wo_replay(const WoScript *script, const WoReplayPlan *plan, WoSeries *reserved)
{
  g_autofree WoSpan **blocks = g_new0(WoSpan *, script->n_slots);
  Player player = {
      .script = script,
      .plan = plan,
      .blocks = blocks,
      .outcome = {.first_failure = WO_NONE, .last_failure = WO_NONE, .end = WO_NEVER},
      .series = reserved,
  };
  player.outcome.match.departure = WO_NONE;
  WoDriver driver = {
      .capacity = plan->is_check ? WO_UNLIMITED : MIN(plan->capacity, WO_UNLIMITED),
      .is_limit = plan->is_limit && !plan->is_check,
      .ascends = script->ascends == (plan->order == WO_ORDER_RECORDED),
  };
  WoAllocator *allocator = &player.allocator;
  wo_allocator_init(allocator, &plan->conf, driver, script->arenas.data, script->arenas.len);
  allocator->ties_by_age = plan->ties_by_age;

  if (!restore_start(&player)) {
    note_failure(&player, script->start, 0);
    player.outcome.end = script->start;
  }
  note_reserved(&player, 0, allocator->reserved);
  play(&player);
  if (reserved != NULL)
    wo_series_finish(reserved);

  WoOutcome outcome = player.outcome;
  outcome.final_reserved = allocator->reserved;
  outcome.n_retries = allocator->n_retries;
  outcome.most_granted = allocator->most_granted;
  outcome.least_refused = allocator->least_refused;
  wo_allocator_clear(allocator);
  return outcome;
}
