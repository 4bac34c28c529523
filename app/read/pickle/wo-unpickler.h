/* The state of a pickle while it is read: its opcodes, its stack and its memo. */
#pragma once

#include "read/snapshot/wo-parsed.h"
#include "read/wo-source.h"

#include <string.h>

/* The names are those of Python's pickle module. */
enum {
  OP_MARK = '(',
  OP_EMPTY_TUPLE = ')',
  OP_STOP = '.',
  OP_POP = '0',
  OP_POP_MARK = '1',
  OP_DUP = '2',
  OP_BINBYTES = 'B',
  OP_SHORT_BINBYTES = 'C',
  OP_BINFLOAT = 'G',
  OP_BININT = 'J',
  OP_BININT1 = 'K',
  OP_BININT2 = 'M',
  OP_NONE = 'N',
  OP_BINPERSID = 'Q',
  OP_REDUCE = 'R',
  OP_BINSTRING = 'T',
  OP_SHORT_BINSTRING = 'U',
  OP_BINUNICODE = 'X',
  OP_EMPTY_LIST = ']',
  OP_APPEND = 'a',
  OP_BUILD = 'b',
  OP_GLOBAL = 'c',
  OP_DICT = 'd',
  OP_APPENDS = 'e',
  OP_BINGET = 'h',
  OP_LONG_BINGET = 'j',
  OP_LIST = 'l',
  OP_BINPUT = 'q',
  OP_LONG_BINPUT = 'r',
  OP_SETITEM = 's',
  OP_TUPLE = 't',
  OP_SETITEMS = 'u',
  OP_EMPTY_DICT = '}',
  OP_PROTO = 0x80,
  OP_NEWOBJ = 0x81,
  OP_EXT1 = 0x82,
  OP_EXT2 = 0x83,
  OP_EXT4 = 0x84,
  OP_TUPLE1 = 0x85,
  OP_TUPLE2 = 0x86,
  OP_TUPLE3 = 0x87,
  OP_NEWTRUE = 0x88,
  OP_NEWFALSE = 0x89,
  OP_LONG1 = 0x8a,
  OP_LONG4 = 0x8b,
  OP_SHORT_BINUNICODE = 0x8c,
  OP_BINUNICODE8 = 0x8d,
  OP_BINBYTES8 = 0x8e,
  OP_EMPTY_SET = 0x8f,
  OP_ADDITEMS = 0x90,
  OP_FROZENSET = 0x91,
  OP_NEWOBJ_EX = 0x92,
  OP_STACK_GLOBAL = 0x93,
  OP_MEMOIZE = 0x94,
  OP_FRAME = 0x95,
  OP_BYTEARRAY8 = 0x96,
  OP_NEXT_BUFFER = 0x97,
  OP_READONLY_BUFFER = 0x98,
};

/* A memo entry is a value in four bytes: its kind below, its number above. A million events have
 * four million entries. */
#define MEMO_KIND_BITS 4
#define MEMO_KIND_MASK ((1U << MEMO_KIND_BITS) - 1)
#define MEMO_UNSET G_MAXUINT32

typedef struct {
  WoStackId stack;
  guint32 successor; /* the list that came next the last time, or WO_NONE */
} WoFrameList;

#define WO_TEMPLATE_MAX_RUNS 6
#define WO_TEMPLATE_MAX_BYTES 96
#define WO_TEMPLATE_MAX_PUTS 8

/* Bytes that stay the same from one event to the next, and the key whose value follows them. */
typedef struct {
  guint8 bytes[WO_TEMPLATE_MAX_BYTES + 8];
  guint size;
  guint32 puts[WO_TEMPLATE_MAX_PUTS]; /* what they add to the memo */
  guint n_puts;
  WoKey key; /* WO_KEY_NONE for the last run */
} WoTemplateRun;

/* An earlier event's dict without its action, address, size, time and frames. */
typedef struct {
  WoTemplateRun runs[WO_TEMPLATE_MAX_RUNS];
  guint n_runs; /* 0 if there is none */
  WoContextId context;
  guint n_misses;
} WoEventTemplate;

typedef struct {
  WoSource *source;
  WoParsed *parsed;
  GError **error;
  guint64 offset; /* of the current opcode */
  gboolean use_fast_paths;

  WO_VECTOR(WoValue) stack;
  WO_VECTOR(gsize) marks;
  WoIndexVector memo;
  WO_VECTOR(WoValue) memo_numbers; /* numbers do not fit an entry, so it points here */

  WoInterner frame_list_opcodes; /* of each frame list seen so far, numbered like `frame_lists` */
  WO_VECTOR(WoFrameList) frame_lists;
  guint32 last_frame_list;
  WoStringId last_string;
  WoEventTemplate event_template;
} WoUnpickler;

static inline guint32 wo_memo_pack(WoValue value)
{
  return (guint32)value.id << MEMO_KIND_BITS | value.kind;
}

static inline WoValue wo_memo_unpack(guint32 entry)
{
  return wo_value(entry & MEMO_KIND_MASK, entry >> MEMO_KIND_BITS);
}

static inline guint32 wo_read_le32(const guint8 *bytes)
{
  guint32 value;
  memcpy(&value, bytes, sizeof value);
  return GUINT32_FROM_LE(value);
}

static inline guint64 wo_read_le64(const guint8 *bytes)
{
  guint64 value;
  memcpy(&value, bytes, sizeof value);
  return GUINT64_FROM_LE(value);
}

/* A two's complement integer of one to eight bytes. Reads eight. */
static inline WoValue wo_read_short_long(const guint8 *bytes, guint size)
{
  guint unused_bits = 64 - 8 * size;
  return wo_value(WO_VALUE_INT,
                  (guint64)((gint64)(wo_read_le64(bytes) << unused_bits) >> unused_bits));
}

/* One of nine bytes, which is how 2^63 and above are written. The ninth must be 0. */
static inline WoValue wo_read_unsigned_long(const guint8 *bytes)
{
  guint64 bits = wo_read_le64(bytes);
  return wo_value(bits > G_MAXINT64 ? WO_VALUE_UNSIGNED : WO_VALUE_INT, bits);
}

/* A FALSE result has set the error. */
gboolean wo_unpickler_push(WoUnpickler *self, WoValue value);
gboolean wo_unpickler_push_mark(WoUnpickler *self);
/* The position from which the top `count` values start, or from which the last mark's do. */
gboolean wo_unpickler_find_top(WoUnpickler *self, gsize count, gsize *first);
gboolean wo_unpickler_pop_mark(WoUnpickler *self, gsize *first);
/* Move the values from `first` up into a new container, or into the one just below them. */
gboolean wo_unpickler_collect(WoUnpickler *self, WoValueKind kind, gsize first);
gboolean wo_unpickler_extend(WoUnpickler *self, WoValueKind kind, gsize first);
void wo_unpickler_seal_top(WoUnpickler *self);
gboolean wo_unpickler_push_shared(WoUnpickler *self, WoValue value);
gboolean wo_unpickler_memo_put(WoUnpickler *self, guint64 slot);
gboolean wo_unpickler_memo_get(WoUnpickler *self, guint64 slot);
