#include "predict/wo-allocator-block.h"

static void add_to_tree(WoSpan **link, WoSpan *span)
{
  while (*link != NULL && (*link)->priority > span->priority)
    link = wo_span_precedes(span, *link) ? &(*link)->lower : &(*link)->higher;

  WoSpan *rest = *link;
  WoSpan **lower = &span->lower;
  WoSpan **higher = &span->higher;
  *link = span;
  while (rest != NULL) {
    if (wo_span_precedes(rest, span)) {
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

static void remove_from_tree(WoSpan **link, WoSpan *span)
{
  while (*link != span)
    link = wo_span_precedes(span, *link) ? &(*link)->lower : &(*link)->higher;

  WoSpan *lower = span->lower;
  WoSpan *higher = span->higher;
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

void wo_span_set_add(WoSpanSet *self, WoSpan *span)
{
  span->is_unsorted = TRUE;
  span->lower = NULL;
  span->higher = self->unsorted;
  if (self->unsorted != NULL)
    self->unsorted->lower = span;
  self->unsorted = span;
}

void wo_span_set_remove(WoSpanSet *self, WoSpan *span)
{
  if (!span->is_unsorted) {
    remove_from_tree(&self->root, span);
    return;
  }
  *(span->lower != NULL ? &span->lower->higher : &self->unsorted) = span->higher;
  if (span->higher != NULL)
    span->higher->lower = span->lower;
}

static WoSpan *sorted_root(WoSpanSet *self)
{
  while (self->unsorted != NULL) {
    WoSpan *span = self->unsorted;
    self->unsorted = span->higher;
    span->is_unsorted = FALSE;
    add_to_tree(&self->root, span);
  }
  return self->root;
}

WoSpan *wo_span_set_first_from(WoSpanSet *self, gint64 key)
{
  WoSpan *node = sorted_root(self);
  WoSpan *found = NULL;
  while (node != NULL) {
    found = node->key >= key ? node : found;
    node = node->key >= key ? node->lower : node->higher;
  }
  return found;
}

WoSpan *wo_span_set_after(WoSpanSet *self, const WoSpan *span)
{
  WoSpan *node = sorted_root(self);
  WoSpan *found = NULL;
  while (node != NULL) {
    if (wo_span_precedes(span, node)) {
      found = node;
      node = node->lower;
    } else {
      node = node->higher;
    }
  }
  return found;
}

WoSpan *wo_span_set_last(WoSpanSet *self)
{
  WoSpan *node = sorted_root(self);
  while (node != NULL && node->higher != NULL)
    node = node->higher;
  return node;
}
