#include "read/snapshot/wo-exported-facts.h"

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
      wo_symbols_add_source_line(parsed->symbols,
                                 (WoSourceLine){wo_value_get_string(row[0]), (guint32)row[1].id,
                                                wo_value_get_string(row[2])});
  }
}

static void import_inputs(const WoParsed *parsed, WoValue inputs, WoSnapshot *snapshot)
{
  for (gsize i = 0; i < count_rows(parsed, inputs); i++) {
    const WoValue *row = get_row(parsed, inputs, i, 5);
    if (row != NULL && row[0].kind == WO_VALUE_INT && row[1].kind == WO_VALUE_BOOL)
      wo_vector_push(&snapshot->inputs, (WoInput){row[0].integer, wo_value_get_string(row[2]),
                                                  wo_value_get_string(row[3]),
                                                  wo_value_get_string(row[4]), row[1].id != 0});
  }
}

void wo_exported_facts_import(WoParsed *parsed, WoValue dict, WoSnapshot *snapshot)
{
  import_source(parsed, wo_parsed_find(parsed, dict, "source"));
  import_inputs(parsed, wo_parsed_find(parsed, dict, "inputs"), snapshot);
}
