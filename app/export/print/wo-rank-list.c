#include "export/print/wo-rank-list.h"

#include "export/print/wo-columns.h"
#include "export/print/wo-warning-list.h"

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
    wo_columns_add_row(table, format_known(rank->rank).text, format_known(rank->step).text,
                       wo_format_bytes(rank->figures.peak_allocated).text,
                       wo_format_bytes(rank->figures.peak_reserved).text,
                       wo_format_count((gint64)rank->n_ooms).text, rank->name, NULL);
  }

  GString *text = g_string_new(NULL);
  wo_append_wrapped(text, ranks->headline, "", "");
  g_string_append_c(text, '\n');
  wo_columns_append(table, text, "  ");
  wo_rank_list_append_warnings(text, ranks, WO_NONE);
  return g_string_free(text, FALSE);
}

static void add_rank(JsonBuilder *builder, const WoRank *rank)
{
  json_builder_begin_object(builder);
  wo_json_add_string(builder, "path", rank->path);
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
      [WO_NOTABLE_NONE] = "highest_peak",
      [WO_NOTABLE_OOM] = "oom",
      [WO_NOTABLE_OUTLIER] = "outlier",
  };
  wo_json_begin_array(builder, "ranks");
  for (gsize i = 0; i < ranks->ranks.len; i++)
    add_rank(builder, &ranks->ranks.data[i]);
  json_builder_end_array(builder);

  const WoRank *chosen = &ranks->ranks.data[ranks->chosen];
  wo_json_begin_object(builder, "chosen");
  wo_json_add_string(builder, "path", chosen->path);
  wo_json_add_int_or_null(builder, "rank", chosen->rank);
  wo_json_add_string(builder, "reason", reasons[ranks->notable]);
  wo_json_add_string(builder, "headline", ranks->headline);
  json_builder_end_object(builder);
}

char *wo_rank_list_to_json(const WoRanks *ranks)
{
  g_autoptr(JsonBuilder) builder = wo_json_begin();
  wo_rank_list_add(builder, ranks);
  g_autoptr(GPtrArray) warnings = g_ptr_array_new();
  for (gsize i = 0; i < ranks->n_readable; i++)
    g_ptr_array_extend(warnings, ranks->ranks.data[i].warnings, NULL, NULL);
  wo_warnings_add_json(builder, warnings);
  return wo_json_end(builder);
}
