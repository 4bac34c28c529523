/* One device's memory over time. Once its snapshot is finished nothing here changes, so any thread
 * may read it. */
#pragma once

#include "model/wo-holder.h"
#include "model/wo-settings.h"
#include "model/wo-timeline.h"

typedef struct WoSnapshot WoSnapshot;
typedef struct WoPairing WoPairing;

typedef enum {
  WO_DEVICE_GPU,
  WO_DEVICE_PINNED,
  WO_DEVICE_CPU,
} WoDeviceKind;

typedef struct {
  gint64 n_allocations; /* `alloc` events */
  gint64 final_requested;
  gint64 final_allocated;
  gint64 final_reserved;
  gint64 peak_requested;
  gint64 peak_allocated;
  gint64 peak_reserved;
} WoFigures;

/* The start or end of a `record_function` range. */
typedef struct {
  WoStringId name;
  gboolean is_start;
  int device;
  gint64 time_us;
} WoMark;

/* A `record_function` range. One that lacks its start or end runs to the edge of the trace. */
typedef struct {
  WoStringId name;
  guint32 depth; /* how many ranges enclose it */
  gint64 start_us;
  gint64 end_us;
  WoMoment start; /* events `start` to `end - 1` happened inside it */
  WoMoment end;
} WoRange;

/* The steps that had not ended at the mark before end here. Several do where a device was idle, or
 * its trace is thinned. */
typedef struct {
  WoMoment moment;
  guint64 n_ended; /* counted from the start of the job */
} WoStepMark;

/* What the driver said of the whole device, which holds until the next sample. */
typedef struct {
  WoMoment moment;
  gint64 outside; /* used, but not reserved by this allocator: contexts, libraries, other jobs */
  gint64 total;
} WoSample;

/* A process on the device, with all that it uses there, as NVML listed it at the recording's end.
 */
typedef struct {
  gint64 pid; /* in a container, this may be the host's */
  gint64 bytes;
} WoGpuProcess;

/* An event as a device stores it. wo_device_get_event() gives the whole. */
typedef struct {
  guint32 pattern;
  guint32 time_us;    /* after its epoch */
  guint32 allocation; /* the one that it is about, or WO_NONE */
} WoEventRow;

/* An event's pattern has its action as flags, and this if address and size are its allocation's. */
#define WO_EVENT_LIKE_ALLOCATION 16

typedef struct {
  WoDeviceKind kind;
  int index; /* -1 for pinned host memory */
  const WoSymbols *symbols;
  const WoSettings *settings;
  const WoSnapshot *snapshot;

  /* What a reader appends. */
  WoEventVector unpaired_events; /* or it adds them to the device's WoPairing */
  WO_VECTOR(WoSegment) final_segments;
  WoBlockVector final_blocks;
  gboolean is_cut;      /* the file ends before the trace or the final state does */
  gboolean is_profiled; /* sizes are footprints, and segments only stand for the reserved total */

  /* What only a recording has. */
  gboolean is_recorded;
  gboolean is_uncached; /* there are no segment events: each allocation is its own segment */
  /* Before this moment only what is alive at a few moments is kept, the peaks among them. */
  WoMoment thinned_until;
  WO_VECTOR(WoStepMark) step_marks;
  guint64 first_step; /* how many steps had ended when the recording began */
  WO_VECTOR(WoSample) samples;
  WO_VECTOR(WoGpuProcess) processes;
  gboolean is_integrated;             /* it shares the host's memory */
  guint64 n_missing_ooms;             /* those whose events were thinned away or lost */
  WO_VECTOR(WoHolderSearch) searches; /* oldest first */

  /* What wo_snapshot_finish() derives from that. */
  WoPairing *pairing; /* NULL once it is finished */
  WO_VECTOR(WoEventRow) events;
  WoPatterns event_patterns;
  WoIndexVector epoch_starts;    /* each epoch's first event */
  WO_VECTOR(gint64) epoch_times; /* what the times of its events count from */
  WoTimeline allocations;        /* its total is the requested bytes */
  WoTimeline segments; /* an expandable segment is one extent per range mapped or unmapped */
  WoSeries allocated;
  WoSeries reserved;
  WoIndexVector segment_events; /* event numbers */
  WoIndexVector ooms;           /* event numbers */
  WoIndexVector annotates;      /* event numbers */
  WO_VECTOR(WoRange) ranges;    /* by start; only those that overlap the trace */
  WoFigures figures;
  guint32 n_older;         /* the first so many allocations were made before the trace */
  guint32 n_survived_ooms; /* real work followed the first so many OOMs */
  /* All allocations, or those before the OOM that ended the job. */
  guint32 n_before_clean_up;
  gboolean has_times;
  gboolean has_stacks;
  gboolean has_private_pools;
  gboolean has_categories;
  gboolean has_facts; /* its allocations were described by the recorder */
  gboolean has_derived_footprints;
  gboolean has_exact_blocks;      /* none is rounded up, and no free is ever pending */
  gboolean frees_have_own_stacks; /* else a free event repeats the allocation's stack */
  gboolean lacks_completions;     /* frees are recorded, but `free_completed` is not */
  gboolean starts_mid_run;
  gboolean disagrees; /* the trace does not lead to the final state */
} WoDevice;

