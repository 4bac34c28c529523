/* What events repeat, stored once and named by number: strings, frames, stacks and contexts; and
 * the source of the frames' lines. */
#pragma once

#include "base/wo-address-table.h"
#include "base/wo-interner.h"

typedef guint32 WoStringId; /* 0 is the empty string */
typedef guint32 WoFrameId;
typedef guint32 WoStackId;
typedef guint32 WoContextId; /* 0 is the default stream and pool, with nothing else */

enum {
  WO_STACK_NOT_CAPTURED, /* the file has no `frames` here */
  WO_STACK_EMPTY,        /* it has an empty list: no Python code was running */
};

/* Frames and contexts are compared by their bytes, so neither may have padding. */
typedef struct {
  WoStringId name;
  WoStringId filename;
  gint64 line; /* 0 or less when unknown */
  WoStringId fx_op;
  WoStringId fx_name;
  WoStringId fx_target;
  WoStringId fx_trace;
} WoFrame;

/* Anything but (0, 0) is a private pool: a CUDA graph's or a MemPool. */
typedef struct {
  guint64 id[2];
} WoPool;

typedef struct {
  guint64 stream;
  WoPool pool;
  guint32 has_pool; /* whether the file stated the pool */
  WoStringId compile_context;
  WoStringId user_metadata;
  WoStringId internal_metadata;
  WoStringId category;
  WoStringId forward_frames; /* preformatted; the entries are joined by newlines */
  WoStringId unknown_action;
  WoStringId thread;

  /* What a recording states, and a pickle that was exported from one. */
  WoStringId name;  /* of the tensor: "model.norm.weight" */
  WoStringId shape; /* "[2, 256]" */
  WoStringId dtype;
  WoStringId module;
  WoStringId module_class;
  WoStringId autograd_node;
  WoStringId operator_name;
  WoStringId range;
  WoStringId grad_mode;    /* "on" or "off" */
  WoStringId role;         /* from wo_role_name() */
  WoStringId phase;        /* from wo_phase_name() */
  WoStackId forward_stack; /* that made the autograd node */
} WoContext;

typedef struct {
  WoStringId file;
  guint32 line;
  WoStringId text;
} WoSourceLine;

G_STATIC_ASSERT(sizeof(WoFrame) == 32 && sizeof(WoContext) == 104);

typedef struct {
  const WoFrameId *frames; /* innermost first */
  guint32 depth;
} WoStack;

typedef struct {
  WoInterner strings;
  WO_VECTOR(const char *) texts;
  WoInterner repaired_texts;
  WoInterner frames;
  WoInterner stacks;
  WoInterner contexts;
  WO_VECTOR(WoSourceLine) source_lines;
  WoAddressTable source_places; /* file and line -> index */
} WoSymbols;

void wo_symbols_init(WoSymbols *self);
void wo_symbols_clear(WoSymbols *self);

gsize wo_symbols_footprint(const WoSymbols *self);

/* Takes any bytes. */
WoStringId wo_symbols_add_string(WoSymbols *self, const void *bytes, gsize size);
WoFrameId wo_symbols_add_frame(WoSymbols *self, const WoFrame *frame);
WoStackId wo_symbols_add_stack(WoSymbols *self, const WoFrameId *frames, gsize depth);
WoContextId wo_symbols_add_context(WoSymbols *self, const WoContext *context);
void wo_symbols_add_source_line(WoSymbols *self, WoSourceLine line);
/* The text of that line as the job had it, or NULL. */
const char *wo_symbols_source_line(const WoSymbols *self, const char *file, gint64 line);

/* Always valid UTF-8, but it may hold control characters and markup. */
static inline const char *wo_symbols_text(const WoSymbols *self, WoStringId id)
{
  return self->texts.data[id];
}

static inline const WoFrame *wo_symbols_frame(const WoSymbols *self, WoFrameId id)
{
  return wo_interner_get(&self->frames, id);
}

static inline WoStack wo_symbols_stack(const WoSymbols *self, WoStackId id)
{
  const WoInterned *entry = &self->stacks.entries.data[id];
  return (WoStack){entry->bytes, entry->size / (guint32)sizeof(WoFrameId)};
}

static inline const WoContext *wo_symbols_context(const WoSymbols *self, WoContextId id)
{
  return wo_interner_get(&self->contexts, id);
}

static inline gboolean wo_pool_is_private(WoPool pool)
{
  return pool.id[0] != 0 || pool.id[1] != 0;
}

static inline gboolean wo_pool_equal(WoPool a, WoPool b)
{
  return a.id[0] == b.id[0] && a.id[1] == b.id[1];
}
