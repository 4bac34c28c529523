#include "ui/shell/wo-export-window.h"

#include "jobs/follow/wo-feed.h"
#include "ui/state/wo-progress.h"
#include "ui/state/wo-worker.h"
#include "ui/widgets/wo-file-dialog.h"

#include <glib/gi18n.h>
#include <string.h>

/* In the order of the rows of the format list. */
static const struct {
  WoFormat format;
  const char *extension;
  const char *description;
} formats[] = {
    {WO_FORMAT_PNG, "png", N_("The current view and zoom, for a chat or a document")},
    {WO_FORMAT_SVG, "svg", N_("The current view and zoom, sharp at any size")},
    {WO_FORMAT_HTML, "html",
     N_("The explanation and interactive plots, in one file that works offline")},
    {WO_FORMAT_PICKLE, "pickle", N_("A snapshot that PyTorch's own tools read")},
};

/* It may outlive the window. */
typedef struct {
  WoImage image;
  WoExportOptions options;
  char *source_name;
  char *highlight_name;
  char *inputs[2];
  char *path;
  WoProgress *progress;
} Job;

struct _WoExportWindow {
  AdwWindow parent_instance;
  GtkWidget *origin; /* weak */
  GFile *source;
  Job *template;
  WoWorker worker;
  char *target_name;

  GtkWidget *choices;
  AdwComboRow *format_row;
  GtkWidget *sharp_row;
  GtkSwitch *sharp;
  GtkWidget *cut_row;
  GtkSwitch *cut;
  GtkWidget *whole_row;
  GtkSwitch *whole;
  GtkSwitch *redact;
  GtkWidget *save_button;
  GtkProgressBar *progress_bar;
  GtkLabel *failure;
};

G_DEFINE_FINAL_TYPE(WoExportWindow, wo_export_window, ADW_TYPE_WINDOW)

static Job *job_new(const WoImage *image)
{
  Job *job = g_new0(Job, 1);
  job->source_name = g_strdup(image->source_name);
  job->progress = wo_progress_new();
  job->image = *image;
  job->image.source_name = job->source_name;
  job->highlight_name = g_strdup(image->highlight_name);
  job->image.highlight_name = job->highlight_name;
  wo_scene_ref(image->scene);
  if (image->ranks != NULL)
    wo_ranks_ref(image->ranks);
  if (image->prediction != NULL)
    wo_prediction_ref(image->prediction);
  if (image->style.highlight != NULL)
    g_bytes_ref(image->style.highlight);
  if (image->flame_blocks.mask != NULL)
    g_bytes_ref(image->flame_blocks.mask);
  return job;
}

static void job_free(gpointer data)
{
  Job *job = data;
  wo_scene_unref(job->image.scene);
  g_clear_pointer(&job->image.ranks, wo_ranks_unref);
  g_clear_pointer(&job->image.prediction, wo_prediction_unref);
  g_clear_pointer(&job->image.style.highlight, g_bytes_unref);
  g_clear_pointer(&job->image.flame_blocks.mask, g_bytes_unref);
  wo_progress_unref(job->progress);
  g_free(job->source_name);
  g_free(job->highlight_name);
  g_free(job->inputs[0]);
  g_free(job->path);
  g_free(job);
}

static guint chosen_row(WoExportWindow *self)
{
  return adw_combo_row_get_selected(self->format_row);
}

static const WoRecordingInfo *recording_of(const WoImage *image)
{
  return &wo_scene_get_snapshot(image->scene)->recording;
}

static void update(WoExportWindow *self)
{
  WoFormat format = formats[chosen_row(self)].format;
  adw_action_row_set_subtitle(ADW_ACTION_ROW(self->format_row),
                              _(formats[chosen_row(self)].description));
  gtk_widget_set_visible(self->sharp_row, format == WO_FORMAT_PNG);
  gtk_widget_set_visible(self->cut_row, format == WO_FORMAT_PICKLE);
  gtk_widget_set_visible(self->whole_row,
                         (format == WO_FORMAT_HTML || format == WO_FORMAT_PICKLE) &&
                             recording_of(&self->template->image)->is_abridged);
  gtk_widget_set_sensitive(self->whole_row,
                           format != WO_FORMAT_PICKLE || !gtk_switch_get_active(self->cut));
  gtk_widget_set_sensitive(self->choices, !wo_worker_is_busy(&self->worker));
  gtk_widget_set_sensitive(self->save_button, !wo_worker_is_busy(&self->worker));
  gtk_widget_set_visible(GTK_WIDGET(self->progress_bar), wo_worker_is_busy(&self->worker));
}

