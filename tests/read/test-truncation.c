/* A file cut at any byte either opens with a part of the truth, or says that it ends too early. */
#include "base/wo-error.h"
#include "read/wo-test-read.h"
#include "support/wo-test-invariants.h"

#include <string.h>

/* As a crash can leave a file whose length reached the disk before its contents. */
#define N_ZEROS 1000

static const WoDevice *find_gpu(const WoSnapshot *snapshot)
{
  static const WoDevice absent = {0};
  const WoDevice *first = snapshot->devices.data[0];
  return first->kind == WO_DEVICE_GPU ? first : &absent;
}

static void assert_events_are_the_first(const WoDevice *part, const WoDevice *whole)
{
  g_assert_cmpuint(part->events.len, <=, whole->events.len);
  for (gsize i = 0; i < part->events.len; i++) {
    WoEvent event = wo_device_get_event(part, i);
    WoEvent expected = wo_device_get_event(whole, i);
    g_assert_cmpuint(event.action, ==, expected.action);
    g_assert_cmpuint(event.address, ==, expected.address);
    g_assert_cmpint(event.size, ==, expected.size);
    g_assert_cmpint(event.time_us, ==, expected.time_us);
    g_assert_cmpuint(wo_symbols_stack(part->symbols, event.stack).depth, ==,
                     wo_symbols_stack(whole->symbols, expected.stack).depth);
  }
}

/* What the warning calls whole must be. */
static void assert_claims_hold(const WoSnapshot *snapshot, const WoDevice *whole)
{
  const WoDevice *part = find_gpu(snapshot);
  g_assert_cmpint(snapshot->truncation, !=, WO_TRUNCATED_NOWHERE);
  if (snapshot->truncation != WO_TRUNCATED_IN_STATE) {
    g_assert_cmpint(part->figures.final_reserved, ==, whole->figures.final_reserved);
    g_assert_cmpint(part->figures.final_allocated, ==, whole->figures.final_allocated);
    g_assert_cmpint(part->figures.final_requested, ==, whole->figures.final_requested);
  }
  if (part->symbols != NULL && !part->is_cut)
    g_assert_cmpuint(part->events.len, ==, whole->events.len);
  if (snapshot->truncation == WO_TRUNCATED_IN_EXTRAS)
    g_assert_cmpint(part->figures.peak_requested, ==, whole->figures.peak_requested);
}

static GBytes *cut(GBytes *whole, gsize size, gsize n_zeros)
{
  guint8 *data = g_malloc0(size + n_zeros + 1);
  memcpy(data, g_bytes_get_data(whole, NULL), size);
  return g_bytes_new_take(data, size + n_zeros);
}

/* Returns a bit for each number of events that some cut gave. */
static guint64 try_every_cut(const char *writer, gsize n_zeros, gboolean general_path_only)
{
  g_autoptr(GBytes) file = wo_test_read_variant("every-key", writer);
  g_autoptr(WoSnapshot) whole = wo_test_load_bytes(file, 0, NULL, NULL);
  WoLoadOptions options = {.general_path_only = general_path_only};
  guint64 counts_seen = 0;
  for (gsize size = 1; size < g_bytes_get_size(file); size++) {
    g_autoptr(GBytes) bytes = cut(file, size, n_zeros);
    g_autoptr(GError) error = NULL;
    g_autoptr(WoSnapshot) snapshot = wo_test_load_bytes(bytes, 0, &options, &error);
    if (snapshot == NULL) {
      g_assert_error(error, WO_ERROR, WO_ERROR_TRUNCATED);
      g_assert_cmpuint(counts_seen, ==, 0);
      continue;
    }
    wo_test_check_invariants(snapshot);
    assert_events_are_the_first(find_gpu(snapshot), find_gpu(whole));
    assert_claims_hold(snapshot, find_gpu(whole));
    counts_seen |= (guint64)1 << find_gpu(snapshot)->events.len;
  }
  return counts_seen;
}

static void test_every_cut(gconstpointer writer)
{
  /* With the trace first, there is no device before its first event. */
  const guint64 one_to_seven_events = 0xfe;
  g_assert_cmphex(try_every_cut(writer, 0, FALSE) & ~1U, ==, one_to_seven_events);
  g_assert_cmphex(try_every_cut(writer, 0, TRUE) & ~1U, ==, one_to_seven_events);
  g_assert_cmphex(try_every_cut(writer, N_ZEROS, FALSE) & ~1U, ==, one_to_seven_events);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  for (const char *const *writer = wo_test_writers; *writer != NULL; writer++) {
    g_autofree char *name = g_strconcat("/truncation/", *writer, NULL);
    g_test_add_data_func(name, *writer, test_every_cut);
  }
  g_test_add_data_func("/truncation/json", "json", test_every_cut);
  return g_test_run();
}
