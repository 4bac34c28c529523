/* Each container against a plain array, under seeded random operations. */
#include "base/wo-address-table.h"
#include "base/wo-ordered-map.h"
#include "base/wo-sort.h"

#include <string.h>

/* Enough to make the address table grow, and the ordered map split many times. */
#define N_KEYS 30000
#define N_OPERATIONS 300000

/* Ascending, and with both ends of the range. */
static guint64 key_of(guint number)
{
  return number == N_KEYS - 1 ? G_MAXUINT64 : (guint64)number * 512;
}

static guint32 *new_empty_reference(void)
{
  guint32 *reference = g_new(guint32, N_KEYS);
  for (guint i = 0; i < N_KEYS; i++)
    reference[i] = WO_NONE;
  return reference;
}

/* Phases of filling and of draining, so that containers are seen both full and nearly empty. */
static gboolean should_put(GRand *random, guint operation)
{
  gboolean is_filling = operation / (N_OPERATIONS / 3) != 1;
  return g_rand_double(random) < (is_filling ? 0.8 : 0.001);
}

static void test_address_table(void)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  g_autofree guint32 *reference = new_empty_reference();
  g_auto(WoAddressTable) table = {0};
  g_assert_cmpuint(wo_address_table_get(&table, 0), ==, WO_NONE);
  g_assert_cmpuint(wo_address_table_remove(&table, 0), ==, WO_NONE);

  for (guint operation = 0; operation < N_OPERATIONS; operation++) {
    guint number = g_rand_int(random) % N_KEYS;
    gboolean puts = should_put(random, operation);
    guint32 before = puts ? wo_address_table_put(&table, key_of(number), operation)
                          : wo_address_table_remove(&table, key_of(number));
    g_assert_cmpuint(before, ==, reference[number]);
    reference[number] = puts ? operation : WO_NONE;
  }

  gsize count = 0;
  for (guint number = 0; number < N_KEYS; number++) {
    g_assert_cmpuint(wo_address_table_get(&table, key_of(number)), ==, reference[number]);
    count += reference[number] != WO_NONE;
  }
  g_assert_cmpuint(table.count, ==, count);
}

static void check_ceiling(const WoOrderedMap *map, const guint32 *reference, guint number,
                          guint64 key)
{
  while (number < N_KEYS && reference[number] == WO_NONE)
    number++;
  WoOrderedEntry entry;
  gboolean found = wo_ordered_map_ceiling(map, key, &entry);
  g_assert_cmpint(found, ==, number < N_KEYS);
  if (found) {
    g_assert_cmpuint(entry.key, ==, key_of(number));
    g_assert_cmpuint(entry.index, ==, reference[number]);
  }
}

static void test_ordered_map(void)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(2);
  g_autofree guint32 *reference = new_empty_reference();
  g_auto(WoOrderedMap) map = {0};
  wo_ordered_map_remove(&map, 0);
  check_ceiling(&map, reference, 0, 0);

  for (guint operation = 0; operation < N_OPERATIONS; operation++) {
    guint number = g_rand_int(random) % N_KEYS;
    gboolean puts = should_put(random, operation);
    if (puts)
      wo_ordered_map_put(&map, key_of(number), operation);
    else
      wo_ordered_map_remove(&map, key_of(number));
    reference[number] = puts ? operation : WO_NONE;

    check_ceiling(&map, reference, number, key_of(number));
    guint other = g_rand_int(random) % (N_KEYS - 1);
    check_ceiling(&map, reference, other + 1, key_of(other) + 1);
  }

  for (guint number = N_KEYS; number-- > 0;) {
    wo_ordered_map_remove(&map, key_of(number));
    WoOrderedEntry entry;
    g_assert_false(wo_ordered_map_ceiling(&map, key_of(number), &entry));
  }
}

/* Mostly zeros, so that runs of every length differ in one byte or only in their length. */
static GBytes *random_bytes(GRand *random)
{
  gsize size = g_rand_int(random) % 1000 == 0 ? 40000 : g_rand_int(random) % 70;
  guint8 *bytes = g_malloc0(size + 1);
  bytes[g_rand_int(random) % (size + 1)] = g_rand_int(random) % 4;
  return g_bytes_new_take(bytes, size);
}

