#include "ui/live/wo-attaching.h"

#include "base/wo-text.h"
#include "jobs/attach/wo-attach.h"
#include "jobs/remote/wo-remote-copy.h"
#include "jobs/remote/wo-remote-jobs.h"
#include "jobs/wo-jobs.h"
#include "read/recording/wo-recording.h"
#include "ui/widgets/wo-widgets.h"
#include "whyoom.h"

#include <glib/gi18n.h>

typedef struct {
  /* To attach: */
  GArray *pids;
  char *folder; /* NULL leaves it to the host */
  /* Or to stop: */
  char *recording;

  WoConnection *connection; /* NULL for this machine */
  GCancellable *cancellable;
  GWeakRef waiting_dialog;
  GWeakRef window;
} Attempt;

static void attempt_clear(gpointer data)
{
  Attempt *self = data;
  g_array_unref(self->pids);
  g_free(self->folder);
  g_free(self->recording);
  g_clear_pointer(&self->connection, wo_connection_unref);
  g_object_unref(self->cancellable);
  g_weak_ref_clear(&self->waiting_dialog);
  g_weak_ref_clear(&self->window);
}

static void attempt_release(gpointer self)
{
  g_atomic_rc_box_release_full(self, attempt_clear);
}

static Attempt *attempt_new(GtkWindow *window, WoConnection *connection)
{
  Attempt *self = g_atomic_rc_box_new0(Attempt);
  self->pids = g_array_new(FALSE, FALSE, sizeof(gint64));
  self->connection = connection != NULL ? wo_connection_ref(connection) : NULL;
  self->cancellable = g_cancellable_new();
  g_weak_ref_init(&self->waiting_dialog, NULL);
  g_weak_ref_init(&self->window, window);
  return self;
}

static void add_pids(GArray *pids, const GPtrArray *jobs)
{
  for (guint i = 0; i < jobs->len; i++)
    g_array_append_val(pids, ((WoJob *)jobs->pdata[i])->pid);
}

static Attempt *attempt_new_for_jobs(GtkWindow *window, WoConnection *connection,
                                     const GPtrArray *jobs)
{
  Attempt *self = attempt_new(window, connection);
  const WoJob *first = jobs->pdata[0];
  add_pids(self->pids, jobs);
  self->folder =
      connection != NULL ? g_strdup(first->writable_folder) : wo_job_choose_folder(first);
  return self;
}

static void open_path(GtkWindow *window, const char *path)
{
  gtk_widget_activate_action(GTK_WIDGET(window), "win.open-path", "^ay", path);
}

static AdwMessageDialog *dialog_new(GtkWindow *window, const char *heading, const char *body)
{
  GtkWidget *dialog = adw_message_dialog_new(window, heading, body);
  gtk_window_set_destroy_with_parent(GTK_WINDOW(dialog), TRUE);
  return ADW_MESSAGE_DIALOG(dialog);
}

/* The outcome */

static void append_paragraph(GString *text, const char *message)
{
  g_autofree char *printable = wo_text_printable(message);
  printable[0] = g_ascii_toupper(printable[0]);
  g_string_append_printf(text, "%s%s", text->len > 0 ? "\n\n" : "", printable);
}

