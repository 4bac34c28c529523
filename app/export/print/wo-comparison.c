#include "export/print/wo-comparison.h"

#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"
#include "export/print/wo-columns.h"
#include "export/print/wo-fact-json.h"
#include "export/print/wo-top.h"
#include "export/print/wo-warning-list.h"

#include <glib/gi18n.h>

static void add_row(WoColumns *table, const char *label, const gint64 *bytes)
{
  wo_columns_add_row(table, wo_format_change(bytes[WO_SIDE_B] - bytes[WO_SIDE_A]).text,
                     wo_format_bytes(bytes[WO_SIDE_A]).text, wo_format_bytes(bytes[WO_SIDE_B]).text,
                     label, NULL);
}

static void append_rows(GString *text, const WoDiff *diff, gsize max_rows)
{
  gboolean is_by_site = diff->attribute == WO_BY_SITE;
  if (diff->rows.len == 0 || diff->rows.data[0].change == 0) {
    wo_append_wrapped(text, is_by_site ? _("No site changed.") : _("No group changed."), "", "");
    return;
  }

  g_autoptr(WoColumns) table = wo_columns_new("rrrl");
  wo_columns_add_row(
      table, _("Change"), "A", "B",
      is_by_site ? _("Site") : wo_attribute_label(diff->facts[WO_SIDE_B], diff->attribute), NULL);
  gint64 rest[] = {diff->totals[WO_SIDE_A], diff->totals[WO_SIDE_B]};
  gsize n_rows = 0;
  for (; n_rows < MIN(diff->rows.len, max_rows) && diff->rows.data[n_rows].change != 0; n_rows++) {
    const WoDiffRow *row = &diff->rows.data[n_rows];
    g_autofree char *label =
        wo_describe_key(diff->facts[row->side], diff->attribute, row->keys[row->side]);
    add_row(table, label, row->bytes);
    rest[WO_SIDE_A] -= row->bytes[WO_SIDE_A];
    rest[WO_SIDE_B] -= row->bytes[WO_SIDE_B];
  }
  gulong n_rest = diff->rows.len - n_rows;
  if (n_rest > 0) {
    WoLabel number = wo_format_count((gint64)n_rest);
    g_autofree char *label =
        is_by_site
            ? g_strdup_printf(ngettext("%s other site", "%s other sites", n_rest), number.text)
            : g_strdup_printf(ngettext("%s other", "%s others", n_rest), number.text);
    add_row(table, label, rest);
  }
  g_string_append_c(text, '\n');
  wo_columns_append(table, text, "  ");
}

static void append_warnings(GString *text, const WoDevice *device, const char *side)
{
  g_autoptr(GPtrArray) warnings = wo_warnings_collect_for(device->snapshot, device);
  wo_warning_list_append(text, warnings, side);
}

char *wo_comparison_to_text(const WoDiff *diff, gsize max_rows)
{
  GString *text = g_string_new(NULL);
  g_autofree char *headline = wo_describe_diff(diff);
  wo_append_wrapped(text, headline, "", "");
  append_rows(text, diff, max_rows);
  gboolean is_one_run = wo_diff_is_of_one_run(diff);
  append_warnings(text, diff->devices[WO_SIDE_A], is_one_run ? NULL : "A");
  if (!is_one_run)
    append_warnings(text, diff->devices[WO_SIDE_B], "B");
  return g_string_free(text, FALSE);
}

static void add_side(JsonBuilder *builder, const char *key, const WoDiff *diff, WoSide side,
                     const WoDevice *device)
{
  wo_json_begin_object(builder, key);
  wo_top_add_device(builder, device);
  wo_top_add_event(builder, diff->moments[side]);
  wo_json_add_int(builder, "total_bytes", diff->totals[side]);
  g_autoptr(GPtrArray) warnings = wo_warnings_collect_for(device->snapshot, device);
  wo_warnings_add_json(builder, warnings);
  json_builder_end_object(builder);
}

static void add_warnings(JsonBuilder *builder, const WoDevice *a, const WoDevice *b)
{
  g_autoptr(GPtrArray) warnings = wo_warnings_collect_for(a->snapshot, a);
  if (b != a)
    g_ptr_array_extend_and_steal(warnings, wo_warnings_collect_for(b->snapshot, b));
  wo_warnings_add_json(builder, warnings);
}

char *wo_comparison_to_json(const WoDiff *diff)
{
  const WoDevice *a = diff->devices[WO_SIDE_A];
  const WoDevice *b = diff->devices[WO_SIDE_B];
  g_autoptr(JsonBuilder) builder = wo_json_begin();
  add_side(builder, "a", diff, WO_SIDE_A, a);
  add_side(builder, "b", diff, WO_SIDE_B, b);
  wo_json_add_int(builder, "delta_bytes", diff->totals[WO_SIDE_B] - diff->totals[WO_SIDE_A]);
  wo_json_begin_array(builder, "groups");
  for (gsize i = 0; i < diff->rows.len; i++) {
    const WoDiffRow *row = &diff->rows.data[i];
    json_builder_begin_object(builder);
    if (row->site != NULL)
      wo_top_add_site(builder, row->site);
    else
      wo_fact_json_add_key(builder, diff->facts[row->side], diff->attribute, row->keys[row->side]);
    wo_json_add_int(builder, "a_bytes", row->bytes[WO_SIDE_A]);
    wo_json_add_int(builder, "b_bytes", row->bytes[WO_SIDE_B]);
    wo_json_add_int(builder, "delta_bytes", row->change);
    wo_json_add_int(builder, "a_count", row->counts[WO_SIDE_A]);
    wo_json_add_int(builder, "b_count", row->counts[WO_SIDE_B]);
    json_builder_end_object(builder);
  }
  json_builder_end_array(builder);
  add_warnings(builder, a, b);
  return wo_json_end(builder);
}
