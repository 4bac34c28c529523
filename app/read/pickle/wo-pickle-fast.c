/* Each function takes the position to read from and returns the position after what it read, or
 * NULL for anything it does not expect. The general path then reads the same bytes, so errors are
 * never reported from here. The source's zero padding is no opcode and stops every loop. */
#include "read/pickle/wo-pickle-fast.h"

#include "read/snapshot/wo-fields.h"

/* Python writes longer containers in several batches, which are left to the general path. */
#define BATCH_SIZE 1000
#define MAX_GUESSED_LIST_SIZE (BATCH_SIZE * 5)
#define MAX_GUESSES 4
/* A file whose events never match a template should not pay for learning one each time. */
#define MISSES_PER_LEARNING 16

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

/* Events that are spelt like an earlier one */

static gboolean varies(WoValue key)
{
  return key.kind == WO_VALUE_STRING &&
         (key.id == WO_KEY_ACTION || key.id == WO_KEY_ADDR || key.id == WO_KEY_SIZE ||
          key.id == WO_KEY_TIME_US || key.id == WO_KEY_FRAMES);
}

static gboolean end_run(WoTemplateRun *run, const guint8 *start, const guint8 *end, WoKey key)
{
  if (end - start > WO_TEMPLATE_MAX_BYTES)
    return FALSE;
  run->size = (guint)(end - start);
  run->key = key;
  memcpy(run->bytes, start, run->size);
  return TRUE;
}

/* For a value that has made a memo entry and ends at `end`. Only MEMOIZE does so with the same
 * bytes each time. */
static gboolean add_put(WoTemplateRun *run, WoValue value, const guint8 *end)
{
  if (value.kind == WO_VALUE_STACK || run->n_puts == WO_TEMPLATE_MAX_PUTS ||
      end[-1] != OP_MEMOIZE || end[-2] == OP_BINPUT || end[-5] == OP_LONG_BINPUT)
    return FALSE;
  run->puts[run->n_puts++] = wo_memo_pack(value);
  return TRUE;
}

/* Reads the dict as far as its SETITEMS, and returns the number of runs, or 0. */
static guint learn_runs(WoUnpickler *self, const guint8 *start, WoTemplateRun *runs)
{
  guint n_runs = 0;
  const guint8 *at = start + 2;
  for (guint n_fields = 0; *at != OP_SETITEMS; n_fields++) {
    WoValue key;
    WoValue value;
    gsize memo_len = self->memo.len;
    const guint8 *value_start = read_reference(self, at, &key);
    at = value_start != NULL ? read_value(self, value_start, &value) : NULL;
    if (at == NULL || n_fields == WO_N_KEYS)
      return 0;
    if (varies(key)) {
      if (n_runs + 1 == WO_TEMPLATE_MAX_RUNS ||
          !end_run(&runs[n_runs++], start, value_start, (WoKey)key.id))
        return 0;
      start = at;
    } else if (self->memo.len > memo_len && !add_put(&runs[n_runs], value, at)) {
      return 0;
    }
  }
  return end_run(&runs[n_runs], start, at + 1, WO_KEY_NONE) ? n_runs + 1 : 0;
}

/* From the dict at `start`, which has just been read. */
static void learn_template(WoUnpickler *self, const guint8 *start)
{
  WoValue sealed = *wo_vector_last(&self->stack);
  if (sealed.kind != WO_VALUE_EVENT || start[0] != OP_MEMOIZE ||
      self->parsed->events.data[sealed.id].action > WO_ACTION_FREE)
    return;
  WoEventTemplate *template = &self->event_template;
  *template = (WoEventTemplate){.context = self->parsed->events.data[sealed.id].context,
                                .n_misses = template->n_misses};
  gsize memo_len = self->memo.len;
  template->n_runs = learn_runs(self, start, template->runs);
  self->memo.len = memo_len;
}

