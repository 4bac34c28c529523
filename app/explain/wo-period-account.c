#include "explain/wo-period-account.h"

#include "explain/wo-labels.h"

#include <glib/gi18n.h>

static const struct {
  const char *label;
  const char *meaning;
} measures[WO_N_MEASURES] = {
    [WO_MEASURE_STILL_ALIVE] = {N_("Still alive"),
                                N_("Allocated in the range, and still alive at its end")},
    [WO_MEASURE_ALLOCATED] = {N_("Allocated"), N_("Allocated in the range")},
    [WO_MEASURE_FREED] = {N_("Freed"), N_("Freed in the range")},
    [WO_MEASURE_AT_PEAK] = {N_("At the peak"), N_("Alive at the range’s peak")},
    [WO_MEASURE_AT_START] = {N_("At the start"), N_("Alive at the range’s start")},
    [WO_MEASURE_AT_END] = {N_("At the end"), N_("Alive at the range’s end")},
};

const char *wo_measure_label(WoMeasure measure)
{
  return _(measures[measure].label);
}

const char *wo_measure_meaning(WoMeasure measure)
{
  return _(measures[measure].meaning);
}

char *wo_describe_event_range(WoMomentRange period)
{
  return g_strdup_printf(_("Events %s to %s"), wo_format_count(period.first).text,
                         wo_format_count((gint64)period.last - 1).text);
}

static char *describe_change(gint64 before, gint64 after)
{
  WoLabel change = wo_format_bytes(ABS(after - before));
  WoLabel end = wo_format_bytes(after);
  if (before == after)
    return g_strdup_printf(_("Ends as it began, at %s"), end.text);
  return after > before ? g_strdup_printf(_("Grew by %s, to %s"), change.text, end.text)
                        : g_strdup_printf(_("Shrank by %s, to %s"), change.text, end.text);
}

char *wo_describe_period_change(const WoDevice *device, WoMomentRange period)
{
  gint64 after = wo_series_at(&device->allocations.total, period.last);
  if (period.first == period.last) {
    g_autofree char *when = wo_describe_moment(device, period.last);
    return g_strdup_printf(_("%s: %s requested"), when, wo_format_bytes(after).text);
  }
  g_autofree char *change =
      describe_change(wo_series_at(&device->allocations.total, period.first), after);
  if (period.first < device->thinned_until)
    return g_strdup_printf(_("%s. Thinned: most freed blocks are missing"), change);
  return g_steal_pointer(&change);
}

/* Lists of blocks */

char *wo_describe_block_total(const WoBlockChoice *blocks, WoAmount total)
{
  const char *which = blocks->period.first < blocks->period.last ? wo_measure_label(blocks->measure)
                                                                 : _("Alive at the cursor");
  if (total.count == 0)
    return g_strdup_printf(_("%s: no blocks"), which);
  return g_strdup_printf(ngettext("%s: %s block, %s", "%s: %s blocks, %s", (gulong)total.count),
                         which, wo_format_count(total.count).text,
                         wo_format_bytes(total.bytes).text);
}

const char *wo_block_column_title(WoBlockColumn column)
{
  static const char *const titles[WO_N_BLOCK_COLUMNS] = {
      N_("Size"),        N_("Shape"), N_("Dtype"),    N_("Name or Module"), N_("Role"),
      N_("Source Line"), N_("Step"),  N_("Lifetime"), N_("Held By"),
  };
  return _(titles[column]);
}

gboolean wo_block_column_is_useful(const WoFacts *facts, WoBlockColumn column)
{
  const WoDevice *device = facts->sites->device;
  switch (column) {
  case WO_BLOCK_SHAPE:
  case WO_BLOCK_DTYPE:
  case WO_BLOCK_NAME:
    return device->has_facts;
  case WO_BLOCK_ROLE:
  case WO_BLOCK_LINE:
    return !device->has_facts;
  case WO_BLOCK_STEP:
    return facts->steps.starts.len > 0;
  case WO_BLOCK_HOLDER:
    return device->searches.len > 0;
  default:
    return TRUE;
  }
}

static char *describe_life(const WoDevice *device, const WoExtent *block)
{
  if (block->death == WO_NEVER)
    return g_strdup(_("Never freed"));
  if (block->birth == 0)
    return g_strdup_printf(_("Until event %s"), wo_format_count((gint64)block->death - 1).text);
  guint32 n_events = block->death - block->birth;
  if (!device->has_times)
    return g_strdup_printf(ngettext("%s event", "%s events", n_events),
                           wo_format_count(n_events).text);
  gint64 duration =
      wo_device_time_at(device, block->death) - wo_device_time_at(device, block->birth);
  return g_strdup(wo_format_duration(duration).text);
}

static char *describe_step(const WoSteps *steps, const WoExtent *block)
{
  guint32 step = wo_steps_at(steps, block->birth);
  return step != WO_NONE ? g_strdup(wo_format_count(wo_steps_get_number(steps, step)).text) : NULL;
}

char *wo_describe_block_cell(const WoFacts *facts, guint32 allocation, WoBlockColumn column)
{
  const WoDevice *device = facts->sites->device;
  WoExtent block = wo_device_get_allocation(device, allocation);
  const char *text = wo_texts_get(&facts->texts, wo_block_find_text(facts, allocation, column));
  switch (column) {
  case WO_BLOCK_SIZE:
    return g_strdup(wo_format_bytes(block.size).text);
  case WO_BLOCK_ROLE:
    return wo_describe_key(facts, WO_BY_ROLE, facts->roles[allocation]);
  case WO_BLOCK_LINE:
    return wo_describe_key(facts, WO_BY_SITE, facts->sites->of_allocation[allocation]);
  case WO_BLOCK_STEP:
    return describe_step(&facts->steps, &block);
  case WO_BLOCK_LIFETIME:
    return describe_life(device, &block);
  default:
    return text != NULL ? wo_text_printable(text) : NULL;
  }
}
