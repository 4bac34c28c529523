#include "read/snapshot/wo-import.h"

#include "base/wo-error.h"
#include "read/snapshot/wo-exported-facts.h"
#include "read/snapshot/wo-fields.h"
#include "read/wo-form.h"

#include <glib/gi18n.h>
#include <math.h>
#include <string.h>

/* A row, in a table that doubles. */
#define BYTES_PER_ITEM (2 * sizeof(WoEvent))

/* PyTorch writes about 30 short settings, one level deep. */
#define MAX_SETTINGS 1024
#define MAX_TEXT_LENGTH 4096

typedef struct {
  WoParsed *parsed;
  WoSnapshot *snapshot;
  GError **error;
  /* Shared references can repeat a list of lists. An honest item takes at least a byte of the file,
   * so importing stops once there are more items than that. */
  gint64 items_left;
  guint64 n_spent;
  /* The longest trace that is one run of the event table takes over that table, last. */
  WoDevice *heir;
  WoValue inheritance;
} Importer;

typedef struct {
  const WoValue *items;
  gsize len;
  guint64 offset;
} List;

static const char *key_name(const Importer *self, WoKey key)
{
  return wo_symbols_text(self->parsed->symbols, key);
}

static gboolean spend(Importer *self, gsize count, guint64 offset)
{
  self->items_left -= (gint64)count;
  self->n_spent += count;
  if (self->items_left < 0)
    return wo_fail_at(self->error, WO_ERROR_LIMIT, offset,
                      _("shared references make the snapshot far larger than its file"));
  guint64 held = wo_parsed_footprint(self->parsed);
  return wo_budget_hold(self->parsed->budget, MAX(held, self->n_spent * BYTES_PER_ITEM),
                        self->error);
}

/* An absent list is an empty one. `owner` is the offset of what holds it. */
static gboolean open_list(Importer *self, WoValue value, WoKey key, guint64 owner, List *list)
{
  *list = (List){.offset = owner};
  if (value.kind == WO_VALUE_NONE || (value.kind == WO_VALUE_STACK && value.id == WO_STACK_EMPTY))
    return TRUE;
  if (value.kind != WO_VALUE_LIST)
    return wo_fail_at(self->error, WO_ERROR_NOT_SNAPSHOT, owner,
                      _("“%s” is not the list that a memory snapshot has there"),
                      key_name(self, key));
  const WoContainer *container = wo_parsed_container(self->parsed, value);
  *list = (List){container->items.data, container->items.len, container->offset};
  return spend(self, list->len, list->offset);
}

static gboolean open_dict(Importer *self, const List *list, gsize position, WoKey list_key,
                          WoFields *fields, guint64 *offset)
{
  WoValue item = list->items[position];
  wo_fields_init(fields);
  *offset = list->offset;
  if (item.kind != WO_VALUE_DICT)
    return wo_fail_at(self->error, WO_ERROR_NOT_SNAPSHOT, list->offset,
                      _("“%s” holds something that does not belong there"),
                      key_name(self, list_key));
  wo_parsed_read_fields(self->parsed, item, fields);
  *offset = wo_parsed_container(self->parsed, item)->offset;
  return TRUE;
}

static gboolean check_fields(Importer *self, WoKey fault, guint64 offset)
{
  return fault == WO_KEY_NONE ||
         wo_fail_at(self->error, WO_ERROR_MALFORMED, offset,
                    _("“%s” is not a whole number in the possible range"), key_name(self, fault));
}

static void copy_events(Importer *self, WoValue run, WoDevice *device)
{
  gsize count = (gsize)run.more + 1;
  wo_vector_reserve(&device->unpaired_events, device->unpaired_events.len + count);
  memcpy(device->unpaired_events.data + device->unpaired_events.len,
         self->parsed->events.data + run.id, count * sizeof(WoEvent));
  device->unpaired_events.len += count;
}

