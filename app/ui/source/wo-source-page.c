#include "ui/source/wo-source-page.h"

#include "explain/wo-code-account.h"
#include "explain/wo-period-account.h"
#include "read/code/wo-local-file.h"
#include "ui/plots/wo-chart-menu.h"
#include "ui/source/wo-code-view.h"
#include "ui/source/wo-file-list.h"
#include "ui/state/wo-cursor-query.h"
#include "ui/state/wo-preferences.h"
#include "ui/widgets/wo-file-dialog.h"
#include "ui/widgets/wo-navigation-bar.h"
#include "ui/widgets/wo-period-chooser.h"

#include <glib/gi18n.h>

/* What the gutter can show for a period, in the order of the menu. */
static const WoMeasure measures[] = {WO_MEASURE_STILL_ALIVE, WO_MEASURE_ALLOCATED, WO_MEASURE_FREED,
                                     WO_MEASURE_AT_PEAK};

typedef struct {
  WoMomentRange period;
  WoLineTotals *totals[G_N_ELEMENTS(measures)]; /* for the cursor, only the first */
} Answer;

struct _WoSourcePage {
  AdwBin parent_instance;
  WoSession *session;
  WoCursorQuery *cursor_query;
  Answer *answer;      /* which may trail the cursor; or NULL */
  char *path;          /* of the file on show, as recorded; or NULL */
  guint32 wanted_line; /* to go to once there is an answer, or 0 */
  GBytes *highlight;   /* the last that a line has set, or NULL */

  GtkPaned *paned;
  GtkWidget *chart;
  GtkBox *bar;
  GtkLabel *position;
  GtkDropDown *measure_picker;
  GtkStack *content;
  WoFileList *files;
  GtkWidget *notice;
  GtkLabel *notice_text;
  AdwBin *code_slot;
  WoCodeView *code; /* made on first use, since GtkSourceView reads many files to start */
  GtkLabel *origin;
  GtkLabel *line_summary;
  GtkWidget *blame_button;
  GtkWidget *editor_button;
};

G_DEFINE_FINAL_TYPE(WoSourcePage, wo_source_page, ADW_TYPE_BIN)

/* The answer */

static gboolean is_for_period(const Answer *answer)
{
  return answer->period.first < answer->period.last;
}

static gpointer make_answer(const WoQuestion *question)
{
  const WoLineIndex *index = wo_scene_get_line_index(question->scene);
  Answer *answer = g_new0(Answer, 1);
  answer->period = question->period;
  if (!is_for_period(answer)) {
    answer->period = (WoMomentRange){question->moment, question->moment};
    answer->totals[0] = wo_line_totals_new(index, answer->period, WO_MEASURE_AT_END);
    return answer;
  }
  for (gsize i = 0; i < G_N_ELEMENTS(measures); i++)
    answer->totals[i] = wo_line_totals_new(index, answer->period, measures[i]);
  return answer;
}

static void free_answer(gpointer data)
{
  Answer *answer = data;
  for (gsize i = 0; i < G_N_ELEMENTS(measures); i++)
    g_clear_pointer(&answer->totals[i], wo_line_totals_free);
  g_free(answer);
}

static const WoLineTotals *get_totals(WoSourcePage *self)
{
  guint chosen = gtk_drop_down_get_selected(self->measure_picker);
  return self->answer->totals[is_for_period(self->answer) ? chosen : 0];
}

static const WoLineIndex *get_index(WoSourcePage *self)
{
  return wo_scene_get_line_index(wo_session_state(self->session)->scene);
}

static const WoSourceFile *get_file(WoSourcePage *self)
{
  return wo_source_files_get(wo_session_state(self->session)->sources, self->path);
}

/* Showing it */

static char *describe_total(WoSourcePage *self)
{
  const WoLineTotals *totals = get_totals(self);
  g_autofree char *total = is_for_period(self->answer)
                               ? g_strdup(wo_format_bytes(totals->total.bytes).text)
                               : wo_describe_period_change(wo_session_state(self->session)->device,
                                                           self->answer->period);
  if (totals->unplaced_bytes == 0)
    return g_steal_pointer(&total);
  return g_strdup_printf(_("%s, of which %s has no line"), total,
                         wo_format_bytes(totals->unplaced_bytes).text);
}

