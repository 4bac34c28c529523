#include "ui/widgets/wo-row-model.h"

struct _WoRowModel {
  GObject parent_instance;
  guint n_rows;
};

static GType get_item_type(GListModel *model)
{
  return G_TYPE_OBJECT;
}

static guint get_n_items(GListModel *model)
{
  return WO_ROW_MODEL(model)->n_rows;
}

static gpointer get_item(GListModel *model, guint position)
{
  return position < get_n_items(model) ? g_object_new(G_TYPE_OBJECT, NULL) : NULL;
}

static void list_model_init(GListModelInterface *interface)
{
  interface->get_item_type = get_item_type;
  interface->get_n_items = get_n_items;
  interface->get_item = get_item;
}

G_DEFINE_FINAL_TYPE_WITH_CODE(WoRowModel, wo_row_model, G_TYPE_OBJECT,
                              G_IMPLEMENT_INTERFACE(G_TYPE_LIST_MODEL, list_model_init))

static void wo_row_model_class_init(WoRowModelClass *klass)
{
}

static void wo_row_model_init(WoRowModel *self)
{
}

WoRowModel *wo_row_model_new(void)
{
  return g_object_new(WO_TYPE_ROW_MODEL, NULL);
}

void wo_row_model_resize(WoRowModel *self, guint n_rows)
{
  guint n_old = self->n_rows;
  guint n_kept = MIN(n_old, n_rows);
  self->n_rows = n_rows;
  if (n_rows != n_old)
    g_list_model_items_changed(G_LIST_MODEL(self), n_kept, n_old - n_kept, n_rows - n_kept);
}

void wo_row_model_reset(WoRowModel *self, guint n_rows)
{
  /* In two steps: told of a replacement, GTK searches every new row for the old selected one. */
  wo_row_model_resize(self, 0);
  wo_row_model_resize(self, n_rows);
}
