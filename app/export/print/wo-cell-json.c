#include "export/print/wo-cell-json.h"

#include "explain/wo-cell-account.h"
#include "explain/wo-document.h"
#include "explain/wo-labels.h"

#include <glib/gi18n.h>

#define MAX_ROWS 5
#define MAX_COLUMNS 240
/* A row needs one part in so many of its table, and a peak must be that much above the end. */
#define SMALL_DIVISOR 100
#define PEAK_DIVISOR 10

static void begin_answer(JsonBuilder *builder, const WoDevice *device, const char *headline)
{
  g_autofree char *heading = g_strdup_printf("%s: %s", wo_device_label(device).text, headline);
  json_builder_begin_object(builder);
  wo_json_add_string(builder, "headline", heading);
}

static void add_row(JsonBuilder *builder, const char *value, const char *label, const char *code)
{
  json_builder_begin_object(builder);
  wo_json_add_string(builder, "value", value);
  wo_json_add_string(builder, "label", label);
  wo_json_add_string(builder, "code", code);
  json_builder_end_object(builder);
}

/* Lists the first rows that are worth a line, and sums up the rest. */
typedef struct {
  JsonBuilder *builder;
  gint64 least;
  guint n_listed;
  gulong n_others;
  gint64 others_bytes;
} Table;

static Table begin_table(JsonBuilder *builder, const char *heading, gint64 total)
{
  json_builder_begin_object(builder);
  wo_json_add_string(builder, "heading", heading);
  wo_json_begin_array(builder, "rows");
  return (Table){builder, MAX(total / SMALL_DIVISOR, 1)};
}

static void add_to_table(Table *self, gint64 bytes, const char *label, const char *code)
{
  if (self->n_listed < MAX_ROWS && bytes >= self->least) {
    add_row(self->builder, wo_format_bytes(bytes).text, label, code);
    self->n_listed++;
  } else {
    self->n_others++;
    self->others_bytes += bytes;
  }
}

static void end_table(const Table *self)
{
  g_autofree char *label = g_strdup_printf(ngettext("%s other", "%s others", self->n_others),
                                           wo_format_count((gint64)self->n_others).text);
  if (self->others_bytes >= self->least)
    add_row(self->builder, wo_format_bytes(self->others_bytes).text, label, NULL);
  json_builder_end_array(self->builder);
  json_builder_end_object(self->builder);
}

static void add_sites(JsonBuilder *builder, const char *heading, const WoSites *sites,
                      const WoGroups *groups)
{
  Table table = begin_table(builder, heading, groups->total);
  for (gsize i = 0; i < groups->groups.len; i++) {
    const WoGroup *group = &groups->groups.data[i];
    const WoSite *site = wo_sites_get(sites, group->key);
    g_autofree char *code = wo_describe_source_line(sites->device->symbols, site->file, site->line);
    add_to_table(&table, group->bytes, wo_site_label(site), code);
  }
  end_table(&table);
}

static void add_holders(JsonBuilder *builder, const WoCellAccount *account)
{
  Table table = begin_table(builder, _("Held by"), account->at_end->total);
  for (gsize i = 0; i < account->holders.len; i++)
    add_to_table(&table, account->holders.data[i].bytes, account->holders.data[i].label, NULL);
  end_table(&table);
}

static void add_texts(JsonBuilder *builder, const WoSection *section)
{
  json_builder_begin_object(builder);
  wo_json_add_string(builder, "heading", section->heading);
  wo_json_add_bool(builder, "is_fix", section->topic == WO_SECTION_FIX);
  wo_json_add_strings(builder, section->form == WO_SECTION_AS_LIST ? "points" : "paragraphs",
                      section->texts);
  json_builder_end_object(builder);
}

/* In a notebook, what earlier cells still hold is part of every answer. */
void wo_cell_json_add_explanation(JsonBuilder *builder, const WoAnalysis *analysis)
{
  g_autoptr(WoDocument) document = wo_document_new(analysis, WO_DOCUMENT_REPLAYS);
  begin_answer(builder, analysis->device, document->headline);
  wo_json_add_bool(builder, "is_alarm", TRUE);
  wo_json_begin_array(builder, "sections");
  for (gsize i = 0; i < document->sections.len; i++) {
    const WoSection *section = &document->sections.data[i];
    if (section->topic != WO_SECTION_HOLDERS && !wo_document_needs_for_answer(document, section))
      continue;
    if (section->texts != NULL)
      add_texts(builder, section);
    else if (section->sites != NULL)
      add_sites(builder, section->heading, analysis->facts.sites, section->sites);
  }
  json_builder_end_array(builder);
  json_builder_end_object(builder);
}

/* The bytes before the cell, the most in each of some equal runs of its events, and those after. */
static void add_curve(JsonBuilder *builder, const WoDevice *device, WoMoment start)
{
  guint64 n_events = wo_device_last_moment(device) - start;
  guint64 n_columns = MIN(n_events, MAX_COLUMNS);
  wo_json_begin_array(builder, "curve");
  json_builder_add_int_value(builder, wo_series_at(&device->allocated, start));
  for (guint64 i = 0; i < n_columns; i++) {
    WoMoment first = start + 1 + (WoMoment)(i * n_events / n_columns);
    WoMoment last = start + (WoMoment)((i + 1) * n_events / n_columns);
    json_builder_add_int_value(builder, wo_series_extremes(&device->allocated, first, last).high);
  }
  json_builder_add_int_value(builder,
                             wo_series_at(&device->allocated, wo_device_last_moment(device)));
  json_builder_end_array(builder);
}

void wo_cell_json_add_memory(JsonBuilder *builder, const WoAnalysis *analysis)
{
  g_autoptr(WoCellAccount) account = wo_cell_account_new(analysis);
  begin_answer(builder, analysis->device, account->headline);
  add_curve(builder, analysis->device, account->start);
  wo_json_begin_array(builder, "sections");
  gint64 left = account->at_end->total;
  if (account->at_peak->total > left + left / PEAK_DIVISOR)
    add_sites(builder, _("New at the peak"), analysis->facts.sites, account->at_peak);
  if (left > 0)
    add_sites(builder, _("Left behind"), analysis->facts.sites, account->at_end);
  if (account->holders.len > 0)
    add_holders(builder, account);
  json_builder_end_array(builder);
  json_builder_end_object(builder);
}
