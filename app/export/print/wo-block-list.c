#include "export/print/wo-block-list.h"

#include "explain/wo-labels.h"
#include "export/print/wo-columns.h"
#include "export/print/wo-csv.h"
#include "export/print/wo-fact-json.h"
#include "export/print/wo-summary.h"
#include "export/print/wo-top.h"
#include "export/print/wo-warning-list.h"

#include <glib/gi18n.h>

static const WoAttributeId csv_columns[] = {
    WO_BY_SHAPE, WO_BY_DTYPE,         WO_BY_MODULE,          WO_BY_MODULE_CLASS, WO_BY_NAME,
    WO_BY_ROLE,  WO_BY_PHASE,         WO_BY_AUTOGRAD_NODE,   WO_BY_OPERATOR,     WO_BY_GRAD_MODE,
    WO_BY_RANGE, WO_BY_USER_METADATA, WO_BY_COMPILE_CONTEXT, WO_BY_HOLDER,
};

static WoGroups *list_blocks(const WoFacts *facts, WoMoment moment)
{
  return wo_query_run(facts, &(WoQuery){NULL, moment, moment, {WO_BY_ALLOCATION}, 1});
}

static WoExtent extent_of(const WoSubject *block)
{
  return wo_device_get_allocation(block->facts->sites->device, block->allocation);
}

static const WoSite *site_of(const WoSubject *block)
{
  return wo_sites_get(block->facts->sites, block->site);
}

static const char *or_blank(const char *text)
{
  return text != NULL ? text : "";
}

/* A name says all that the line could, and a file without facts needs no columns for them. */
static void add_row(WoColumns *table, const WoSubject *block)
{
  WoLabel size = wo_format_bytes(extent_of(block).size);
  const char *role = block->role != WO_ROLE_UNKNOWN ? wo_role_label(block->role) : "";
  const char *site = wo_site_label(site_of(block));
  if (!block->facts->sites->device->has_facts) {
    wo_columns_add_row(table, size.text, role, site, NULL);
    return;
  }
  g_autofree char *tensor = wo_describe_tensor(block);
  const char *name = wo_subject_get_text(block, WO_BY_NAME);
  const char *owner = name != NULL ? name : wo_subject_get_text(block, WO_BY_MODULE);
  wo_columns_add_row(table, size.text, or_blank(tensor), role, or_blank(owner),
                     name != NULL ? "" : site, NULL);
}

static WoColumns *make_table(const WoFacts *facts)
{
  const char *role = wo_attribute_label(facts, WO_BY_ROLE);
  gboolean has_facts = facts->sites->device->has_facts;
  WoColumns *table = wo_columns_new(has_facts ? "rllll" : "rll");
  if (has_facts)
    wo_columns_add_row(table, _("Size"), _("Tensor"), role, _("Name or module"), _("Site"), NULL);
  else
    wo_columns_add_row(table, _("Size"), role, _("Site"), NULL);
  return table;
}

static void append_table(GString *text, const WoFacts *facts, const WoGroups *blocks,
                         gsize max_rows)
{
  g_autoptr(WoColumns) table = make_table(facts);
  gsize n_rows = blocks->count - 1 <= max_rows ? blocks->count : max_rows;
  gint64 rest = blocks->total;
  for (gsize i = 0; i < n_rows; i++) {
    WoSubject block = wo_facts_of_allocation(facts, blocks->groups.data[i].key);
    add_row(table, &block);
    rest -= blocks->groups.data[i].bytes;
  }
  gulong n_rest = blocks->count - n_rows;
  g_autofree char *label = g_strdup_printf(ngettext("%s other", "%s others", n_rest),
                                           wo_format_count((gint64)n_rest).text);
  if (n_rest > 0 && facts->sites->device->has_facts)
    wo_columns_add_row(table, wo_format_bytes(rest).text, label, "", "", "", NULL);
  else if (n_rest > 0)
    wo_columns_add_row(table, wo_format_bytes(rest).text, "", label, NULL);
  g_string_append_c(text, '\n');
  wo_columns_append(table, text, "  ");
}

char *wo_block_list_to_text(const WoFacts *facts, WoMoment moment, gsize max_rows)
{
  const WoDevice *device = facts->sites->device;
  g_autoptr(WoGroups) blocks = list_blocks(facts, moment);
  GString *text = g_string_new(NULL);
  wo_top_append_heading(text, device, blocks->moment, blocks->total);
  if (blocks->count > 0)
    append_table(text, facts, blocks, max_rows);
  g_autoptr(GPtrArray) warnings = wo_warnings_collect_for(device->snapshot, device);
  wo_warning_list_append(text, warnings, NULL);
  return g_string_free(text, FALSE);
}

