#include "export/print/wo-top.h"

#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"
#include "export/print/wo-columns.h"
#include "export/print/wo-csv.h"
#include "export/print/wo-summary.h"
#include "export/print/wo-warning-list.h"

#include <glib/gi18n.h>

static void add_site_row(WoColumns *table, const char *label, gint64 bytes, gint64 count,
                         gint64 total)
{
  wo_columns_add_row(table, wo_format_bytes(bytes).text, wo_format_share(bytes, total).text,
                     wo_format_count(count).text, label, NULL);
}

void wo_top_append_sites(GString *text, const WoSites *sites, const WoGroups *blame, gsize max_rows)
{
  if (blame->groups.len == 0)
    return;
  g_autoptr(WoColumns) table = wo_columns_new("rrrl");
  wo_columns_add_row(table, _("Size"), _("Share"), _("Blocks"), _("Site"), NULL);

  gsize n_rows = blame->groups.len - 1 <= max_rows ? blame->groups.len : max_rows;
  WoGroup rest = {.bytes = blame->total, .count = blame->count};
  for (gsize i = 0; i < n_rows; i++) {
    const WoGroup *group = &blame->groups.data[i];
    add_site_row(table, wo_site_label(wo_sites_get(sites, group->key)), group->bytes, group->count,
                 blame->total);
    rest.bytes -= group->bytes;
    rest.count -= group->count;
  }
  gulong n_rest = blame->groups.len - n_rows;
  if (n_rest > 0) {
    g_autofree char *label = g_strdup_printf(ngettext("%s other site", "%s other sites", n_rest),
                                             wo_format_count((gint64)n_rest).text);
    add_site_row(table, label, rest.bytes, rest.count, blame->total);
  }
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

char *wo_top_to_text(const WoAnalysis *analysis, const WoGroups *blame, gsize max_rows)
{
  GString *text = g_string_new(NULL);
  WoLabel device = wo_device_label(analysis->device);
  WoLabel total = wo_format_bytes(blame->total);
  if (blame->moment > 0)
    g_string_append_printf(text, _("%s after event %u: %s requested"), device.text,
                           blame->moment - 1, total.text);
  else if (analysis->device->events.len > 0)
    g_string_append_printf(text, _("%s at the start of the trace: %s requested"), device.text,
                           total.text);
  else
    g_string_append_printf(text, _("%s at the time of the snapshot: %s requested"), device.text,
                           total.text);
  g_string_append(text, blame->groups.len > 0 ? "\n\n" : "\n");

  wo_top_append_sites(text, analysis->facts.sites, blame, max_rows);
  WoRoleTotals roles = wo_query_roles_at(&analysis->facts, blame->moment);
  wo_top_append_roles(text, analysis, &roles);
  g_autoptr(GPtrArray) warnings =
      wo_warnings_collect_for(analysis->device->snapshot, analysis->device);
  wo_warning_list_append(text, warnings, NULL);
  return g_string_free(text, FALSE);
}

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
}

void wo_top_add_groups(JsonBuilder *builder, const char *key, const WoSites *sites,
                       const WoGroups *blame, gsize max_rows)
{
  wo_json_begin_array(builder, key);
  for (gsize i = 0; i < MIN(blame->groups.len, max_rows); i++) {
    const WoGroup *group = &blame->groups.data[i];
    json_builder_begin_object(builder);
    wo_top_add_site(builder, wo_sites_get(sites, group->key));
    wo_json_add_int(builder, "bytes", group->bytes);
    wo_json_add_int(builder, "count", group->count);
    json_builder_end_object(builder);
  }
  json_builder_end_array(builder);
}

void wo_top_add_roles(JsonBuilder *builder, const WoAnalysis *analysis, const WoRoleTotals *roles)
{
  wo_json_begin_object(builder, "roles");
  for (WoRole role = 0; role < WO_N_ROLES; role++)
    wo_json_add_int(builder, wo_role_name(role), roles->bytes[role]);
  json_builder_end_object(builder);
  wo_json_add_bool(builder, "roles_inferred", analysis->facts.roles_are_inferred);
}

char *wo_top_to_json(const WoSnapshot *snapshot, const WoAnalysis *analysis, const WoGroups *blame)
{
  g_autoptr(JsonBuilder) builder = wo_json_begin();
  WoRoleTotals roles = wo_query_roles_at(&analysis->facts, blame->moment);
  wo_top_add_device(builder, analysis->device);
  wo_top_add_event(builder, blame->moment);
  wo_json_add_int(builder, "total_bytes", blame->total);
  wo_top_add_groups(builder, "groups", analysis->facts.sites, blame, G_MAXSIZE);
  wo_top_add_roles(builder, analysis, &roles);
  wo_summary_add_warnings(builder, snapshot);
  return wo_json_end(builder);
}

char *wo_top_to_csv(const WoSites *sites, const WoGroups *blame)
{
  GString *csv = g_string_new("bytes,count,file,line,function,site_kind,label\r\n");
  for (gsize i = 0; i < blame->groups.len; i++) {
    const WoGroup *group = &blame->groups.data[i];
    const WoSite *site = wo_sites_get(sites, group->key);
    g_string_append_printf(csv, "%" G_GINT64_FORMAT ",%u,", group->bytes, group->count);
    wo_csv_append_text(csv, site->file);
    g_string_append_c(csv, ',');
    if (site->file != NULL)
      g_string_append_printf(csv, "%" G_GINT64_FORMAT, site->line);
    g_string_append_c(csv, ',');
    wo_csv_append_text(csv, site->function);
    g_string_append_printf(csv, ",%s,", wo_site_kind_name(site->kind));
    wo_csv_append_text(csv, wo_site_label(site));
    g_string_append(csv, "\r\n");
  }
  return g_string_free(csv, FALSE);
}
