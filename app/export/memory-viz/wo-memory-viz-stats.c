#include "export/memory-viz/wo-memory-viz.h"

#include "base/wo-sort.h"
#include "export/print/wo-columns.h"

#include <glib/gi18n.h>
#include <math.h>

#define LEAST_LISTED_SIZE (20 * WO_MIB)
#define BAR_WIDTH 32

/* A pending free counts as free here, as it does in PyTorch. */
typedef struct {
  const WoDevice *device;
  const WoSegment *segment;
  gint64 reserved;
  gint64 requested;
  gint64 rounding;
} Usage;

WoLabel wo_memory_viz_size(gint64 bytes)
{
  static const char *const prefixes[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
  double value = (double)bytes;
  guint unit = 0;
  for (; fabs(value) >= 1024; unit++)
    value /= 1024;

  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  WoLabel label;
  g_snprintf(label.text, sizeof label.text, "%s%sB",
             g_ascii_formatd(digits, sizeof digits, "%.1f", value), prefixes[unit]);
  return label;
}

static const WoBlock *block_of(const Usage *usage, gsize position)
{
  return &usage->device->final_blocks.data[usage->segment->first_block + position];
}

static Usage measure(const WoDevice *device, const WoSegment *segment)
{
  Usage usage = {device, segment, segment->size};
  for (gsize i = 0; i < segment->n_blocks; i++) {
    const WoBlock *block = block_of(&usage, i);
    if (block->state == WO_BLOCK_ALLOCATED) {
      usage.requested += block->requested;
      usage.rounding += block->size - block->requested;
    }
  }
  return usage;
}

static char *describe_free(const Usage *usage)
{
  gint64 free = usage->reserved - usage->requested;
  if (free == 0)
    return g_strdup(wo_memory_viz_size(0).text);
  char percent[G_ASCII_DTOSTR_BUF_SIZE];
  g_ascii_formatd(percent, sizeof percent, "%.1f", (double)usage->rounding / (double)free * 100);
  return g_strdup_printf("%s (%s%% internal)", wo_memory_viz_size(free).text, percent);
}

static char *draw_bar(const Usage *usage)
{
  double fullness[BAR_WIDTH] = {0};
  double cells_per_byte = BAR_WIDTH / (double)usage->reserved;
  double start = 0;
  for (gsize i = 0; i < usage->segment->n_blocks && start < BAR_WIDTH; i++) {
    const WoBlock *block = block_of(usage, i);
    double end = MIN(start + (double)block->size * cells_per_byte, BAR_WIDTH);
    for (int cell = (int)start; block->state == WO_BLOCK_ALLOCATED && cell < end; cell++)
      fullness[cell] += MIN(end, cell + 1) - MAX(start, cell);
    start = end;
  }

  GString *bar = g_string_new("[");
  for (int cell = 0; cell < BAR_WIDTH; cell++)
    g_string_append_c(bar, fullness[cell] > 0.99 ? '#' : fullness[cell] > 1e-9 ? '+' : '.');
  return g_string_free(g_string_append_c(bar, ']'), FALSE);
}

static void add_segment_row(WoColumns *table, const Usage *usage)
{
  guint64 stream = wo_symbols_context(usage->device->symbols, usage->segment->context)->stream;
  g_autofree char *bar = draw_bar(usage);
  g_autofree char *free = describe_free(usage);
  g_autofree char *stream_name = g_strdup_printf("%" G_GUINT64_FORMAT, stream);
  g_autofree char *index = g_strdup_printf("%d", usage->device->index);
  wo_columns_add_row(table, bar, wo_memory_viz_size(usage->reserved).text, free, index, stream_name,
                     NULL);
}

static void append_large_segments(GString *text, const GArray *usages)
{
  g_autoptr(WoColumns) table = wo_columns_new("lrlrl");
  wo_columns_add_row(table, _("Segments of 20 MiB or more"), _("Size"), _("Free"), _("GPU"),
                     _("Stream"), NULL);
  gboolean has_rows = FALSE;
  for (guint i = 0; i < usages->len; i++) {
    if (g_array_index(usages, Usage, i).reserved >= LEAST_LISTED_SIZE) {
      add_segment_row(table, &g_array_index(usages, Usage, i));
      has_rows = TRUE;
    }
  }
  if (!has_rows)
    return;
  wo_columns_append(table, text, "");
  g_string_append_printf(text, "%s\n\n", _("# in use   + partly in use   . free"));
}

/* The keys are PyTorch's and are not translated, so that scripts find them. */
static void append_totals(GString *text, const GArray *usages)
{
  Usage total = {0};
  for (guint i = 0; i < usages->len; i++) {
    total.reserved += g_array_index(usages, Usage, i).reserved;
    total.requested += g_array_index(usages, Usage, i).requested;
    total.rounding += g_array_index(usages, Usage, i).rounding;
  }
  g_autofree char *free = describe_free(&total);
  g_string_append_printf(text, "segments: %u\n", usages->len);
  g_string_append_printf(text, "total_reserved: %s\n", wo_memory_viz_size(total.reserved).text);
  g_string_append_printf(text, "total_allocated: %s\n", wo_memory_viz_size(total.requested).text);
  g_string_append_printf(text, "total_free: %s\n\n", free);
  wo_append_wrapped(text,
                    _("Here “allocated” is what live tensors requested, and “internal” is the part "
                      "of the free memory that is lost to rounding their sizes up."),
                    "", "");
}

static int compare_usages(gconstpointer a, gconstpointer b)
{
  const Usage *first = a;
  const Usage *second = b;
  if (first->reserved != second->reserved)
    return WO_COMPARE(first->reserved, second->reserved);
  return WO_COMPARE(first->requested + first->rounding, second->requested + second->rounding);
}

char *wo_memory_viz_stats(const WoSnapshot *snapshot)
{
  g_autoptr(GArray) usages = g_array_new(FALSE, FALSE, sizeof(Usage));
  for (gsize d = 0; d < snapshot->devices.len; d++) {
    const WoDevice *device = snapshot->devices.data[d];
    for (gsize i = 0; wo_memory_viz_covers(snapshot, device) && i < device->final_segments.len;
         i++) {
      Usage usage = measure(device, &device->final_segments.data[i]);
      g_array_append_val(usages, usage);
    }
  }
  g_array_sort(usages, compare_usages);

  GString *text = g_string_new(NULL);
  append_large_segments(text, usages);
  append_totals(text, usages);
  return g_string_free(text, FALSE);
}
