#include "read/profiler/wo-profile.h"

#include "base/wo-error.h"

#include <glib/gi18n.h>

#define CPU_DEVICE_TYPE 0
#define MAX_EVENTS ((gsize)1 << 26)

void wo_profile_init(WoProfile *self, WoSymbols *symbols, WoBudget *budget)
{
  *self = (WoProfile){symbols, budget};
}

void wo_profile_clear(WoProfile *self)
{
  wo_vector_clear(&self->calls);
  wo_vector_clear(&self->ranges);
  wo_vector_clear(&self->changes);
  wo_interner_clear(&self->threads);
  wo_interner_clear(&self->call_names);
  wo_vector_clear(&self->call_frames);
}

gsize wo_profile_footprint(const WoProfile *self)
{
  return wo_vector_footprint(&self->calls) + wo_vector_footprint(&self->ranges) +
         wo_vector_footprint(&self->changes) + wo_interner_footprint(&self->threads) +
         wo_interner_footprint(&self->call_names) + wo_symbols_footprint(self->symbols);
}

static gboolean is_oom(const WoProfileEvent *event)
{
  return g_str_equal(event->name, "[OutOfMemory]");
}

gboolean wo_profile_event_is_change(const WoProfileEvent *event)
{
  return g_str_equal(event->name, "[memory]") || is_oom(event);
}

static guint32 add_thread(WoProfile *self, const WoProfileEvent *event)
{
  return wo_interner_add(&self->threads, event->thread, sizeof event->thread);
}

static gboolean add_change(WoProfile *self, const WoProfileEvent *event, GError **error)
{
  WoProfileChange change = event->change;
  change.is_oom = (gint16)is_oom(event);
  if (change.is_oom)
    change.bytes = MAX(change.bytes, 0);
  else if (change.bytes == 0)
    return TRUE;
  else if (change.bytes < -WO_MAX_BYTES || change.bytes > WO_MAX_BYTES)
    return wo_fail_at(error, WO_ERROR_MALFORMED, event->offset,
                      _("“%s” is not a whole number in the possible range"), "Bytes");
  if (event->device_type != CPU_DEVICE_TYPE && event->device_index > WO_MAX_DEVICE_INDEX)
    return wo_fail_at(error, WO_ERROR_LIMIT, event->offset,
                      _("device %lld is not between 0 and %d"), (long long)event->device_index,
                      WO_MAX_DEVICE_INDEX);

  change.time_ns = event->time_ns;
  change.thread = add_thread(self, event);
  change.device =
      (gint16)(event->device_type == CPU_DEVICE_TYPE ? -1 : MAX(event->device_index, 0));
  wo_vector_push(&self->changes, change);
  return TRUE;
}

/* A Python function is named "model.py(12): forward". */
static WoFrame parse_frame(WoSymbols *symbols, const char *name)
{
  const char *end = strstr(name, "): ");
  const char *digits = end;
  while (digits != NULL && digits > name && g_ascii_isdigit(digits[-1]))
    digits--;
  if (digits == end || digits == name || digits[-1] != '(')
    return (WoFrame){.name = wo_symbols_add_string(symbols, name, strlen(name))};

  const char *function = end + strlen("): ");
  WoFrame frame = {.line = g_ascii_strtoll(digits, NULL, 10)};
  frame.name = wo_symbols_add_string(symbols, function, strlen(function));
  frame.filename = wo_symbols_add_string(symbols, name, (gsize)(digits - 1 - name));
  return frame;
}

/* A built-in's name has its object's address in it, and the operator that it calls says more. */
static void add_call(WoProfile *self, const WoProfileEvent *event, WoProfileCall call)
{
  if (g_str_has_prefix(event->name, "<built-in "))
    return;
  guint32 name = wo_interner_add(&self->call_names, event->name, event->name_size);
  if (name == self->call_frames.len) {
    WoFrame frame = parse_frame(self->symbols, event->name);
    wo_vector_push(&self->call_frames, wo_symbols_add_frame(self->symbols, &frame));
  }
  call.frame = self->call_frames.data[name];
  wo_vector_push(&self->calls, call);
}

/* Older versions list `record_function` ranges as operators. */
static gboolean is_range(const WoProfileEvent *event)
{
  return event->category == WO_PROFILE_ANNOTATION ||
         g_str_has_prefix(event->name, "ProfilerStep#") ||
         g_str_has_prefix(event->name, "Optimizer.");
}

static gboolean add_event(WoProfile *self, const WoProfileEvent *event, GError **error)
{
  if (wo_profile_event_is_change(event))
    return add_change(self, event, error);
  if (event->category == WO_PROFILE_OTHER || event->duration_ns < 0)
    return TRUE;

  WoProfileCall call = {event->time_ns, event->time_ns + event->duration_ns,
                        add_thread(self, event)};
  if (is_range(event)) {
    call.frame = wo_symbols_add_string(self->symbols, event->name, event->name_size);
    wo_vector_push(&self->ranges, call);
  } else {
    add_call(self, event, call);
  }
  return TRUE;
}

gboolean wo_profile_add(WoProfile *self, const WoProfileEvent *event, GError **error)
{
  if (self->calls.len + self->ranges.len + self->changes.len == MAX_EVENTS)
    return wo_fail_at(error, WO_ERROR_LIMIT, event->offset,
                      _("the file holds more than %s objects"), wo_format_count(MAX_EVENTS).text);
  return add_event(self, event, error) &&
         wo_budget_hold(self->budget, wo_profile_footprint(self), error);
}
