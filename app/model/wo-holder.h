/* Who held a device's memory, as the job found by searching its own objects. */
#pragma once

#include "model/wo-series.h"

/* Those from WO_HOLDER_MODEL on hold memory rightly, or cannot be let go of. */
typedef enum {
  WO_HOLDER_VARIABLE,
  WO_HOLDER_CONTAINER,
  WO_HOLDER_GRAPH,
  WO_HOLDER_EXCEPTION,
  WO_HOLDER_VIEW,
  WO_HOLDER_GARBAGE,
  WO_HOLDER_MODEL,
  WO_HOLDER_OPTIMIZER,
  WO_HOLDER_STEP,
  WO_HOLDER_NATIVE, /* no Python object */
  WO_HOLDER_OTHER,  /* several small ones */
} WoHolderKind;

/* What a path begins with. */
typedef enum {
  WO_SCOPE_NONE,
  WO_SCOPE_GLOBAL,
  WO_SCOPE_LOCAL,
  WO_SCOPE_CLASS,
  WO_SCOPE_INSTANCE, /* of the user's class, which only a library has a name for */
  WO_SCOPE_HANDLED,  /* the exception that is being handled */
  WO_SCOPE_OUTSIDE,  /* an object that C code or a running expression holds */
} WoScope;

typedef struct {
  WoHolderKind kind;
  WoScope scope;
  WoStringId path;
  WoStringId file;
  WoStringId function;
  WoStringId shared_with; /* a line for each other holder of some of its blocks */
  gint64 line;
  gint64 count;
  gint64 bytes;          /* each block counts for one holder */
  gint64 retained_bytes; /* of the blocks that no other keeps */
  gint64 used_bytes;     /* that its tensors cover, which is less than `bytes` for views */
  gint64 length;         /* of a container */
  gint64 max_length;     /* 0 unless it has a bound */
  WO_VECTOR(guint64) addresses;

  /* Derived, and ascending. It lacks those that the file had no room for, or has thinned away. */
  WoIndexVector allocations;
} WoHolder;

typedef enum {
  WO_SEARCH_AT_OOM,
  WO_SEARCH_AT_END,
  WO_SEARCH_ON_GROWTH,
  WO_SEARCH_ON_REQUEST,
} WoSearchReason;

typedef struct {
  WoSearchReason reason;
  gint64 time_us;
  gint64 total_bytes;
  gboolean is_partial;   /* it reached its limit of time or memory */
  gboolean lacks_graphs; /* another thread was in a backward pass */
  WO_VECTOR(WoHolder) holders;

  WoMoment moment; /* derived */
} WoHolderSearch;

void wo_holder_search_clear(WoHolderSearch *self);

/* Stable names for programs. The second is NULL for WO_SCOPE_NONE. */
const char *wo_holder_kind_name(WoHolderKind kind);
const char *wo_scope_name(WoScope scope);
const char *wo_search_reason_name(WoSearchReason reason);

/* "statistics (train.py, global)", or "The running step". Printable; free with g_free(). */
char *wo_holder_describe(const WoHolder *self, const WoSymbols *symbols);

/* Of the name that a path begins with. */
gsize wo_holder_variable_length(const char *path);

/* IPython keeps the results of cells, and the traceback of the last error. */
gboolean wo_holder_is_ipythons(const WoHolder *self, const WoSymbols *symbols);
/* Whether one of those has some of its blocks too, and no other holder does. */
gboolean wo_holder_shares_only_with_ipython(const WoHolder *self, const WoSymbols *symbols);

static inline gboolean wo_holder_can_let_go(const WoHolder *self)
{
  return self->kind < WO_HOLDER_MODEL;
}

/* What a returning main() leaves behind is garbage too, which says nothing of the run. */
static inline gboolean wo_holder_is_left_over(const WoHolder *self, const WoHolderSearch *search)
{
  return self->kind == WO_HOLDER_GARBAGE && search->reason == WO_SEARCH_AT_END;
}
