#include "ui/widgets/wo-source-window.h"

#include "base/wo-text.h"

#include <glib/gi18n.h>
#include <glib/gstdio.h>

#define MAX_SOURCE_SIZE (16 * WO_MIB)
#define LINES_AROUND 400

typedef struct {
  char *path;
  gint64 line;
  char *recorded; /* the text that the job had, or NULL */
} Place;

static void free_place(gpointer data, GClosure *closure)
{
  Place *place = data;
  g_free(place->path);
  g_free(place->recorded);
  g_free(place);
}

static void connect_click(GtkWidget *button, GCallback handler, Place model)
{
  Place *place = g_new(Place, 1);
  *place = (Place){g_strdup(model.path), model.line, g_strdup(model.recorded)};
  g_signal_connect_data(button, "clicked", handler, place, free_place, 0);
}

static gboolean file_exists(const char *path)
{
  GStatBuf status;
  return g_stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
         status.st_size <= MAX_SOURCE_SIZE;
}

/* The path comes from the snapshot, so it goes to a text editor and never to its own type's
 * handler, which might run it. */
static void open_in_editor(GtkWidget *button, const Place *place)
{
  g_autoptr(GAppInfo) editor = g_app_info_get_default_for_type("text/plain", FALSE);
  g_autoptr(GFile) file = g_file_new_for_path(place->path);
  g_autoptr(GdkAppLaunchContext) context =
      gdk_display_get_app_launch_context(gtk_widget_get_display(button));
  g_autoptr(GError) error = NULL;
  if (editor == NULL)
    wo_widget_toast(button, _("No text editor is installed"));
  else if (!g_app_info_launch(editor, &(GList){.data = file}, G_APP_LAUNCH_CONTEXT(context),
                              &error))
    wo_widget_toast(button, error->message);
}

/* Returns a mark on the line, or at the end if the file has since become shorter. */
static GtkTextMark *fill_buffer(GtkTextBuffer *buffer, const char *source, gint64 wanted)
{
  gtk_text_buffer_create_tag(buffer, "number", "foreground", "#8a8f98", NULL);
  gtk_text_buffer_create_tag(buffer, "wanted", "paragraph-background", "rgba(238,168,58,0.35)",
                             NULL);
  g_auto(GStrv) lines = g_strsplit(source, "\n", -1);
  gint64 n_lines = g_strv_length(lines);
  gint64 middle = CLAMP(wanted, 1, n_lines);

  GtkTextIter end;
  gtk_text_buffer_get_end_iter(buffer, &end);
  GtkTextMark *mark = gtk_text_buffer_create_mark(buffer, NULL, &end, TRUE);
  for (gint64 line = MAX(middle - LINES_AROUND, 1); line <= MIN(middle + LINES_AROUND, n_lines);
       line++) {
    const char *tag = line == wanted ? "wanted" : NULL;
    g_autofree char *number = g_strdup_printf("%5" G_GINT64_FORMAT "  ", line);
    g_autofree char *text = g_strconcat(g_strchomp(lines[line - 1]), "\n", NULL);
    if (line == middle)
      gtk_text_buffer_move_mark(buffer, mark, &end);
    gtk_text_buffer_insert_with_tags_by_name(buffer, &end, number, -1, "number", tag, NULL);
    gtk_text_buffer_insert_with_tags_by_name(buffer, &end, text, -1, tag, NULL);
  }
  return mark;
}

static GtkWidget *make_text(const char *source, gint64 line)
{
  GtkTextView *view =
      g_object_new(GTK_TYPE_TEXT_VIEW, "editable", FALSE, "monospace", TRUE, "cursor-visible",
                   FALSE, "top-margin", 8, "bottom-margin", 8, NULL);
  wo_widget_set_accessible_name(GTK_WIDGET(view), _("Source code"));
  GtkTextMark *mark = fill_buffer(gtk_text_view_get_buffer(view), source, line);
  GtkWidget *scroller =
      g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", view, "vexpand", TRUE, NULL);
  gtk_text_view_scroll_to_mark(view, mark, 0, TRUE, 0, 0.4);
  return scroller;
}

static GtkWidget *make_header(const Place *place)
{
  g_autofree char *path = wo_text_printable(place->path);
  g_autofree char *title =
      g_strdup_printf("%s:%" G_GINT64_FORMAT, wo_text_basename(path), place->line);
  GtkWidget *header = adw_header_bar_new();
  g_autofree char *subtitle =
      place->recorded != NULL ? g_strdup_printf(_("%s, as recorded"), path) : g_strdup(path);
  adw_header_bar_set_title_widget(ADW_HEADER_BAR(header), adw_window_title_new(title, subtitle));
  if (file_exists(place->path)) {
    GtkWidget *edit = gtk_button_new_with_mnemonic(_("Open in _Editor"));
    connect_click(edit, G_CALLBACK(open_in_editor), (Place){place->path, place->line});
    adw_header_bar_pack_start(ADW_HEADER_BAR(header), edit);
  }
  return header;
}

static char *read_source(const Place *place)
{
  g_autofree char *bytes = NULL;
  gsize size = 0;
  if (place->recorded != NULL)
    return g_strdup(place->recorded);
  if (!file_exists(place->path) || !g_file_get_contents(place->path, &bytes, &size, NULL))
    return NULL;
  return size > 0 ? g_utf8_make_valid(bytes, (gssize)size) : NULL;
}

static void show_source(GtkWidget *button, const Place *place)
{
  g_autofree char *source = read_source(place);
  if (source == NULL) {
    wo_widget_toast(button, _("The source file cannot be read"));
    return;
  }

  GtkWidget *column = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
  gtk_box_append(GTK_BOX(column), make_header(place));
  gtk_box_append(GTK_BOX(column), make_text(source, place->line));
  GtkWidget *content = g_object_new(ADW_TYPE_TOAST_OVERLAY, "child", column, NULL);
  GtkWidget *window =
      g_object_new(ADW_TYPE_WINDOW, "title", _("Source"), "content", content, "transient-for",
                   gtk_widget_get_root(button), "destroy-with-parent", TRUE, "default-width", 820,
                   "default-height", 560, NULL);
  wo_window_close_on_escape(GTK_WINDOW(window));
  gtk_window_present(GTK_WINDOW(window));
}

void wo_source_window_show(GtkWidget *parent, const WoSymbols *symbols, const char *path,
                           gint64 line)
{
  g_autofree char *recorded = wo_symbols_source_file(symbols, path, line);
  show_source(parent, &(Place){(char *)path, line, recorded});
}

GtkWidget *wo_source_button_new(const WoSymbols *symbols, const char *path, gint64 line)
{
  if (path == NULL || line <= 0)
    return NULL;
  g_autofree char *recorded = wo_symbols_source_file(symbols, path, line);
  if (recorded == NULL && !file_exists(path))
    return NULL;
  GtkWidget *button = wo_icon_button_new("text-x-generic-symbolic", _("Show Source Line"));
  gtk_widget_set_name(button, "source-button");
  connect_click(button, G_CALLBACK(show_source), (Place){(char *)path, line, recorded});
  return button;
}
