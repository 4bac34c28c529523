#include "ui/widgets/wo-virtual-table.h"

#include "ui/widgets/wo-row-model.h"

/* Making and dropping rows costs GTK more than a frame, so while their number keeps changing, as in
 * a drag, the spare ones stay and are empty. */
#define TRIM_DELAY_MS 300

typedef struct {
  WoVirtualTable *table;
  GtkColumnViewColumn *view;
  guint number;
  WoCellKind kind;
  guint min_chars;
} Column;

struct _WoVirtualTable {
  GtkWidget parent_instance;
  const WoVirtualTableFuncs *funcs;
  gpointer owner;
  GtkWidget *scroller;
  GtkColumnView *view;
  GtkWidget *list; /* the view's child that has the rows */
  GtkWidget *menu;
  WoRowModel *rows;
  GtkSingleSelection *selection;
  GPtrArray *columns;
  guint n_rows; /* the model may have spare ones after these */
  guint trim_source;
  const Column *sorted_by;
  gboolean is_descending;
  gboolean is_quiet;
};

G_DEFINE_FINAL_TYPE(WoVirtualTable, wo_virtual_table, GTK_TYPE_WIDGET)

static void clear_content(WoCellContent *content)
{
  g_free(content->text);
  g_free(content->code);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoCellContent, clear_content)

/* Cells */

static void fill_cell(WoVirtualTable *self, WoTableCell *cell)
{
  guint row = wo_table_cell_get_row(cell);
  g_auto(WoCellContent) content = {0};
  if (row < self->n_rows)
    self->funcs->fill(self->owner, row, wo_table_cell_get_column(cell), &content);
  wo_table_cell_show(cell, &content);
}

static void toggle_row(WoVirtualTable *self, guint row)
{
  if (self->funcs->expand == NULL || row >= self->n_rows)
    return;
  g_auto(WoCellContent) content = {0};
  self->funcs->fill(self->owner, row, 0, &content);
  self->funcs->expand(self->owner, row, !content.is_expanded);
}

static void on_expander_clicked(WoVirtualTable *self, WoTableCell *cell)
{
  toggle_row(self, wo_table_cell_get_row(cell));
}

static void set_up_cell(Column *column, GtkListItem *item)
{
  WoTableCell *cell = wo_table_cell_new(item, column->number, column->kind, column->min_chars);
  g_signal_connect_swapped(cell, "expander-clicked", G_CALLBACK(on_expander_clicked),
                           column->table);
  g_signal_connect_swapped(cell, "map", G_CALLBACK(fill_cell), column->table);
  gtk_list_item_set_child(item, GTK_WIDGET(cell));
}

/* GTK keeps some 200 rows, and maps those in view. The others are filled as they come into view,
 * which is too late for a cell that changes its layout. */
static void refill_cell(WoVirtualTable *self, WoTableCell *cell)
{
  const Column *column = self->columns->pdata[wo_table_cell_get_column(cell)];
  if (gtk_widget_get_mapped(GTK_WIDGET(cell)) || column->kind == WO_CELL_TREE)
    fill_cell(self, cell);
}

static void bind_cell(Column *column, GtkListItem *item)
{
  refill_cell(column->table, WO_TABLE_CELL(gtk_list_item_get_child(item)));
}

static void refill_below(WoVirtualTable *self, GtkWidget *widget)
{
  for (GtkWidget *child = gtk_widget_get_first_child(widget); child != NULL;
       child = gtk_widget_get_next_sibling(child)) {
    if (WO_IS_TABLE_CELL(child))
      refill_cell(self, WO_TABLE_CELL(child));
    else
      refill_below(self, child);
  }
}

static void fit_model(WoVirtualTable *self)
{
  self->is_quiet = TRUE;
  wo_row_model_resize(self->rows, self->n_rows);
  self->is_quiet = FALSE;
}

static void trim_rows(gpointer table)
{
  WoVirtualTable *self = table;
  self->trim_source = 0;
  fit_model(self);
}

void wo_virtual_table_refresh(WoVirtualTable *self, guint n_rows)
{
  self->n_rows = n_rows;
  g_clear_handle_id(&self->trim_source, g_source_remove);
  if (n_rows < g_list_model_get_n_items(G_LIST_MODEL(self->rows)))
    self->trim_source = g_timeout_add_once(TRIM_DELAY_MS, trim_rows, self);
  else
    fit_model(self);
  refill_below(self, self->list);
}

