/* Writes a pickle of plain data, in protocol 2 like PyTorch's own C++ writer. */
#pragma once

#include "base/wo-vector.h"
#include "export/wo-output.h"

typedef struct {
  WoOutput *output;
  WO_VECTOR(guint8) buffer;
  guint32 n_remembered;
} WoPickler;

/* Names a value that was written before. 0 is none. */
typedef guint32 WoMemo;

void wo_pickler_init(WoPickler *self, WoOutput *output);
void wo_pickler_clear(WoPickler *self);

void wo_pickler_none(WoPickler *self);
void wo_pickler_bool(WoPickler *self, gboolean value);
void wo_pickler_int(WoPickler *self, gint64 value);
void wo_pickler_unsigned(WoPickler *self, guint64 value);
void wo_pickler_float(WoPickler *self, double value);
/* Takes valid UTF-8. */
void wo_pickler_string(WoPickler *self, const char *text);
void wo_pickler_pair(WoPickler *self, guint64 first, guint64 second);

/* Between these go a list's items, or a dict's keys and values in turn. */
void wo_pickler_begin_list(WoPickler *self);
void wo_pickler_end_list(WoPickler *self);
void wo_pickler_begin_dict(WoPickler *self);
void wo_pickler_end_dict(WoPickler *self);

/* Remembers the value that was just completed, so that it can be repeated in a few bytes. */
WoMemo wo_pickler_remember(WoPickler *self);
/* Returns FALSE, and writes nothing, for a memo of 0. */
gboolean wo_pickler_repeat(WoPickler *self, WoMemo memo);

/* Passes on what has gathered. */
gboolean wo_pickler_flush(WoPickler *self, GError **error);
gboolean wo_pickler_finish(WoPickler *self, GError **error);
