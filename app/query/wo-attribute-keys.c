#include "query/wo-attribute-keys.h"

static void find_first_contexts(WoAttributeKeys *self)
{
  const WoSymbols *symbols = self->facts->sites->device->symbols;
  g_auto(WoInterner) values = {0};
  g_auto(WoIndexVector) firsts = {0};
  self->n_keys = wo_interner_count(&symbols->contexts);
  self->of_context = g_new(guint32, self->n_keys);
  for (WoContextId id = 0; id < self->n_keys; id++) {
    const WoContext *context = wo_symbols_context(symbols, id);
    WoPool value =
        self->values == WO_VALUES_ARE_POOLS ? context->pool : (WoPool){{context->stream}};
    guint32 number = wo_interner_add(&values, &value, sizeof value);
    if (number == firsts.len)
      wo_vector_push(&firsts, id);
    g_assert(firsts.data != NULL);
    self->of_context[id] = firsts.data[number];
  }
}

void wo_attribute_keys_init(WoAttributeKeys *self, const WoFacts *facts, WoAttributeId attribute)
{
  const WoDevice *device = facts->sites->device;
  *self = (WoAttributeKeys){facts, attribute, wo_attributes[attribute].values,
                            (guint32)facts->sites->sites.len};
  if (wo_attribute_is_text(&wo_attributes[attribute]))
    self->n_keys = wo_interner_count(&facts->texts.texts);
  else if (self->values == WO_VALUES_ARE_STREAMS || self->values == WO_VALUES_ARE_POOLS)
    find_first_contexts(self);
  else if (self->values == WO_VALUES_ARE_ROLES)
    self->n_keys = WO_N_ROLES;
  else if (self->values == WO_VALUES_ARE_PHASES)
    self->n_keys = WO_N_PHASES;
  else if (self->values == WO_VALUES_ARE_ALLOCATIONS)
    self->n_keys = (guint32)MAX(device->allocations.extents.len, device->segments.extents.len);
}

void wo_attribute_keys_clear(WoAttributeKeys *self)
{
  g_clear_pointer(&self->of_context, g_free);
}

guint32 wo_attribute_key_of_segment(const WoAttributeKeys *self, guint32 segment)
{
  const WoSites *sites = self->facts->sites;
  if (self->of_context != NULL)
    return self->of_context[wo_device_get_segment(sites->device, segment).context];
  if (self->values == WO_VALUES_ARE_SITES || self->values == WO_VALUES_ARE_CALLS)
    return sites->of_segment[segment];
  if (self->values == WO_VALUES_ARE_ALLOCATIONS)
    return segment;

  WoSubject subject = wo_facts_of_segment(self->facts, segment);
  if (wo_attribute_is_text(&wo_attributes[self->attribute]))
    return wo_texts_find(&self->facts->texts, self->attribute, subject.stack, subject.context,
                         subject.allocation);
  return self->values == WO_VALUES_ARE_ROLES ? subject.role : subject.phase;
}

gboolean wo_attribute_key_is_unknown(const WoFacts *facts, WoAttributeId attribute, guint32 key)
{
  if (wo_attribute_is_text(&wo_attributes[attribute]))
    return key == 0;
  if (attribute == WO_BY_SITE) {
    WoSiteKind kind = wo_sites_get(facts->sites, key)->kind;
    return kind == WO_SITE_OLDER || kind == WO_SITE_UNKNOWN;
  }
  return (attribute == WO_BY_ROLE && key == WO_ROLE_UNKNOWN) ||
         (attribute == WO_BY_PHASE && key == WO_PHASE_UNKNOWN);
}

char *wo_attribute_key_to_text(const WoFacts *facts, WoAttributeId attribute, guint32 key)
{
  const WoSymbols *symbols = facts->sites->device->symbols;
  if (wo_attribute_key_is_unknown(facts, attribute, key))
    return NULL;
  switch (wo_attributes[attribute].values) {
  case WO_VALUES_ARE_ROLES:
    return g_strdup(wo_role_name(key));
  case WO_VALUES_ARE_PHASES:
    return g_strdup(wo_phase_name(key));
  case WO_VALUES_ARE_STREAMS:
    return g_strdup(wo_format_address(wo_symbols_context(symbols, key)->stream).text);
  case WO_VALUES_ARE_POOLS:
    return g_strdup(wo_pool_label(wo_symbols_context(symbols, key)->pool).text);
  default:
    return g_strdup(wo_texts_get(&facts->texts, key));
  }
}