void wo_virtual_table_blank(WoVirtualTable *self)
{
  self->n_rows = 0;
  g_clear_handle_id(&self->trim_source, g_source_remove);
  refill_below(self, self->list);
}

/* Selection */

void wo_virtual_table_select(WoVirtualTable *self, guint row)
{
  self->is_quiet = TRUE;
  gtk_single_selection_set_selected(self->selection,
                                    row < self->n_rows ? row : GTK_INVALID_LIST_POSITION);
  self->is_quiet = FALSE;
}

void wo_virtual_table_scroll_to(WoVirtualTable *self, guint row)
{
  if (row < self->n_rows)
    gtk_widget_activate_action(self->list, "list.scroll-to-item", "u", row);
}

static void on_selected(WoVirtualTable *self)
{
  guint row = gtk_single_selection_get_selected(self->selection);
  if (!self->is_quiet && row < self->n_rows)
    self->funcs->choose(self->owner, row);
}

static gboolean on_key(WoVirtualTable *self, guint keyval, guint code, GdkModifierType modifiers)
{
  guint row = gtk_single_selection_get_selected(self->selection);
  if (self->funcs->expand == NULL || row >= self->n_rows ||
      (keyval != GDK_KEY_Left && keyval != GDK_KEY_Right))
    return FALSE;
  self->funcs->expand(self->owner, row, keyval == GDK_KEY_Right);
  return TRUE;
}

/* Sorting. GTK 4.8 tells which column sorts only by calling that column's sorter. */

static int note_column(gconstpointer a, gconstpointer b, gpointer data)
{
  const Column *column = data;
  column->table->sorted_by = column;
  return -1;
}

void wo_virtual_table_show_order(WoVirtualTable *self, guint column, gboolean descending)
{
  if (self->sorted_by == self->columns->pdata[column] && self->is_descending == descending)
    return;
  self->sorted_by = self->columns->pdata[column];
  self->is_descending = descending;
  self->is_quiet = TRUE;
  /* Or else the old column keeps its arrow. */
  gtk_column_view_sort_by_column(self->view, NULL, GTK_SORT_ASCENDING);
  gtk_column_view_sort_by_column(self->view, self->sorted_by->view,
                                 descending ? GTK_SORT_DESCENDING : GTK_SORT_ASCENDING);
  self->is_quiet = FALSE;
}

static void on_sorted(WoVirtualTable *self, GtkSorterChange change, GtkSorter *sorter)
{
  if (self->is_quiet)
    return;
  const Column *before = self->sorted_by;
  GtkOrdering order = gtk_sorter_compare(sorter, self, self->view);
  if (order == GTK_ORDERING_EQUAL)
    return;
  const Column *column = self->sorted_by;
  self->is_descending = order == GTK_ORDERING_LARGER;
  if (column != before && column->kind >= WO_CELL_NUMBER)
    wo_virtual_table_show_order(self, column->number, TRUE);
  self->funcs->sort(self->owner, column->number, self->is_descending);
  wo_virtual_table_scroll_to(self, 0);
}

/* Tooltips and the menu */

static guint find_row_at(WoVirtualTable *self, double x, double y)
{
  GtkWidget *widget = gtk_widget_pick(GTK_WIDGET(self), x, y, GTK_PICK_DEFAULT);
  for (; widget != NULL && widget != self->list; widget = gtk_widget_get_parent(widget)) {
    GtkWidget *child = gtk_widget_get_first_child(widget);
    if (WO_IS_TABLE_CELL(child))
      return wo_table_cell_get_row(WO_TABLE_CELL(child));
  }
  return GTK_INVALID_LIST_POSITION;
}

static gboolean wo_virtual_table_query_tooltip(GtkWidget *widget, int x, int y, gboolean by_key,
                                               GtkTooltip *tooltip)
{
  WoVirtualTable *self = WO_VIRTUAL_TABLE(widget);
  guint row = by_key ? gtk_single_selection_get_selected(self->selection) : find_row_at(self, x, y);
  if (row >= self->n_rows || gtk_widget_get_visible(self->menu))
    return FALSE;
  g_autofree char *text = self->funcs->describe(self->owner, row);
  if (text == NULL)
    return FALSE;
  g_autofree char *shown = wo_widget_limit_text(text);
  gtk_tooltip_set_text(tooltip, shown);
  return TRUE;
}

