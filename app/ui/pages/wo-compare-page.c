#include "ui/pages/wo-compare-page.h"

#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"
#include "query/wo-diff.h"
#include "ui/state/wo-loader.h"
#include "ui/widgets/wo-file-dialog.h"
#include "ui/widgets/wo-table.h"

#include <glib/gi18n.h>

struct _WoComparePage {
  AdwBin parent_instance;
  WoSession *session;
  GFile *own_file;
  GFile *pending_file;
  WoWorker loader;
  GFile *other_file;
  WoScene *other;

  GtkStack *stack;
  GtkProgressBar *progress_bar;
  GtkLabel *headline;
  GtkLabel *sides;
  GtkToggleButton *at_peak;
  AdwBin *table_slot;
  WoTable *table;
};

G_DEFINE_FINAL_TYPE(WoComparePage, wo_compare_page, ADW_TYPE_BIN)

static WoMoment compared_moment(WoComparePage *self, WoScene *scene)
{
  const WoDevice *device = wo_scene_get_device(scene);
  return gtk_toggle_button_get_active(self->at_peak) ? wo_device_peak_moment(device)
                                                     : wo_device_last_moment(device);
}

static void add_row(WoComparePage *self, const WoDiffRow *row, gint64 largest_change)
{
  const WoTheme *theme = wo_session_state(self->session)->style.theme;
  WoLabel before = wo_format_bytes(row->bytes[WO_SIDE_A]);
  WoLabel after = wo_format_bytes(row->bytes[WO_SIDE_B]);
  WoLabel change = wo_format_change(row->change);
  g_autofree char *path = row->site->file != NULL ? wo_text_printable(row->site->file) : NULL;

  WoTableRow cells = {
      .id = row->keys[WO_SIDE_B],
      .color = theme->hues[row->change > 0 ? 5 : 0],
      .tooltip = path,
      .cells = {{wo_site_label(row->site)},
                {before.text, (double)row->bytes[WO_SIDE_A]},
                {after.text, (double)row->bytes[WO_SIDE_B]},
                {change.text, (double)row->change / (double)largest_change}},
  };
  wo_table_add(self->table, &cells);
}

static void refresh(WoComparePage *self)
{
  gtk_stack_set_visible_child_name(self->stack, wo_worker_is_busy(&self->loader) ? "loading"
                                                : self->other != NULL            ? "table"
                                                                                 : "empty");
  if (self->other == NULL)
    return;

  WoScene *own = wo_session_state(self->session)->scene;
  g_autoptr(WoDiff) diff =
      wo_diff_new(wo_scene_get_facts(self->other), compared_moment(self, self->other),
                  wo_scene_get_facts(own), compared_moment(self, own), WO_BY_SITE);
  for (gsize i = 0; i < diff->rows.len; i++)
    add_row(self, &diff->rows.data[i], MAX(ABS(diff->rows.data[0].change), 1));
  wo_table_commit(self->table);
  g_autofree char *headline = wo_describe_diff(diff);
  gtk_label_set_text(self->headline, headline);
}

static void append_warning(GString *text, WoScene *scene, const char *side)
{
  g_autoptr(GPtrArray) warnings =
      wo_warnings_collect_for(wo_scene_get_snapshot(scene), wo_scene_get_device(scene));
  for (guint i = 0; i < warnings->len; i++) {
    const WoWarning *warning = warnings->pdata[i];
    g_string_append_c(text, '\n');
    g_string_append_printf(text, _("Warning for %s: %s"), side, warning->headline);
  }
}

static void name_sides(WoComparePage *self)
{
  g_autofree char *other_folder = wo_file_printable_folder(self->other_file);
  g_autofree char *other_name = wo_file_printable_name(self->other_file);
  g_autoptr(GString) text = g_string_new(NULL);
  g_string_printf(text, _("A is %s/%s (%s). B is this snapshot."), wo_text_basename(other_folder),
                  other_name, wo_device_label(wo_scene_get_device(self->other)).text);
  append_warning(text, self->other, "A");
  append_warning(text, wo_session_state(self->session)->scene, "B");
  gtk_label_set_text(self->sides, text->str);
}

static void on_loaded(gpointer page, WoScene *scene, const GError *error)
{
  WoComparePage *self = page;
  if (scene != NULL) {
    g_clear_pointer(&self->other, wo_scene_unref);
    self->other = wo_scene_ref(scene);
    g_set_object(&self->other_file, self->pending_file);
    name_sides(self);
  } else {
    g_autofree char *name = wo_file_printable_name(self->pending_file);
    g_autofree char *message = g_strdup_printf(_("Could not open %s: %s"), name, error->message);
    wo_widget_toast(GTK_WIDGET(self), message);
  }
  refresh(self);
}

