#include "read/recording/wo-recording-import.h"

#include "base/wo-memory.h"
#include "read/recording/wo-recording-ending.h"
#include "read/recording/wo-recording-facts.h"
#include "read/recording/wo-recording-holders.h"
#include "read/recording/wo-recording-state.h"
#include "read/recording/wo-recording-symbols.h"

#define MAX_REPEATS 256
#define NO_PRECEDENT WO_ACTION_UNKNOWN
/* In tables that may double, and with its copies at the end. */
#define BYTES_PER_LIVE_BLOCK 320
#define MAX_TIME_US ((guint64)1 << 60)
#define MAX_PROCESSES 64
#define MAX_OOMS ((guint64)1 << 48)
#define MAX_STEPS ((guint64)1 << 48)

struct WoRecordingImport {
  const WoRecording *recording;
  /* Copies from its header, which the thread that reads ahead may replace. */
  guint32 flags;
  guint64 start_us;
  WoSnapshot *snapshot;
  WoSymbolImport symbols;
  WoFactImport facts;
  WoRecordedState *states[WC_N_DEVICES];
  WoStepMark last_step; /* without a moment: for a device that is first used later */
  guint64 first_step;
  guint64 last_time_us;
  guint64 clock;                     /* of batches */
  WO_VECTOR(WoPrecedent) precedents; /* by a record's kind */
  guint64 n_oom_events[WC_N_DEVICES];
  guint64 n_thinned_ooms[WC_N_DEVICES];
};

WoRecordingImport *wo_recording_import_new(const WoRecording *recording)
{
  WoRecordingImport *self = g_new0(WoRecordingImport, 1);
  const char *first_step = wo_recording_get_property(recording, "first_step");
  self->recording = recording;
  self->flags = recording->header.flags;
  self->start_us = MIN((guint64)recording->header.start_us, MAX_TIME_US);
  self->snapshot = wo_snapshot_new();
  self->symbols = (WoSymbolImport){recording, &self->snapshot->symbols};
  wo_symbol_import_cells(&self->symbols, (gint64)self->start_us, self->snapshot);
  self->facts = (WoFactImport){&self->symbols};
  self->first_step =
      first_step != NULL ? MIN(g_ascii_strtoull(first_step, NULL, 10), MAX_STEPS) : 0;
  self->last_step.n_ended = self->first_step;
  return self;
}

void wo_recording_import_free(WoRecordingImport *self)
{
  for (gsize i = 0; i < WC_N_DEVICES; i++)
    g_clear_pointer(&self->states[i], wo_recorded_state_free);
  wo_vector_clear(&self->precedents);
  wo_fact_import_clear(&self->facts);
  wo_symbol_import_clear(&self->symbols);
  g_clear_pointer(&self->snapshot, wo_snapshot_unref);
  g_free(self);
}

static WoDevice *ensure_device(WoRecordingImport *self, guint8 number)
{
  if (number == WC_CPU)
    return wo_snapshot_ensure_device(self->snapshot, WO_DEVICE_CPU, -1);
  if (number == WC_PINNED && (self->flags & WC_FLAG_PINNED) != 0)
    return wo_snapshot_ensure_device(self->snapshot, WO_DEVICE_PINNED, -1);
  return wo_snapshot_ensure_device(self->snapshot, WO_DEVICE_GPU, number);
}

static WoRecordedState *ensure_state(WoRecordingImport *self, guint8 number)
{
  if (G_LIKELY(self->states[number] != NULL))
    return self->states[number];
  WoDevice *device = ensure_device(self, number);
  device->is_recorded = TRUE;
  wo_vector_push(&device->step_marks, self->last_step);
  self->states[number] = wo_recorded_state_new(device);
  return self->states[number];
}

static gint64 to_unix_time(const WoRecordingImport *self, guint64 time_us)
{
  return (gint64)(self->start_us + MIN(time_us, MAX_TIME_US));
}

