#include "ui/live/wo-job-box.h"

#include "base/wo-text.h"
#include "jobs/remote/wo-remote-jobs.h"
#include "ui/state/wo-worker.h"
#include "ui/widgets/wo-widgets.h"

#include <glib/gi18n.h>

#define LOOK_INTERVAL_MS 1000
#define RANK_INDENT 18

typedef struct {
  GPtrArray *jobs;
  GPtrArray *hidden_folders;
  WoConnection *connection; /* or NULL */
} Listing;

/* A row stands for so many jobs of the listing. */
typedef struct {
  guint first;
  guint count;
  gboolean is_among_ranks;
} Span;

struct _WoJobBox {
  AdwBin parent_instance;
  GtkListBox *list;
  GtkWidget *more_button;
  guint max_rows;
  Listing *listing;
  GError *error;
  GArray *spans; /* one for each row */
  guint timer;
  WoWorker worker;
};

G_DEFINE_FINAL_TYPE(WoJobBox, wo_job_box, ADW_TYPE_BIN)

static guint updated_signal;
static guint chosen_signal;

/* Takes the connection over. */
static Listing *listing_new(WoConnection *connection)
{
  Listing *listing = g_new0(Listing, 1);
  listing->jobs = g_ptr_array_new();
  listing->connection = connection;
  listing->hidden_folders = g_ptr_array_new_with_free_func(g_free);
  return listing;
}

static void listing_free(Listing *listing)
{
  g_ptr_array_unref(listing->jobs);
  g_clear_pointer(&listing->connection, wo_connection_unref);
  g_ptr_array_unref(listing->hidden_folders);
  g_free(listing);
}

void wo_job_box_set_max_rows(WoJobBox *self, guint max_rows)
{
  self->max_rows = max_rows;
}

WoConnection *wo_job_box_get_connection(WoJobBox *self)
{
  return self->listing->connection;
}

const GError *wo_job_box_get_error(WoJobBox *self)
{
  return self->error;
}

gboolean wo_job_box_is_empty(WoJobBox *self)
{
  return self->spans->len == 0;
}

const GPtrArray *wo_job_box_get_hidden_folders(WoJobBox *self)
{
  return self->listing->hidden_folders;
}

/* Rows */

static const WoJob *first_job(WoJobBox *self, Span span)
{
  return self->listing->jobs->pdata[span.first];
}

static void plan_rows(WoJobBox *self)
{
  const GPtrArray *jobs = self->listing->jobs;
  g_array_set_size(self->spans, 0);
  for (guint first = 0; first < jobs->len;) {
    Span all = {first, wo_jobs_count_ranks(jobs, first)};
    if (all.count > 1)
      g_array_append_val(self->spans, all);
    for (; first < all.first + all.count; first++) {
      Span one = {first, 1, all.count > 1};
      if (!wo_jobs_is_launcher(jobs, first))
        g_array_append_val(self->spans, one);
    }
  }
}

/* Returns whether any had to go. */
static gboolean limit_rows(WoJobBox *self)
{
  if (self->spans->len <= self->max_rows)
    return FALSE;
  guint n_kept = 0;
  for (guint i = 0; i < self->spans->len && n_kept < self->max_rows; i++) {
    Span span = g_array_index(self->spans, Span, i);
    if (!span.is_among_ranks)
      g_array_index(self->spans, Span, n_kept++) = span;
  }
  g_array_set_size(self->spans, n_kept);
  return TRUE;
}

static char *make_title(const WoJob *job, Span span)
{
  if (span.is_among_ranks && job->rank >= 0)
    return g_strdup_printf(_("Rank %d"), (int)job->rank);
  return wo_job_describe_command(job);
}

static char *make_subtitle(const WoJob *job, Span span)
{
  GString *text = g_string_new(NULL);
  g_autofree char *memory = wo_job_describe_memory(job);
  if (span.count > 1) {
    g_string_printf(text, ngettext("%u rank", "%u ranks", span.count), span.count);
  } else {
    g_string_printf(text, _("Process %d"), (int)job->pid);
    if (job->rank >= 0 && !span.is_among_ranks) {
      g_string_append(text, " · ");
      g_string_append_printf(text, _("Rank %d"), (int)job->rank);
    }
    if (*memory != '\0')
      g_string_append_printf(text, " · %s", memory);
  }
  if (job->recording == NULL && !span.is_among_ranks)
    g_string_append_printf(text, " · %s", _("not recording"));
  return g_string_free(text, FALSE);
}

