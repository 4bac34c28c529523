/* Takes what the package's _census.py has found into the recording. */
#include "wc-private-api.h"
#include "writer/wc-recorder.h"

#include <string.h>

static WcShape shape_or_none(const WcShape *shape)
{
  return shape != NULL ? *shape : (WcShape){0};
}

void whyoom_private_name_module(const WcModule *module, const char *path, const WcShape *shape)
{
  WcFactWriter *writer = wc_recorder_enter_facts();
  if (writer == NULL)
    return;
  WcShape known = shape_or_none(shape);
  wc_fact_writer_name_module(writer, module, path, &known);
  wc_recorder_leave_facts(NULL);
}

void whyoom_private_forget_module(const WcModule *module, void *weak_reference)
{
  WcFactWriter *writer = wc_recorder_enter_facts();
  if (writer == NULL)
    return;
  wc_fact_writer_forget_module(writer, module);
  wc_recorder_leave_facts(NULL);
}

static uint8_t device_of(int64_t index)
{
  return index < 0 ? WC_CPU : (uint8_t)index;
}

bool whyoom_private_name_tensor(int device, uint64_t address, int role, const WcModule *module,
                                const char *name, const WcShape *shape)
{
  WcTensor tensor = {address,       device_of(device),
                     (uint8_t)role, module != NULL ? *module : (WcModule){0},
                     name,          shape_or_none(shape)};
  WcFactWriter *writer = wc_recorder_enter_facts();
  if (writer == NULL)
    return false;
  WcEntry entry;
  bool is_news = wc_recorder_follows(tensor.device, address) &&
                 wc_fact_writer_name_tensor(writer, &tensor, &entry);
  wc_recorder_leave_facts(is_news ? &entry : NULL);
  return is_news;
}

void whyoom_private_name_gradients(const WcParameter *parameters, const int64_t *places,
                                   size_t count)
{
  for (size_t i = 0; i < count; i++) {
    const int64_t *place = &places[3 * i];
    const WcParameter *parameter = &parameters[place[0]];
    whyoom_private_name_tensor((int)place[1], (uint64_t)place[2], WC_TENSOR_GRADIENT,
                               &parameter->module, parameter->name, NULL);
  }
}

void whyoom_private_set_inputs(const WcNamedShape *inputs, size_t count)
{
  WcFactWriter *writer = wc_recorder_enter_facts();
  if (writer == NULL)
    return;
  WcEntry entry;
  bool is_news = wc_fact_writer_set_inputs(writer, inputs, count, &entry);
  wc_recorder_leave_facts(is_news ? &entry : NULL);
}

size_t whyoom_private_take_new_lines(char *buffer, size_t size)
{
  WcFactWriter *writer = wc_recorder_enter_facts();
  if (writer == NULL)
    return 0;
  WcSymbols *symbols = writer->symbols;
  size_t needed = symbols->new_lines_size;
  if (needed > 0 && needed <= size) {
    memcpy(buffer, symbols->new_lines, needed);
    symbols->new_lines_size = 0;
  }
  wc_recorder_leave_facts(NULL);
  return needed;
}

void whyoom_private_add_source(const char *file, uint32_t first_line, const char *text, size_t size)
{
  WcFactWriter *writer = wc_recorder_enter_facts();
  if (writer == NULL)
    return;
  wc_fact_writer_add_source(writer, file, first_line, text, size);
  wc_recorder_leave_facts(NULL);
}
