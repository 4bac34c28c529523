/* A shape is kept as the text that people see: "[2, 256, 512]". */
#pragma once

#include "base/wo-vector.h"

typedef WO_VECTOR(gint64) WoDimensions;

char *wo_shape_format(const gint64 *dimensions, gsize count);
/* Appends its dimensions. Returns FALSE if the text, which may be from a pickle, is no shape. */
gboolean wo_shape_parse(const char *text, WoDimensions *dimensions);
/* Whether a dense tensor of this shape and dtype takes exactly so many bytes. */
gboolean wo_shape_has_size(const char *text, const char *dtype, gint64 size);