static gboolean import_event(Importer *self, const List *trace, gsize position, WoKey key,
                             WoDevice *device)
{
  WoValue item = trace->items[position];
  if (item.kind == WO_VALUE_EVENT) {
    if (!spend(self, item.more, trace->offset))
      return FALSE;
    if (trace->len == 1 && (self->heir == NULL || item.more > self->inheritance.more)) {
      if (self->heir != NULL)
        copy_events(self, self->inheritance, self->heir);
      self->heir = device;
      self->inheritance = item;
    } else {
      copy_events(self, item, device);
    }
    return TRUE;
  }

  WoFields fields;
  WoEvent event;
  guint64 offset;
  if (!open_dict(self, trace, position, key, &fields, &offset) ||
      !check_fields(self, wo_fields_to_event(self->parsed, &fields, &event), offset))
    return FALSE;
  wo_vector_push(&device->unpaired_events, event);
  return TRUE;
}

static void hand_over_event_table(Importer *self)
{
  if (self->heir == NULL)
    return;
  WoEventVector *events = &self->heir->unpaired_events;
  *events = self->parsed->events;
  self->parsed->events = (WoEventVector){0};
  events->len = (gsize)self->inheritance.more + 1;
  if (self->inheritance.id > 0)
    memmove(events->data, events->data + self->inheritance.id, events->len * sizeof(WoEvent));
}

static WoDevice *find_device(Importer *self, WoDeviceKind kind, gint64 index, guint64 offset)
{
  if (index < -1 || index > WO_MAX_DEVICE_INDEX) {
    wo_fail_at(self->error, WO_ERROR_LIMIT, offset, _("device %lld is not between 0 and %d"),
               (long long)index, WO_MAX_DEVICE_INDEX);
    return NULL;
  }
  return wo_snapshot_ensure_device(self->snapshot, kind, kind == WO_DEVICE_GPU ? (int)index : -1);
}

static gboolean import_trace(Importer *self, WoValue value, WoKey key, gint64 index, guint64 owner)
{
  List trace;
  if (!open_list(self, value, key, owner, &trace))
    return FALSE;
  if (trace.len == 0)
    return TRUE;

  WoDeviceKind kind = key == WO_KEY_HOST_TRACES ? WO_DEVICE_PINNED : WO_DEVICE_GPU;
  WoDevice *device = find_device(self, kind, index, trace.offset);
  for (gsize i = 0; device != NULL && i < trace.len; i++) {
    if (!import_event(self, &trace, i, key, device))
      return FALSE;
  }
  return device != NULL;
}

static gboolean import_device_traces(Importer *self, WoValue value)
{
  List traces;
  if (!open_list(self, value, WO_KEY_DEVICE_TRACES, 0, &traces))
    return FALSE;
  for (gsize i = 0; i < traces.len; i++) {
    if (!import_trace(self, traces.items[i], WO_KEY_DEVICE_TRACES, (gint64)i, traces.offset))
      return FALSE;
  }
  return TRUE;
}

static gboolean import_block(Importer *self, const List *blocks, gsize position, WoDevice *device)
{
  WoValue item = blocks->items[position];
  if (item.kind == WO_VALUE_BLOCK) {
    if (!spend(self, item.more, blocks->offset))
      return FALSE;
    for (gsize row = item.id; row <= item.id + item.more; row++)
      wo_vector_push(&device->final_blocks, self->parsed->blocks.data[row]);
    return TRUE;
  }

  WoFields fields;
  WoBlock block;
  guint64 offset;
  if (!open_dict(self, blocks, position, WO_KEY_BLOCKS, &fields, &offset) ||
      !check_fields(self, wo_fields_to_block(self->parsed, &fields, &block), offset))
    return FALSE;
  wo_vector_push(&device->final_blocks, block);
  return TRUE;
}

/* Blocks take their stream and pool from the segment and, before 2.1, their address too. */
static void settle_blocks(WoSymbols *symbols, WoDevice *device, const WoSegment *segment)
{
  const WoContext *home = wo_symbols_context(symbols, segment->context);
  WoContextId last_own = WO_NONE;
  WoContextId last_merged = 0;
  guint64 address = segment->address;

  for (gsize i = 0; i < segment->n_blocks; i++) {
    WoBlock *block = &device->final_blocks.data[segment->first_block + i];
    if (!block->has_address)
      block->address = address;
    address += (guint64)block->size;

    if (block->context != last_own) {
      last_own = block->context;
      WoContext merged = *wo_symbols_context(symbols, last_own);
      merged.stream = home->stream;
      merged.pool = home->pool;
      merged.has_pool = home->has_pool;
      last_merged = wo_symbols_add_context(symbols, &merged);
    }
    block->context = last_merged;
  }
}

