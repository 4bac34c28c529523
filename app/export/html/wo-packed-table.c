#include "export/html/wo-packed-table.h"

#include "base/wo-vector.h"

#define LARGEST ((gint64)1 << 50)

typedef struct {
  WO_VECTOR(guint8) bytes;
  gint64 last;
  guint64 n_repeats; /* not yet written */
} Column;

struct WoPackedTable {
  GStrv names;
  Column *columns;
  guint n_columns;
  guint32 length;
};

WoPackedTable *wo_packed_table_new(const char *names)
{
  WoPackedTable *self = g_new0(WoPackedTable, 1);
  self->names = g_strsplit(names, " ", -1);
  self->n_columns = g_strv_length(self->names);
  self->columns = g_new0(Column, self->n_columns);
  return self;
}

void wo_packed_table_free(WoPackedTable *self)
{
  for (guint i = 0; i < self->n_columns; i++)
    wo_vector_clear(&self->columns[i].bytes);
  g_free(self->columns);
  g_strfreev(self->names);
  g_free(self);
}

static void put_token(Column *column, guint64 token)
{
  for (; token >= 0x80; token >>= 7)
    wo_vector_push(&column->bytes, (guint8)(token | 0x80));
  wo_vector_push(&column->bytes, (guint8)token);
}

static void put_repeats(Column *column)
{
  if (column->n_repeats > 0)
    put_token(column, 2 * column->n_repeats + 1);
  column->n_repeats = 0;
}

static void put_value(Column *column, gint64 value)
{
  gint64 difference = value - column->last;
  if (difference == 0) {
    column->n_repeats++;
    return;
  }
  put_repeats(column);
  guint64 zigzag = (guint64)(difference > 0 ? 2 * difference : -2 * difference - 1);
  put_token(column, 2 * zigzag);
  column->last = value;
}

void wo_packed_table_add_row(WoPackedTable *self, const gint64 *values)
{
  for (guint i = 0; i < self->n_columns; i++)
    put_value(&self->columns[i], CLAMP(values[i], -LARGEST, LARGEST));
  self->length++;
}

guint32 wo_packed_table_get_length(const WoPackedTable *self)
{
  return self->length;
}

gsize wo_packed_table_get_size(const WoPackedTable *self)
{
  gsize size = 0;
  for (guint i = 0; i < self->n_columns; i++)
    size += self->columns[i].bytes.len;
  return size;
}

void wo_packed_table_finish(WoPackedTable *self, JsonBuilder *builder, const char *key)
{
  wo_json_begin_object(builder, key);
  wo_json_add_int(builder, "length", self->length);
  wo_json_begin_object(builder, "packed");
  for (guint i = 0; i < self->n_columns; i++) {
    Column *column = &self->columns[i];
    put_repeats(column);
    g_autofree char *text = g_base64_encode(column->bytes.data, column->bytes.len);
    wo_json_add_string(builder, self->names[i], text);
  }
  json_builder_end_object(builder);
  json_builder_end_object(builder);
}
