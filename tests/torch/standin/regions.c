/* The address ranges that CUDA knows of, in a tree ordered by address. */
#include "standin.h"

#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Far from anything that the kernel maps of its own accord. */
#define FIRST_ORDERED_ADDRESS ((uintptr_t)1 << 45)

static void *tree;
static int address_order;
static uintptr_t address_frontier;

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

/* NULL when any address will do. */
static void *choose_address(size_t length)
{
  lock();
  uintptr_t address = address_order < 0 ? address_frontier - length : address_frontier;
  address_frontier = address_order < 0 ? address : address + length;
  bool is_ordered = address_order != 0;
  unlock();
  return is_ordered ? (void *)address : NULL;
}

void *map_region(RegionKind kind, int device, size_t size)
{
  int protection = kind == REGION_PINNED ? PROT_READ | PROT_WRITE : PROT_NONE;
  size_t length = round_to_granules(size);
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  char *mapping =
      mmap(choose_address(length + GRANULE), length + GRANULE, protection, flags, -1, 0);
  if (mapping == MAP_FAILED)
    return NULL;

  size_t lead = -(uintptr_t)mapping % GRANULE;
  char *start = mapping + lead;
  if (lead > 0)
    munmap(mapping, lead);
  munmap(start + length, GRANULE - lead);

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
