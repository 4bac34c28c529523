#include "model/wo-snapshot.h"

#include "base/wo-error.h"
#include "base/wo-memory.h"
#include "base/wo-sort.h"
#include "model/wo-derive.h"

#include <glib/gi18n.h>

/* The most that pairing takes for an event of a list. */
#define BYTES_PER_UNPAIRED_EVENT 192
/* The most that deriving, analysing and drawing a device take after that. */
#define BYTES_PER_EVENT 8
#define BYTES_PER_ALLOCATION 72
#define BYTES_PER_LIVE_EXTENT 320
#define BYTES_PER_PATTERN 128
#define BYTES_PER_SYMBOL 128
#define BYTES_PER_MARK 96

WoSnapshot *wo_snapshot_new(void)
{
  WoSnapshot *self = g_atomic_rc_box_new0(WoSnapshot);
  wo_symbols_init(&self->symbols);
  return self;
}

WoSnapshot *wo_snapshot_ref(WoSnapshot *self)
{
  return g_atomic_rc_box_acquire(self);
}

static void clear_snapshot(gpointer data)
{
  WoSnapshot *self = data;
  for (gsize i = 0; i < self->devices.len; i++) {
    g_clear_pointer(&self->devices.data[i]->pairing, wo_pairing_free);
    wo_device_free(self->devices.data[i]);
  }
  wo_vector_clear(&self->devices);
  wo_vector_clear(&self->marks);
  wo_vector_clear(&self->inputs);
  wo_vector_clear(&self->cells);
  wo_settings_clear(&self->settings);
  wo_symbols_clear(&self->symbols);
}

void wo_snapshot_unref(WoSnapshot *self)
{
  g_atomic_rc_box_release_full(self, clear_snapshot);
}

WoDevice *wo_snapshot_ensure_device(WoSnapshot *self, WoDeviceKind kind, int index)
{
  for (gsize i = self->devices.len; i-- > 0;) {
    if (self->devices.data[i]->kind == kind && self->devices.data[i]->index == index)
      return self->devices.data[i];
  }
  WoDevice *device = g_new0(WoDevice, 1);
  device->kind = kind;
  device->index = index;
  device->symbols = &self->symbols;
  device->settings = &self->settings;
  device->snapshot = self;
  wo_vector_push(&self->devices, device);
  return device;
}

static void note_context(WoDevice *device, WoContextId id)
{
  const WoContext *context = wo_symbols_context(device->symbols, id);
  device->has_private_pools |= wo_pool_is_private(context->pool);
  device->has_categories |= context->category != 0;
  device->has_facts |= context->grad_mode != 0 || context->phase != 0;
}

static void scan_events(WoDevice *device)
{
  for (gsize i = 0; i < device->event_patterns.list.len; i++) {
    const WoPattern *pattern = &device->event_patterns.list.data[i];
    device->has_stacks |= pattern->stack > WO_STACK_EMPTY;
    note_context(device, pattern->context);
  }
}

static double scan_final_state(WoDevice *device)
{
  double held = 0;
  for (gsize i = 0; i < device->final_segments.len; i++) {
    note_context(device, device->final_segments.data[i].context);
    held += (double)device->final_segments.data[i].size;
  }
  for (gsize i = 0; i < device->final_blocks.len; i++) {
    const WoBlock *block = &device->final_blocks.data[i];
    device->has_stacks |= block->stack > WO_STACK_EMPTY;
    held += (double)MAX(block->size, block->requested);
  }
  return held;
}

static gboolean fail_too_large(const WoDevice *device, GError **error)
{
  g_set_error(error, WO_ERROR, WO_ERROR_LIMIT, _("the sizes on %s add up to more than %s"),
              wo_device_label(device).text, wo_format_bytes(WO_MAX_BYTES).text);
  return FALSE;
}

/* What follows cannot stop halfway, so this is the last chance to refuse. */
static gboolean require_memory(const WoSnapshot *self, const WoPairing *pairing, GError **error)
{
  const WoDevice *device = pairing->device;
  guint64 n_live = MAX(pairing->most_open, device->final_blocks.len) + pairing->older.len +
                   device->segment_events.len + device->ooms.len + device->final_segments.len;
  guint64 n_symbols = self->symbols.texts.len + wo_interner_count(&self->symbols.stacks);
  guint64 bytes = device->events.len * BYTES_PER_EVENT +
                  device->allocations.extents.len * BYTES_PER_ALLOCATION +
                  device->allocations.patterns.list.len * BYTES_PER_PATTERN +
                  n_live * BYTES_PER_LIVE_EXTENT + n_symbols * BYTES_PER_SYMBOL +
                  self->marks.len * BYTES_PER_MARK;
  return wo_memory_require(bytes, error);
}

