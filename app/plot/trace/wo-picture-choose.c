/* Decides which extents a picture draws one by one.
 *
 * Under a detail limit the ranking names them, at a cost that follows the limit. With all detail
 * or a highlight there may be millions, most of which live and die between two columns' samples:
 * a walk of the timeline's tree passes those by. */
#include "plot/trace/wo-picture-private.h"

/* Of the timeline's tree of latest deaths. */
#define FANOUT_BITS 4
#define FANOUT (1U << FANOUT_BITS)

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

guint64 *wo_picture_choose_extents(WoPicture *self, gsize n_words)
{
  const WoLargest *ranking = self->stacking->ranking;
  WoMomentRange view =
      wo_viewport_moments_in(&self->viewport, wo_scene_get_device(self->scene), self->viewport.x);
  self->n_in_view = wo_largest_count(ranking, view.first, view.last);
  self->n_detailed = MIN(self->n_in_view, self->style.detail);

  guint64 *chosen = g_new0(guint64, n_words);
  if (self->n_detailed == self->n_in_view) {
    choose_sampled(self, NULL, chosen);
    return chosen;
  }
  wo_largest_choose(ranking, view.first, view.last, self->n_detailed, chosen);
  if (self->style.highlight != NULL)
    choose_sampled(self, g_bytes_get_data(self->style.highlight, NULL), chosen);
  return chosen;
}
