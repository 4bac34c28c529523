/* libFuzzer's entry point. $WHYOOM_FUZZ_TARGET names the forms that this run keeps to. */
#include "fuzz/wo-exercise.h"
#include "read/wo-form.h"

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size);

static const char *target_of(const guint8 *data, size_t size)
{
  if (wo_exercise_is_remote(data, size))
    return "remote";
  switch (wo_form_detect(data, size)) {
  case WO_FORM_PICKLE:
    return "pickle";
  case WO_FORM_JSON:
    return "json";
  case WO_FORM_RECORDING:
    return "recording";
  default:
    return "wrappers";
  }
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
  const char *target = g_getenv("WHYOOM_FUZZ_TARGET");
  if (target != NULL && !g_str_equal(target, target_of(data, size)))
    return 0;
  g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
  wo_exercise(data, size, g_bytes_hash(bytes) / 2);
  return 0;
}
