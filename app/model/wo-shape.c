#include "model/wo-shape.h"

#include <string.h>

#define MAX_TEXT_LENGTH 512

char *wo_shape_format(const gint64 *dimensions, gsize count)
{
  GString *text = g_string_new("[");
  for (gsize i = 0; i < count; i++)
    g_string_append_printf(text, "%s%" G_GINT64_FORMAT, i > 0 ? ", " : "", dimensions[i]);
  return g_string_free(g_string_append_c(text, ']'), FALSE);
}

gboolean wo_shape_parse(const char *text, WoDimensions *dimensions)
{
  gsize length = strnlen(text, MAX_TEXT_LENGTH);
  if (length < 2 || text[0] != '[' || text[length - 1] != ']')
    return FALSE;
  g_autofree char *inside = g_strndup(text + 1, length - 2);
  g_auto(GStrv) numbers = g_strsplit(inside, ", ", -1);
  for (gsize i = 0; numbers[i] != NULL; i++) {
    gint64 dimension = 0;
    if (!g_ascii_string_to_signed(numbers[i], 10, 0, G_MAXINT64, &dimension, NULL))
      return FALSE;
    wo_vector_push(dimensions, dimension);
  }
  return TRUE;
}

/* The first number in a dtype's name is its bits. Those without one, or with fewer, take a byte. */
static guint64 size_of_element(const char *dtype)
{
  return MAX(g_ascii_strtoull(dtype + strcspn(dtype, "0123456789"), NULL, 10) / 8, 1);
}

gboolean wo_shape_has_size(const char *text, const char *dtype, gint64 size)
{
  WoDimensions dimensions = {0};
  gboolean is_sound = wo_shape_parse(text, &dimensions);
  guint64 bytes = size_of_element(dtype);
  for (gsize i = 0; is_sound && i < dimensions.len; i++)
    is_sound = g_uint64_checked_mul(&bytes, bytes, (guint64)dimensions.data[i]);
  wo_vector_clear(&dimensions);
  return is_sound && bytes == (guint64)size;
}