static void run_job(gpointer data, GCancellable *cancellable, GError **error)
{
  Job *job = data;
  job->options.output = (WoOutputOptions){(const char *const *)job->inputs, cancellable,
                                          wo_progress_report, job->progress};
  wo_export(&job->image, job->path, &job->options, error);
}

/* The hold keeps the program alive until a cancelled export has removed its temporary file. */
static void release_job(gpointer job)
{
  job_free(job);
  g_application_release(g_application_get_default());
}

static void show_failure(WoExportWindow *self, const char *cause)
{
  g_autofree char *message = g_strdup_printf(_("Could not write %s: %s"), self->target_name, cause);
  g_autofree char *printable = wo_text_printable(message);
  gtk_label_set_text(self->failure, printable);
  gtk_widget_show(GTK_WIDGET(self->failure));
}

static void on_exported(gpointer window, gpointer job, const GError *error)
{
  WoExportWindow *self = window;
  if (error != NULL) {
    show_failure(self, error->message);
    update(self);
    return;
  }
  g_autofree char *message = g_strdup_printf(_("Exported %s"), self->target_name);
  if (self->origin != NULL)
    wo_widget_toast(self->origin, message);
  gtk_window_close(GTK_WINDOW(self));
}

static WoCut cut_to_view(const WoImage *image)
{
  const WoDevice *device = wo_scene_get_device(image->scene);
  WoMomentRange in_view = wo_viewport_moments_in(&image->viewport, device, image->viewport.x);
  return (WoCut){device, device->events.len > 0, MAX(in_view.first, 1) - 1, in_view.last};
}

void wo_export_window_start(WoExportWindow *self, GFile *target)
{
  static const WoWorkerFuncs funcs = {run_job, on_exported, release_job};
  g_free(self->target_name);
  self->target_name = wo_file_printable_name(target);
  if (g_file_peek_path(target) == NULL) {
    show_failure(self, _("it is not a local file"));
    return;
  }

  Job *job = job_new(&self->template->image);
  job->path = g_file_get_path(target);
  job->inputs[0] = g_file_get_path(self->source);
  job->image.scale = gtk_switch_get_active(self->sharp) ? 2 : 1;
  job->options.redact = gtk_switch_get_active(self->redact);
  /* An extension that the user typed outranks the list. */
  if (!wo_format_from_path(job->path, &job->options.format))
    job->options.format = formats[chosen_row(self)].format;
  if (gtk_switch_get_active(self->cut) && job->options.format == WO_FORMAT_PICKLE)
    job->options.cut = cut_to_view(&job->image);
  if (gtk_switch_get_active(self->whole))
    job->options.recording = job->inputs[0];

  wo_progress_show_in(job->progress, self->progress_bar);
  gtk_widget_hide(GTK_WIDGET(self->failure));
  g_application_hold(g_application_get_default());
  wo_worker_start(&self->worker, &funcs, job, self);
  update(self);
}

static void start_chosen(gpointer window, GFile *file)
{
  wo_export_window_start(window, file);
}

static char *suggest_name(WoExportWindow *self)
{
  g_autofree char *stem = wo_file_printable_name(self->source);
  char *dot = strrchr(stem, '.');
  if (dot != NULL && dot != stem)
    *dot = '\0';
  WoFormat format = formats[chosen_row(self)].format;
  const char *subject = format == WO_FORMAT_HTML     ? "report"
                        : format == WO_FORMAT_PICKLE ? "export"
                                                     : wo_view_name(self->template->image.view);
  return g_strdup_printf("%s-%s.%s", stem, subject, formats[chosen_row(self)].extension);
}

static void choose_target(WoExportWindow *self)
{
  g_autofree char *name = suggest_name(self);
  GtkFileChooserNative *dialog = wo_file_dialog_new(
      GTK_WIDGET(self), _("Export To"), GTK_FILE_CHOOSER_ACTION_SAVE, self->source, start_chosen);
  gtk_file_chooser_set_current_name(GTK_FILE_CHOOSER(dialog), name);
  gtk_native_dialog_show(GTK_NATIVE_DIALOG(dialog));
}

static void cancel_export(WoExportWindow *self)
{
  wo_worker_cancel(&self->worker);
}

