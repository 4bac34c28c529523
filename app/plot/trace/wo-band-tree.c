#include "plot/trace/wo-band-tree.h"

#include <math.h>

#define FANOUT_BITS 3
#define FANOUT (1U << FANOUT_BITS)

/* In pixels. A run of bands that are each thin is one calm band, up to CALM
 * high: painted one by one they would shimmer. From THICK up, a band has an edge. */
#define CALM 10.0
#define THICK 4.0

#define OPAQUE 0xff000000

typedef struct {
  const WoBandTree *tree;
  WoPixelColumn *column;
  gint64 below; /* bytes walked past */
  int filled;   /* rows */
} Brush;

void wo_band_tree_init(WoBandTree *self, gsize n_leaves, double pixels_per_byte)
{
  *self = (WoBandTree){g_new0(WoBandLeaf, n_leaves), .lowest_change = G_MAXSIZE};
  self->distinct_size = (gint64)CLAMP(ceil(WO_THIN_BAND / pixels_per_byte), 1, 0x1p62);
  gsize count = n_leaves;
  do {
    count = (count + FANOUT - 1) / FANOUT;
    self->levels[self->n_levels++] = g_new0(WoBandNode, count);
  } while (count > 1);
}

void wo_band_tree_clear(WoBandTree *self)
{
  for (guint i = 0; i < self->n_levels; i++)
    g_free(self->levels[i]);
  g_free(self->leaves);
}

void wo_band_tree_set(WoBandTree *self, gsize leaf, WoBandLeaf value)
{
  gint64 size = value.size;
  gint64 change = size - self->leaves[leaf].size;
  if (change == 0)
    return;
  gint32 more_distinct =
      (size >= self->distinct_size) - (self->leaves[leaf].size >= self->distinct_size);
  self->leaves[leaf] = value;
  self->lowest_change = MIN(self->lowest_change, leaf);

  gint64 with_bit[WO_SHADE_BITS];
  for (guint bit = 0; bit < WO_SHADE_BITS; bit++)
    with_bit[bit] = change * (value.shade >> bit & 1);
  gint64 child_size = size;
  for (guint level = 0; level < self->n_levels; level++, leaf /= FANOUT) {
    WoBandNode *node = &self->levels[level][leaf / FANOUT];
    guint bit = 1U << leaf % FANOUT;
    node->occupied = (guint8)(child_size > 0 ? node->occupied | bit : node->occupied & ~bit);
    node->size += change;
    node->n_distinct += more_distinct;
    for (guint i = 0; i < WO_SHADE_BITS; i++)
      node->with_bit[i] += with_bit[i];
    child_size = node->size;
  }
}

void wo_band_tree_prefetch(const WoBandTree *self, gsize leaf)
{
  __builtin_prefetch(&self->leaves[leaf]);
  __builtin_prefetch(&self->levels[0][leaf / FANOUT]);
}

static gint64 bytes_below(const WoBandTree *self, gsize leaf)
{
  gint64 bytes = 0;
  for (gsize i = leaf - leaf % FANOUT; i < leaf; i++)
    bytes += self->leaves[i].size;
  for (guint level = 0; level + 1 < self->n_levels; level++) {
    leaf /= FANOUT;
    for (gsize i = leaf - leaf % FANOUT; i < leaf; i++)
      bytes += self->levels[level][i].size;
  }
  return bytes;
}

/* How many rows have their middle under so many bytes. */
static inline int rows_under(const Brush *brush, gint64 bytes)
{
  const WoPixelColumn *column = brush->column;
  double rows = ((double)bytes - column->bottom) * column->pixels_per_byte + 0.5;
  return (int)CLAMP(rows, 0, column->height + 1);
}

static inline void fill_to(Brush *brush, int top, WoRgb color)
{
  top = MIN(top, brush->column->height);
  guint32 *pixels = brush->column->pixels;
  for (int row = brush->filled; row < top; row++)
    pixels[row] = OPAQUE | color;
  brush->filled = MAX(brush->filled, top);
}

static inline WoRgb darken(WoRgb color)
{
  return color - (color >> 3 & 0x1f1f1f) - (color >> 5 & 0x070707);
}

static inline void paint_leaf(Brush *brush, const WoBandLeaf *leaf)
{
  brush->below += leaf->size;
  int top = rows_under(brush, brush->below);
  WoRgb color = brush->column->colors[leaf->shade];
  if (leaf->has_edge && (double)leaf->size * brush->column->pixels_per_byte >= THICK) {
    fill_to(brush, top - 1, color);
    color = darken(color);
  }
  fill_to(brush, top, color);
}

/* If nearly all bytes agree on each bit, they have the shade that those bits make up. */
static inline guint prevailing_shade(const WoBandNode *node, guint otherwise)
{
  gint64 minority = node->size / WO_MINORITY_PARTS;
  guint shade = 0;
  for (guint bit = 0; bit < WO_SHADE_BITS; bit++) {
    if (node->with_bit[bit] >= node->size - minority)
      shade |= 1U << bit;
    else if (node->with_bit[bit] > minority)
      return otherwise;
  }
  return shade;
}

static inline gboolean merges(const WoPixelColumn *column, const WoBandNode *node)
{
  double height = (double)node->size * column->pixels_per_byte;
  return column->mixed_shade != WO_NO_SHADE && height <= CALM && node->n_distinct == 0;
}

static void paint_node(Brush *brush, guint level, gsize index)
{
  const WoBandTree *tree = brush->tree;
  const WoPixelColumn *column = brush->column;
  for (guint bits = tree->levels[level][index].occupied; bits != 0; bits &= bits - 1) {
    gsize child = index * FANOUT + (gsize)__builtin_ctz(bits);
    if (level == 0) {
      paint_leaf(brush, &tree->leaves[child]);
      continue;
    }
    if (brush->filled >= column->height)
      return;

    const WoBandNode *node = &tree->levels[level - 1][child];
    int top = rows_under(brush, brush->below + node->size);
    if (top <= brush->filled) {
      brush->below += node->size;
    } else if (merges(column, node)) {
      brush->below += node->size;
      fill_to(brush, top, column->colors[prevailing_shade(node, column->mixed_shade)]);
    } else {
      paint_node(brush, level - 1, child);
    }
  }
}

void wo_band_tree_paint(WoBandTree *self, WoPixelColumn *column)
{
  if (self->lowest_change == G_MAXSIZE)
    return;

  Brush brush = {self, column};
  /* A change recolours the whole calm band that it is part of. */
  int unchanged = rows_under(&brush, bytes_below(self, self->lowest_change)) - (int)CALM - 2;
  brush.filled = CLAMP(unchanged, 0, column->n_painted);
  self->lowest_change = G_MAXSIZE;
  paint_node(&brush, self->n_levels - 1, 0);
  column->n_painted = brush.filled;
}