/* A trace that was cut may end below the final state, which is then the highest point known. */
static void raise_peaks_to_final(WoFigures *figures)
{
  figures->peak_requested = MAX(figures->peak_requested, figures->final_requested);
  figures->peak_allocated = MAX(figures->peak_allocated, figures->final_allocated);
  figures->peak_reserved = MAX(figures->peak_reserved, figures->final_reserved);
}

static gboolean finish_device(WoSnapshot *self, WoDevice *device, GError **error)
{
  WoPairing *pairing = wo_pairing_ensure(device);
  if (!wo_memory_require(device->unpaired_events.len * BYTES_PER_UNPAIRED_EVENT, error))
    return FALSE;
  if (device->unpaired_events.len > 0)
    wo_pairing_add_unpaired(pairing);
  scan_events(device);
  /* No sum below can exceed all sizes added together, so this one check rules out overflow. */
  if (pairing->bytes_moved + scan_final_state(device) > (double)G_MAXINT64 / 4)
    return fail_too_large(device, error);
  if (!require_memory(self, pairing, error))
    return FALSE;

  if (!device->is_uncached)
    wo_derive_segments(device);
  wo_pairing_finish(pairing);
  WoActionCounts counts = pairing->counts;
  g_clear_pointer(&device->pairing, wo_pairing_free);
  if (device->figures.peak_requested > WO_MAX_BYTES ||
      (!device->is_uncached && wo_series_overall(&device->segments.total).high > WO_MAX_BYTES) ||
      MAX(device->figures.peak_reserved, device->figures.final_reserved) > WO_MAX_BYTES)
    return fail_too_large(device, error);
  wo_derive_footprints(device, &self->symbols, &counts);
  wo_derive_totals(device);
  if (wo_series_overall(&device->allocations.total).high > WO_MAX_BYTES)
    return fail_too_large(device, error);
  if (device->is_uncached)
    wo_derive_uncached(device);
  if (device->figures.peak_reserved > WO_MAX_BYTES)
    return fail_too_large(device, error);
  WoMoment last_oom = device->ooms.len > 0 ? *wo_vector_last(&device->ooms) + 1 : 0;
  wo_derive_ooms(device, &self->recording, wo_device_find_cell_start(device, last_oom));
  wo_derive_ranges(device, self->marks.data, self->marks.len);
  wo_derive_holders(device);
  if (device->is_cut)
    raise_peaks_to_final(&device->figures);
  return MAX(device->figures.peak_allocated, device->figures.peak_requested) <= WO_MAX_BYTES ||
         fail_too_large(device, error);
}

static int compare_devices(gconstpointer a, gconstpointer b, gpointer unused)
{
  const WoDevice *first = *(WoDevice *const *)a;
  const WoDevice *second = *(WoDevice *const *)b;
  if (first->kind != second->kind)
    return WO_COMPARE(first->kind, second->kind);
  return WO_COMPARE(first->index, second->index);
}

gboolean wo_snapshot_finish(WoSnapshot *self, GError **error)
{
  g_qsort_with_data(self->devices.data, (int)self->devices.len, sizeof(gpointer), compare_devices,
                    NULL);
  for (gsize i = 0; i < self->devices.len; i++) {
    if (!finish_device(self, self->devices.data[i], error))
      return FALSE;
  }
  return TRUE;
}

const WoDevice *wo_snapshot_find_device(const WoSnapshot *self, WoDeviceKind kind, int index)
{
  for (gsize i = 0; i < self->devices.len; i++) {
    if (self->devices.data[i]->kind == kind && self->devices.data[i]->index == index)
      return self->devices.data[i];
  }
  return NULL;
}

