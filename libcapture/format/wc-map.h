/* An unordered map from 64-bit keys to non-zero 64-bit values. All zeros is an empty one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint64_t key;
  uint64_t value; /* 0 in an empty slot */
} WcSlot;

typedef struct {
  WcSlot *slots;
  size_t n_slots;
  size_t count;
} WcMap;

/* Returns false when memory runs out. */
bool wc_map_put(WcMap *self, uint64_t key, uint64_t value);
/* These two return 0 for a key that is not there. */
uint64_t wc_map_get(const WcMap *self, uint64_t key);
uint64_t wc_map_remove(WcMap *self, uint64_t key);
void wc_map_clear(WcMap *self);

/* Adds a word to a hash. */
static inline uint64_t wc_hash_word(uint64_t hash, uint64_t word)
{
  __uint128_t product = (__uint128_t)(hash ^ word ^ 0xa0761d6478bd642f) * 0xe7037ed1a0b428db;
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t wc_hash_bytes(uint64_t hash, const void *bytes, size_t size);
