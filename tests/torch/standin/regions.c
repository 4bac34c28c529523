/* The address ranges that CUDA knows of, in a tree ordered by address. */
#include "standin.h"

#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Far from anything that the kernel maps of its own accord. */
#define FIRST_ORDERED_ADDRESS ((uintptr_t)1 << 45)
/* An `address_order` besides up and down, and how far it scatters. */
#define SCATTERED 2
#define SCATTER_GRANULES 1024

static void *tree;
static int address_order;
static uintptr_t address_frontier;
static unsigned scatter_seed;

/* Overlapping ranges are equal, so one byte finds the region around it. */
static int compare(const void *first, const void *second)
{
  const Region *a = first;
  const Region *b = second;
  if ((uintptr_t)a->start + a->size <= (uintptr_t)b->start)
    return -1;
  return (uintptr_t)b->start + b->size <= (uintptr_t)a->start;
}

/* Call with the lock held. */
static Region *look_up(const void *address)
{
  Region byte = {.start = (char *)address, .size = 1};
  Region **node = tfind(&byte, &tree, compare);
  return node != NULL ? *node : NULL;
}

bool add_region(Region region)
{
  Region *copy = malloc(sizeof *copy);
  if (copy == NULL)
    return false;
  *copy = region;

  lock();
  Region **node = tsearch(copy, &tree, compare);
  bool added = node != NULL && *node == copy;
  unlock();
  if (!added)
    free(copy);
  return added;
}

void standin_set_address_order(int direction)
{
  lock();
  address_order = direction;
  address_frontier = FIRST_ORDERED_ADDRESS;
  unlock();
}

void standin_scatter_addresses(unsigned seed)
{
  lock();
  address_order = SCATTERED;
  scatter_seed = seed;
  unlock();
}

/* The first gap from a random place on, so that regions come to touch, and addresses recur. */
static uintptr_t find_gap(size_t length)
{
  uintptr_t address = FIRST_ORDERED_ADDRESS + rand_r(&scatter_seed) % SCATTER_GRANULES * GRANULE;
  for (;;) {
    Region wanted = {.start = (char *)address, .size = length};
    Region **node = tfind(&wanted, &tree, compare);
    if (node == NULL)
      return address;
    address = (uintptr_t)(*node)->start + round_to_granules((*node)->size);
  }
}

/* NULL when any address will do. */
static void *choose_address(size_t length)
{
  lock();
  uintptr_t address = 0;
  if (address_order == SCATTERED) {
    address = find_gap(length);
  } else if (address_order != 0) {
    size_t stride = length + GRANULE;
    address = address_order < 0 ? address_frontier - stride : address_frontier;
    address_frontier = address_order < 0 ? address : address + stride;
  }
  unlock();
  return (void *)address;
}

/* Returns NULL on failure. */
static char *map_aligned(size_t length, int protection)
{
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void *chosen = choose_address(length);
  /* The place may be taken by a region that was made in another order. */
  if (chosen != NULL &&
      mmap(chosen, length, protection, flags | MAP_FIXED_NOREPLACE, -1, 0) == chosen)
    return chosen;

  char *mapping = mmap(NULL, length + GRANULE, protection, flags, -1, 0);
  if (mapping == MAP_FAILED)
    return NULL;
  size_t lead = -(uintptr_t)mapping % GRANULE;
  if (lead > 0)
    munmap(mapping, lead);
  munmap(mapping + lead + length, GRANULE - lead);
  return mapping + lead;
}

void *map_region(RegionKind kind, int device, size_t size)
{
  size_t length = round_to_granules(size);
  char *start = map_aligned(length, kind == REGION_PINNED ? PROT_READ | PROT_WRITE : PROT_NONE);
  if (start == NULL)
    return NULL;
  if (add_region((Region){start, size, kind, device}))
    return start;
  munmap(start, length);
  return NULL;
}

bool remove_region(RegionKind kind, const void *start, Region *removed)
{
  lock();
  Region *region = look_up(start);
  bool matches = region != NULL && region->start == start && region->kind == kind;
  if (matches)
    tdelete(region, &tree, compare);
  unlock();
  if (!matches)
    return false;

  *removed = *region;
  free(region);
  if (kind != REGION_REGISTERED)
    munmap(removed->start, round_to_granules(removed->size));
  return true;
}

bool find_region(const void *address, Region *found)
{
  lock();
  const Region *region = look_up(address);
  if (region != NULL)
    *found = *region;
  unlock();
  return region != NULL;
}
