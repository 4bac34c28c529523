#include "read/json/wo-json-snapshot.h"

#include "read/snapshot/wo-fields.h"

#include <math.h>

typedef struct {
  WoJsonSplitter *json;
  WoParsed *parsed;
  WO_VECTOR(WoValue) open; /* the caller's container first */
} Builder;

WoKey wo_json_find_root_key(const WoJsonSplitter *json, const WoParsed *parsed)
{
  guint32 key = wo_interner_find(&parsed->symbols->strings, json->text, json->size);
  switch (key) {
  case WO_KEY_SEGMENTS:
  case WO_KEY_DEVICE_TRACES:
  case WO_KEY_HOST_SEGMENTS:
  case WO_KEY_HOST_TRACES:
  case WO_KEY_ALLOCATOR_SETTINGS:
  case WO_KEY_EXTERNAL_ANNOTATIONS:
  case WO_KEY_WHYOOM:
    return key;
  default:
    return WO_KEY_NONE;
  }
}

static WoValue read_number(const WoJsonSplitter *json)
{
  guint64 magnitude;
  gboolean is_negative;
  if (wo_json_get_integer(json, &magnitude, &is_negative)) {
    if (!is_negative)
      return wo_value(magnitude > G_MAXINT64 ? WO_VALUE_UNSIGNED : WO_VALUE_INT, magnitude);
    if (magnitude <= (guint64)G_MAXINT64 + 1)
      return wo_value(WO_VALUE_INT, -magnitude);
  }

  double real = 0;
  wo_json_get_real(json, &real);
  /* Tools that keep all numbers as doubles write 1024.0 or 1.4e+14 for an integer. */
  if (fabs(real) >= 1 && fabs(real) <= 0x1p53 && real == floor(real))
    return wo_value(WO_VALUE_INT, (guint64)(gint64)real);
  return (WoValue){WO_VALUE_FLOAT, .real = real};
}

static WoValue read_scalar(const Builder *self)
{
  const WoJsonSplitter *json = self->json;
  switch (json->token) {
  case WO_JSON_KEY:
  case WO_JSON_STRING:
    return wo_parsed_add_string(self->parsed, json->text, json->size);
  case WO_JSON_NUMBER:
    return read_number(json);
  case WO_JSON_NULL:
    return wo_value(WO_VALUE_NONE, 0);
  default:
    return wo_value(WO_VALUE_BOOL, json->token == WO_JSON_TRUE);
  }
}

static void close_innermost(Builder *self)
{
  WoValue sealed = wo_parsed_seal(self->parsed, self->open.data[--self->open.len]);
  wo_parsed_append(self->parsed, *wo_vector_last(&self->open), sealed);
}

static void take_token(Builder *self)
{
  WoJsonToken token = self->json->token;
  if (token == WO_JSON_OBJECT || token == WO_JSON_ARRAY) {
    WoValueKind kind = token == WO_JSON_OBJECT ? WO_VALUE_DICT : WO_VALUE_LIST;
    WoValue container = wo_parsed_new_container(self->parsed, kind, self->json->offset);
    wo_vector_push(&self->open, container);
  } else if (token == WO_JSON_END) {
    close_innermost(self);
  } else {
    wo_parsed_append(self->parsed, *wo_vector_last(&self->open), read_scalar(self));
  }
}

static gboolean read_value(Builder *self)
{
  WoJsonSplitter *json = self->json;
  for (take_token(self); self->open.len > 1; take_token(self)) {
    if (!wo_json_next(json))
      return FALSE;
    if (G_UNLIKELY(json->source->bytes_read != self->parsed->checked_until) &&
        !wo_parsed_check_limits(self->parsed, json->source, 0, json->error))
      return FALSE;
  }
  return TRUE;
}

/* Lists keep their whole items. The dict that was being read is dropped, with all inside it. */
static void close_lists(Builder *self)
{
  gsize n_kept = 1;
  while (n_kept < self->open.len && self->open.data[n_kept].kind == WO_VALUE_LIST)
    n_kept++;
  for (self->open.len = n_kept; self->open.len > 1;)
    close_innermost(self);
}

gboolean wo_json_append_value(WoJsonSplitter *json, WoParsed *parsed, WoValue container)
{
  if (json->source->bytes_read != parsed->checked_until &&
      !wo_parsed_check_limits(parsed, json->source, 0, json->error))
    return FALSE;

  Builder self = {json, parsed};
  wo_vector_push(&self.open, container);
  gboolean is_whole = read_value(&self);
  close_lists(&self);
  wo_vector_clear(&self.open);
  return is_whole;
}
