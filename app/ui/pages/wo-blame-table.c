#include "ui/pages/wo-blame-table.h"

#include "explain/wo-blame-tree.h"
#include "explain/wo-code-account.h"
#include "explain/wo-labels.h"
#include "ui/state/wo-cursor-query.h"
#include "ui/widgets/wo-virtual-table.h"

#include <glib/gi18n.h>

struct _WoBlameTable {
  AdwBin parent_instance;
  WoSession *session;
  WoCursorQuery *cursor_query;
  WoVirtualTable *table;
  WoBlameTree *tree; /* may trail the session */
  WoAttributeId shown_grouping;
  WoMeasure measure;
  guint32 chosen;        /* the group that is highlighted, or WO_NONE */
  GBytes *own_highlight; /* or NULL */
  gboolean seeks_site;   /* another page has highlighted a site, whose row is yet to be shown */
};

typedef struct {
  WoAttributeId grouping;
  WoPeriodIndex *index;
  WoPeriodAnswer *figures;
} Answer;

G_DEFINE_FINAL_TYPE(WoBlameTable, wo_blame_table, ADW_TYPE_BIN)

static const WoViewState *state_of(WoBlameTable *self)
{
  return wo_session_state(self->session);
}

static guint32 group_at(WoBlameTable *self, guint row)
{
  return wo_blame_tree_get_rows(self->tree)->data[row];
}

/* Rows */

/* A group has a colour only if it has one in the plots. */
static gboolean find_color(WoBlameTable *self, guint32 group, WoRgb *color)
{
  const WoViewState *state = state_of(self);
  *color = state->style.theme->summary;
  if (group == WO_NONE || !(wo_attributes[self->shown_grouping].uses & WO_USE_COLOR) ||
      !wo_blame_tree_is_uniform(self->tree, group))
    return FALSE;
  const WoColoring *coloring = wo_scene_get_coloring(state->scene, self->shown_grouping);
  guint32 example = wo_blame_tree_get_group(self->tree, group)->example;
  *color = wo_theme_slot(state->style.theme, coloring->of_allocation[example]);
  return TRUE;
}

static char *describe_code(WoBlameTable *self, guint32 group)
{
  if (wo_blame_tree_get_group(self->tree, group)->attribute != WO_BY_SITE)
    return NULL;
  return wo_describe_site_code(state_of(self)->sources, wo_blame_tree_find_site(self->tree, group));
}

static void fill_name(WoBlameTable *self, guint32 group, WoCellContent *content)
{
  const char *filter = state_of(self)->filter_name;
  if (group == WO_NONE) {
    content->is_bold = TRUE;
    content->text =
        filter != NULL ? g_strdup_printf(_("Total of %s"), filter) : g_strdup(_("Total"));
    return;
  }
  content->text = g_strdup(wo_blame_tree_get_label(self->tree, group));
  content->code = describe_code(self, group);
  content->depth = wo_blame_tree_get_depth(self->tree, group);
  content->can_expand = wo_blame_tree_can_expand(self->tree, group);
  content->is_expanded = wo_blame_tree_is_expanded(self->tree, group);
  gboolean is_colored_by =
      wo_blame_tree_get_group(self->tree, group)->attribute == self->shown_grouping;
  content->has_dot = is_colored_by && find_color(self, group, &content->color);
}

static void fill(gpointer owner, guint row, guint column, WoCellContent *content)
{
  WoBlameTable *self = owner;
  guint32 group = group_at(self, row);
  if (column == WO_BLAME_NAME) {
    fill_name(self, group, content);
    return;
  }
  content->text = g_strdup(wo_blame_tree_format(self->tree, group, column).text);
  content->is_dim = g_str_equal(content->text, wo_format_bytes(0).text);
  if (column == WO_BLAME_SHARE) {
    content->fraction = wo_blame_tree_get_share(self->tree, group);
    find_color(self, group, &content->color);
  }
}

/* The line that the row's label names. */
static WoCodeLine find_line(WoBlameTable *self, guint32 group)
{
  const WoSite *site = wo_blame_tree_find_site(self->tree, group);
  return site != NULL ? wo_site_get_named_line(site) : (WoCodeLine){0};
}