/* The figures need none of this, so values that cannot be right are passed over. */
static WoReservation read_reservation(const WoFields *fields, const WoSegment *segment)
{
  WoReservation stated = {
      .handle_type = wo_fields_get_number(fields, WO_KEY_EXPANDABLE_SEGMENT_HANDLE_TYPE),
  };
  gboolean has_numbers =
      wo_fields_get_bits(fields, WO_KEY_EXPANDABLE_SEGMENT_BASE, &stated.base) &&
      wo_fields_get_size(fields, WO_KEY_EXPANDABLE_RESERVATION_SIZE, &stated.size) &&
      wo_fields_get_size(fields, WO_KEY_EXPANDABLE_SEGMENT_SIZE, &stated.page_size);
  gboolean has_pages =
      stated.page_size > 0 && stated.page_size <= stated.size && stated.page_size % WO_MIB == 0;
  gboolean holds_segment =
      stated.base <= segment->address && segment->address - stated.base < (guint64)stated.size;
  return segment->is_expandable && has_numbers && has_pages && holds_segment ? stated
                                                                             : (WoReservation){0};
}

static gboolean import_segment(Importer *self, const WoFields *fields, WoDeviceKind kind,
                               guint64 offset)
{
  WoSegment segment = {
      .stack = wo_value_to_stack(self->parsed, wo_fields_get(fields, WO_KEY_FRAMES)),
      .context = wo_fields_to_context(self->parsed, fields),
      .is_small = wo_fields_get_string(fields, WO_KEY_SEGMENT_TYPE) == WO_WORD_SMALL,
      .is_expandable = wo_fields_get_number(fields, WO_KEY_IS_EXPANDABLE) != 0,
  };
  if (!wo_fields_get_bits(fields, WO_KEY_ADDRESS, &segment.address))
    return check_fields(self, WO_KEY_ADDRESS, offset);
  if (!wo_fields_get_size(fields, WO_KEY_TOTAL_SIZE, &segment.size))
    return check_fields(self, WO_KEY_TOTAL_SIZE, offset);
  segment.reservation = read_reservation(fields, &segment);

  List blocks;
  WoDevice *device = find_device(self, kind, wo_fields_get_number(fields, WO_KEY_DEVICE), offset);
  if (device == NULL ||
      !open_list(self, wo_fields_get(fields, WO_KEY_BLOCKS), WO_KEY_BLOCKS, offset, &blocks))
    return FALSE;

  segment.first_block = device->final_blocks.len;
  for (gsize i = 0; i < blocks.len; i++) {
    if (!import_block(self, &blocks, i, device))
      return FALSE;
  }
  segment.n_blocks = device->final_blocks.len - segment.first_block;
  settle_blocks(self->parsed->symbols, device, &segment);

  gboolean states_size = wo_fields_has(fields, WO_KEY_TOTAL_SIZE);
  for (gsize i = segment.first_block; !states_size && i < device->final_blocks.len; i++)
    segment.size = MIN(segment.size + device->final_blocks.data[i].size, WO_MAX_BYTES);
  wo_vector_push(&device->final_segments, segment);
  return TRUE;
}

static gboolean import_segments(Importer *self, WoValue value, WoKey key)
{
  WoDeviceKind kind = key == WO_KEY_HOST_SEGMENTS ? WO_DEVICE_PINNED : WO_DEVICE_GPU;
  List segments;
  if (!open_list(self, value, key, 0, &segments))
    return FALSE;
  for (gsize i = 0; i < segments.len; i++) {
    WoFields fields;
    guint64 offset;
    if (!open_dict(self, &segments, i, key, &fields, &offset) ||
        !import_segment(self, &fields, kind, offset))
      return FALSE;
  }
  return TRUE;
}

