/* Each function takes the position to read from and returns the position after what it read, or
 * NULL for anything it does not expect. The general path then reads the same bytes, so errors are
 * never reported from here. The source's zero padding is no opcode and stops every loop. */
#include "read/pickle/wo-pickle-fast.h"

#include "read/snapshot/wo-fields.h"

/* Python writes longer containers in several batches, which are left to the general path. */
#define BATCH_SIZE 1000
#define MAX_GUESSED_LIST_SIZE (BATCH_SIZE * 5)
#define MAX_GUESSES 4

/* Reads the opcode that memoizes the value just made, if there is one. */
static inline const guint8 *read_put(WoUnpickler *self, const guint8 *at, WoValue value)
{
  gsize next = self->memo.len;
  if (G_LIKELY(*at == OP_MEMOIZE))
    at += 1;
  else if (*at == OP_LONG_BINPUT)
    at = wo_read_le32(at + 1) == next ? at + 5 : NULL;
  else if (*at == OP_BINPUT)
    at = at[1] == next ? at + 2 : NULL;
  else
    return at;
  wo_vector_push(&self->memo, wo_memo_pack(value));
  return at;
}

/* For a container, which is memoized before its contents are known. */
static inline const guint8 *read_early_put(WoUnpickler *self, const guint8 *at, guint32 *slot)
{
  guint32 next = (guint32)self->memo.len;
  at = read_put(self, at, wo_memo_unpack(MEMO_UNSET));
  *slot = self->memo.len > next ? next : WO_NONE;
  return at;
}

static inline void complete_early_put(WoUnpickler *self, guint32 slot, WoValue value)
{
  if (slot != WO_NONE)
    self->memo.data[slot] = wo_memo_pack(value);
}

static inline gboolean look_up(const WoUnpickler *self, guint32 slot, WoValue *value)
{
  const guint usable =
      1U << WO_VALUE_STRING | 1U << WO_VALUE_PAIR | 1U << WO_VALUE_STACK | 1U << WO_VALUE_FRAME;
  if (G_UNLIKELY(slot >= self->memo.len))
    return FALSE;
  *value = wo_memo_unpack(self->memo.data[slot]);
  return (usable >> value->kind & 1) != 0;
}

static inline const guint8 *read_reference(const WoUnpickler *self, const guint8 *at,
                                           WoValue *value)
{
  if (*at == OP_BINGET)
    return look_up(self, at[1], value) ? at + 2 : NULL;
  if (*at == OP_LONG_BINGET)
    return look_up(self, wo_read_le32(at + 1), value) ? at + 5 : NULL;
  return NULL;
}

/* The next three name the list whose references begin at `start`, or return WO_NONE. */
static guint32 learn_frame_list(WoUnpickler *self, const guint8 *start)
{
  WoIndexVector *frames = &self->parsed->frame_scratch;
  frames->len = 0;
  const guint8 *at = start;
  while (*at != OP_APPENDS) {
    WoValue frame;
    at = read_reference(self, at, &frame);
    if (at == NULL || frame.kind != WO_VALUE_FRAME || frames->len == BATCH_SIZE - 1)
      return WO_NONE;
    wo_vector_push(frames, (WoFrameId)frame.id);
  }

  guint32 list = wo_interner_add(&self->frame_list_opcodes, start, (gsize)(at + 1 - start));
  if (list == self->frame_lists.len) {
    WoStackId stack = wo_symbols_add_stack(self->parsed->symbols, frames->data, frames->len);
    wo_vector_push(&self->frame_lists, (WoFrameList){stack, WO_NONE});
  }
  return list;
}

/* The list's end is guessed from the next byte that looks like APPENDS. A wrong guess finds
 * nothing, since only whole lists are stored, and the same bytes always decode the same way. */
static guint32 find_frame_list(const WoUnpickler *self, const guint8 *start)
{
  const guint8 *limit = start + MIN(self->source->end - start, MAX_GUESSED_LIST_SIZE);
  const guint8 *guess = start;
  for (guint n_guesses = 0; n_guesses < MAX_GUESSES && guess < limit; guess++) {
    guess = memchr(guess, OP_APPENDS, (gsize)(limit - guess));
    if (guess == NULL)
      break;
    if (guess[1] != OP_SETITEMS && (guess[-1] == OP_BINGET || guess[-1] == OP_LONG_BINGET))
      continue;
    guint32 list = wo_interner_find(&self->frame_list_opcodes, start, (gsize)(guess + 1 - start));
    if (list != WO_NONE)
      return list;
    n_guesses++;
  }
  return WO_NONE;
}

