#include "predict/wo-allocator-block.h"

static void add_to_tree(WoAllocatorBlock **link, WoAllocatorBlock *block)
{
  while (*link != NULL && (*link)->priority > block->priority)
    link = wo_allocator_block_precedes(block, *link) ? &(*link)->lower : &(*link)->higher;

  WoAllocatorBlock *rest = *link;
  WoAllocatorBlock **lower = &block->lower;
  WoAllocatorBlock **higher = &block->higher;
  *link = block;
  while (rest != NULL) {
    if (wo_allocator_block_precedes(rest, block)) {
      *lower = rest;
      lower = &rest->higher;
      rest = rest->higher;
    } else {
      *higher = rest;
      higher = &rest->lower;
      rest = rest->lower;
    }
  }
  *lower = NULL;
  *higher = NULL;
}

static void remove_from_tree(WoAllocatorBlock **link, WoAllocatorBlock *block)
{
  while (*link != block)
    link = wo_allocator_block_precedes(block, *link) ? &(*link)->lower : &(*link)->higher;

  WoAllocatorBlock *lower = block->lower;
  WoAllocatorBlock *higher = block->higher;
  while (lower != NULL && higher != NULL) {
    if (lower->priority > higher->priority) {
      *link = lower;
      link = &lower->higher;
      lower = lower->higher;
    } else {
      *link = higher;
      link = &higher->lower;
      higher = higher->lower;
    }
  }
  *link = lower != NULL ? lower : higher;
}

void wo_block_set_add(WoBlockSet *self, WoAllocatorBlock *block)
{
  block->is_unsorted = TRUE;
  block->lower = NULL;
  block->higher = self->unsorted;
  if (self->unsorted != NULL)
    self->unsorted->lower = block;
  self->unsorted = block;
}

void wo_block_set_remove(WoBlockSet *self, WoAllocatorBlock *block)
{
  if (!block->is_unsorted) {
    remove_from_tree(&self->root, block);
    return;
  }
  *(block->lower != NULL ? &block->lower->higher : &self->unsorted) = block->higher;
  if (block->higher != NULL)
    block->higher->lower = block->lower;
}

static WoAllocatorBlock *sorted_root(WoBlockSet *self)
{
  while (self->unsorted != NULL) {
    WoAllocatorBlock *block = self->unsorted;
    self->unsorted = block->higher;
    block->is_unsorted = FALSE;
    add_to_tree(&self->root, block);
  }
  return self->root;
}

WoAllocatorBlock *wo_block_set_first_from(WoBlockSet *self, gint64 key)
{
  WoAllocatorBlock *node = sorted_root(self);
  WoAllocatorBlock *found = NULL;
  while (node != NULL) {
    found = node->key >= key ? node : found;
    node = node->key >= key ? node->lower : node->higher;
  }
  return found;
}

WoAllocatorBlock *wo_block_set_after(WoBlockSet *self, const WoAllocatorBlock *block)
{
  WoAllocatorBlock *node = sorted_root(self);
  WoAllocatorBlock *found = NULL;
  while (node != NULL) {
    if (wo_allocator_block_precedes(block, node)) {
      found = node;
      node = node->lower;
    } else {
      node = node->higher;
    }
  }
  return found;
}

WoAllocatorBlock *wo_block_set_last(WoBlockSet *self)
{
  WoAllocatorBlock *node = sorted_root(self);
  while (node != NULL && node->higher != NULL)
    node = node->higher;
  return node;
}