static void add_event(WoRecordingImport *self, const WcEntry *entry)
{
  static const WoAction actions[] = {
      [WC_ALLOC] = WO_ACTION_ALLOC,
      [WC_FREE_REQUESTED] = WO_ACTION_FREE_REQUESTED,
      [WC_FREE_COMPLETED] = WO_ACTION_FREE_COMPLETED,
      [WC_FREE] = WO_ACTION_FREE,
      [WC_SEGMENT_ALLOC] = WO_ACTION_SEGMENT_ALLOC,
      [WC_SEGMENT_FREE] = WO_ACTION_SEGMENT_FREE,
      [WC_SEGMENT_MAP] = WO_ACTION_SEGMENT_MAP,
      [WC_SEGMENT_UNMAP] = WO_ACTION_SEGMENT_UNMAP,
      [WC_OOM] = WO_ACTION_OOM,
      [WC_SNAPSHOT] = WO_ACTION_SNAPSHOT,
      [WC_ANNOTATE] = WO_ACTION_ANNOTATE,
  };
  /* A snapshot's marker is sent for every device, also one that the job never uses. */
  if (entry->type == WC_SNAPSHOT && self->states[entry->device] == NULL)
    return;

  WoRecordedState *state = ensure_state(self, entry->device);
  WoEvent event = {
      .address = entry->address,
      .size = (gint64)MIN(entry->size, (guint64)WO_MAX_BYTES),
      .time_us = to_unix_time(self, entry->time_us),
      .action = actions[entry->type],
  };
  if (entry->is_described) {
    wo_fact_import_describe(&self->facts, entry, &event);
  } else {
    event.stack = wo_symbol_import_stack(&self->symbols, entry->stack);
    event.context = wo_symbol_import_context(&self->symbols, entry->queue, entry->thread);
  }
  gboolean has_footprint = entry->type == WC_ALLOC && entry->slack > 0;
  gint64 footprint = has_footprint ? event.size + entry->slack - 1 : 0;
  if (G_UNLIKELY(entry->is_older)) {
    wo_recorded_state_apply(state, &event, &footprint, TRUE);
    return;
  }
  self->last_time_us = entry->time_us;
  if (G_UNLIKELY(entry->type == WC_OOM))
    self->n_oom_events[entry->device]++;
  wo_recorded_state_add(state, &event, footprint);
}

static void add_tensor(WoRecordingImport *self, const WcEntry *entry)
{
  WoRecordedState *state = self->states[entry->device];
  WoBlock block;
  if (state != NULL && wo_recorded_state_find(state, entry->address, &block))
    wo_recorded_state_set_context(state, entry->address,
                                  wo_fact_import_tensor(&self->facts, entry, &block));
}

static void add_step(WoRecordingImport *self, const WcEntry *entry)
{
  guint64 n_ended = MIN(entry->address, MAX_STEPS);
  if (n_ended <= self->last_step.n_ended)
    return;
  self->last_step.n_ended = n_ended;
  for (gsize i = 0; i < self->snapshot->devices.len; i++) {
    WoDevice *device = self->snapshot->devices.data[i];
    WoMoment moment = wo_device_last_moment(device);
    if (wo_vector_last(&device->step_marks)->moment == moment)
      device->step_marks.len--;
    wo_vector_push(&device->step_marks, (WoStepMark){moment, n_ended});
  }
}

static void add_sample(WoRecordingImport *self, const WcEntry *entry)
{
  if (self->states[entry->device] == NULL)
    return;
  WoDevice *device = self->states[entry->device]->device;
  WoSample sample = {wo_device_last_moment(device), (gint64)MIN(entry->address, entry->size),
                     (gint64)entry->size};
  wo_vector_push(&device->samples, sample);
}

static void add_mark(WoRecordingImport *self, const WcEntry *entry)
{
  WoMark mark = {wo_symbol_import_string(&self->symbols, entry->stack),
                 entry->type == WC_RANGE_BEGIN, 0, to_unix_time(self, entry->time_us)};
  wo_vector_push(&self->snapshot->marks, mark);
}

static void end_history(WoRecordingImport *self)
{
  for (gsize i = 0; i < self->snapshot->devices.len; i++) {
    WoDevice *device = self->snapshot->devices.data[i];
    device->thinned_until = wo_device_last_moment(device);
  }
}

