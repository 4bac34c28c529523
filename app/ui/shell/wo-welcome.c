#include "ui/shell/wo-welcome.h"

#include "base/wo-text.h"
#include "ui/live/wo-attaching.h"
#include "ui/live/wo-job-box.h"
#include "ui/state/wo-preferences.h"

#include <glib/gi18n.h>

/* More would push the rest of the page out of sight. */
#define MAX_JOB_ROWS 5

struct _WoWelcome {
  AdwBin parent_instance;
  GtkWidget *jobs_heading;
  WoJobBox *jobs;
  GtkLabel *command;
  GtkLabel *recipe;
  GtkWidget *sample_button;
  GtkWidget *recent_heading;
  GtkListBox *recent;
};

G_DEFINE_FINAL_TYPE(WoWelcome, wo_welcome, ADW_TYPE_BIN)

static const char command[] = "whyoom run -- python train.py";
static const char recipe[] = "torch.cuda.memory._record_memory_history(max_entries=1_000_000)\n"
                             "try:\n"
                             "    train()\n"
                             "finally:\n"
                             "    torch.cuda.memory._dump_snapshot(\"snapshot.pickle\")";

static void copy_code(GtkLabel *code)
{
  gdk_clipboard_set_text(gtk_widget_get_clipboard(GTK_WIDGET(code)), gtk_label_get_text(code));
  wo_widget_toast(GTK_WIDGET(code), _("Code copied"));
}

static void on_jobs_updated(WoWelcome *self, WoJobBox *jobs)
{
  gtk_widget_set_visible(self->jobs_heading, !wo_job_box_is_empty(jobs));
}

static void on_jobs_chosen(WoWelcome *self, const GPtrArray *jobs)
{
  wo_follow_jobs(GTK_WINDOW(gtk_widget_get_root(GTK_WIDGET(self))), NULL, jobs);
}

static void list_recent(WoWelcome *self)
{
  g_auto(GStrv) paths = wo_preferences_list_recent();
  wo_list_box_remove_all(self->recent);
  for (gsize i = 0; paths[i] != NULL; i++) {
    g_autofree char *path = wo_text_printable(paths[i]);
    g_autofree char *folder = g_path_get_dirname(path);
    GtkWidget *row = wo_plain_row_new(wo_text_basename(path), folder);
    gtk_list_box_row_set_activatable(GTK_LIST_BOX_ROW(row), TRUE);
    gtk_actionable_set_action_target_value(GTK_ACTIONABLE(row), g_variant_new_bytestring(paths[i]));
    gtk_actionable_set_action_name(GTK_ACTIONABLE(row), "win.open-path");
    gtk_list_box_append(self->recent, row);
  }
  gtk_widget_set_visible(self->recent_heading, paths[0] != NULL);
  gtk_widget_set_visible(GTK_WIDGET(self->recent), paths[0] != NULL);
}

static void wo_welcome_class_init(WoWelcomeClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  g_type_ensure(WO_TYPE_JOB_BOX);
  gtk_widget_class_set_template_from_resource(widget_class, WO_RESOURCE("wo-welcome.ui"));
  gtk_widget_class_bind_template_child(widget_class, WoWelcome, jobs_heading);
  gtk_widget_class_bind_template_child(widget_class, WoWelcome, command);
  gtk_widget_class_bind_template_child(widget_class, WoWelcome, recipe);
  gtk_widget_class_bind_template_child(widget_class, WoWelcome, sample_button);
  gtk_widget_class_bind_template_child(widget_class, WoWelcome, recent_heading);
  gtk_widget_class_bind_template_child(widget_class, WoWelcome, recent);
  gtk_widget_class_bind_template_child(widget_class, WoWelcome, jobs);
  gtk_widget_class_bind_template_callback(widget_class, copy_code);
  gtk_widget_class_bind_template_callback(widget_class, on_jobs_updated);
  gtk_widget_class_bind_template_callback(widget_class, on_jobs_chosen);
}

static void wo_welcome_init(WoWelcome *self)
{
  g_autoptr(GFile) sample = wo_find_sample();
  gtk_widget_init_template(GTK_WIDGET(self));
  wo_job_box_set_max_rows(self->jobs, MAX_JOB_ROWS);
  gtk_label_set_text(self->command, command);
  gtk_label_set_text(self->recipe, recipe);
  gtk_widget_set_visible(self->sample_button, sample != NULL);
  g_signal_connect_object(wo_preferences_get(), "changed::recent-files", G_CALLBACK(list_recent),
                          self, G_CONNECT_SWAPPED);
  list_recent(self);
}
