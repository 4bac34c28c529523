/* Columns of whole numbers, packed for the HTML report. data/report/data.js reads them.
 *
 * A column is base64 of LEB128 tokens. An odd token 2n + 1 repeats the last value n times; an even
 * one 2z adds the difference whose zigzag code is z. The value before the first is 0. */
#pragma once

#include "base/wo-json.h"

typedef struct WoPackedTable WoPackedTable;

/* The columns' names, separated by spaces. */
WoPackedTable *wo_packed_table_new(const char *names);
void wo_packed_table_free(WoPackedTable *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoPackedTable, wo_packed_table_free)

/* Takes a value for each column. Each is held to ±2^50, so that JavaScript's sums stay exact. */
void wo_packed_table_add_row(WoPackedTable *self, const gint64 *values);
guint32 wo_packed_table_get_length(const WoPackedTable *self);
/* In bytes, before base64. */
gsize wo_packed_table_get_size(const WoPackedTable *self);

/* Adds the member {"length": N, "packed": {NAME: TEXT...}}. No row may be added afterwards. */
void wo_packed_table_finish(WoPackedTable *self, JsonBuilder *builder, const char *key);
