/* A damaged file either loads into a sound model or fails with a cause and a byte offset. These
 * tests tell most under the sanitizers. With `-m thorough` they try many more mutations. */
#include "base/wo-error.h"
#include "read/wo-test-read.h"
#include "support/wo-test-invariants.h"

#include <string.h>

#define OFFSET_PREFIX " (at byte "

static guint64 offset_in(const GError *error)
{
  g_assert_nonnull(error);
  g_assert_cmpuint(error->domain, ==, WO_ERROR);
  const char *suffix = g_strrstr(error->message, OFFSET_PREFIX);
  /* A file of another kind is wrong as a whole. */
  if (suffix == NULL && error->code == WO_ERROR_NOT_SNAPSHOT)
    return 0;
  g_assert_nonnull(suffix);
  g_assert_true(suffix > error->message);
  return g_ascii_strtoull(suffix + strlen(OFFSET_PREFIX), NULL, 10);
}

static guint below(GRand *random, guint limit)
{
  return (guint)g_rand_int_range(random, 0, (gint32)limit);
}

/* Copying and cutting whole runs keeps a pickle readable far more often than noise does. */
static void mutate(GRand *random, GByteArray *file)
{
  static const guint8 opcodes[] = "()012]}aehjqrstuNKR\205\206\212\224";
  guint at = below(random, file->len);
  guint from = below(random, file->len);
  guint length = 1 + below(random, 24);
  length = MIN(length, file->len - MAX(at, from));
  switch (below(random, 5)) {
  case 0:
    file->data[at] = (guint8)below(random, 256);
    break;
  case 1:
    file->data[at] ^= 1U << below(random, 8);
    break;
  case 2:
    file->data[at] = opcodes[below(random, sizeof opcodes)];
    break;
  case 3:
    memmove(file->data + at, file->data + from, length);
    break;
  default:
    g_byte_array_remove_range(file, at, length);
  }
}

static GBytes *make_mutant(GBytes *original, guint32 seed)
{
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  GByteArray *file = g_bytes_unref_to_array(g_bytes_ref(original));
  for (guint n_left = 1 + below(random, 3); n_left > 0; n_left--)
    mutate(random, file);
  return g_byte_array_free_to_bytes(file);
}

static WoSnapshot *load_mutant(GBytes *mutant, gboolean general_path_only)
{
  WoLoadOptions options = {.general_path_only = general_path_only};
  g_autoptr(GError) error = NULL;
  WoSnapshot *snapshot = wo_test_load_bytes(mutant, 0, &options, &error);
  if (snapshot == NULL) {
    g_assert_cmpuint(offset_in(error), <=, g_bytes_get_size(mutant));
    return NULL;
  }
  g_assert_no_error(error);
  wo_test_check_invariants(snapshot);
  return snapshot;
}

static void test_mutation(gconstpointer writer)
{
  g_autoptr(GBytes) original = wo_test_read_variant("every-key", writer);
  guint32 n_seeds = g_test_thorough() ? 100000 : 1500;
  guint n_loaded = 0;
  for (guint32 seed = 0; seed < n_seeds; seed++) {
    g_autoptr(GBytes) mutant = make_mutant(original, seed);
    g_autoptr(WoSnapshot) fast = load_mutant(mutant, FALSE);
    g_autoptr(WoSnapshot) general = load_mutant(mutant, TRUE);
    if (fast == NULL || general == NULL)
      continue;
    g_autofree char *expected = wo_test_describe(general);
    wo_test_assert_described_as(fast, expected);
    n_loaded++;
  }
  g_assert_cmpuint(n_loaded, >, n_seeds / 20);
}

int main(int argc, char **argv)
{
  static const char *const writers[] = {"protocol-2", "protocol-4", "libtorch"};
  g_test_init(&argc, &argv, NULL);
  for (gsize i = 0; i < G_N_ELEMENTS(writers); i++) {
    g_autofree char *mutation = g_strconcat("/damage/mutation/", writers[i], NULL);
    g_test_add_data_func(mutation, writers[i], test_mutation);
  }
  return g_test_run();
}
