/* The rows of Blame, the order of its list of blocks, and the calls of its flame graph. */
#include "explain/wo-blame-tree.h"
#include "explain/wo-labels.h"
#include "explain/wo-period-account.h"
#include "plot/flame/wo-flame.h"
#include "support/wo-test-build.h"

#define TORCH "/env/site-packages/torch/nn/modules/module.py:1:_call_impl;"
#define TRAINER "/env/site-packages/transformers/trainer.py:50:train;train.py:15:main"
#define LLAMA(line) "/env/site-packages/transformers/llama.py:" #line ":forward;" TORCH TRAINER
#define C_CALL "??:0:method_call;"

typedef struct {
  WoSnapshot *snapshot;
  WoFacts facts;
  WoBlameTree *tree;
} Fixture;

/* Block n is born at moment n + 1, and block 3 dies at moment 7. */
static void set_up(Fixture *self, gconstpointer unused)
{
  static const struct {
    gint64 size;
    const char *stack;
  } blocks[] = {
      {20, "net.py:27:layer;" C_CALL TORCH "train.py:3:main"},
      {10, "net.py:9:layer;" C_CALL C_CALL TORCH TORCH "train.py:3:main"},
      {100, "??:0:at::empty;" LLAMA(7)},
      {300, LLAMA(8)},
      {100, LLAMA(7)},
  };
  self->snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(self->snapshot, WO_DEVICE_GPU, 0);
  for (gsize i = 0; i < G_N_ELEMENTS(blocks); i++)
    wo_test_add_event(gpu, WO_ACTION_ALLOC, 512 * (i + 1), blocks[i].size)->stack =
        wo_test_stack(self->snapshot, blocks[i].stack);
  wo_test_add_free(gpu, 2048, 300);
  wo_test_finish(self->snapshot);
  wo_facts_init(&self->facts, gpu, NULL);
  self->tree = wo_blame_tree_new();
}

static void tear_down(Fixture *self, gconstpointer unused)
{
  wo_blame_tree_free(self->tree);
  wo_facts_clear(&self->facts);
  wo_snapshot_unref(self->snapshot);
}

/* With a new index each time, as after a new filter or scene. */
static void ask(Fixture *self, WoMomentRange period, const guint8 *mask)
{
  g_autoptr(WoPeriodIndex) index = wo_blame_index_new(&self->facts, WO_BY_SITE, mask);
  wo_blame_tree_set_answer(self->tree, &self->facts, index, wo_period_query(index, period));
}

static void assert_rows(Fixture *self, WoBlameColumn column, const char *expected)
{
  const WoIndexVector *rows = wo_blame_tree_get_rows(self->tree);
  g_autoptr(GString) text = g_string_new(wo_blame_tree_format(self->tree, WO_NONE, column).text);
  for (gsize i = 1; i < rows->len; i++) {
    guint32 group = rows->data[i];
    g_string_append_printf(text, "|%*s%s %s", (int)wo_blame_tree_get_depth(self->tree, group), "",
                           wo_blame_tree_get_label(self->tree, group),
                           wo_blame_tree_format(self->tree, group, column).text);
  }
  g_assert_cmpstr(text->str, ==, expected);
}

static void test_rows(Fixture *self, gconstpointer unused)
{
  ask(self, (WoMomentRange){5, 5}, NULL);
  assert_rows(self, WO_BLAME_SIZE,
              "530 B|train.py:15 main 500 B| llama.py:8 forward 300 B| llama.py:7 forward 200 B"
              "|net.py:27 layer 20 B|net.py:9 layer 10 B");
  ask(self, (WoMomentRange){4, 7}, NULL);
  assert_rows(self, WO_BLAME_NET,
              "-200 B|net.py:27 layer 0 B|net.py:9 layer 0 B|train.py:15 main -200 B"
              "| llama.py:7 forward +100 B| llama.py:8 forward -300 B");
  ask(self, (WoMomentRange){7, 7}, (const guint8[]){1, 0, 1, 1, 0});
  assert_rows(self, WO_BLAME_SIZE,
              "120 B|train.py:15 main 100 B| llama.py:7 forward 100 B|net.py:27 layer 20 B");
}

