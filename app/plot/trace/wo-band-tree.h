/* The bands of one pixel column, in a tree that knows the bytes and the prevailing shade under each
 * node. Painting stops descending where a node is too thin to see into, so a column costs by its
 * pixels however many bands it has. Shades are never blended: a blend would be a colour that the
 * legend lacks, or that of another group. */
#pragma once

#include "plot/wo-theme.h"

#define WO_BAND_TREE_MAX_LEVELS 11
#define WO_THIN_BAND 1.5 /* pixels */
#define WO_SHADE_BITS 6
/* Thin neighbours are drawn in one shade if no more than a part in this many has another. */
#define WO_MINORITY_PARTS 8
#define WO_NO_SHADE G_MAXUINT

typedef struct {
  gint64 size;
  guint8 shade;
  gboolean has_edge; /* if it is thick enough */
} WoBandLeaf;

typedef struct {
  gint64 size;
  gint64 with_bit[WO_SHADE_BITS]; /* the bytes whose shade has that bit */
  gint32 n_distinct;              /* leaves thick enough to be told from their neighbours */
  guint8 occupied;                /* a bit for each child that is not empty */
} WoBandNode;

typedef struct {
  WoBandLeaf *leaves;
  WoBandNode *levels[WO_BAND_TREE_MAX_LEVELS]; /* level 0 holds the leaves' parents */
  guint n_levels;
  gint64 distinct_size; /* the least size of such a leaf */
  gsize lowest_change;  /* the first leaf changed since the last painting */
} WoBandTree;

/* All leaves start empty. The scale is that of the column it will paint. */
void wo_band_tree_init(WoBandTree *self, gsize n_leaves, double pixels_per_byte);
void wo_band_tree_clear(WoBandTree *self);

/* A leaf's shade may change only while it is empty. */
void wo_band_tree_set(WoBandTree *self, gsize leaf, WoBandLeaf value);
/* Says that the leaf will soon be set. Frees in random order miss the cache at every step. */
void wo_band_tree_prefetch(const WoBandTree *self, gsize leaf);

typedef struct {
  guint32 *pixels; /* premultiplied ARGB, from the bottom up */
  int height;
  int n_painted; /* the rows from here up are stale, and stand for transparent */
  double bottom; /* bytes at the foot of the column */
  double pixels_per_byte;
  const WoRgb *colors; /* of each shade */
  /* For thin neighbours of which no shade prevails. With WO_NO_SHADE, nothing is merged, and each
   * row has the shade of the leaf at its middle. */
  guint mixed_shade;
} WoPixelColumn;

/* Brings the column up to date, repainting only from the lowest change upwards. */
void wo_band_tree_paint(WoBandTree *self, WoPixelColumn *column);