static const char *name_action(const WoJob *job, Span span)
{
  if (job->recording != NULL)
    return span.count > 1 ? _("Follow All") : _("Follow");
  return span.count > 1 ? _("Attach to All…") : _("Attach…");
}

/* A row keeps its name for as long as a click on it means the same. */
static char *name_row(WoJobBox *self, Span span)
{
  const WoJob *job = first_job(self, span);
  const char *kind = span.is_among_ranks ? "rank" : "job";
  return g_strdup_printf("%s-%s-%d", job->recording != NULL ? "follow" : "attach",
                         span.count > 1 ? "all" : kind, (int)job->pid);
}

static GtkWidget *row_new(const WoJob *job, Span span, const char *name)
{
  GtkWidget *row = wo_plain_row_new("", NULL);
  g_object_set(row, "name", name, "activatable", TRUE, "title-lines", 1, NULL);
  if (span.is_among_ranks)
    gtk_widget_set_margin_start(gtk_list_box_row_get_child(GTK_LIST_BOX_ROW(row)), RANK_INDENT);
  const char *classes = job->recording != NULL ? "accent heading" : "accent";
  adw_action_row_add_suffix(ADW_ACTION_ROW(row), wo_label_new(name_action(job, span), classes));
  return row;
}

static GtkWidget *row_at(WoJobBox *self, guint index)
{
  return GTK_WIDGET(gtk_list_box_get_row_at_index(self->list, (int)index));
}

/* The rows that stay are kept, and with them the focus and a click that has begun. */
static GtkWidget *place_row(WoJobBox *self, const GPtrArray *names, guint index)
{
  GtkWidget *row;
  while ((row = row_at(self, index)) != NULL) {
    guint wanted_at = 0;
    gboolean is_wanted = g_ptr_array_find_with_equal_func(
        (GPtrArray *)names, gtk_widget_get_name(row), g_str_equal, &wanted_at);
    if (is_wanted && wanted_at == index)
      return row;
    if (is_wanted && wanted_at > index)
      break;
    gtk_list_box_remove(self->list, row);
  }
  Span span = g_array_index(self->spans, Span, index);
  row = row_new(first_job(self, span), span, names->pdata[index]);
  gtk_list_box_insert(self->list, row, (int)index);
  return row;
}

static void describe_row(GtkWidget *row, const WoJob *job, Span span)
{
  g_autofree char *title = make_title(job, span);
  g_autofree char *subtitle = make_subtitle(job, span);
  g_autofree char *command = wo_text_printable(job->command);
  adw_preferences_row_set_title(ADW_PREFERENCES_ROW(row), title);
  adw_action_row_set_subtitle(ADW_ACTION_ROW(row), subtitle);
  gtk_widget_set_tooltip_text(row, command);
}

static void update_rows(WoJobBox *self)
{
  plan_rows(self);
  gtk_widget_set_visible(self->more_button, limit_rows(self));
  g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
  for (guint i = 0; i < self->spans->len; i++)
    g_ptr_array_add(names, name_row(self, g_array_index(self->spans, Span, i)));
  for (guint i = 0; i < self->spans->len; i++) {
    Span span = g_array_index(self->spans, Span, i);
    describe_row(place_row(self, names, i), first_job(self, span), span);
  }
  while (row_at(self, self->spans->len) != NULL)
    gtk_list_box_remove(self->list, row_at(self, self->spans->len));
  gtk_widget_set_visible(GTK_WIDGET(self->list), self->spans->len > 0);
}

static void on_row_activated(WoJobBox *self, GtkListBoxRow *row)
{
  Span span = g_array_index(self->spans, Span, gtk_list_box_row_get_index(row));
  /* A handler may close the window, and the listing with it. */
  g_autoptr(GPtrArray) all = g_ptr_array_ref(self->listing->jobs);
  g_autoptr(GPtrArray) chosen = g_ptr_array_new();
  for (guint i = 0; i < span.count; i++)
    g_ptr_array_add(chosen, all->pdata[span.first + i]);
  g_signal_emit(self, chosen_signal, 0, chosen);
}

/* Looking */

static void list_jobs(gpointer job, GCancellable *cancellable, GError **error)
{
  Listing *listing = job;
  GPtrArray *jobs =
      listing->connection != NULL
          ? wo_remote_list_jobs(wo_connection_as_peer(listing->connection), cancellable, error)
          : wo_jobs_list(listing->hidden_folders);
  if (jobs == NULL)
    return;
  g_ptr_array_unref(listing->jobs);
  listing->jobs = jobs;
}

