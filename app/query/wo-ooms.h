/* Where a device's memory was at each out-of-memory event. */
#pragma once

#include "model/wo-device.h"

/* `allocated`, `pending`, `cached` and `pool_free` add up to `reserved`. */
typedef struct {
  guint32 event;
  gboolean was_survived; /* real work followed */
  gint64 request;        /* 0 if it was not made of PyTorch's allocator */
  gint64 device_free;
  gint64 reserved;
  gint64 allocated;
  gint64 pending;   /* freed, but waiting for another stream */
  gint64 cached;    /* free, outside private pools */
  gint64 pool_free; /* free, inside them */
  /* The device had room, so a limit refused the request: set_per_process_memory_fraction(). A
   * snapshot does not state it, but it is at least the most that was ever reserved. */
  gboolean is_limited;
  gint64 most_reserved;
} WoOom;

typedef WO_VECTOR(WoOom) WoOomVector;

/* Fills the vector, in the order of the device's `ooms`. */
void wo_ooms_measure(WoOomVector *ooms, const WoDevice *device);
/* The one that ended the job, else the first; WO_NONE without any. */
guint32 wo_ooms_choose_main(const WoOomVector *ooms);

/* All that the process could have had at that moment; under a limit, a lower bound. */
static inline gint64 wo_oom_capacity(const WoOom *self)
{
  return self->is_limited ? self->most_reserved : self->reserved + self->device_free;
}

static inline gboolean wo_oom_reserve_is_mostly_used(const WoOom *self)
{
  return 4 * self->allocated >= 3 * self->reserved;
}

/* Whether empty_cache() would have made a difference to someone who asked the driver. */
static inline gboolean wo_oom_cache_is_in_the_way(const WoOom *self)
{
  return 10 * self->cached >= self->reserved && self->cached > self->device_free;
}

/* The index of the first OOM that happens after the moment. */
gsize wo_ooms_first_from(const WoDevice *device, WoMoment moment);