gboolean wo_snapshot_has_oom_of_no_device(const WoSnapshot *self)
{
  guint64 count = 0;
  for (gsize i = 0; i < self->devices.len; i++)
    count += wo_device_count_ooms(self->devices.data[i]);
  const WoJobEnd *end = &self->recording.job_end;
  return (count == 0 && (self->recording.n_ooms > 0 || end->is_oom)) ||
         (end->is_oom && end->gpu < 0);
}

static gboolean is_more_telling(const WoDevice *device, const WoDevice *than)
{
  if (wo_device_ends_in_oom(device) != wo_device_ends_in_oom(than))
    return wo_device_ends_in_oom(device);
  if ((device->ooms.len > 0) != (than->ooms.len > 0))
    return device->ooms.len > 0;
  if (wo_device_is_pinned_cache(device) != wo_device_is_pinned_cache(than))
    return wo_device_is_pinned_cache(than);
  if (device->events.len != than->events.len)
    return device->events.len > than->events.len;
  return device->figures.peak_reserved > than->figures.peak_reserved;
}

const WoDevice *wo_snapshot_default_device(const WoSnapshot *self)
{
  const WoDevice *best = NULL;
  for (gsize i = 0; i < self->devices.len; i++) {
    if (best == NULL || is_more_telling(self->devices.data[i], best))
      best = self->devices.data[i];
  }
  return best;
}

const WoNotebookCell *wo_device_find_cell(const WoDevice *device, WoMoment moment)
{
  const WoSnapshot *snapshot = device->snapshot;
  for (gsize i = snapshot->cells.len; moment > 0 && i-- > 0;) {
    if (snapshot->cells.data[i].time_us < wo_device_time_at(device, moment))
      return &snapshot->cells.data[i];
  }
  return NULL;
}

WoMoment wo_device_find_cell_start(const WoDevice *device, WoMoment moment)
{
  const WoNotebookCell *cell = wo_device_find_cell(device, moment);
  return cell != NULL ? wo_device_moment_at(device, cell->time_us) : 0;
}

/* The exception says so, or the events of the latest OOMs are gone and nothing says otherwise. */
gboolean wo_device_ends_in_missing_oom(const WoDevice *device)
{
  const WoRecordingInfo *recording = &device->snapshot->recording;
  const WoJobEnd *end = &recording->job_end;
  if (wo_device_ends_in_oom(device))
    return FALSE;
  if (end->is_oom)
    return end->gpu < 0 ? device == wo_snapshot_default_device(device->snapshot)
                        : device->kind == WO_DEVICE_GPU && device->index == end->gpu;
  gboolean has_succeeded = end->has_status && end->status == 0;
  gboolean lacks_events = recording->n_lost > 0 || recording->n_uncopied > 0 || recording->is_cut;
  return device->n_missing_ooms > 0 && (device->ooms.len == 0 || (lacks_events && !has_succeeded));
}

gboolean wo_device_name_is_valid(const char *name)
{
  return g_str_equal(name, "pinned") || g_str_equal(name, "cpu") ||
         g_ascii_string_to_unsigned(name, 10, 0, G_MAXINT, NULL, NULL);
}

static gboolean has_name(const WoDevice *device, const char *name)
{
  if (device->kind != WO_DEVICE_GPU)
    return g_str_equal(name, wo_device_kind_name(device->kind));
  return g_ascii_string_to_signed(name, 10, device->index, device->index, NULL, NULL);
}

const WoDevice *wo_snapshot_choose_device(const WoSnapshot *self, const char *name, GError **error)
{
  if (self->devices.len == 0) {
    g_set_error(error, WO_ERROR, WO_ERROR_NOT_FOUND, _("the snapshot has no events or segments"));
    return NULL;
  }
  if (name == NULL)
    return wo_snapshot_default_device(self);

  g_autoptr(GString) present = g_string_new(NULL);
  for (gsize i = 0; i < self->devices.len; i++) {
    const WoDevice *device = self->devices.data[i];
    if (has_name(device, name))
      return device;
    g_autofree char *own_name = device->kind == WO_DEVICE_GPU
                                    ? g_strdup_printf("%d", device->index)
                                    : g_strdup(wo_device_kind_name(device->kind));
    g_string_append_printf(present, "%s%s", i > 0 ? ", " : "", own_name);
  }
  g_set_error(error, WO_ERROR, WO_ERROR_NOT_FOUND, _("there is no device %s; the snapshot has: %s"),
              name, present->str);
  return NULL;
}