static void add_annotations(JsonBuilder *builder, const GPtrArray *texts)
{
  wo_json_begin_array(builder, "annotations");
  for (guint i = 0; texts != NULL && i < texts->len; i++)
    json_builder_add_string_value(builder, texts->pdata[i]);
  json_builder_end_array(builder);
}

/* By allocation: what `_annotate_tensor` has said of it by that moment. */
static GHashTable *index_annotations(const WoDevice *device, WoMoment moment)
{
  GHashTable *index = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
  for (gsize i = 0; i < device->annotates.len && device->annotates.data[i] < moment; i++) {
    guint32 event = device->annotates.data[i];
    gpointer key = GUINT_TO_POINTER(device->events.data[event].allocation);
    if (!g_hash_table_contains(index, key))
      g_hash_table_insert(index, key, g_ptr_array_new());
    const WoContext *context =
        wo_symbols_context(device->symbols, wo_device_get_event(device, event).context);
    g_ptr_array_add(g_hash_table_lookup(index, key),
                    (gpointer)wo_symbols_text(device->symbols, context->user_metadata));
  }
  return index;
}

static void add_block(JsonBuilder *builder, const WoSubject *block, GHashTable *annotations)
{
  const WoDevice *device = block->facts->sites->device;
  WoExtent extent = extent_of(block);
  json_builder_begin_object(builder);
  wo_json_add_int(builder, "bytes", extent.size);
  wo_json_add_int(builder, "allocated_bytes", extent.footprint);
  wo_json_add_string(builder, "address", wo_format_address(extent.address).text);
  wo_top_add_event(builder, extent.birth);
  wo_fact_json_add_subject(builder, block);
  add_annotations(builder, g_hash_table_lookup(annotations, GUINT_TO_POINTER(block->allocation)));
  wo_top_add_site(builder, site_of(block));
  wo_fact_json_add_source(builder, device->symbols, site_of(block));
  json_builder_end_object(builder);
}

char *wo_block_list_to_json(const WoFacts *facts, WoMoment moment)
{
  const WoDevice *device = facts->sites->device;
  g_autoptr(WoGroups) blocks = list_blocks(facts, moment);
  g_autoptr(GHashTable) annotations = index_annotations(device, blocks->moment);
  g_autoptr(JsonBuilder) builder = wo_json_begin();
  wo_top_add_device(builder, device);
  wo_top_add_event(builder, blocks->moment);
  wo_json_add_int(builder, "total_bytes", blocks->total);
  wo_json_begin_array(builder, "blocks");
  for (gsize i = 0; i < blocks->groups.len; i++) {
    WoSubject block = wo_facts_of_allocation(facts, blocks->groups.data[i].key);
    add_block(builder, &block, annotations);
  }
  json_builder_end_array(builder);
  wo_summary_add_warnings(builder, device->snapshot);
  return wo_json_end(builder);
}

char *wo_block_list_to_csv(const WoFacts *facts, WoMoment moment)
{
  g_autoptr(WoGroups) blocks = list_blocks(facts, moment);
  GString *csv = g_string_new("bytes,address");
  for (gsize i = 0; i < G_N_ELEMENTS(csv_columns); i++)
    g_string_append_printf(csv, ",%s", wo_attributes[csv_columns[i]].name);
  g_string_append(csv, "," WO_TOP_SITE_COLUMNS "\r\n");

  for (gsize i = 0; i < blocks->groups.len; i++) {
    WoSubject block = wo_facts_of_allocation(facts, blocks->groups.data[i].key);
    g_string_append_printf(csv, "%" G_GINT64_FORMAT ",%s", extent_of(&block).size,
                           wo_format_address(extent_of(&block).address).text);
    for (gsize column = 0; column < G_N_ELEMENTS(csv_columns); column++) {
      g_string_append_c(csv, ',');
      wo_csv_append_text(csv, wo_subject_get_text(&block, csv_columns[column]));
    }
    wo_top_append_site_cells(csv, site_of(&block));
    g_string_append(csv, "\r\n");
  }
  return g_string_free(csv, FALSE);
}
