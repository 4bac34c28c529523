#include "plot/trace/wo-picture.h"

#include "base/wo-sort.h"

#include <math.h>

/* Of the timeline's tree of latest deaths. */
#define FANOUT_BITS 4
#define FANOUT (1U << FANOUT_BITS)

/* Whoever asks for fewer wants to see only those. */
#define MIN_DETAIL 1000
/* Long-lived bytes last for this part of the width, and must make up this part of the height. */
#define LASTING_PARTS 4
#define HEIGHT_PARTS 4

WoPicture *wo_picture_new(WoScene *scene, WoPlotKind kind, const WoPlotStyle *style,
                          const WoViewport *viewport, int width, int height)
{
  WoPicture *self = g_new0(WoPicture, 1);
  self->scene = wo_scene_ref(scene);
  self->kind = kind;
  self->style = *style;
  gboolean has_highlight = style->highlight != NULL && kind == WO_PLOT_TRACE;
  self->style.highlight = has_highlight ? g_bytes_ref(style->highlight) : NULL;
  self->viewport = *viewport;
  self->viewport.y = wo_viewport_bytes(viewport, wo_scene_get_device(scene));
  self->width = CLAMP(width, 1, WO_MAX_PICTURE_SIDE);
  self->height = CLAMP(height, 1, WO_MAX_PICTURE_SIDE);
  return self;
}

void wo_picture_free(WoPicture *self)
{
  g_clear_pointer(&self->surface, cairo_surface_destroy);
  g_clear_pointer(&self->style.highlight, g_bytes_unref);
  wo_vector_clear(&self->bands);
  g_free(self->long_lived.sizes);
  g_free(self->lane_columns);
  g_free(self->columns);
  wo_scene_unref(self->scene);
  g_free(self);
}

static void sample_columns(WoPicture *self)
{
  const WoDevice *device = wo_scene_get_device(self->scene);
  const WoViewport *view = &self->viewport;
  const WoSeries *line = self->kind == WO_PLOT_TRACE ? &device->reserved : &device->allocated;

  self->columns = g_new(WoColumn, self->width);
  for (int x = 0; x < self->width; x++) {
    WoMomentRange moments =
        wo_viewport_moments_in(view, device, wo_interval_part(view->x, x, self->width));
    WoMoment first = moments.first;
    WoMoment last = moments.last;

    WoExtremes total = wo_series_extremes(self->stacking->total, first, last);
    self->columns[x] =
        (WoColumn){total.high_at, total.high, total.low, wo_series_extremes(line, first, last)};
    if (self->n_lanes > 1)
      self->columns[x].trough = wo_series_extremes(&self->stacking->lanes[0].live, first, last).low;
  }
}

int wo_picture_first_column_from(const WoPicture *self, WoMoment moment)
{
  const WoColumn *base = self->columns;
  for (int len = self->width; len > 1; len -= len / 2)
    base += base[len / 2 - 1].sample < moment ? len / 2 : 0;
  return (int)(base - self->columns) + (base->sample < moment);
}

static WoBand band_of(const WoPicture *self, guint32 extent)
{
  const WoExtent *source = &self->stacking->timeline->extents.data[extent];
  return (WoBand){
      source->size,
      extent,
      (guint16)wo_picture_first_column_from(self, source->birth),
      (guint16)wo_picture_first_column_from(self, source->death),
  };
}

guint wo_picture_lane_of(const WoPicture *self, const WoExtent *extent)
{
  return self->n_lanes > 1 ? self->stacking->lane_of_context[extent->context] : 0;
}

/* Packed, since every band searches them. */
static WoMoment *copy_samples(const WoPicture *self)
{
  WoMoment *samples = g_new0(WoMoment, self->width);
  for (int x = 0; x < self->width; x++)
    samples[x] = self->columns[x].sample;
  return samples;
}