static char *describe_position(WoSourcePage *self)
{
  g_autofree char *total = describe_total(self);
  WoMoment thinned_until = wo_session_state(self->session)->device->thinned_until;
  if (is_for_period(self->answer) && self->answer->period.first < thinned_until)
    return g_strdup_printf(_("%s. Thinned: most freed blocks are missing"), total);
  return g_steal_pointer(&total);
}

static void update_line_summary(WoSourcePage *self)
{
  const WoGutterRow *row = wo_code_view_get_marked(self->code);
  WoAmount amount = row != NULL ? row->total.amount : (WoAmount){0};
  g_autofree char *summary = NULL;
  if (amount.count > 0)
    summary = g_strdup_printf(
        ngettext("Line %u: %s in %s block", "Line %u: %s in %s blocks", (gulong)amount.count),
        row->number, wo_format_bytes(amount.bytes).text, wo_format_count(amount.count).text);
  gtk_label_set_text(self->line_summary, summary != NULL ? summary : "");
  gtk_widget_set_sensitive(self->blame_button, amount.count > 0);
}

static void describe_file(WoSourcePage *self, const WoSourceFile *file)
{
  g_autofree char *doubt = wo_describe_source_doubt(file);
  gboolean is_alarming = file->origin == WO_SOURCE_LOCAL && wo_source_file_has_changed(file);
  gtk_label_set_text(self->notice_text, doubt != NULL ? doubt : "");
  gtk_widget_set_visible(self->notice, doubt != NULL);
  gtk_widget_set_css_classes(
      self->notice, (const char *[]){"source-notice", is_alarming ? "changed" : NULL, NULL});

  gboolean is_local = file->origin == WO_SOURCE_LOCAL;
  g_autofree char *start = g_strndup(is_local ? file->local_path : file->path, PATH_MAX);
  g_autofree char *name = wo_text_name_file(start);
  g_autofree char *path = wo_text_printable(name);
  g_autofree char *origin = is_local || file->origin == WO_SOURCE_MISSING
                                ? g_strdup(path)
                                : g_strdup_printf(_("%s, as recorded"), path);
  gtk_label_set_text(self->origin, origin);
  gtk_widget_set_tooltip_text(GTK_WIDGET(self->origin), origin);
  gtk_widget_set_visible(self->editor_button, file->local_path != NULL);
}

static void highlight_marked_line(WoSourcePage *self);
static void show_in_blame(WoSourcePage *self);

static void ensure_code_view(WoSourcePage *self)
{
  if (self->code != NULL)
    return;
  self->code = g_object_new(WO_TYPE_CODE_VIEW, NULL);
  g_signal_connect_swapped(self->code, "line-chosen", G_CALLBACK(highlight_marked_line), self);
  g_signal_connect_swapped(self->code, "line-activated", G_CALLBACK(show_in_blame), self);
  adw_bin_set_child(self->code_slot, GTK_WIDGET(self->code));
}

static void show_file(WoSourcePage *self)
{
  const WoLineIndex *index = get_index(self);
  const WoSourceFile *file = get_file(self);
  ensure_code_view(self);
  wo_file_list_show(self->files, index, get_totals(self),
                    wo_line_index_find_file(index, self->path));
  wo_code_view_show(self->code, file, index, get_totals(self));
  if (self->wanted_line != 0)
    wo_code_view_go_to(self->code, self->wanted_line);
  self->wanted_line = 0;
  describe_file(self, file);
  update_line_summary(self);
}

static void want_line(WoSourcePage *self, const char *path, guint32 number)
{
  g_free(self->path);
  self->path = g_strdup(path);
  self->wanted_line = number;
}

static void want_heaviest_line(WoSourcePage *self, guint32 file)
{
  const WoLineIndex *index = get_index(self);
  guint32 heaviest = wo_line_totals_find_heaviest(get_totals(self), index, file);
  if (heaviest == WO_NONE)
    return;
  const WoIndexedLine *line = wo_line_index_get_line(index, heaviest);
  want_line(self, wo_line_index_get_file(index, line->file)->path, line->number);
}

static void update(WoSourcePage *self)
{
  if (self->answer == NULL || !gtk_widget_get_mapped(GTK_WIDGET(self)))
    return;
  g_autofree char *position = describe_position(self);
  gtk_label_set_text(self->position, position);
  gtk_widget_set_tooltip_text(GTK_WIDGET(self->position), position);
  gtk_widget_set_visible(GTK_WIDGET(self->measure_picker), is_for_period(self->answer));
  if (self->path == NULL)
    want_heaviest_line(self, WO_NONE);
  gtk_stack_set_visible_child_name(self->content, self->path != NULL ? "code" : "empty");
  if (self->path != NULL)
    show_file(self);
}

