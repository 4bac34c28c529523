/* What a snapshot states outright: its events and its final segments and blocks. */
#pragma once

#include "model/wo-symbols.h"

/* A moment is a count of events: moment 0 is the state before the trace, and event e leads to
 * moment e + 1. People are shown event numbers; the model works in moments. */
typedef guint32 WoMoment;
#define WO_NEVER G_MAXUINT32

typedef struct {
  WoMoment first;
  WoMoment last;
} WoMomentRange;

/* Sizes and their sums stay below this, so that a sum times a colour channel fits 64 bits. */
#define WO_MAX_BYTES ((gint64)1 << 55)

typedef enum {
  WO_ACTION_ALLOC,
  WO_ACTION_FREE_REQUESTED,
  WO_ACTION_FREE_COMPLETED,
  WO_ACTION_FREE, /* both free events in one */
  WO_ACTION_SEGMENT_ALLOC,
  WO_ACTION_SEGMENT_FREE,
  WO_ACTION_SEGMENT_MAP,
  WO_ACTION_SEGMENT_UNMAP,
  WO_ACTION_OOM,
  WO_ACTION_SNAPSHOT,
  WO_ACTION_ANNOTATE,
  WO_ACTION_UNKNOWN, /* the context has its name */
} WoAction;

typedef struct {
  guint64 address; /* of an OOM: the device's free bytes */
  gint64 size;
  gint64 time_us; /* Unix time, never less than the event before; 0 in a trace without times */
  WoStackId stack;
  WoContextId context : 28;
  guint32 action : 4;
} WoEvent;

typedef WO_VECTOR(WoEvent) WoEventVector;

typedef enum {
  WO_BLOCK_INACTIVE,
  WO_BLOCK_ALLOCATED,
  WO_BLOCK_PENDING_FREE,
} WoBlockState;

typedef struct {
  guint64 address;
  gint64 size;
  gint64 requested;
  WoStackId stack;
  WoContextId context : 28;
  guint32 state : 2;
  guint32 has_address : 1; /* whether the file stated it; `address` is right either way */
} WoBlock;

typedef WO_VECTOR(WoBlock) WoBlockVector;

/* The range of addresses that an expandable segment is a mapped part of. All zeros where the file
 * does not state it. */
typedef struct {
  guint64 base;
  gint64 size;
  gint64 page_size;
  gint64 handle_type; /* how its pages can be shared between processes */
} WoReservation;

typedef struct {
  guint64 address;
  gint64 size;
  WoStackId stack;
  WoContextId context;
  gsize first_block;
  gsize n_blocks;
  gboolean is_small;
  gboolean is_expandable;
  WoReservation reservation;
} WoSegment;

/* PyTorch's names. */
const char *wo_block_state_name(WoBlockState state);
const char *wo_action_name(WoAction action);
const char *wo_event_action_name(const WoEvent *event, const WoSymbols *symbols);

/* +1 for an action that adds reserved memory, -1 for one that gives it back, else 0. */
static inline int wo_action_reserve_sign(WoAction action)
{
  return (action == WO_ACTION_SEGMENT_ALLOC || action == WO_ACTION_SEGMENT_MAP) -
         (action == WO_ACTION_SEGMENT_FREE || action == WO_ACTION_SEGMENT_UNMAP);
}
