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

/* The first step whose end was not thinned away, or WO_NONE. */
static guint32 find_first_kept_step(const WoFacts *facts)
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
  guint32 first_kept = find_first_kept_step(facts);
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
  case WO_MOMENT_START:
    *moment = 0;
    return TRUE;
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

static WoMomentName name_step(const WoSteps *steps, gsize step)
{
  return (WoMomentName){WO_MOMENT_STEP, (guint64)wo_steps_get_number(steps, (guint32)step)};
}

WoMomentName wo_moment_name_nearest(WoMomentName name, const WoFacts *facts)
{
  const WoDevice *device = facts->sites->device;
  const WoSteps *steps = &facts->steps;
  guint32 first_kept = find_first_kept_step(facts);
  if ((name.kind == WO_MOMENT_OOM && device->ooms.len == 0) ||
      (name.kind == WO_MOMENT_EVENT && device->events.len == 0) ||
      (name.kind == WO_MOMENT_STEP && first_kept == WO_NONE))
    return (WoMomentName){WO_MOMENT_PEAK};
  if (name.kind == WO_MOMENT_EVENT)
    name.number = MIN(name.number, device->events.len - 1);
  if (name.kind == WO_MOMENT_STEP)
    name.number = CLAMP(name.number, name_step(steps, first_kept).number,
                        name_step(steps, steps->starts.len - 1).number);
  return name;
}

WoMomentName wo_moment_name_near(WoMomentKind kind, const WoFacts *facts, WoMoment moment)
{
  WoMomentName name = {kind};
  guint32 step = wo_steps_at(&facts->steps, moment);
  if (kind == WO_MOMENT_EVENT)
    name.number = MAX(moment, 1) - 1;
  else if (kind == WO_MOMENT_STEP && step != WO_NONE)
    name = name_step(&facts->steps, step);
  else if (kind == WO_MOMENT_STEP && moment > facts->steps.end)
    name.number = G_MAXUINT64;
  return wo_moment_name_nearest(name, facts);
}

WoMomentName wo_moment_name_of(const WoFacts *facts, WoMoment moment)
{
  static const WoMomentKind kinds[] = {WO_MOMENT_STEP, WO_MOMENT_START, WO_MOMENT_END};
  for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
    WoMomentName name = wo_moment_name_near(kinds[i], facts, moment);
    WoMoment named = 0;
    if (name.kind == kinds[i] && wo_moment_name_find(name, facts, &named, NULL) && named == moment)
      return name;
  }
  return wo_moment_name_near(WO_MOMENT_EVENT, facts, moment);
}

void wo_moment_names_suggest(const WoFacts *facts, WoMomentName *from, WoMomentName *to)
{
  const WoSteps *steps = &facts->steps;
  *from = (WoMomentName){WO_MOMENT_START};
  *to = (WoMomentName){WO_MOMENT_PEAK};
  gsize first = find_first_kept_step(facts);
  if (first == WO_NONE)
    return;
  gsize end = MIN(steps->second_loop, steps->starts.len - !steps->last_is_whole);
  /* The first step also makes what later ones only use, or is partly thinned. */
  if (first + 2 < end)
    first++;
  if (first + 1 < end) {
    *from = name_step(steps, first);
    *to = name_step(steps, end - 1);
  }
}
