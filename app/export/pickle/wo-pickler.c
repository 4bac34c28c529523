#include "export/pickle/wo-pickler.h"

#include <string.h>

#define PROTOCOL 2

enum {
  OP_MARK = '(',
  OP_STOP = '.',
  OP_BINFLOAT = 'G',
  OP_BININT = 'J',
  OP_BININT1 = 'K',
  OP_BININT2 = 'M',
  OP_NONE = 'N',
  OP_BINUNICODE = 'X',
  OP_EMPTY_LIST = ']',
  OP_APPENDS = 'e',
  OP_BINGET = 'h',
  OP_LONG_BINGET = 'j',
  OP_BINPUT = 'q',
  OP_LONG_BINPUT = 'r',
  OP_SETITEMS = 'u',
  OP_EMPTY_DICT = '}',
  OP_PROTO = 0x80,
  OP_TUPLE2 = 0x86,
  OP_NEWTRUE = 0x88,
  OP_NEWFALSE = 0x89,
  OP_LONG1 = 0x8a,
};

static void put_bytes(WoPickler *self, const void *bytes, gsize size)
{
  wo_vector_reserve(&self->buffer, self->buffer.len + size);
  memcpy(self->buffer.data + self->buffer.len, bytes, size);
  self->buffer.len += size;
}

/* One byte, then the lowest `size` bytes of the argument, least significant first. */
static void put(WoPickler *self, guint8 opcode, guint64 argument, gsize size)
{
  wo_vector_reserve(&self->buffer, self->buffer.len + 1 + sizeof argument);
  guint8 *end = self->buffer.data + self->buffer.len;
  argument = GUINT64_TO_LE(argument);
  *end = opcode;
  memcpy(end + 1, &argument, sizeof argument);
  self->buffer.len += 1 + size;
}

static void put_opcode(WoPickler *self, guint8 opcode)
{
  wo_vector_push(&self->buffer, opcode);
}

void wo_pickler_init(WoPickler *self, WoOutput *output)
{
  *self = (WoPickler){output};
  put(self, OP_PROTO, PROTOCOL, 1);
}

void wo_pickler_clear(WoPickler *self)
{
  wo_vector_clear(&self->buffer);
}

void wo_pickler_none(WoPickler *self)
{
  put_opcode(self, OP_NONE);
}

void wo_pickler_bool(WoPickler *self, gboolean value)
{
  put_opcode(self, value ? OP_NEWTRUE : OP_NEWFALSE);
}

void wo_pickler_int(WoPickler *self, gint64 value)
{
  if (value >= 0 && value <= G_MAXUINT8) {
    put(self, OP_BININT1, (guint64)value, 1);
  } else if (value >= 0 && value <= G_MAXUINT16) {
    put(self, OP_BININT2, (guint64)value, 2);
  } else if (value >= G_MININT32 && value <= G_MAXINT32) {
    put(self, OP_BININT, (guint64)value, 4);
  } else {
    put_opcode(self, OP_LONG1);
    put(self, sizeof value, (guint64)value, sizeof value);
  }
}

void wo_pickler_unsigned(WoPickler *self, guint64 value)
{
  if (value <= G_MAXINT64) {
    wo_pickler_int(self, (gint64)value);
    return;
  }
  /* A ninth byte of zero keeps it from reading as negative. */
  put_opcode(self, OP_LONG1);
  put(self, sizeof value + 1, value, sizeof value);
  put_bytes(self, "", 1);
}

void wo_pickler_float(WoPickler *self, double value)
{
  guint64 bits;
  memcpy(&bits, &value, sizeof bits);
  put(self, OP_BINFLOAT, GUINT64_SWAP_LE_BE(bits), sizeof bits);
}

void wo_pickler_string(WoPickler *self, const char *text)
{
  gsize size = strlen(text);
  put(self, OP_BINUNICODE, size, 4);
  put_bytes(self, text, size);
}

void wo_pickler_pair(WoPickler *self, guint64 first, guint64 second)
{
  wo_pickler_unsigned(self, first);
  wo_pickler_unsigned(self, second);
  put_opcode(self, OP_TUPLE2);
}

void wo_pickler_begin_list(WoPickler *self)
{
  put(self, OP_EMPTY_LIST, OP_MARK, 1);
}

void wo_pickler_end_list(WoPickler *self)
{
  put_opcode(self, OP_APPENDS);
}

void wo_pickler_begin_dict(WoPickler *self)
{
  put(self, OP_EMPTY_DICT, OP_MARK, 1);
}

void wo_pickler_end_dict(WoPickler *self)
{
  put_opcode(self, OP_SETITEMS);
}

static void put_memo_index(WoPickler *self, guint8 short_opcode, guint8 long_opcode, guint32 index)
{
  if (index <= G_MAXUINT8)
    put(self, short_opcode, index, 1);
  else
    put(self, long_opcode, index, 4);
}

WoMemo wo_pickler_remember(WoPickler *self)
{
  put_memo_index(self, OP_BINPUT, OP_LONG_BINPUT, self->n_remembered);
  return ++self->n_remembered;
}

gboolean wo_pickler_repeat(WoPickler *self, WoMemo memo)
{
  if (memo != 0)
    put_memo_index(self, OP_BINGET, OP_LONG_BINGET, memo - 1);
  return memo != 0;
}

gboolean wo_pickler_flush(WoPickler *self, GError **error)
{
  gsize size = self->buffer.len;
  self->buffer.len = 0;
  return wo_output_write(self->output, self->buffer.data, size, error);
}

gboolean wo_pickler_finish(WoPickler *self, GError **error)
{
  put_opcode(self, OP_STOP);
  return wo_pickler_flush(self, error);
}
