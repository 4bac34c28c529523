#include "capture/wo-test-trace.h"

#include <string.h>

#define PAGE (2 * WO_MIB)
#define SLOT (PAGE / WO_TEST_SLOTS_PER_PAGE)
/* The same on every device. */
#define BASE ((guint64)0x7f00 << 32)
/* The pages before this one are an expandable segment; each later one is a segment. */
#define FIRST_PLAIN_PAGE 24

static const guint8 device_numbers[WO_TEST_N_DEVICES] = {0, 7, WC_CPU};

static gsize index_of(guint8 number)
{
  return number == WC_CPU ? 2 : number != 0;
}

/* Replay */

static void set_mapped(WoTestState *state, guint64 address, guint64 size, gboolean is_mapped)
{
  for (guint64 page = (address - BASE) / PAGE; page < (address + size - BASE) / PAGE; page++) {
    g_assert_cmpint(state->is_mapped[page], !=, is_mapped);
    state->is_mapped[page] = is_mapped;
  }
}

static void apply_to_block(WoTestDevice *device, const WcEntry *entry)
{
  WoTestSlot *slot = &device->state.slots[(entry->address - BASE) / SLOT];
  g_assert_cmpint(slot->size, ==, entry->type == WC_ALLOC ? 0 : (gint64)entry->size);
  g_assert_cmpint(slot->is_pending, ==, entry->type == WC_FREE_COMPLETED);
  device->totals.requested -= slot->size;
  device->totals.allocated -= slot->is_pending ? 0 : slot->footprint;
  if (entry->type == WC_ALLOC)
    *slot = (WoTestSlot){(gint64)entry->size, (gint64)wc_entry_footprint(entry)};
  else if (entry->type == WC_FREE_REQUESTED)
    slot->is_pending = TRUE;
  else
    *slot = (WoTestSlot){0};
  device->totals.requested += slot->size;
  device->totals.allocated += slot->is_pending ? 0 : slot->footprint;
}

static void note_peaks(WoTestDevice *device)
{
  device->peaks.requested = MAX(device->peaks.requested, device->totals.requested);
  device->peaks.allocated = MAX(device->peaks.allocated, device->totals.allocated);
  device->peaks.reserved = MAX(device->peaks.reserved, device->totals.reserved);
}

static void apply(WoTestReplay *self, const WcEntry *entry)
{
  WoTestDevice *device = &self->devices[index_of(entry->device)];
  int sign = wc_type_reserve_sign(entry->type);
  /* The state between two older entries never existed. */
  if (wc_entry_is_event(entry) && !entry->is_older) {
    note_peaks(device);
    self->n_events++;
  }
  if (entry->type <= WC_FREE) {
    apply_to_block(device, entry);
  } else if (sign != 0) {
    set_mapped(&device->state, entry->address, entry->size, sign > 0);
    device->totals.reserved += sign * (gint64)entry->size;
  } else if (entry->type == WC_OOM) {
    wo_vector_push(&device->ooms,
                   (WoTestOom){entry->size, self->n_steps, device->outside, device->state});
  } else if (entry->type == WC_STEP) {
    self->n_steps = entry->address;
  } else if (entry->type == WC_SAMPLE) {
    device->outside = entry->address;
  }
}

WoTestReplay *wo_test_replay_new(const WcEntry *entries, gsize count)
{
  WoTestReplay *self = g_new0(WoTestReplay, 1);
  for (gsize i = 0; i < count; i++)
    apply(self, &entries[i]);
  for (gsize i = 0; i < WO_TEST_N_DEVICES; i++)
    note_peaks(&self->devices[i]);
  return self;
}

static WoTestState state_at(const WoDevice *device, WoMoment moment)
{
  WoTestState state = {0};
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(&device->allocations, moment, moment, &alive);
  for (gsize i = 0; i < alive.len; i++) {
    WoExtent block = wo_device_get_allocation(device, alive.data[i]);
    state.slots[(block.address - BASE) / SLOT] =
        (WoTestSlot){block.size, block.footprint, block.release <= moment};
  }
  alive.len = 0;
  if (!device->is_uncached)
    wo_timeline_list_alive(&device->segments, moment, moment, &alive);
  for (gsize i = 0; i < alive.len; i++) {
    WoExtent segment = wo_device_get_segment(device, alive.data[i]);
    set_mapped(&state, segment.address, (guint64)segment.size, TRUE);
  }
  return state;
}

