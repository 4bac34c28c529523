/* The allocator model's blocks, and ordered sets of them. A set is a treap threaded through the
 * spans themselves, since a replay changes one several times for each event. */
#pragma once

#include <glib.h>

typedef enum {
  WO_SPAN_FREE,
  WO_SPAN_TAKEN, /* allocated, or waiting for another stream */
  WO_SPAN_UNMAPPED,
} WoSpanState;

typedef struct WoSpan WoSpan;

struct WoSpan {
  /* A set is ordered by key, serial, address and priority. */
  gint64 key;
  guint32 serial;   /* of its segment, where ties go by age; else 0 */
  guint32 priority; /* unique, so that even the spans of a broken trace have an order */
  guint64 address;
  WoSpan *lower;
  WoSpan *higher;

  guint32 arena;
  gint64 size;
  WoSpan *prev; /* the neighbours in its segment */
  WoSpan *next;
  guint64 page_origin; /* in an expandable segment: the address of some page before it */
  guint32 idle_at;     /* 1 + its place among the spans that could be released, or 0 */
  guint8 state;
  guint8 is_expandable;
  guint8 is_unsorted;
};

/* New members are sorted in only at the next search: in a burst of frees, most merge before that.
 * All zeros is an empty set. */
typedef struct {
  WoSpan *root;
  WoSpan *unsorted; /* a list, in which `higher` is the next and `lower` the one before */
} WoSpanSet;

/* A member's key and address must not change. */
void wo_span_set_add(WoSpanSet *self, WoSpan *span);
void wo_span_set_remove(WoSpanSet *self, WoSpan *span);
/* These return NULL when there is none. */
WoSpan *wo_span_set_first_from(WoSpanSet *self, gint64 key);
WoSpan *wo_span_set_after(WoSpanSet *self, const WoSpan *span);
WoSpan *wo_span_set_last(WoSpanSet *self);

static inline gboolean wo_span_precedes(const WoSpan *a, const WoSpan *b)
{
  if (a->key != b->key)
    return a->key < b->key;
  if (a->serial != b->serial)
    return a->serial < b->serial;
  return a->address != b->address ? a->address < b->address : a->priority < b->priority;
}
