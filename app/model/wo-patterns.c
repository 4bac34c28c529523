#include "model/wo-patterns.h"

#include <string.h>

#define MIN_SLOTS 256
#define MAX_SLOTS (1 << 19)
/* Where so few have come twice, the next so many are not even looked up. */
#define RARELY_SHARED_DIVISOR 8
#define N_NOT_LOOKED_UP 1000000

static gboolean are_rarely_shared(const WoPatterns *self)
{
  gsize n_shared = 0;
  for (gsize i = self->first_in_slots; i < self->list.len; i++)
    n_shared += self->list.data[i].is_shared;
  return n_shared < (self->list.len - self->first_in_slots) / RARELY_SHARED_DIVISOR;
}

void wo_patterns_make_room(WoPatterns *self)
{
  if (self->n_slots == MAX_SLOTS) {
    self->first_in_slots = self->list.len + (are_rarely_shared(self) ? N_NOT_LOOKED_UP : 0);
  } else {
    g_free(self->slots);
    self->n_slots = MAX(2 * self->n_slots, MIN_SLOTS);
    self->slots = wo_new_large(guint32, self->n_slots);
  }
  memset(self->slots, 0, self->n_slots * sizeof *self->slots);
  for (gsize i = self->first_in_slots; i < self->list.len; i++)
    *wo_patterns_find_slot(self, self->list.data[i]) = (guint32)i + 1;
}

void wo_patterns_finish(WoPatterns *self)
{
  g_clear_pointer(&self->slots, g_free);
  self->n_slots = 0;
  self->first_in_slots = self->list.len;
}

void wo_patterns_clear(WoPatterns *self)
{
  wo_vector_clear(&self->list);
  wo_patterns_finish(self);
}
