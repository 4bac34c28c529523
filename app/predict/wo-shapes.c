#include "predict/wo-shapes.h"

#include <string.h>

#include "model/wo-shape.h"

/* So that a product of two cannot overflow. */
#define MAX_DIMENSION ((gint64)1 << 31)

static WoShape parse(const char *text)
{
  WoShape shape = {0};
  WoDimensions dimensions = {0};
  gboolean is_sound = wo_shape_parse(text, &dimensions) && dimensions.len <= WO_MAX_RANK;
  for (gsize i = 0; is_sound && i < dimensions.len; i++)
    shape.of[shape.rank++] = MIN(dimensions.data[i], MAX_DIMENSION - 1);
  wo_vector_clear(&dimensions);
  return shape;
}

WoShape wo_shapes_get(WoShapes *self, WoStringId text)
{
  guint32 place = wo_address_table_get(&self->places, text);
  if (place == WO_NONE) {
    place = (guint32)self->shapes.len;
    wo_vector_push(&self->shapes, parse(wo_symbols_text(self->symbols, text)));
    wo_address_table_put(&self->places, text, place);
  }
  return self->shapes.data[place];
}

void wo_shapes_clear(WoShapes *self)
{
  wo_address_table_clear(&self->places);
  wo_vector_clear(&self->shapes);
}

double wo_shape_count_elements(const WoShape *self)
{
  double count = 1;
  for (guint i = 0; i < self->rank; i++)
    count *= (double)self->of[i];
  return count;
}

static guint64 key_of_sequence(const WoShape *self, const WoContext *context)
{
  return (guint64)context->module_class << 32 ^ (guint64)wo_shape_last(self, 1);
}

void wo_shape_note_sequence(const WoShape *self, const WoContext *context,
                            WoAddressTable *sequences)
{
  if (self->rank >= 3 && wo_shape_last(self, 0) < wo_shape_last(self, 1))
    wo_address_table_put(sequences, key_of_sequence(self, context), 0);
}

gboolean wo_shape_is_of_scores(const WoShape *self, const WoSymbols *symbols,
                               const WoContext *context, const WoAddressTable *sequences)
{
  const char *class_name = wo_symbols_text(symbols, context->module_class);
  if (strstr(class_name, "Attention") != NULL || strstr(class_name, "Attn") != NULL)
    return TRUE;
  /* A library's layer, such as a Linear, has a square output only by chance. */
  const char *const layers[] = {"Linear", "Conv1d", "Conv2d", "Dropout", "LayerNorm", NULL};
  return !g_strv_contains(layers, class_name) &&
         wo_address_table_get(sequences, key_of_sequence(self, context)) != WO_NONE;
}
