#include "jobs/follow/wo-job-status.h"

#include "explain/wo-labels.h"
#include "explain/wo-leak-account.h"
#include "explain/wo-oom-account.h"

#include <glib/gi18n.h>
#include <math.h>

/* Every job grows at first, and a false alarm costs more than a few steps' wait. */
#define MIN_STEPS_TO_ALERT 8
#define STEPS_FOR_PACE 32
#define SEPARATOR " · "

static void clear_alert(WoAlert *alert)
{
  g_free(alert->key);
  g_free(alert->title);
  g_free(alert->body);
  *alert = (WoAlert){0};
}

void wo_alerts_clear(WoAlerts *self)
{
  for (gsize i = 0; i < WO_N_ALERT_KINDS; i++)
    clear_alert(&self->of[i]);
  *self = (WoAlerts){0};
}

/* Takes the three texts. */
static void set_alert(WoAlert *alert, const WoDevice *device, char *key, char *title, char *body)
{
  clear_alert(alert);
  *alert = (WoAlert){key, title, body, device->kind, device->index};
}

static void add_oom(WoAlerts *self, const WoAnalysis *analysis)
{
  const WoDevice *device = analysis->device;
  const WoOom *oom = wo_vector_last(&analysis->ooms);
  gint64 time_us = wo_device_get_event_time(device, oom->event);
  if (self->of[WO_ALERT_OOM].key != NULL && time_us <= self->oom_time_us)
    return;
  self->oom_time_us = time_us;
  WoLabel name = wo_device_label(device);
  char *body = oom->request > 0 ? g_strdup_printf(_("A request for %s failed on %s."),
                                                  wo_format_bytes(oom->request).text, name.text)
                                : g_strdup_printf(_("A request failed on %s."), name.text);
  set_alert(&self->of[WO_ALERT_OOM], device, g_strdup_printf("%" G_GINT64_FORMAT, time_us),
            wo_oom_headline(analysis, (guint32)analysis->ooms.len - 1), body);
}

/* How long one of the latest steps takes; 0 if that is not known. */
static double measure_pace_us(const WoAnalysis *analysis)
{
  const WoIndexVector *starts = &analysis->facts.steps.starts;
  if (starts->len < 2)
    return 0;
  gsize count = MIN(starts->len - 1, STEPS_FOR_PACE);
  gsize n_whole = starts->len - 1 - MIN(analysis->facts.steps.first_whole, starts->len - 1);
  if (n_whole > 0)
    count = MIN(count, n_whole);
  gint64 first_us = wo_device_time_at(analysis->device, starts->data[starts->len - 1 - count]);
  gint64 last_us = wo_device_time_at(analysis->device, *wo_vector_last(starts));
  return (double)(last_us - first_us) / (double)count;
}

/* No finer than the estimate deserves. */
static char *describe_time_left(double seconds)
{
  static const struct {
    double seconds;
    const char *format;
  } units[] = {
      {86400, N_("%s days")},
      {3600, N_("%s hours")},
      {60, N_("%s minutes")},
      {1, N_("%s seconds")},
  };
  gsize i = 0;
  while (i + 1 < G_N_ELEMENTS(units) && seconds < 2 * units[i].seconds)
    i++;
  gint64 count = llround(CLAMP(seconds / units[i].seconds, 2, 1e9));
  g_autoptr(GString) text = g_string_new(_(units[i].format));
  g_string_replace(text, "%s", wo_format_count(count).text, 1);
  return g_strdup(text->str);
}

