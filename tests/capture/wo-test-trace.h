/* Seeded traces of a toy allocator, and a naive replay of them. Memory is a grid of pages with a
 * few slots for blocks in each, so that a state is a table and two states compare by their bytes.
 */
#pragma once

#include "format/wc-entry.h"
#include "model/wo-snapshot.h"

#define WO_TEST_N_DEVICES 3 /* GPUs 0 and 7, and the CPU, which has no segments */
#define WO_TEST_N_PAGES 32
#define WO_TEST_SLOTS_PER_PAGE 4
#define WO_TEST_N_SLOTS (WO_TEST_N_PAGES * WO_TEST_SLOTS_PER_PAGE)

typedef struct {
  gint64 size; /* 0 in an empty slot */
  gint64 footprint;
  gint64 is_pending;
} WoTestSlot;

typedef struct {
  WoTestSlot slots[WO_TEST_N_SLOTS];
  gint64 is_mapped[WO_TEST_N_PAGES];
} WoTestState;

typedef struct {
  gint64 requested;
  gint64 allocated;
  gint64 reserved;
} WoTestTotals;

typedef struct {
  guint64 size; /* no two of a trace's OOMs have the same */
  guint64 n_steps;
  guint64 outside; /* as the device's latest sample says */
  WoTestState state;
} WoTestOom;

typedef struct {
  WoTestState state;
  WoTestTotals totals;
  WoTestTotals peaks;
  guint64 outside;
  WO_VECTOR(WoTestOom) ooms;
} WoTestDevice;

typedef struct {
  WoTestDevice devices[WO_TEST_N_DEVICES];
  guint64 n_steps;
  guint64 n_events;
} WoTestReplay;

/* At least `count` entries. By chance there are older entries, pending frees and OOMs. */
WcEntries wo_test_trace_new(guint32 seed, gsize count);

WoTestReplay *wo_test_replay_new(const WcEntry *entries, gsize count);
/* The same figures as the model has them, without steps and samples. */
WoTestReplay *wo_test_replay_of_snapshot(const WoSnapshot *snapshot);
void wo_test_replay_free(WoTestReplay *self);

gboolean wo_test_replays_end_alike(const WoTestReplay *a, const WoTestReplay *b);
/* Asserts what thinning promises: the final state, the peaks, the first and last OOM, and the
 * state at each OOM that is kept. */
void wo_test_check_replay(const WoTestReplay *thinned, const WoTestReplay *truth);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoTestReplay, wo_test_replay_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WcEntries, wc_entries_clear)
