#include "export/print/wo-top.h"

#include "explain/wo-code-account.h"
#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"
#include "export/print/wo-columns.h"
#include "export/print/wo-csv.h"
#include "export/print/wo-fact-json.h"
#include "export/print/wo-summary.h"
#include "export/print/wo-warning-list.h"

#include <glib/gi18n.h>

#define MAX_PEAKS 20

/* The groups of one level that have one parent. */
typedef struct {
  const WoGroup *first;
  const WoGroup *end;
} Siblings;

static Siblings top_level_of(const WoGroups *groups)
{
  return (Siblings){groups->groups.data, groups->groups.data + groups->groups.len};
}

static Siblings children_of(const WoGroup *group)
{
  return (Siblings){group + 1, group + 1 + group->n_descendants};
}

static const WoGroup *next_sibling(const WoGroup *group)
{
  return group + 1 + group->n_descendants;
}

/* Text */

typedef struct {
  WoColumns *table;
  const WoFacts *facts;
  gint64 total;
  gsize max_rows;
  WoSourceFiles *sources; /* or NULL */
} Tree;

static void add_row(const Tree *self, const WoGroup *group, const char *label, int depth)
{
  g_autofree char *indented = g_strdup_printf("%*s%s", 2 * depth, "", label);
  wo_columns_add_row(self->table, wo_format_bytes(group->bytes).text,
                     wo_format_share(group->bytes, self->total).text,
                     wo_format_count(group->count).text, indented, NULL);
}

static void add_code(const Tree *self, const WoGroup *group, int depth)
{
  if (self->sources == NULL || group->attribute != WO_BY_SITE)
    return;
  g_autofree char *code =
      wo_describe_site_code(self->sources, wo_sites_get(self->facts->sites, group->key));
  if (code == NULL)
    return;
  g_autofree char *indented = g_strdup_printf("%*s%s", 2 * depth + 2, "", code);
  wo_columns_add_row(self->table, "", "", "", indented, NULL);
}

static void add_rest(const Tree *self, Siblings rest, int depth)
{
  WoGroup sum = {0};
  gulong count = 0;
  for (const WoGroup *group = rest.first; group < rest.end; group = next_sibling(group), count++) {
    sum.bytes += group->bytes;
    sum.count += group->count;
  }
  WoLabel number = wo_format_count((gint64)count);
  g_autofree char *label =
      rest.first->attribute == WO_BY_SITE
          ? g_strdup_printf(ngettext("%s other site", "%s other sites", count), number.text)
          : g_strdup_printf(ngettext("%s other", "%s others", count), number.text);
  add_row(self, &sum, label, depth);
}

/* One group that is left over takes no more room than a row that stands for it. */
static void add_siblings(const Tree *self, Siblings siblings, int depth)
{
  gsize max_rows = depth == 0 || self->max_rows == G_MAXSIZE ? self->max_rows : self->max_rows / 4;
  const WoGroup *group = siblings.first;
  for (gsize i = 0; group < siblings.end; group = next_sibling(group), i++) {
    if (i >= max_rows && next_sibling(group) < siblings.end) {
      add_rest(self, (Siblings){group, siblings.end}, depth);
      return;
    }
    g_autofree char *label = wo_describe_key(self->facts, group->attribute, group->key);
    add_row(self, group, label, depth);
    add_code(self, group, depth);
    add_siblings(self, children_of(group), depth + 1);
  }
}

/* The first groups lead from the outermost level to the innermost. */
static char *name_levels(const WoFacts *facts, const WoGroups *groups)
{
  GString *names = g_string_new(NULL);
  for (const WoGroup *group = groups->groups.data;; group++) {
    g_string_append(names, group->attribute == WO_BY_SITE
                               ? _("Site")
                               : wo_attribute_label(facts, group->attribute));
    if (group->n_descendants == 0)
      return g_string_free(names, FALSE);
    g_string_append(names, " / ");
  }
}

void wo_top_append_groups(GString *text, const WoFacts *facts, const WoGroups *groups,
                          gsize max_rows, WoSourceFiles *sources)
{
  if (groups->groups.len == 0)
    return;
  g_autoptr(WoColumns) table = wo_columns_new("rrrl");
  g_autofree char *levels = name_levels(facts, groups);
  wo_columns_add_row(table, _("Size"), _("Share"), _("Blocks"), levels, NULL);
  add_siblings(&(Tree){table, facts, groups->total, max_rows, sources}, top_level_of(groups), 0);
  wo_columns_append(table, text, "  ");
}

void wo_top_append_roles(GString *text, const WoAnalysis *analysis, const WoRoleTotals *roles)
{
  if (roles->bytes[WO_ROLE_UNKNOWN] == roles->total)
    return;
  g_autoptr(WoColumns) table = wo_columns_new("rrl");
  wo_columns_add_row(table, _("Size"), _("Share"), wo_attribute_label(&analysis->facts, WO_BY_ROLE),
                     NULL);
  for (WoRole role = 0; role < WO_N_ROLES; role++) {
    gint64 bytes = roles->bytes[role];
    if (bytes > 0)
      wo_columns_add_row(table, wo_format_bytes(bytes).text,
                         wo_format_share(bytes, roles->total).text, wo_role_label(role), NULL);
  }
  g_string_append_c(text, '\n');
  wo_columns_append(table, text, "  ");
}

