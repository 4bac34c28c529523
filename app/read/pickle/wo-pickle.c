/* The general path: one opcode at a time. */
#include "read/pickle/wo-pickle.h"

#include "base/wo-error.h"
#include "read/pickle/wo-pickle-fast.h"
#include "read/pickle/wo-pickle-salvage.h"
#include "read/pickle/wo-unpickler.h"

#include <glib/gi18n.h>

#define HIGHEST_PROTOCOL 5
#define MAX_GLOBAL_NAME 4096
/* An opcode and the longest fixed-size operand. */
#define LONGEST_INSTRUCTION 9

/* The size of the number that follows each opcode. */
static const guint8 operand_sizes[256] = {
    [OP_PROTO] = 1,
    [OP_BININT1] = 1,
    [OP_LONG1] = 1,
    [OP_BINGET] = 1,
    [OP_BINPUT] = 1,
    [OP_EXT1] = 1,
    [OP_SHORT_BINSTRING] = 1,
    [OP_SHORT_BINUNICODE] = 1,
    [OP_SHORT_BINBYTES] = 1,
    [OP_BININT2] = 2,
    [OP_EXT2] = 2,
    [OP_BININT] = 4,
    [OP_LONG4] = 4,
    [OP_LONG_BINGET] = 4,
    [OP_LONG_BINPUT] = 4,
    [OP_EXT4] = 4,
    [OP_BINSTRING] = 4,
    [OP_BINUNICODE] = 4,
    [OP_BINBYTES] = 4,
    [OP_FRAME] = 8,
    [OP_BINFLOAT] = 8,
    [OP_BINUNICODE8] = 8,
    [OP_BINBYTES8] = 8,
    [OP_BYTEARRAY8] = 8,
};

static gboolean push_opaque(WoUnpickler *self)
{
  return wo_unpickler_push(self, wo_value(WO_VALUE_OPAQUE, 0));
}

static gboolean push_float(WoUnpickler *self, guint64 operand)
{
  return wo_unpickler_push(self, wo_value(WO_VALUE_FLOAT, GUINT64_SWAP_LE_BE(operand)));
}

static gboolean push_string(WoUnpickler *self, guint64 size)
{
  if (!wo_source_check_string_size(size, self->offset, self->error) ||
      !wo_source_require(self->source, size, self->error))
    return FALSE;
  WoValue string = wo_parsed_add_string(self->parsed, self->source->at, size);
  self->source->at += size;
  return wo_unpickler_push(self, string);
}

static gboolean push_long(WoUnpickler *self, guint64 size)
{
  if (size > 9)
    return wo_source_skip(self->source, size, self->error) && push_opaque(self);
  if (!wo_source_require(self->source, size, self->error))
    return FALSE;

  const guint8 *bytes = self->source->at;
  self->source->at += size;
  if (size == 0)
    return wo_unpickler_push(self, wo_value(WO_VALUE_INT, 0));
  if (size < 9)
    return wo_unpickler_push(self, wo_read_short_long(bytes, (guint)size));
  if (bytes[8] != 0)
    return push_opaque(self);
  return wo_unpickler_push(self, wo_read_unsigned_long(bytes));
}

static gboolean push_class(WoUnpickler *self, const char *module, const char *name)
{
  gboolean is_dict = g_str_equal(module, "collections") &&
                     (g_str_equal(name, "OrderedDict") || g_str_equal(name, "defaultdict"));
  self->parsed->has_tensors |=
      g_str_equal(module, "torch._utils") && g_str_has_prefix(name, "_rebuild_");
  return wo_unpickler_push(self, wo_value(is_dict ? WO_VALUE_DICT_CLASS : WO_VALUE_OPAQUE, 0));
}

static char *read_line(WoUnpickler *self)
{
  WoSource *source = self->source;
  if (!wo_source_fill(source, MAX_GLOBAL_NAME, self->error))
    return NULL;
  const guint8 *end = memchr(source->at, '\n', MIN(wo_source_available(source), MAX_GLOBAL_NAME));
  if (end == NULL) {
    if (wo_source_require(source, MAX_GLOBAL_NAME, self->error))
      wo_fail_at(self->error, WO_ERROR_MALFORMED, self->offset,
                 _("damaged pickle: a class name has no end"));
    return NULL;
  }
  char *line = g_strndup((const char *)source->at, (gsize)(end - source->at));
  source->at = end + 1;
  return line;
}

static gboolean run_global(WoUnpickler *self)
{
  g_autofree char *module = read_line(self);
  g_autofree char *name = module != NULL ? read_line(self) : NULL;
  return name != NULL && push_class(self, module, name);
}

static const char *text_at(const WoUnpickler *self, gsize position)
{
  WoValue value = self->stack.data[position];
  WoStringId id = value.kind == WO_VALUE_STRING ? (WoStringId)value.id : 0;
  return wo_symbols_text(self->parsed->symbols, id);
}

