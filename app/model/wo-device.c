#include "model/wo-device.h"

#include "base/wo-sort.h"

#include <glib/gi18n.h>

void wo_device_free(WoDevice *self)
{
  wo_vector_clear(&self->unpaired_events);
  wo_vector_clear(&self->events);
  wo_patterns_clear(&self->event_patterns);
  wo_vector_clear(&self->epoch_starts);
  wo_vector_clear(&self->epoch_times);
  wo_vector_clear(&self->final_segments);
  wo_vector_clear(&self->final_blocks);
  wo_timeline_clear(&self->allocations);
  wo_timeline_clear(&self->segments);
  wo_series_clear(&self->allocated);
  wo_series_clear(&self->reserved);
  wo_vector_clear(&self->segment_events);
  wo_vector_clear(&self->ooms);
  wo_vector_clear(&self->annotates);
  wo_vector_clear(&self->ranges);
  wo_vector_clear(&self->step_marks);
  wo_vector_clear(&self->samples);
  wo_vector_clear(&self->processes);
  for (gsize i = 0; i < self->searches.len; i++)
    wo_holder_search_clear(&self->searches.data[i]);
  wo_vector_clear(&self->searches);
  g_free(self);
}

const char *wo_device_kind_name(WoDeviceKind kind)
{
  static const char *const names[] = {"gpu", "pinned", "cpu"};
  return names[kind];
}

WoLabel wo_device_label(const WoDevice *self)
{
  WoLabel label;
  if (self->kind == WO_DEVICE_GPU)
    g_snprintf(label.text, sizeof label.text, _("GPU %d"), self->index);
  else if (self->kind == WO_DEVICE_PINNED)
    g_strlcpy(label.text, _("Pinned host memory"), sizeof label.text);
  else
    g_strlcpy(label.text, _("CPU"), sizeof label.text);
  return label;
}

WoLabel wo_pool_label(WoPool pool)
{
  WoLabel label;
  g_snprintf(label.text, sizeof label.text, "(%" G_GUINT64_FORMAT ", %" G_GUINT64_FORMAT ")",
             pool.id[0], pool.id[1]);
  return label;
}

void wo_device_list_freed(const WoDevice *self, WoIndexVector *freed)
{
  wo_vector_reserve(freed, freed->len + self->allocations.extents.len + 1);
  const WoExtentRow *allocations = self->allocations.extents.data;
  gsize count = freed->len;
  for (gsize i = 0; i < self->events.len; i++) {
    guint32 index = self->events.data[i].allocation;
    wo_prefetch_ahead(&self->events.data[i]);
    if (index == WO_NONE)
      continue;
    wo_prefetch_ahead(&allocations[index]);
    freed->data[count] = index;
    count += allocations[index].death == i + 1;
  }
  freed->len = count;
}

WoMoment wo_device_peak_moment(const WoDevice *self)
{
  return wo_series_overall(&self->allocations.total).high_at;
}

gint64 wo_device_get_event_time(const WoDevice *self, gsize number)
{
  gsize n_begun =
      wo_count_at_most(self->epoch_starts.data, self->epoch_starts.len, (guint32)number);
  return self->epoch_times.data[n_begun - 1] + self->events.data[number].time_us;
}

gint64 wo_device_time_at(const WoDevice *self, WoMoment moment)
{
  if (self->events.len == 0)
    return 0;
  return wo_device_get_event_time(self, CLAMP(moment, 1, self->events.len) - 1);
}

WoMoment wo_device_moment_at(const WoDevice *self, gint64 time_us)
{
  gsize low = 0;
  gsize high = self->events.len;
  while (low < high) {
    gsize middle = low + (high - low) / 2;
    if (wo_device_get_event_time(self, middle) <= time_us)
      low = middle + 1;
    else
      high = middle;
  }
  return (WoMoment)low;
}

const WoSample *wo_device_sample_at(const WoDevice *self, WoMoment moment)
{
  gsize low = 0;
  for (gsize high = self->samples.len; low + 1 < high;) {
    gsize middle = low + (high - low) / 2;
    if (self->samples.data[middle].moment <= moment)
      low = middle;
    else
      high = middle;
  }
  return self->samples.len > 0 ? &self->samples.data[low] : NULL;
}

guint64 wo_device_get_sampled_capacity(const WoDevice *self)
{
  const WoSample *sample = wo_device_sample_at(self, WO_NEVER);
  return sample != NULL ? (guint64)(sample->total - sample->outside) : 0;
}

gboolean wo_device_allocated_is_estimate(const WoDevice *self)
{
  if (self->is_recorded && !self->has_derived_footprints)
    return self->disagrees;
  return self->starts_mid_run || self->disagrees || self->is_cut || self->events.len == 0;
}