void wo_top_append_heading(GString *text, const WoDevice *device, WoMoment moment, gint64 bytes)
{
  WoLabel name = wo_device_label(device);
  WoLabel total = wo_format_bytes(bytes);
  if (moment > 0)
    g_string_append_printf(text, _("%s after event %u: %s requested"), name.text, moment - 1,
                           total.text);
  else if (device->events.len > 0)
    g_string_append_printf(text, _("%s at the start of the trace: %s requested"), name.text,
                           total.text);
  else
    g_string_append_printf(text, _("%s at the time of the snapshot: %s requested"), name.text,
                           total.text);
  g_string_append_c(text, '\n');
}

static gboolean has_peaks(const WoQuery *query)
{
  return query->by[0] == WO_BY_PHASE || query->by[0] == WO_BY_STREAM;
}

static void append_peaks(GString *text, const WoFacts *facts, WoAttributeId attribute)
{
  WoPeakVector peaks = {0};
  wo_peaks_find(facts, attribute, &peaks);
  g_autoptr(WoColumns) table = wo_columns_new("rrl");
  wo_columns_add_row(table, _("Peak"), _("Event"), wo_attribute_label(facts, attribute), NULL);
  for (gsize i = 0; i < MIN(peaks.len, MAX_PEAKS); i++) {
    const WoPeak *peak = &peaks.data[i];
    g_autofree char *label = wo_describe_key(facts, attribute, peak->key);
    g_autofree char *event = peak->moment > 0 ? g_strdup_printf("%u", peak->moment - 1) : NULL;
    wo_columns_add_row(table, wo_format_bytes(peak->bytes).text, event != NULL ? event : "", label,
                       NULL);
  }
  if (peaks.len > 0) {
    g_string_append_printf(text, "\n%s:\n",
                           attribute == WO_BY_PHASE ? _("The most in use during each phase")
                                                    : _("The most in use on each stream"));
    wo_columns_append(table, text, "  ");
  }
  wo_vector_clear(&peaks);
}

/* Says where to get what the file does not have. */
static void append_hint(GString *text, const WoFacts *facts, const WoGroups *groups)
{
  const WoGroup *only = groups->groups.data;
  if (groups->groups.len == 0 || only->count < groups->count ||
      !wo_attribute_key_is_unknown(facts, only->attribute, only->key))
    return;
  if (only->attribute == WO_BY_OPERATOR)
    g_string_append_printf(text, "\n%s\n", _("“whyoom run --operators” records operators."));
  else if (!facts->sites->device->has_facts && only->attribute != WO_BY_SITE)
    g_string_append_printf(text, "\n%s\n",
                           _("This file does not say. A recording by “whyoom run” does."));
}

char *wo_top_to_text(const WoAnalysis *analysis, const WoQuery *query, const WoGroups *groups,
                     gsize max_rows)
{
  const WoFacts *facts = &analysis->facts;
  GString *text = g_string_new(NULL);
  wo_top_append_heading(text, analysis->device, groups->moment, groups->total);
  g_string_append(text, groups->groups.len > 0 ? "\n" : "");
  wo_top_append_groups(text, facts, groups, max_rows, NULL);
  append_hint(text, facts, groups);
  if (query->n_attributes == 1 && query->by[0] == WO_BY_SITE) {
    WoRoleTotals roles = wo_query_roles_at(facts, groups->moment);
    wo_top_append_roles(text, analysis, &roles);
  }
  if (has_peaks(query))
    append_peaks(text, facts, query->by[0]);
  g_autoptr(GPtrArray) warnings =
      wo_warnings_collect_for(analysis->device->snapshot, analysis->device);
  wo_warning_list_append(text, warnings, NULL);
  return g_string_free(text, FALSE);
}

/* JSON */

void wo_top_add_device(JsonBuilder *builder, const WoDevice *device)
{
  wo_json_add_string(builder, "kind", wo_device_kind_name(device->kind));
  wo_json_add_int(builder, "device", device->index);
}

void wo_top_add_event(JsonBuilder *builder, WoMoment moment)
{
  wo_json_add_int_or_null(builder, "event", (gint64)moment - 1);
}

void wo_top_add_site(JsonBuilder *builder, const WoSite *site)
{
  wo_json_add_string(builder, "file", site->file);
  wo_json_add_int_or_null(builder, "line", site->file != NULL ? site->line : -1);
  wo_json_add_string(builder, "function", site->function);
  wo_json_add_string(builder, "site_kind", wo_site_kind_name(site->kind));
  wo_json_add_string(builder, "label", wo_site_label(site));
  wo_fact_json_add_library_line(builder, site);
}

