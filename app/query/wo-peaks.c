#include "query/wo-peaks.h"

#include "base/wo-sort.h"

typedef struct {
  WoAttributeKeys keys;
  gint64 *live; /* these two by key */
  WoPeak *peaks;
  gint64 total;
} Sweep;

static void change(Sweep *self, guint32 allocation, gint64 bytes, WoMoment moment)
{
  guint32 key = wo_attribute_key_of(&self->keys, allocation);
  self->live[key] += bytes;
  self->total += bytes;
  gboolean is_by_phase = self->keys.attribute == WO_BY_PHASE;
  gint64 level = is_by_phase ? self->total : self->live[key];
  /* An older block was made before the trace, which does not show that phase running. */
  gboolean counts = bytes > 0 && !(is_by_phase && moment == 0);
  if (counts && level > self->peaks[key].bytes)
    self->peaks[key] = (WoPeak){key, level, moment};
}

static void sweep(Sweep *self, const WoDevice *device)
{
  const WoTimeline *extents = &device->allocations;
  for (guint32 i = 0; i < device->n_older; i++)
    change(self, i, wo_timeline_get(extents, i).size, 0);
  for (WoMoment moment = 1; moment <= wo_device_last_moment(device); moment++) {
    guint32 index = device->events.data[moment - 1].allocation;
    if (index != WO_NONE && wo_timeline_get(extents, index).birth == moment)
      change(self, index, wo_timeline_get(extents, index).size, moment);
    else if (index != WO_NONE && wo_timeline_get(extents, index).death == moment)
      change(self, index, -wo_timeline_get(extents, index).size, moment);
  }
}

static int compare_highest_first(gconstpointer a, gconstpointer b, gpointer unused)
{
  return WO_COMPARE(((const WoPeak *)b)->bytes, ((const WoPeak *)a)->bytes);
}

void wo_peaks_find(const WoFacts *facts, WoAttributeId attribute, WoPeakVector *peaks)
{
  g_auto(WoAttributeKeys) keys;
  wo_attribute_keys_init(&keys, facts, attribute);
  g_autofree gint64 *live = g_new0(gint64, keys.n_keys);
  g_autofree WoPeak *by_key = g_new0(WoPeak, keys.n_keys);
  sweep(&(Sweep){keys, live, by_key}, facts->sites->device);
  for (guint32 key = 0; key < keys.n_keys; key++) {
    if (by_key[key].bytes > 0 && !wo_attribute_key_is_unknown(facts, attribute, key))
      wo_vector_push(peaks, by_key[key]);
  }
  g_qsort_with_data(peaks->data, (int)peaks->len, sizeof(WoPeak), compare_highest_first, NULL);
}
