#include "ui/live/wo-attach-window.h"

#include "base/wo-text.h"
#include "jobs/remote/wo-address.h"
#include "ui/live/wo-attaching.h"
#include "ui/live/wo-job-box.h"
#include "ui/widgets/wo-widgets.h"

#include <glib/gi18n.h>

#define WO_TYPE_ATTACH_WINDOW (wo_attach_window_get_type())
G_DECLARE_FINAL_TYPE(WoAttachWindow, wo_attach_window, WO, ATTACH_WINDOW, AdwWindow)

struct _WoAttachWindow {
  AdwWindow parent_instance;
  WoJobBox *jobs;
  GtkWidget *host_box;
  GtkEditable *host;
  AdwStatusPage *nothing;
  GtkWidget *sandbox;
  GtkLabel *grant;
};

G_DEFINE_FINAL_TYPE(WoAttachWindow, wo_attach_window, ADW_TYPE_WINDOW)

static char *make_grant_command(const GPtrArray *folders)
{
  GString *command = g_string_new("flatpak override --user");
  for (guint i = 0; i < folders->len; i++) {
    g_autofree char *printable = wo_text_printable(folders->pdata[i]);
    g_autofree char *quoted = g_shell_quote(printable);
    g_string_append_printf(command, " --filesystem=%s:ro", quoted);
  }
  if (folders->len == 0)
    g_string_append(command, " --filesystem=FOLDER:ro");
  g_string_append(command, " " WO_APP_ID);
  return g_string_free(command, FALSE);
}

static void show_status(WoAttachWindow *self, const char *title, const char *text)
{
  g_autofree char *printable = wo_text_printable(text);
  printable[0] = g_ascii_toupper(printable[0]);
  g_autofree char *markup = g_markup_escape_text(printable, -1);
  g_object_set(self->nothing, "title", title, "description", markup, "visible", TRUE, NULL);
}

static void update_status(WoAttachWindow *self)
{
  WoConnection *connection = wo_job_box_get_connection(self->jobs);
  const GError *error = wo_job_box_get_error(self->jobs);
  g_autofree char *promise =
      connection != NULL
          ? g_strdup_printf(_("Your PyTorch jobs on %s appear here as they start."),
                            wo_connection_get_host(connection))
          : g_strdup(_("Your PyTorch jobs on this machine appear here as they start."));
  if (error != NULL)
    show_status(self, _("Could Not Reach the Host"), error->message);
  else if (wo_job_box_is_empty(self->jobs))
    show_status(self, _("No Running Jobs"), promise);
  else
    gtk_widget_set_visible(GTK_WIDGET(self->nothing), FALSE);
}

static void on_updated(WoAttachWindow *self)
{
  update_status(self);
  g_autofree char *command = make_grant_command(wo_job_box_get_hidden_folders(self->jobs));
  /* Setting it again would undo a selection. */
  if (!g_str_equal(command, gtk_label_get_text(self->grant)))
    gtk_label_set_text(self->grant, command);
}

static void on_chosen(WoAttachWindow *self, const GPtrArray *jobs)
{
  GtkWindow *parent = gtk_window_get_transient_for(GTK_WINDOW(self));
  /* Closing must not end the login. */
  WoConnection *shown = wo_job_box_get_connection(self->jobs);
  g_autoptr(WoConnection) connection = shown != NULL ? wo_connection_ref(shown) : NULL;
  gtk_window_close(GTK_WINDOW(self));
  wo_follow_jobs(parent, connection, jobs);
}

static void on_host_entered(WoAttachWindow *self)
{
  g_autofree char *text = g_strstrip(g_strdup(gtk_editable_get_text(self->host)));
  if (*text == '\0') {
    wo_job_box_set_host(self->jobs, NULL);
  } else if (wo_host_is_valid(text)) {
    wo_job_box_set_host(self->jobs, text);
    show_status(self, _("Connecting…"), "");
  } else if (wo_is_address(text)) {
    GtkWindow *parent = gtk_window_get_transient_for(GTK_WINDOW(self));
    gtk_widget_activate_action(GTK_WIDGET(parent), "win.open-path", "^ay", text);
    gtk_window_close(GTK_WINDOW(self));
  } else {
    gtk_widget_add_css_class(GTK_WIDGET(self->host), "error");
  }
}

static void on_host_changed(WoAttachWindow *self)
{
  gtk_widget_remove_css_class(GTK_WIDGET(self->host), "error");
}

static void wo_attach_window_class_init(WoAttachWindowClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  g_type_ensure(WO_TYPE_JOB_BOX);
  gtk_widget_class_set_template_from_resource(widget_class, WO_RESOURCE("wo-attach-window.ui"));
  gtk_widget_class_bind_template_child(widget_class, WoAttachWindow, jobs);
  gtk_widget_class_bind_template_child(widget_class, WoAttachWindow, host_box);
  gtk_widget_class_bind_template_child(widget_class, WoAttachWindow, host);
  gtk_widget_class_bind_template_child(widget_class, WoAttachWindow, nothing);
  gtk_widget_class_bind_template_child(widget_class, WoAttachWindow, sandbox);
  gtk_widget_class_bind_template_child(widget_class, WoAttachWindow, grant);
  gtk_widget_class_bind_template_callback(widget_class, on_updated);
  gtk_widget_class_bind_template_callback(widget_class, on_chosen);
  gtk_widget_class_bind_template_callback(widget_class, on_host_entered);
  gtk_widget_class_bind_template_callback(widget_class, on_host_changed);
}

static void wo_attach_window_init(WoAttachWindow *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  gtk_widget_set_visible(self->sandbox, wo_jobs_is_sandboxed());
  gtk_widget_set_visible(self->host_box, !wo_jobs_is_sandboxed());
  wo_window_close_on_escape(GTK_WINDOW(self));
}

void wo_attach_window_show(GtkWindow *parent)
{
  gtk_window_present(g_object_new(WO_TYPE_ATTACH_WINDOW, "transient-for", parent, NULL));
}
