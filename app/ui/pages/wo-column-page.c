#include "ui/pages/wo-column-page.h"

struct _WoColumnPage {
  AdwBin parent_instance;
  WoSession *session;
  WoColumnFiller fill;
  GtkBox *column;
  const WoTheme *theme;
  WoAttributeId color_by;
};

G_DEFINE_FINAL_TYPE(WoColumnPage, wo_column_page, ADW_TYPE_BIN)

static void ensure_filled(WoColumnPage *self)
{
  if (gtk_widget_get_first_child(GTK_WIDGET(self->column)) == NULL)
    self->fill(self->column, self->session);
}

static void on_changed(gpointer page, WoChanges changes)
{
  WoColumnPage *self = page;
  const WoPlotStyle *style = &wo_session_state(self->session)->style;
  gboolean has_same_colors = style->theme == self->theme && style->color_by == self->color_by;
  if (!(changes & (WO_CHANGED_SCENE | WO_CHANGED_SOURCES)) && has_same_colors)
    return;
  self->theme = style->theme;
  self->color_by = style->color_by;
  wo_box_remove_all(self->column);
  if (gtk_widget_get_mapped(GTK_WIDGET(self)))
    ensure_filled(self);
}

static void wo_column_page_finalize(GObject *object)
{
  g_clear_object(&WO_COLUMN_PAGE(object)->session);
  G_OBJECT_CLASS(wo_column_page_parent_class)->finalize(object);
}

static void wo_column_page_class_init(WoColumnPageClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wo_column_page_finalize;
}

static void wo_column_page_init(WoColumnPage *self)
{
  self->column = GTK_BOX(gtk_box_new(GTK_ORIENTATION_VERTICAL, 8));
  adw_bin_set_child(ADW_BIN(self), wo_scrolling_column_new(self->column));
  g_signal_connect(self, "map", G_CALLBACK(ensure_filled), NULL);
}

GtkWidget *wo_column_page_new(WoSession *session, WoColumnFiller fill)
{
  WoColumnPage *self = g_object_new(WO_TYPE_COLUMN_PAGE, NULL);
  self->session = g_object_ref(session);
  self->fill = fill;
  wo_session_observe(session, self, on_changed);
  return GTK_WIDGET(self);
}
