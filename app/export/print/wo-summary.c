#include "export/print/wo-summary.h"

#include "explain/wo-labels.h"
#include "export/print/wo-columns.h"
#include "export/print/wo-warning-list.h"

#include <glib/gi18n.h>

static void add_device(JsonBuilder *builder, const WoDevice *device)
{
  const WoFigures *figures = &device->figures;
  json_builder_begin_object(builder);
  wo_json_add_string(builder, "kind", wo_device_kind_name(device->kind));
  wo_json_add_int(builder, "device", device->index);
  wo_json_add_int(builder, "events", (gint64)device->events.len);
  wo_json_add_int(builder, "allocations", figures->n_allocations);
  wo_json_add_int(builder, "ooms", (gint64)wo_device_count_ooms(device));
  wo_json_add_int(builder, "final_requested_bytes", figures->final_requested);
  wo_json_add_int(builder, "final_allocated_bytes", figures->final_allocated);
  wo_json_add_int(builder, "final_reserved_bytes", figures->final_reserved);
  wo_json_add_int(builder, "peak_requested_bytes", figures->peak_requested);
  wo_json_add_int(builder, "peak_reserved_bytes", figures->peak_reserved);
  wo_json_add_int(builder, "peak_allocated_bytes", figures->peak_allocated);
  wo_json_add_bool(builder, "peak_allocated_is_estimate", wo_device_allocated_is_estimate(device));
  const WoSample *sample = wo_device_sample_at(device, WO_NEVER);
  if (sample != NULL) {
    wo_json_add_int(builder, "device_total_bytes", sample->total);
    wo_json_add_int(builder, "outside_bytes", sample->outside);
  }
  json_builder_end_object(builder);
}

void wo_summary_add_warnings(JsonBuilder *builder, const WoSnapshot *snapshot)
{
  g_autoptr(GPtrArray) warnings = wo_warnings_collect(snapshot);
  wo_warnings_add_json(builder, warnings);
}

static void add_exception(JsonBuilder *builder, const WoSymbols *symbols, const WoJobEnd *end)
{
  wo_json_begin_object(builder, "exception");
  wo_json_add_string(builder, "type", wo_symbols_text(symbols, end->type));
  wo_json_add_string(builder, "message", wo_symbols_text(symbols, end->message));
  wo_json_add_bool(builder, "oom", end->is_oom);
  wo_json_begin_array(builder, "stack");
  WoStack stack = wo_symbols_stack(symbols, end->stack);
  for (guint32 i = 0; i < stack.depth; i++) {
    const WoFrame *frame = wo_symbols_frame(symbols, stack.frames[i]);
    json_builder_begin_object(builder);
    wo_json_add_string(builder, "file", wo_symbols_text(symbols, frame->filename));
    wo_json_add_int(builder, "line", frame->line);
    wo_json_add_string(builder, "function", wo_symbols_text(symbols, frame->name));
    json_builder_end_object(builder);
  }
  json_builder_end_array(builder);
  json_builder_end_object(builder);
}

void wo_summary_add_ending(JsonBuilder *builder, const WoSnapshot *snapshot)
{
  const WoJobEnd *end = &snapshot->recording.job_end;
  if (snapshot->recording.ending == WO_ENDING_NONE)
    return;
  wo_json_begin_object(builder, "ending");
  wo_json_add_int_or_null(builder, "exit_status", end->has_status ? end->status : -1);
  wo_json_add_int_or_null(builder, "signal", end->signal != 0 ? end->signal : -1);
  if (end->has_exception)
    add_exception(builder, &snapshot->symbols, end);
  else
    wo_json_add_string(builder, "exception", NULL);
  json_builder_end_object(builder);
}

char *wo_summary_to_json(const WoSnapshot *snapshot)
{
  g_autoptr(JsonBuilder) builder = wo_json_begin();
  wo_json_begin_array(builder, "devices");
  for (gsize i = 0; i < snapshot->devices.len; i++)
    add_device(builder, snapshot->devices.data[i]);
  json_builder_end_array(builder);
  wo_summary_add_ending(builder, snapshot);
  wo_summary_add_warnings(builder, snapshot);
  return wo_json_end(builder);
}