/* Annotations only decorate the plots, so odd ones are passed over. */
static void import_marks(Importer *self, WoValue value)
{
  if (value.kind != WO_VALUE_LIST)
    return;
  const WoContainer *marks = wo_parsed_container(self->parsed, value);
  /* Every device gets its own ranges from all marks. */
  guint64 n_affordable = wo_budget_allowance(self->parsed->budget) / BYTES_PER_ITEM;
  gsize most_marks =
      MIN((gsize)self->items_left, n_affordable) / MAX(self->snapshot->devices.len, 1);
  for (gsize i = 0; i < MIN(marks->items.len, most_marks); i++) {
    if (marks->items.data[i].kind != WO_VALUE_DICT)
      continue;
    WoFields fields;
    wo_parsed_read_fields(self->parsed, marks->items.data[i], &fields);
    WoMark mark = {
        .name = wo_fields_get_string(&fields, WO_KEY_NAME),
        .is_start = wo_fields_get_string(&fields, WO_KEY_STAGE) == WO_WORD_START,
        .device = (int)CLAMP(wo_fields_get_number(&fields, WO_KEY_DEVICE), -1, WO_MAX_DEVICE_INDEX),
        .time_us = wo_fields_get_number(&fields, WO_KEY_TIME_US),
    };
    wo_vector_push(&self->snapshot->marks, mark);
  }
}

static gboolean is_bare_segment_list(const WoParsed *parsed)
{
  if (parsed->root.kind != WO_VALUE_LIST)
    return parsed->root.kind == WO_VALUE_STACK && parsed->root.id == WO_STACK_EMPTY;
  const WoContainer *list = wo_parsed_container(parsed, parsed->root);
  if (list->items.len == 0)
    return TRUE;

  WoFields first = {0};
  if (list->items.data[0].kind == WO_VALUE_DICT)
    wo_parsed_read_fields(parsed, list->items.data[0], &first);
  return wo_fields_has(&first, WO_KEY_TOTAL_SIZE) || wo_fields_has(&first, WO_KEY_BLOCKS);
}

static gboolean states_memory(const WoFields *root)
{
  return wo_fields_has(root, WO_KEY_SEGMENTS) || wo_fields_has(root, WO_KEY_DEVICE_TRACES) ||
         wo_fields_has(root, WO_KEY_HOST_SEGMENTS) || wo_fields_has(root, WO_KEY_HOST_TRACES);
}

static void read_root(const WoParsed *parsed, WoFields *root)
{
  *root = (WoFields){0};
  if (parsed->root.kind == WO_VALUE_DICT)
    wo_parsed_read_fields(parsed, parsed->root, root);
}

gboolean wo_parsed_is_snapshot(const WoParsed *parsed)
{
  WoFields root;
  read_root(parsed, &root);
  return is_bare_segment_list(parsed) || states_memory(&root);
}

/* The allocator's settings */

static char *format_real(double real)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  g_ascii_formatd(text, sizeof text, "%.15g", real);
  return g_strconcat(text, strpbrk(text, ".en") == NULL ? ".0" : "", NULL);
}

static char *format_value(const WoParsed *parsed, WoValue value)
{
  switch (value.kind) {
  case WO_VALUE_NONE:
    return g_strdup("None");
  case WO_VALUE_BOOL:
    return g_strdup(value.id != 0 ? "True" : "False");
  case WO_VALUE_INT:
    return g_strdup_printf("%" G_GINT64_FORMAT, value.integer);
  case WO_VALUE_UNSIGNED:
    return g_strdup_printf("%" G_GUINT64_FORMAT, value.id);
  case WO_VALUE_FLOAT:
    return format_real(value.real);
  case WO_VALUE_STRING: {
    const char *text = wo_symbols_text(parsed->symbols, (WoStringId)value.id);
    return g_utf8_make_valid(text, (gssize)strnlen(text, MAX_TEXT_LENGTH));
  }
  default:
    return g_strdup("…");
  }
}

static void list_settings(const WoParsed *parsed, WoValue dict, const char *parent,
                          WoSettings *settings)
{
  const WoContainer *container = wo_parsed_container(parsed, dict);
  gsize n_items = MIN(container->items.len, (gsize)MAX_SETTINGS * 2);
  for (gsize i = 0; i + 1 < n_items && settings->stated.len < MAX_SETTINGS; i += 2) {
    WoValue value = container->items.data[i + 1];
    g_autofree char *key = format_value(parsed, container->items.data[i]);
    if (value.kind == WO_VALUE_DICT && parent == NULL) {
      list_settings(parsed, value, key, settings);
      continue;
    }
    WoSetting setting = {
        .key = parent != NULL ? g_strconcat(parent, ".", key, NULL) : g_steal_pointer(&key),
        .value = format_value(parsed, value),
    };
    wo_vector_push(&settings->stated, setting);
  }
}

