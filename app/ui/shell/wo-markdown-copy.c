#include "ui/shell/wo-markdown-copy.h"

#include "export/print/wo-explain.h"
#include "ui/widgets/wo-widgets.h"

#include <glib/gi18n.h>

typedef struct {
  WoScene *scene;
  WoRanks *ranks;
  char *markdown;
} Job;

static void write_markdown(gpointer data, GCancellable *cancellable, GError **error)
{
  Job *job = data;
  g_autoptr(GPtrArray) analyses = g_ptr_array_new();
  g_ptr_array_add(analyses, (gpointer)wo_scene_get_analysis(job->scene));
  job->markdown = wo_explanation_to_markdown(
      &(WoExplanation){wo_scene_get_snapshot(job->scene), analyses, job->ranks});
}

static void on_written(gpointer widget, gpointer data, const GError *error)
{
  const Job *job = data;
  gdk_clipboard_set_text(gtk_widget_get_clipboard(widget), job->markdown);
  wo_widget_toast(widget, _("Explanation copied as Markdown"));
}

static void free_job(gpointer data)
{
  Job *job = data;
  wo_scene_unref(job->scene);
  g_clear_pointer(&job->ranks, wo_ranks_unref);
  g_free(job->markdown);
  g_free(job);
}

void wo_markdown_copy_start(WoWorker *worker, WoScene *scene, WoRanks *ranks, GtkWidget *widget)
{
  static const WoWorkerFuncs funcs = {write_markdown, on_written, free_job};
  Job *job = g_new0(Job, 1);
  job->scene = wo_scene_ref(scene);
  job->ranks = ranks != NULL ? wo_ranks_ref(ranks) : NULL;
  wo_worker_start(worker, &funcs, job, widget);
}
