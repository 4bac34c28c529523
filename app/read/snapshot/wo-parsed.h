/* What a parser builds in place of an object tree.
 *
 * A finished dict or list is sealed: one that has the shape of a frame, a stack, an event or a
 * block becomes a number or a row in a table, and its storage is used again. Only the rest, which
 * is little, stays as containers. Sealing goes by shape rather than by place in the file, because a
 * pickle writes a shared object wherever it is first met. */
#pragma once

#include "read/snapshot/wo-keys.h"
#include "read/wo-source.h"

#include <string.h>

/* A value's number must fit the 28 bits that a pickle memo entry has for it. */
#define WO_MAX_OBJECTS ((gsize)1 << 28)

typedef enum {
  WO_VALUE_NONE,
  WO_VALUE_BOOL,
  WO_VALUE_INT,
  WO_VALUE_UNSIGNED, /* from 2^63 up */
  WO_VALUE_FLOAT,
  WO_VALUE_STRING,
  WO_VALUE_LIST, /* tuples too */
  WO_VALUE_DICT,
  WO_VALUE_PAIR, /* a list of two integers: a pool id */
  WO_VALUE_FRAME,
  WO_VALUE_STACK, /* every empty list is WO_STACK_EMPTY */
  WO_VALUE_EVENT,
  WO_VALUE_BLOCK,
  WO_VALUE_DICT_CLASS, /* OrderedDict or defaultdict itself */
  WO_VALUE_OPAQUE,     /* any other object; nothing of it is kept, and nothing is called */
} WoValueKind;

typedef struct {
  WoValueKind kind;
  guint32 more; /* in a list: how many further rows follow this event or block */
  union {
    guint64 id;
    gint64 integer;
    double real;
  };
} WoValue;

/* The known keys of one dict. A key whose value is None counts as absent. Kinds and numbers lie
 * apart because copying a whole value that was just written in halves stalls the processor. */
typedef struct {
  guint8 kinds[WO_N_KEYS];
  guint64 ids[WO_N_KEYS];
} WoFields;

typedef struct {
  WoFields fields;
  gsize n_items_read;
} WoFieldsCache;

typedef struct {
  WO_VECTOR(WoValue) items; /* a dict's keys and values alternate */
  guint64 offset;           /* where it starts in the file */
  guint32 memo_slot;        /* for the parser; WO_NONE at first */
  gboolean is_shared;       /* something else refers to it, so it must stay a container */
  WoStackId as_stack;       /* conversions already made, or WO_NONE */
  WoStringId as_lines;
  WoContextId as_facts;
  WoFieldsCache *as_fields; /* only for a long dict */
} WoContainer;

typedef struct {
  WoSymbols *symbols;
  WoBudget *budget;
  WO_VECTOR(WoContainer) containers;
  WoIndexVector spare_containers;
  gsize n_item_slots; /* of all containers */
  WoEventVector events;
  WoBlockVector blocks;
  WoInterner pairs;
  WoIndexVector frame_scratch;
  WoContext last_context; /* most events have the context of the one before */
  WoContextId last_context_id;
  guint64 joined_size; /* of all forward stacks so far */
  WoValue root;
  guint64 size; /* bytes parsed */
  gboolean has_tensors;
  gboolean is_cut;
  WoKey cut_key;         /* the root's key in whose value the file ends, if it is a known one */
  guint64 checked_until; /* how much had been read when the limits were last checked */
} WoParsed;

/* The symbols must be fresh. */
void wo_parsed_init(WoParsed *self, WoSymbols *symbols, WoBudget *budget);
void wo_parsed_clear(WoParsed *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoParsed, wo_parsed_clear)

static inline WoValue wo_value(WoValueKind kind, guint64 id)
{
  return (WoValue){.kind = kind, .id = id};
}

static inline gboolean wo_value_is_container(WoValue value)
{
  return value.kind == WO_VALUE_LIST || value.kind == WO_VALUE_DICT;
}

static inline gboolean wo_value_is_integer(WoValue value)
{
  return value.kind == WO_VALUE_INT || value.kind == WO_VALUE_UNSIGNED;
}

static inline WoContainer *wo_parsed_container(const WoParsed *self, WoValue value)
{
  return &self->containers.data[value.id];
}

static inline WoValue wo_parsed_add_string(WoParsed *self, const void *bytes, gsize size)
{
  return wo_value(WO_VALUE_STRING, wo_symbols_add_string(self->symbols, bytes, size));
}

static inline WoValue wo_parsed_add_pair(WoParsed *self, guint64 first, guint64 second)
{
  WoPool pair = {{first, second}};
  gboolean is_default = !wo_pool_is_private(pair);
  return wo_value(WO_VALUE_PAIR,
                  is_default ? 0 : wo_interner_add(&self->pairs, &pair, sizeof pair));
}

WoValue wo_parsed_new_container(WoParsed *self, WoValueKind kind, guint64 offset);

/* Makes the run one row longer if the item is the row that follows it. */
static inline gboolean wo_value_extend_run(WoValue *run, WoValue item)
{
  gboolean is_row = item.kind == WO_VALUE_EVENT || item.kind == WO_VALUE_BLOCK;
  if (!is_row || run->kind != item.kind || run->id + run->more + 1 != item.id)
    return FALSE;
  run->more++;
  return TRUE;
}

/* The item must be sealed already. */
static inline void wo_parsed_append(WoParsed *self, WoValue container, WoValue item)
{
  WoContainer *target = wo_parsed_container(self, container);
  gboolean may_join = container.kind == WO_VALUE_LIST && target->items.len > 0;
  if (may_join && wo_value_extend_run(wo_vector_last(&target->items), item))
    return;
  self->n_item_slots -= target->items.capacity;
  wo_vector_push(&target->items, item);
  self->n_item_slots += target->items.capacity;
}

/* A parser calls this for each buffer of input, which holds too few objects to overshoot a limit.
 * `parser_bytes` is the memory that it holds itself. */
gboolean wo_parsed_check_limits(WoParsed *self, const WoSource *source, gsize parser_bytes,
                                GError **error);
gsize wo_parsed_footprint(const WoParsed *self);

static inline void wo_fields_init(WoFields *self)
{
  memset(self->kinds, WO_VALUE_NONE, sizeof self->kinds);
}

static inline void wo_fields_set(WoFields *self, WoValue key, WoValue value)
{
  if (key.kind == WO_VALUE_STRING && key.id < WO_N_KEYS) {
    self->kinds[key.id] = (guint8)value.kind;
    self->ids[key.id] = value.id;
  }
}

static inline gboolean wo_fields_has(const WoFields *self, WoKey key)
{
  return self->kinds[key] != WO_VALUE_NONE;
}

static inline WoValue wo_fields_get(const WoFields *self, WoKey key)
{
  return wo_value(self->kinds[key], wo_fields_has(self, key) ? self->ids[key] : 0);
}

/* Reading a dict again takes constant time, so that many references to a long one cost little. */
void wo_parsed_read_fields(const WoParsed *self, WoValue dict, WoFields *fields);

/* 0 for any other value. */
static inline WoStringId wo_value_get_string(WoValue value)
{
  return value.kind == WO_VALUE_STRING ? (WoStringId)value.id : 0;
}

/* Among a small dict's keys. Gives None if it is not there, or for any other value. */
WoValue wo_parsed_find(const WoParsed *self, WoValue dict, const char *key);
