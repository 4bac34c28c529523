#include "ui/pages/wo-block-table.h"

#include "explain/wo-labels.h"
#include "explain/wo-period-account.h"
#include "ui/state/wo-cursor-query.h"
#include "ui/widgets/wo-virtual-table.h"

#include <glib/gi18n.h>

typedef struct {
  WoIndexVector blocks;
  char *summary;
  WoMomentRange elsewhere; /* if the list is empty, the period that allocated the highlight */
} Answer;

struct _WoBlockTable {
  GtkBox parent_instance;
  WoSession *session;
  WoCursorQuery *cursor_query;
  WoQuestionOptions options;
  Answer *shown; /* may trail the session; or NULL */
  GtkWidget *title;
  GtkWidget *summary;
  GtkWidget *go_elsewhere;
  WoVirtualTable *table;
  gboolean seeks_selection; /* it is yet to be scrolled to */
};

G_DEFINE_FINAL_TYPE(WoBlockTable, wo_block_table, GTK_TYPE_BOX)

static const WoViewState *state_of(WoBlockTable *self)
{
  return wo_session_state(self->session);
}

static const WoFacts *facts_of(WoBlockTable *self)
{
  return wo_scene_get_facts(state_of(self)->scene);
}

/* Rows */

static void fill(gpointer owner, guint row, guint column, WoCellContent *content)
{
  WoBlockTable *self = owner;
  content->text = wo_describe_block_cell(facts_of(self), self->shown->blocks.data[row], column);
}

static char *describe(gpointer owner, guint row)
{
  WoBlockTable *self = owner;
  guint32 block = self->shown->blocks.data[row];
  g_autofree char *text = wo_describe_allocation(facts_of(self), block);
  g_autofree char *holder = wo_describe_block_cell(facts_of(self), block, WO_BLOCK_HOLDER);
  return holder != NULL ? g_strdup_printf(_("%s\nHeld by %s"), text, holder)
                        : g_steal_pointer(&text);
}

/* The cursor stays, since the list is about it. */
static void choose(gpointer owner, guint row)
{
  WoBlockTable *self = owner;
  wo_session_select(self->session, (WoSelection){self->shown->blocks.data[row], WO_NONE},
                    state_of(self)->cursor);
}

static void sort(gpointer owner, guint column, gboolean descending)
{
  WoBlockTable *self = owner;
  self->options.column = column;
  self->options.descending = descending;
  wo_cursor_query_set_options(self->cursor_query, self->options);
}

static WoCodeLine find_selected_line(WoBlockTable *self)
{
  const WoSites *sites = facts_of(self)->sites;
  guint32 selected = state_of(self)->selection.allocation;
  if (selected == WO_NONE)
    return (WoCodeLine){0};
  return wo_site_get_named_line(wo_sites_get(sites, sites->of_allocation[selected]));
}

static guint32 find_selected_row(WoBlockTable *self)
{
  guint32 selected = state_of(self)->selection.allocation;
  for (guint32 row = 0; selected != WO_NONE && row < self->shown->blocks.len; row++) {
    if (self->shown->blocks.data[row] == selected)
      return row;
  }
  return WO_NONE;
}

static void show_selection(WoBlockTable *self)
{
  gtk_widget_action_set_enabled(GTK_WIDGET(self), "row.show-source",
                                find_selected_line(self).file != NULL);
  if (self->shown == NULL)
    return;
  guint32 row = find_selected_row(self);
  wo_virtual_table_select(self->table, row);
  if (self->seeks_selection && wo_cursor_query_is_current(self->cursor_query)) {
    wo_virtual_table_scroll_to(self->table, row);
    self->seeks_selection = FALSE;
  }
}

static void show_in_trace(GtkWidget *widget, const char *name, GVariant *parameter)
{
  gtk_widget_activate_action(widget, "view.page", "s", "trace");
  wo_session_fit_selection(WO_BLOCK_TABLE(widget)->session);
}

static void show_source(GtkWidget *widget, const char *name, GVariant *parameter)
{
  WoCodeLine line = find_selected_line(WO_BLOCK_TABLE(widget));
  wo_widget_show_source(widget, line.file, line.line);
}

static void go_elsewhere(WoBlockTable *self)
{
  if (self->shown == NULL)
    return;
  WoMomentRange period = self->shown->elsewhere;
  gtk_widget_activate_action(GTK_WIDGET(self), "blame.list-allocated", NULL);
  wo_session_set_period(self->session, period, NULL);
}