/* An extent that is alive at no column's sample makes no band. */
static void add_lane_bands(WoPicture *self, guint lane, const guint64 *chosen, gsize n_words)
{
  const WoExtent *extents = self->stacking->timeline->extents.data;
  g_autofree WoMoment *samples = copy_samples(self);
  int column = 0;
  for (gsize word = 0; word < n_words; word++) {
    for (guint64 bits = chosen[word]; bits != 0; bits &= bits - 1) {
      guint32 index = (guint32)(word * 64) + (guint32)__builtin_ctzll(bits);
      const WoExtent *extent = &extents[index];
      while (column < self->width && samples[column] < extent->birth)
        column++;
      if (column == self->width)
        return;
      if (extent->death <= samples[column] || !wo_stacking_includes(self->stacking, extent) ||
          wo_picture_lane_of(self, extent) != lane)
        continue;
      gsize end = wo_count_at_most(samples, (gsize)self->width, extent->death - 1);
      wo_vector_push(&self->bands, (WoBand){extent->size, index, (guint16)column, (guint16)end});
    }
  }
}

/* The bytes that the bands from `first` to `end` hold in each column. */
static void sum_bands(const WoPicture *self, gsize first, gsize end, gint64 *sums)
{
  g_autofree gint64 *changes = g_new0(gint64, self->width + 1);
  for (gsize i = first; i < end; i++) {
    changes[self->bands.data[i].first_column] += self->bands.data[i].size;
    changes[self->bands.data[i].end_column] -= self->bands.data[i].size;
  }
  gint64 sum = 0;
  for (int x = 0; x < self->width; x++) {
    sum += changes[x];
    sums[x] = sum;
  }
}

static void measure_lane(WoPicture *self, guint lane)
{
  g_autofree gint64 *drawn = g_new(gint64, self->width);
  sum_bands(self, self->lane_starts[lane], self->lane_starts[lane + 1], drawn);

  const WoLane *source = &self->stacking->lanes[lane];
  for (int x = 0; x < self->width; x++) {
    WoMoment sample = self->columns[x].sample;
    gint64 live = self->n_lanes > 1 ? wo_series_at(&source->live, sample) : self->columns[x].total;
    WoLaneColumn column = {.drawn = drawn[x], .summarised = live - drawn[x]};
    if (lane > 0) {
      const WoLaneColumn *below = wo_picture_lane_column(self, lane - 1, x);
      column.base = below->base + below->drawn + below->summarised + below->unused;
      column.unused = MAX(wo_series_at(&source->reserved, sample), live) - live;
    }
    self->lane_columns[(gsize)lane * (gsize)self->width + (gsize)x] = column;
  }
}

guint wo_picture_shade_of(const WoPicture *self, guint32 extent)
{
  if (self->kind == WO_PLOT_CACHE)
    return self->coloring->of_segment[extent];
  guint slot = self->coloring->of_allocation[extent];
  if (self->style.highlight == NULL)
    return slot;
  const guint8 *highlight = g_bytes_get_data(self->style.highlight, NULL);
  if (highlight[extent] == 0)
    return slot + WO_N_SLOTS;
  /* A tint would hardly stand out from what has faded. */
  return slot < WO_SLOT_NEUTRAL ? slot % WO_N_HUES : slot;
}

WoRgb wo_picture_shade_color(const WoPicture *self, guint shade)
{
  WoRgb color = wo_theme_slot(self->style.theme, shade % WO_N_SLOTS);
  return shade < WO_N_SLOTS ? color : wo_theme_fade(self->style.theme, color);
}

WoRgb wo_picture_summary_color(const WoPicture *self)
{
  const WoTheme *theme = self->style.theme;
  return self->style.highlight != NULL ? wo_theme_fade(theme, theme->summary) : theme->summary;
}

/* Decides which extents a picture draws one by one.
 *
 * Under a detail limit WoLargest names them, at a cost that follows the limit. With all detail
 * or a highlight there may be millions, most of which live and die between two columns' samples:
 * a walk of the timeline's tree passes those by. */

typedef struct {
  const WoPicture *picture;
  const WoTimeline *timeline;
  const guint8 *wanted; /* NULL: all */
  guint64 *chosen;
  int column; /* no extent still to be visited is alive at an earlier column's sample */
} Walk;

static void choose_group(const Walk *self, gsize first)
{
  gsize end = MIN(first + FANOUT, self->timeline->extents.len);
  guint64 bits = 0;
  for (gsize i = first; i < end; i++)
    bits |= (guint64)(self->wanted == NULL || self->wanted[i] != 0) << i % 64;
  self->chosen[first / 64] |= bits;
}