static inline const guint8 *read_run(WoUnpickler *self, const guint8 *at, const WoTemplateRun *run)
{
  if (G_UNLIKELY((gssize)run->size > self->source->end - at))
    return NULL;
  guint64 differing = 0;
  guint i = 0;
  for (; i + 8 < run->size; i += 8)
    differing |= wo_read_le64(at + i) ^ wo_read_le64(run->bytes + i);
  differing |= (wo_read_le64(at + i) ^ wo_read_le64(run->bytes + i)) << 8 * (i + 8 - run->size);
  for (guint put = 0; put < run->n_puts; put++)
    wo_vector_push(&self->memo, run->puts[put]);
  return differing == 0 ? at + run->size : NULL;
}

/* Takes only the usual values. The rest are for wo_fields_to_event(). */
static inline gboolean set_field(WoEvent *event, guint64 *action, WoKey key, WoValue value)
{
  switch (key) {
  case WO_KEY_ACTION:
    *action = value.id - WO_WORD_FIRST_ACTION;
    return value.kind == WO_VALUE_STRING && *action <= WO_ACTION_FREE;
  case WO_KEY_FRAMES:
    event->stack = (WoStackId)value.id;
    return value.kind == WO_VALUE_STACK;
  case WO_KEY_SIZE:
    event->size = value.integer;
    return value.kind == WO_VALUE_INT && value.id <= (guint64)WO_MAX_BYTES;
  case WO_KEY_ADDR:
    event->address = value.id;
    return value.kind == WO_VALUE_INT;
  default:
    event->time_us = value.integer;
    return value.kind == WO_VALUE_INT;
  }
}

G_ALWAYS_INLINE static inline const guint8 *read_like_template(WoUnpickler *self, const guint8 *at)
{
  const WoEventTemplate *template = &self->event_template;
  WoEventVector *events = &self->parsed->events;
  WoValue sealed = wo_value(WO_VALUE_EVENT, events->len);
  WoEvent event = {.stack = WO_STACK_NOT_CAPTURED};
  guint64 action = 0;
  wo_vector_push(&self->memo, wo_memo_pack(sealed));
#pragma GCC unroll 5
  for (guint i = 0; i + 1 < WO_TEMPLATE_MAX_RUNS; i++) {
    WoValue value;
    if (i + 1 == template->n_runs)
      break;
    at = read_run(self, at, &template->runs[i]);
    at = at != NULL ? read_value(self, at, &value) : NULL;
    if (G_UNLIKELY(at == NULL || !set_field(&event, &action, template->runs[i].key, value)))
      return NULL;
  }
  at = read_run(self, at, &template->runs[template->n_runs - 1]);
  if (G_UNLIKELY(at == NULL))
    return NULL;
  wo_vector_push(events, (WoEvent){event.address, event.size, event.time_us, event.stack,
                                   template->context, (guint32)action});
  wo_vector_push(&self->stack, wo_value(sealed.kind, sealed.id));
  return at;
}

/* Both leave the memo as it was if they fail. */
static inline const guint8 *try_template(WoUnpickler *self, const guint8 *at)
{
  gsize memo_len = self->memo.len;
  at = self->event_template.n_runs > 0 ? read_like_template(self, at) : NULL;
  if (at == NULL)
    self->memo.len = memo_len;
  return at;
}

static inline const guint8 *try_dict(WoUnpickler *self, const guint8 *start)
{
  gsize memo_len = self->memo.len;
  const guint8 *at = read_dict(self, start);
  if (at == NULL)
    self->memo.len = memo_len;
  else if (self->event_template.n_misses++ % MISSES_PER_LEARNING == 0)
    learn_template(self, start);
  return at;
}

/* Aligned, since its speed would otherwise shift by a fifth with where the linker puts it. */
__attribute__((aligned(64))) gboolean wo_unpickler_try_dicts(WoUnpickler *self)
{
  const guint8 *start = self->source->at;
  for (const guint8 *at = start;; at++) {
    const guint8 *end = try_template(self, at);
    at = end != NULL ? end : try_dict(self, at);
    if (at == NULL)
      break;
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