WoTestReplay *wo_test_replay_of_snapshot(const WoSnapshot *snapshot)
{
  WoTestReplay *self = g_new0(WoTestReplay, 1);
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    const WoFigures *figures = &device->figures;
    WoTestDevice *found = &self->devices[index_of((guint8)device->index)];
    found->state = state_at(device, wo_device_last_moment(device));
    found->peaks = (WoTestTotals){figures->peak_requested, figures->peak_allocated,
                                  device->is_uncached ? 0 : figures->peak_reserved};
    for (gsize k = 0; k < device->ooms.len; k++) {
      guint32 event = device->ooms.data[k];
      wo_vector_push(&found->ooms, (WoTestOom){(guint64)wo_device_get_event(device, event).size,
                                               .state = state_at(device, event)});
    }
  }
  return self;
}

void wo_test_replay_free(WoTestReplay *self)
{
  for (gsize i = 0; i < WO_TEST_N_DEVICES; i++)
    wo_vector_clear(&self->devices[i].ooms);
  g_free(self);
}

static gboolean are_equal(const WoTestState *a, const WoTestState *b)
{
  return memcmp(a, b, sizeof *a) == 0;
}

static guint64 last_oom(const WoTestDevice *device)
{
  return device->ooms.len > 0 ? wo_vector_last(&device->ooms)->size : 0;
}

gboolean wo_test_replays_end_alike(const WoTestReplay *a, const WoTestReplay *b)
{
  for (gsize i = 0; i < WO_TEST_N_DEVICES; i++) {
    if (!are_equal(&a->devices[i].state, &b->devices[i].state) ||
        last_oom(&a->devices[i]) != last_oom(&b->devices[i]))
      return FALSE;
  }
  return TRUE;
}

static void check_ooms(const WoTestDevice *thinned, const WoTestDevice *truth, gboolean has_marks)
{
  gsize at = 0;
  for (gsize i = 0; i < thinned->ooms.len; i++) {
    const WoTestOom *oom = &thinned->ooms.data[i];
    while (i > 0 && at + 1 < truth->ooms.len && truth->ooms.data[at].size != oom->size)
      at++;
    g_assert_cmpuint(oom->size, ==, truth->ooms.data[at].size);
    g_assert_true(are_equal(&oom->state, &truth->ooms.data[at].state));
    if (has_marks) {
      g_assert_cmpuint(oom->n_steps, ==, truth->ooms.data[at].n_steps);
      g_assert_cmpuint(oom->outside, ==, truth->ooms.data[at].outside);
    }
  }
}

void wo_test_check_replay(const WoTestReplay *thinned, const WoTestReplay *truth)
{
  g_assert_true(wo_test_replays_end_alike(thinned, truth));
  for (gsize i = 0; i < WO_TEST_N_DEVICES; i++) {
    const WoTestDevice *found = &thinned->devices[i];
    const WoTestDevice *expected = &truth->devices[i];
    g_assert_cmpint(found->peaks.requested, ==, expected->peaks.requested);
    g_assert_cmpint(found->peaks.allocated, ==, expected->peaks.allocated);
    g_assert_cmpint(found->peaks.reserved, ==, expected->peaks.reserved);
    check_ooms(found, expected, thinned->n_events > 0);
  }
}

/* The toy allocator */

typedef struct {
  GRand *random;
  WcEntries entries;
  WoTestReplay *replay;
  guint64 time_us;
  gboolean is_older;
  double fill; /* the share of the slots that it tends to use */
  double pending_chance;
  double oom_chance;
} Maker;

static gboolean happens(Maker *self, double chance)
{
  return g_rand_double(self->random) < chance;
}

static guint pick(Maker *self, guint count)
{
  return (guint)g_rand_int_range(self->random, 0, (gint32)count);
}

static void emit(Maker *self, WcEntry entry)
{
  /* A pause of over 71 minutes needs a clock record. */
  self->time_us += happens(self, 0.0002) ? (guint64)5 << 30 : pick(self, 2000000);
  entry.time_us = self->time_us;
  entry.is_older = self->is_older;
  g_assert_true(wc_entries_reserve(&self->entries, 1));
  self->entries.data[self->entries.len++] = entry;
  apply(self->replay, &entry);
}