static void open_menu(WoVirtualTable *self, guint row, int x, int y)
{
  if (row >= self->n_rows)
    return;
  wo_virtual_table_select(self, row);
  self->funcs->choose(self->owner, row);
  gtk_popover_set_pointing_to(GTK_POPOVER(self->menu), &(GdkRectangle){x, y, 1, 1});
  gtk_popover_popup(GTK_POPOVER(self->menu));
}

static void on_secondary_click(WoVirtualTable *self, int n_presses, double x, double y)
{
  open_menu(self, find_row_at(self, x, y), (int)x, (int)y);
}

static void open_menu_by_key(GtkWidget *widget, const char *name, GVariant *parameter)
{
  WoVirtualTable *self = WO_VIRTUAL_TABLE(widget);
  GtkWidget *focus = gtk_widget_get_focus_child(self->list);
  graphene_rect_t bounds = GRAPHENE_RECT_INIT(0, 0, 0, 0);
  if (focus != NULL && gtk_widget_compute_bounds(focus, widget, &bounds))
    open_menu(self, gtk_single_selection_get_selected(self->selection), (int)bounds.size.width / 3,
              (int)(bounds.origin.y + bounds.size.height));
}

/* The headings and the row, with tabs, as a spreadsheet takes them. */
static void copy_row(GtkWidget *widget, const char *name, GVariant *parameter)
{
  WoVirtualTable *self = WO_VIRTUAL_TABLE(widget);
  guint row = gtk_single_selection_get_selected(self->selection);
  if (row >= self->n_rows)
    return;
  g_autoptr(GString) titles = g_string_new(NULL);
  g_autoptr(GString) cells = g_string_new(NULL);
  for (guint i = 0; i < self->columns->len; i++) {
    GtkColumnViewColumn *column = wo_virtual_table_get_column(self, i);
    if (!gtk_column_view_column_get_visible(column))
      continue;
    g_auto(WoCellContent) content = {0};
    self->funcs->fill(self->owner, row, i, &content);
    const char *separator = titles->len > 0 ? "\t" : "";
    g_string_append_printf(titles, "%s%s", separator, gtk_column_view_column_get_title(column));
    g_string_append_printf(cells, "%s%s", separator, content.text != NULL ? content.text : "");
  }
  g_autofree char *text = g_strdup_printf("%s\n%s\n", titles->str, cells->str);
  gdk_clipboard_set_text(gtk_widget_get_clipboard(widget), text);
}

/* The widget */

void wo_virtual_table_add_column(WoVirtualTable *self, const char *title, WoCellKind kind,
                                 guint min_chars)
{
  GtkListItemFactory *factory = gtk_signal_list_item_factory_new();
  g_autoptr(GtkColumnViewColumn) view = gtk_column_view_column_new(title, factory);
  Column *column = g_new(Column, 1);
  *column = (Column){self, view, self->columns->len, kind, min_chars};
  g_ptr_array_add(self->columns, column);
  g_signal_connect_swapped(factory, "setup", G_CALLBACK(set_up_cell), column);
  g_signal_connect_swapped(factory, "bind", G_CALLBACK(bind_cell), column);

  g_autoptr(GtkCustomSorter) sorter = gtk_custom_sorter_new(note_column, column, NULL);
  gboolean expands = kind == WO_CELL_WIDE_TEXT || kind == WO_CELL_TREE;
  g_object_set(view, "sorter", sorter, "expand", expands, "resizable", kind < WO_CELL_NUMBER, NULL);
  gtk_column_view_append_column(self->view, view);
  if (kind >= WO_CELL_NUMBER)
    wo_column_view_align_last_heading_right(self->view);
}

GtkColumnViewColumn *wo_virtual_table_get_column(WoVirtualTable *self, guint column)
{
  return ((const Column *)self->columns->pdata[column])->view;
}

static void wo_virtual_table_dispose(GObject *object)
{
  WoVirtualTable *self = WO_VIRTUAL_TABLE(object);
  self->n_rows = 0;
  self->is_quiet = TRUE;
  g_clear_handle_id(&self->trim_source, g_source_remove);
  g_clear_pointer(&self->menu, gtk_widget_unparent);
  g_clear_pointer(&self->scroller, gtk_widget_unparent);
  G_OBJECT_CLASS(wo_virtual_table_parent_class)->dispose(object);
}

