#include "export/print/wo-dashboard.h"

#include "diagnose/wo-analysis.h"
#include "explain/wo-labels.h"
#include "export/print/wo-columns.h"
#include "export/print/wo-text-graph.h"
#include "export/print/wo-warning-list.h"
#include "jobs/follow/wo-job-status.h"
#include "query/wo-query.h"

#include <glib/gi18n.h>

#define N_SITES 6
#define N_GRAPH_ROWS 5
#define MIN_GRAPH_COLUMNS 10
#define MAX_GRAPH_COLUMNS 100

static void append_totals(GString *text, const GPtrArray *analyses)
{
  g_autoptr(WoColumns) table = wo_columns_new("lrrrrr");
  wo_columns_add_row(table, "", _("Allocated"), _("Peak"), _("Reserved"), _("Capacity"),
                     _("Headroom"), NULL);
  for (guint i = 0; i < analyses->len; i++) {
    const WoAnalysis *analysis = analyses->pdata[i];
    const WoFigures *figures = &analysis->device->figures;
    gint64 headroom = wo_job_status_headroom(analysis);
    wo_columns_add_row(table, wo_device_label(analysis->device).text,
                       wo_format_bytes(figures->final_allocated).text,
                       wo_format_bytes(figures->peak_allocated).text,
                       wo_format_bytes(figures->final_reserved).text,
                       headroom >= 0 ? wo_format_bytes(analysis->capacity).text : "–",
                       headroom >= 0 ? wo_format_bytes(headroom).text : "–", NULL);
  }
  g_string_append_c(text, '\n');
  wo_columns_append(table, text, "  ");
}

static void append_alerts(GString *text, const WoAnalysis *analysis, gboolean has_ended)
{
  g_auto(WoAlerts) alerts = {has_ended};
  wo_alerts_add_device(&alerts, analysis);
  for (gsize i = 0; i < WO_N_ALERT_KINDS; i++) {
    if (alerts.of[i].key == NULL)
      continue;
    g_string_append_c(text, '\n');
    wo_append_wrapped(text, alerts.of[i].title, "! ", "  ");
    wo_append_wrapped(text, alerts.of[i].body, "  ", "  ");
  }
}

static void append_graph(GString *text, const WoAnalysis *analysis, int width)
{
  const WoDevice *device = analysis->device;
  const WoSteps *steps = &analysis->facts.steps;
  int n_columns = MIN(width - WO_TEXT_GRAPH_MARGIN, MAX_GRAPH_COLUMNS);
  if (n_columns < MIN_GRAPH_COLUMNS || device->events.len == 0 || wo_device_is_pinned_cache(device))
    return;

  g_autoptr(WoCurve) curve = NULL;
  g_string_append_c(text, '\n');
  if (steps->starts.len > 1) {
    curve = wo_curve_new_by_step(device, &device->allocated, steps, (guint)n_columns);
    gint64 last = wo_steps_get_number(steps, (guint32)steps->starts.len - 1);
    g_string_append_printf(text, _("%s, allocated in steps %s to %s"), wo_device_label(device).text,
                           wo_format_count(wo_steps_get_number(steps, 0)).text,
                           wo_format_count(last).text);
  } else {
    WoMomentRange whole = {0, wo_device_last_moment(device)};
    curve = wo_curve_new_by_percent(device, &device->allocated, whole, (guint)n_columns);
    g_string_append_printf(text, _("%s, allocated so far"), wo_device_label(device).text);
  }
  g_string_append_c(text, ' ');
  g_string_append_printf(text, _("(%s throughout, %s at peaks):"), WO_TEXT_GRAPH_LOW,
                         WO_TEXT_GRAPH_HIGH);
  g_string_append_c(text, '\n');
  wo_text_graph_append(text, curve, n_columns, N_GRAPH_ROWS);
}

/* At the latest peak, since the very last event falls anywhere in a step. */
static void append_sites(GString *text, const WoAnalysis *analysis)
{
  const WoDevice *device = analysis->device;
  WoMoment since = wo_job_status_recent_start(analysis);
  WoMoment moment = wo_series_extremes(&device->allocations.total, since, WO_NEVER).high_at;
  g_autoptr(WoGroups) blame = wo_query_sites_at(analysis->facts.sites, moment);
  if (blame->total == 0)
    return;

  g_autoptr(WoColumns) table = wo_columns_new("rrl");
  for (gsize i = 0; i < MIN(blame->groups.len, N_SITES); i++) {
    const WoGroup *group = &blame->groups.data[i];
    g_autofree char *share =
        g_strdup_printf("%.0f%%", 100 * (double)group->bytes / (double)blame->total);
    wo_columns_add_row(table, wo_format_bytes(group->bytes).text, share,
                       wo_site_label(wo_sites_get(analysis->facts.sites, group->key)), NULL);
  }
  g_string_append_c(text, '\n');
  g_string_append_printf(text, _("%s at its latest peak of %s:"), wo_device_label(device).text,
                         wo_format_bytes(blame->total).text);
  g_string_append_c(text, '\n');
  wo_columns_append(table, text, "  ");
}

char *wo_dashboard_heading(const WoFeed *feed, const char *hint)
{
  WoFeedStatus status = wo_feed_get_status(feed);
  g_autofree char *figures = wo_job_status_describe_feed(&status);
  g_autofree char *state =
      g_strjoin(" · ", wo_job_status_name_ending(status.ending), figures, hint, NULL);
  return g_strdup_printf("%s\n%s\n", wo_feed_get_command(feed), state);
}

char *wo_dashboard_body(const WoSnapshot *snapshot, const char *device, const WoFrameRules *rules,
                        int graph_width)
{
  if (snapshot->devices.len == 0)
    return g_strdup_printf("\n%s\n", _("The job has allocated nothing since the recording began."));
  /* The job may yet come to use the device, so its absence is no reason to stop. */
  g_autoptr(GError) error = NULL;
  const WoDevice *only =
      device != NULL ? wo_snapshot_choose_device(snapshot, device, &error) : NULL;
  if (error != NULL)
    return g_strdup_printf("\n%s\n", error->message);

  GString *text = g_string_new(NULL);
  g_autoptr(GPtrArray) analyses = g_ptr_array_new_with_free_func((GDestroyNotify)wo_analysis_free);
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    if (only == NULL || snapshot->devices.data[i] == only)
      g_ptr_array_add(analyses, wo_analysis_new(snapshot->devices.data[i], rules));
  }
  append_totals(text, analyses);
  for (guint i = 0; i < analyses->len; i++)
    append_alerts(text, analyses->pdata[i], snapshot->recording.ending != WO_ENDING_RUNNING);
  for (guint i = 0; i < analyses->len; i++) {
    append_graph(text, analyses->pdata[i], graph_width);
    append_sites(text, analyses->pdata[i]);
  }
  g_autoptr(GPtrArray) warnings = wo_warnings_collect_for(snapshot, only);
  wo_warning_list_append_serious(text, warnings, NULL);
  return g_string_free(text, FALSE);
}