static void import_settings(WoParsed *parsed, WoValue dict, WoSettings *settings)
{
  if (dict.kind != WO_VALUE_DICT)
    return;
  list_settings(parsed, dict, NULL, settings);
  wo_settings_interpret(settings);
}

/* A file that was cut off */

static gboolean is_whole(const WoParsed *parsed, const WoFields *root, WoKey key, WoKey host_key)
{
  return wo_fields_has(root, key) && parsed->cut_key != key && parsed->cut_key != host_key;
}

/* The traces before the one that was being read. */
static int count_whole_traces(const WoParsed *parsed, const WoFields *root)
{
  WoValue traces = wo_fields_get(root, WO_KEY_DEVICE_TRACES);
  if (traces.kind != WO_VALUE_LIST)
    return 0;
  gsize count = MIN(wo_parsed_container(parsed, traces)->items.len, G_MAXINT);
  return (int)count - (parsed->cut_key == WO_KEY_DEVICE_TRACES);
}

/* Notes which parts of an imported snapshot the cut in its file has left incomplete. */
static void note_truncation(const WoParsed *parsed, const WoFields *root, WoSnapshot *snapshot)
{
  if (!is_whole(parsed, root, WO_KEY_SEGMENTS, WO_KEY_HOST_SEGMENTS))
    snapshot->truncation = WO_TRUNCATED_IN_STATE;
  else if (!is_whole(parsed, root, WO_KEY_DEVICE_TRACES, WO_KEY_HOST_TRACES))
    snapshot->truncation = WO_TRUNCATED_IN_TRACE;
  else
    snapshot->truncation = WO_TRUNCATED_IN_EXTRAS;

  int n_whole_traces = count_whole_traces(parsed, root);
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    WoDevice *device = snapshot->devices.data[i];
    gboolean has_whole_trace = device->kind == WO_DEVICE_GPU
                                   ? device->index < n_whole_traces
                                   : is_whole(parsed, root, WO_KEY_HOST_TRACES, WO_KEY_HOST_TRACES);
    device->is_cut = snapshot->truncation == WO_TRUNCATED_IN_STATE || !has_whole_trace;
  }
}

/* The whole snapshot */

static gboolean import_root(Importer *self, const WoFields *root)
{
  if (!import_segments(self, wo_fields_get(root, WO_KEY_SEGMENTS), WO_KEY_SEGMENTS) ||
      !import_segments(self, wo_fields_get(root, WO_KEY_HOST_SEGMENTS), WO_KEY_HOST_SEGMENTS) ||
      !import_device_traces(self, wo_fields_get(root, WO_KEY_DEVICE_TRACES)) ||
      !import_trace(self, wo_fields_get(root, WO_KEY_HOST_TRACES), WO_KEY_HOST_TRACES, -1, 0))
    return FALSE;
  hand_over_event_table(self);
  import_marks(self, wo_fields_get(root, WO_KEY_EXTERNAL_ANNOTATIONS));
  wo_exported_facts_import(self->parsed, wo_fields_get(root, WO_KEY_WHYOOM), self->snapshot);
  import_settings(self->parsed, wo_fields_get(root, WO_KEY_ALLOCATOR_SETTINGS),
                  &self->snapshot->settings);
  return TRUE;
}

gboolean wo_import_snapshot(WoParsed *parsed, WoSnapshot *snapshot, GError **error)
{
  if (!wo_parsed_is_snapshot(parsed))
    return wo_form_refuse(parsed->has_tensors ? WO_FORM_CHECKPOINT : WO_FORM_PICKLE, error);

  Importer self = {parsed, snapshot, error, (gint64)MIN(parsed->size, WO_MAX_OBJECTS / 2)};
  WoFields root;
  read_root(parsed, &root);
  gboolean is_imported = is_bare_segment_list(parsed)
                             ? import_segments(&self, parsed->root, WO_KEY_SEGMENTS)
                             : import_root(&self, &root);
  if (is_imported && parsed->is_cut)
    note_truncation(parsed, &root, snapshot);
  return is_imported;
}
