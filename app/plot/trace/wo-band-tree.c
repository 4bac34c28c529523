#include "plot/trace/wo-band-tree.h"

#include <math.h>

#define FANOUT_BITS 3
#define FANOUT (1U << FANOUT_BITS)

/* In pixels. A run of bands that are each thinner than THIN is one calm band of their mean colour,
 * up to CALM high: painted one by one they would shimmer. From THICK up, a band has an edge. */
#define THIN 1.5
#define CALM 10.0
#define THICK 4.0

typedef float Channels __attribute__((vector_size(16)));
typedef gint32 WholeChannels __attribute__((vector_size(16)));

typedef struct {
  const WoBandTree *tree;
  WoPixelColumn *column;
  gint64 below;     /* bytes walked past */
  double filled;    /* in pixels */
  Channels partial; /* what the row at `filled` has so far */
} Brush;

void wo_band_tree_init(WoBandTree *self, gsize n_leaves, double pixels_per_byte)
{
  *self = (WoBandTree){g_new0(WoBandLeaf, n_leaves), .lowest_change = G_MAXSIZE};
  self->distinct_size = (gint64)CLAMP(ceil(THIN / pixels_per_byte), 1, 0x1p62);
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

void wo_band_tree_set(WoBandTree *self, gsize leaf, gint64 size, WoRgb color)
{
  gint64 change = size - self->leaves[leaf].size;
  if (change == 0)
    return;
  gint32 more_distinct =
      (size >= self->distinct_size) - (self->leaves[leaf].size >= self->distinct_size);
  self->leaves[leaf] = (WoBandLeaf){size, color};
  self->lowest_change = MIN(self->lowest_change, leaf);

  gint64 weighted[] = {change * (color & 0xff), change * (color >> 8 & 0xff),
                       change * (color >> 16)};
  gint64 child_size = size;
  for (guint level = 0; level < self->n_levels; level++, leaf /= FANOUT) {
    WoBandNode *node = &self->levels[level][leaf / FANOUT];
    guint bit = 1U << leaf % FANOUT;
    node->occupied = (guint8)(child_size > 0 ? node->occupied | bit : node->occupied & ~bit);
    node->size += change;
    node->n_distinct += more_distinct;
    for (guint channel = 0; channel < 3; channel++)
      node->weighted[channel] += weighted[channel];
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

static inline Channels unpack(WoRgb color)
{
  WholeChannels whole = {(int)(color & 0xff), (int)(color >> 8 & 0xff), (int)(color >> 16), 255};
  return __builtin_convertvector(whole, Channels);
}

static inline guint32 pack(Channels channels)
{
  WholeChannels whole = __builtin_convertvector(channels + 0.49F, WholeChannels);
  return (guint32)whole[0] | (guint32)whole[1] << 8 | (guint32)whole[2] << 16 |
         (guint32)whole[3] << 24;
}

static inline double pixel_at(const Brush *brush, gint64 bytes)
{
  return ((double)bytes - brush->column->bottom) * brush->column->pixels_per_byte;
}

/* A row that several colours share gets their mean, by how much of it each covers. */
static inline void fill_to(Brush *brush, double top, Channels color)
{
  top = MIN(top, brush->column->height);
  if (top <= brush->filled)
    return;

  int row = (int)brush->filled;
  int top_row = (int)top;
  if (row == top_row) {
    brush->partial += color * (float)(top - brush->filled);
  } else {
    guint32 *pixels = brush->column->pixels;
    pixels[row] = pack(brush->partial + color * (float)(row + 1 - brush->filled));
    guint32 solid = pack(color);
    for (row++; row < top_row; row++)
      pixels[row] = solid;
    brush->partial = color * (float)(top - top_row);
  }
  brush->filled = top;
}

static inline void paint_leaf(Brush *brush, const WoBandLeaf *leaf)
{
  brush->below += leaf->size;
  double top = pixel_at(brush, brush->below);
  if (top <= brush->filled - 1)
    return;

  Channels color = unpack(leaf->color);
  if ((double)leaf->size * brush->column->pixels_per_byte < THICK) {
    fill_to(brush, top, color);
    return;
  }
  /* On a whole pixel, so that the edge is crisp. */
  top = (double)(gint64)(MIN(top, brush->column->height + 2) + 0.5);
  fill_to(brush, top - 1, color);
  fill_to(brush, top, color * (Channels){0.84F, 0.84F, 0.84F, 1});
}

static inline Channels mean_color(const WoBandNode *node)
{
  Channels sums = {(float)node->weighted[0], (float)node->weighted[1], (float)node->weighted[2], 0};
  return sums / (float)node->size + (Channels){0, 0, 0, 255};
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
    double top = pixel_at(brush, brush->below + node->size);
    double height = (double)node->size * column->pixels_per_byte;
    gboolean is_calm = height <= CALM && node->n_distinct == 0;
    if (top <= brush->filled - 1) {
      brush->below += node->size;
    } else if (height <= THIN || is_calm) {
      brush->below += node->size;
      fill_to(brush, top, mean_color(node));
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
  double unchanged = floor(pixel_at(&brush, bytes_below(self, self->lowest_change)) - CALM) - 1;
  brush.filled = CLAMP(unchanged, 0, column->n_painted);
  self->lowest_change = G_MAXSIZE;
  paint_node(&brush, self->n_levels - 1, 0);

  column->n_painted = (int)brush.filled;
  if (brush.filled > column->n_painted)
    column->pixels[column->n_painted++] = pack(brush.partial);
}