static gboolean outlives_sample(const Walk *self, WoMoment death)
{
  return self->column < self->picture->width && death > self->picture->columns[self->column].sample;
}

static void advance_to_birth(Walk *self, gsize extent)
{
  const WoPicture *picture = self->picture;
  WoMoment birth = self->timeline->extents.data[extent].birth;
  while (self->column < picture->width && picture->columns[self->column].sample < birth)
    self->column++;
}

/* Visits the siblings from `first` on. Level 0 is the extents themselves. */
static void visit(Walk *self, guint level, gsize first)
{
  if (level == 0) {
    choose_group(self, first);
    return;
  }
  const WoIndexVector *deaths = &self->timeline->latest[level - 1];
  for (gsize i = first; i < MIN(first + FANOUT, deaths->len); i++) {
    /* Asking before as well as after mostly saves fetching the extent from memory. */
    if (!outlives_sample(self, deaths->data[i]))
      continue;
    advance_to_birth(self, i << (level * FANOUT_BITS));
    if (outlives_sample(self, deaths->data[i]))
      visit(self, level - 1, i * FANOUT);
  }
}

static void choose_sampled(const WoPicture *picture, const guint8 *wanted, guint64 *chosen)
{
  Walk walk = {picture, picture->stacking->timeline, wanted, chosen};
  visit(&walk, walk.timeline->n_levels, 0);
}

/* Needs the columns, and fills in the counts. Returns a bit for each extent, set for those that
 * get a band if some column shows them. */
static guint64 *choose_extents(WoPicture *self, gsize n_words)
{
  const WoLargest *largest = self->stacking->largest;
  WoMomentRange view =
      wo_viewport_moments_in(&self->viewport, wo_scene_get_device(self->scene), self->viewport.x);
  self->n_in_view = wo_largest_count(largest, view.first, view.last);
  self->n_detailed = MIN(self->n_in_view, self->style.detail);

  guint64 *chosen = g_new0(guint64, n_words);
  if (self->n_detailed == self->n_in_view) {
    choose_sampled(self, NULL, chosen);
    return chosen;
  }
  wo_largest_choose(largest, view.first, view.last, self->n_detailed, chosen);
  if (self->style.highlight != NULL)
    choose_sampled(self, g_bytes_get_data(self->style.highlight, NULL), chosen);
  return chosen;
}

/* In a long training run the largest allocations are activations, thousands of them. The weights,
 * the optimizer's state and any leak then all fall into the summary band, although they are
 * older than the rest. So such a band goes where its age puts it, and shows its lasting
 * bytes as one part for each colour. */

typedef WO_VECTOR(WoBand) BandVector;

static gboolean is_lasting(const WoPicture *self, const WoBand *band)
{
  return LASTING_PARTS * (band->end_column - band->first_column) >= self->width;
}

/* Of the largest summarised extents in the column, in order of birth. Returns their bytes. */
static gint64 find_lasting(const WoPicture *self, int column, const guint64 *chosen, gsize n_words,
                           BandVector *lasting)
{
  WoMoment moment = self->columns[column].sample;
  g_autofree guint64 *alive = g_new0(guint64, n_words);
  wo_largest_choose(self->stacking->largest, moment, moment, self->n_detailed, alive);

  gint64 bytes = 0;
  for (gsize word = 0; word < n_words; word++) {
    for (guint64 bits = alive[word] & ~chosen[word]; bits != 0; bits &= bits - 1) {
      guint32 index = (guint32)(word * 64) + (guint32)__builtin_ctzll(bits);
      WoBand band = band_of(self, index);
      if (is_lasting(self, &band)) {
        wo_vector_push(lasting, band);
        bytes += band.size;
      }
    }
  }
  return bytes;
}