static void take_answer(GtkWidget *page, gpointer answer)
{
  WoSourcePage *self = WO_SOURCE_PAGE(page);
  g_clear_pointer(&self->answer, free_answer);
  self->answer = answer;
  update(self);
}

/* The file and the line outlast a scene, for a reload and for a job that is followed. */
static void on_changed(gpointer page, WoChanges changes)
{
  WoSourcePage *self = page;
  if (changes & WO_CHANGED_SCENE)
    g_clear_pointer(&self->answer, free_answer);
  if (changes & WO_CHANGED_SOURCES)
    update(self);
}

/* What the user does */

void wo_source_page_go_to(WoSourcePage *self, const char *path, gint64 line)
{
  want_line(self, path, (guint32)CLAMP(line, 1, G_MAXUINT32));
  update(self);
}

static void on_file_chosen(WoSourcePage *self, guint file)
{
  if (self->answer == NULL)
    return;
  want_heaviest_line(self, file);
  update(self);
}

static void highlight_marked_line(WoSourcePage *self)
{
  const WoGutterRow *row = wo_code_view_get_marked(self->code);
  update_line_summary(self);
  if (row == NULL || row->total.amount.count == 0) {
    if (wo_session_state(self->session)->style.highlight == self->highlight)
      wo_session_set_highlight(self->session, NULL, NULL);
    return;
  }
  guint32 line = wo_line_index_find_line(get_index(self), self->path, row->number);
  if (line == WO_NONE)
    return;
  g_autofree char *file = wo_text_printable(wo_text_basename(self->path));
  g_autofree char *name = wo_text_name_line(file, row->number, NULL);
  g_clear_pointer(&self->highlight, g_bytes_unref);
  self->highlight = wo_line_index_make_mask(get_index(self), line);
  wo_session_set_following(self->session, FALSE);
  wo_session_set_highlight(self->session, self->highlight, name);
}

static void go_to_previous_line(WoSourcePage *self)
{
  wo_code_view_step(self->code, FALSE);
}

static void go_to_next_line(WoSourcePage *self)
{
  wo_code_view_step(self->code, TRUE);
}

static void show_in_blame(WoSourcePage *self)
{
  if (!gtk_widget_get_sensitive(self->blame_button))
    return;
  highlight_marked_line(self);
  gtk_widget_activate_action(GTK_WIDGET(self), "view.page", "s", "blame");
}

void wo_source_page_locate(WoSourcePage *self, GFile *file)
{
  const char *path = g_file_peek_path(file);
  g_autoptr(WoLocalFile) local = path != NULL ? wo_local_file_read(path) : NULL;
  if (local != NULL) {
    wo_preferences_add_source_path(self->path, path);
    return;
  }
  g_autofree char *name = wo_file_printable_name(file);
  g_autofree char *message =
      g_strdup_printf(_("“%s” is not a readable file of Python, C++ or CUDA of at most %d MiB"),
                      name, WO_MAX_LOCAL_FILE_MIB);
  wo_widget_toast(GTK_WIDGET(self), message);
}

static void ask_for_file(WoSourcePage *self)
{
  g_autofree char *name = wo_text_printable(wo_text_basename(self->path));
  g_autofree char *title = g_strdup_printf(_("Locate “%s”"), name);
  gtk_native_dialog_show(
      GTK_NATIVE_DIALOG(wo_file_dialog_new(GTK_WIDGET(self), title, GTK_FILE_CHOOSER_ACTION_OPEN,
                                           NULL, (WoFileChosen)wo_source_page_locate)));
}

/* The path comes from the snapshot, so it goes to a text editor and never to its own type's
 * handler, which might run it. */
static void open_in_editor(WoSourcePage *self)
{
  const char *path = get_file(self)->local_path;
  if (path == NULL)
    return;
  GtkWidget *widget = GTK_WIDGET(self);
  g_autoptr(GAppInfo) editor = g_app_info_get_default_for_type("text/plain", FALSE);
  g_autoptr(GFile) file = g_file_new_for_path(path);
  g_autoptr(GdkAppLaunchContext) context =
      gdk_display_get_app_launch_context(gtk_widget_get_display(widget));
  g_autoptr(GError) error = NULL;
  if (editor == NULL)
    wo_widget_toast(widget, _("No text editor is installed"));
  else if (!g_app_info_launch(editor, &(GList){.data = file}, G_APP_LAUNCH_CONTEXT(context),
                              &error))
    wo_widget_toast(widget, error->message);
}