void wo_compare_page_open(WoComparePage *self, GFile *other)
{
  g_autoptr(WoProgress) progress = wo_progress_new();
  wo_progress_show_in(progress, self->progress_bar);
  g_set_object(&self->pending_file, other);
  wo_loader_open(&self->loader, other, wo_session_state(self->session)->device, progress, on_loaded,
                 self);
  refresh(self);
}

static void open_chosen(gpointer page, GFile *file)
{
  wo_compare_page_open(page, file);
}

static void choose_file(WoComparePage *self)
{
  GtkFileChooserNative *dialog =
      wo_file_dialog_new(GTK_WIDGET(self), _("Compare With"), GTK_FILE_CHOOSER_ACTION_OPEN,
                         self->own_file, open_chosen);
  gtk_native_dialog_show(GTK_NATIVE_DIALOG(dialog));
}

static void cancel_loading(WoComparePage *self)
{
  wo_worker_cancel(&self->loader);
  refresh(self);
}

static void show_site(WoComparePage *self, guint site)
{
  if (site == WO_NONE)
    return;
  wo_session_highlight_site(self->session, site);
  wo_session_select(self->session, WO_NO_SELECTION,
                    compared_moment(self, wo_session_state(self->session)->scene));
  gtk_widget_activate_action(GTK_WIDGET(self), "view.page", "s", "trace");
}

/* Both sides must be the same device, under the same rules for what is the user's own code. */
static void match_own_scene(WoComparePage *self)
{
  g_set_object(&self->pending_file, self->other_file);
  wo_loader_switch(&self->loader, wo_scene_get_snapshot(self->other),
                   wo_session_state(self->session)->device, on_loaded, self);
}

static void refresh_if_following(WoComparePage *self)
{
  if (wo_session_state(self->session)->is_following)
    refresh(self);
}

static void on_changed(gpointer page, WoChanges changes)
{
  WoComparePage *self = page;
  if (!(changes & (WO_CHANGED_SCENE | WO_CHANGED_FOLLOWING)))
    return;
  /* A followed job's scenes come too often to analyse the other file again for each. */
  if (wo_session_state(self->session)->is_following) {
    if (gtk_widget_get_mapped(GTK_WIDGET(self)))
      refresh(self);
    return;
  }
  gboolean is_reading_another =
      wo_worker_is_busy(&self->loader) && self->pending_file != self->other_file;
  if (self->other != NULL && !is_reading_another)
    match_own_scene(self);
  refresh(self);
}

static void wo_compare_page_finalize(GObject *object)
{
  WoComparePage *self = WO_COMPARE_PAGE(object);
  wo_worker_cancel(&self->loader);
  g_clear_pointer(&self->other, wo_scene_unref);
  g_clear_object(&self->pending_file);
  g_clear_object(&self->other_file);
  g_clear_object(&self->own_file);
  g_clear_object(&self->session);
  G_OBJECT_CLASS(wo_compare_page_parent_class)->finalize(object);
}

static void wo_compare_page_class_init(WoComparePageClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->finalize = wo_compare_page_finalize;
  gtk_widget_class_set_template_from_resource(widget_class, WO_RESOURCE("wo-compare-page.ui"));
  gtk_widget_class_bind_template_child(widget_class, WoComparePage, stack);
  gtk_widget_class_bind_template_child(widget_class, WoComparePage, progress_bar);
  gtk_widget_class_bind_template_child(widget_class, WoComparePage, headline);
  gtk_widget_class_bind_template_child(widget_class, WoComparePage, sides);
  gtk_widget_class_bind_template_child(widget_class, WoComparePage, at_peak);
  gtk_widget_class_bind_template_child(widget_class, WoComparePage, table_slot);
  gtk_widget_class_bind_template_callback(widget_class, choose_file);
  gtk_widget_class_bind_template_callback(widget_class, cancel_loading);
  gtk_widget_class_bind_template_callback(widget_class, refresh);
}

static void wo_compare_page_init(WoComparePage *self)
{
  const WoTableColumn columns[] = {
      {_("Source Line"), WO_COLUMN_TEXT},
      {"A", WO_COLUMN_NUMBER},
      {"B", WO_COLUMN_NUMBER},
      {_("Change"), WO_COLUMN_BAR},
  };
  gtk_widget_init_template(GTK_WIDGET(self));
  self->table = wo_table_new(_("Change by source line"), columns, G_N_ELEMENTS(columns));
  g_signal_connect_swapped(self->table, "row-activated", G_CALLBACK(show_site), self);
  adw_bin_set_child(self->table_slot, GTK_WIDGET(self->table));
}

GtkWidget *wo_compare_page_new(WoSession *session, GFile *file)
{
  WoComparePage *self = g_object_new(WO_TYPE_COMPARE_PAGE, NULL);
  self->session = g_object_ref(session);
  self->own_file = g_object_ref(file);
  wo_session_observe(session, self, on_changed);
  g_signal_connect(self, "map", G_CALLBACK(refresh_if_following), NULL);
  return GTK_WIDGET(self);
}