void wo_recording_import_add(WoRecordingImport *self, const WcEntry *entries, gsize count,
                             gboolean are_thinned)
{
  gboolean without_cpu = (self->flags & WC_FLAG_CPU_WITHDRAWN) != 0;
  for (const WcEntry *entry = entries; entry < entries + count; entry++) {
    if (wc_entry_is_event(entry)) {
      if (entry->device != WC_CPU || !without_cpu)
        add_event(self, entry);
    } else if (entry->type == WC_TENSOR) {
      add_tensor(self, entry);
    } else if (entry->type == WC_INPUTS) {
      wo_fact_import_inputs(&self->facts, entry->stack, to_unix_time(self, entry->time_us),
                            self->snapshot);
    } else if (entry->type == WC_STEP) {
      add_step(self, entry);
    } else if (entry->type == WC_SAMPLE) {
      add_sample(self, entry);
    } else if (entry->type == WC_RANGE_BEGIN || entry->type == WC_RANGE_END) {
      add_mark(self, entry);
    } else if (entry->type == WC_THINNED_OOMS) {
      self->n_thinned_ooms[entry->device] = MIN(entry->address, MAX_OOMS);
    }
  }
  if (are_thinned)
    end_history(self);
}

/* Records that repeat earlier ones */

static inline gboolean replaces_older(const WoRecordedState *state, const WcRecord *record)
{
  return G_UNLIKELY(state->older_by_address.count > 0) &&
         wo_address_table_get(&state->older_by_address, record->address) != WO_NONE;
}

/* Adds as many from the front as have a precedent on one device, and returns that number. */
static gsize add_repeats(WoRecordingImport *self, const WcRecord *records, const guint32 *kinds,
                         gsize count)
{
  const WoRecordedState *state = self->states[records[0].device];
  const WoPrecedent *precedents = self->precedents.data;
  WoRepeat repeats[MAX_REPEATS];
  gsize n_repeats = 0;
  for (; n_repeats < MIN(count, MAX_REPEATS); n_repeats++) {
    const WcRecord *record = &records[n_repeats];
    wo_prefetch_ahead(record);
    wo_prefetch_ahead(&kinds[n_repeats]);
    const WoPrecedent *precedent = &precedents[kinds[n_repeats]];
    if (precedent->action == NO_PRECEDENT || record->device != records[0].device ||
        replaces_older(state, record))
      break;
    wo_address_table_prefetch(&state->pairing->open, record->address);
    repeats[n_repeats] =
        (WoRepeat){record->address, to_unix_time(self, self->clock + record->time_us), precedent};
  }
  gsize n_added = n_repeats > 0 ? wo_pairing_add_repeats(state->pairing, repeats, n_repeats) : 0;
  if (n_added > 0)
    self->last_time_us = self->clock + records[n_added - 1].time_us;
  return n_added;
}

static gsize count_events(const WoRecordedState *state)
{
  return state != NULL ? state->device->events.len : 0;
}

static void add_record(WoRecordingImport *self, const WcRecord *record, guint32 kind)
{
  WcEntry entry;
  if (!wc_entry_decode(&entry, record, &self->clock))
    return;
  gsize n_before = count_events(self->states[entry.device]);
  wo_recording_import_add(self, &entry, 1, FALSE);
  const WoRecordedState *state = self->states[entry.device];
  /* Or each of many frees that find no block would first be tried as a repeat. */
  self->precedents.data[kind].action = NO_PRECEDENT;
  if (kind != WO_RECORD_KIND_NONE && count_events(state) > n_before)
    wo_pairing_get_precedent(state->pairing, &self->precedents.data[kind]);
}

void wo_recording_import_add_batch(WoRecordingImport *self, const WoRecordBatch *batch)
{
  if (batch->renumbers_kinds)
    self->precedents.len = 0;
  while (self->precedents.len < batch->n_kinds)
    wo_vector_push(&self->precedents, (WoPrecedent){.action = NO_PRECEDENT});

  const WcRecord *records = batch->records.data;
  const guint32 *kinds = batch->kinds.data;
  for (gsize i = 0; i < batch->records.len;) {
    gsize n_added = add_repeats(self, records + i, kinds + i, batch->records.len - i);
    if (n_added == 0)
      add_record(self, &records[i], kinds[i]);
    i += MAX(n_added, 1);
  }
  if (batch->is_history)
    end_history(self);
}