/* Following the session */

/* It has no length if the trace allocates none of the blocks. */
static WoMomentRange find_allocating_period(const WoDevice *device, GBytes *mask)
{
  WoBlockChoice choice = {{0, wo_device_last_moment(device)}, WO_MEASURE_ALLOCATED, mask};
  g_auto(WoIndexVector) blocks = {0};
  wo_block_choice_list(&choice, device, &blocks);
  if (choice.period.last == 0 || blocks.len == 0)
    return (WoMomentRange){0};
  const WoTimeline *extents = &device->allocations;
  return (WoMomentRange){wo_timeline_get(extents, blocks.data[0]).birth - 1,
                         wo_timeline_get(extents, *wo_vector_last(&blocks)).birth};
}

static gpointer make_answer(const WoQuestion *question)
{
  const WoDevice *device = wo_scene_get_device(question->scene);
  const WoQuestionOptions *options = &question->options;
  WoBlockChoice blocks = {question->period, options->measure, question->mask};
  Answer *answer = g_new0(Answer, 1);
  WoAmount total = wo_block_choice_list(&blocks, device, &answer->blocks);
  wo_blocks_sort(wo_scene_get_facts(question->scene), wo_describe_key, options->column,
                 options->descending, &answer->blocks);
  answer->summary = wo_describe_block_total(&blocks, total);
  if (total.count == 0 && question->mask != NULL)
    answer->elsewhere = find_allocating_period(device, question->mask);
  return answer;
}

static void free_answer(gpointer data)
{
  Answer *answer = data;
  wo_vector_clear(&answer->blocks);
  g_free(answer->summary);
  g_free(answer);
}

static void take_answer(GtkWidget *widget, gpointer data)
{
  WoBlockTable *self = WO_BLOCK_TABLE(widget);
  g_clear_pointer(&self->shown, free_answer);
  self->shown = data;
  wo_virtual_table_refresh(self->table, (guint)self->shown->blocks.len);
  gtk_label_set_text(GTK_LABEL(self->summary), self->shown->summary);
  gtk_widget_set_visible(self->go_elsewhere, self->shown->elsewhere.last > 0);
  show_selection(self);
}

static void show_title(WoBlockTable *self)
{
  const char *name = state_of(self)->highlight_name;
  g_autofree char *title =
      name != NULL ? g_strdup_printf(_("Blocks of %s"), name) : g_strdup(_("All blocks"));
  g_autofree char *shown = wo_widget_limit_text(title);
  gtk_label_set_text(GTK_LABEL(self->title), shown);
}

static void show_columns(WoBlockTable *self)
{
  for (WoBlockColumn column = 0; column < WO_N_BLOCK_COLUMNS; column++)
    gtk_column_view_column_set_visible(wo_virtual_table_get_column(self->table, column),
                                       wo_block_column_is_useful(facts_of(self), column));
  gtk_column_view_column_set_title(wo_virtual_table_get_column(self->table, WO_BLOCK_ROLE),
                                   wo_attribute_label(facts_of(self), WO_BY_ROLE));
}

static void on_changed(gpointer table, WoChanges changes)
{
  WoBlockTable *self = table;
  if (changes & WO_CHANGED_SCENE) {
    g_clear_pointer(&self->shown, free_answer);
    wo_virtual_table_blank(self->table);
    show_columns(self);
  }
  if (changes & WO_CHANGED_HIGHLIGHT) {
    show_title(self);
    wo_virtual_table_scroll_to(self->table, 0);
  }
  if (changes & WO_CHANGED_SELECTION) {
    self->seeks_selection = TRUE;
    show_selection(self);
  }
}

void wo_block_table_set_measure(WoBlockTable *self, WoMeasure measure)
{
  self->options.measure = measure;
  wo_cursor_query_set_options(self->cursor_query, self->options);
}

/* The widget */

static void wo_block_table_dispose(GObject *object)
{
  g_clear_object(&WO_BLOCK_TABLE(object)->cursor_query);
  G_OBJECT_CLASS(wo_block_table_parent_class)->dispose(object);
}

static void wo_block_table_finalize(GObject *object)
{
  WoBlockTable *self = WO_BLOCK_TABLE(object);
  g_clear_pointer(&self->shown, free_answer);
  g_clear_object(&self->session);
  G_OBJECT_CLASS(wo_block_table_parent_class)->finalize(object);
}

