#include "ui/source/wo-code-view.h"

#include "ui/widgets/wo-widgets.h"

#include <glib/gi18n.h>

/* A snapshot can claim any number of lines, of any length. */
#define MAX_ROWS 100000
#define MAX_LINE_LENGTH 1000
#define MAX_TEXT_SIZE ((gsize)8 << 20)
#define MARK_COLOR "rgba(53,132,228,0.18)"
/* How far down the view a line is put. */
#define SCROLL_ALIGNMENT 0.4

struct _WoCodeView {
  AdwBin parent_instance;
  GtkTextView *view;
  GtkTextBuffer *buffer;
  WoMemoryGutter *gutter;
  GtkTextTag *mark_tag;
  char *text;
  guint32 marked_number; /* or 0 */
  gboolean needs_scroll;
  guint scroll_source;
};

G_DEFINE_FINAL_TYPE(WoCodeView, wo_code_view, ADW_TYPE_BIN)

static guint chosen_signal;
static guint activated_signal;

/* The text */

/* Printable, so that nothing in a line can start another and shift the rest off their figures. */
static void append_line(GString *text, const WoFileLine *line)
{
  g_autoptr(GString) raw = g_string_new(NULL);
  if (line->text != NULL) {
    g_string_printf(raw, "%.*s", MAX_LINE_LENGTH, line->text);
  } else {
    g_autofree char *function = g_strndup(line->function, MAX_LINE_LENGTH);
    g_string_printf(raw, C_("a comment in place of code", "# in %s"), function);
  }
  g_string_replace(raw, "\t", "    ", 0);
  g_autofree char *printable = wo_text_printable(raw->str);
  g_string_append(text, printable);
}

static char *make_text(const WoSourceFile *file)
{
  GString *text = g_string_new(NULL);
  for (gsize i = 0; i < MIN(file->lines.len, MAX_ROWS); i++) {
    g_string_append(text, i > 0 ? "\n" : "");
    if (text->len < MAX_TEXT_SIZE)
      append_line(text, &file->lines.data[i]);
  }
  return g_string_free(text, FALSE);
}

/* Notebooks' cells and scripts have no suffix to go by. */
static GtkSourceLanguage *choose_language(const char *path)
{
  GtkSourceLanguageManager *manager = gtk_source_language_manager_get_default();
  const char *name = wo_text_basename(path);
  GtkSourceLanguage *guess = NULL;
  if (*name != '\0' && !g_str_has_suffix(name, ".py"))
    guess = gtk_source_language_manager_guess_language(manager, name, NULL);
  return guess != NULL ? guess : gtk_source_language_manager_get_language(manager, "python3");
}

static void follow_color_scheme(WoCodeView *self)
{
  gboolean is_dark = adw_style_manager_get_dark(adw_style_manager_get_default());
  GtkSourceStyleScheme *scheme = gtk_source_style_scheme_manager_get_scheme(
      gtk_source_style_scheme_manager_get_default(), is_dark ? "Adwaita-dark" : "Adwaita");
  gtk_source_buffer_set_style_scheme(GTK_SOURCE_BUFFER(self->buffer), scheme);
}

/* The mark */

static guint find_row(WoCodeView *self, guint32 number)
{
  const WoGutterRow *row;
  for (guint i = 0; (row = wo_memory_gutter_get_row(self->gutter, i)) != NULL; i++) {
    if (row->number == number)
      return i;
  }
  return WO_NONE;
}

const WoGutterRow *wo_code_view_get_marked(WoCodeView *self)
{
  return wo_memory_gutter_get_row(self->gutter, find_row(self, self->marked_number));
}

static void mark_row(WoCodeView *self, guint index)
{
  const WoGutterRow *row = wo_memory_gutter_get_row(self->gutter, index);
  GtkTextIter start;
  GtkTextIter end;
  gtk_text_buffer_get_bounds(self->buffer, &start, &end);
  gtk_text_buffer_remove_tag(self->buffer, self->mark_tag, &start, &end);
  self->marked_number = row != NULL ? row->number : 0;
  if (row == NULL)
    return;
  gtk_text_buffer_get_iter_at_line(self->buffer, &start, (int)index);
  gtk_text_buffer_get_iter_at_line(self->buffer, &end, (int)index + 1);
  gtk_text_buffer_apply_tag(self->buffer, self->mark_tag, &start, &end);
}

static GtkAdjustment *get_scroll(WoCodeView *self)
{
  return gtk_scrollable_get_vadjustment(GTK_SCROLLABLE(self->view));
}

