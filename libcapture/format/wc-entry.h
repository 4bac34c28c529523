/* Records as the code works with them. The viewer shares this and the thinning with the library. */
#pragma once

#include "format/wc-format.h"

#include <stdbool.h>
#include <stddef.h>

#define WC_SIZE_BITS 48

typedef struct {
  uint64_t address;
  uint64_t size;
  uint64_t time_us;
  uint32_t stack;
  uint32_t slack; /* WcRecord's `extra` */
  uint16_t queue;
  uint16_t thread;
  uint8_t type;
  uint8_t device;
  bool is_older;
  bool is_described;
} WcEntry;

/* All zeros is an empty list. */
typedef struct {
  WcEntry *data;
  size_t len;
  size_t capacity;
} WcEntries;

/* Makes room for `count` more. Returns false when memory runs out. */
bool wc_entries_reserve(WcEntries *self, size_t count);
void wc_entries_clear(WcEntries *self);

static inline bool wc_entry_is_event(const WcEntry *entry)
{
  return entry->type >= WC_ALLOC && entry->type <= WC_LAST_EVENT;
}

/* An event that happened, as against a part of the state that the recording began with. */
static inline bool wc_record_is_new_event(const WcRecord *record)
{
  uint8_t type = record->type & ~WC_DESCRIBED;
  return type >= WC_ALLOC && type <= WC_LAST_EVENT;
}

/* Of a described event or a WC_TENSOR. */
static inline uint32_t wc_entry_get_shape(const WcEntry *entry)
{
  return entry->queue | (uint32_t)entry->thread << 16;
}

static inline void wc_entry_set_shape(WcEntry *entry, uint32_t shape)
{
  entry->queue = (uint16_t)shape;
  entry->thread = (uint16_t)(shape >> 16);
}

static inline bool wc_type_ends_allocation(uint8_t type)
{
  return type == WC_FREE || type == WC_FREE_COMPLETED;
}

/* +1 for a type that adds reserved memory, -1 for one that gives it back, else 0. */
static inline int wc_type_reserve_sign(uint8_t type)
{
  return (type == WC_SEGMENT_ALLOC || type == WC_SEGMENT_MAP) -
         (type == WC_SEGMENT_FREE || type == WC_SEGMENT_UNMAP);
}

static inline uint32_t wc_slack(uint64_t size, uint64_t block_size)
{
  bool fits = block_size >= size && block_size - size < UINT32_MAX;
  return fits ? (uint32_t)(block_size - size) + 1 : 0;
}

/* The block's size if it is known, else the request's. */
static inline uint64_t wc_entry_footprint(const WcEntry *entry)
{
  return entry->size + (entry->slack > 0 ? entry->slack - 1 : 0);
}

/* Tells apart equal addresses on different devices. */
static inline uint64_t wc_address_key(uint8_t device, uint64_t address)
{
  return address ^ (uint64_t)device << 56;
}

static inline bool wc_entry_needs_clock(const WcEntry *entry, uint64_t clock)
{
  return entry->time_us - clock > UINT32_MAX;
}

static inline WcRecord wc_entry_encode(const WcEntry *entry, uint64_t clock)
{
  return (WcRecord){
      .type =
          entry->type | (entry->is_older ? WC_OLDER : 0) | (entry->is_described ? WC_DESCRIBED : 0),
      .device = entry->device,
      .queue = entry->queue,
      .stack = entry->stack,
      .address = entry->address,
      .size_low = (uint32_t)entry->size,
      .size_high = (uint16_t)(entry->size >> 32),
      .thread = entry->thread,
      .time_us = (uint32_t)(entry->time_us - clock),
      .extra = entry->type == WC_OOM ? (uint32_t)(entry->size >> WC_SIZE_BITS) : entry->slack,
  };
}

/* Returns false for a record that only sets the clock. */
static inline bool wc_entry_decode(WcEntry *entry, const WcRecord *record, uint64_t *clock)
{
  if (record->type == WC_CLOCK) {
    *clock = record->address;
    return false;
  }
  *entry = (WcEntry){
      .address = record->address,
      .size = record->size_low | (uint64_t)record->size_high << 32,
      .time_us = *clock + record->time_us,
      .stack = record->stack,
      .slack = record->extra,
      .queue = record->queue,
      .thread = record->thread,
      .type = record->type & ~(WC_OLDER | WC_DESCRIBED),
      .device = record->device,
      .is_older = (record->type & WC_OLDER) != 0,
      .is_described = (record->type & WC_DESCRIBED) != 0,
  };
  if (entry->type == WC_OOM) {
    entry->size |= (uint64_t)record->extra << WC_SIZE_BITS;
    entry->slack = 0;
  }
  return true;
}