/* A job runs in loops, so its stacks mostly come in the order in which they came before. */
static inline guint32 predict_frame_list(const WoUnpickler *self, const guint8 *start)
{
  if (self->frame_lists.len == 0)
    return WO_NONE;
  guint32 list = self->frame_lists.data[self->last_frame_list].successor;
  if (list == WO_NONE)
    return WO_NONE;
  const WoInterned *opcodes = &self->frame_list_opcodes.entries.data[list];
  gboolean fits = (gssize)opcodes->size <= self->source->end - start;
  return fits && memcmp(opcodes->bytes, start, opcodes->size) == 0 ? list : WO_NONE;
}

static inline const guint8 *read_frame_references(WoUnpickler *self, const guint8 *start,
                                                  WoStackId *stack)
{
  guint32 list = predict_frame_list(self, start);
  if (list == WO_NONE)
    list = find_frame_list(self, start);
  if (list == WO_NONE)
    list = learn_frame_list(self, start);
  if (list == WO_NONE)
    return NULL;

  self->frame_lists.data[self->last_frame_list].successor = list;
  self->last_frame_list = list;
  *stack = self->frame_lists.data[list].stack;
  return start + self->frame_list_opcodes.entries.data[list].size;
}

static const guint8 *read_single_frame(WoUnpickler *self, const guint8 *at, WoStackId *stack)
{
  WoValue frame;
  at = read_reference(self, at, &frame);
  if (at == NULL || frame.kind != WO_VALUE_FRAME || *at != OP_APPEND)
    return NULL;
  *stack = wo_symbols_add_stack(self->parsed->symbols, &(WoFrameId){(WoFrameId)frame.id}, 1);
  return at + 1;
}

/* An empty list has no closing opcode, so it is known only by what comes next. */
static const guint8 *read_short_list(WoUnpickler *self, const guint8 *at, WoStackId *stack)
{
  const guint8 *after_one = read_single_frame(self, at, stack);
  if (after_one != NULL)
    return after_one;

  /* What follows could also be the list's only item, but then APPEND comes in place of the key's
   * value, and the dict is given up. */
  *stack = WO_STACK_EMPTY;
  return at;
}

G_ALWAYS_INLINE static inline const guint8 *read_frame_list(WoUnpickler *self, const guint8 *at,
                                                            gboolean in_dict, WoValue *value)
{
  guint32 slot;
  WoStackId stack = WO_STACK_EMPTY;
  at = read_early_put(self, at, &slot);
  if (at != NULL && *at == OP_MARK)
    at = read_frame_references(self, at + 1, &stack);
  else if (at != NULL)
    at = in_dict ? read_short_list(self, at, &stack) : NULL;
  if (at == NULL)
    return NULL;

  *value = wo_value(WO_VALUE_STACK, stack);
  complete_early_put(self, slot, *value);
  /* PyTorch's C++ writer memoizes a container after filling it. */
  return slot == WO_NONE ? read_put(self, at, *value) : at;
}

static inline gboolean is_string(const WoUnpickler *self, WoStringId id, const guint8 *bytes,
                                 gsize size)
{
  const WoInterned *known = &self->parsed->symbols->strings.entries.data[id];
  if (known->size != size)
    return FALSE;
  if (size == 0 || size > 8)
    return memcmp(known->bytes, bytes, size) == 0;
  return (wo_read_le64(known->bytes) ^ wo_read_le64(bytes)) << (64 - 8 * size) == 0;
}

G_ALWAYS_INLINE static inline const guint8 *read_string(WoUnpickler *self, const guint8 *at,
                                                        gsize size, WoValue *value)
{
  if (G_UNLIKELY((gssize)size > self->source->end - at))
    return NULL;
  /* Every event spells out its compile context again. */
  if (!is_string(self, self->last_string, at, size))
    self->last_string = wo_symbols_add_string(self->parsed->symbols, at, size);
  *value = wo_value(WO_VALUE_STRING, self->last_string);
  return read_put(self, at + size, *value);
}

G_ALWAYS_INLINE static inline const guint8 *read_small_integer(WoUnpickler *self, const guint8 *at,
                                                               WoValue *value)
{
  if (at[2] == OP_BININT1 && at[4] == OP_TUPLE2) {
    *value = wo_parsed_add_pair(self->parsed, at[1], at[3]);
    return read_put(self, at + 5, *value);
  }
  *value = wo_value(WO_VALUE_INT, at[1]);
  return at + 2;
}

