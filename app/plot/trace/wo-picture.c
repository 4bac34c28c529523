#include "plot/trace/wo-picture.h"

#include "base/wo-sort.h"
#include "plot/trace/wo-band-tree.h"

#include <math.h>
#include <string.h>

/* Of the timeline's tree of latest deaths. */
#define FANOUT_BITS 4
#define FANOUT (1U << FANOUT_BITS)

/* Whoever asks for fewer wants to see only those. */
#define MIN_DETAIL 1000
/* Long-lived bytes last for this part of the width, and must make up this part of the height. */
#define LASTING_PARTS 4
#define HEIGHT_PARTS 4
/* Troughs and thin bands get a key from this share of the plot's area on. */
#define NOTABLE_SHARE 0.02
#define HEADROOM 1.08

static WoStackingKind stacking_kind(const WoPlotStyle *style, WoPlotKind kind)
{
  if (kind == WO_PLOT_CACHE)
    return WO_STACKING_SEGMENTS;
  return style->hide_freed ? WO_STACKING_SURVIVORS : WO_STACKING_ALLOCATIONS;
}

gboolean wo_plot_style_is_grouped(const WoPlotStyle *self, WoScene *scene, WoPlotKind kind)
{
  if (self->color_by == WO_BY_ALLOCATION)
    return FALSE;
  if (self->hidden != 0 || self->stack == WO_STACK_GROUPS)
    return TRUE;
  const WoDevice *device = wo_scene_get_device(scene);
  if (self->stack == WO_STACK_SINGLE || (self->pool_envelopes && device->has_private_pools))
    return FALSE;
  /* A running job's allocations only get thinner, and its plot should not change its kind. */
  if (kind == WO_PLOT_TRACE && device->snapshot->recording.ending == WO_ENDING_RUNNING)
    return TRUE;
  return !wo_scene_get_stacking(scene, stacking_kind(self, kind))->is_legible;
}

