/* What matters in a Chrome trace from torch.profiler: its memory events, and the calls around them.
 * The file is in no order of time, so both are gathered first and joined afterwards. */
#pragma once

#include "model/wo-snapshot.h"
#include "read/json/wo-json-splitter.h"

/* Enough of a bare array to hold its first event. */
#define WO_PROFILE_FIRST_EVENT_SIZE ((gsize)16 << 10)
#define WO_PROFILE_ID_SIZE 64
#define WO_PROFILE_UNSTATED G_MININT64

/* An operator, a Python function or a `record_function` range. */
typedef struct {
  gint64 start_ns;
  gint64 end_ns;
  guint32 thread;
  WoFrameId frame;
} WoProfileCall;

/* A `[memory]` or `[OutOfMemory]` event. */
typedef struct {
  gint64 time_ns;
  gint64 bytes;           /* the block's size; negative for a free */
  gint64 address;         /* these three may be WO_PROFILE_UNSTATED */
  gint64 total_allocated; /* after the event */
  gint64 total_reserved;
  guint32 thread;
  WoStackId stack;
  gint16 device; /* -1 for the CPU */
  gint16 is_oom;
} WoProfileChange;

typedef enum {
  WO_PROFILE_OTHER,
  WO_PROFILE_OPERATOR,
  WO_PROFILE_PYTHON,
  WO_PROFILE_ANNOTATION,
} WoProfileCategory;

/* The keys of one trace event, which come in any order. */
typedef struct {
  guint64 offset;
  WoProfileCategory category;
  gint64 time_ns;
  gint64 duration_ns;
  gint64 device_type;
  gint64 device_index;
  WoProfileChange change;
  char thread[2][WO_PROFILE_ID_SIZE]; /* the process's ID and the thread's, as text */
  gsize name_size;
  char *name;
} WoProfileEvent;

typedef WO_VECTOR(WoProfileCall) WoProfileCallVector;

typedef struct {
  WoSymbols *symbols;
  WoBudget *budget;
  WoProfileCallVector calls;
  WoProfileCallVector ranges; /* `frame` is the name's string */
  WO_VECTOR(WoProfileChange) changes;
  WoInterner threads;
  WoInterner call_names;
  WoIndexVector call_frames; /* numbered like `call_names` */
  gint64 base_time_ns;
  gint64 capacities[WO_MAX_DEVICE_INDEX + 1]; /* 0 when unknown */
  gboolean has_events;
  gboolean has_all_events;
  gboolean is_cut;
} WoProfile;

void wo_profile_init(WoProfile *self, WoSymbols *symbols, WoBudget *budget);
void wo_profile_clear(WoProfile *self);
gsize wo_profile_footprint(const WoProfile *self);
gboolean wo_profile_event_is_change(const WoProfileEvent *event);
/* Keeps the event if it is a change, a call or a range. */
gboolean wo_profile_add(WoProfile *self, const WoProfileEvent *event, GError **error);
