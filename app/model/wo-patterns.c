#include "model/wo-patterns.h"

#include <string.h>

#define MIN_SLOTS 256

void wo_patterns_grow(WoPatterns *self)
{
  g_free(self->slots);
  self->n_slots = MAX(self->n_slots, MIN_SLOTS);
  while (self->list.len * 4 >= self->n_slots)
    self->n_slots *= 2;
  self->slots = wo_new_large(guint32, self->n_slots);
  memset(self->slots, 0, self->n_slots * sizeof *self->slots);
  for (gsize i = 0; i < self->list.len; i++)
    *wo_patterns_find_slot(self, self->list.data[i]) = (guint32)i + 1;
}

void wo_patterns_finish(WoPatterns *self)
{
  g_clear_pointer(&self->slots, g_free);
  self->n_slots = 0;
}

void wo_patterns_clear(WoPatterns *self)
{
  wo_patterns_finish(self);
  wo_vector_clear(&self->list);
}
