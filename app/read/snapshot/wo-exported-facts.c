#include "read/snapshot/wo-exported-facts.h"

#include "model/wo-attributes.h"
#include "read/snapshot/wo-fields.h"

/* Keys and values. One dict can be referred to by any number of events. */
#define MAX_ITEMS (2 * WO_N_ATTRIBUTES)

static const char *text_of(const WoParsed *parsed, WoValue value)
{
  return wo_symbols_text(parsed->symbols, value.kind == WO_VALUE_STRING ? (WoStringId)value.id : 0);
}

static WoValue find_value(const WoParsed *parsed, WoValue dict, const char *key)
{
  const WoContainer *pairs = dict.kind == WO_VALUE_DICT ? wo_parsed_container(parsed, dict) : NULL;
  for (gsize i = 0; pairs != NULL && i + 1 < MIN(pairs->items.len, MAX_ITEMS); i += 2) {
    if (g_str_equal(text_of(parsed, pairs->items.data[i]), key))
      return pairs->items.data[i + 1];
  }
  return wo_value(WO_VALUE_NONE, 0);
}

static WoStringId string_of(WoValue value)
{
  return value.kind == WO_VALUE_STRING ? (WoStringId)value.id : 0;
}

static void read_dict(WoParsed *parsed, WoValue dict, WoContext *facts)
{
  for (const WoAttribute *row = wo_attributes; row < wo_attributes + WO_N_ATTRIBUTES; row++) {
    if (row->uses & WO_USE_FACT)
      wo_context_set_text(facts, row, string_of(find_value(parsed, dict, row->name)));
  }
  facts->forward_stack = wo_value_to_stack(parsed, find_value(parsed, dict, "forward_stack"));
}

void wo_exported_facts_read(WoParsed *parsed, WoValue dict, WoContext *context)
{
  if (dict.kind != WO_VALUE_DICT)
    return;
  if (wo_parsed_container(parsed, dict)->as_facts == WO_NONE) {
    WoContext facts = {0};
    read_dict(parsed, dict, &facts);
    wo_parsed_container(parsed, dict)->as_facts = wo_symbols_add_context(parsed->symbols, &facts);
  }
  const WoContext *facts =
      wo_symbols_context(parsed->symbols, wo_parsed_container(parsed, dict)->as_facts);
  for (const WoAttribute *row = wo_attributes; row < wo_attributes + WO_N_ATTRIBUTES; row++) {
    if (row->uses & WO_USE_FACT)
      wo_context_set_text(context, row, wo_context_get_text(facts, row));
  }
  context->forward_stack = facts->forward_stack;
}

/* The items of the list's item, if that is a list of this length; else NULL. */
static const WoValue *get_row(const WoParsed *parsed, WoValue list, gsize index, gsize length)
{
  WoValue row = wo_parsed_container(parsed, list)->items.data[index];
  const WoContainer *items = row.kind == WO_VALUE_LIST ? wo_parsed_container(parsed, row) : NULL;
  return items != NULL && items->items.len == length ? items->items.data : NULL;
}

static gsize count_rows(const WoParsed *parsed, WoValue list)
{
  return list.kind == WO_VALUE_LIST ? wo_parsed_container(parsed, list)->items.len : 0;
}

static void import_source(WoParsed *parsed, WoValue lines)
{
  for (gsize i = 0; i < count_rows(parsed, lines); i++) {
    const WoValue *row = get_row(parsed, lines, i, 3);
    if (row != NULL && row[1].kind == WO_VALUE_INT)
      wo_symbols_add_source_line(
          parsed->symbols,
          (WoSourceLine){string_of(row[0]), (guint32)row[1].id, string_of(row[2])});
  }
}

static void import_inputs(const WoParsed *parsed, WoValue inputs, WoSnapshot *snapshot)
{
  for (gsize i = 0; i < count_rows(parsed, inputs); i++) {
    const WoValue *row = get_row(parsed, inputs, i, 5);
    if (row != NULL && row[0].kind == WO_VALUE_INT && row[1].kind == WO_VALUE_BOOL)
      wo_vector_push(&snapshot->inputs,
                     (WoInput){row[0].integer, string_of(row[2]), string_of(row[3]),
                               string_of(row[4]), row[1].id != 0});
  }
}

void wo_exported_facts_import(WoParsed *parsed, WoValue dict, WoSnapshot *snapshot)
{
  import_source(parsed, find_value(parsed, dict, "source"));
  import_inputs(parsed, find_value(parsed, dict, "inputs"), snapshot);
}
