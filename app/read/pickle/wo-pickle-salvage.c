/* The containers that were being filled lie on the
 * stack, each followed by the items that it has not yet been given, with or without a mark. */
#include "read/pickle/wo-pickle-salvage.h"

typedef struct {
  WoUnpickler *unpickler;
  gsize next; /* the first position that has not been dealt with */
  gsize next_mark;
} Salvage;

static WoValue peek(const Salvage *self)
{
  const WoUnpickler *unpickler = self->unpickler;
  gboolean is_past_top = self->next >= unpickler->stack.len;
  return is_past_top ? wo_value(WO_VALUE_OPAQUE, 0) : unpickler->stack.data[self->next];
}

static WoValue take(Salvage *self)
{
  WoValue value = peek(self);
  self->next++;
  return value;
}

/* Whether a batch of items for the value just taken had begun. */
static gboolean is_at_mark(Salvage *self)
{
  const WoUnpickler *unpickler = self->unpickler;
  while (self->next_mark < unpickler->marks.len &&
         unpickler->marks.data[self->next_mark] < self->next)
    self->next_mark++;
  return self->next_mark < unpickler->marks.len &&
         unpickler->marks.data[self->next_mark] == self->next;
}

static gboolean is_sealed_dict(WoValue value)
{
  return value.kind == WO_VALUE_EVENT || value.kind == WO_VALUE_DICT;
}

static gboolean is_list(WoValue value)
{
  return value.kind == WO_VALUE_LIST || value.kind == WO_VALUE_STACK;
}

/* The events, segments or annotations before the one that was being read. */
static void take_sealed_dicts(Salvage *self, WoValue list)
{
  WoParsed *parsed = self->unpickler->parsed;
  while (list.kind == WO_VALUE_LIST && is_sealed_dict(peek(self))) {
    WoValue fields = take(self);
    gboolean is_empty =
        fields.kind == WO_VALUE_DICT && wo_parsed_container(parsed, fields)->items.len == 0;
    if (is_empty || is_at_mark(self))
      break;
    wo_parsed_append(parsed, list, fields);
  }
}

static void take_traces(Salvage *self, WoValue traces)
{
  while (traces.kind == WO_VALUE_LIST && is_list(peek(self))) {
    WoValue trace = take(self);
    wo_parsed_append(self->unpickler->parsed, traces, trace);
    if (is_at_mark(self) || !is_list(peek(self))) {
      take_sealed_dicts(self, trace);
      break;
    }
  }
}

static void take_members(Salvage *self, WoValue root)
{
  WoParsed *parsed = self->unpickler->parsed;
  while (peek(self).kind == WO_VALUE_STRING) {
    WoValue key = take(self);
    WoValue value = take(self);
    parsed->cut_key = key.id < WO_N_KEYS ? (WoKey)key.id : WO_KEY_NONE;
    gboolean is_open = is_at_mark(self) || peek(self).kind != WO_VALUE_STRING;
    if (is_open && !is_list(value))
      break;
    wo_parsed_append(parsed, root, key);
    wo_parsed_append(parsed, root, value);
    if (!is_open)
      continue;
    if (key.id == WO_KEY_DEVICE_TRACES)
      take_traces(self, value);
    else
      take_sealed_dicts(self, value);
    break;
  }
}

void wo_unpickler_salvage(WoUnpickler *unpickler)
{
  Salvage self = {unpickler};
  WoValue root = take(&self);
  if (root.kind == WO_VALUE_DICT)
    take_members(&self, root);
  else
    take_sealed_dicts(&self, root);
  unpickler->parsed->root = root;
  unpickler->parsed->is_cut = TRUE;
}
