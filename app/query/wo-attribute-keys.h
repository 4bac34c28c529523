/* An attribute's values as small numbers, to group and colour by. A key is a WoSiteId, a WoRole, an
 * index, or the first context that has the value. */
#pragma once

#include "infer/wo-facts.h"
#include "model/wo-attributes.h"

typedef struct {
  const WoFacts *facts;
  WoValueType values;
  guint32 n_keys;      /* all are below this */
  guint32 *of_context; /* for an attribute of contexts */
} WoAttributeKeys;

/* For WO_BY_CALLS, which has a path and no single value, the key is the site. */
void wo_attribute_keys_init(WoAttributeKeys *self, const WoFacts *facts, WoAttributeId attribute);
void wo_attribute_keys_clear(WoAttributeKeys *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoAttributeKeys, wo_attribute_keys_clear)

guint32 wo_attribute_key_of_segment(const WoAttributeKeys *self, guint32 segment);

static inline guint32 wo_attribute_key_of(const WoAttributeKeys *self, guint32 allocation)
{
  const WoSites *sites = self->facts->sites;
  if (self->of_context != NULL)
    return self->of_context[sites->device->allocations.extents.data[allocation].context];
  if (self->values == WO_VALUES_ARE_ROLES)
    return self->facts->roles[allocation];
  return self->values == WO_VALUES_ARE_ALLOCATIONS ? allocation : sites->of_allocation[allocation];
}

/* Whether the key stands for "not known". */
gboolean wo_attribute_key_is_unknown(const WoFacts *facts, WoAttributeId attribute, guint32 key);