WoPicture *wo_picture_new(WoScene *scene, WoPlotKind kind, const WoPlotStyle *style,
                          const WoViewport *viewport, int width, int height)
{
  WoPicture *self = g_new0(WoPicture, 1);
  self->scene = wo_scene_ref(scene);
  self->kind = kind;
  self->style = *style;
  gboolean has_highlight = style->highlight != NULL && kind == WO_PLOT_TRACE;
  self->style.highlight = has_highlight ? g_bytes_ref(style->highlight) : NULL;
  if (style->color_by == WO_BY_ALLOCATION)
    self->style.hidden = 0;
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
  g_clear_pointer(&self->filter, wo_group_filter_unref);
  g_free(self->summary.sizes);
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
  const WoSteps *steps = self->is_grouped ? &wo_scene_get_facts(self->scene)->steps : NULL;
  double trough_area = 0;
  for (int x = 0; x < self->width; x++) {
    WoMomentRange moments = wo_viewport_column_moments(view, device, steps, x, self->width);
    WoMoment first = moments.first;
    WoMoment last = moments.last;

    WoExtremes total = wo_series_extremes(self->total, first, last);
    trough_area += (double)(total.high - total.low);
    self->columns[x] =
        (WoColumn){total.high_at, total.high, total.low, wo_series_extremes(line, first, last)};
    if (self->n_lanes > 1)
      self->columns[x].trough = wo_series_extremes(&self->stacking->lanes[0].live, first, last).low;
  }
  self->has_troughs = trough_area > NOTABLE_SHARE * self->width * wo_interval_length(view->y);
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
  WoExtent source = wo_timeline_get(self->stacking->timeline, extent);
  return (WoBand){
      source.size,
      extent,
      (guint16)wo_picture_first_column_from(self, source.birth),
      (guint16)wo_picture_first_column_from(self, source.death),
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
  const WoTimeline *extents = self->stacking->timeline;
  g_autofree WoMoment *samples = copy_samples(self);
  int column = 0;
  for (gsize word = 0; word < n_words; word++) {
    for (guint64 bits = chosen[word]; bits != 0; bits &= bits - 1) {
      guint32 index = (guint32)(word * 64) + (guint32)__builtin_ctzll(bits);
      WoExtent extent = wo_timeline_get(extents, index);
      while (column < self->width && samples[column] < extent.birth)
        column++;
      if (column == self->width)
        return;
      if (extent.death <= samples[column] || !wo_stacking_includes(self->stacking, extent) ||
          wo_picture_lane_of(self, &extent) != lane)
        continue;
      gsize end = wo_count_at_most(samples, (gsize)self->width, extent.death - 1);
      wo_vector_push(&self->bands, (WoBand){extent.size, index, (guint16)column, (guint16)end});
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
    return slot + WO_SHADE_FADED;
  /* A tint would hardly stand out from what has faded. */
  return slot < WO_SLOT_NEUTRAL ? slot % WO_N_HUES : slot;
}

static WoRgb unfaded_color(const WoTheme *theme, guint shade)
{
  switch (shade) {
  case WO_SHADE_SUMMARY:
    return theme->summary;
  case WO_SHADE_ENVELOPE:
    return theme->envelope;
  case WO_SHADE_MARKED:
    return theme->dim_text;
  default:
    return wo_theme_slot(theme, shade);
  }
}

WoRgb wo_picture_shade_color(const WoPicture *self, guint shade)
{
  WoRgb color = unfaded_color(self->style.theme, shade % WO_SHADE_FADED);
  return shade < WO_SHADE_FADED ? color : wo_theme_fade(self->style.theme, color);
}

guint wo_picture_summary_shade(const WoPicture *self)
{
  return WO_SHADE_SUMMARY + (self->style.highlight != NULL ? WO_SHADE_FADED : 0);
}

guint wo_picture_group_shade(const WoPicture *self, WoSlotSet group)
{
  guint32 slot = wo_coloring_named_slot(self->coloring, group);
  if (slot != WO_NONE)
    return slot;
  return self->style.highlight != NULL ? WO_SHADE_MARKED : WO_SHADE_SUMMARY;
}

static guint slot_of(const WoPicture *self, guint32 extent)
{
  return self->kind == WO_PLOT_CACHE ? self->coloring->of_segment[extent]
                                     : self->coloring->of_allocation[extent];
}

WoSlotSet wo_picture_group_of(const WoPicture *self, guint32 extent)
{
  return wo_coloring_group_of(self->coloring, slot_of(self, extent));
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
  WoMomentRange view =
      wo_viewport_moments_in(&self->viewport, wo_scene_get_device(self->scene), self->viewport.x);
  self->n_in_view = wo_stacking_count(self->stacking, view);
  self->n_detailed = self->is_grouped ? 0 : MIN(self->n_in_view, self->style.detail);
  if (self->is_grouped)
    return NULL;

  guint64 *chosen = g_new0(guint64, n_words);
  if (self->n_detailed == self->n_in_view) {
    choose_sampled(self, NULL, chosen);
    return chosen;
  }
  wo_largest_choose(wo_stacking_get_largest(self->stacking), view.first, view.last,
                    self->n_detailed, chosen);
  if (self->style.highlight != NULL)
    choose_sampled(self, g_bytes_get_data(self->style.highlight, NULL), chosen);
  return chosen;
}

/* In a long training run the largest allocations are activations, thousands of them. The weights,
 * the optimizer's state and any leak then all fall into the summary band, although they are
 * older than the rest. So such a band goes where its age puts it. */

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
  wo_largest_choose(wo_stacking_get_largest(self->stacking), moment, moment, self->n_detailed,
                    alive);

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
static gsize place_summary(const WoPicture *self, const guint64 *chosen, gsize n_words)
{
  int column = self->width * 3 / 4;
  gint64 least = MAX(self->columns[column].total / HEIGHT_PARTS, 1);
  if (self->lane_columns[column].summarised < least)
    return self->bands.len;

  BandVector lasting = {0};
  gint64 bytes = find_lasting(self, column, chosen, n_words, &lasting);
  gsize position = lasting.len > 0 && bytes >= least ? count_bands_below(self, &lasting, bytes)
                                                     : self->bands.len;
  wo_vector_clear(&lasting);
  return position;
}

/* The summary's parts: each group's exact total, less its bands. */

static const WoGroupTotals *get_totals(const WoPicture *self)
{
  return wo_scene_get_group_totals(self->scene, self->stacking->kind, self->style.color_by);
}

static const WoGroupTotals *get_highlighted(const WoPicture *self)
{
  return self->filter != NULL ? self->filter->highlighted : NULL;
}

static gboolean has_slab_part(const WoPicture *self)
{
  return self->is_grouped && self->style.folds_slab;
}

static gint64 measure_slab(const WoPicture *self)
{
  return wo_slot_set_sum(WO_ALL_SLOTS & ~self->style.hidden, get_totals(self)->slab);
}

static void list_parts(WoPicture *self)
{
  WoSummary *summary = &self->summary;
  const WoGroupTotals *totals = get_totals(self);
  if (has_slab_part(self))
    summary->parts[summary->n_parts++] = (WoPart){0, WO_SHADE_SUMMARY};
  for (guint i = 0; i < totals->n_groups; i++) {
    WoSlotSet group = totals->order[i] & ~self->style.hidden;
    if (group == 0)
      continue;
    guint8 shade = (guint8)wo_picture_group_shade(self, group);
    summary->parts[summary->n_parts++] = (WoPart){group, shade};
    if (get_highlighted(self) != NULL)
      summary->parts[summary->n_parts++] = (WoPart){group, shade + WO_SHADE_FADED};
  }
}

static void read_totals(const WoPicture *self, const WoGroupTotals *totals, WoMoment moment,
                        gint64 bytes[WO_N_SLOTS])
{
  wo_group_totals_at(totals, moment, bytes);
  for (guint slot = 0; has_slab_part(self) && slot < WO_N_SLOTS; slot++)
    bytes[slot] -= totals->slab[slot];
}

/* `drawn` is what the column's bands hold in each slot. */
static void measure_parts(WoPicture *self, int x, const gint64 drawn[WO_N_SLOTS])
{
  gint64 all[WO_N_SLOTS];
  gint64 marked[WO_N_SLOTS];
  read_totals(self, get_totals(self), self->columns[x].sample, all);
  if (get_highlighted(self) != NULL)
    read_totals(self, get_highlighted(self), self->columns[x].sample, marked);
  const gint64 *unfaded = get_highlighted(self) != NULL ? marked : all;

  for (gsize i = 0; i < self->summary.n_parts; i++) {
    const WoPart *part = &self->summary.parts[i];
    gint64 size = wo_slot_set_sum(part->group, unfaded);
    if (part->group == 0)
      size = measure_slab(self);
    else if (part->shade >= WO_SHADE_FADED)
      size = wo_slot_set_sum(part->group, all) - size;
    else
      size -= wo_slot_set_sum(part->group, drawn);
    self->summary.sizes[i * (gsize)self->width + (gsize)x] = size;
  }
}

static void split_summary(WoPicture *self)
{
  gsize width = (gsize)self->width;
  g_autofree gint64 *changes = g_new0(gint64, (width + 1) * WO_N_SLOTS);
  for (gsize i = 0; i < self->bands.len; i++) {
    const WoBand *band = &self->bands.data[i];
    guint slot = slot_of(self, band->extent);
    changes[band->first_column * WO_N_SLOTS + slot] += band->size;
    changes[band->end_column * WO_N_SLOTS + slot] -= band->size;
  }

  list_parts(self);
  self->summary.sizes = g_new0(gint64, self->summary.n_parts * width + 1);
  gint64 drawn[WO_N_SLOTS] = {0};
  for (gsize x = 0; x < width; x++) {
    for (guint slot = 0; slot < WO_N_SLOTS; slot++)
      drawn[slot] += changes[x * WO_N_SLOTS + slot];
    measure_parts(self, (int)x, drawn);
  }
}

/* A grey band would hide whose memory goes on growing once it is too small for a band. */
static gboolean shows_groups_in_summary(const WoPicture *self)
{
  return self->n_detailed >= MIN_DETAIL && self->n_detailed < self->n_in_view &&
         self->n_lanes == 1 && self->style.highlight == NULL &&
         self->style.color_by != WO_BY_ALLOCATION;
}

gint64 wo_picture_summary_part_size(const WoPicture *self, guint lane, guint part, int column)
{
  const WoSummary *summary = &self->summary;
  if (part < summary->n_parts)
    return summary->sizes[(gsize)part * (gsize)self->width + (gsize)column];
  gint64 rest = wo_picture_lane_column(self, lane, column)->summarised;
  for (gsize i = 0; i < summary->n_parts; i++)
    rest -= summary->sizes[i * (gsize)self->width + (gsize)column];
  return rest;
}

guint wo_picture_summary_part_shade(const WoPicture *self, guint part)
{
  return part < self->summary.n_parts ? self->summary.parts[part].shade
                                      : wo_picture_summary_shade(self);
}

static void choose_sources(WoPicture *self)
{
  const WoPlotStyle *style = &self->style;
  WoStackingKind kind = stacking_kind(style, self->kind);
  self->stacking = wo_scene_get_stacking(self->scene, kind);
  self->coloring = wo_scene_get_coloring(self->scene, style->color_by);
  self->is_grouped = wo_plot_style_is_grouped(style, self->scene, self->kind);
  if (self->is_grouped && (style->hidden != 0 || style->highlight != NULL))
    self->filter =
        wo_scene_filter_groups(self->scene, kind, style->color_by, style->hidden, style->highlight);
  gboolean hides = self->filter != NULL && style->hidden != 0;
  self->total = hides ? &self->filter->shown : self->stacking->total;
  self->n_lanes = style->pool_envelopes && !self->is_grouped ? MAX(self->stacking->n_lanes, 1) : 1;
}

static void fit_bytes(WoPicture *self)
{
  double bottom = self->style.folds_slab ? (double)measure_slab(self) : 0;
  double top = self->viewport.y.end / HEADROOM;
  if (self->style.hidden != 0) {
    top = 0;
    for (int x = 0; x < self->width; x++)
      top = MAX(top, (double)self->columns[x].total);
  }
  double least = MAX(WO_KIB, bottom / WO_MIB);
  self->viewport.y = (WoInterval){bottom, bottom + MAX((top - bottom) * HEADROOM, least)};
}

static gboolean has_thin_bands(const WoPicture *self)
{
  double height = wo_interval_length(self->viewport.y);
  double thin = WO_THIN_BAND * height / self->height;
  double area = 0;
  for (gsize i = 0; i < self->bands.len; i++) {
    const WoBand *band = &self->bands.data[i];
    if ((double)band->size < thin)
      area += (double)band->size * (band->end_column - band->first_column);
  }
  return self->style.highlight == NULL && area > NOTABLE_SHARE * self->width * height;
}

void wo_picture_lay_out(WoPicture *self)
{
  choose_sources(self);
  sample_columns(self);
  if (self->fits_bytes)
    fit_bytes(self);

  gsize n_words = self->stacking->timeline->extents.len / 64 + 1;
  g_autofree guint64 *chosen = choose_extents(self, n_words);
  self->lane_columns = g_new(WoLaneColumn, (gsize)self->n_lanes * (gsize)self->width);
  for (guint lane = 0; lane < self->n_lanes; lane++) {
    if (chosen != NULL)
      add_lane_bands(self, lane, chosen, n_words);
    self->lane_starts[lane + 1] = self->bands.len;
    measure_lane(self, lane);
  }
  self->has_thin_bands = has_thin_bands(self);
  if (chosen == NULL) {
    split_summary(self);
  } else if (shows_groups_in_summary(self)) {
    split_summary(self);
    self->summary.n_bands_below = place_summary(self, chosen, n_words);
  }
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
      hit->group = wo_picture_group_of(self, band->extent);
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
  for (guint i = 0; i <= self->summary.n_parts; i++) {
    gint64 size = wo_picture_summary_part_size(self, hit->lane, i, column);
    if (hit_filler(WO_HIT_SUMMARY, size, height, hit)) {
      hit->group = i < self->summary.n_parts ? self->summary.parts[i].group : 0;
      hit->is_faded = wo_picture_summary_part_shade(self, i) >= WO_SHADE_FADED;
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

guint32 wo_picture_find_largest(const WoPicture *self, WoSlotSet group, WoMoment moment)
{
  const WoTimeline *extents = self->stacking->timeline;
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(self->stacking->timeline, moment, moment, &alive);
  guint32 largest = WO_NONE;
  for (gsize i = 0; i < alive.len; i++) {
    guint32 index = alive.data[i];
    gboolean is_member = wo_slot_set_has(group, slot_of(self, index)) &&
                         wo_stacking_includes(self->stacking, wo_timeline_get(extents, index));
    if (is_member && (largest == WO_NONE || wo_timeline_get(extents, index).size >=
                                                wo_timeline_get(extents, largest).size))
      largest = index;
  }
  return largest;
}

/* Adds the sizes of the summary's parts from `first` to `end` to each column. */
static void add_parts(const WoPicture *self, guint first, guint end, gint64 *sums)
{
  for (guint part = first; part < end; part++) {
    for (int x = 0; x < self->width; x++)
      sums[x] += wo_picture_summary_part_size(self, 0, part, x);
  }
}

/* The first that shares a slot with the group; `n_parts` if none does. */
static guint find_part(const WoPicture *self, WoSlotSet group)
{
  guint part = 0;
  while (part < self->summary.n_parts && (self->summary.parts[part].group & group) == 0)
    part++;
  return part;
}

void wo_picture_trace_group(const WoPicture *self, WoSlotSet group, gint64 *bottoms, gint64 *tops)
{
  guint first = find_part(self, group);
  guint end = first;
  while (end < self->summary.n_parts && (self->summary.parts[end].group & group) != 0)
    end++;
  sum_bands(self, 0, wo_picture_summary_position(self, 0), bottoms);
  add_parts(self, 0, first, bottoms);
  memcpy(tops, bottoms, (gsize)self->width * sizeof *tops);
  add_parts(self, first, end, tops);
}

WoBand wo_picture_trace_extent(const WoPicture *self, guint32 extent, gint64 *bottoms)
{
  WoExtent source = wo_timeline_get(self->stacking->timeline, extent);
  gboolean is_folded = has_slab_part(self) && source.birth == 0 && source.death == WO_NEVER;
  if (!wo_stacking_includes(self->stacking, source) || is_folded ||
      wo_slot_set_has(self->style.hidden, slot_of(self, extent)))
    return (WoBand){source.size, extent, 0, 0};

  guint lane = wo_picture_lane_of(self, &source);
  gsize band = self->lane_starts[lane];
  while (band < self->lane_starts[lane + 1] && self->bands.data[band].extent != extent)
    band++;
  gboolean is_summarised = band == self->lane_starts[lane + 1];
  gsize summary = wo_picture_summary_position(self, lane);

  sum_bands(self, self->lane_starts[lane], is_summarised ? summary : band, bottoms);
  if (is_summarised)
    add_parts(self, 0, find_part(self, wo_picture_group_of(self, extent)), bottoms);
  for (int x = 0; x < self->width; x++) {
    const WoLaneColumn *part = wo_picture_lane_column(self, lane, x);
    bottoms[x] += part->base + (!is_summarised && band >= summary ? part->summarised : 0);
  }
  return band_of(self, extent);
}