static void on_listed(gpointer box, gpointer job, const GError *error)
{
  g_autoptr(WoJobBox) self = g_object_ref(box);
  /* The old listing goes with the job. */
  Listing *listing = job;
  Listing old = *self->listing;
  *self->listing = *listing;
  *listing = old;
  self->error = error != NULL ? g_error_copy(error) : NULL;
  update_rows(self);
  g_signal_emit(self, updated_signal, 0);
}

static gboolean is_minimized(GtkWidget *widget)
{
  GdkSurface *surface = gtk_native_get_surface(gtk_widget_get_native(widget));
  return GDK_IS_TOPLEVEL(surface) &&
         (gdk_toplevel_get_state(GDK_TOPLEVEL(surface)) & GDK_TOPLEVEL_STATE_MINIMIZED) != 0;
}

static gboolean look(gpointer box)
{
  static const WoWorkerFuncs funcs = {list_jobs, on_listed, (GDestroyNotify)listing_free};
  WoJobBox *self = box;
  if (wo_worker_is_busy(&self->worker) || is_minimized(box) || self->error != NULL)
    return G_SOURCE_CONTINUE;
  WoConnection *connection = self->listing->connection;
  Listing *listing = listing_new(connection != NULL ? wo_connection_ref(connection) : NULL);
  wo_worker_start(&self->worker, &funcs, listing, self);
  return G_SOURCE_CONTINUE;
}

void wo_job_box_set_host(WoJobBox *self, const char *host)
{
  wo_worker_cancel(&self->worker);
  g_clear_error(&self->error);
  Listing *listing = listing_new(host != NULL ? wo_connection_get(host) : NULL);
  listing_free(self->listing);
  self->listing = listing;
  if (host != NULL)
    wo_connection_allow_prompt(listing->connection);
  update_rows(self);
  look(self);
}

static void wo_job_box_map(GtkWidget *widget)
{
  WoJobBox *self = WO_JOB_BOX(widget);
  GTK_WIDGET_CLASS(wo_job_box_parent_class)->map(widget);
  self->timer = g_timeout_add(LOOK_INTERVAL_MS, look, self);
  look(self);
}

static void wo_job_box_unmap(GtkWidget *widget)
{
  WoJobBox *self = WO_JOB_BOX(widget);
  g_clear_handle_id(&self->timer, g_source_remove);
  wo_worker_cancel(&self->worker);
  GTK_WIDGET_CLASS(wo_job_box_parent_class)->unmap(widget);
}

static void wo_job_box_finalize(GObject *object)
{
  WoJobBox *self = WO_JOB_BOX(object);
  listing_free(self->listing);
  g_clear_error(&self->error);
  g_array_unref(self->spans);
  G_OBJECT_CLASS(wo_job_box_parent_class)->finalize(object);
}

static void wo_job_box_class_init(WoJobBoxClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wo_job_box_finalize;
  GTK_WIDGET_CLASS(klass)->map = wo_job_box_map;
  GTK_WIDGET_CLASS(klass)->unmap = wo_job_box_unmap;
  updated_signal = g_signal_new("updated", WO_TYPE_JOB_BOX, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                G_TYPE_NONE, 0);
  chosen_signal = g_signal_new("chosen", WO_TYPE_JOB_BOX, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                               G_TYPE_NONE, 1, G_TYPE_POINTER);
}

static void wo_job_box_init(WoJobBox *self)
{
  self->listing = listing_new(NULL);
  self->spans = g_array_new(FALSE, FALSE, sizeof(Span));
  self->list = g_object_new(GTK_TYPE_LIST_BOX, "selection-mode", GTK_SELECTION_NONE, "visible",
                            FALSE, "valign", GTK_ALIGN_START, NULL);
  gtk_widget_add_css_class(GTK_WIDGET(self->list), "boxed-list");
  wo_widget_set_accessible_name(GTK_WIDGET(self->list), _("Running Jobs"));
  g_signal_connect_swapped(self->list, "row-activated", G_CALLBACK(on_row_activated), self);

  self->max_rows = G_MAXUINT;
  self->more_button =
      g_object_new(GTK_TYPE_BUTTON, "name", "all-jobs", "label", _("Show All Jobs and Ranks…"),
                   "action-name", "app.attach", "has-frame", FALSE, "visible", FALSE, NULL);
  GtkWidget *column = gtk_box_new(GTK_ORIENTATION_VERTICAL, 6);
  gtk_box_append(GTK_BOX(column), GTK_WIDGET(self->list));
  gtk_box_append(GTK_BOX(column), self->more_button);
  adw_bin_set_child(ADW_BIN(self), column);
}