/* The header of a user's copy is from when the copying began, and the events may go further. */
static void describe_copy(const WoRecordingImport *self, WoRecordingInfo *info)
{
  const WoRecording *recording = self->recording;
  guint64 n_copied = recording->root.n_folded + recording->n_events_read;
  info->copy_lacks_start = recording->salvage.lacks_start;
  info->dropped_peak |= (recording->salvage.flags & WC_FLAG_PEAK_DROPPED) != 0;
  if (info->n_lost > 0 && n_copied >= info->n_events) {
    info->n_gaps++;
    info->n_lost_in_gaps += info->n_lost;
    info->n_lost = 0;
  }
  info->n_events = MAX(info->n_events, n_copied);
  if (!info->copy_lacks_start)
    info->n_uncopied = info->n_events - MIN(n_copied + info->n_lost, info->n_events);
  /* A file that grows as it is copied lacks its end, though it has all that the header counts. */
  info->is_cut = info->is_cut && (info->n_uncopied > 0 || info->copy_lacks_start);
  info->spool = 0;
}

/* The header has each device's last OOM. */
static void add_missing_last_oom(WoRecordingImport *self, guint8 number)
{
  WoRecordingInfo *info = &self->snapshot->recording;
  const WcOoms *ooms = &self->recording->header.ooms[number];
  guint64 n_seen = self->n_oom_events[number] + self->n_thinned_ooms[number];
  gboolean is_missing = info->copy_lacks_start
                            ? n_seen == 0
                            : n_seen < ooms->count && (info->n_lost > 0 || info->n_uncopied > 0);
  if (!is_missing || ooms->count == 0 || ooms->last.type != WC_OOM || ooms->last.device != number)
    return;
  WcEntry entry;
  guint64 clock = self->last_time_us;
  wc_entry_decode(&entry, &ooms->last, &clock);
  guint64 n_before = self->n_oom_events[number];
  wo_recording_import_add(self, &entry, 1, FALSE);
  info->last_oom_lacks_state |= self->n_oom_events[number] > n_before;
}

/* The first release counted only the sum. A device that had OOMs has kept some of their events. */
static void add_unplaced_ooms(WoRecordingImport *self, guint64 count)
{
  gsize best = WC_N_DEVICES;
  for (gsize i = 0; i < WC_N_DEVICES; i++) {
    if (self->states[i] != NULL &&
        (best == WC_N_DEVICES || self->n_oom_events[i] > self->n_oom_events[best]))
      best = i;
  }
  if (best < WC_N_DEVICES)
    self->states[best]->device->n_missing_ooms += MIN(count, MAX_OOMS);
}

static void count_ooms(WoRecordingImport *self)
{
  const WcHeader *header = &self->recording->header;
  guint64 total = 0;
  for (gsize i = 0; i < WC_N_DEVICES; i++) {
    add_missing_last_oom(self, (guint8)i);
    guint64 count =
        MAX(MIN(header->ooms[i].count, MAX_OOMS), self->n_oom_events[i] + self->n_thinned_ooms[i]);
    if (self->states[i] != NULL)
      self->states[i]->device->n_missing_ooms = count - self->n_oom_events[i];
    total += count;
  }
  if (header->n_ooms > total)
    add_unplaced_ooms(self, header->n_ooms - total);
  self->snapshot->recording.n_ooms = MAX(header->n_ooms, total);
}

