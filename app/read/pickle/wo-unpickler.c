#include "read/pickle/wo-unpickler.h"

#include "base/wo-error.h"
#include "read/snapshot/wo-fields.h"

#include <glib/gi18n.h>

/* Writers number memo entries densely, so a jump is allowed this far beyond one entry a byte. */
#define MEMO_SLACK 65536
/* Python itself cannot pickle anything nearly so deep. */
#define MAX_OPEN_BATCHES 100000

static gboolean fail_malformed(WoUnpickler *self, const char *cause)
{
  return wo_fail_at(self->error, WO_ERROR_MALFORMED, self->offset, _("damaged pickle: %s"), cause);
}

gboolean wo_unpickler_push(WoUnpickler *self, WoValue value)
{
  wo_vector_push(&self->stack, value);
  return TRUE;
}

gboolean wo_unpickler_push_mark(WoUnpickler *self)
{
  if (self->marks.len == MAX_OPEN_BATCHES)
    return wo_source_fail_too_deep(MAX_OPEN_BATCHES, self->offset, self->error);
  wo_vector_push(&self->marks, self->stack.len);
  return TRUE;
}

/* Values below the last mark are out of reach until it is popped. */
static gsize last_mark(const WoUnpickler *self)
{
  return self->marks.len > 0 ? *wo_vector_last(&self->marks) : 0;
}

gboolean wo_unpickler_find_top(WoUnpickler *self, gsize count, gsize *first)
{
  *first = self->stack.len - count;
  if (self->stack.len - last_mark(self) < count)
    return fail_malformed(self, _("an instruction lacks its values"));
  return TRUE;
}

gboolean wo_unpickler_pop_mark(WoUnpickler *self, gsize *first)
{
  *first = last_mark(self);
  if (self->marks.len == 0)
    return fail_malformed(self, _("a list or dict ends without having begun"));
  self->marks.len--;
  return TRUE;
}

/* A container is finished once it is put into another, unless a cycle led back to it before. */
static WoValue seal(WoUnpickler *self, WoValue value)
{
  if (!wo_value_is_container(value))
    return value;
  guint32 slot = wo_parsed_container(self->parsed, value)->memo_slot;
  WoValue sealed = wo_parsed_seal(self->parsed, value);
  if (slot != WO_NONE && self->memo.data[slot] == wo_memo_pack(value))
    self->memo.data[slot] = wo_memo_pack(sealed);
  return sealed;
}

void wo_unpickler_seal_top(WoUnpickler *self)
{
  WoValue *top = wo_vector_last(&self->stack);
  *top = seal(self, *top);
}

static gboolean move_into(WoUnpickler *self, WoValue container, gsize first)
{
  if (container.kind == WO_VALUE_DICT && (self->stack.len - first) % 2 != 0)
    return fail_malformed(self, _("a key has no value"));
  for (gsize i = first; i < self->stack.len; i++)
    wo_parsed_append(self->parsed, container, seal(self, self->stack.data[i]));
  self->stack.len = first;
  return TRUE;
}

gboolean wo_unpickler_collect(WoUnpickler *self, WoValueKind kind, gsize first)
{
  WoValue container = wo_parsed_new_container(self->parsed, kind, self->offset);
  return move_into(self, container, first) && wo_unpickler_push(self, container);
}

gboolean wo_unpickler_extend(WoUnpickler *self, WoValueKind kind, gsize first)
{
  if (first <= last_mark(self))
    return fail_malformed(self, _("items have no list or dict to go into"));

  WoValue target = self->stack.data[first - 1];
  if (target.kind == kind)
    return move_into(self, target, first);
  if (target.kind != WO_VALUE_OPAQUE && first < self->stack.len)
    return fail_malformed(self, _("items are added to something that cannot take them"));
  self->stack.len = first;
  return TRUE;
}

gboolean wo_unpickler_push_shared(WoUnpickler *self, WoValue value)
{
  if (wo_value_is_container(value))
    wo_parsed_container(self->parsed, value)->is_shared = TRUE;
  return wo_unpickler_push(self, value);
}

static guint32 make_memo_entry(WoUnpickler *self, WoValue value, guint32 slot)
{
  if (wo_value_is_container(value)) {
    WoContainer *container = wo_parsed_container(self->parsed, value);
    container->is_shared |= container->memo_slot != WO_NONE;
    container->memo_slot = slot;
  } else if (value.kind <= WO_VALUE_FLOAT) {
    wo_vector_push(&self->memo_numbers, value);
    value.id = self->memo_numbers.len - 1;
  }
  return wo_memo_pack(value);
}

gboolean wo_unpickler_memo_put(WoUnpickler *self, guint64 slot)
{
  gsize top;
  if (!wo_unpickler_find_top(self, 1, &top))
    return FALSE;
  if (slot > self->offset + MEMO_SLACK || slot >= WO_NONE ||
      self->memo_numbers.len == WO_MAX_OBJECTS - 1)
    return wo_fail_at(self->error, WO_ERROR_LIMIT, self->offset,
                      _("damaged pickle: memo index %llu is too large"), (unsigned long long)slot);
  if (slot > self->memo.len &&
      !wo_budget_hold(self->parsed->budget, slot * 2 * sizeof(guint32), self->error))
    return FALSE;

  while (self->memo.len <= slot)
    wo_vector_push(&self->memo, MEMO_UNSET);
  /* The same opcodes no longer mean the same frames once an entry changes. */
  if (wo_memo_unpack(self->memo.data[slot]).kind == WO_VALUE_FRAME)
    self->use_fast_paths = FALSE;
  if (self->memo.data[slot] != MEMO_UNSET)
    self->event_template.n_runs = 0;
  self->memo.data[slot] = make_memo_entry(self, self->stack.data[top], (guint32)slot);
  return TRUE;
}

gboolean wo_unpickler_memo_get(WoUnpickler *self, guint64 slot)
{
  if (slot >= self->memo.len || self->memo.data[slot] == MEMO_UNSET)
    return fail_malformed(self, _("a reference points to nothing"));
  WoValue value = wo_memo_unpack(self->memo.data[slot]);
  if (value.kind <= WO_VALUE_FLOAT)
    value = self->memo_numbers.data[value.id];
  return wo_unpickler_push_shared(self, value);
}