static char *describe_outlook(const WoAnalysis *analysis, const WoLeak *leak, gboolean has_ended)
{
  double pace_seconds = has_ended ? 0 : measure_pace_us(analysis) / G_USEC_PER_SEC;
  WoLabel held = wo_format_bytes(leak->bytes);
  WoLabel device = wo_device_label(analysis->device);
  if (leak->steps_until_oom >= 0 && pace_seconds > 0) {
    g_autofree char *left = describe_time_left((double)leak->steps_until_oom * pace_seconds);
    return g_strdup_printf(_("It holds %s. At this rate %s runs out of memory in about %s."),
                           held.text, device.text, left);
  }
  if (pace_seconds <= 0)
    return g_strdup_printf(_("It holds %s on %s."), held.text, device.text);
  double per_minute = MIN((double)leak->bytes_per_step * 60 / pace_seconds, (double)WO_MAX_BYTES);
  return g_strdup_printf(_("It holds %s on %s, and grows by %s a minute."), held.text, device.text,
                         wo_format_bytes(llround(per_minute)).text);
}

static void add_leak(WoAlerts *self, const WoAnalysis *analysis, const WoLeak *leak)
{
  if (leak->n_steps < MIN_STEPS_TO_ALERT || leak->bytes_per_step <= self->leak_bytes_per_step)
    return;
  self->leak_bytes_per_step = leak->bytes_per_step;
  set_alert(&self->of[WO_ALERT_LEAK], analysis->device,
            g_strdup(wo_site_label(wo_sites_get(analysis->facts.sites, leak->site))),
            wo_leak_headline(analysis, leak), describe_outlook(analysis, leak, self->has_ended));
}

void wo_alerts_add_device(WoAlerts *self, const WoAnalysis *analysis)
{
  if (analysis->ooms.len > 0)
    add_oom(self, analysis);
  for (gsize i = 0; i < analysis->leaks.len; i++)
    add_leak(self, analysis, &analysis->leaks.data[i]);
}

WoMoment wo_job_status_recent_start(const WoAnalysis *analysis)
{
  const WoIndexVector *starts = &analysis->facts.steps.starts;
  return starts->len > 0 ? starts->data[starts->len - MIN(starts->len, 2)]
                         : analysis->device->thinned_until;
}

gint64 wo_job_status_headroom(const WoAnalysis *analysis)
{
  WoMoment since = wo_job_status_recent_start(analysis);
  gint64 peak = wo_series_extremes(&analysis->device->allocated, since, WO_NEVER).high;
  return analysis->capacity > 0 ? MAX(analysis->capacity - peak, 0) : -1;
}

char *wo_job_status_describe_memory(const WoAnalysis *analysis)
{
  gint64 headroom = wo_job_status_headroom(analysis);
  if (headroom < 0)
    return g_strdup_printf(_("%s allocated"),
                           wo_format_bytes(analysis->device->figures.final_allocated).text);
  return g_strdup_printf(_("%s headroom of %s"), wo_format_bytes(headroom).text,
                         wo_format_bytes(analysis->capacity).text);
}

const char *wo_job_status_name_ending(WoEnding ending)
{
  if (ending == WO_ENDING_RUNNING)
    return C_("job", "Live");
  if (ending == WO_ENDING_COPY)
    return _("Copy of a running job");
  return ending == WO_ENDING_ABRUPT ? _("The job was killed or crashed")
                                    : _("The recording has ended");
}

static void append_part(GString *text, const char *format, guint64 count)
{
  g_autoptr(GString) part = g_string_new(format);
  g_string_replace(part, "%s", wo_format_count((gint64)MIN(count, G_MAXINT64)).text, 1);
  g_string_append_printf(text, "%s%s", text->len > 0 ? SEPARATOR : "", part->str);
}

char *wo_job_status_describe_feed(const WoFeedStatus *status)
{
  GString *text = g_string_new(NULL);
  if (status->n_steps > 0)
    append_part(text, ngettext("%s step", "%s steps", status->n_steps), status->n_steps);
  if (status->ending == WO_ENDING_RUNNING)
    append_part(text, _("%s events/s"), (guint64)MIN(status->events_per_second + 0.5, 1e18));
  else
    append_part(text, ngettext("%s event", "%s events", status->n_events), status->n_events);
  if (status->n_lost > 0)
    append_part(text, ngettext("%s event lost", "%s events lost", status->n_lost), status->n_lost);
  return g_string_free(text, FALSE);
}
