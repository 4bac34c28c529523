/* Sweeps the columns from left to right, adding and removing bands as they start and end. */
#include "plot/trace/wo-band-tree.h"
#include "plot/trace/wo-picture.h"

#include <math.h>
#include <string.h>

/* Columns go to the surface a cache line's worth at a time. */
#define STRIP_WIDTH 16
#define PREFETCH_DISTANCE 8

G_STATIC_ASSERT(WO_N_SHADES == 1 << WO_SHADE_BITS);

typedef struct {
  guint32 leaf;
  guint32 band; /* WO_NONE where the band ends */
} Change;

typedef struct {
  WoPicture *picture;
  WoBandTree tree;
  Change *changes;
  gsize *change_ends; /* for each column */
  WoPixelColumn column;
  guint32 *strip;
  int strip_heights[STRIP_WIDTH];
} Sweep;

/* Beside its bands, a lane has a leaf for each part of its summary, and one for its envelope. */
static gsize count_fillers(const WoPicture *picture, guint n_lanes)
{
  return (gsize)n_lanes * (picture->summary.n_parts + 2);
}

static void schedule_changes(Sweep *self)
{
  const WoPicture *picture = self->picture;
  const WoBand *bands = picture->bands.data;
  gsize *next = g_new0(gsize, picture->width + 2);
  for (gsize i = 0; i < picture->bands.len; i++) {
    next[bands[i].first_column + 1]++;
    next[bands[i].end_column + 1]++;
  }
  for (int x = 0; x <= picture->width; x++)
    next[x + 1] += next[x];

  self->changes = wo_new_large(Change, 2 * picture->bands.len);
  for (guint lane = 0; lane < picture->n_lanes; lane++) {
    for (gsize i = picture->lane_starts[lane]; i < picture->lane_starts[lane + 1]; i++) {
      guint32 leaf = (guint32)(i + count_fillers(picture, lane));
      if (i >= wo_picture_summary_position(picture, lane))
        leaf += picture->summary.n_parts + 1;
      self->changes[next[bands[i].first_column]++] = (Change){leaf, (guint32)i};
      self->changes[next[bands[i].end_column]++] = (Change){leaf, WO_NONE};
    }
  }
  self->change_ends = next;
}

static void advance_to(Sweep *self, int x)
{
  const WoPicture *picture = self->picture;
  for (gsize i = x > 0 ? self->change_ends[x - 1] : 0; i < self->change_ends[x]; i++) {
    if (i + PREFETCH_DISTANCE < self->change_ends[x])
      wo_band_tree_prefetch(&self->tree, self->changes[i + PREFETCH_DISTANCE].leaf);
    Change change = self->changes[i];
    WoBandLeaf leaf = {0, self->tree.leaves[change.leaf].shade};
    if (change.band != WO_NONE) {
      const WoBand *band = &picture->bands.data[change.band];
      leaf = (WoBandLeaf){band->size, (guint8)wo_picture_shade_of(picture, band->extent), TRUE};
    }
    wo_band_tree_set(&self->tree, change.leaf, leaf);
  }

  for (guint lane = 0; lane < picture->n_lanes; lane++) {
    gsize summary = wo_picture_summary_position(picture, lane) + count_fillers(picture, lane);
    for (guint i = 0; i <= picture->summary.n_parts; i++) {
      WoBandLeaf part = {wo_picture_summary_part_size(picture, lane, i, x),
                         (guint8)wo_picture_summary_part_shade(picture, i)};
      wo_band_tree_set(&self->tree, summary + i, part);
    }
    gsize envelope = picture->lane_starts[lane + 1] + count_fillers(picture, lane + 1) - 1;
    WoBandLeaf unused = {wo_picture_lane_column(picture, lane, x)->unused, WO_SHADE_ENVELOPE};
    wo_band_tree_set(&self->tree, envelope, unused);
  }
}

static int row_at(const WoPixelColumn *column, gint64 bytes)
{
  double row = round(((double)bytes - column->bottom) * column->pixels_per_byte);
  return (int)CLAMP(row, 0, column->n_painted);
}

