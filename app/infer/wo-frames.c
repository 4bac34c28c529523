#include "infer/wo-frames.h"

#include "base/wo-text.h"

#include <string.h>

static const char *const library_folders[] = {
    "/site-packages/",
    "/dist-packages/",
    "/lib/python3.",
    "/lib64/python3.",
    "/lib/python3/",
    "/lib/python/",
    ".egg/",
    ".exe/",
    "/huggingface/modules/",
    "/.cache/torch/hub/",
    "/debugpy/",
    "/pydev/",
    NULL,
};

/* Of a PyTorch that was built from source or vendored. */
static const char *const torch_folders[] = {
    "/torch/_",   "/torch/amp/", "/torch/autograd/", "/torch/cuda/",  "/torch/distributed/",
    "/torch/fx/", "/torch/nn/",  "/torch/optim/",    "/torch/utils/", "/torch/functional.py",
    NULL,
};

static const char *const generated_marks[] = {
    "/torchinductor_", "/inductor_cache/", "/torch_compile_cache/",
    "/.triton/cache/", "/fx_generated_",   NULL,
};

/* Code without a file that a person typed. All other code without a file was made by a program. */
static const char *const typed_marks[] = {
    "<stdin>", "<ipython-input-", "<python-input-", "<console>", "<input>",
    "<cell",   "<command-",       "<timed ",        NULL,
};

static const char *const plumbing_names[] = {
    "torch::unwind::",
    "CapturedTraceback",
    "gather_with_cpp",
    "c10::impl::",
    "c10::Dispatcher",
    "::redispatch(",
    "c10::KernelFunction",
    "pybind11::",
    "std::_Function_",
    "cfunction_",
    "method_vectorcall",
    "slot_tp_",
    "do_call_core",
    "__libc_start",
    "start_thread",
    "execute_native_thread_routine",
    NULL,
};

static const char *const plumbing_files[] = {
    "/Python/", "/Objects/", "/Modules/", "/Include/", "/sysdeps/", "/usr/local/src/conda/python",
    NULL,
};

/* The length of the longest of the needles that occurs in the text, or 0. */
static gsize longest_match(const char *text, const char *const *needles)
{
  gsize longest = 0;
  for (; needles != NULL && *needles != NULL; needles++) {
    if (strstr(text, *needles) != NULL)
      longest = MAX(longest, strlen(*needles));
  }
  return longest;
}

static gboolean is_python(const char *filename, const char *name)
{
  static const char *const suffixes[] = {".py", ".pyc", ".pyw", ".ipynb"};
  static const char *const unresolved[] = {"<unknown>", "<artificial>", "<invalid>", "<built-in>",
                                           NULL};
  for (gsize i = 0; i < G_N_ELEMENTS(suffixes); i++) {
    if (g_str_has_suffix(filename, suffixes[i]))
      return TRUE;
  }
  if (filename[0] == '<')
    return !g_strv_contains(unresolved, filename);
  /* Scripts and notebook cells can lack an extension. */
  return g_str_equal(name, "<module>") || strstr(filename, "ipykernel") != NULL;
}

static WoFrameKind classify_native(const char *filename, const char *name)
{
  gboolean is_interpreter = g_str_has_prefix(name, "Py") || g_str_has_prefix(name, "_Py") ||
                            g_str_equal(name, "_start") || g_str_equal(name, "??") || *name == '\0';
  gboolean is_plumbing = is_interpreter || longest_match(name, plumbing_names) > 0 ||
                         longest_match(filename, plumbing_files) > 0;
  return is_plumbing ? WO_FRAME_PLUMBING : WO_FRAME_NATIVE;
}

/* Inductor's cache can be anywhere, but its files are always ab/cab<hash>.py. */
static gboolean is_inductor_output(const char *path)
{
  const char *name = wo_text_basename(path);
  return name - path >= 4 && name[0] == 'c' && strlen(name) == 55 && name[-4] == '/' &&
         strncmp(name - 3, name + 1, 2) == 0;
}

/* On Windows the standard library is the Lib folder of a Python or conda installation. */
static gboolean is_windows_library(const char *path)
{
  if (strlen(path) < 3 || path[2] != ':')
    return FALSE;
  return g_regex_match_simple("/(c?python[-0-9][^/]*|python|[a-z]*(conda|forge)3?|envs/[^/]+)/lib/",
                              path, G_REGEX_CASELESS, 0);
}