static char *describe(gpointer owner, guint row)
{
  WoBlameTable *self = owner;
  guint32 group = group_at(self, row);
  if (group == WO_NONE)
    return NULL;
  GString *text = g_string_new(wo_blame_tree_get_label(self->tree, group));
  const char *file = find_line(self, group).file;
  g_autofree char *path = file != NULL ? wo_text_printable(file) : NULL;
  g_autofree char *code = describe_code(self, group);
  if (path != NULL)
    g_string_append_printf(text, "\n%s", path);
  if (code != NULL)
    g_string_append_printf(text, "\n%s", code);
  return g_string_free(text, FALSE);
}

static void show_selection(WoBlameTable *self)
{
  gboolean has_chosen = self->chosen != WO_NONE;
  GtkWidget *widget = GTK_WIDGET(self);
  wo_virtual_table_select(self->table,
                          has_chosen ? wo_blame_tree_find_row(self->tree, self->chosen) : WO_NONE);
  gtk_widget_action_set_enabled(widget, "row.filter", has_chosen);
  gtk_widget_action_set_enabled(widget, "row.show-source",
                                find_line(self, self->chosen).file != NULL);
}

static void show_rows(WoBlameTable *self)
{
  if (wo_blame_tree_get_index(self->tree) != NULL)
    wo_virtual_table_refresh(self->table, (guint)wo_blame_tree_get_rows(self->tree)->len);
  else
    wo_virtual_table_blank(self->table);
  show_selection(self);
}

static void show_columns(WoBlameTable *self)
{
  for (WoBlameColumn column = 0; column < WO_N_BLAME_COLUMNS; column++)
    gtk_column_view_column_set_visible(wo_virtual_table_get_column(self->table, column),
                                       wo_blame_tree_shows_column(self->tree, column));
  gtk_column_view_column_set_title(
      wo_virtual_table_get_column(self->table, WO_BLAME_NAME),
      wo_attribute_label(wo_scene_get_facts(state_of(self)->scene), self->shown_grouping));
  WoBlameOrder order = wo_blame_tree_get_order(self->tree);
  wo_virtual_table_show_order(self->table, order.column, order.descending);
}

/* What the user does */

static guint32 find_largest(WoBlameTable *self, GBytes *mask)
{
  const WoViewState *state = state_of(self);
  const WoTimeline *extents = &state->device->allocations;
  g_auto(WoIndexVector) blocks = {0};
  wo_block_choice_list(&(WoBlockChoice){state->period, self->measure, mask}, state->device,
                       &blocks);
  guint32 largest = WO_NONE;
  for (gsize i = 0; i < blocks.len; i++) {
    if (largest == WO_NONE ||
        wo_timeline_get(extents, blocks.data[i]).size > wo_timeline_get(extents, largest).size)
      largest = blocks.data[i];
  }
  return largest;
}

static void set_chosen(WoBlameTable *self, guint32 group, GBytes *highlight)
{
  g_clear_pointer(&self->own_highlight, g_bytes_unref);
  self->own_highlight = highlight != NULL ? g_bytes_ref(highlight) : NULL;
  self->chosen = group;
}

static void choose(gpointer owner, guint row)
{
  WoBlameTable *self = owner;
  guint32 group = group_at(self, row);
  wo_session_set_following(self->session, FALSE);
  if (group == WO_NONE) {
    wo_session_set_highlight(self->session, NULL, NULL);
    wo_virtual_table_select(self->table, row);
    return;
  }
  g_autoptr(GBytes) mask = wo_period_index_make_mask(wo_blame_tree_get_index(self->tree), group);
  set_chosen(self, group, mask);
  const WoGroup *chosen = wo_blame_tree_get_group(self->tree, group);
  g_autofree char *name =
      wo_describe_key(wo_scene_get_facts(state_of(self)->scene), chosen->attribute, chosen->key);
  wo_session_set_highlight(self->session, mask, name);
  wo_session_select(self->session, (WoSelection){find_largest(self, mask), WO_NONE},
                    state_of(self)->cursor);
}

static void sort(gpointer owner, guint column, gboolean descending)
{
  WoBlameTable *self = owner;
  wo_blame_tree_set_order(self->tree, (WoBlameOrder){column, descending});
  show_rows(self);
}

