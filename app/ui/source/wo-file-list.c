#include "ui/source/wo-file-list.h"

#include "ui/widgets/wo-widgets.h"

#include <glib/gi18n.h>

#define MAX_FILES 100

/* Rows are filled anew rather than made anew, so that the list keeps its place during a drag. */
typedef struct {
  GtkListBoxRow *row;
  GtkLabel *name;
  GtkLabel *size;
  guint32 file;
  gboolean is_user;
} Row;

struct _WoFileList {
  AdwBin parent_instance;
  GtkListBox *list;
  WO_VECTOR(Row) rows;
};

G_DEFINE_FINAL_TYPE(WoFileList, wo_file_list, ADW_TYPE_BIN)

static guint chosen_signal;

static const Row *find_row(WoFileList *self, GtkListBoxRow *row)
{
  return &self->rows.data[gtk_list_box_row_get_index(row)];
}

static void add_row(WoFileList *self)
{
  GtkWidget *name = wo_label_new("", NULL);
  g_object_set(name, "ellipsize", PANGO_ELLIPSIZE_MIDDLE, "hexpand", TRUE, NULL);
  GtkWidget *size = wo_label_new("", "numeric dim-label");
  GtkBox *content = GTK_BOX(gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8));
  gtk_box_append(content, name);
  gtk_box_append(content, size);
  GtkListBoxRow *row = g_object_new(GTK_TYPE_LIST_BOX_ROW, "child", content, NULL);
  wo_vector_push(&self->rows, (Row){row, GTK_LABEL(name), GTK_LABEL(size)});
  gtk_list_box_append(self->list, GTK_WIDGET(row));
}

static gboolean has_namesake(const WoLineIndex *index, const WoLineTotals *totals, guint32 file)
{
  const char *name = wo_text_basename(wo_line_index_get_file(index, file)->path);
  for (gsize i = 0; i < MIN(totals->by_bytes.len, MAX_FILES); i++) {
    guint32 other = totals->by_bytes.data[i];
    const char *path = wo_line_index_get_file(index, other)->path;
    if (other != file && g_str_equal(wo_text_basename(path), name))
      return TRUE;
  }
  return FALSE;
}

/* A package's __init__.py says nothing without its folder, nor does one of two optimizer.py. */
static const char *shorten(const char *path, gboolean is_ambiguous)
{
  const char *name = wo_text_basename(path);
  if (name == path || !(is_ambiguous || g_str_has_prefix(name, "__")))
    return name;
  const char *folder = name - 1;
  while (folder > path && folder[-1] != '/' && folder[-1] != '\\')
    folder--;
  return folder;
}

static void fill_row(Row *row, const WoIndexedFile *file, WoAmount amount, gboolean is_ambiguous)
{
  g_autofree char *start = g_strndup(file->path, PATH_MAX);
  g_autofree char *name = wo_text_name_file(start);
  g_autofree char *path = wo_text_printable(name);
  row->is_user = file->is_user;
  gtk_label_set_text(row->name, shorten(path, is_ambiguous));
  gtk_label_set_text(row->size, wo_format_bytes(amount.bytes).text);
  gtk_widget_set_tooltip_text(GTK_WIDGET(row->row), path);
}

static void update_heading(GtkListBoxRow *row, GtkListBoxRow *before, gpointer self)
{
  gboolean is_user = find_row(self, row)->is_user;
  GtkWidget *heading = NULL;
  if (before == NULL || find_row(self, before)->is_user != is_user)
    heading = wo_label_new(is_user ? _("Your code") : _("Libraries"), "caption-heading dim-label");
  gtk_list_box_row_set_header(row, heading);
}

void wo_file_list_show(WoFileList *self, const WoLineIndex *index, const WoLineTotals *totals,
                       guint32 selected)
{
  gsize count = MIN(totals->by_bytes.len, MAX_FILES);
  while (self->rows.len < count)
    add_row(self);
  GtkListBoxRow *selected_row = NULL;
  for (gsize i = 0; i < self->rows.len; i++) {
    Row *row = &self->rows.data[i];
    gtk_widget_set_visible(GTK_WIDGET(row->row), i < count);
    if (i >= count)
      continue;
    row->file = totals->by_bytes.data[i];
    fill_row(row, wo_line_index_get_file(index, row->file), totals->files[row->file],
             has_namesake(index, totals, row->file));
    if (row->file == selected)
      selected_row = row->row;
  }
  gtk_list_box_select_row(self->list, selected_row);
  gtk_list_box_invalidate_headers(self->list);
}

static void on_row_activated(WoFileList *self, GtkListBoxRow *row)
{
  g_signal_emit(self, chosen_signal, 0, find_row(self, row)->file);
}

static void wo_file_list_finalize(GObject *object)
{
  wo_vector_clear(&WO_FILE_LIST(object)->rows);
  G_OBJECT_CLASS(wo_file_list_parent_class)->finalize(object);
}

static void wo_file_list_class_init(WoFileListClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wo_file_list_finalize;
  chosen_signal = g_signal_new("file-chosen", WO_TYPE_FILE_LIST, G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                               NULL, G_TYPE_NONE, 1, G_TYPE_UINT);
}

static void wo_file_list_init(WoFileList *self)
{
  self->list = GTK_LIST_BOX(gtk_list_box_new());
  gtk_widget_set_css_classes(GTK_WIDGET(self->list),
                             (const char *[]){"navigation-sidebar", "file-list", NULL});
  wo_widget_set_accessible_name(GTK_WIDGET(self->list), _("Source files"));
  gtk_list_box_set_header_func(self->list, update_heading, self, NULL);
  g_signal_connect_swapped(self->list, "row-activated", G_CALLBACK(on_row_activated), self);
  adw_bin_set_child(ADW_BIN(self), g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", self->list,
                                                "hscrollbar-policy", GTK_POLICY_NEVER, NULL));
}
