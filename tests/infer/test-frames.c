#include "infer/wo-site-clues.h"

typedef struct {
  const char *filename;
  const char *name;
  WoFrameKind kind;
} Case;

static const Case cases[] = {
    {"/home/me/project/train.py", "main", WO_FRAME_USER},
    {"train.py", "<module>", WO_FRAME_USER},
    {"/home/me/src/editable/pkg/model.py", "forward", WO_FRAME_USER},
    {"/home/me/lib/python3_notes/a.py", "f", WO_FRAME_USER},
    {"/home/me/torch/experiment.py", "f", WO_FRAME_USER},
    {"/home/me/jobs/train", "<module>", WO_FRAME_USER},
    {"/tmp/ipykernel_1/2.py", "<module>", WO_FRAME_USER},
    {"/root/.ipykernel/12/command-34-56", "train", WO_FRAME_USER},
    {"<ipython-input-3-9f2c>", "<cell line: 1>", WO_FRAME_USER},
    {"<stdin>", "<module>", WO_FRAME_USER},
    {"D:\\Dev\\job\\model.py", "forward", WO_FRAME_USER},
    {"C:\\python_projects\\job\\lib\\model.py", "forward", WO_FRAME_USER},
    {"/opt/conda/envs/a/lib/python3.10/site-packages/torch/_tensor.py", "f", WO_FRAME_LIBRARY},
    {"/opt/conda/lib/python3.10/runpy.py", "_run_code", WO_FRAME_LIBRARY},
    {"/usr/local/lib/python3.11/dist-packages/einops/einops.py", "f", WO_FRAME_LIBRARY},
    {"/home/me/pytorch/torch/nn/modules/linear.py", "forward", WO_FRAME_LIBRARY},
    {"/home/me/.venv/bin/accelerate", "<module>", WO_FRAME_LIBRARY},
    {"<frozen importlib._bootstrap>", "_call", WO_FRAME_LIBRARY},
    {"D:\\job\\.venv\\Lib\\site-packages\\torch\\nn\\module.py", "f", WO_FRAME_LIBRARY},
    {"C:\\Program Files\\Python312\\Lib\\copy.py", "deepcopy", WO_FRAME_LIBRARY},
    {"C:\\Users\\me\\miniconda3\\envs\\ml\\lib\\copy.py", "deepcopy", WO_FRAME_LIBRARY},
    {"C:\\uv\\python\\cpython-3.10.19-windows\\lib\\copy.py", "deepcopy", WO_FRAME_LIBRARY},
    {"/tmp/torchinductor_me/ab/cabc.py", "call", WO_FRAME_GENERATED},
    {"/scratch/bc/cbckygr3dxfwtsnv6crdu6nve333wkkwchw5hvnqs23tv2zhjiin.py", "call",
     WO_FRAME_GENERATED},
    {"<eval_with_key>.12", "forward", WO_FRAME_GENERATED},
    {"<string>", "__init__", WO_FRAME_GENERATED},
    {"<decorator-gen-53>", "time", WO_FRAME_GENERATED},
    {"??", "at::native::empty_cuda(c10::ArrayRef<long>)", WO_FRAME_NATIVE},
    {"/usr/lib/libcudnn.so.9", "cudnnConvolutionForward", WO_FRAME_NATIVE},
    {"Functions.cpp", "torch::autograd::generated::MulBackward0::apply()", WO_FRAME_NATIVE},
    {"/usr/src/Python-3.12/Objects/call.c", "_PyObject_Call", WO_FRAME_PLUMBING},
    {"", "torch::unwind::unwind()", WO_FRAME_PLUMBING},
};

static void test_real_paths(void)
{
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_test_message("%s", cases[i].filename);
    g_assert_cmpint(wo_frame_classify(cases[i].filename, cases[i].name, NULL), ==, cases[i].kind);
  }
}

static void test_longer_override_wins(void)
{
  WoFrameRules rules = {(const char *[]){"vendor/mine", NULL}, (const char *[]){"vendor/", NULL}};
  g_assert_cmpint(wo_frame_classify("/job/vendor/a.py", "f", &rules), ==, WO_FRAME_LIBRARY);
  g_assert_cmpint(wo_frame_classify("C:\\vendor\\mine\\a.py", "f", &rules), ==, WO_FRAME_USER);
  g_assert_cmpint(wo_frame_classify("/vendor/mine/a.cpp", "f", &rules), ==, WO_FRAME_NATIVE);
}

static void assert_node(const char *function, const char *expected)
{
  g_autofree char *node = wo_autograd_node_name(function);
  g_assert_cmpstr(node, ==, expected);
}

static void test_autograd_nodes(void)
{
  assert_node("torch::autograd::generated::MulBackward0::apply(std::vector<at::Tensor>&&)",
              "MulBackward0");
  assert_node("torch::autograd::AccumulateGrad::apply(std::vector<at::Tensor>&&)",
              "AccumulateGrad");
  assert_node("torch::autograd::CppNode<vision::RoiAlign>::apply()", "RoiAlign");
  assert_node("torch::autograd::PyNode::apply()", NULL);
  assert_node("torch::autograd::generated::MulBackward0::apply_with_saved()", NULL);
  assert_node("at::native::Reducer::apply()", NULL);
  assert_node("::apply", NULL);
}

static void test_broken_tracebacks(void)
{
  const char *const texts[] = {"", "File \"", "File \", line 3", "\", line 3, in f"};
  for (gsize i = 0; i < G_N_ELEMENTS(texts); i++) {
    WoCodeLineVector lines = {0};
    wo_traceback_parse(texts[i], NULL, &lines);
    g_assert_cmpuint(lines.len, ==, 0);
  }
}

static void test_other_folders_named_torch(void)
{
  const char *const others[] = {
      "/opt/conda/envs/torch/lib/python3.11/site-packages/transformers/trainer.py",
      "/venv/lib/python3.11/site-packages/ray/train/torch/nn/train_loop.py",
      "/home/user/torch/train.py",
  };
  for (gsize i = 0; i < G_N_ELEMENTS(others); i++)
    g_assert_false(wo_frame_is_torch(others[i]));
  g_assert_false(wo_frame_is_from(others[1], "torch/nn/"));
  g_assert_true(wo_frame_is_torch("C:\\Python311\\Lib\\site-packages\\torch\\_tensor.py"));
  g_assert_true(wo_frame_is_torch("/src/pytorch/torch/nn/modules/linear.py"));
}

static void test_operators(void)
{
  g_autofree char *overloaded = wo_operator_name("at::_ops::add_Tensor::call(at::Tensor const&)");
  g_autofree char *plain = wo_operator_name("at::_ops::native_layer_norm::call(at::Tensor const&)");
  g_assert_cmpstr(overloaded, ==, "aten::add");
  g_assert_cmpstr(plain, ==, "aten::native_layer_norm");
  g_assert_null(wo_operator_name("at::_ops::add_Tensor::redispatch(c10::DispatchKeySet)"));
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/frames/real-paths", test_real_paths);
  g_test_add_func("/frames/longer-override-wins", test_longer_override_wins);
  g_test_add_func("/frames/autograd-nodes", test_autograd_nodes);
  g_test_add_func("/frames/other-folders-named-torch", test_other_folders_named_torch);
  g_test_add_func("/frames/operators", test_operators);
  g_test_add_func("/frames/broken-tracebacks", test_broken_tracebacks);
  return g_test_run();
}
