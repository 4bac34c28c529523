#include "explain/wo-moment-text.h"

#include "base/wo-error.h"

#include <glib/gi18n.h>
#include <string.h>

#define STEP_PREFIX "step:"

gboolean wo_moment_name_parse(const char *text, WoMomentName *name)
{
  static const char *const words[] = {
      [WO_MOMENT_PEAK] = "peak", [WO_MOMENT_OOM] = "oom", [WO_MOMENT_END] = "end"};
  for (guint kind = 0; kind < G_N_ELEMENTS(words); kind++) {
    if (g_str_equal(text, words[kind])) {
      *name = (WoMomentName){kind};
      return TRUE;
    }
  }
  gboolean is_step = g_str_has_prefix(text, STEP_PREFIX);
  *name = (WoMomentName){is_step ? WO_MOMENT_STEP : WO_MOMENT_EVENT};
  return g_ascii_string_to_unsigned(is_step ? text + strlen(STEP_PREFIX) : text, 10, 0, G_MAXUINT64,
                                    &name->number, NULL);
}

guint32 wo_first_kept_step(const WoFacts *facts)
{
  const WoSteps *steps = &facts->steps;
  WoMoment thinned_until = facts->sites->device->thinned_until;
  for (guint32 step = MAX(steps->first_whole, 1) - 1; step < steps->starts.len; step++) {
    if (thinned_until == 0 || wo_steps_get_moments(steps, step).last > thinned_until)
      return step;
  }
  return WO_NONE;
}

/* Numbers that are to be typed have no separators. */
static WoLabel format_plain(guint64 number)
{
  WoLabel label;
  g_snprintf(label.text, sizeof label.text, "%" G_GUINT64_FORMAT, number);
  return label;
}

static WoLabel format_step(const WoSteps *steps, gsize step)
{
  return format_plain((guint64)wo_steps_get_number(steps, (guint32)step));
}

static gboolean find_step(const WoFacts *facts, guint64 number, WoMoment *moment, GError **error)
{
  const WoSteps *steps = &facts->steps;
  WoLabel device = wo_device_label(facts->sites->device);
  WoLabel wanted = format_plain(number);
  guint32 step = wo_steps_find_number(steps, (gint64)MIN(number, G_MAXINT64));
  guint32 first_kept = wo_first_kept_step(facts);
  if (step != WO_NONE && step >= first_kept) {
    *moment = wo_steps_get_moments(steps, step).last;
    return TRUE;
  }

  if (steps->starts.len == 0) {
    g_set_error(error, WO_ERROR, WO_ERROR_NOT_FOUND,
                _("no steps were found on %s; use peak, oom, end or an event number"), device.text);
    return FALSE;
  }
  WoLabel last = format_step(steps, steps->starts.len - 1);
  if (first_kept == WO_NONE)
    g_set_error(error, WO_ERROR, WO_ERROR_NOT_FOUND,
                _("the recording was thinned, and kept the end of no step on %s"), device.text);
  else if (step != WO_NONE)
    g_set_error(error, WO_ERROR, WO_ERROR_NOT_FOUND,
                _("the recording was thinned, and did not keep the end of step %s; it has steps %s "
                  "to %s"),
                wanted.text, format_step(steps, first_kept).text, last.text);
  else if (first_kept + 1 == steps->starts.len)
    g_set_error(error, WO_ERROR, WO_ERROR_NOT_FOUND, _("%s has no step %s: it has only step %s"),
                device.text, wanted.text, last.text);
  else
    g_set_error(error, WO_ERROR, WO_ERROR_NOT_FOUND,
                _("%s has no step %s: it has only steps %s to %s"), device.text, wanted.text,
                format_step(steps, first_kept).text, last.text);
  return FALSE;
}

static gboolean find_oom(const WoDevice *device, WoMoment *moment, GError **error)
{
  if (device->ooms.len == 0) {
    g_set_error(error, WO_ERROR, WO_ERROR_NOT_FOUND, _("%s has no out-of-memory event"),
                wo_device_label(device).text);
    return FALSE;
  }
  *moment = device->ooms.data[0] + 1;
  return TRUE;
}

static gboolean find_event(const WoDevice *device, guint64 event, WoMoment *moment, GError **error)
{
  if (event >= device->events.len) {
    g_set_error(error, WO_ERROR, WO_ERROR_NOT_FOUND,
                _("%s has no event %s: its %s events are numbered from 0"),
                wo_device_label(device).text, format_plain(event).text,
                wo_format_count((gint64)device->events.len).text);
    return FALSE;
  }
  *moment = (WoMoment)event + 1;
  return TRUE;
}

gboolean wo_moment_name_find(WoMomentName name, const WoFacts *facts, WoMoment *moment,
                             GError **error)
{
  const WoDevice *device = facts->sites->device;
  switch (name.kind) {
  case WO_MOMENT_OOM:
    return find_oom(device, moment, error);
  case WO_MOMENT_STEP:
    return find_step(facts, name.number, moment, error);
  case WO_MOMENT_EVENT:
    return find_event(device, name.number, moment, error);
  case WO_MOMENT_END:
    *moment = wo_device_last_moment(device);
    return TRUE;
  default:
    *moment = wo_device_peak_moment(device);
    return TRUE;
  }
}

gboolean wo_moment_parse(const char *text, const WoFacts *facts, WoMoment *moment, GError **error)
{
  WoMomentName name;
  if (wo_moment_name_parse(text, &name))
    return wo_moment_name_find(name, facts, moment, error);
  g_set_error(error, WO_ERROR, WO_ERROR_MALFORMED,
              _("“%s” is none of peak, oom, end, step:N and an event number"), text);
  return FALSE;
}