static inline const guint8 *read_long(const guint8 *at, guint size, WoValue *value)
{
  if (G_LIKELY(size >= 1 && size <= 8))
    *value = wo_read_short_long(at, size);
  else if (size == 9 && at[8] == 0)
    *value = wo_read_unsigned_long(at);
  else
    return NULL;
  return at + size;
}

G_ALWAYS_INLINE static inline const guint8 *read_value(WoUnpickler *self, const guint8 *at,
                                                       WoValue *value)
{
  switch (*at) {
  case OP_BINGET:
  case OP_LONG_BINGET:
    return read_reference(self, at, value);
  case OP_BININT1:
    return read_small_integer(self, at, value);
  case OP_BININT2:
    *value = wo_value(WO_VALUE_INT, wo_read_le32(at + 1) & 0xffff);
    return at + 3;
  case OP_BININT:
    *value = wo_value(WO_VALUE_INT, (guint64)(gint32)wo_read_le32(at + 1));
    return at + 5;
  case OP_LONG1:
    return read_long(at + 2, at[1], value);
  case OP_SHORT_BINUNICODE:
    return read_string(self, at + 2, at[1], value);
  case OP_BINUNICODE:
    return read_string(self, at + 5, wo_read_le32(at + 1), value);
  case OP_EMPTY_LIST:
    return read_frame_list(self, at + 1, TRUE, value);
  case OP_NONE:
    *value = wo_value(WO_VALUE_NONE, 0);
    return at + 1;
  default:
    return NULL;
  }
}

/* A key is spelt out only the first time, so it rarely needs the switch. */
static inline const guint8 *read_key(WoUnpickler *self, const guint8 *at, WoValue *key)
{
  if (G_LIKELY(*at == OP_BINGET || *at == OP_LONG_BINGET))
    return read_reference(self, at, key);
  return read_value(self, at, key);
}

static inline const guint8 *read_fields(WoUnpickler *self, const guint8 *at, WoFields *fields)
{
  wo_fields_init(fields);
  for (guint n_fields = 0; n_fields < BATCH_SIZE - 1; n_fields++) {
    if (*at == OP_SETITEMS)
      return at + 1;
    WoValue key;
    WoValue value;
    at = read_key(self, at, &key);
    at = at != NULL ? read_value(self, at, &value) : NULL;
    if (G_UNLIKELY(at == NULL))
      return NULL;
    wo_fields_set(fields, key, value);
  }
  return NULL;
}

G_ALWAYS_INLINE static inline const guint8 *read_dict(WoUnpickler *self, const guint8 *at)
{
  guint32 slot;
  WoFields fields;
  WoValue sealed;
  at = read_early_put(self, at, &slot);
  at = at != NULL && *at == OP_MARK ? read_fields(self, at + 1, &fields) : NULL;
  if (at == NULL || !wo_fields_seal(self->parsed, &fields, &sealed))
    return NULL;
  complete_early_put(self, slot, sealed);
  /* In halves, as it was written: one wide copy would stall. */
  wo_vector_push(&self->stack, wo_value(sealed.kind, sealed.id));
  return at;
}

/* Aligned, since its speed would otherwise shift by a fifth with where the linker puts it. */
__attribute__((aligned(64))) gboolean wo_unpickler_try_dicts(WoUnpickler *self)
{
  const guint8 *start = self->source->at;
  for (const guint8 *at = start;; at++) {
    gsize memo_len = self->memo.len;
    at = read_dict(self, at);
    if (at == NULL) {
      self->memo.len = memo_len;
      break;
    }
    self->source->at = at;
    if (*at != OP_EMPTY_DICT)
      break;
  }
  return self->source->at != start;
}

gboolean wo_unpickler_try_frame_list(WoUnpickler *self)
{
  gsize memo_len = self->memo.len;
  WoValue stack;
  const guint8 *at = read_frame_list(self, self->source->at, FALSE, &stack);
  /* The last opcode read may have had its operand cut off by the end of the buffer. */
  if (at == NULL || at > self->source->end) {
    self->memo.len = memo_len;
    return FALSE;
  }
  self->source->at = at;
  return wo_unpickler_push(self, stack);
}

/* A dict that the shortcuts gave up on, say at the end of a buffer, is as finished as any other.
 * Left open, an event would get its row after its successors', and the trace would need copying. A
 * frame that recurs in its first stack would stay a dict, and no stack with it could be read fast.
 */
void wo_unpickler_try_early_seal(WoUnpickler *self)
{
  WoValue top = *wo_vector_last(&self->stack);
  if (top.kind == WO_VALUE_DICT &&
      wo_parsed_container(self->parsed, top)->items.len / 2 < BATCH_SIZE)
    wo_unpickler_seal_top(self);
}
