#include "export/pickle/wo-snapshot-pickle.h"

#include "export/pickle/wo-dict-writer.h"

#include <string.h>

#define FLUSH_SIZE (256 * WO_KIB)

typedef struct {
  WoDictWriter dicts;
  const WoSnapshot *snapshot;
  WoPickler *pickler;
  gsize n_rows; /* events and blocks, for the progress */
  gsize n_rows_written;
  GError **error;
} Writer;

static gboolean count_rows(Writer *self, gsize count)
{
  self->n_rows_written += count;
  if (self->pickler->buffer.len < FLUSH_SIZE)
    return TRUE;
  double fraction = (double)self->n_rows_written / (double)MAX(self->n_rows, 1);
  return wo_pickler_flush(self->pickler, self->error) &&
         wo_output_advance(self->pickler->output, fraction, self->error);
}

/* CPU memory comes after the last GPU, where PyTorch's profiler puts it too. */
static int index_in_file(const WoSnapshot *snapshot, const WoDevice *device)
{
  if (device->kind != WO_DEVICE_CPU)
    return device->index;
  int last = -1;
  for (gsize i = 0; i < snapshot->devices.len; i++)
    last = MAX(last, snapshot->devices.data[i]->index);
  return last + 1;
}

/* A profiler that reports no reserved memory leaves its blocks in no segment. */
static gboolean has_bare_blocks(const WoDevice *device)
{
  return device->is_profiled && device->final_segments.len == 0 && device->final_blocks.len > 0;
}

static gboolean derives_segments(const WoDevice *device)
{
  return device->is_uncached || has_bare_blocks(device);
}

static gboolean put_bare_blocks(Writer *self, const WoDevice *device, int index)
{
  for (gsize i = 0; i < device->final_blocks.len; i++) {
    const WoBlock *block = &device->final_blocks.data[i];
    WoSegment segment = {block->address, block->size, .first_block = i, .n_blocks = 1};
    wo_dict_writer_segment(&self->dicts, device, index, &segment);
    if (!count_rows(self, 1))
      return FALSE;
  }
  return TRUE;
}

static gboolean put_device_segments(Writer *self, const WoDevice *device)
{
  int index = index_in_file(self->snapshot, device);
  if (has_bare_blocks(device))
    return put_bare_blocks(self, device, index);
  for (gsize i = 0; i < device->final_segments.len; i++) {
    const WoSegment *segment = &device->final_segments.data[i];
    wo_dict_writer_segment(&self->dicts, device, index, segment);
    if (!count_rows(self, segment->n_blocks))
      return FALSE;
  }
  return TRUE;
}

/* A snapshot has no memory outside segments, so a block that is in none brings its own. */
static void put_uncached_event(Writer *self, const WoDevice *device, gsize index)
{
  WoEvent event = wo_device_get_event(device, index);
  guint32 allocation = device->events.data[index].allocation;
  WoExtent block =
      allocation != WO_NONE ? wo_device_get_allocation(device, allocation) : (WoExtent){0};
  WoEvent segment = event;
  segment.size = block.footprint;
  segment.action = block.birth == index + 1 ? WO_ACTION_SEGMENT_ALLOC : WO_ACTION_SEGMENT_FREE;

  if (block.birth == index + 1)
    wo_dict_writer_event(&self->dicts, &segment);
  wo_dict_writer_event(&self->dicts, &event);
  if (block.death == index + 1)
    wo_dict_writer_event(&self->dicts, &segment);
}

static gboolean put_trace(Writer *self, const WoDevice *device)
{
  wo_pickler_begin_list(self->pickler);
  for (gsize i = 0; i < device->events.len; i++) {
    WoEvent event = wo_device_get_event(device, i);
    if (derives_segments(device))
      put_uncached_event(self, device, i);
    else
      wo_dict_writer_event(&self->dicts, &event);
    if (!count_rows(self, 1))
      return FALSE;
  }
  wo_pickler_end_list(self->pickler);
  return TRUE;
}

static gboolean add_segments(Writer *self)
{
  wo_pickler_string(self->pickler, "segments");
  wo_pickler_begin_list(self->pickler);
  for (gsize i = 0; i < self->snapshot->devices.len; i++) {
    const WoDevice *device = self->snapshot->devices.data[i];
    if (device->kind != WO_DEVICE_PINNED && !put_device_segments(self, device))
      return FALSE;
  }
  wo_pickler_end_list(self->pickler);
  return TRUE;
}

/* A trace's place in the list is its device's index, so absent devices get empty ones. */
static gboolean add_device_traces(Writer *self)
{
  wo_pickler_string(self->pickler, "device_traces");
  wo_pickler_begin_list(self->pickler);
  int n_traces = 0;
  for (gsize i = 0; i < self->snapshot->devices.len; i++) {
    const WoDevice *device = self->snapshot->devices.data[i];
    for (int index = index_in_file(self->snapshot, device); n_traces <= index; n_traces++) {
      if (!put_trace(self, n_traces == index ? device : &(WoDevice){0}))
        return FALSE;
    }
  }
  wo_pickler_end_list(self->pickler);
  return TRUE;
}

