#include "ui/widgets/wo-table-cell.h"

#include "ui/widgets/wo-bar.h"

#include <string.h>

#define INDENT 18
#define DIM_ALPHA 0x9000

struct _WoTableCell {
  GtkBox parent_instance;
  GtkListItem *item;
  guint column;
  GtkWidget *expander; /* or NULL */
  GtkWidget *bar;      /* or the dot, or NULL */
  GtkInscription *text;
  gboolean is_dim;
  gboolean is_bold;
};

G_DEFINE_FINAL_TYPE(WoTableCell, wo_table_cell, GTK_TYPE_BOX)

static guint expander_signal;

guint wo_table_cell_get_row(WoTableCell *self)
{
  return self->item != NULL ? gtk_list_item_get_position(self->item) : GTK_INVALID_LIST_POSITION;
}

guint wo_table_cell_get_column(WoTableCell *self)
{
  return self->column;
}

static void insert_from(PangoAttrList *list, gsize start, PangoAttribute *attribute)
{
  attribute->start_index = (guint)start;
  pango_attr_list_insert(list, attribute);
}

/* Not with CSS classes, whose change would measure the table again. */
static void set_attributes(WoTableCell *self, const WoCellContent *content, gsize code_start)
{
  PangoAttrList *list = pango_attr_list_new();
  if (content->is_dim)
    insert_from(list, 0, pango_attr_foreground_alpha_new(DIM_ALPHA));
  if (content->is_bold)
    insert_from(list, 0, pango_attr_weight_new(PANGO_WEIGHT_BOLD));
  if (content->code != NULL) {
    insert_from(list, code_start, pango_attr_foreground_alpha_new(DIM_ALPHA));
    insert_from(list, code_start, pango_attr_family_new("monospace"));
    insert_from(list, code_start, pango_attr_scale_new(0.9));
  }
  gtk_inscription_set_attributes(self->text, list);
  pango_attr_list_unref(list);
}

static void show_text(WoTableCell *self, const WoCellContent *content)
{
  const char *start = content->text != NULL ? content->text : "";
  g_autofree char *whole = g_strjoin("  ", start, content->code, NULL);
  g_autofree char *text = wo_widget_limit_text(whole);
  if (g_strcmp0(text, gtk_inscription_get_text(self->text)) == 0 &&
      content->is_dim == self->is_dim && content->is_bold == self->is_bold)
    return;
  self->is_dim = content->is_dim;
  self->is_bold = content->is_bold;
  gtk_inscription_set_text(self->text, text);
  set_attributes(self, content, strlen(start));
}

static void show_place_in_tree(WoTableCell *self, const WoCellContent *content)
{
  const char *icon = content->is_expanded ? "pan-down-symbolic" : "pan-end-symbolic";
  if (g_strcmp0(icon, gtk_image_get_icon_name(GTK_IMAGE(self->expander))) != 0)
    gtk_image_set_from_icon_name(GTK_IMAGE(self->expander), icon);
  gtk_widget_set_margin_start(self->expander, INDENT * (int)content->depth);
  gtk_widget_set_opacity(self->expander, content->can_expand);
  gtk_widget_set_can_target(self->expander, content->can_expand);
  gtk_widget_set_opacity(self->bar, content->has_dot);
}

void wo_table_cell_show(WoTableCell *self, const WoCellContent *content)
{
  show_text(self, content);
  if (self->expander != NULL)
    show_place_in_tree(self, content);
  if (self->bar != NULL)
    wo_bar_set(WO_BAR(self->bar), self->expander != NULL ? 1 : content->fraction, content->color);
}

/* Claimed, so that the click does not select the row too. */
static void on_pressed(WoTableCell *self, int n_presses, double x, double y, GtkGesture *gesture)
{
  gtk_gesture_set_state(gesture, GTK_EVENT_SEQUENCE_CLAIMED);
  g_signal_emit(self, expander_signal, 0);
}

static void add_expander(WoTableCell *self)
{
  self->expander = g_object_new(GTK_TYPE_IMAGE, "name", "expander", "width-request", 22, NULL);
  GtkGesture *click = gtk_gesture_click_new();
  g_signal_connect_swapped(click, "pressed", G_CALLBACK(on_pressed), self);
  gtk_widget_add_controller(self->expander, GTK_EVENT_CONTROLLER(click));
  gtk_box_append(GTK_BOX(self), self->expander);
}

static void wo_table_cell_dispose(GObject *object)
{
  WoTableCell *self = WO_TABLE_CELL(object);
  g_clear_weak_pointer(&self->item);
  /* GTK 4.8 does not free an inscription's attributes. */
  if (self->text != NULL)
    gtk_inscription_set_attributes(g_steal_pointer(&self->text), NULL);
  G_OBJECT_CLASS(wo_table_cell_parent_class)->dispose(object);
}

static void wo_table_cell_class_init(WoTableCellClass *klass)
{
  G_OBJECT_CLASS(klass)->dispose = wo_table_cell_dispose;
  expander_signal = g_signal_new("expander-clicked", WO_TYPE_TABLE_CELL, G_SIGNAL_RUN_LAST, 0, NULL,
                                 NULL, NULL, G_TYPE_NONE, 0);
}

static void wo_table_cell_init(WoTableCell *self)
{
}

WoTableCell *wo_table_cell_new(GtkListItem *item, guint column, WoCellKind kind, guint min_chars)
{
  WoTableCell *self = g_object_new(WO_TYPE_TABLE_CELL, NULL);
  g_set_weak_pointer(&self->item, item);
  self->column = column;
  if (kind == WO_CELL_TREE)
    add_expander(self);
  if (kind == WO_CELL_TREE || kind == WO_CELL_BAR) {
    self->bar = wo_bar_new(0, 0);
    gtk_box_append(GTK_BOX(self), self->bar);
  }
  if (kind == WO_CELL_TREE)
    gtk_widget_add_css_class(self->bar, "dot");

  gboolean is_number = kind >= WO_CELL_NUMBER;
  self->text =
      g_object_new(GTK_TYPE_INSCRIPTION, "min-chars", min_chars, "nat-chars", min_chars, "xalign",
                   is_number ? 1.0F : 0.0F, "hexpand", TRUE, "wrap-mode", PANGO_WRAP_CHAR,
                   "text-overflow", GTK_INSCRIPTION_OVERFLOW_ELLIPSIZE_END, NULL);
  if (is_number)
    gtk_widget_add_css_class(GTK_WIDGET(self->text), "numeric");
  gtk_box_append(GTK_BOX(self), GTK_WIDGET(self->text));
  return self;
}
