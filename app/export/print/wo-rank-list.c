#include "export/print/wo-rank-list.h"

#include "explain/wo-labels.h"
#include "explain/wo-rank-account.h"
#include "export/print/wo-columns.h"
#include "export/print/wo-warning-list.h"
#include "jobs/remote/wo-remote-copy.h"

#include <glib/gi18n.h>

static WoLabel format_known(gint64 number)
{
  return number >= 0 ? wo_format_count(number) : (WoLabel){"-"};
}

void wo_rank_list_append_warnings(GString *text, const WoRanks *ranks, guint32 skipped)
{
  for (gsize i = 0; i < ranks->n_readable; i++) {
    if (i != skipped)
      wo_warning_list_append_serious(text, ranks->ranks.data[i].warnings,
                                     ranks->ranks.data[i].name);
  }
  for (gsize i = ranks->n_readable; i < ranks->ranks.len; i++) {
    const WoRank *rank = &ranks->ranks.data[i];
    g_autofree char *warning =
        g_strdup_printf(_("Warning: %s cannot be read: %s"), rank->name, rank->error);
    g_string_append_c(text, '\n');
    wo_append_wrapped(text, warning, "", "  ");
  }
}

char *wo_rank_list_to_text(const WoRanks *ranks)
{
  g_autoptr(WoColumns) table = wo_columns_new("rrrrrl");
  wo_columns_add_row(table, _("Rank"), _("Step"), _("Peak allocated"), _("Peak reserved"),
                     _("OOMs"), _("File"), NULL);
  for (gsize i = 0; i < ranks->n_readable; i++) {
    const WoRank *rank = &ranks->ranks.data[i];
    wo_columns_add_row(table, format_known(rank->rank).text,
                       format_known(wo_rank_get_step_reached(rank)).text,
                       wo_format_bytes(rank->figures.peak_allocated).text,
                       wo_format_bytes(rank->figures.peak_reserved).text,
                       wo_format_count((gint64)rank->n_ooms).text, rank->name, NULL);
  }

  GString *text = g_string_new(NULL);
  wo_append_wrapped(text, ranks->headline, "", "");
  for (gsize i = 0; i < ranks->findings.len; i++) {
    g_autofree char *finding = wo_rank_finding_describe(ranks, &ranks->findings.data[i]);
    wo_append_wrapped(g_string_append_c(text, '\n'), finding, "", "");
  }
  g_string_append_c(text, '\n');
  wo_columns_append(table, text, "  ");
  wo_rank_list_append_warnings(text, ranks, WO_NONE);
  return g_string_free(text, FALSE);
}

const WoDocument *wo_rank_list_find_document(const WoRanks *ranks, const GPtrArray *sorted)
{
  const WoRankSummary *summary = ranks->ranks.data[ranks->chosen].summary;
  for (guint i = 0; i < sorted->len; i++) {
    const WoDocument *document = sorted->pdata[i];
    const WoDevice *device = document->analysis->device;
    if (document->outcome == WO_OUTCOME_OOM ||
        (device->kind == summary->device_kind && device->index == summary->device))
      return document;
  }
  return NULL;
}

static void begin_entry(JsonBuilder *builder, const char *id, const WoRanks *ranks,
                        const WoRankFinding *finding)
{
  json_builder_begin_object(builder);
  wo_json_add_string(builder, "id", id);
  wo_json_add_int(builder, "rank", ranks->ranks.data[finding->rank].rank);
  wo_json_add_string(builder, "kind", wo_device_kind_name(finding->device_kind));
  wo_json_add_int(builder, "device", finding->device);
}

static void add_excesses(JsonBuilder *builder, const WoRankFinding *finding)
{
  static const char *const kinds[WO_N_PART_KINDS] = {"holder", "line", "module", "role"};
  wo_json_begin_array(builder, "differences");
  for (WoRankPartKind kind = 0; kind < WO_N_PART_KINDS; kind++) {
    const WoRankPart *part = finding->excesses[kind].part;
    if (part == NULL)
      continue;
    json_builder_begin_object(builder);
    wo_json_add_string(builder, "by", kinds[kind]);
    wo_json_add_string(builder, "label",
                       part->site != NULL ? wo_site_label(part->site) : part->name);
    wo_json_add_int(builder, "bytes", part->bytes);
    wo_json_add_int(builder, "usual_bytes", finding->excesses[kind].usual);
    json_builder_end_object(builder);
  }
  json_builder_end_array(builder);
}

