/* Which OOMs the job survived. Allocating again proves little, since a dying job cleans up: it logs
 * a last figure, or moves its model to the CPU. */
#include "base/wo-sort.h"
#include "base/wo-text.h"
#include "model/wo-derive.h"

/* Work makes at least this part of what had failed, or of the job's peak if that is less. */
#define WORK_DIVISOR 32
#define MIN_WORK_BYTES WO_MIB

static gint64 least_work_after(const WoDevice *device, guint32 event)
{
  gint64 request = wo_device_get_event(device, event).size;
  gint64 share = MIN(request, device->figures.peak_allocated) / WORK_DIVISOR;
  return CLAMP(request, 1, MAX(share, MIN_WORK_BYTES));
}

static gboolean ends_step_after(const WoDevice *device, guint32 event)
{
  return device->step_marks.len > 1 && wo_vector_last(&device->step_marks)->moment > event + 1;
}

static gboolean died_of_last_oom(const WoDevice *device, const WoRecordingInfo *recording)
{
  return device->kind == WO_DEVICE_GPU && recording->job_end.is_oom &&
         recording->job_end.gpu == device->index && !recording->is_cut &&
         (recording->n_lost == 0 || device->n_missing_ooms == 0 || recording->last_oom_lacks_state);
}

static gsize count_survived(const WoDevice *device, const WoRecordingInfo *recording)
{
  const WoTimeline *allocations = &device->allocations;
  gsize count = device->ooms.len;
  if (count > 0 && died_of_last_oom(device, recording))
    count--;

  gsize first_after = allocations->extents.len;
  gint64 bytes_after = 0;
  for (; count > 0; count--) {
    guint32 event = device->ooms.data[count - 1];
    for (; first_after > 0 && allocations->extents.data[first_after - 1].birth > event;
         first_after--)
      bytes_after += wo_timeline_get(allocations, first_after - 1).footprint;
    if (bytes_after >= least_work_after(device, event) || ends_step_after(device, event))
      break;
  }
  return count;
}

void wo_derive_ooms(WoDevice *device, const WoRecordingInfo *recording, WoMoment cell_start)
{
  gsize n_survived = count_survived(device, recording);
  gsize n_earlier =
      cell_start > 0 ? wo_count_at_most(device->ooms.data, device->ooms.len, cell_start - 1) : 0;
  device->n_survived_ooms = (guint32)MAX(n_survived, n_earlier);
  device->n_before_clean_up = (guint32)device->allocations.extents.len;
  if (wo_device_ends_in_oom(device))
    device->n_before_clean_up =
        wo_timeline_count_born(&device->allocations, *wo_vector_last(&device->ooms));
}