/* The dropped values stay readable at `stack.len` and above until the next push. */
static gboolean drop(WoUnpickler *self, gsize count)
{
  gsize first;
  if (!wo_unpickler_find_top(self, count, &first))
    return FALSE;
  self->stack.len = first;
  return TRUE;
}

static gboolean drop_to_mark(WoUnpickler *self)
{
  gsize first;
  if (!wo_unpickler_pop_mark(self, &first))
    return FALSE;
  self->stack.len = first;
  return TRUE;
}

static gboolean run_stack_global(WoUnpickler *self)
{
  return drop(self, 2) &&
         push_class(self, text_at(self, self->stack.len), text_at(self, self->stack.len + 1));
}

static gboolean run_call(WoUnpickler *self, gsize n_values)
{
  if (!drop(self, n_values))
    return FALSE;
  if (self->stack.data[self->stack.len].kind == WO_VALUE_DICT_CLASS)
    return wo_unpickler_collect(self, WO_VALUE_DICT, self->stack.len);
  return push_opaque(self);
}

static gboolean run_pop(WoUnpickler *self)
{
  gboolean mark_is_top = self->marks.len > 0 && *wo_vector_last(&self->marks) == self->stack.len;
  return mark_is_top ? drop_to_mark(self) : drop(self, 1);
}

static gboolean run_set_items(WoUnpickler *self)
{
  gsize first;
  if (!wo_unpickler_pop_mark(self, &first) || !wo_unpickler_extend(self, WO_VALUE_DICT, first))
    return FALSE;
  if (self->use_fast_paths)
    wo_unpickler_try_early_seal(self);
  return TRUE;
}

static gboolean run_container_opcode(WoUnpickler *self, guint8 opcode)
{
  gsize first;
  switch (opcode) {
  case OP_EMPTY_DICT:
    return (self->use_fast_paths && wo_unpickler_try_dicts(self)) ||
           wo_unpickler_collect(self, WO_VALUE_DICT, self->stack.len);
  case OP_EMPTY_LIST:
    return (self->use_fast_paths && wo_unpickler_try_frame_list(self)) ||
           wo_unpickler_collect(self, WO_VALUE_LIST, self->stack.len);
  case OP_EMPTY_TUPLE:
    return wo_unpickler_collect(self, WO_VALUE_LIST, self->stack.len);
  case OP_TUPLE1:
  case OP_TUPLE2:
  case OP_TUPLE3:
    return wo_unpickler_find_top(self, (gsize)(opcode - OP_TUPLE1) + 1, &first) &&
           wo_unpickler_collect(self, WO_VALUE_LIST, first);
  case OP_TUPLE:
  case OP_LIST:
    return wo_unpickler_pop_mark(self, &first) && wo_unpickler_collect(self, WO_VALUE_LIST, first);
  case OP_DICT:
    return wo_unpickler_pop_mark(self, &first) && wo_unpickler_collect(self, WO_VALUE_DICT, first);
  case OP_APPEND:
    return wo_unpickler_find_top(self, 1, &first) &&
           wo_unpickler_extend(self, WO_VALUE_LIST, first);
  case OP_APPENDS:
    return wo_unpickler_pop_mark(self, &first) && wo_unpickler_extend(self, WO_VALUE_LIST, first);
  case OP_SETITEM:
    return wo_unpickler_find_top(self, 2, &first) &&
           wo_unpickler_extend(self, WO_VALUE_DICT, first);
  case OP_SETITEMS:
    return run_set_items(self);
  case OP_DUP:
    return wo_unpickler_find_top(self, 1, &first) &&
           wo_unpickler_push_shared(self, self->stack.data[first]);
  default:
    if (opcode == 0 && wo_source_has_only_zeros_left(self->source))
      return wo_source_fail_truncated(self->source, self->error);
    return wo_fail_at(self->error, WO_ERROR_MALFORMED, self->offset,
                      _("damaged pickle: unknown instruction 0x%02x"), opcode);
  }
}

static gboolean run_object_opcode(WoUnpickler *self, guint8 opcode, guint64 operand)
{
  switch (opcode) {
  case OP_GLOBAL:
    return run_global(self);
  case OP_STACK_GLOBAL:
    return run_stack_global(self);
  case OP_REDUCE:
  case OP_NEWOBJ:
    return run_call(self, 2);
  case OP_NEWOBJ_EX:
    return run_call(self, 3);
  case OP_BUILD:
    return drop(self, 1);
  case OP_BINPERSID:
  case OP_READONLY_BUFFER:
    return drop(self, 1) && push_opaque(self);
  case OP_SHORT_BINBYTES:
  case OP_BINBYTES:
  case OP_BINBYTES8:
  case OP_BYTEARRAY8:
    return wo_source_skip(self->source, operand, self->error) && push_opaque(self);
  case OP_EXT1:
  case OP_EXT2:
  case OP_EXT4:
  case OP_EMPTY_SET:
  case OP_NEXT_BUFFER:
    return push_opaque(self);
  case OP_FROZENSET:
    return drop_to_mark(self) && push_opaque(self);
  case OP_ADDITEMS:
  case OP_POP_MARK:
    return drop_to_mark(self);
  case OP_POP:
    return run_pop(self);
  default:
    return run_container_opcode(self, opcode);
  }
}

