#include "infer/wo-turns.h"

#define MIN_ROUNDS 2

/* What tells one layer from another. */
typedef struct {
  gint64 bytes;
  guint32 n_allocations;
  guint32 n_kept;
} Turn;

static Turn measure_turn(const WoBeats *beats, guint32 first, guint32 end)
{
  WoMoment last_birth = beats->extents[beats->end - 1].birth;
  Turn turn = {.n_allocations = end - first};
  for (guint32 i = first; i < end; i++) {
    turn.bytes += beats->extents[i].size;
    turn.n_kept += beats->extents[i].release > last_birth;
  }
  return turn;
}

static gboolean are_alike(const Turn *a, const Turn *b)
{
  return a->bytes == b->bytes && a->n_allocations == b->n_allocations && a->n_kept == b->n_kept;
}

/* The shortest shift that maps the turns onto themselves, by Knuth, Morris and Pratt's borders. */
static gsize find_period(const Turn *turns, gsize count)
{
  g_autofree gsize *borders = g_new0(gsize, count);
  for (gsize i = 1; i < count; i++) {
    gsize border = borders[i - 1];
    while (border > 0 && !are_alike(&turns[i], &turns[border]))
      border = borders[border - 1];
    borders[i] = border + are_alike(&turns[i], &turns[border]);
  }
  return count - borders[count - 1];
}

void wo_turns_group(const WoBeats *beats, WoIndexVector *visits)
{
  /* The first turns make workspaces, and the last ones still hold their temporaries. */
  gsize first = visits->len / 4;
  gsize count = visits->len / 2 + visits->len / 8;
  if (count < MIN_ROUNDS || first + count >= visits->len)
    return;
  g_autofree Turn *turns = g_new0(Turn, count);
  for (gsize i = 0; i < count; i++)
    turns[i] = measure_turn(beats, visits->data[first + i], visits->data[first + i + 1]);

  gsize period = find_period(turns, count);
  if (period * MIN_ROUNDS > count)
    return;
  gsize n_rounds = 0;
  for (gsize i = 0; i < visits->len; i += period)
    visits->data[n_rounds++] = visits->data[i];
  visits->len = n_rounds;
}