void wo_device_free(WoDevice *self);

/* "gpu", "pinned" or "cpu". */
const char *wo_device_kind_name(WoDeviceKind kind);
/* "GPU 0", for people. */
WoLabel wo_device_label(const WoDevice *self);
/* "(0, 1)" */
WoLabel wo_pool_label(WoPool pool);

static inline WoMoment wo_device_last_moment(const WoDevice *self)
{
  return (WoMoment)self->events.len;
}

G_ALWAYS_INLINE static inline WoExtent wo_device_get_allocation(const WoDevice *self, gsize index)
{
  return wo_timeline_get(&self->allocations, index);
}

G_ALWAYS_INLINE static inline WoExtent wo_device_get_segment(const WoDevice *self, gsize index)
{
  return wo_timeline_get(&self->segments, index);
}

gint64 wo_device_get_event_time(const WoDevice *self, gsize number) G_GNUC_PURE;

/* Inlined, it reads only the fields that the caller uses. */
G_ALWAYS_INLINE static inline WoEvent wo_device_get_event(const WoDevice *self, gsize number)
{
  const WoEventRow *row = &self->events.data[number];
  const WoPattern *pattern = &self->event_patterns.list.data[row->pattern];
  gboolean is_like = (pattern->flags & WO_EVENT_LIKE_ALLOCATION) != 0;
  return (WoEvent){
      .address =
          is_like ? wo_device_get_allocation(self, row->allocation).address : pattern->address,
      .size = is_like ? wo_device_get_allocation(self, row->allocation).size : pattern->size,
      .time_us = wo_device_get_event_time(self, number),
      .stack = pattern->stack,
      .context = pattern->context,
      .action = pattern->flags % WO_EVENT_LIKE_ALLOCATION,
  };
}

/* An `oom` event without a size stands for a failure outside the allocator, as in NCCL. */
static inline gboolean wo_event_is_failed_request(const WoEvent *event)
{
  return event->action == WO_ACTION_OOM && event->size > 0;
}

static inline gboolean wo_device_has_failed_request_at(const WoDevice *self, gsize number)
{
  WoEvent event = wo_device_get_event(self, number);
  return wo_event_is_failed_request(&event);
}

/* Also those that have no event left. */
static inline guint64 wo_device_count_ooms(const WoDevice *self)
{
  return self->ooms.len + self->n_missing_ooms;
}

/* A recording follows pinned memory only as it is taken and given back, so its blocks include the
 * cached ones. That says nothing of roles or leaks. */
static inline gboolean wo_device_is_pinned_cache(const WoDevice *self)
{
  return self->kind == WO_DEVICE_PINNED && self->is_recorded;
}

static inline gboolean wo_device_ends_in_oom(const WoDevice *self)
{
  return self->n_survived_ooms < self->ooms.len;
}

/* Appends the allocations that are freed, in that order. */
void wo_device_list_freed(const WoDevice *self, WoIndexVector *freed);
/* The first moment with the most requested bytes. */
WoMoment wo_device_peak_moment(const WoDevice *self);
/* The time of the event that led to the moment; for moment 0, of the first event. */
gint64 wo_device_time_at(const WoDevice *self, WoMoment moment);
/* The moment after all events at or before that time. */
WoMoment wo_device_moment_at(const WoDevice *self, gint64 time_us);
/* Whether footprints, and so allocated bytes, may differ from the allocator's own figures. */
gboolean wo_device_allocated_is_estimate(const WoDevice *self);

/* The sample in force at the moment, or the first; NULL if there is none. */
const WoSample *wo_device_sample_at(const WoDevice *self, WoMoment moment);
/* What the allocator could have had at the last sample; 0 if there is none. */
guint64 wo_device_get_sampled_capacity(const WoDevice *self);