static void append_heading(GString *text, const WoDevice *device)
{
  gulong n_events = device->events.len;
  gulong n_allocations = (gulong)device->figures.n_allocations;
  g_string_append_printf(text, "%s: ", wo_device_label(device).text);
  g_string_append_printf(text, ngettext("%s event", "%s events", n_events),
                         wo_format_count((gint64)n_events).text);
  g_string_append(text, ", ");
  g_string_append_printf(text, ngettext("%s allocation", "%s allocations", n_allocations),
                         wo_format_count((gint64)n_allocations).text);
  gint64 duration = wo_device_time_at(device, WO_NEVER) - wo_device_time_at(device, 0);
  if (duration > 0)
    g_string_append_printf(text, ", %s", wo_format_duration(duration).text);
  g_string_append_c(text, '\n');
}

static void add_row(WoColumns *table, const char *name, gint64 peak, gint64 final, const char *note)
{
  wo_columns_add_row(table, name, wo_format_bytes(peak).text, wo_format_bytes(final).text, note,
                     NULL);
}

static void append_figures(GString *text, const WoDevice *device)
{
  const WoFigures *figures = &device->figures;
  g_autoptr(WoColumns) table = wo_columns_new("lrrl");
  wo_columns_add_row(table, "", _("Peak"), _("Final"), "", NULL);
  add_row(table, _("Requested"), figures->peak_requested, figures->final_requested, "");
  add_row(table, _("Allocated"), figures->peak_allocated, figures->final_allocated,
          wo_device_allocated_is_estimate(device) ? _("(the peak is an estimate)") : "");
  add_row(table, _("Reserved"), figures->peak_reserved, figures->final_reserved, "");
  wo_columns_append(table, text, "  ");
}

static void append_sample(GString *text, const WoDevice *device)
{
  const WoSample *sample = wo_device_sample_at(device, WO_NEVER);
  if (sample == NULL)
    return;
  g_autofree char *use = wo_sample_describe(sample, device->figures.final_reserved);
  g_string_append_printf(text, "  %s\n", use);
}

static void append_first_oom(GString *text, const WoDevice *device)
{
  guint32 event = device->ooms.data[0];
  WoEvent oom = wo_device_get_event(device, event);
  WoLabel device_free = wo_format_bytes((gint64)oom.address);
  if (wo_event_is_failed_request(&oom))
    g_string_append_printf(text,
                           _("Out of memory at event %u: asked for %s with %s free on the device"),
                           event, wo_format_bytes(oom.size).text, device_free.text);
  else
    g_string_append_printf(
        text, _("Out of memory at event %u: in CUDA or a library, with %s free on the device"),
        event, device_free.text);
}

static void append_ooms(GString *text, const WoDevice *device)
{
  if (wo_device_count_ooms(device) == 0)
    return;
  g_string_append(text, "  ");
  if (device->ooms.len > 0)
    append_first_oom(text, device);
  else
    g_string_append(text, _("Out of memory at an event that the recording lacks"));
  gulong n_more = wo_device_count_ooms(device) - 1;
  if (n_more > 0)
    g_string_append_printf(text, ngettext(", and %s more time", ", and %s more times", n_more),
                           wo_format_count((gint64)n_more).text);
  g_string_append_c(text, '\n');
}

void wo_summary_append_warnings(GString *text, const WoSnapshot *snapshot)
{
  g_autoptr(GPtrArray) warnings = wo_warnings_collect(snapshot);
  wo_warning_list_append(text, warnings, NULL);
}

char *wo_summary_to_text(const WoSnapshot *snapshot)
{
  GString *text = g_string_new(NULL);
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    if (i > 0)
      g_string_append_c(text, '\n');
    append_heading(text, snapshot->devices.data[i]);
    append_figures(text, snapshot->devices.data[i]);
    append_sample(text, snapshot->devices.data[i]);
    append_ooms(text, snapshot->devices.data[i]);
  }
  wo_summary_append_warnings(text, snapshot);
  return g_string_free(text, FALSE);
}