static gboolean add_pinned_memory(Writer *self)
{
  const WoDevice *pinned = NULL;
  for (gsize i = 0; i < self->snapshot->devices.len; i++) {
    if (self->snapshot->devices.data[i]->kind == WO_DEVICE_PINNED)
      pinned = self->snapshot->devices.data[i];
  }
  if (pinned == NULL)
    return TRUE;

  wo_pickler_string(self->pickler, "host_segments");
  wo_pickler_begin_list(self->pickler);
  if (!put_device_segments(self, pinned))
    return FALSE;
  wo_pickler_end_list(self->pickler);
  wo_pickler_string(self->pickler, "host_traces");
  return put_trace(self, pinned);
}

/* The model keeps a setting as Python would print it. */
static void put_setting_value(WoPickler *pickler, const char *text)
{
  gint64 integer;
  guint64 large;
  char *end;
  double real = g_ascii_strtod(text, &end);

  if (g_str_equal(text, "True") || g_str_equal(text, "False"))
    wo_pickler_bool(pickler, *text == 'T');
  else if (g_str_equal(text, "None"))
    wo_pickler_none(pickler);
  else if (g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &integer, NULL))
    wo_pickler_int(pickler, integer);
  else if (g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, &large, NULL))
    wo_pickler_unsigned(pickler, large);
  else if (end != text && *end == '\0')
    wo_pickler_float(pickler, real);
  else
    wo_pickler_string(pickler, text);
}

/* Writes the run of "PARENT.KEY" settings at `first` as one dict. Returns where the run ends. */
static gsize add_nested_settings(WoPickler *pickler, const WoSettings *settings, gsize first)
{
  const WoSetting *stated = settings->stated.data;
  gsize length = strcspn(stated[first].key, ".");
  g_autofree char *parent = g_strndup(stated[first].key, length);
  wo_pickler_string(pickler, parent);
  wo_pickler_begin_dict(pickler);

  gsize i = first;
  for (; i < settings->stated.len && strncmp(stated[i].key, stated[first].key, length + 1) == 0;
       i++) {
    wo_pickler_string(pickler, stated[i].key + length + 1);
    put_setting_value(pickler, stated[i].value);
  }
  wo_pickler_end_dict(pickler);
  return i;
}

static void add_settings(WoPickler *pickler, const WoSettings *settings)
{
  if (settings->stated.len == 0)
    return;
  wo_pickler_string(pickler, "allocator_settings");
  wo_pickler_begin_dict(pickler);
  for (gsize i = 0; i < settings->stated.len;) {
    const WoSetting *setting = &settings->stated.data[i];
    if (strchr(setting->key, '.') != NULL) {
      i = add_nested_settings(pickler, settings, i);
    } else {
      wo_pickler_string(pickler, setting->key);
      put_setting_value(pickler, setting->value);
      i++;
    }
  }
  wo_pickler_end_dict(pickler);
}

static void add_marks(Writer *self)
{
  wo_pickler_string(self->pickler, "external_annotations");
  wo_pickler_begin_list(self->pickler);
  for (gsize i = 0; i < self->snapshot->marks.len; i++)
    wo_dict_writer_mark(&self->dicts, &self->snapshot->marks.data[i]);
  wo_pickler_end_list(self->pickler);
}

static void add_source_and_inputs(Writer *self)
{
  const WoSnapshot *snapshot = self->snapshot;
  if (snapshot->symbols.source_lines.len == 0 && snapshot->inputs.len == 0)
    return;
  wo_pickler_string(self->pickler, "whyoom");
  wo_pickler_begin_dict(self->pickler);
  wo_pickler_string(self->pickler, "source");
  wo_pickler_begin_list(self->pickler);
  for (gsize i = 0; i < snapshot->symbols.source_lines.len; i++)
    wo_dict_writer_source_line(&self->dicts, &snapshot->symbols.source_lines.data[i]);
  wo_pickler_end_list(self->pickler);
  wo_pickler_string(self->pickler, "inputs");
  wo_pickler_begin_list(self->pickler);
  for (gsize i = 0; i < snapshot->inputs.len; i++)
    wo_dict_writer_input(&self->dicts, &snapshot->inputs.data[i]);
  wo_pickler_end_list(self->pickler);
  wo_pickler_end_dict(self->pickler);
}

static gboolean put_snapshot(Writer *self)
{
  wo_pickler_begin_dict(self->pickler);
  if (!add_segments(self) || !add_device_traces(self) || !add_pinned_memory(self))
    return FALSE;
  add_settings(self->pickler, &self->snapshot->settings);
  add_marks(self);
  add_source_and_inputs(self);
  wo_pickler_end_dict(self->pickler);
  return wo_pickler_finish(self->pickler, self->error);
}

gboolean wo_snapshot_write_pickle(const WoSnapshot *snapshot, WoOutput *output, GError **error)
{
  Writer self = {.snapshot = snapshot, .pickler = &self.dicts.pickler, .error = error};
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    self.n_rows += device->events.len + device->final_blocks.len;
  }
  wo_dict_writer_init(&self.dicts, &snapshot->symbols, output);
  gboolean is_written = put_snapshot(&self);
  wo_dict_writer_clear(&self.dicts);
  return is_written;
}
