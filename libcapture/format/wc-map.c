#include "format/wc-map.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_SIZE 256

static size_t home_of(const WcMap *self, uint64_t key)
{
  return wc_hash_word(0, key) & (self->n_slots - 1);
}

/* The key's slot, or the empty one where it belongs. */
static WcSlot *find(const WcMap *self, uint64_t key)
{
  size_t index = home_of(self, key);
  while (self->slots[index].value != 0 && self->slots[index].key != key)
    index = (index + 1) & (self->n_slots - 1);
  return &self->slots[index];
}

static bool grow(WcMap *self)
{
  WcMap larger = {.n_slots = self->n_slots > 0 ? 2 * self->n_slots : FIRST_SIZE, self->count};
  larger.slots = calloc(larger.n_slots, sizeof(WcSlot));
  if (larger.slots == NULL)
    return false;
  for (size_t i = 0; i < self->n_slots; i++) {
    if (self->slots[i].value != 0)
      *find(&larger, self->slots[i].key) = self->slots[i];
  }
  free(self->slots);
  *self = larger;
  return true;
}

bool wc_map_put(WcMap *self, uint64_t key, uint64_t value)
{
  if (2 * self->count >= self->n_slots && !grow(self))
    return false;
  WcSlot *slot = find(self, key);
  self->count += slot->value == 0;
  *slot = (WcSlot){key, value};
  return true;
}

uint64_t wc_map_get(const WcMap *self, uint64_t key)
{
  return self->count > 0 ? find(self, key)->value : 0;
}

/* Moves later slots up into the hole, so that no search has to step over dead ones. */
static void close_hole(WcMap *self, size_t hole)
{
  size_t mask = self->n_slots - 1;
  for (size_t next = (hole + 1) & mask; self->slots[next].value != 0; next = (next + 1) & mask) {
    size_t home = home_of(self, self->slots[next].key);
    if (((next - home) & mask) >= ((next - hole) & mask)) {
      self->slots[hole] = self->slots[next];
      hole = next;
    }
  }
  self->slots[hole].value = 0;
}

uint64_t wc_map_remove(WcMap *self, uint64_t key)
{
  if (self->count == 0)
    return 0;
  WcSlot *slot = find(self, key);
  uint64_t value = slot->value;
  if (value != 0) {
    close_hole(self, (size_t)(slot - self->slots));
    self->count--;
  }
  return value;
}

void wc_map_clear(WcMap *self)
{
  free(self->slots);
  *self = (WcMap){0};
}

uint64_t wc_hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
  const unsigned char *at = bytes;
  uint64_t word;
  hash = wc_hash_word(hash, size);
  for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
    memcpy(&word, at, sizeof word);
    hash = wc_hash_word(hash, word);
  }
  for (word = 0; size > 0; size--)
    word = word << 8 | *at++;
  return wc_hash_word(hash, word);
}