static void wo_block_table_class_init(WoBlockTableClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->dispose = wo_block_table_dispose;
  G_OBJECT_CLASS(klass)->finalize = wo_block_table_finalize;
  gtk_widget_class_install_action(widget_class, "row.show-in-trace", NULL, show_in_trace);
  gtk_widget_class_install_action(widget_class, "row.show-source", NULL, show_source);
}

static WoVirtualTable *make_table(WoBlockTable *self)
{
  static const WoVirtualTableFuncs funcs = {fill, describe, choose, sort};
  static const struct {
    WoCellKind kind;
    guint min_chars;
  } columns[WO_N_BLOCK_COLUMNS] = {
      [WO_BLOCK_SIZE] = {WO_CELL_NUMBER, 9},       [WO_BLOCK_SHAPE] = {WO_CELL_TEXT, 15},
      [WO_BLOCK_DTYPE] = {WO_CELL_TEXT, 8},        [WO_BLOCK_NAME] = {WO_CELL_WIDE_TEXT, 16},
      [WO_BLOCK_ROLE] = {WO_CELL_TEXT, 15},        [WO_BLOCK_LINE] = {WO_CELL_WIDE_TEXT, 18},
      [WO_BLOCK_STEP] = {WO_CELL_NUMBER, 5},       [WO_BLOCK_LIFETIME] = {WO_CELL_NUMBER, 11},
      [WO_BLOCK_HOLDER] = {WO_CELL_WIDE_TEXT, 12},
  };
  g_autoptr(GMenu) menu = g_menu_new();
  g_menu_append(menu, _("Show in _Trace"), "row.show-in-trace");
  g_menu_append(menu, _("Show _Source"), "row.show-source");
  g_menu_append(menu, _("_Copy"), "table.copy");
  WoVirtualTable *table = wo_virtual_table_new(_("Blocks"), &funcs, self, G_MENU_MODEL(menu));
  for (WoBlockColumn column = 0; column < WO_N_BLOCK_COLUMNS; column++)
    wo_virtual_table_add_column(table, wo_block_column_title(column), columns[column].kind,
                                columns[column].min_chars);
  wo_virtual_table_show_order(table, self->options.column, self->options.descending);
  return table;
}

static void wo_block_table_init(WoBlockTable *self)
{
  self->options = (WoQuestionOptions){.column = WO_BLOCK_SIZE, .descending = TRUE};
  self->title = wo_line_new("", "heading", PANGO_ELLIPSIZE_END);
  self->summary = wo_line_new("", "dim-label numeric", PANGO_ELLIPSIZE_START);
  gtk_widget_set_name(self->summary, "block-summary");
  self->table = make_table(self);
  self->go_elsewhere =
      g_object_new(GTK_TYPE_BUTTON, "label", _("Show Where Allocated"), "visible", FALSE, NULL);
  gtk_widget_add_css_class(self->go_elsewhere, "suggested-action");
  g_signal_connect_swapped(self->go_elsewhere, "clicked", G_CALLBACK(go_elsewhere), self);

  GtkWidget *bar = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 12);
  gtk_widget_add_css_class(bar, "table-heading");
  gtk_box_append(GTK_BOX(bar), self->title);
  gtk_box_append(GTK_BOX(bar), self->summary);
  gtk_box_append(GTK_BOX(bar), self->go_elsewhere);
  gtk_orientable_set_orientation(GTK_ORIENTABLE(self), GTK_ORIENTATION_VERTICAL);
  gtk_box_append(GTK_BOX(self), bar);
  gtk_box_append(GTK_BOX(self), GTK_WIDGET(self->table));
}

WoBlockTable *wo_block_table_new(WoSession *session)
{
  static const WoCursorQueryFuncs funcs = {make_answer, free_answer, take_answer,
                                           WO_MASK_HIGHLIGHT};
  WoBlockTable *self = g_object_new(WO_TYPE_BLOCK_TABLE, NULL);
  self->session = g_object_ref(session);
  self->cursor_query = wo_cursor_query_new(GTK_WIDGET(self), session, &funcs);
  wo_cursor_query_set_options(self->cursor_query, self->options);
  wo_session_observe(session, self, on_changed);
  return self;
}
