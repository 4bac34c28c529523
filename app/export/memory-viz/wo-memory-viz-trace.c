/* The lines are pseudocode, and are not translated. Allocation 7 is t7 and segment 3 is seg3. */
#include "export/memory-viz/wo-memory-viz.h"

#include "base/wo-ordered-map.h"

#define PIECE_SIZE (64 * WO_KIB)

typedef struct {
  const WoDevice *device;
  GString *text;
  WoOrderedMap segment_ends; /* of those born so far; dead ones go when a search meets them */
  guint32 n_segments_seen;
} Tracer;

/* The segment that holds the address at that moment, or WO_NONE. Moments must not decrease. */
static guint32 find_segment(Tracer *self, guint64 address, WoMoment moment)
{
  const WoTimeline *segments = &self->device->segments;
  for (; self->n_segments_seen < segments->extents.len; self->n_segments_seen++) {
    WoExtent segment = wo_timeline_get(segments, self->n_segments_seen);
    if (segment.birth > moment)
      break;
    wo_ordered_map_put(&self->segment_ends, segment.address + (guint64)segment.size - 1,
                       self->n_segments_seen);
  }

  WoOrderedEntry found;
  while (wo_ordered_map_ceiling(&self->segment_ends, address, &found)) {
    if (wo_timeline_get(segments, found.index).death > moment)
      return wo_extent_holds(wo_timeline_get(segments, found.index), address) ? found.index
                                                                              : WO_NONE;
    wo_ordered_map_remove(&self->segment_ends, found.key);
  }
  return WO_NONE;
}

static WoLabel name_or_address(const char *prefix, guint32 index, guint64 address)
{
  WoLabel label = wo_format_address(address);
  if (index != WO_NONE)
    g_snprintf(label.text, sizeof label.text, "%s%u", prefix, index);
  return label;
}

static void append_alloc(Tracer *self, const WoEvent *event, WoMoment moment, const char *name)
{
  guint32 segment = find_segment(self, event->address, moment);
  guint64 base = segment != WO_NONE ? wo_device_get_segment(self->device, segment).address : 0;
  g_string_append_printf(self->text, "%s = %s[%" G_GUINT64_FORMAT ":%s]\n", name,
                         segment != WO_NONE ? name_or_address("seg", segment, 0).text : "memory",
                         event->address - base, wo_memory_viz_size(event->size).text);
}

static void append_segment_event(Tracer *self, const WoEvent *event, WoMoment moment)
{
  gboolean grows = wo_action_reserve_sign(event->action) > 0;
  guint32 segment = find_segment(self, event->address, grows ? moment : moment - 1);
  WoLabel name = name_or_address("seg", segment, event->address);
  WoLabel size = wo_memory_viz_size(event->size);
  if (grows)
    g_string_append_printf(self->text, "%s = %s(%" G_GUINT64_FORMAT ", %s)\n", name.text,
                           event->action == WO_ACTION_SEGMENT_MAP ? "cuMemMap" : "cudaMalloc",
                           event->address, size.text);
  else
    g_string_append_printf(self->text, "%s(%s) # %s\n",
                           event->action == WO_ACTION_SEGMENT_UNMAP ? "cuMemUnmap" : "cudaFree",
                           name.text, size.text);
}

static void append_other_event(Tracer *self, const WoEvent *event, const char *name)
{
  WoLabel size = wo_memory_viz_size(event->size);
  if (event->action == WO_ACTION_FREE_REQUESTED || event->action == WO_ACTION_FREE) {
    g_string_append_printf(self->text, "del %s # %s\n", name, size.text);
  } else if (event->action == WO_ACTION_FREE_COMPLETED) {
    g_string_append_printf(self->text, "# %s is reusable: %s\n", name, size.text);
  } else if (event->action == WO_ACTION_OOM) {
    g_string_append_printf(self->text, "raise OutOfMemoryError # asked for %s with %s free\n",
                           size.text, wo_memory_viz_size((gint64)event->address).text);
  } else if (event->action == WO_ACTION_ANNOTATE) {
    const WoSymbols *symbols = self->device->symbols;
    WoStringId note = wo_symbols_context(symbols, event->context)->user_metadata;
    g_autofree char *printable = wo_text_printable(wo_symbols_text(symbols, note));
    g_string_append_printf(self->text, "# annotate %s: %s\n", name, printable);
  } else {
    g_autofree char *action = wo_text_printable(wo_event_action_name(event, self->device->symbols));
    g_string_append_printf(self->text, "# %s: %s\n", action, size.text);
  }
}

static void append_event(Tracer *self, guint32 index)
{
  WoEvent event = wo_device_get_event(self->device, index);
  WoLabel name = name_or_address("t", self->device->events.data[index].allocation, event.address);
  if (event.action == WO_ACTION_ALLOC)
    append_alloc(self, &event, index + 1, name.text);
  else if (wo_action_reserve_sign(event.action) != 0)
    append_segment_event(self, &event, index + 1);
  else
    append_other_event(self, &event, name.text);
}

static gboolean trace_device(const WoDevice *device, WoTextSink sink)
{
  g_autoptr(GString) text = g_string_new(NULL);
  g_string_append_printf(text, "# Device %d\n%" G_GSIZE_FORMAT " entries\n", MAX(device->index, 0),
                         device->events.len);
  Tracer tracer = {device, text};
  gboolean is_wanted = TRUE;
  for (guint32 i = 0; is_wanted && i < device->events.len; i++) {
    append_event(&tracer, i);
    if (text->len >= PIECE_SIZE) {
      is_wanted = sink(text->str);
      g_string_truncate(text, 0);
    }
  }
  wo_ordered_map_clear(&tracer.segment_ends);
  g_string_append_printf(text, "# still requested at the end: %s\n",
                         wo_memory_viz_size(device->figures.final_requested).text);
  return is_wanted && sink(text->str);
}

gboolean wo_memory_viz_trace(const WoSnapshot *snapshot, WoTextSink sink)
{
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    if (wo_memory_viz_covers(snapshot, device) && device->events.len > 0 &&
        !trace_device(device, sink))
      return FALSE;
  }
  return TRUE;
}