static gboolean scroll_to_cursor(gpointer code_view)
{
  WoCodeView *self = code_view;
  self->scroll_source = 0;
  double page_size = gtk_adjustment_get_page_size(get_scroll(self));
  self->needs_scroll = page_size <= 0;
  GtkTextIter cursor;
  gtk_text_buffer_get_iter_at_mark(self->buffer, &cursor, gtk_text_buffer_get_insert(self->buffer));
  int top;
  gtk_text_view_get_line_yrange(self->view, &cursor, &top, NULL);
  gtk_adjustment_set_value(get_scroll(self), top - page_size * SCROLL_ALIGNMENT);
  gtk_adjustment_set_value(gtk_scrollable_get_hadjustment(GTK_SCROLLABLE(self->view)), 0);
  return G_SOURCE_REMOVE;
}

/* The text view misses a line until it has a size and has measured all lines, which it does when
 * idle. So this waits at a lower priority. */
static void scroll_when_measured(WoCodeView *self)
{
  if (self->needs_scroll && self->scroll_source == 0)
    self->scroll_source = g_idle_add_full(G_PRIORITY_DEFAULT_IDLE, scroll_to_cursor, self, NULL);
}

void wo_code_view_go_to(WoCodeView *self, guint32 number)
{
  guint row = find_row(self, number);
  mark_row(self, row);
  GtkTextIter start;
  gtk_text_buffer_get_iter_at_line(self->buffer, &start, row != WO_NONE ? (int)row : 0);
  gtk_text_buffer_place_cursor(self->buffer, &start);
  self->needs_scroll = TRUE;
  scroll_when_measured(self);
}

void wo_code_view_step(WoCodeView *self, gboolean is_forward)
{
  guint count = (guint)gtk_text_buffer_get_line_count(self->buffer);
  guint index = MIN(find_row(self, self->marked_number), count - 1);
  for (guint i = 0; i < count; i++) {
    index = (index + (is_forward ? 1 : count - 1)) % count;
    const WoGutterRow *row = wo_memory_gutter_get_row(self->gutter, index);
    if (row != NULL && row->total.amount.count > 0) {
      wo_code_view_go_to(self, row->number);
      g_signal_emit(self, chosen_signal, 0);
      return;
    }
  }
}

static void choose_line(WoCodeView *self, const GtkTextIter *place)
{
  mark_row(self, (guint)gtk_text_iter_get_line(place));
  g_signal_emit(self, chosen_signal, 0);
}

static void on_cursor_moved(WoCodeView *self)
{
  GtkTextIter cursor;
  gtk_text_buffer_get_iter_at_mark(self->buffer, &cursor, gtk_text_buffer_get_insert(self->buffer));
  if ((guint)gtk_text_iter_get_line(&cursor) != find_row(self, self->marked_number))
    choose_line(self, &cursor);
}

static void on_pressed(WoCodeView *self, int n_presses, double x, double y)
{
  int buffer_y;
  gtk_text_view_window_to_buffer_coords(self->view, GTK_TEXT_WINDOW_WIDGET, 0, (int)y, NULL,
                                        &buffer_y);
  GtkTextIter place;
  gtk_text_view_get_line_at_y(self->view, &place, buffer_y, NULL);
  gboolean is_in_gutter = x < gtk_widget_get_width(GTK_WIDGET(self->gutter));
  if (is_in_gutter)
    gtk_text_buffer_place_cursor(self->buffer, &place);
  choose_line(self, &place);
  if (is_in_gutter && n_presses == 2)
    g_signal_emit(self, activated_signal, 0);
}

static gboolean on_key_pressed(WoCodeView *self, guint key)
{
  if (key != GDK_KEY_Return && key != GDK_KEY_KP_Enter)
    return GDK_EVENT_PROPAGATE;
  g_signal_emit(self, activated_signal, 0);
  return GDK_EVENT_STOP;
}

/* The figures */

static GArray *make_rows(const WoSourceFile *file, const WoLineIndex *index,
                         const WoLineTotals *totals)
{
  GArray *rows = g_array_new(FALSE, TRUE, sizeof(WoGutterRow));
  g_array_set_size(rows, (guint)MIN(file->lines.len, MAX_ROWS));
  for (guint i = 0; i < rows->len; i++)
    g_array_index(rows, WoGutterRow, i).number = file->lines.data[i].number;

  guint32 id = wo_line_index_find_file(index, file->path);
  const WoIndexVector *lines = id != WO_NONE ? &wo_line_index_get_file(index, id)->lines : NULL;
  for (gsize i = 0; lines != NULL && i < lines->len; i++) {
    guint32 line = lines->data[i];
    guint32 row = wo_source_file_find_line(file, wo_line_index_get_line(index, line)->number);
    if (row < rows->len)
      g_array_index(rows, WoGutterRow, row).total = totals->lines[line];
  }
  return rows;
}