/* What is there for only part of the column's time is drawn paler, so the troughs show. */
static void fade_trough(const Sweep *self, int x, guint32 *pixels)
{
  const WoLaneColumn *lane = wo_picture_lane_column(self->picture, 0, x);
  int top = row_at(&self->column, lane->drawn + lane->summarised);
  for (int row = row_at(&self->column, self->picture->columns[x].trough); row < top; row++)
    pixels[row] = (pixels[row] >> 1 & 0x7f7f7f7f) + (pixels[row] >> 4 & 0x0f0f0f0f);
}

static void copy_to_strip(Sweep *self, int x)
{
  const WoPixelColumn *column = &self->column;
  guint32 *pixels = self->strip + (gsize)(x % STRIP_WIDTH) * (gsize)column->height;
  memcpy(pixels, column->pixels, (gsize)column->n_painted * sizeof *pixels);
  /* Groups keep their colours, and the chart draws a line along the troughs. */
  if (!self->picture->is_grouped)
    fade_trough(self, x, pixels);

  int *stale = &self->strip_heights[x % STRIP_WIDTH];
  if (*stale > column->n_painted)
    memset(pixels + column->n_painted, 0, (gsize)(*stale - column->n_painted) * sizeof *pixels);
  *stale = column->n_painted;
}

static void flush_strip(const Sweep *self, int left, int width)
{
  cairo_surface_t *surface = self->picture->surface;
  guint32 *pixels = (guint32 *)cairo_image_surface_get_data(surface);
  gsize stride = (gsize)cairo_image_surface_get_stride(surface) / sizeof *pixels;
  gsize height = (gsize)self->picture->height;

  int n_rows = 0;
  for (int i = 0; i < width; i++)
    n_rows = MAX(n_rows, self->strip_heights[i]);
  for (gsize row = 0; row < (gsize)n_rows; row++) {
    guint32 *line = pixels + (height - 1 - row) * stride + left;
    /* Rows lie too far apart for the processor to see the pattern. */
    if (row + PREFETCH_DISTANCE < height)
      __builtin_prefetch(line - PREFETCH_DISTANCE * stride + width - 1, 1);
    for (gsize i = 0; i < (gsize)width; i++)
      line[i] = self->strip[i * height + row];
  }
}

static void run_sweep(Sweep *self)
{
  int width = self->picture->width;
  for (int x = 0; x < width; x++) {
    advance_to(self, x);
    wo_band_tree_paint(&self->tree, &self->column);
    copy_to_strip(self, x);
    if (x % STRIP_WIDTH == STRIP_WIDTH - 1 || x == width - 1)
      flush_strip(self, x - x % STRIP_WIDTH, x % STRIP_WIDTH + 1);
  }
}

void wo_picture_paint(WoPicture *self)
{
  self->surface = cairo_image_surface_create(CAIRO_FORMAT_ARGB32, self->width, self->height);
  if (cairo_surface_status(self->surface) != CAIRO_STATUS_SUCCESS)
    return;

  g_autofree guint32 *pixels = g_new(guint32, self->height);
  g_autofree guint32 *strip = g_new0(guint32, (gsize)STRIP_WIDTH * (gsize)self->height);
  WoInterval bytes = self->viewport.y;
  Sweep sweep = {
      .picture = self,
      .column = {pixels, self->height, 0, bytes.start, self->height / wo_interval_length(bytes)},
      .strip = strip,
  };
  WoRgb colors[WO_N_SHADES];
  for (guint shade = 0; shade < WO_N_SHADES; shade++)
    colors[shade] = wo_picture_shade_color(self, shade);
  sweep.column.colors = colors;
  /* Merging would lose a thin group, or what is highlighted among much that is not. */
  gboolean merges = !self->is_grouped && self->style.highlight == NULL;
  sweep.column.mixed_shade = merges ? WO_SHADE_SUMMARY : WO_NO_SHADE;
  wo_band_tree_init(&sweep.tree, self->bands.len + count_fillers(self, self->n_lanes),
                    sweep.column.pixels_per_byte);
  schedule_changes(&sweep);

  cairo_surface_flush(self->surface);
  run_sweep(&sweep);
  cairo_surface_mark_dirty(self->surface);

  wo_band_tree_clear(&sweep.tree);
  g_free(sweep.changes);
  g_free(sweep.change_ends);
}