static void expand(gpointer owner, guint row, gboolean is_expanded)
{
  WoBlameTable *self = owner;
  if (group_at(self, row) == WO_NONE)
    return;
  wo_blame_tree_set_expanded(self->tree, group_at(self, row), is_expanded);
  show_rows(self);
}

static void filter_to_row(GtkWidget *widget, const char *name, GVariant *parameter)
{
  WoBlameTable *self = WO_BLAME_TABLE(widget);
  for (guint32 group = self->chosen; group != WO_NONE;
       group = wo_blame_tree_get_group(self->tree, group)->parent)
    wo_blame_tree_set_expanded(self->tree, group, TRUE);
  const WoViewState *state = state_of(self);
  wo_session_set_filter(self->session, state->style.highlight, state->highlight_name);
}

static void show_in_trace(GtkWidget *widget, const char *name, GVariant *parameter)
{
  gtk_widget_activate_action(widget, "view.page", "s", "trace");
}

static void show_source(GtkWidget *widget, const char *name, GVariant *parameter)
{
  WoBlameTable *self = WO_BLAME_TABLE(widget);
  WoCodeLine line = find_line(self, self->chosen);
  wo_widget_show_source(widget, line.file, line.line);
}

/* Following the session */

static gpointer make_answer(const WoQuestion *question)
{
  Answer *answer = g_new(Answer, 1);
  answer->grouping = question->options.grouping;
  answer->index = wo_scene_index_blame(question->scene, answer->grouping, question->mask);
  answer->figures = wo_period_query(answer->index, question->period);
  /* Made here, so that the rows need not wait for it. */
  if (wo_attributes[answer->grouping].uses & WO_USE_COLOR)
    wo_scene_get_coloring(question->scene, answer->grouping);
  return answer;
}

static void free_answer(gpointer data)
{
  Answer *answer = data;
  wo_period_index_unref(answer->index);
  g_free(answer->figures);
  g_free(answer);
}

static guint32 find_site_group(WoBlameTable *self, WoSiteId site)
{
  const WoGroups *groups = wo_period_index_get_groups(wo_blame_tree_get_index(self->tree));
  for (guint32 i = 0; self->shown_grouping == WO_BY_SITE && i < groups->groups.len; i++) {
    if (groups->groups.data[i].attribute == WO_BY_SITE && groups->groups.data[i].key == site)
      return i;
  }
  return WO_NONE;
}

static void reveal_highlighted_site(WoBlameTable *self)
{
  if (!self->seeks_site || wo_blame_tree_get_index(self->tree) == NULL)
    return;
  self->seeks_site = FALSE;
  guint32 group = find_site_group(self, state_of(self)->highlighted_site);
  if (group == WO_NONE)
    return;
  set_chosen(self, group, state_of(self)->style.highlight);
  guint32 parent = wo_blame_tree_get_group(self->tree, group)->parent;
  if (parent != WO_NONE)
    wo_blame_tree_set_expanded(self->tree, parent, TRUE);
  show_rows(self);
  wo_virtual_table_scroll_to(self->table, wo_blame_tree_find_row(self->tree, group));
}

static void take_answer(GtkWidget *widget, gpointer data)
{
  WoBlameTable *self = WO_BLAME_TABLE(widget);
  Answer *answer = data;
  const WoPeriodIndex *old_index = wo_blame_tree_get_index(self->tree);
  if (old_index != NULL && old_index != answer->index) {
    set_chosen(self, WO_NONE, NULL);
    wo_virtual_table_scroll_to(self->table, 0);
  }
  self->shown_grouping = answer->grouping;
  wo_blame_tree_set_answer(self->tree, wo_scene_get_facts(state_of(self)->scene), answer->index,
                           g_steal_pointer(&answer->figures));
  free_answer(answer);
  show_rows(self);
  show_columns(self);
  reveal_highlighted_site(self);
}

static void on_changed(gpointer table, WoChanges changes)
{
  WoBlameTable *self = table;
  const WoViewState *state = state_of(self);
  if ((changes & WO_CHANGED_HIGHLIGHT) && state->style.highlight != self->own_highlight) {
    set_chosen(self, WO_NONE, NULL);
    self->seeks_site = state->highlighted_site != WO_NONE;
  }
  if (changes & WO_CHANGED_SCENE)
    wo_blame_tree_set_answer(self->tree, NULL, NULL, NULL);
  if (changes & (WO_CHANGED_STYLE | WO_CHANGED_HIGHLIGHT | WO_CHANGED_SOURCES)) {
    show_rows(self);
    reveal_highlighted_site(self);
  }
}