static void wo_virtual_table_finalize(GObject *object)
{
  g_ptr_array_unref(WO_VIRTUAL_TABLE(object)->columns);
  G_OBJECT_CLASS(wo_virtual_table_parent_class)->finalize(object);
}

static void wo_virtual_table_class_init(WoVirtualTableClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->dispose = wo_virtual_table_dispose;
  G_OBJECT_CLASS(klass)->finalize = wo_virtual_table_finalize;
  widget_class->query_tooltip = wo_virtual_table_query_tooltip;
  gtk_widget_class_set_layout_manager_type(widget_class, GTK_TYPE_BIN_LAYOUT);
  gtk_widget_class_install_action(widget_class, "table.copy", NULL, copy_row);
  gtk_widget_class_install_action(widget_class, "table.menu", NULL, open_menu_by_key);
  gtk_widget_class_add_binding_action(widget_class, GDK_KEY_Menu, 0, "table.menu", NULL);
  gtk_widget_class_add_binding_action(widget_class, GDK_KEY_F10, GDK_SHIFT_MASK, "table.menu",
                                      NULL);
}

static void add_controllers(WoVirtualTable *self)
{
  GtkGesture *click = gtk_gesture_click_new();
  gtk_gesture_single_set_button(GTK_GESTURE_SINGLE(click), GDK_BUTTON_SECONDARY);
  g_signal_connect_swapped(click, "pressed", G_CALLBACK(on_secondary_click), self);
  gtk_widget_add_controller(GTK_WIDGET(self), GTK_EVENT_CONTROLLER(click));

  GtkEventController *keys = gtk_event_controller_key_new();
  gtk_event_controller_set_propagation_phase(keys, GTK_PHASE_CAPTURE);
  g_signal_connect_swapped(keys, "key-pressed", G_CALLBACK(on_key), self);
  gtk_widget_add_controller(self->list, keys);
}

static void wo_virtual_table_init(WoVirtualTable *self)
{
  self->columns = g_ptr_array_new_with_free_func(g_free);
  self->rows = wo_row_model_new();
  g_autoptr(GtkSingleSelection) selection = gtk_single_selection_new(G_LIST_MODEL(self->rows));
  self->selection = selection;
  gtk_single_selection_set_autoselect(selection, FALSE);
  self->view = g_object_new(GTK_TYPE_COLUMN_VIEW, "reorderable", FALSE, "model", selection, NULL);
  gtk_widget_add_css_class(GTK_WIDGET(self->view), "data-table");
  gtk_widget_add_css_class(GTK_WIDGET(self->view), "dense");
  self->list = gtk_widget_get_first_child(GTK_WIDGET(self->view));
  while (!GTK_IS_LIST_VIEW(self->list))
    self->list = gtk_widget_get_next_sibling(self->list);

  g_signal_connect_object(selection, "notify::selected", G_CALLBACK(on_selected), self,
                          G_CONNECT_SWAPPED);
  g_signal_connect_object(gtk_column_view_get_sorter(self->view), "changed", G_CALLBACK(on_sorted),
                          self, G_CONNECT_SWAPPED);
  g_signal_connect_swapped(self->view, "activate", G_CALLBACK(toggle_row), self);
  add_controllers(self);

  self->scroller = g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", self->view, NULL);
  gtk_widget_set_parent(self->scroller, GTK_WIDGET(self));
  g_object_set(self, "has-tooltip", TRUE, "vexpand", TRUE, NULL);
}

WoVirtualTable *wo_virtual_table_new(const char *name, const WoVirtualTableFuncs *funcs,
                                     gpointer owner, GMenuModel *menu)
{
  WoVirtualTable *self = g_object_new(WO_TYPE_VIRTUAL_TABLE, NULL);
  self->funcs = funcs;
  self->owner = owner;
  self->menu = gtk_popover_menu_new_from_model(menu);
  g_object_set(self->menu, "has-arrow", FALSE, "halign", GTK_ALIGN_START, NULL);
  gtk_widget_set_parent(self->menu, GTK_WIDGET(self));
  wo_widget_set_accessible_name(GTK_WIDGET(self->view), name);
  return self;
}