static void test_interner(void)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(3);
  g_autoptr(GHashTable) ids =
      g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
  g_autoptr(GPtrArray) copies = g_ptr_array_new();
  g_auto(WoInterner) interner = {0};

  for (guint i = 0; i < 20000; i++) {
    g_autoptr(GBytes) run = random_bytes(random);
    gsize size;
    const void *bytes = g_bytes_get_data(run, &size);
    guint32 known = GPOINTER_TO_UINT(g_hash_table_lookup(ids, run)) - 1;
    g_assert_cmpuint(wo_interner_find(&interner, bytes, size), ==, known);

    guint32 id = wo_interner_add(&interner, bytes, size);
    g_assert_cmpuint(id, ==, known == WO_NONE ? copies->len : known);
    const char *copy = wo_interner_get(&interner, id);
    if (known == WO_NONE) {
      g_hash_table_insert(ids, g_bytes_ref(run), GUINT_TO_POINTER(id + 1));
      g_ptr_array_add(copies, (gpointer)copy);
    }
    g_assert_true(copy == copies->pdata[id]);
    g_assert_cmpmem(copy, size, bytes, size);
    g_assert_true(copy[size] == '\0');
    g_assert_cmpuint((guintptr)copy % 8, ==, 0);
  }
}

static void check_sort(GRand *random, gsize count, guint64 key_mask)
{
  g_autofree guint64 *keys = g_new(guint64, count + 1);
  g_autofree WoSortItem *items = g_new(WoSortItem, count + 1);
  for (gsize i = 0; i < count; i++) {
    keys[i] = (guint64)g_rand_int(random) << 32;
    keys[i] = (keys[i] | g_rand_int(random)) & key_mask;
    items[i] = (WoSortItem){keys[i], (guint32)i};
  }

  wo_sort_items(items, count);
  for (gsize i = 0; i < count; i++)
    g_assert_cmpuint(items[i].key, ==, keys[items[i].index]);
  for (gsize i = 1; i < count; i++) {
    g_assert_cmpuint(items[i - 1].key, <=, items[i].key);
    if (items[i - 1].key == items[i].key)
      g_assert_cmpuint(items[i - 1].index, <, items[i].index);
  }
}

static void test_sort_is_stable(void)
{
  const gsize counts[] = {0, 1, 2, 32, 33, 5000};
  const guint64 masks[] = {0, 7, 0xffffe00, 0xc000000000000001, G_MAXUINT64};
  g_autoptr(GRand) random = g_rand_new_with_seed(4);
  for (gsize i = 0; i < G_N_ELEMENTS(counts); i++) {
    for (gsize j = 0; j < G_N_ELEMENTS(masks); j++)
      check_sort(random, counts[i], masks[j]);
  }
}

static void test_count_at_most(void)
{
  const guint32 values[] = {1, 1, 2, 4, 4, 4, 5, 8, 9, 9, 9};
  for (gsize len = 0; len <= G_N_ELEMENTS(values); len++) {
    for (guint32 limit = 0; limit <= 10; limit++) {
      gsize expected = 0;
      while (expected < len && values[expected] <= limit)
        expected++;
      g_assert_cmpuint(wo_count_at_most(values, len, limit), ==, expected);
    }
  }
}

static void test_vector_keeps_items_as_it_grows_into_huge_pages(void)
{
  const guint32 count = 3 << 20;
  g_auto(WoIndexVector) vector = {0};
  for (guint32 i = 0; i < count; i++)
    wo_vector_push(&vector, i);
  g_assert_cmpuint(vector.len, ==, count);
  for (guint32 i = 0; i < count; i++)
    g_assert_cmpuint(vector.data[i], ==, i);
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/containers/address-table", test_address_table);
  g_test_add_func("/containers/ordered-map", test_ordered_map);
  g_test_add_func("/containers/interner", test_interner);
  g_test_add_func("/containers/sort", test_sort_is_stable);
  g_test_add_func("/containers/count-at-most", test_count_at_most);
  g_test_add_func("/containers/vector", test_vector_keeps_items_as_it_grows_into_huge_pages);
  return g_test_run();
}
