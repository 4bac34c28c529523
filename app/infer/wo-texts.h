/* The text of each attribute that has one, whether the file states it or it is read from a stack or
 * a range. Equal texts have one number, to group and colour by. */
#pragma once

#include "infer/wo-sites.h"
#include "model/wo-attributes.h"

typedef guint32 WoTextId; /* 0: not known */

typedef struct {
  const WoDevice *device;
  WoInterner texts;
  WoTextId *of_string;          /* for those that a context has */
  WoTextId *pattern_of_context; /* its module's, with the class behind a zero byte */
  /* By stack. */
  WoTextId *nodes;
  WoTextId *operators;
  WoTextId *compiled_regions;
  /* Either may be NULL. */
  WoTextId *range_of_allocation;
  WoTextId *holder_of_allocation;
} WoTexts;

void wo_texts_init(WoTexts *self, const WoSites *sites);
void wo_texts_clear(WoTexts *self);

/* `allocation` is WO_NONE for a segment or an event. */
WoTextId wo_texts_find(const WoTexts *self, WoAttributeId attribute, WoStackId stack,
                       WoContextId context, guint32 allocation);

static inline const char *wo_texts_get(const WoTexts *self, WoTextId id)
{
  return id != 0 ? wo_interner_get(&self->texts, id) : NULL;
}

/* Of a known WO_BY_MODULE_PATTERN. */
const char *wo_texts_get_class(const WoTexts *self, WoTextId pattern);
