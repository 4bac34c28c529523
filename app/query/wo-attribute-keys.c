#include "query/wo-attribute-keys.h"

/* Wide enough for any value. */
static WoPool value_of(const WoAttribute *attribute, const WoContext *context)
{
  if (attribute->values == WO_VALUES_ARE_POOLS)
    return context->pool;
  if (attribute->values == WO_VALUES_ARE_STREAMS)
    return (WoPool){{context->stream}};
  return (WoPool){{wo_context_get_text(context, attribute)}};
}

static void find_first_contexts(WoAttributeKeys *self, const WoAttribute *attribute)
{
  const WoSymbols *symbols = self->facts->sites->device->symbols;
  g_auto(WoInterner) values = {0};
  g_auto(WoIndexVector) firsts = {0};
  self->n_keys = wo_interner_count(&symbols->contexts);
  self->of_context = g_new(guint32, self->n_keys);
  for (WoContextId id = 0; id < self->n_keys; id++) {
    WoPool value = value_of(attribute, wo_symbols_context(symbols, id));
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
  *self =
      (WoAttributeKeys){facts, wo_attributes[attribute].values, (guint32)facts->sites->sites.len};
  if (wo_attribute_is_of_context(&wo_attributes[attribute]))
    find_first_contexts(self, &wo_attributes[attribute]);
  else if (self->values == WO_VALUES_ARE_ROLES)
    self->n_keys = WO_N_ROLES;
  else if (self->values == WO_VALUES_ARE_ALLOCATIONS)
    self->n_keys = (guint32)MAX(device->allocations.extents.len, device->segments.extents.len);
}

void wo_attribute_keys_clear(WoAttributeKeys *self)
{
  g_clear_pointer(&self->of_context, g_free);
}

/* That of the allocation that it was reserved for, which is the next event. */
static WoRole role_of_segment(const WoFacts *facts, guint32 segment)
{
  const WoDevice *device = facts->sites->device;
  WoMoment birth = device->segments.extents.data[segment].birth;
  if (birth == 0 || birth >= device->events.len ||
      device->events.data[birth].action != WO_ACTION_ALLOC)
    return WO_ROLE_UNKNOWN;
  return facts->roles[device->event_allocations[birth]];
}

guint32 wo_attribute_key_of_segment(const WoAttributeKeys *self, guint32 segment)
{
  const WoSites *sites = self->facts->sites;
  if (self->of_context != NULL)
    return self->of_context[sites->device->segments.extents.data[segment].context];
  if (self->values == WO_VALUES_ARE_ROLES)
    return role_of_segment(self->facts, segment);
  return self->values == WO_VALUES_ARE_ALLOCATIONS ? segment : sites->of_segment[segment];
}

gboolean wo_attribute_key_is_unknown(const WoFacts *facts, WoAttributeId attribute, guint32 key)
{
  const WoAttribute *row = &wo_attributes[attribute];
  if (wo_attribute_is_text(row))
    return wo_context_get_text(wo_symbols_context(facts->sites->device->symbols, key), row) == 0;
  if (row->values == WO_VALUES_ARE_SITES) {
    WoSiteKind kind = wo_sites_get(facts->sites, key)->kind;
    return kind == WO_SITE_OLDER || kind == WO_SITE_UNKNOWN;
  }
  return row->values == WO_VALUES_ARE_ROLES && key == WO_ROLE_UNKNOWN;
}