static void sum_parts(WoPicture *self, const BandVector *lasting)
{
  WoLongLived *long_lived = &self->long_lived;
  gsize width = (gsize)self->width;
  gint64 *parts[WO_N_SLOTS] = {0};
  long_lived->sizes = g_new0(gint64, WO_N_SLOTS * width);
  for (gsize i = 0; i < lasting->len; i++) {
    const WoBand *band = &lasting->data[i];
    guint slot = wo_picture_shade_of(self, band->extent);
    if (parts[slot] == NULL) {
      parts[slot] = long_lived->sizes + long_lived->n_parts * width;
      long_lived->slots[long_lived->n_parts++] = (guint8)slot;
    }
    parts[slot][band->first_column] += band->size;
    if (band->end_column < width)
      parts[slot][band->end_column] -= band->size;
  }
  for (gsize part = 0; part < long_lived->n_parts; part++) {
    for (gsize x = 1; x < width; x++)
      long_lived->sizes[part * width + x] += long_lived->sizes[part * width + x - 1];
  }
}

/* The extent by whose birth so many of the long-lived bytes are there. */
static guint32 extent_reaching(const BandVector *lasting, gint64 bytes)
{
  const WoBand *band = lasting->data;
  for (gint64 sum = band->size; sum < bytes; sum += band->size)
    band++;
  return band->extent;
}

/* Those bytes may take long to gather, as with a leak, and the band can lie at only one place among
 * the bands born meanwhile. Lasting ones would move up and down on top of it, and brief ones under
 * it would move it, so it goes where the least area is on the wrong side. */
static gsize count_bands_below(const WoPicture *self, const BandVector *lasting, gint64 bytes)
{
  guint32 oldest = extent_reaching(lasting, bytes / 10);
  guint32 youngest = extent_reaching(lasting, bytes - bytes / 10);
  gsize count = 0;
  double balance = 0; /* of the bands after `count` */
  for (gsize i = 0; i < self->bands.len && self->bands.data[i].extent < youngest; i++) {
    const WoBand *band = &self->bands.data[i];
    double area = (double)band->size * (band->end_column - band->first_column);
    balance += is_lasting(self, band) ? area : -area;
    if (band->extent < oldest || balance > 0) {
      count = i + 1;
      balance = 0;
    }
  }
  return count;
}

/* Needs the bands and the lanes. */
static void find_long_lived(WoPicture *self, const guint64 *chosen, gsize n_words)
{
  int column = self->width * 3 / 4;
  gint64 least = MAX(self->columns[column].total / HEIGHT_PARTS, 1);
  if (self->n_detailed < MIN_DETAIL || self->n_lanes > 1 || self->style.highlight != NULL ||
      self->lane_columns[column].summarised < least)
    return;

  BandVector lasting = {0};
  gint64 bytes = find_lasting(self, column, chosen, n_words, &lasting);
  if (lasting.len > 0 && bytes >= least) {
    sum_parts(self, &lasting);
    self->long_lived.n_bands_below = count_bands_below(self, &lasting, bytes);
  }
  wo_vector_clear(&lasting);
}

gint64 wo_picture_summary_part_size(const WoPicture *self, guint lane, guint part, int column)
{
  const WoLongLived *long_lived = &self->long_lived;
  if (part < long_lived->n_parts)
    return long_lived->sizes[(gsize)part * (gsize)self->width + (gsize)column];
  gint64 rest = wo_picture_lane_column(self, lane, column)->summarised;
  for (gsize i = 0; i < long_lived->n_parts; i++)
    rest -= long_lived->sizes[i * (gsize)self->width + (gsize)column];
  return rest;
}

WoRgb wo_picture_summary_part_color(const WoPicture *self, guint part)
{
  WoRgb plain = wo_picture_summary_color(self);
  if (part >= self->long_lived.n_parts)
    return plain;
  return wo_rgb_mix(wo_theme_slot(self->style.theme, self->long_lived.slots[part]), plain, 0.4);
}

void wo_picture_lay_out(WoPicture *self)
{
  WoStackingKind kind = self->style.hide_freed ? WO_STACKING_SURVIVORS : WO_STACKING_ALLOCATIONS;
  self->stacking =
      wo_scene_get_stacking(self->scene, self->kind == WO_PLOT_CACHE ? WO_STACKING_SEGMENTS : kind);
  self->coloring = wo_scene_get_coloring(self->scene, self->style.color_by);
  self->n_lanes = self->style.pool_envelopes ? MAX(self->stacking->n_lanes, 1) : 1;
  sample_columns(self);

  gsize n_words = self->stacking->timeline->extents.len / 64 + 1;
  g_autofree guint64 *chosen = choose_extents(self, n_words);
  self->lane_columns = g_new(WoLaneColumn, (gsize)self->n_lanes * (gsize)self->width);
  for (guint lane = 0; lane < self->n_lanes; lane++) {
    add_lane_bands(self, lane, chosen, n_words);
    self->lane_starts[lane + 1] = self->bands.len;
    measure_lane(self, lane);
  }
  find_long_lived(self, chosen, n_words);
}

