#include "export/html/wo-report-colorings.h"

#include "explain/wo-labels.h"
#include "export/html/wo-packed-table.h"

#include <glib/gi18n.h>

static const char *const stacking_names[WO_N_STACKINGS] = {
    [WO_STACKING_ALLOCATIONS] = "trace",
    [WO_STACKING_SURVIVORS] = "survivors",
    [WO_STACKING_SEGMENTS] = "cache",
};

static void add_slots(JsonBuilder *builder, const char *key, const guint8 *slots,
                      const WoIndexVector *listed)
{
  g_autoptr(WoPackedTable) table = wo_packed_table_new("slot");
  for (gsize i = 0; i < listed->len; i++)
    wo_packed_table_add_row(table, &(gint64){slots[listed->data[i]]});
  wo_packed_table_finish(table, builder, key);
}

static void add_keys(WoReportDevice *self, const WoColoring *coloring)
{
  wo_json_begin_array(self->builder, "keys");
  for (guint slot = 0; slot < WO_N_SLOTS; slot++) {
    if (coloring->labels[slot] == NULL)
      continue;
    json_builder_begin_object(self->builder);
    wo_json_add_int(self->builder, "slot", slot);
    wo_json_add_int(self->builder, "label",
                    wo_report_symbols_text(self->symbols, coloring->labels[slot]));
    json_builder_end_object(self->builder);
  }
  json_builder_end_array(self->builder);

  g_autofree char *others = g_strdup_printf(ngettext("%s other", "%s others", coloring->n_tinted),
                                            wo_format_count(coloring->n_tinted).text);
  wo_json_add_string(self->builder, "others", coloring->n_tinted > 0 ? others : NULL);
}

static void add_group(WoReportDevice *self, const WoColoring *coloring, WoSlotSet group)
{
  g_autofree char *label = wo_coloring_describe_group(coloring, group);
  guint32 slot = wo_coloring_named_slot(coloring, group);
  json_builder_begin_object(self->builder);
  wo_json_add_int(self->builder, "slots", group);
  wo_json_add_int(self->builder, "label", wo_report_symbols_text(self->symbols, label));
  if (slot != WO_NONE)
    wo_json_add_int(self->builder, "slot", slot);
  json_builder_end_object(self->builder);
}

static void add_groups(WoReportDevice *self, const WoColoring *coloring)
{
  wo_json_begin_object(self->builder, "groups");
  for (WoStackingKind kind = 0; kind < WO_N_STACKINGS; kind++) {
    WoSlotSet order[WO_N_SLOTS];
    guint count = wo_groups_find_order(wo_scene_get_stacking(self->scene, kind), coloring, order);
    wo_json_begin_array(self->builder, stacking_names[kind]);
    for (guint i = 0; i < count; i++)
      add_group(self, coloring, order[i]);
    json_builder_end_array(self->builder);
  }
  json_builder_end_object(self->builder);
}

/* What the automatic mode comes to in each plot. */
static void add_preferences(WoReportDevice *self)
{
  wo_json_begin_object(self->builder, "prefersGroups");
  for (WoStackingKind kind = 0; kind < WO_N_STACKINGS; kind++) {
    WoPlotStyle style = {.stack = WO_STACK_AUTO, .hide_freed = kind == WO_STACKING_SURVIVORS};
    WoPlotKind plot = kind == WO_STACKING_SEGMENTS ? WO_PLOT_CACHE : WO_PLOT_TRACE;
    wo_json_add_bool(self->builder, stacking_names[kind],
                     wo_plot_style_is_grouped(&style, self->scene, plot));
  }
  json_builder_end_object(self->builder);
}

void wo_report_add_colorings(WoReportDevice *self, const WoIndexVector *allocations,
                             const WoIndexVector *segments)
{
  add_preferences(self);
  wo_json_begin_array(self->builder, "colorings");
  for (gsize i = 0; i < self->colorings.len; i++) {
    WoAttributeId mode = self->colorings.data[i];
    const WoColoring *coloring = wo_scene_get_coloring(self->scene, mode);
    json_builder_begin_object(self->builder);
    wo_json_add_string(self->builder, "name", wo_attributes[mode].name);
    wo_json_add_string(self->builder, "label",
                       wo_attribute_label(&wo_scene_get_analysis(self->scene)->facts, mode));
    add_keys(self, coloring);
    /* Under any other colouring, an allocation has the colour of its leaf. */
    if (mode == WO_BY_ALLOCATION)
      add_slots(self->builder, "allocations", coloring->of_allocation, allocations);
    else
      add_groups(self, coloring);
    add_slots(self->builder, "segments", coloring->of_segment, segments);
    json_builder_end_object(self->builder);
  }
  json_builder_end_array(self->builder);
}
