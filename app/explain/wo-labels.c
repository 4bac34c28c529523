#include "explain/wo-labels.h"

#include <glib/gi18n.h>

char *wo_describe_stream(guint64 stream)
{
  if (stream == 0)
    return g_strdup(_("Default stream"));
  return g_strdup_printf(_("Stream %s"), wo_format_address(stream).text);
}

char *wo_describe_pool(WoPool pool)
{
  if (!wo_pool_is_private(pool))
    return g_strdup(_("Default pool"));
  return g_strdup_printf(_("Private pool %s"), wo_pool_label(pool).text);
}

char *wo_describe_moment(const WoDevice *device, WoMoment moment)
{
  if (device->events.len == 0)
    return g_strdup(_("Final state"));
  if (moment == 0)
    return g_strdup(_("Before the first event"));
  return g_strdup_printf(_("Event %s"), wo_format_count(moment - 1).text);
}

char *wo_describe_totals(const WoDevice *device, WoMoment moment)
{
  return g_strdup_printf(_("%s requested, %s reserved"),
                         wo_format_bytes(wo_series_at(&device->allocations.total, moment)).text,
                         wo_format_bytes(wo_series_at(&device->reserved, moment)).text);
}

char *wo_describe_oom(const WoEvent *event)
{
  if (!wo_event_is_failed_request(event))
    return g_strdup(_("Out of memory in CUDA or a library"));
  return g_strdup_printf(_("Out of memory asking for %s"), wo_format_bytes(event->size).text);
}

char *wo_describe_lifetime(const WoDevice *device, const WoExtent *extent)
{
  WoLabel first = wo_format_count((gint64)extent->birth - 1);
  WoLabel last = wo_format_count((gint64)extent->death - 1);
  if (device->events.len == 0)
    return g_strdup(_("There when the snapshot was taken"));
  if (extent->birth == 0 && extent->death == WO_NEVER)
    return g_strdup(_("Older than the trace, and never freed"));
  if (extent->birth == 0)
    return g_strdup_printf(_("Older than the trace, until event %s"), last.text);
  if (extent->death == WO_NEVER)
    return g_strdup_printf(_("From event %s, and never freed"), first.text);
  if (!device->has_times)
    return g_strdup_printf(_("From event %s to %s"), first.text, last.text);

  gint64 duration =
      wo_device_time_at(device, extent->death) - wo_device_time_at(device, extent->birth);
  return g_strdup_printf(_("From event %s to %s, for %s"), first.text, last.text,
                         wo_format_duration(duration).text);
}

char *wo_describe_allocation(const WoSites *sites, guint32 allocation)
{
  const WoExtent *extent = &sites->device->allocations.extents.data[allocation];
  g_autofree char *lifetime = wo_describe_lifetime(sites->device, extent);
  return g_strdup_printf(_("%s at %s\n%s\n%s"), wo_format_bytes(extent->size).text,
                         wo_format_address(extent->address).text,
                         sites->sites.data[sites->of_allocation[allocation]].label, lifetime);
}

static gint64 bytes_in_use(const WoDevice *device, const WoExtent *segment, WoMoment moment)
{
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(&device->allocations, moment, moment, &alive);

  /* A block can straddle two mapped ranges of an expandable segment. */
  gint64 in_use = 0;
  for (gsize i = 0; i < alive.len; i++) {
    const WoExtent *block = &device->allocations.extents.data[alive.data[i]];
    guint64 start = MAX(block->address, segment->address);
    guint64 end =
        MIN(block->address + (guint64)block->footprint, segment->address + (guint64)segment->size);
    in_use = MIN(in_use + (end > start ? (gint64)(end - start) : 0), segment->size);
  }
  return in_use;
}

char *wo_describe_segment(const WoSites *sites, guint32 segment, WoMoment moment)
{
  const WoExtent *extent = &sites->device->segments.extents.data[segment];
  g_autofree char *lifetime = wo_describe_lifetime(sites->device, extent);
  return g_strdup_printf(_("%s reserved at %s, %s of it in use\nFirst needed by %s\n%s"),
                         wo_format_bytes(extent->size).text,
                         wo_format_address(extent->address).text,
                         wo_format_bytes(bytes_in_use(sites->device, extent, moment)).text,
                         sites->sites.data[sites->of_segment[segment]].label, lifetime);
}