static void add_json_siblings(JsonBuilder *builder, const char *key, const WoFacts *facts,
                              Siblings siblings, gsize max_rows)
{
  wo_json_begin_array(builder, key);
  for (const WoGroup *group = siblings.first; group < siblings.end && max_rows-- > 0;
       group = next_sibling(group)) {
    json_builder_begin_object(builder);
    if (group->attribute == WO_BY_SITE) {
      const WoSite *site = wo_sites_get(facts->sites, group->key);
      wo_top_add_site(builder, site);
      wo_fact_json_add_source(builder, facts->sites->device->symbols, site);
    } else {
      wo_fact_json_add_key(builder, facts, group->attribute, group->key);
    }
    wo_json_add_int(builder, "bytes", group->bytes);
    wo_json_add_int(builder, "count", group->count);
    if (group->n_descendants > 0)
      add_json_siblings(builder, "groups", facts, children_of(group), G_MAXSIZE);
    json_builder_end_object(builder);
  }
  json_builder_end_array(builder);
}

void wo_top_add_groups(JsonBuilder *builder, const char *key, const WoFacts *facts,
                       const WoGroups *groups, gsize max_rows)
{
  add_json_siblings(builder, key, facts, groups != NULL ? top_level_of(groups) : (Siblings){0},
                    max_rows);
}

void wo_top_add_roles(JsonBuilder *builder, const WoAnalysis *analysis, const WoRoleTotals *roles)
{
  wo_json_begin_object(builder, "roles");
  for (WoRole role = 0; role < WO_N_ROLES; role++)
    wo_json_add_int(builder, wo_role_name(role), roles->bytes[role]);
  json_builder_end_object(builder);
  wo_json_add_bool(builder, "roles_inferred", analysis->facts.roles_are_inferred);
}

char *wo_top_to_json(const WoAnalysis *analysis, const WoQuery *query, const WoGroups *groups)
{
  const WoFacts *facts = &analysis->facts;
  g_autoptr(JsonBuilder) builder = wo_json_begin();
  WoRoleTotals roles = wo_query_roles_at(facts, groups->moment);
  wo_top_add_device(builder, analysis->device);
  wo_top_add_event(builder, groups->moment);
  wo_json_add_int(builder, "total_bytes", groups->total);
  wo_top_add_groups(builder, "groups", facts, groups, G_MAXSIZE);
  wo_top_add_roles(builder, analysis, &roles);
  if (has_peaks(query)) {
    WoPeakVector peaks = {0};
    wo_peaks_find(facts, query->by[0], &peaks);
    wo_fact_json_add_peaks(builder, "peaks", facts, query->by[0], &peaks);
    wo_vector_clear(&peaks);
  }
  wo_summary_add_warnings(builder, analysis->device->snapshot);
  return wo_json_end(builder);
}

/* CSV */

static void append_code_line(GString *csv, const char *file, gint64 line, const char *function)
{
  g_string_append_c(csv, ',');
  wo_csv_append_text(csv, file);
  g_string_append_c(csv, ',');
  if (file != NULL)
    g_string_append_printf(csv, "%" G_GINT64_FORMAT, line);
  g_string_append_c(csv, ',');
  wo_csv_append_text(csv, function);
}

void wo_top_append_site_cells(GString *csv, const WoSite *site)
{
  append_code_line(csv, site->file, site->line, site->function);
  g_string_append_printf(csv, ",%s,", wo_site_kind_name(site->kind));
  wo_csv_append_text(csv, wo_site_label(site));
  append_code_line(csv, site->library.file, site->library.line, site->library.function);
}

/* Those of its ancestors first. */
static void append_cells(GString *csv, const WoFacts *facts, const WoGroups *groups,
                         const WoGroup *group)
{
  if (group->parent != WO_NONE)
    append_cells(csv, facts, groups, &groups->groups.data[group->parent]);
  if (group->attribute == WO_BY_SITE) {
    wo_top_append_site_cells(csv, wo_sites_get(facts->sites, group->key));
    return;
  }
  g_autofree char *value = wo_attribute_key_to_text(facts, group->attribute, group->key);
  g_string_append_c(csv, ',');
  wo_csv_append_text(csv, value);
}

/* A site has a column `label` of its own. */
static const char *columns_of(WoAttributeId attribute)
{
  if (attribute == WO_BY_LABEL)
    return "range_or_metadata";
  return attribute == WO_BY_SITE ? WO_TOP_SITE_COLUMNS : wo_attributes[attribute].name;
}

char *wo_top_to_csv(const WoFacts *facts, const WoQuery *query, const WoGroups *groups)
{
  GString *csv = g_string_new("bytes,count");
  for (guint i = 0; i < query->n_attributes; i++)
    g_string_append_printf(csv, ",%s", columns_of(query->by[i]));
  g_string_append(csv, "\r\n");
  for (gsize i = 0; i < groups->groups.len; i++) {
    const WoGroup *group = &groups->groups.data[i];
    if (group->n_descendants > 0)
      continue;
    g_string_append_printf(csv, "%" G_GINT64_FORMAT ",%u", group->bytes, group->count);
    append_cells(csv, facts, groups, group);
    g_string_append(csv, "\r\n");
  }
  return g_string_free(csv, FALSE);
}
