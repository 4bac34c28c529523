#include "diagnose/wo-outside-memory.h"

#include "model/wo-snapshot.h"

/* Libraries load kernels and make handles in the first steps, which is less than this. */
#define MIN_BYTES (1024 * WO_MIB)
#define MIN_RISES 5
#define HELD_DIVISOR 3

/* A neighbour that starts takes its memory at once, which is no steady growth. */
static gint64 measure_growth(const WoDevice *device)
{
  const WoSample *samples = device->samples.data;
  gint64 growth = samples[device->samples.len - 1].outside - samples[0].outside;
  guint n_rises = 0;
  for (gsize i = 1; i < device->samples.len; i++) {
    gint64 change = samples[i].outside - samples[i - 1].outside;
    if (change > growth / 2 || change < -growth / 4)
      return 0;
    n_rises += change > 0;
  }
  return n_rises >= MIN_RISES && growth >= MIN_BYTES ? growth : 0;
}

/* In a container NVML may give the host's ids. Only a process that has all of the reserve can then
 * be the job. */
static const WoGpuProcess *find_own_process(const WoDevice *device)
{
  const WoGpuProcess *candidate = NULL;
  guint n_candidates = 0;
  for (gsize i = 0; i < device->processes.len; i++) {
    const WoGpuProcess *process = &device->processes.data[i];
    if (process->bytes < device->figures.final_reserved)
      continue;
    if ((guint64)process->pid == device->snapshot->recording.pid)
      return process;
    candidate = process;
    n_candidates++;
  }
  return n_candidates == 1 ? candidate : NULL;
}

/* Of growth, the figures at the end can only clear a side that has too little to account for it. */
static void name_owner(WoFinding *finding, const WoDevice *device)
{
  const WoGpuProcess *own = find_own_process(device);
  if (own == NULL)
    return;
  const WoGpuProcess *largest = NULL;
  gint64 others = 0;
  for (gsize i = 0; i < device->processes.len; i++) {
    const WoGpuProcess *process = &device->processes.data[i];
    if (process == own)
      continue;
    others += process->bytes;
    if (largest == NULL || process->bytes > largest->bytes)
      largest = process;
  }
  gint64 own_outside = own->bytes - device->figures.final_reserved;
  gboolean may_be_own = 2 * own_outside >= finding->bytes;
  gboolean may_be_others = 2 * others >= finding->bytes;
  if (may_be_own == may_be_others)
    return;
  finding->owner = may_be_own ? WO_OWNER_THIS_PROCESS : WO_OWNER_OTHER_PROCESS;
  finding->neighbour = may_be_others ? largest : NULL;
  if (finding->kind == WO_FINDING_OUTSIDE_HOLDS)
    finding->bytes = may_be_own ? own_outside : others;
}

void wo_findings_add_outside(WoFindings *self)
{
  const WoDevice *device = self->analysis->device;
  const WoSample *sample = wo_device_sample_at(device, self->moment);
  if (sample == NULL)
    return;
  WoFinding growth = {WO_FINDING_OUTSIDE_GROWS, measure_growth(device)};
  name_owner(&growth, device);
  /* Where the GPU shares the host's memory, merely reading files makes it seem to fill. */
  if (growth.bytes > 0 && (!device->is_integrated || growth.owner != WO_OWNER_UNKNOWN)) {
    wo_vector_push(&self->all, growth);
    return;
  }
  if (self->oom == NULL || self->oom->is_limited)
    return;
  WoFinding held = {WO_FINDING_OUTSIDE_HOLDS, sample->total - wo_oom_capacity(self->oom)};
  if (held.bytes < MIN_BYTES || held.bytes < sample->total / HELD_DIVISOR)
    return;
  name_owner(&held, device);
  if (held.owner == WO_OWNER_UNKNOWN && device->is_integrated)
    held.owner = WO_OWNER_HOST;
  wo_vector_push(&self->all, held);
}