static void append_messages(GString *text, const WoAttachment *result)
{
  if (result->error != NULL && !g_error_matches(result->error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    append_paragraph(text, result->error->message);
  for (guint i = 0; i < result->notes->len; i++) {
    g_autofree char *note = g_strdup_printf(_("process %d says: %s"), (int)result->pid,
                                            (char *)result->notes->pdata[i]);
    append_paragraph(text, note);
  }
}

/* Selectable, since a message may hold a command to run. */
static void show_messages(GtkWindow *window, const char *heading, const char *text)
{
  GtkWidget *label = wo_paragraph_new(text, NULL);
  gtk_widget_set_focusable(label, FALSE);
  GtkWidget *scroller = g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", label, "hscrollbar-policy",
                                     GTK_POLICY_NEVER, "propagate-natural-height", TRUE,
                                     "max-content-height", 300, "width-request", 400, NULL);
  AdwMessageDialog *dialog = dialog_new(window, heading, NULL);
  adw_message_dialog_set_extra_child(dialog, scroller);
  adw_message_dialog_add_response(dialog, "close", _("_Close"));
  adw_message_dialog_set_default_response(dialog, "close");
  gtk_window_present(GTK_WINDOW(dialog));
}

static void show_stopped(GtkWindow *window, const GPtrArray *results)
{
  g_autoptr(GString) text = g_string_new(NULL);
  gboolean has_stopped = results->len > 0;
  if (results->len == 0)
    append_paragraph(text, _("No job of yours on this machine is writing this recording."));
  for (guint i = 0; i < results->len; i++) {
    append_messages(text, results->pdata[i]);
    has_stopped &= ((WoAttachment *)results->pdata[i])->error == NULL;
  }
  if (text->len > 0)
    show_messages(window, has_stopped ? _("Recording Stopped") : _("Could Not Stop the Recording"),
                  text->str);
}

static void open_attached(GtkWindow *window, WoConnection *connection, const GPtrArray *results)
{
  if (connection != NULL) {
    g_autofree char *address =
        wo_remote_address_attached(wo_connection_get_host(connection), results);
    if (address != NULL)
      open_path(window, address);
    return;
  }
  for (guint i = 0; i < results->len; i++) {
    const WoAttachment *result = results->pdata[i];
    if (result->error == NULL)
      open_path(window, result->live_path);
  }
}

static void show_attached(GtkWindow *window, WoConnection *connection, const GPtrArray *results)
{
  /* Also after Cancel, which may have come too late to keep a recording from starting. */
  g_autoptr(GString) text = g_string_new(NULL);
  gboolean has_opened = FALSE;
  for (guint i = 0; i < results->len; i++) {
    const WoAttachment *result = results->pdata[i];
    append_messages(text, result);
    has_opened |= result->error == NULL;
  }
  open_attached(window, connection, results);
  if (text->len > 0)
    show_messages(window, has_opened ? _("Not Everything Is Recorded") : _("Could Not Attach"),
                  text->str);
}

static void on_answered(GObject *source, GAsyncResult *task, gpointer unused)
{
  Attempt *self = g_task_get_task_data(G_TASK(task));
  g_autoptr(GPtrArray) results = g_task_propagate_pointer(G_TASK(task), NULL);
  g_autoptr(GtkWindow) waiting_dialog = g_weak_ref_get(&self->waiting_dialog);
  g_autoptr(GtkWindow) window = g_weak_ref_get(&self->window);
  if (waiting_dialog != NULL)
    gtk_window_destroy(waiting_dialog);
  if (window == NULL || !gtk_widget_get_visible(GTK_WIDGET(window)))
    return;
  if (self->recording != NULL)
    show_stopped(window, results);
  else
    show_attached(window, self->connection, results);
}

/* The wait */

/* Takes over the results, or else the error of a host that could not be asked. */
static void finish(GTask *task, GPtrArray *results, GError *error)
{
  if (results == NULL) {
    WoAttachment *failure = wo_attachment_new(0);
    failure->error = error;
    results = g_ptr_array_new_with_free_func((GDestroyNotify)wo_attachment_free);
    g_ptr_array_add(results, failure);
  }
  g_task_return_pointer(task, results, (GDestroyNotify)g_ptr_array_unref);
}

static gint64 find_writer(const Attempt *self)
{
  if (self->connection == NULL)
    return wo_jobs_find_writer(self->recording);
  g_autoptr(WoRecording) recording = wo_recording_open_path(self->recording, NULL);
  return recording != NULL ? (gint64)recording->header.pid : 0;
}

static void stop(GTask *task, gpointer source, gpointer data, GCancellable *unused)
{
  const Attempt *self = data;
  gint64 pid = find_writer(self);
  if (pid != 0)
    g_array_append_val(self->pids, pid);
  GError *error = NULL;
  double timeout = WO_ATTACH_DEFAULT_TIMEOUT_SECONDS;
  GPtrArray *results = self->connection != NULL
                           ? wo_remote_detach(wo_connection_as_peer(self->connection), self->pids,
                                              timeout, self->cancellable, &error)
                           : wo_detach(self->pids, timeout, self->cancellable);
  finish(task, results, error);
}

static void attach(GTask *task, gpointer source, gpointer data, GCancellable *unused)
{
  const Attempt *self = data;
  WoAttachOptions options = {self->folder, WHYOOM_DEFAULT_MAX_SIZE,
                             .timeout_seconds = WO_ATTACH_DEFAULT_TIMEOUT_SECONDS};
  GError *error = NULL;
  /* The other machine carries on after a Cancel, so its answer is still awaited. */
  GPtrArray *results = self->connection != NULL
                           ? wo_remote_attach(wo_connection_as_peer(self->connection), self->pids,
                                              &options, NULL, &error)
                           : wo_attach(self->pids, &options, self->cancellable);
  finish(task, results, error);
}

static void show_waiting(Attempt *self, GtkWindow *window)
{
  AdwMessageDialog *dialog =
      dialog_new(window, self->recording != NULL ? _("Stopping the Recording…") : _("Attaching…"),
                 _("The job answers when it next runs Python code."));
  adw_message_dialog_set_extra_child(
      dialog, g_object_new(GTK_TYPE_SPINNER, "spinning", TRUE, "height-request", 32, NULL));
  adw_message_dialog_add_response(dialog, "close", _("_Cancel"));
  g_signal_connect_object(dialog, "unmap", G_CALLBACK(g_cancellable_cancel), self->cancellable,
                          G_CONNECT_SWAPPED);
  g_weak_ref_set(&self->waiting_dialog, dialog);
  gtk_window_present(GTK_WINDOW(dialog));
}

/* Not on a WoWorker, since the outcome matters even after a cancellation. */
static void on_confirmed(Attempt *self)
{
  g_autoptr(GtkWindow) window = g_weak_ref_get(&self->window);
  show_waiting(self, window);
  g_autoptr(GTask) task = g_task_new(NULL, NULL, on_answered, NULL);
  g_task_set_task_data(task, g_atomic_rc_box_acquire(self), attempt_release);
  g_task_run_in_thread(task, self->recording != NULL ? stop : attach);
}

/* The question */

/* Takes the attempt over. */
static void confirm(Attempt *attempt, AdwMessageDialog *dialog, const char *response,
                    const char *label)
{
  g_autofree char *signal = g_strconcat("response::", response, NULL);
  adw_message_dialog_add_responses(dialog, "close", _("_Cancel"), response, label, NULL);
  adw_message_dialog_set_response_appearance(dialog, response, ADW_RESPONSE_SUGGESTED);
  adw_message_dialog_set_default_response(dialog, response);
  g_object_set_data_full(G_OBJECT(dialog), "attempt", attempt, attempt_release);
  g_signal_connect_swapped(dialog, signal, G_CALLBACK(on_confirmed), attempt);
  gtk_window_present(GTK_WINDOW(dialog));
}

static void ask(GtkWindow *window, WoConnection *connection, const GPtrArray *jobs)
{
  const WoJob *job = jobs->pdata[0];
  Attempt *attempt = attempt_new_for_jobs(window, connection, jobs);
  g_autofree char *host = connection != NULL
                              ? g_strconcat(wo_connection_get_host(connection), ":", NULL)
                              : g_strdup("");
  g_autofree char *folder = wo_text_printable(
      attempt->folder != NULL ? attempt->folder : "~/.local/share/whyoom/recordings");
  g_autofree char *heading = jobs->len > 1
                                 ? g_strdup_printf(_("Record All %u Ranks?"), jobs->len)
                                 : g_strdup_printf(_("Record Process %d?"), (int)job->pid);
  g_autofree char *body = g_strdup_printf(
      _("Whyoom interrupts the job for a moment and loads its recorder into it. It then records "
        "into %s%s until it ends, or until you stop the recording here or with “whyoom detach "
        "%s%d”.\n\n"
        "GPU totals include what was allocated earlier. CPU tensors that are older than the attach "
        "cannot be seen."),
      host, folder, host, (int)(jobs->len > 1 ? job->parent : job->pid));

  confirm(attempt, dialog_new(window, heading, body), "attach", _("_Attach"));
}

void wo_follow_jobs(GtkWindow *window, WoConnection *connection, const GPtrArray *jobs)
{
  const WoJob *first = jobs->pdata[0];
  if (first->recording == NULL) {
    ask(window, connection, jobs);
    return;
  }
  if (connection != NULL) {
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(gint64));
    add_pids(pids, jobs);
    g_autofree char *address =
        wo_remote_address_processes(wo_connection_get_host(connection), pids);
    open_path(window, address);
    return;
  }
  for (guint i = 0; i < jobs->len; i++)
    open_path(window, ((WoJob *)jobs->pdata[i])->recording);
}

void wo_stop_recording(GtkWindow *window, const char *path)
{
  g_autoptr(WoRemoteCopy) remote = wo_remote_copy_find(path);
  Attempt *attempt =
      attempt_new(window, remote != NULL ? wo_remote_copy_get_connection(remote) : NULL);
  attempt->recording = g_strdup(path);
  AdwMessageDialog *dialog =
      dialog_new(window, _("Stop Recording?"),
                 _("Whyoom interrupts the process for a moment and switches its recorder off. The "
                   "job runs on, and what has been recorded stays. Other ranks go on recording."));
  confirm(attempt, dialog, "stop", _("_Stop Recording"));
}
