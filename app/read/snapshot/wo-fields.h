/* What the keys of a frame, an event and a block mean. Every key is optional. A container that has
 * the shape of one, or of a stack, is sealed here. */
#pragma once

#include "read/snapshot/wo-parsed.h"

#include <math.h>

/* An absent key reads as 0. Fails for anything but an integer; a size must also be in range. */
static inline gboolean wo_fields_get_bits(const WoFields *fields, WoKey key, guint64 *bits)
{
  WoValue value = wo_fields_get(fields, key);
  *bits = value.id;
  return wo_value_is_integer(value) || value.kind == WO_VALUE_NONE;
}

static inline gboolean wo_fields_get_size(const WoFields *fields, WoKey key, gint64 *size)
{
  guint64 bits;
  gboolean is_integer = wo_fields_get_bits(fields, key, &bits);
  *size = (gint64)bits;
  return is_integer && bits <= (guint64)WO_MAX_BYTES;
}

/* These two read anything of the wrong type as empty or 0. */
static inline WoStringId wo_fields_get_string(const WoFields *fields, WoKey key)
{
  WoValue value = wo_fields_get(fields, key);
  return value.kind == WO_VALUE_STRING ? (WoStringId)value.id : 0;
}

static inline gint64 wo_fields_get_number(const WoFields *fields, WoKey key)
{
  WoValue value = wo_fields_get(fields, key);
  if (G_LIKELY(wo_value_is_integer(value) || value.kind == WO_VALUE_BOOL))
    return value.integer;
  return value.kind == WO_VALUE_FLOAT && fabs(value.real) < 0x1p62 ? (gint64)value.real : 0;
}

/* Returns the compact form of a finished container, or the container itself if it has none. */
WoValue wo_parsed_seal(WoParsed *self, WoValue container);
/* Makes a frame, event or block of a dict that has that shape and sound values. */
gboolean wo_fields_seal(WoParsed *parsed, const WoFields *fields, WoValue *sealed);

/* These return the key whose value is unusable, or WO_KEY_NONE. */
WoKey wo_fields_to_event(WoParsed *parsed, const WoFields *fields, WoEvent *event);
WoKey wo_fields_to_block(WoParsed *parsed, const WoFields *fields, WoBlock *block);

WoContextId wo_fields_to_context(WoParsed *parsed, const WoFields *fields);
WoStackId wo_value_to_stack(WoParsed *parsed, WoValue frames);
