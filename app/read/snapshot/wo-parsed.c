#include "read/snapshot/wo-parsed.h"

#include "base/wo-error.h"
#include "base/wo-text.h"

#include <glib/gi18n.h>
#include <string.h>

/* Keys and values. Nothing that PyTorch writes has so many. */
#define LONG_DICT_ITEMS 128

#define TEXT_OF(name, text) text,

static void add_strings(WoSymbols *symbols, const char *const *texts, gsize count)
{
  for (gsize i = 0; i < count; i++)
    wo_symbols_add_string(symbols, texts[i], strlen(texts[i]));
}

void wo_parsed_init(WoParsed *self, WoSymbols *symbols, WoBudget *budget)
{
  static const char *const keys[] = {WO_FOR_EACH_KEY(TEXT_OF)};
  static const char *const words[] = {WO_FOR_EACH_WORD(TEXT_OF)};

  *self = (WoParsed){.symbols = symbols, .budget = budget};
  add_strings(symbols, keys, G_N_ELEMENTS(keys));
  for (WoAction action = 0; action < WO_ACTION_UNKNOWN; action++)
    add_strings(symbols, (const char *[]){wo_action_name(action)}, 1);
  add_strings(symbols, words, G_N_ELEMENTS(words));
  g_assert(symbols->texts.len == WO_WORD_LAST_ACTION + 1 + G_N_ELEMENTS(words));

  wo_interner_add(&self->pairs, &(WoPool){{0, 0}}, sizeof(WoPool));
}

void wo_parsed_clear(WoParsed *self)
{
  for (gsize i = 0; i < self->containers.len; i++) {
    wo_vector_clear(&self->containers.data[i].items);
    g_free(self->containers.data[i].as_fields);
  }
  wo_vector_clear(&self->containers);
  wo_vector_clear(&self->spare_containers);
  wo_vector_clear(&self->events);
  wo_vector_clear(&self->blocks);
  wo_interner_clear(&self->pairs);
  wo_vector_clear(&self->frame_scratch);
}

WoValue wo_parsed_new_container(WoParsed *self, WoValueKind kind, guint64 offset)
{
  if (self->spare_containers.len == 0) {
    wo_vector_push(&self->spare_containers, (guint32)self->containers.len);
    wo_vector_push(&self->containers, (WoContainer){0});
  }
  WoValue value = wo_value(kind, self->spare_containers.data[--self->spare_containers.len]);
  WoContainer *container = wo_parsed_container(self, value);
  container->items.len = 0;
  container->offset = offset;
  container->memo_slot = WO_NONE;
  container->as_stack = WO_NONE;
  container->as_facts = WO_NONE;
  container->as_lines = WO_NONE;
  g_clear_pointer(&container->as_fields, g_free);
  return value;
}

static void read_items(const WoContainer *dict, gsize first, WoFields *fields)
{
  for (gsize i = first; i + 1 < dict->items.len; i += 2)
    wo_fields_set(fields, dict->items.data[i], dict->items.data[i + 1]);
}

void wo_parsed_read_fields(const WoParsed *self, WoValue dict, WoFields *fields)
{
  WoContainer *container = wo_parsed_container(self, dict);
  if (container->items.len < LONG_DICT_ITEMS) {
    wo_fields_init(fields);
    read_items(container, 0, fields);
    return;
  }

  if (container->as_fields == NULL)
    container->as_fields = g_new0(WoFieldsCache, 1);
  WoFieldsCache *cache = container->as_fields;
  read_items(container, cache->n_items_read, &cache->fields);
  cache->n_items_read = container->items.len;
  *fields = cache->fields;
}

static gboolean is_full(const WoParsed *self)
{
  const WoSymbols *symbols = self->symbols;
  gsize in_tables = self->events.len + self->blocks.len + self->containers.len;
  gsize interned = symbols->texts.len + symbols->frames.entries.len + symbols->stacks.entries.len +
                   symbols->contexts.entries.len + self->pairs.entries.len;
  /* Half, to leave room for the contexts that the model adds. */
  return in_tables + interned > WO_MAX_OBJECTS / 2;
}

gsize wo_parsed_footprint(const WoParsed *self)
{
  gsize in_tables = wo_vector_footprint(&self->events) + wo_vector_footprint(&self->blocks);
  gsize in_containers =
      wo_vector_footprint(&self->containers) + self->n_item_slots * sizeof(WoValue);
  return in_tables + in_containers + wo_interner_footprint(&self->pairs) +
         wo_symbols_footprint(self->symbols);
}

gboolean wo_parsed_check_limits(WoParsed *self, const WoSource *source, gsize parser_bytes,
                                GError **error)
{
  self->checked_until = source->bytes_read;
  if (is_full(self))
    return wo_fail_at(error, WO_ERROR_LIMIT, wo_source_offset(source),
                      _("the file holds more than %s objects"),
                      wo_format_count(WO_MAX_OBJECTS / 2).text);
  return wo_budget_hold(self->budget, wo_parsed_footprint(self) + parser_bytes, error);
}

WoValue wo_parsed_find(const WoParsed *self, WoValue dict, const char *key)
{
  /* One dict can be referred to by any number of events. */
  const gsize max_items = 128;
  const WoContainer *pairs = dict.kind == WO_VALUE_DICT ? wo_parsed_container(self, dict) : NULL;
  for (gsize i = 0; pairs != NULL && i + 1 < MIN(pairs->items.len, max_items); i += 2) {
    if (g_str_equal(wo_symbols_text(self->symbols, wo_value_get_string(pairs->items.data[i])), key))
      return pairs->items.data[i + 1];
  }
  return wo_value(WO_VALUE_NONE, 0);
}