static gboolean is_empty(const WoTestState *state, guint page)
{
  for (guint i = 0; i < WO_TEST_SLOTS_PER_PAGE; i++) {
    if (state->slots[page * WO_TEST_SLOTS_PER_PAGE + i].size != 0)
      return FALSE;
  }
  return TRUE;
}

/* Maps or unmaps the page, and perhaps some that follow. */
static void flip_pages(Maker *self, gsize device, guint page)
{
  const WoTestState *state = &self->replay->devices[device].state;
  gboolean unmaps = state->is_mapped[page] != 0;
  guint end = page + 1;
  while (end < FIRST_PLAIN_PAGE && state->is_mapped[end] == unmaps && is_empty(state, end) &&
         happens(self, 0.7))
    end++;
  guint8 type = (page < FIRST_PLAIN_PAGE ? WC_SEGMENT_MAP : WC_SEGMENT_ALLOC) + unmaps;
  emit(self, (WcEntry){BASE + (guint64)page * PAGE, (guint64)(end - page) * PAGE, .type = type,
                       .device = device_numbers[device]});
}

static void visit_slot(Maker *self, gsize device, guint index)
{
  const WoTestState *state = &self->replay->devices[device].state;
  const WoTestSlot *slot = &state->slots[index];
  guint page = index / WO_TEST_SLOTS_PER_PAGE;
  gboolean is_gpu = device_numbers[device] != WC_CPU;
  WcEntry entry = {BASE + (guint64)index * SLOT, (guint64)slot->size,
                   .device = device_numbers[device]};
  if (slot->size == 0 && happens(self, self->fill)) {
    if (is_gpu && !state->is_mapped[page])
      flip_pages(self, device, page);
    entry.size = 1 + pick(self, SLOT / 2);
    entry.slack = 1 + pick(self, SLOT / 2);
    entry.type = WC_ALLOC;
  } else if (slot->size == 0) {
    if (!self->is_older && state->is_mapped[page] && is_empty(state, page))
      flip_pages(self, device, page);
  } else if (slot->is_pending) {
    entry.type = self->is_older ? 0 : WC_FREE_COMPLETED;
  } else if (is_gpu && happens(self, self->pending_chance)) {
    entry.type = WC_FREE_REQUESTED;
  } else if (!self->is_older && !happens(self, self->fill)) {
    entry.type = WC_FREE;
  }
  if (entry.type != 0)
    emit(self, entry);
}

static void take_turn(Maker *self)
{
  gsize device = pick(self, WO_TEST_N_DEVICES);
  guint8 number = device_numbers[device];
  if (happens(self, 0.001))
    self->fill = g_rand_double_range(self->random, 0.05, 0.4);
  if (happens(self, self->oom_chance))
    emit(self, (WcEntry){0, ((guint64)1 << 50) + self->entries.len, .type = WC_OOM, number});
  else if (happens(self, 0.01))
    emit(self, (WcEntry){self->replay->n_steps + 1, .type = WC_STEP});
  else if (happens(self, 0.01))
    emit(self, (WcEntry){pick(self, WO_MIB), (guint64)1 << 33, .type = WC_SAMPLE, number});
  else
    visit_slot(self, device, pick(self, WO_TEST_N_SLOTS));
}

WcEntries wo_test_trace_new(guint32 seed, gsize count)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  g_autoptr(WoTestReplay) replay = wo_test_replay_new(NULL, 0);
  Maker self = {random, .replay = replay, .is_older = TRUE, .fill = 0.9};
  self.pending_chance = happens(&self, 0.7) ? 0.3 : 0;
  self.oom_chance = happens(&self, 0.7) ? pick(&self, 60) / (double)count : 0;
  for (guint n_left = happens(&self, 0.6) ? pick(&self, 2000) : 0; n_left > 0; n_left--)
    visit_slot(&self, pick(&self, WO_TEST_N_DEVICES), pick(&self, WO_TEST_N_SLOTS));

  self.is_older = FALSE;
  self.fill = 0.2;
  while (self.entries.len < count)
    take_turn(&self);
  return self.entries;
}
