/* What the inspector says of C++ frames, and of stacks that are missing. */
#include "explain/wo-function-name.h"
#include "explain/wo-inspection.h"
#include "support/wo-test-build.h"

static void test_short_names(void)
{
  static const char *const cases[][2] = {
      {"torch::autograd::MulBackward0::apply(std::vector<at::Tensor, std::allocator<at::Tensor> "
       ">&&)",
       "torch::autograd::MulBackward0::apply"},
      {"at::(anonymous namespace)::wrapper_mm(at::Tensor const&) [clone .cold]", "at::wrapper_mm"},
      {"std::pair<int, int> c10::call<void (*)(int), long>(int) const", "c10::call<…>"},
      {"decltype(auto) c10::apply(int)", "c10::apply"},
      {"at::run(int) const::{lambda(int)#1}::operator()(int) const",
       "at::run::{lambda}::operator()"},
      {"c10::operator<<(std::ostream&, int)", "c10::operator<<"},
      {"THPVariable_cuda(_object*, _object*)", "THPVariable_cuda"},
      {"at::cut<int(", "at::cut<…>"},
      {"<module>", "<module>"},
      {"autograd::engine::evaluate_function: MulBackward0",
       "autograd::engine::evaluate_function: MulBackward0"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *name = wo_shorten_function_name(cases[i][0]);
    g_assert_cmpstr(name, ==, cases[i][1]);
  }
}

/* Of a block that is older than the trace, one without Python, and one whose free has no own stack.
 */
static gboolean advises_arguments(gboolean is_recorded, guint32 allocation)
{
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  WoDevice *gpu = wo_snapshot_ensure_device(snapshot, WO_DEVICE_GPU, 0);
  WoStackId stack = wo_test_stack(snapshot, "train.py:1:main");
  wo_test_add_free(gpu, 0x1000, 512);
  wo_test_add_event(gpu, WO_ACTION_ALLOC, 0x2000, 512)->stack = WO_STACK_EMPTY;
  wo_test_add_event(gpu, WO_ACTION_ALLOC, 0x3000, 512)->stack = stack;
  wo_test_add_event(gpu, WO_ACTION_FREE_REQUESTED, 0x3000, 512)->stack = stack;
  wo_test_add_event(gpu, WO_ACTION_FREE_COMPLETED, 0x3000, 512)->stack = stack;
  wo_test_finish(snapshot);
  gpu->is_recorded = is_recorded;

  g_auto(WoFacts) facts = {0};
  wo_facts_init(&facts, gpu, NULL);
  g_autoptr(WoInspection) inspection = wo_inspect_allocation(&facts, allocation);
  g_autofree char *text = wo_inspection_to_text(inspection);
  return g_regex_match_simple("stacks=|context=|max_entries", text, 0, 0);
}

static void test_advice(void)
{
  for (guint32 allocation = 0; allocation < 3; allocation++) {
    g_assert_true(advises_arguments(FALSE, allocation));
    g_assert_false(advises_arguments(TRUE, allocation));
  }
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/frame-words/short-names", test_short_names);
  g_test_add_func("/frame-words/advice-suits-the-file", test_advice);
  return g_test_run();
}
