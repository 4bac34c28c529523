#include "export/print/wo-fact-json.h"

#include "explain/wo-labels.h"
#include "model/wo-shape.h"

#define MAX_INPUT_TENSORS 4096

void wo_fact_json_add_library_line(JsonBuilder *builder, const WoSite *site)
{
  const WoCodeLine *library = &site->library;
  wo_json_add_string(builder, "library_file", library->file);
  wo_json_add_int_or_null(builder, "library_line", library->file != NULL ? library->line : -1);
  wo_json_add_string(builder, "library_function", library->function);
}

void wo_fact_json_add_source(JsonBuilder *builder, const WoSymbols *symbols, const WoSite *site)
{
  g_autofree char *own = wo_describe_source_line(symbols, site->file, site->line);
  g_autofree char *library =
      wo_describe_source_line(symbols, site->library.file, site->library.line);
  wo_json_add_string(builder, "source", own);
  wo_json_add_string(builder, "library_source", library);
}

static void add_shape(JsonBuilder *builder, const char *key, const char *text)
{
  WoDimensions dimensions = {0};
  if (text != NULL && wo_shape_parse(text, &dimensions)) {
    wo_json_begin_array(builder, key);
    for (gsize i = 0; i < dimensions.len; i++)
      json_builder_add_int_value(builder, dimensions.data[i]);
    json_builder_end_array(builder);
  } else {
    wo_json_add_string(builder, key, NULL);
  }
  wo_vector_clear(&dimensions);
}

static void add_value(JsonBuilder *builder, WoAttributeId attribute, const char *text)
{
  const char *key = wo_attributes[attribute].name;
  if (attribute == WO_BY_SHAPE)
    add_shape(builder, key, text);
  else if (attribute == WO_BY_GRAD_MODE && text != NULL)
    wo_json_add_bool(builder, key, g_str_equal(text, "on"));
  else
    wo_json_add_string(builder, key, text);
}

static gboolean is_listed(const WoAttribute *row)
{
  return (row->uses & WO_USE_SHOW) && row->values != WO_VALUES_ARE_STREAMS &&
         row->values != WO_VALUES_ARE_POOLS && row->values != WO_VALUES_ARE_LINES;
}

void wo_fact_json_add_subject(JsonBuilder *builder, const WoSubject *subject)
{
  const WoContext *context = wo_subject_get_context(subject);
  for (WoAttributeId attribute = 0; attribute < WO_N_ATTRIBUTES; attribute++) {
    if (is_listed(&wo_attributes[attribute]))
      add_value(builder, attribute, wo_subject_get_text(subject, attribute));
  }
  wo_json_add_string(builder, "stream", wo_format_address(context->stream).text);
  wo_json_add_string(builder, "pool", wo_pool_label(context->pool).text);
  wo_json_begin_array(builder, "inferred");
  for (WoAttributeId attribute = 0; attribute < WO_N_ATTRIBUTES; attribute++) {
    if (is_listed(&wo_attributes[attribute]) && wo_subject_is_inferred(subject, attribute))
      json_builder_add_string_value(builder, wo_attributes[attribute].name);
  }
  json_builder_end_array(builder);
}

void wo_fact_json_add_key(JsonBuilder *builder, const WoFacts *facts, WoAttributeId attribute,
                          guint32 key)
{
  g_autofree char *value = wo_attribute_key_to_text(facts, attribute, key);
  g_autofree char *label = wo_describe_key(facts, attribute, key);
  wo_json_add_string(builder, "by", wo_attributes[attribute].name);
  wo_json_add_string(builder, "value", value);
  wo_json_add_string(builder, "label", label);
  if (attribute != WO_BY_LABEL)
    add_value(builder, attribute, value);
  if (attribute == WO_BY_MODULE_PATTERN)
    wo_json_add_string(builder, "module_class",
                       key != 0 ? wo_texts_get_class(&facts->texts, key) : NULL);
}

void wo_fact_json_add_peaks(JsonBuilder *builder, const char *key, const WoFacts *facts,
                            WoAttributeId attribute, const WoPeakVector *peaks)
{
  wo_json_begin_array(builder, key);
  for (gsize i = 0; i < peaks->len; i++) {
    const WoPeak *peak = &peaks->data[i];
    g_autofree char *value = wo_attribute_key_to_text(facts, attribute, peak->key);
    json_builder_begin_object(builder);
    add_value(builder, attribute, value);
    wo_json_add_int(builder, "bytes", peak->bytes);
    wo_json_add_int_or_null(builder, "event", (gint64)peak->moment - 1);
    json_builder_end_object(builder);
  }
  json_builder_end_array(builder);
}

static void add_call(JsonBuilder *builder, const WoFacts *facts, WoCallInputs call)
{
  const WoSymbols *symbols = facts->sites->device->symbols;
  guint32 step = wo_steps_at(&facts->steps, call.moment);
  json_builder_begin_object(builder);
  wo_json_add_int_or_null(builder, "event", (gint64)call.moment - 1);
  wo_json_add_int_or_null(builder, "step",
                          step != WO_NONE ? wo_steps_get_number(&facts->steps, step) : -1);
  wo_json_begin_array(builder, "tensors");
  for (gsize i = 0; i < call.count; i++) {
    const WoInput *input = &call.tensors[i];
    json_builder_begin_object(builder);
    wo_json_add_string(builder, "name", wo_symbols_text(symbols, input->name));
    add_shape(builder, "shape", wo_symbols_text(symbols, input->shape));
    wo_json_add_string(builder, "dtype", wo_symbols_text(symbols, input->dtype));
    json_builder_end_object(builder);
  }
  json_builder_end_array(builder);
  json_builder_end_object(builder);
}

void wo_fact_json_add_inputs(JsonBuilder *builder, const WoFacts *facts)
{
  const WoDevice *device = facts->sites->device;
  gsize count = device->snapshot->inputs.len;
  wo_json_begin_array(builder, "inputs");
  for (gsize i = count - MIN(count, MAX_INPUT_TENSORS); i < count; i++) {
    if (device->snapshot->inputs.data[i].begins_call)
      add_call(builder, facts, wo_inputs_get(device, i));
  }
  json_builder_end_array(builder);
}
