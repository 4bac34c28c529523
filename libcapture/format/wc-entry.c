#include "format/wc-entry.h"

#include <stdlib.h>

bool wc_entries_reserve(WcEntries *self, size_t count)
{
  if (self->len + count <= self->capacity)
    return true;
  size_t capacity = self->len + self->len / 2 + count;
  WcEntry *data = realloc(self->data, capacity * sizeof *data);
  if (data == NULL)
    return false;
  self->data = data;
  self->capacity = capacity;
  return true;
}

void wc_entries_clear(WcEntries *self)
{
  free(self->data);
  *self = (WcEntries){0};
}