/* Hit testing */

/* Goes up through the bands from `first` to `end`, taking their sizes off the height, until it has
 * hit one. */
static gboolean hit_band(const WoPicture *self, gsize first, gsize end, int column, double *height,
                         WoHit *hit)
{
  for (gsize i = first; i < end && self->bands.data[i].first_column <= column; i++) {
    const WoBand *band = &self->bands.data[i];
    if (band->end_column <= column)
      continue;
    *height -= (double)band->size;
    if (*height < 0) {
      *hit = (WoHit){WO_HIT_EXTENT, band->extent, hit->moment, hit->lane, band->size};
      return TRUE;
    }
  }
  return FALSE;
}

static gboolean hit_filler(WoHitKind kind, gint64 size, double *height, WoHit *hit)
{
  *height -= (double)size;
  if (*height < 0)
    *hit = (WoHit){kind, WO_NONE, hit->moment, hit->lane, size};
  return *height < 0;
}

static gboolean hit_summary(const WoPicture *self, int column, double *height, WoHit *hit)
{
  for (guint i = 0; i <= self->long_lived.n_parts; i++) {
    gint64 size = wo_picture_summary_part_size(self, hit->lane, i, column);
    if (hit_filler(WO_HIT_SUMMARY, size, height, hit)) {
      hit->label =
          i < self->long_lived.n_parts ? self->coloring->labels[self->long_lived.slots[i]] : NULL;
      return TRUE;
    }
  }
  return FALSE;
}

static gboolean hit_lane(const WoPicture *self, int column, double bytes, WoHit *hit)
{
  const WoLaneColumn *part = wo_picture_lane_column(self, hit->lane, column);
  double height = bytes - (double)part->base;
  if (height >= (double)(part->drawn + part->summarised + part->unused))
    return FALSE;
  gsize summary = wo_picture_summary_position(self, hit->lane);
  return hit_band(self, self->lane_starts[hit->lane], summary, column, &height, hit) ||
         hit_summary(self, column, &height, hit) ||
         hit_band(self, summary, self->lane_starts[hit->lane + 1], column, &height, hit) ||
         hit_filler(WO_HIT_ENVELOPE, part->unused, &height, hit);
}

WoHit wo_picture_hit(const WoPicture *self, double x, double bytes)
{
  double position = floor(wo_interval_fraction(self->viewport.x, x) * self->width);
  int column = (int)CLAMP(position, 0, self->width - 1);
  WoHit hit = {WO_HIT_NOTHING, WO_NONE, self->columns[column].sample};
  if (position != column || bytes < 0)
    return hit;

  for (guint lane = 0; lane < self->n_lanes; lane++) {
    hit.lane = lane;
    if (hit_lane(self, column, bytes, &hit))
      break;
  }
  return hit;
}

WoBand wo_picture_trace_extent(const WoPicture *self, guint32 extent, gint64 *bottoms)
{
  const WoExtent *source = &self->stacking->timeline->extents.data[extent];
  if (!wo_stacking_includes(self->stacking, source))
    return (WoBand){source->size, extent, 0, 0};

  guint lane = wo_picture_lane_of(self, source);
  gsize end = self->lane_starts[lane];
  while (end < self->lane_starts[lane + 1] && self->bands.data[end].extent != extent)
    end++;
  gsize summary = wo_picture_summary_position(self, lane);
  if (end == self->lane_starts[lane + 1])
    end = summary;
  gboolean is_above_summary =
      end >= summary && end < self->lane_starts[lane + 1] && self->bands.data[end].extent == extent;

  sum_bands(self, self->lane_starts[lane], end, bottoms);
  for (int x = 0; x < self->width; x++) {
    const WoLaneColumn *part = wo_picture_lane_column(self, lane, x);
    bottoms[x] += part->base + (is_above_summary ? part->summarised : 0);
  }
  return band_of(self, extent);
}
