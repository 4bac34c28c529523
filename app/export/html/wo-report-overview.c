#include "export/html/wo-report-overview.h"

#include "explain/wo-document.h"
#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"
#include "export/html/wo-report-leaves.h"

#include <glib/gi18n.h>

static void begin_figure(JsonBuilder *builder, const char *name, const char *label, WoLabel value)
{
  json_builder_begin_object(builder);
  wo_json_add_string(builder, "name", name);
  wo_json_add_string(builder, "label", label);
  wo_json_add_string(builder, "value", value.text);
}

static void add_figure(JsonBuilder *builder, const char *name, const char *label, WoLabel value)
{
  begin_figure(builder, name, label, value);
  json_builder_end_object(builder);
}

static void add_byte_figure(JsonBuilder *builder, const char *name, const char *label, gint64 bytes)
{
  begin_figure(builder, name, label, wo_format_bytes(bytes));
  wo_json_add_int(builder, "bytes", bytes);
  json_builder_end_object(builder);
}

static void add_figures(JsonBuilder *builder, const WoDevice *device)
{
  const WoFigures *figures = &device->figures;
  const char *allocated = wo_device_allocated_is_estimate(device) ? _("Peak allocated (estimate)")
                                                                  : _("Peak allocated");
  gint64 duration = wo_device_time_at(device, WO_NEVER) - wo_device_time_at(device, 0);

  wo_json_begin_array(builder, "figures");
  add_byte_figure(builder, "peakRequested", _("Peak requested"), figures->peak_requested);
  add_byte_figure(builder, "peakAllocated", allocated, figures->peak_allocated);
  add_byte_figure(builder, "peakReserved", _("Peak reserved"), figures->peak_reserved);
  add_byte_figure(builder, "finalRequested", _("Requested at the end"), figures->final_requested);
  add_figure(builder, "events", _("Events"), wo_format_count((gint64)device->events.len));
  if (duration > 0)
    add_figure(builder, "duration", _("Duration"), wo_format_duration(duration));
  json_builder_end_array(builder);
}

static void list_rows(const WoSection *section, GPtrArray *items)
{
  for (gsize i = 0; i < section->rows.len; i++)
    wo_sentences_add(items, "%s: %s", section->rows.data[i].label,
                     section->rows.data[i].value.text);
}

static void list_groups(const WoSection *section, const WoFacts *facts, GPtrArray *items)
{
  for (gsize i = 0; i < MIN(section->sites->groups.len, section->max_sites); i++) {
    const WoGroup *group = &section->sites->groups.data[i];
    g_autofree char *label = wo_describe_key(facts, group->attribute, group->key);
    wo_sentences_add(items, ngettext("%s: %s in %s block", "%s: %s in %s blocks", group->count),
                     label, wo_format_bytes(group->bytes).text, wo_format_count(group->count).text);
  }
}

/* For each, its bit in the marks of the leaves. */
static void add_holders(WoReportDevice *self, const WoSection *section)
{
  self->n_holders = MIN(section->n_holders, WO_REPORT_MAX_HOLDERS);
  wo_json_begin_array(self->builder, "holders");
  for (guint i = 0; i < self->n_holders; i++)
    json_builder_add_int_value(self->builder, WO_REPORT_FIRST_HOLDER_BIT + i);
  json_builder_end_array(self->builder);
}

static void add_section(WoReportDevice *self, const WoSection *section)
{
  JsonBuilder *builder = self->builder;
  g_autoptr(GPtrArray) items = wo_sentences_new();
  if (section->texts != NULL)
    wo_sentences_extend(items, section->texts);
  else if (section->form == WO_SECTION_AS_SITES)
    list_groups(section, wo_scene_get_facts(self->scene), items);
  else
    list_rows(section, items);

  json_builder_begin_object(builder);
  wo_json_add_string(builder, "heading", section->heading);
  wo_json_add_bool(builder, "isList", section->form != WO_SECTION_AS_PARAGRAPHS);
  wo_report_add_sentences(builder, "items", items);
  if (section->topic == WO_SECTION_HOLDERS)
    add_holders(self, section);
  json_builder_end_object(builder);
}

static void add_modules(WoReportDevice *self, const WoSection *in_use)
{
  g_autofree char *heading = g_strdup_printf(_("%s, by module"), in_use->heading);
  WoSection section = *in_use;
  section.heading = heading;
  section.sites = in_use->modules;
  add_section(self, &section);
}

/* The page has the arithmetic beside the prose, and what is in use in its own table of blame. */
static void add_sections(WoReportDevice *self, const WoDocument *document)
{
  JsonBuilder *builder = self->builder;
  wo_json_begin_array(builder, "sections");
  for (gsize i = 0; i < document->sections.len; i++) {
    const WoSection *section = &document->sections.data[i];
    if (section->topic != WO_SECTION_ARITHMETIC && section->topic != WO_SECTION_IN_USE)
      add_section(self, section);
    else if (section->modules != NULL)
      add_modules(self, section);
  }
  json_builder_end_array(builder);
}

static void add_arithmetic(JsonBuilder *builder, const WoSection *section)
{
  wo_json_begin_array(builder, "arithmetic");
  for (gsize i = 0; section != NULL && i < section->rows.len; i++) {
    const WoRow *row = &section->rows.data[i];
    json_builder_begin_object(builder);
    wo_json_add_string(builder, "label", row->label);
    wo_json_add_string(builder, "value", row->value.text);
    wo_json_add_bool(builder, "isPart", row->is_part);
    json_builder_end_object(builder);
  }
  json_builder_end_array(builder);
}

void wo_report_add_overview(WoReportDevice *self)
{
  static const char *const findings[] = {
      [WO_OUTCOME_FINE] = "none", [WO_OUTCOME_RECOVERED] = "none", [WO_OUTCOME_UNKNOWN] = "unknown",
      [WO_OUTCOME_LEAK] = "leak", [WO_OUTCOME_OOM] = "oom",
  };
  JsonBuilder *builder = self->builder;
  const WoAnalysis *analysis = wo_scene_get_analysis(self->scene);
  g_autoptr(WoDocument) document = wo_document_new(analysis, WO_DOCUMENT_REPLAYS);

  wo_json_add_string(builder, "label", wo_device_label(self->device).text);
  wo_json_add_int(builder, "eventCount", (gint64)self->device->events.len);
  wo_json_add_string(builder, "finding", findings[document->outcome]);
  wo_json_add_string(builder, "verdict", document->headline);
  add_figures(builder, self->device);
  add_sections(self, document);
  add_arithmetic(builder, wo_document_find(document, WO_SECTION_ARITHMETIC));
}