static void test_choices_last(Fixture *self, gconstpointer unused)
{
  ask(self, (WoMomentRange){5, 5}, NULL);
  guint32 line = wo_blame_tree_get_rows(self->tree)->data[1];
  g_assert_false(wo_blame_tree_is_uniform(self->tree, line));
  wo_blame_tree_set_expanded(self->tree, line, FALSE);
  wo_blame_tree_set_order(self->tree, (WoBlameOrder){WO_BLAME_NAME, FALSE});
  ask(self, (WoMomentRange){1, 2}, NULL);
  ask(self, (WoMomentRange){7, 7}, NULL);
  assert_rows(self, WO_BLAME_BLOCKS, "4|net.py:9 layer 1|net.py:27 layer 1|train.py:15 main 2");
}

static void assert_order(Fixture *self, WoBlockColumn column, gboolean descending,
                         const char *expected)
{
  guint32 blocks[] = {0, 1, 2, 3, 4};
  WoIndexVector vector = {blocks, G_N_ELEMENTS(blocks)};
  wo_blocks_sort(&self->facts, wo_describe_key, column, descending, &vector);
  char found[] = "00000";
  for (gsize i = 0; i < vector.len; i++)
    found[i] = (char)('0' + blocks[i]);
  g_assert_cmpstr(found, ==, expected);
}

static void test_block_order(Fixture *self, gconstpointer unused)
{
  assert_order(self, WO_BLOCK_SIZE, TRUE, "32401");
  assert_order(self, WO_BLOCK_SIZE, FALSE, "10243");
  assert_order(self, WO_BLOCK_LINE, FALSE, "24310");
  assert_order(self, WO_BLOCK_LINE, TRUE, "01324");
  assert_order(self, WO_BLOCK_LIFETIME, FALSE, "34210");
  assert_order(self, WO_BLOCK_STEP, TRUE, "43210");
  assert_order(self, WO_BLOCK_SHAPE, TRUE, "01234");
}

static void assert_flame(Fixture *self, const WoBlockChoice *blocks, const char *expected)
{
  g_autoptr(WoFlame) flame = wo_flame_new(self->facts.sites, blocks);
  g_autoptr(GString) text = g_string_new(NULL);
  for (guint32 i = 0; i < flame->n_nodes; i++) {
    WoFlameNode node = wo_flame_get_node(flame, i);
    g_string_append_printf(text, "%*s%s %d|", (int)node.depth, "", node.label, (int)node.bytes);
  }
  g_assert_cmpstr(text->str, ==, expected);
}

static void test_flame_folds_calls(Fixture *self, gconstpointer unused)
{
  assert_flame(self, &(WoBlockChoice){{5, 5}},
               "All live memory 530| train.py:15 main 500|  trainer.py:50 train 500|"
               "   llama.py:8 forward 300|   llama.py:7 forward 200|"
               " train.py:3 main 30|  net.py:27 layer 20|  net.py:9 layer 10|");
  g_autoptr(GBytes) mask = g_bytes_new_static("\1\1\0\0\0", 5);
  assert_flame(self, &(WoBlockChoice){{1, 7}, WO_MEASURE_ALLOCATED, mask},
               "Allocated in the range (filtered) 10| train.py:3 main 10|  net.py:9 layer 10|");
}

static void test_thinning_is_said(Fixture *self, gconstpointer unused)
{
  WoDevice *gpu = self->snapshot->devices.data[0];
  gpu->thinned_until = 2;
  g_autofree char *whole = wo_describe_period_change(gpu, (WoMomentRange){4, 7});
  g_assert_cmpstr(whole, ==, "Shrank by 200 B, to 230 B");
  g_autofree char *thinned = wo_describe_period_change(gpu, (WoMomentRange){1, 7});
  g_assert_cmpstr(thinned, ==, "Grew by 210 B, to 230 B. Thinned: most freed blocks are missing");
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add("/blame/rows", Fixture, NULL, set_up, test_rows, tear_down);
  g_test_add("/blame/choices-last", Fixture, NULL, set_up, test_choices_last, tear_down);
  g_test_add("/blame/block-order", Fixture, NULL, set_up, test_block_order, tear_down);
  g_test_add("/blame/flame-folds-calls", Fixture, NULL, set_up, test_flame_folds_calls, tear_down);
  g_test_add("/blame/thinning-is-said", Fixture, NULL, set_up, test_thinning_is_said, tear_down);
  return g_test_run();
}