void wo_blame_table_set_grouping(WoBlameTable *self, WoAttributeId attribute)
{
  wo_cursor_query_set_options(self->cursor_query, (WoQuestionOptions){.grouping = attribute});
}

void wo_blame_table_set_measure(WoBlameTable *self, WoMeasure measure)
{
  self->measure = measure;
}

/* The widget */

static void wo_blame_table_finalize(GObject *object)
{
  WoBlameTable *self = WO_BLAME_TABLE(object);
  g_clear_pointer(&self->tree, wo_blame_tree_free);
  g_clear_pointer(&self->own_highlight, g_bytes_unref);
  g_clear_object(&self->session);
  G_OBJECT_CLASS(wo_blame_table_parent_class)->finalize(object);
}

static void wo_blame_table_dispose(GObject *object)
{
  g_clear_object(&WO_BLAME_TABLE(object)->cursor_query);
  G_OBJECT_CLASS(wo_blame_table_parent_class)->dispose(object);
}

static void wo_blame_table_class_init(WoBlameTableClass *klass)
{
  G_OBJECT_CLASS(klass)->dispose = wo_blame_table_dispose;
  G_OBJECT_CLASS(klass)->finalize = wo_blame_table_finalize;
  gtk_widget_class_install_action(GTK_WIDGET_CLASS(klass), "row.show-in-trace", NULL,
                                  show_in_trace);
  gtk_widget_class_install_action(GTK_WIDGET_CLASS(klass), "row.filter", NULL, filter_to_row);
  gtk_widget_class_install_action(GTK_WIDGET_CLASS(klass), "row.show-source", NULL, show_source);
}

static void add_columns(WoVirtualTable *table)
{
  wo_virtual_table_add_column(table, "", WO_CELL_TREE, 12);
  wo_virtual_table_add_column(table, _("Size"), WO_CELL_NUMBER, 9);
  wo_virtual_table_add_column(table, _("Share"), WO_CELL_BAR, 6);
  wo_virtual_table_add_column(table, _("Blocks"), WO_CELL_NUMBER, 11);
  wo_virtual_table_add_column(table, _("Net Change"), WO_CELL_NUMBER, 10);
  wo_virtual_table_add_column(table, _("Still Alive"), WO_CELL_NUMBER, 9);
  wo_virtual_table_add_column(table, _("Allocated"), WO_CELL_NUMBER, 9);
  wo_virtual_table_add_column(table, _("Freed"), WO_CELL_NUMBER, 9);
  wo_virtual_table_add_column(table, _("At Peak"), WO_CELL_NUMBER, 9);
}

static void wo_blame_table_init(WoBlameTable *self)
{
  static const WoVirtualTableFuncs funcs = {fill, describe, choose, sort, expand};
  g_autoptr(GMenu) menu = g_menu_new();
  g_menu_append(menu, _("Highlight in _Trace"), "row.show-in-trace");
  g_menu_append(menu, _("_Filter to This"), "row.filter");
  g_menu_append(menu, _("Show _Source"), "row.show-source");
  g_menu_append(menu, _("_Copy"), "table.copy");
  self->chosen = WO_NONE;
  self->tree = wo_blame_tree_new();
  self->table = wo_virtual_table_new(_("Memory by group"), &funcs, self, G_MENU_MODEL(menu));
  add_columns(self->table);
  adw_bin_set_child(ADW_BIN(self), GTK_WIDGET(self->table));
}

WoBlameTable *wo_blame_table_new(WoSession *session)
{
  static const WoCursorQueryFuncs funcs = {make_answer, free_answer, take_answer, WO_MASK_FILTER};
  WoBlameTable *self = g_object_new(WO_TYPE_BLAME_TABLE, NULL);
  self->session = g_object_ref(session);
  self->cursor_query = wo_cursor_query_new(GTK_WIDGET(self), session, &funcs);
  wo_session_observe(session, self, on_changed);
  show_columns(self);
  return self;
}