/* The scripts that pip writes for a package's commands, such as .venv/bin/accelerate. */
static gboolean is_launcher(const char *path)
{
  const char *name = wo_text_basename(path);
  return name - path >= 5 && strncmp(name - 5, "/bin/", 5) == 0 && strchr(name, '.') == NULL;
}

/* With forward slashes, and one in front so that a relative path matches like an absolute one. */
static char *normalise_path(const char *filename)
{
  return g_strdelimit(g_strconcat("/", filename, NULL), "\\", '/');
}

static gsize longest_override(const char *filename, const char *path, const char *const *needles)
{
  return MAX(longest_match(filename, needles), longest_match(path, needles));
}

WoFrameKind wo_frame_classify(const char *filename, const char *name, const WoFrameRules *rules)
{
  if (!is_python(filename, name))
    return classify_native(filename, name);

  g_autofree char *path = normalise_path(filename);
  if (rules != NULL) {
    gsize as_user = longest_override(filename, path, rules->user_paths);
    gsize as_library = longest_override(filename, path, rules->library_paths);
    if (as_user > 0 || as_library > 0)
      return as_user >= as_library ? WO_FRAME_USER : WO_FRAME_LIBRARY;
  }

  if (g_str_has_prefix(filename, "<frozen "))
    return WO_FRAME_LIBRARY;
  if (filename[0] == '<')
    return longest_match(filename, typed_marks) > 0 ? WO_FRAME_USER : WO_FRAME_GENERATED;
  if (longest_match(path, generated_marks) > 0 || is_inductor_output(path))
    return WO_FRAME_GENERATED;
  if (longest_match(path, library_folders) > 0 || longest_match(path, torch_folders) > 0 ||
      is_windows_library(path) || is_launcher(path))
    return WO_FRAME_LIBRARY;
  /* The profiler strips the folders of sys.path. */
  return g_str_has_prefix(path, "/torch/") && *filename != '/' ? WO_FRAME_LIBRARY : WO_FRAME_USER;
}

gboolean wo_frame_is_set_aside(const char *filename, const WoFrameRules *rules)
{
  g_autofree char *path = normalise_path(filename);
  return rules != NULL && longest_override(filename, path, rules->library_paths) > 0;
}

gboolean wo_frame_is_in_package(const char *filename)
{
  static const char *const folders[] = {"-packages/", ".egg/", "/huggingface/modules/",
                                        "/.cache/torch/hub/", NULL};
  g_autofree char *path = normalise_path(filename);
  return longest_match(path, folders) > 0 || wo_frame_is_torch(filename);
}

/* Outside site-packages, as in a source tree or a profiler's trace, any folder may be the first. */
gboolean wo_frame_is_from(const char *filename, const char *start)
{
  g_autofree char *path = normalise_path(filename);
  const char *packages = g_strrstr(path, "-packages/");
  if (packages != NULL)
    return g_str_has_prefix(packages + strlen("-packages/"), start);
  g_autofree char *folder = g_strconcat("/", start, NULL);
  return strstr(path, folder) != NULL;
}

gboolean wo_frame_is_torch(const char *filename)
{
  g_autofree char *path = normalise_path(filename);
  if (strstr(path, "-packages/") != NULL)
    return wo_frame_is_from(filename, "torch/");
  return g_str_has_prefix(path, "/torch/") || longest_match(path, torch_folders) > 0;
}

gboolean wo_frame_runs_cells(const char *filename)
{
  static const char *const starts[] = {
      "IPython/",          "ipykernel/",        "ipykernel_launcher.py", "decorator.py",
      "traitlets/config/", "tornado/ioloop.py", "tornado/platform/",     "zmq/eventloop/",
  };
  for (gsize i = 0; i < G_N_ELEMENTS(starts); i++) {
    if (wo_frame_is_from(filename, starts[i]))
      return TRUE;
  }
  return FALSE;
}

guint8 *wo_frames_classify_all(const WoSymbols *symbols, const WoFrameRules *rules)
{
  guint32 count = wo_interner_count(&symbols->frames);
  guint8 *kinds = g_new(guint8, MAX(count, 1));
  for (WoFrameId id = 0; id < count; id++) {
    const WoFrame *frame = wo_symbols_frame(symbols, id);
    kinds[id] = wo_frame_classify(wo_symbols_text(symbols, frame->filename),
                                  wo_symbols_text(symbols, frame->name), rules);
  }
  return kinds;
}