static gboolean run_opcode(WoUnpickler *self, guint8 opcode, guint64 operand)
{
  switch (opcode) {
  case OP_PROTO:
    return operand <= HIGHEST_PROTOCOL ||
           wo_fail_at(self->error, WO_ERROR_MALFORMED, self->offset,
                      _("pickle protocol %u is newer than this version of Whyoom reads"),
                      (guint)operand);
  case OP_FRAME:
    return TRUE;
  case OP_MARK:
    return wo_unpickler_push_mark(self);
  case OP_MEMOIZE:
    return wo_unpickler_memo_put(self, self->memo.len);
  case OP_BINPUT:
  case OP_LONG_BINPUT:
    return wo_unpickler_memo_put(self, operand);
  case OP_BINGET:
  case OP_LONG_BINGET:
    return wo_unpickler_memo_get(self, operand);
  case OP_NONE:
    return wo_unpickler_push(self, wo_value(WO_VALUE_NONE, 0));
  case OP_NEWTRUE:
  case OP_NEWFALSE:
    return wo_unpickler_push(self, wo_value(WO_VALUE_BOOL, opcode == OP_NEWTRUE));
  case OP_BININT1:
  case OP_BININT2:
  case OP_BININT:
    return wo_unpickler_push(self, wo_value(WO_VALUE_INT, (guint64)(gint32)operand));
  case OP_LONG1:
  case OP_LONG4:
    return push_long(self, operand);
  case OP_BINFLOAT:
    return push_float(self, operand);
  case OP_SHORT_BINUNICODE:
  case OP_BINUNICODE:
  case OP_BINUNICODE8:
  case OP_SHORT_BINSTRING:
  case OP_BINSTRING:
    return push_string(self, operand);
  default:
    return run_object_opcode(self, opcode, operand);
  }
}

static gsize footprint(const WoUnpickler *self)
{
  return wo_vector_footprint(&self->stack) + wo_vector_footprint(&self->marks) +
         wo_vector_footprint(&self->memo) + wo_vector_footprint(&self->memo_numbers) +
         wo_interner_footprint(&self->frame_list_opcodes) + wo_vector_footprint(&self->frame_lists);
}

static gboolean refill(WoUnpickler *self)
{
  WoSource *source = self->source;
  return wo_parsed_check_limits(self->parsed, source, footprint(self), self->error) &&
         wo_source_fill(source, LONGEST_INSTRUCTION, self->error) &&
         wo_source_require(source, 1 + operand_sizes[*source->at], self->error);
}

static gboolean run(WoUnpickler *self)
{
  WoSource *source = self->source;
  guint64 checked_until = 0;
  for (;;) {
    if (wo_source_available(source) < LONGEST_INSTRUCTION || checked_until != source->bytes_read) {
      if (!refill(self))
        return FALSE;
      checked_until = source->bytes_read;
    }

    self->offset = wo_source_offset(source);
    guint8 opcode = *source->at;
    guint size = operand_sizes[opcode];
    guint64 operand = size == 0 ? 0 : wo_read_le64(source->at + 1) & G_MAXUINT64 >> (64 - 8 * size);
    source->at += 1 + size;
    if (opcode == OP_STOP)
      return drop(self, 1);
    if (!run_opcode(self, opcode, operand))
      return FALSE;
  }
}

gboolean wo_pickle_parse(WoSource *source, WoParsed *parsed, gboolean use_fast_paths,
                         GError **error)
{
  GError *cause = NULL;
  WoUnpickler self = {source, parsed, &cause, .use_fast_paths = use_fast_paths};
  gboolean is_whole = run(&self);
  parsed->size = wo_source_offset(source);
  if (is_whole)
    parsed->root = self.stack.data[self.stack.len];
  else if (g_error_matches(cause, WO_ERROR, WO_ERROR_TRUNCATED))
    wo_unpickler_salvage(&self);
  if (!is_whole)
    g_propagate_error(error, cause);

  wo_vector_clear(&self.stack);
  wo_vector_clear(&self.marks);
  wo_vector_clear(&self.memo);
  wo_vector_clear(&self.memo_numbers);
  wo_interner_clear(&self.frame_list_opcodes);
  wo_vector_clear(&self.frame_lists);
  return is_whole;
}