void wo_rank_list_add_findings(JsonBuilder *builder, const WoRanks *ranks)
{
  for (gsize i = 0; i < ranks->findings.len; i++) {
    const WoRankFinding *finding = &ranks->findings.data[i];
    const WoSite *site = finding->site != NULL ? finding->site : &(WoSite){0};
    g_autofree char *text = wo_rank_finding_describe(ranks, finding);
    begin_entry(builder, wo_rank_finding_name(finding->kind), ranks, finding);
    wo_json_add_int(builder, "bytes", finding->bytes);
    wo_json_add_int(builder, "bytes_per_step", finding->bytes_per_step);
    wo_json_add_string(builder, "holder", finding->holder_path);
    wo_json_add_string(builder, "file", site->file);
    wo_json_add_int_or_null(builder, "line", site->file != NULL ? site->line : -1);
    wo_json_add_string(builder, "text", text);
    wo_json_begin_array(builder, "other_ranks");
    for (gsize j = 0; j < finding->others.len; j++)
      json_builder_add_int_value(builder, ranks->ranks.data[finding->others.data[j]].rank);
    json_builder_end_array(builder);
    add_excesses(builder, finding);
    json_builder_end_object(builder);
  }
}

void wo_rank_list_add_fix(JsonBuilder *builder, const WoRanks *ranks, const WoRankFinding *finding)
{
  g_autofree char *change = wo_rank_finding_describe_change(ranks, finding);
  begin_entry(builder, wo_rank_fix_name(finding->fix), ranks, finding);
  wo_json_add_string(builder, "change", change);
  wo_json_add_int(builder, "saving_bytes", finding->bytes);
  wo_json_add_string(builder, "fits", NULL);
  wo_json_add_string(builder, "peak_allocated_bytes", NULL);
  wo_json_add_bool(builder, "estimate", TRUE);
  wo_json_add_string(builder, "finding", wo_rank_finding_name(finding->kind));
  wo_json_add_string(builder, "whatif_options", NULL);
  wo_json_begin_array(builder, "together_with");
  json_builder_end_array(builder);
  json_builder_end_object(builder);
}

static void add_path(JsonBuilder *builder, const WoRank *rank)
{
  g_autofree char *path = wo_remote_copy_name_file(rank->path);
  wo_json_add_string(builder, "path", path);
}

static void add_rank(JsonBuilder *builder, const WoRank *rank)
{
  json_builder_begin_object(builder);
  add_path(builder, rank);
  wo_json_add_int_or_null(builder, "rank", rank->rank);
  wo_json_add_int_or_null(builder, "step", rank->step);
  wo_json_add_string(builder, "error", rank->error);
  if (rank->error == NULL) {
    wo_json_add_string(builder, "kind", wo_device_kind_name(rank->device_kind));
    wo_json_add_int(builder, "device", rank->device);
    wo_json_add_int(builder, "ooms", (gint64)rank->n_ooms);
    wo_json_add_int(builder, "peak_requested_bytes", rank->figures.peak_requested);
    wo_json_add_int(builder, "peak_allocated_bytes", rank->figures.peak_allocated);
    wo_json_add_int(builder, "peak_reserved_bytes", rank->figures.peak_reserved);
    wo_warnings_add_json(builder, rank->warnings);
  }
  json_builder_end_object(builder);
}

void wo_rank_list_add(JsonBuilder *builder, const WoRanks *ranks)
{
  static const char *const reasons[] = {
      [WO_NOTABLE_NONE] = "highest_peak",         [WO_NOTABLE_OOM] = "oom",
      [WO_NOTABLE_OUTLIER] = "outlier",           [WO_NOTABLE_LEAK] = "leak",
      [WO_NOTABLE_STRAY_MEMORY] = "stray_memory",
  };
  wo_json_begin_array(builder, "ranks");
  for (gsize i = 0; i < ranks->ranks.len; i++)
    add_rank(builder, &ranks->ranks.data[i]);
  json_builder_end_array(builder);

  const WoRank *chosen = &ranks->ranks.data[ranks->chosen];
  wo_json_begin_object(builder, "chosen");
  add_path(builder, chosen);
  wo_json_add_int_or_null(builder, "rank", chosen->rank);
  wo_json_add_string(builder, "reason", reasons[ranks->notable]);
  wo_json_add_string(builder, "headline", ranks->headline);
  json_builder_end_object(builder);
}

char *wo_rank_list_to_json(const WoRanks *ranks)
{
  g_autoptr(JsonBuilder) builder = wo_json_begin();
  wo_rank_list_add(builder, ranks);
  wo_json_begin_array(builder, "findings");
  wo_rank_list_add_findings(builder, ranks);
  json_builder_end_array(builder);
  g_autoptr(GPtrArray) warnings = g_ptr_array_new();
  for (gsize i = 0; i < ranks->n_readable; i++)
    g_ptr_array_extend(warnings, ranks->ranks.data[i].warnings, NULL, NULL);
  wo_warnings_add_json(builder, warnings);
  return wo_json_end(builder);
}
