/* An attribute's values as small numbers, to group and colour by. A key is a WoSiteId, a WoRole, a
 * WoPhase, a WoTextId, an index, or the first context that has the stream or pool. */
#pragma once

#include "infer/wo-facts.h"

typedef struct {
  const WoFacts *facts;
  WoAttributeId attribute;
  WoValueType values;
  guint32 n_keys;      /* all are below this */
  guint32 *of_context; /* for streams and pools */
} WoAttributeKeys;

/* For WO_BY_CALLS, which has a path and no single value, the key is the site. */
void wo_attribute_keys_init(WoAttributeKeys *self, const WoFacts *facts, WoAttributeId attribute);
void wo_attribute_keys_clear(WoAttributeKeys *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoAttributeKeys, wo_attribute_keys_clear)

guint32 wo_attribute_key_of_segment(const WoAttributeKeys *self, guint32 segment);

static inline guint32 wo_attribute_key_of(const WoAttributeKeys *self, guint32 allocation)
{
  const WoFacts *facts = self->facts;
  WoExtent extent = wo_device_get_allocation(facts->sites->device, allocation);
  switch (self->values) {
  case WO_VALUES_ARE_SITES:
  case WO_VALUES_ARE_CALLS:
    return facts->sites->of_allocation[allocation];
  case WO_VALUES_ARE_ROLES:
    return facts->roles[allocation];
  case WO_VALUES_ARE_PHASES:
    return facts->phases[allocation];
  case WO_VALUES_ARE_ALLOCATIONS:
    return allocation;
  case WO_VALUES_ARE_STREAMS:
  case WO_VALUES_ARE_POOLS:
    return self->of_context[extent.context];
  default:
    return wo_texts_find(&facts->texts, self->attribute, extent.stack, extent.context, allocation);
  }
}

/* What people see a key called. The caller frees it. */
typedef char *(*WoKeyLabelFunc)(const WoFacts *facts, WoAttributeId attribute, guint32 key);

/* Whether the key stands for "not known". */
gboolean wo_attribute_key_is_unknown(const WoFacts *facts, WoAttributeId attribute, guint32 key);
/* The value for programs, which is the same in every run, or NULL if it is not known. Not for
 * sites, allocations or calls. Free with g_free(). */
char *wo_attribute_key_to_text(const WoFacts *facts, WoAttributeId attribute, guint32 key);