static void wo_export_window_finalize(GObject *object)
{
  WoExportWindow *self = WO_EXPORT_WINDOW(object);
  cancel_export(self);
  g_clear_weak_pointer(&self->origin);
  g_clear_object(&self->source);
  job_free(self->template);
  g_free(self->target_name);
  G_OBJECT_CLASS(wo_export_window_parent_class)->finalize(object);
}

static void wo_export_window_class_init(WoExportWindowClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->finalize = wo_export_window_finalize;
  gtk_widget_class_set_template_from_resource(widget_class, WO_RESOURCE("wo-export-window.ui"));
  gtk_widget_class_bind_template_child(widget_class, WoExportWindow, choices);
  gtk_widget_class_bind_template_child(widget_class, WoExportWindow, format_row);
  gtk_widget_class_bind_template_child(widget_class, WoExportWindow, sharp_row);
  gtk_widget_class_bind_template_child(widget_class, WoExportWindow, sharp);
  gtk_widget_class_bind_template_child(widget_class, WoExportWindow, cut_row);
  gtk_widget_class_bind_template_child(widget_class, WoExportWindow, cut);
  gtk_widget_class_bind_template_child(widget_class, WoExportWindow, whole_row);
  gtk_widget_class_bind_template_child(widget_class, WoExportWindow, whole);
  gtk_widget_class_bind_template_child(widget_class, WoExportWindow, redact);
  gtk_widget_class_bind_template_child(widget_class, WoExportWindow, save_button);
  gtk_widget_class_bind_template_child(widget_class, WoExportWindow, progress_bar);
  gtk_widget_class_bind_template_child(widget_class, WoExportWindow, failure);
  gtk_widget_class_bind_template_callback(widget_class, choose_target);
}

static void show_format_name(GtkListItemFactory *factory, GtkListItem *item)
{
  const char *name = gtk_string_object_get_string(gtk_list_item_get_item(item));
  gtk_list_item_set_child(item, wo_label_new(name, NULL));
}

/* The row's own label would be cut short to make room for the subtitle, which can wrap. */
static void keep_format_whole(AdwComboRow *row)
{
  g_autoptr(GtkListItemFactory) factory = gtk_signal_list_item_factory_new();
  g_signal_connect(factory, "bind", G_CALLBACK(show_format_name), NULL);
  adw_combo_row_set_list_factory(row, adw_combo_row_get_factory(row));
  adw_combo_row_set_factory(row, factory);
}

static void wo_export_window_init(WoExportWindow *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  g_autoptr(GtkStringList) names = gtk_string_list_new((const char *[]){
      _("PNG Image"), _("SVG Image"), _("HTML Report"), _("Snapshot Pickle"), NULL});
  adw_combo_row_set_model(self->format_row, G_LIST_MODEL(names));
  keep_format_whole(self->format_row);
  g_signal_connect_swapped(self->format_row, "notify::selected", G_CALLBACK(update), self);
  g_signal_connect_swapped(self->cut, "notify::active", G_CALLBACK(update), self);
  g_signal_connect(self, "unrealize", G_CALLBACK(cancel_export), NULL);
  wo_window_close_on_escape(GTK_WINDOW(self));
  gtk_window_set_focus(GTK_WINDOW(self), self->save_button);
}

/* A pickle, which comes last, holds only one rank. The report before it has the most. */
static void offer_formats_for_ranks(WoExportWindow *self)
{
  guint last = G_N_ELEMENTS(formats) - 1;
  adw_combo_row_set_selected(self->format_row, last - 1);
  gtk_string_list_remove(GTK_STRING_LIST(adw_combo_row_get_model(self->format_row)), last);
}

WoExportWindow *wo_export_window_new(GtkWidget *origin, const WoImage *image, GFile *source)
{
  WoExportWindow *self =
      g_object_new(WO_TYPE_EXPORT_WINDOW, "transient-for", gtk_widget_get_root(origin), NULL);
  g_set_weak_pointer(&self->origin, origin);
  self->source = g_object_ref(source);
  self->template = job_new(image);
  const WoRecordingInfo *recording = recording_of(image);
  gtk_switch_set_active(self->whole,
                        recording->is_abridged && recording->n_events <= WO_FEED_EASILY_LOADED);
  if (image->ranks != NULL)
    offer_formats_for_ranks(self);
  update(self);
  return self;
}
