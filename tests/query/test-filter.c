/* The language of search. */
#include "explain/wo-labels.h"
#include "explain/wo-search-account.h"
#include "support/wo-test-build.h"

#include <string.h>

#define BASE 0x7f12a0000000

typedef struct {
  gint64 mebibytes;
  const char *stack;
  const char *role;
  const char *module;
  const char *shape;
  const char *dtype;
} Block;

/* Each is made in a step of its own, from step 1 on. The last step frees the second. */
static const Block blocks[] = {
    {1, "train.py:9:build", "parameters", "layers.1.mlp", "[512, 512]", "float32"},
    {10, "model.py:27:forward;train.py:90:main", "activations", "layers.12.mlp", "[4, 512]",
     "float16"},
    {16, "model.py:27:forward;train.py:90:main", "activations", "head", "[4, 12]", "bfloat16"},
    {64, "??:0:aten::linear;train.py:91:main", "gradients", "", "", ""},
};

static WoStringId add_text(WoSnapshot *snapshot, const char *text)
{
  return wo_symbols_add_string(&snapshot->symbols, text, strlen(text));
}

static WoSnapshot *make_snapshot(void)
{
  WoSnapshot *snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  wo_vector_push(&gpu->step_marks, (WoStepMark){0});
  for (guint i = 0; i < G_N_ELEMENTS(blocks); i++) {
    WoContext context = {
        .role = add_text(snapshot, blocks[i].role),
        .module = add_text(snapshot, blocks[i].module),
        .shape = add_text(snapshot, blocks[i].shape),
        .dtype = add_text(snapshot, blocks[i].dtype),
    };
    WoEvent *event =
        wo_test_add_event(gpu, WO_ACTION_ALLOC, BASE + i * WO_GIB, blocks[i].mebibytes * WO_MIB);
    event->stack = wo_test_stack(snapshot, blocks[i].stack);
    event->context = wo_symbols_add_context(&snapshot->symbols, &context);
    if (i + 1 == G_N_ELEMENTS(blocks))
      wo_test_add_free(gpu, BASE + WO_GIB, blocks[1].mebibytes * WO_MIB);
    wo_vector_push(&gpu->step_marks, (WoStepMark){(WoMoment)gpu->unpaired_events.len, i + 1});
  }
  wo_test_finish(snapshot);
  return snapshot;
}

/* A digit for each block, or the message about a bad term. */
static char *search(const WoFacts *facts, const char *query)
{
  g_autoptr(WoMatches) matches = wo_search(facts, wo_describe_key, query);
  if (matches->bad_term != NULL) {
    g_assert_cmpuint(matches->count, ==, 0);
    return wo_describe_bad_term(facts, matches->bad_term);
  }
  const guint8 *mask = g_bytes_get_data(matches->mask, NULL);
  return g_strdup_printf("%d%d%d%d", mask[0], mask[1], mask[2], mask[3]);
}

static const char *const cases[][2] = {
    {"size>10MiB", "0011"},
    {"size>=10MiB", "0111"},
    {"SIZE < 10 MiB", "1000"},
    {"size:16M", "0010"},
    {"size:1MiB-16MiB size>1MiB", "0110"},
    {"step:3", "0010"},
    {"step:2-3", "0110"},
    {"step:2..99", "0111"},
    {"step<2", "1000"},
    {"role:activations", "0110"},
    {"role: grad, param", "1001"},
    {"-role:activations", "1001"},
    {"size>10MiB role:activations step:3", "0010"},
    {"module:layers.1", "1000"},
    {"module:layers.*.mlp", "1100"},
    {"module=mlp", "0000"},
    {"module=head", "0010"},
    {"module:module", "0000"},
    {"dtype:float16", "0100"},
    {"shape:[4,512]", "0100"},
    {"shape:[4, 512] size>0", "0100"},
    {"shape:12", "0010"},
    {"line:train.py:9", "1000"},
    {"line=\"model.py:27 forward\"", "0110"},
    {"calls:train.py:90", "0110"},
    {"allocation:0x7f12a0000010", "1000"},
    {"stream:default pool:default", "1111"},
    {"train.py:9", "1111"},
    {"aten::linear", "0001"},
    {"py:27", "0110"},
    {"[4, 512]", "0100"},
    {"model.py:27 forward", "0110"},
    {"main !forward", "0001"},
    {"\"mlp\" \"main\"", "0100"},
    {"size>", "“size>”: a value is missing"},
    {"role:inputs,", "“role:inputs,”: a value is missing"},
    {"name:\"a b", "“name:\"a b”: the closing quote is missing"},
    {"step:1 size>big", "“size>big”: write a size as in size>10MiB or size:1MiB-4MiB"},
    {"step:x", "“step:x”: write steps as in step:3, step:3-7 or step>3"},
    {"step:7-3", "“step:7-3”: write the smaller number first"},
    {"step:9", "“step:9”: the steps go from 1 to 4"},
    {"role>3", "“role>3”: only size and step can be compared; write role:VALUE"},
    {"role:weights", "“role:weights”: choose from parameters, buffers,"},
    {"phase:\x1b", "“phase:\\x1b”: choose from other,"},
    {"holder:cache", "“holder:cache”: this file gives no block’s holder"},
    {"rol:inputs",
     "“rol:inputs”: nothing has that text, and “rol” is not a key. The keys are size,"},
};

static void test_terms(void)
{
  g_autoptr(WoSnapshot) snapshot = make_snapshot();
  g_auto(WoFacts) facts;
  wo_facts_init(&facts, snapshot->devices.data[0], NULL);
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *result = search(&facts, cases[i][0]);
    if (!g_str_has_prefix(result, cases[i][1]))
      g_error("%s gives %s, not %s", cases[i][0], result, cases[i][1]);
  }
}

/* A query is searched for at each letter as it is typed. */
static void test_every_key_and_prefix(void)
{
  g_autoptr(WoSnapshot) snapshot = make_snapshot();
  g_auto(WoFacts) facts;
  wo_facts_init(&facts, snapshot->devices.data[0], NULL);
  for (WoAttributeId id = 0; id < WO_N_ATTRIBUTES; id++) {
    g_autofree char *query = g_strconcat(wo_attributes[id].name, ":a", NULL);
    g_autofree char *result = search(&facts, query);
    g_assert_null(strstr(result, "not a key"));
  }
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    for (gsize length = 0; length < strlen(cases[i][0]); length++) {
      g_autofree char *prefix = g_strndup(cases[i][0], length);
      g_autofree char *result = search(&facts, prefix);
      g_assert_cmpuint(strlen(result), >=, G_N_ELEMENTS(blocks));
    }
  }
}

static void test_bytes_are_those_alive(void)
{
  g_autoptr(WoSnapshot) snapshot = make_snapshot();
  const WoDevice *gpu = snapshot->devices.data[0];
  g_auto(WoFacts) facts;
  wo_facts_init(&facts, gpu, NULL);
  g_autoptr(WoMatches) matches = wo_search(&facts, wo_describe_key, "role:activations");
  g_autofree char *text = wo_describe_matches(gpu, matches, wo_device_last_moment(gpu), WO_NONE);
  g_assert_cmpstr(text, ==, "2 matches, 16 MiB at the cursor, 26 MiB at the peak");
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/filter/terms", test_terms);
  g_test_add_func("/filter/every-key-and-prefix", test_every_key_and_prefix);
  g_test_add_func("/filter/bytes-are-those-alive", test_bytes_are_those_alive);
  return g_test_run();
}
