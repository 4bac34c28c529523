#include "export/html/wo-report-moments.h"

#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"
#include "export/html/wo-report-map.h"

#include <glib/gi18n.h>

/* The state at a moment takes time in proportion to its blocks. */
#define MAX_BLOCKS_VISITED (8 * 1000 * 1000)
#define BUDGET_PER_MOMENT 200

/* Takes the label. */
static void add_moment(WoReportDevice *self, WoMoment moment, char *label)
{
  wo_vector_push(&self->moments, (WoReportMoment){moment, label});
}

static gsize count_affordable_ooms(const WoReportDevice *self)
{
  g_auto(WoIndexVector) alive = {0};
  WoMoment peak = wo_device_peak_moment(self->device);
  wo_timeline_list_alive(&self->device->allocations, peak, peak, &alive);
  gsize affordable = MIN(self->budget / BUDGET_PER_MOMENT, MAX_BLOCKS_VISITED / (alive.len + 1));
  return MIN(MAX(affordable, 2), self->device->ooms.len);
}

/* Where there are too many, the first ones and the last, which may have ended the job. */
static void choose_ooms(WoReportDevice *self)
{
  const WoIndexVector *ooms = &self->device->ooms;
  gsize count = count_affordable_ooms(self);
  for (gsize i = 0; i < count; i++) {
    guint32 event = i + 1 < count ? ooms->data[i] : *wo_vector_last(ooms);
    add_moment(self, event + 1,
               g_strdup_printf(_("Out of memory at event %s"), wo_format_count(event).text));
  }
  if (count < ooms->len)
    wo_sentences_add(self->omissions,
                     _("Of %s out-of-memory events, %s can be inspected: the first ones and the "
                       "last."),
                     wo_format_count((gint64)ooms->len).text, wo_format_count((gint64)count).text);
}

static gboolean has_moment(const WoReportDevice *self, WoMoment moment)
{
  for (gsize i = 0; i < self->moments.len; i++) {
    if (self->moments.data[i].moment == moment)
      return TRUE;
  }
  return FALSE;
}

void wo_report_choose_moments(WoReportDevice *self)
{
  const WoDevice *device = self->device;
  if (device->events.len > 0)
    add_moment(self, wo_device_peak_moment(device), g_strdup(_("Peak")));
  if (device->ooms.len > 0)
    choose_ooms(self);
  add_moment(self, wo_device_last_moment(device), g_strdup(_("End")));

  WoMoment asked = self->image->moment;
  if (wo_report_is_opening(self) && asked < device->events.len && !has_moment(self, asked))
    add_moment(self, asked, wo_describe_moment(device, asked));
}

/* The moment that was asked for, else the OOM that is explained, else the first of them. */
static WoMoment choose_opening_moment(const WoReportDevice *self)
{
  const WoAnalysis *analysis = wo_scene_get_analysis(self->scene);
  if (wo_report_is_opening(self) && self->image->moment != WO_NEVER)
    return MIN(self->image->moment, wo_device_last_moment(self->device));
  if (analysis->main_oom != WO_NONE)
    return analysis->ooms.data[analysis->main_oom].event + 1;
  return self->moments.data[0].moment;
}

void wo_report_add_moments(WoReportDevice *self)
{
  wo_json_add_int(self->builder, "openingMoment", choose_opening_moment(self));
  wo_json_begin_array(self->builder, "moments");
  for (gsize i = 0; i < self->moments.len; i++) {
    const WoReportMoment *at = &self->moments.data[i];
    g_autofree char *description = wo_describe_moment(self->device, at->moment);
    json_builder_begin_object(self->builder);
    wo_json_add_string(self->builder, "label", at->label);
    wo_json_add_int(self->builder, "moment", at->moment);
    wo_json_add_string(self->builder, "description", description);
    wo_report_add_map(self, at);
    json_builder_end_object(self->builder);
  }
  json_builder_end_array(self->builder);
}