void wo_code_view_show(WoCodeView *self, const WoSourceFile *file, const WoLineIndex *index,
                       const WoLineTotals *totals)
{
  g_autoptr(GArray) rows = make_rows(file, index, totals);
  wo_memory_gutter_set_rows(self->gutter, rows, totals->total.bytes);
  if (wo_source_file_has_changed(file) && file->origin == WO_SOURCE_LOCAL)
    gtk_widget_add_css_class(GTK_WIDGET(self->gutter), "changed");
  else
    gtk_widget_remove_css_class(GTK_WIDGET(self->gutter), "changed");

  g_autofree char *text = make_text(file);
  if (g_strcmp0(text, self->text) == 0)
    return;
  g_free(self->text);
  self->text = g_steal_pointer(&text);
  gtk_text_buffer_set_text(self->buffer, self->text, -1);
  gtk_source_buffer_set_language(GTK_SOURCE_BUFFER(self->buffer), choose_language(file->path));
  wo_code_view_go_to(self, self->marked_number);
}

static gboolean wo_code_view_grab_focus(GtkWidget *widget)
{
  return gtk_widget_grab_focus(GTK_WIDGET(WO_CODE_VIEW(widget)->view));
}

static void wo_code_view_dispose(GObject *object)
{
  WoCodeView *self = WO_CODE_VIEW(object);
  self->needs_scroll = FALSE;
  g_clear_handle_id(&self->scroll_source, g_source_remove);
  g_clear_pointer(&self->text, g_free);
  G_OBJECT_CLASS(wo_code_view_parent_class)->dispose(object);
}

static void wo_code_view_class_init(WoCodeViewClass *klass)
{
  gtk_source_init();
  G_OBJECT_CLASS(klass)->dispose = wo_code_view_dispose;
  GTK_WIDGET_CLASS(klass)->grab_focus = wo_code_view_grab_focus;
  chosen_signal = g_signal_new("line-chosen", WO_TYPE_CODE_VIEW, G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                               NULL, G_TYPE_NONE, 0);
  activated_signal = g_signal_new("line-activated", WO_TYPE_CODE_VIEW, G_SIGNAL_RUN_LAST, 0, NULL,
                                  NULL, NULL, G_TYPE_NONE, 0);
}

/* In the capture phase, since the text view keeps its input to itself. */
static void watch_input(WoCodeView *self, gpointer controller, const char *signal,
                        GCallback handler)
{
  gtk_event_controller_set_propagation_phase(controller, GTK_PHASE_CAPTURE);
  g_signal_connect_object(controller, signal, handler, self, G_CONNECT_SWAPPED);
  gtk_widget_add_controller(GTK_WIDGET(self->view), controller);
}

static void wo_code_view_init(WoCodeView *self)
{
  self->view = g_object_new(GTK_SOURCE_TYPE_VIEW, "editable", FALSE, "monospace", TRUE,
                            "left-margin", 8, "top-margin", 6, "bottom-margin", 12,
                            "pixels-below-lines", 2, "accepts-tab", FALSE, NULL);
  gtk_widget_add_css_class(GTK_WIDGET(self->view), "code");
  /* Code and its gutter read from the left in every language. */
  gtk_widget_set_direction(GTK_WIDGET(self->view), GTK_TEXT_DIR_LTR);
  wo_widget_set_accessible_name(GTK_WIDGET(self->view), _("Source code"));
  self->buffer = gtk_text_view_get_buffer(self->view);
  g_object_set(self->buffer, "enable-undo", FALSE, "highlight-matching-brackets", FALSE, NULL);
  self->mark_tag =
      gtk_text_buffer_create_tag(self->buffer, NULL, "paragraph-background", MARK_COLOR, NULL);
  self->gutter = g_object_new(WO_TYPE_MEMORY_GUTTER, NULL);
  gtk_source_gutter_insert(
      gtk_source_view_get_gutter(GTK_SOURCE_VIEW(self->view), GTK_TEXT_WINDOW_LEFT),
      GTK_SOURCE_GUTTER_RENDERER(self->gutter), 0);
  adw_bin_set_child(ADW_BIN(self), g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", self->view,
                                                "hexpand", TRUE, "vexpand", TRUE, NULL));

  watch_input(self, gtk_gesture_click_new(), "pressed", G_CALLBACK(on_pressed));
  watch_input(self, gtk_event_controller_key_new(), "key-pressed", G_CALLBACK(on_key_pressed));
  g_signal_connect_object(self->view, "move-cursor", G_CALLBACK(on_cursor_moved), self,
                          G_CONNECT_SWAPPED | G_CONNECT_AFTER);
  g_signal_connect_object(get_scroll(self), "changed", G_CALLBACK(scroll_when_measured), self,
                          G_CONNECT_SWAPPED);
  g_signal_connect_object(adw_style_manager_get_default(), "notify::dark",
                          G_CALLBACK(follow_color_scheme), self, G_CONNECT_SWAPPED);
  follow_color_scheme(self);
}