static gboolean wo_source_page_grab_focus(GtkWidget *widget)
{
  WoSourcePage *self = WO_SOURCE_PAGE(widget);
  return gtk_widget_grab_focus(self->chart);
}

static void wo_source_page_finalize(GObject *object)
{
  WoSourcePage *self = WO_SOURCE_PAGE(object);
  g_clear_pointer(&self->answer, free_answer);
  g_clear_pointer(&self->highlight, g_bytes_unref);
  g_free(self->path);
  g_clear_object(&self->cursor_query);
  g_clear_object(&self->session);
  G_OBJECT_CLASS(wo_source_page_parent_class)->finalize(object);
}

static void wo_source_page_class_init(WoSourcePageClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->finalize = wo_source_page_finalize;
  widget_class->grab_focus = wo_source_page_grab_focus;
  g_type_ensure(WO_TYPE_FILE_LIST);
  g_type_ensure(WO_TYPE_NAVIGATION_BAR);

  gtk_widget_class_set_template_from_resource(widget_class, WO_RESOURCE("wo-source-page.ui"));
  gtk_widget_class_bind_template_child(widget_class, WoSourcePage, paned);
  gtk_widget_class_bind_template_child(widget_class, WoSourcePage, bar);
  gtk_widget_class_bind_template_child(widget_class, WoSourcePage, position);
  gtk_widget_class_bind_template_child(widget_class, WoSourcePage, measure_picker);
  gtk_widget_class_bind_template_child(widget_class, WoSourcePage, content);
  gtk_widget_class_bind_template_child(widget_class, WoSourcePage, files);
  gtk_widget_class_bind_template_child(widget_class, WoSourcePage, notice);
  gtk_widget_class_bind_template_child(widget_class, WoSourcePage, notice_text);
  gtk_widget_class_bind_template_child(widget_class, WoSourcePage, code_slot);
  gtk_widget_class_bind_template_child(widget_class, WoSourcePage, origin);
  gtk_widget_class_bind_template_child(widget_class, WoSourcePage, line_summary);
  gtk_widget_class_bind_template_child(widget_class, WoSourcePage, blame_button);
  gtk_widget_class_bind_template_child(widget_class, WoSourcePage, editor_button);
  gtk_widget_class_bind_template_callback(widget_class, on_file_chosen);
  gtk_widget_class_bind_template_callback(widget_class, ask_for_file);
  gtk_widget_class_bind_template_callback(widget_class, go_to_previous_line);
  gtk_widget_class_bind_template_callback(widget_class, go_to_next_line);
  gtk_widget_class_bind_template_callback(widget_class, show_in_blame);
  gtk_widget_class_bind_template_callback(widget_class, open_in_editor);
}

static void wo_source_page_init(WoSourcePage *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  g_autoptr(GtkStringList) labels = gtk_string_list_new(NULL);
  for (gsize i = 0; i < G_N_ELEMENTS(measures); i++)
    gtk_string_list_append(labels, wo_measure_label(measures[i]));
  gtk_drop_down_set_model(self->measure_picker, G_LIST_MODEL(labels));
  g_signal_connect_object(self->measure_picker, "notify::selected", G_CALLBACK(update), self,
                          G_CONNECT_SWAPPED);
  g_signal_connect_after(self, "map", G_CALLBACK(update), NULL);
}

GtkWidget *wo_source_page_new(WoSession *session)
{
  static const WoCursorQueryFuncs funcs = {make_answer, free_answer, take_answer};
  WoSourcePage *self = g_object_new(WO_TYPE_SOURCE_PAGE, NULL);
  self->session = g_object_ref(session);
  self->chart = wo_chart_view_new(session, WO_PLOT_TRACE);
  gtk_paned_set_start_child(self->paned, wo_chart_menu_wrap(self->chart));
  gtk_box_prepend(self->bar, wo_period_chooser_new(session));
  self->cursor_query = wo_cursor_query_new(GTK_WIDGET(self), session, &funcs);
  wo_session_observe(session, self, on_changed);
  return GTK_WIDGET(self);
}
