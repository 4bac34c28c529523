/* In a long training run the largest allocations are activations, thousands of them. The weights,
 * the optimizer's state and any leak then all fall into the summary band, although they are the
 * floor that the rest stands on. So such a band goes where its age puts it, and shows its lasting
 * bytes as one stratum for each colour. */
#include "plot/trace/wo-picture-private.h"

/* Whoever asks for fewer wants to see only those. */
#define MIN_DETAIL 1000
/* The floor is what lasts for this part of the width, if it makes up this part of the height. */
#define LASTING_PARTS 4
#define HEIGHT_PARTS 4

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
  wo_largest_choose(self->stacking->ranking, moment, moment, self->n_detailed, alive);

  gint64 bytes = 0;
  for (gsize word = 0; word < n_words; word++) {
    for (guint64 bits = alive[word] & ~chosen[word]; bits != 0; bits &= bits - 1) {
      guint32 index = (guint32)(word * 64) + (guint32)__builtin_ctzll(bits);
      WoBand band = wo_picture_band_of(self, index);
      if (is_lasting(self, &band)) {
        wo_vector_push(lasting, band);
        bytes += band.size;
      }
    }
  }
  return bytes;
}

static void sum_strata(WoPicture *self, const BandVector *lasting)
{
  WoLongLived *floor = &self->floor;
  gsize width = (gsize)self->width;
  gint64 *strata[WO_N_SLOTS] = {0};
  floor->sizes = g_new0(gint64, WO_N_SLOTS * width);
  for (const WoBand *band = lasting->data; band < lasting->data + lasting->len; band++) {
    guint slot = wo_picture_shade_of(self, band->extent);
    if (strata[slot] == NULL) {
      strata[slot] = floor->sizes + floor->n_strata * width;
      floor->slots[floor->n_strata++] = (guint8)slot;
    }
    strata[slot][band->first_column] += band->size;
    if (band->end_column < width)
      strata[slot][band->end_column] -= band->size;
  }
  for (gsize stratum = 0; stratum < floor->n_strata; stratum++) {
    for (gsize x = 1; x < width; x++)
      floor->sizes[stratum * width + x] += floor->sizes[stratum * width + x - 1];
  }
}

/* The extent by whose birth the floor has so many of its bytes. */
static guint32 extent_reaching(const BandVector *lasting, gint64 bytes)
{
  const WoBand *band = lasting->data;
  for (gint64 sum = band->size; sum < bytes; sum += band->size)
    band++;
  return band->extent;
}

/* The floor may take long to build, as with a leak, and the band can lie at only one place among
 * the bands born meanwhile. Lasting ones would heave on top of it, and brief ones under it would
 * make it heave, so it goes where the least area is on the wrong side. */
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

void wo_picture_find_long_lived(WoPicture *self, const guint64 *chosen, gsize n_words)
{
  int column = self->width * 3 / 4;
  gint64 least = MAX(self->columns[column].total / HEIGHT_PARTS, 1);
  if (self->n_detailed < MIN_DETAIL || self->n_lanes > 1 || self->style.highlight != NULL ||
      self->lane_columns[column].summarised < least)
    return;

  BandVector lasting = {0};
  gint64 bytes = find_lasting(self, column, chosen, n_words, &lasting);
  if (lasting.len > 0 && bytes >= least) {
    sum_strata(self, &lasting);
    self->floor.n_bands_below = count_bands_below(self, &lasting, bytes);
  }
  wo_vector_clear(&lasting);
}

gint64 wo_picture_stratum_size(const WoPicture *self, guint lane, guint stratum, int column)
{
  const WoLongLived *floor = &self->floor;
  if (stratum < floor->n_strata)
    return floor->sizes[(gsize)stratum * (gsize)self->width + (gsize)column];
  gint64 rest = wo_picture_lane_column(self, lane, column)->summarised;
  for (gsize i = 0; i < floor->n_strata; i++)
    rest -= floor->sizes[i * (gsize)self->width + (gsize)column];
  return rest;
}

WoRgb wo_picture_stratum_color(const WoPicture *self, guint stratum)
{
  WoRgb plain = wo_picture_summary_color(self);
  if (stratum >= self->floor.n_strata)
    return plain;
  return wo_rgb_mix(wo_theme_slot(self->style.theme, self->floor.slots[stratum]), plain, 0.4);
}
