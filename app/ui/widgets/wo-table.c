#include "ui/widgets/wo-table.h"

#include "base/wo-sort.h"
#include "ui/widgets/wo-bar.h"

G_DECLARE_FINAL_TYPE(WoTableItem, wo_table_item, WO, TABLE_ITEM, GObject)

struct _WoTableItem {
  GObject parent_instance;
  WoTableRow row; /* with its own copies of the texts */
};

struct _WoTable {
  AdwBin parent_instance;
  GtkColumnView *view;
  GListStore *items;
  GtkSingleSelection *selection;
  GPtrArray *next_items;
  gboolean is_quiet;
};

G_DEFINE_FINAL_TYPE(WoTableItem, wo_table_item, G_TYPE_OBJECT)
G_DEFINE_FINAL_TYPE(WoTable, wo_table, ADW_TYPE_BIN)

static guint chosen_signal;
static guint activated_signal;

static void wo_table_item_finalize(GObject *object)
{
  WoTableRow *row = &WO_TABLE_ITEM(object)->row;
  for (guint i = 0; i < WO_TABLE_MAX_COLUMNS; i++)
    g_free((char *)row->cells[i].text);
  g_free((char *)row->tooltip);
  G_OBJECT_CLASS(wo_table_item_parent_class)->finalize(object);
}

static void wo_table_item_class_init(WoTableItemClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wo_table_item_finalize;
}

static void wo_table_item_init(WoTableItem *self)
{
}

void wo_table_add(WoTable *self, const WoTableRow *row)
{
  WoTableItem *item = g_object_new(wo_table_item_get_type(), NULL);
  item->row = *row;
  item->row.tooltip = g_strdup(row->tooltip);
  for (guint i = 0; i < WO_TABLE_MAX_COLUMNS; i++)
    item->row.cells[i].text = g_strdup(row->cells[i].text);
  g_ptr_array_add(self->next_items, item);
}

void wo_table_commit(WoTable *self)
{
  self->is_quiet = TRUE;
  g_list_store_splice(self->items, 0, g_list_model_get_n_items(G_LIST_MODEL(self->items)),
                      self->next_items->pdata, self->next_items->len);
  self->is_quiet = FALSE;
  g_ptr_array_set_size(self->next_items, 0);
}

static guint32 id_at(WoTable *self, guint position)
{
  g_autoptr(WoTableItem) item = g_list_model_get_item(G_LIST_MODEL(self->selection), position);
  return item->row.id;
}

void wo_table_select(WoTable *self, guint32 id)
{
  guint count = g_list_model_get_n_items(G_LIST_MODEL(self->selection));
  guint position = 0;
  while (position < count && id_at(self, position) != id)
    position++;
  self->is_quiet = TRUE;
  gtk_single_selection_set_selected(self->selection,
                                    position < count ? position : GTK_INVALID_LIST_POSITION);
  self->is_quiet = FALSE;
}

static void on_selected(WoTable *self)
{
  WoTableItem *item = gtk_single_selection_get_selected_item(self->selection);
  if (!self->is_quiet && item != NULL)
    g_signal_emit(self, chosen_signal, 0, item->row.id);
}

static void on_activated(WoTable *self, guint position)
{
  g_signal_emit(self, activated_signal, 0, id_at(self, position));
}

/* GTK would keep the old top row in view, wherever the new order has put it. */
static void on_sorted(WoTable *self)
{
  for (GtkWidget *child = gtk_widget_get_first_child(GTK_WIDGET(self->view)); child != NULL;
       child = gtk_widget_get_next_sibling(child)) {
    if (GTK_IS_LIST_VIEW(child))
      gtk_widget_activate_action(child, "list.scroll-to-item", "u", 0);
  }
}

static gboolean is_text_column(WoColumnKind kind)
{
  return kind == WO_COLUMN_TEXT || kind == WO_COLUMN_GROUP;
}

static void set_up_cell(GtkListItemFactory *factory, GtkListItem *item, gpointer kind)
{
  gboolean is_text = is_text_column(GPOINTER_TO_UINT(kind));
  GtkWidget *label =
      is_text ? wo_line_new("", NULL, PANGO_ELLIPSIZE_END) : wo_label_new("", "numeric");
  g_object_set(label, "xalign", is_text ? 0.0F : 1.0F, "hexpand", TRUE, NULL);
  GtkWidget *cell = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 6);
  if (GPOINTER_TO_UINT(kind) == WO_COLUMN_BAR)
    gtk_box_append(GTK_BOX(cell), wo_bar_new(0, 0));
  if (GPOINTER_TO_UINT(kind) == WO_COLUMN_GROUP) {
    GtkWidget *dot = wo_bar_new(0, 0);
    gtk_widget_add_css_class(dot, "dot");
    gtk_box_append(GTK_BOX(cell), dot);
  }
  gtk_box_append(GTK_BOX(cell), label);
  gtk_list_item_set_child(item, cell);
}