static void describe_recording(WoRecordingImport *self)
{
  const WoRecording *recording = self->recording;
  const char *trainable = wo_recording_get_property(recording, "trainable_bytes");
  const char *running_model = wo_recording_get_property(recording, "running_model");
  self->snapshot->recording = (WoRecordingInfo){
      .ending = wo_recording_get_ending(recording),
      .job_end = wo_recording_read_job_end(&recording->header.ending, &self->symbols),
      .pid = recording->header.pid,
      .command = wo_symbol_import_property(&self->symbols, "command"),
      .host = wo_symbol_import_property(&self->symbols, "host"),
      .rank = wo_symbol_import_property(&self->symbols, "rank"),
      .spool = wo_symbol_import_property(&self->symbols, "spool"),
      .model_class = wo_symbol_import_property(&self->symbols, "model_class"),
      .optimizer = wo_symbol_import_property(&self->symbols, "optimizer"),
      .cell_variables = wo_symbol_import_property(&self->symbols, "cell_variables"),
      .trainable_bytes = trainable != NULL ? MAX(g_ascii_strtoll(trainable, NULL, 10), 0) : 0,
      .runs_untrained_model = g_strcmp0(running_model, "untrained") == 0,
      .runs_model_in_eval_mode = g_strcmp0(running_model, "eval") == 0,
      .n_events = recording->header.n_events,
      .n_lost = recording->header.n_lost,
      .n_gaps = recording->header.n_gaps,
      .n_lost_in_gaps = recording->header.n_lost_in_gaps,
      .is_cut = recording->is_cut,
      .dropped_peak = (recording->header.flags & WC_FLAG_PEAK_DROPPED) != 0,
      .lost_stacks = (recording->header.flags & WC_FLAG_SYMBOLS_LOST) != 0,
      .lost_facts = (recording->header.flags & WC_FLAG_FACTS_LOST) != 0,
      .missing_facts = wo_fact_import_missing(&self->facts),
      .misses_older_cpu = self->states[WC_CPU] != NULL &&
                          wo_recording_get_property(recording, "late_start") != NULL,
  };
  if (recording->is_users_copy)
    describe_copy(self, &self->snapshot->recording);
  count_ooms(self);
  self->snapshot->recording.copy_lacks_stacks =
      recording->is_users_copy && self->symbols.lacks_stacks;
}

/* CPU tensors from before an attach have no events, but a search finds them. */
static void add_searched_cpu(WoRecordingImport *self)
{
  if (self->snapshot->devices.len == 0 && wo_holder_import_has_device(self->recording, WC_CPU))
    ensure_state(self, WC_CPU);
}

static void describe_device(const WoRecording *recording, gsize index, WoDevice *device)
{
  g_autofree char *integrated = g_strdup_printf("integrated.%zu", index);
  device->is_integrated = wo_recording_get_property(recording, integrated) != NULL;

  g_autofree char *processes = g_strdup_printf("processes.%zu", index);
  const char *list = wo_recording_get_property(recording, processes);
  g_auto(GStrv) numbers = g_strsplit_set(list != NULL ? list : "", ": ", 2 * MAX_PROCESSES + 1);
  for (char **pair = numbers; pair[0] != NULL && pair[1] != NULL; pair += 2) {
    WoGpuProcess process;
    if (g_ascii_string_to_signed(pair[0], 10, 0, G_MAXUINT32, &process.pid, NULL) &&
        g_ascii_string_to_signed(pair[1], 10, 0, WO_MAX_BYTES, &process.bytes, NULL))
      wo_vector_push(&device->processes, process);
  }
}

WoSnapshot *wo_recording_import_end(WoRecordingImport *self)
{
  add_searched_cpu(self);
  describe_recording(self);
  for (gsize i = 0; i < WC_N_DEVICES; i++) {
    if (self->states[i] == NULL)
      continue;
    self->states[i]->device->first_step = self->first_step;
    describe_device(self->recording, i, self->states[i]->device);
    wo_recorded_state_list(self->states[i]);
    wo_holder_import(&self->symbols, (guint8)i, self->states[i]->device);
  }
  wo_fact_import_source(&self->facts);
  wo_symbol_import_settings(&self->symbols, &self->snapshot->settings);
  return g_steal_pointer(&self->snapshot);
}

gboolean wo_recording_import_require_memory(const WoRecordingImport *self, gsize n_records,
                                            GError **error)
{
  guint64 bytes = n_records * BYTES_PER_LIVE_BLOCK + wo_vector_footprint(&self->snapshot->marks) +
                  wo_vector_footprint(&self->snapshot->inputs) +
                  wo_interner_footprint(&self->snapshot->symbols.contexts);
  for (gsize i = 0; i < WC_N_DEVICES; i++) {
    const WoRecordedState *state = self->states[i];
    if (state != NULL)
      bytes += wo_vector_footprint(&state->device->events) +
               wo_vector_footprint(&state->device->allocations.extents) +
               wo_patterns_footprint(&state->device->event_patterns) +
               wo_patterns_footprint(&state->device->allocations.patterns) +
               (state->pairing->open.count + state->pairing->older.len + state->older.len +
                state->ranges.len) *
                   BYTES_PER_LIVE_BLOCK;
  }
  return wo_memory_require(bytes, error);
}
