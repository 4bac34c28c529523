/* The dimensions of blocks, each text parsed once. */
#pragma once

#include "model/wo-symbols.h"

#define WO_MAX_RANK 8

/* A shape that is not known, or has more dimensions, has a rank of 0 like a scalar. */
typedef struct {
  gint64 of[WO_MAX_RANK];
  guint rank;
} WoShape;

/* Set the first field and zero the rest. */
typedef struct {
  const WoSymbols *symbols;
  WoAddressTable places;
  WO_VECTOR(WoShape) shapes;
} WoShapes;

WoShape wo_shapes_get(WoShapes *self, WoStringId text);
void wo_shapes_clear(WoShapes *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoShapes, wo_shapes_clear)

/* As a double, since a file's dimensions may overflow. */
double wo_shape_count_elements(const WoShape *self);

/* Notes a shape like that of queries, [..., length, width], with the module that made it. */
void wo_shape_note_sequence(const WoShape *self, const WoContext *context,
                            WoAddressTable *sequences);
/* Of a square shape. An image's feature maps are square too, but have no such sequence beside them.
 */
gboolean wo_shape_is_of_scores(const WoShape *self, const WoSymbols *symbols,
                               const WoContext *context, const WoAddressTable *sequences);

static inline gint64 wo_shape_last(const WoShape *self, guint from_end)
{
  return self->rank > from_end ? self->of[self->rank - 1 - from_end] : 0;
}