static void bind_cell(GtkListItemFactory *factory, GtkListItem *item, gpointer column)
{
  const WoTableRow *row = &WO_TABLE_ITEM(gtk_list_item_get_item(item))->row;
  const WoCell *content = &row->cells[GPOINTER_TO_UINT(column)];
  GtkWidget *cell = gtk_list_item_get_child(item);
  gtk_label_set_text(GTK_LABEL(gtk_widget_get_last_child(cell)), content->text);
  gtk_widget_set_tooltip_text(cell, row->tooltip);
  GtkWidget *bar = gtk_widget_get_first_child(cell);
  if (gtk_widget_has_css_class(bar, "dot")) {
    gtk_widget_set_opacity(bar, row->has_dot);
    wo_bar_set(WO_BAR(bar), 1, row->dot_color);
  } else if (WO_IS_BAR(bar)) {
    wo_bar_set(WO_BAR(bar), content->number, row->color);
  }
}

static const WoCell *cell_of(gconstpointer item, gpointer column)
{
  return &((const WoTableItem *)item)->row.cells[GPOINTER_TO_UINT(column)];
}

/* As file names, so that line 9 comes before line 27. */
static int compare_texts(gconstpointer a, gconstpointer b, gpointer column)
{
  g_autofree char *first = g_utf8_collate_key_for_filename(cell_of(a, column)->text, -1);
  g_autofree char *second = g_utf8_collate_key_for_filename(cell_of(b, column)->text, -1);
  return WO_COMPARE(g_strcmp0(first, second), 0);
}

static int compare_numbers(gconstpointer a, gconstpointer b, gpointer column)
{
  return WO_COMPARE(cell_of(a, column)->number, cell_of(b, column)->number);
}

static void add_column(WoTable *self, const WoTableColumn *spec, guint position)
{
  GtkListItemFactory *factory = gtk_signal_list_item_factory_new();
  g_signal_connect(factory, "setup", G_CALLBACK(set_up_cell), GUINT_TO_POINTER(spec->kind));
  g_signal_connect(factory, "bind", G_CALLBACK(bind_cell), GUINT_TO_POINTER(position));

  gboolean is_text = is_text_column(spec->kind);
  g_autoptr(GtkCustomSorter) sorter = gtk_custom_sorter_new(
      is_text ? compare_texts : compare_numbers, GUINT_TO_POINTER(position), NULL);
  g_autoptr(GtkColumnViewColumn) column = gtk_column_view_column_new(spec->title, factory);
  g_object_set(column, "sorter", sorter, "expand", is_text, NULL);
  gtk_column_view_append_column(self->view, column);
  if (!is_text)
    wo_column_view_align_last_heading_right(self->view);
}

static void wo_table_finalize(GObject *object)
{
  g_ptr_array_unref(WO_TABLE(object)->next_items);
  G_OBJECT_CLASS(wo_table_parent_class)->finalize(object);
}

static void wo_table_class_init(WoTableClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wo_table_finalize;
  chosen_signal = g_signal_new("row-chosen", WO_TYPE_TABLE, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                               G_TYPE_NONE, 1, G_TYPE_UINT);
  activated_signal = g_signal_new("row-activated", WO_TYPE_TABLE, G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                  NULL, G_TYPE_NONE, 1, G_TYPE_UINT);
}

static void wo_table_init(WoTable *self)
{
  self->next_items = g_ptr_array_new_with_free_func(g_object_unref);
  self->items = g_list_store_new(wo_table_item_get_type());
  self->view = g_object_new(GTK_TYPE_COLUMN_VIEW, "reorderable", FALSE, NULL);
  gtk_widget_add_css_class(GTK_WIDGET(self->view), "data-table");

  GtkSorter *sorter = g_object_ref(gtk_column_view_get_sorter(self->view));
  GtkSortListModel *sorted = gtk_sort_list_model_new(G_LIST_MODEL(self->items), sorter);
  g_autoptr(GtkSingleSelection) selection = gtk_single_selection_new(G_LIST_MODEL(sorted));
  self->selection = selection;
  gtk_single_selection_set_autoselect(selection, FALSE);
  gtk_column_view_set_model(self->view, GTK_SELECTION_MODEL(selection));
  g_signal_connect_object(selection, "notify::selected-item", G_CALLBACK(on_selected), self,
                          G_CONNECT_SWAPPED);
  g_signal_connect_object(sorter, "changed", G_CALLBACK(on_sorted), self, G_CONNECT_SWAPPED);
  g_signal_connect_swapped(self->view, "activate", G_CALLBACK(on_activated), self);

  adw_bin_set_child(ADW_BIN(self), g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", self->view,
                                                "vexpand", TRUE, NULL));
}

WoTable *wo_table_new(const char *name, const WoTableColumn *columns, guint n_columns)
{
  WoTable *self = g_object_new(WO_TYPE_TABLE, NULL);
  wo_widget_set_accessible_name(GTK_WIDGET(self->view), name);
  for (guint i = 0; i < n_columns; i++)
    add_column(self, &columns[i], i);
  return self;
}
