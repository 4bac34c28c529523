#include "ui/pages/wo-ranks-page.h"

#include "explain/wo-rank-account.h"
#include "ui/plots/wo-ranks-view.h"
#include "ui/state/wo-loader.h"
#include "ui/widgets/wo-table.h"

#include <glib/gi18n.h>

#define MIN_PAUSE_MS 1000
/* Following takes at most one part in so many of the time. */
#define PAUSE_RATIO 4
#define MIN_PLOT_HEIGHT 190
#define MAX_TABLE_ROWS 6
#define TABLE_ROW_HEIGHT 30

struct _WoRanksPage {
  AdwBin parent_instance;
  WoRankFeed *feed;
  WoRanks *ranks;
  char *selected_path; /* once the user has chosen a row */
  WoWorker follower;
  WoWorker answerer;
  guint pause;
  gint64 round_start_us;

  GtkLabel *headline;
  GtkLabel *open_label;
  GtkLabel *reasons;
  GtkLabel *fix;
  GtkLabel *next_fix;
  WoRanksView *view;
  WoTable *table;
  GtkLabel *hint;
};

G_DEFINE_FINAL_TYPE(WoRanksPage, wo_ranks_page, ADW_TYPE_BIN)

static void open_rank(WoRanksPage *self, guint index)
{
  g_autofree char *path = g_strdup(self->ranks->ranks.data[index].path);
  gtk_widget_activate_action(GTK_WIDGET(self), "win.open-path", "^ay", path);
}

static void open_chosen_rank(WoRanksPage *self)
{
  open_rank(self, self->ranks->chosen);
}

static void on_row_chosen(WoRanksPage *self, guint index)
{
  if (index >= self->ranks->ranks.len)
    return;
  g_free(self->selected_path);
  self->selected_path = g_strdup(self->ranks->ranks.data[index].path);
  wo_ranks_view_select(self->view, index);
}

/* The answer */

static void show_text(GtkLabel *label, const char *text)
{
  gtk_label_set_text(label, text != NULL ? text : "");
  gtk_widget_set_visible(GTK_WIDGET(label), text != NULL && *text != '\0');
}

static void show_answer(WoRanksPage *self, const WoRankAnswer *answer)
{
  g_autoptr(GString) reasons = g_string_new(NULL);
  for (guint i = 0; i < answer->reasons->len; i++)
    g_string_append_printf(reasons, "%s%s", i > 0 ? "\n" : "", (char *)answer->reasons->pdata[i]);
  show_text(self->reasons, reasons->str);
  show_text(self->fix, answer->fix);
  g_autofree char *next = NULL;
  if (answer->other_fixes->len > 0)
    next = g_strdup_printf(_("What else would help: %s"), (char *)answer->other_fixes->pdata[0]);
  show_text(self->next_fix, next);
}

typedef struct {
  WoRankFeed *feed;
  WoRanks *ranks;
  WoRankAnswer *answer;
} Job;

static void find_answer(gpointer data, GCancellable *cancellable, GError **error)
{
  Job *job = data;
  const char *path = job->ranks->ranks.data[job->ranks->chosen].path;
  g_autoptr(WoSnapshot) snapshot = wo_load_path(path, &(WoLoadOptions){cancellable}, error);
  const WoDevice *device =
      snapshot != NULL ? wo_ranks_choose_device(job->ranks, snapshot, error) : NULL;
  if (device == NULL)
    return;
  g_autoptr(WoAnalysis) analysis = wo_analysis_new(device, wo_rank_feed_get_rules(job->feed));
  job->answer = wo_rank_answer_find(job->ranks, analysis, cancellable);
}

/* After an error, the answer that the summaries give stays. */
static void on_answered(gpointer page, gpointer data, const GError *error)
{
  const Job *job = data;
  if (job->answer != NULL)
    show_answer(page, job->answer);
}

static void free_job(gpointer data)
{
  Job *job = data;
  wo_rank_feed_unref(job->feed);
  wo_ranks_unref(job->ranks);
  g_clear_pointer(&job->answer, wo_rank_answer_free);
  g_free(job);
}

/* The chosen rank's own file may have a better fix, but that takes replays. */
static void update_answer(WoRanksPage *self)
{
  static const WoWorkerFuncs funcs = {find_answer, on_answered, free_job};
  g_autoptr(WoRankAnswer) answer = wo_rank_answer_new(self->ranks, NULL);
  show_answer(self, answer);
  if (wo_ranks_are_running(self->ranks))
    return;
  Job *job = g_new(Job, 1);
  *job = (Job){wo_rank_feed_ref(self->feed), wo_ranks_ref(self->ranks)};
  wo_worker_start(&self->answerer, &funcs, job, self);
}

/* The table */

static void add_rank(WoTable *table, const WoRanks *ranks, gsize index)
{
  const WoTheme *theme = wo_theme_get(adw_style_manager_get_dark(adw_style_manager_get_default()));
  const WoRank *rank = &ranks->ranks.data[index];
  const WoFigures *figures = &rank->figures;
  g_autofree char *note = wo_ranks_describe_note(ranks, index);
  WoRankCells cells = wo_rank_describe_cells(rank);
  double share =
      (double)figures->peak_allocated / (double)MAX(ranks->ranks.data[0].figures.peak_allocated, 1);
  gboolean is_odd = rank->died_of_oom || (index == ranks->chosen && wo_ranks_have_odd_one(ranks));

  WoTableRow row = {
      .id = (guint32)index,
      .color = is_odd ? theme->alarm : theme->hues[0],
      .tooltip = *note != '\0' ? note : NULL,
      .cells = {{cells.rank.text, (double)rank->rank},
                {cells.step.text, (double)wo_rank_get_step_reached(rank)},
                {cells.allocated.text, share},
                {cells.reserved.text, (double)figures->peak_reserved},
                {rank->name},
                {note}},
  };
  wo_table_add(table, &row);
}

static void update_table(WoRanksPage *self, gboolean has_plot)
{
  const WoRanks *ranks = self->ranks;
  guint32 selected = WO_NONE;
  for (guint32 i = 0; i < ranks->ranks.len; i++) {
    add_rank(self->table, ranks, i);
    if (g_strcmp0(ranks->ranks.data[i].path, self->selected_path) == 0)
      selected = i;
  }
  wo_table_commit(self->table);
  wo_table_select(self->table, selected != WO_NONE ? selected : ranks->chosen);
  wo_ranks_view_select(self->view, selected);
  int n_rows = (int)MIN(ranks->ranks.len, MAX_TABLE_ROWS);
  g_object_set(self->table, "height-request", (n_rows + 1) * TABLE_ROW_HEIGHT, "vexpand", !has_plot,
               NULL);
}

static void show_ranks(WoRanksPage *self, WoRanks *ranks)
{
  g_clear_pointer(&self->ranks, wo_ranks_unref);
  self->ranks = wo_ranks_ref(ranks);
  g_autofree char *name = wo_rank_label(&ranks->ranks.data[ranks->chosen]);
  g_autofree char *open = g_strdup_printf(_("Open %s"), name);
  gtk_label_set_text(self->headline, ranks->headline);
  gtk_label_set_text(self->open_label, open);
  update_answer(self);

  gboolean has_plot = wo_ranks_view_set_ranks(self->view, ranks);
  gtk_widget_set_visible(GTK_WIDGET(self->view), has_plot);
  update_table(self, has_plot);
  const char *how = has_plot ? _("Click a line or double-click a row to open that rank.")
                             : _("Double-click a rank to open it.");
  g_autofree char *hint =
      wo_ranks_are_running(ranks) ? g_strdup_printf(_("Live. %s"), how) : g_strdup(how);
  gtk_label_set_text(self->hint, hint);
}

/* Following */

static void schedule_round(WoRanksPage *self, gint64 cost_us);

/* After an error, as when the files are gone, what is shown stays. */
static void on_round_done(gpointer page, WoRanks *ranks, const GError *error)
{
  WoRanksPage *self = page;
  if (ranks == NULL)
    return;
  show_ranks(self, ranks);
  schedule_round(self, g_get_monotonic_time() - self->round_start_us);
}

static gboolean start_round(gpointer page)
{
  WoRanksPage *self = page;
  self->pause = 0;
  self->round_start_us = g_get_monotonic_time();
  wo_loader_scan(&self->follower, self->feed, NULL, on_round_done, self);
  return G_SOURCE_REMOVE;
}

static void schedule_round(WoRanksPage *self, gint64 cost_us)
{
  if (!wo_ranks_are_running(self->ranks) || !gtk_widget_get_mapped(GTK_WIDGET(self)) ||
      self->pause != 0 || wo_worker_is_busy(&self->follower))
    return;
  guint pause_ms = (guint)MAX(PAUSE_RATIO * cost_us / G_TIME_SPAN_MILLISECOND, MIN_PAUSE_MS);
  self->pause = g_timeout_add(pause_ms, start_round, self);
}

static void wo_ranks_page_map(GtkWidget *widget)
{
  GTK_WIDGET_CLASS(wo_ranks_page_parent_class)->map(widget);
  schedule_round(WO_RANKS_PAGE(widget), 0);
}

static void wo_ranks_page_unmap(GtkWidget *widget)
{
  g_clear_handle_id(&WO_RANKS_PAGE(widget)->pause, g_source_remove);
  GTK_WIDGET_CLASS(wo_ranks_page_parent_class)->unmap(widget);
}

/* The widget */

static GtkLabel *append_paragraph(GtkWidget *box, const char *name, const char *classes)
{
  GtkWidget *label = wo_paragraph_new("", classes);
  gtk_widget_set_name(label, name);
  gtk_box_append(GTK_BOX(box), label);
  return GTK_LABEL(label);
}

static GtkWidget *make_heading(WoRanksPage *self)
{
  GtkWidget *heading = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 12);
  self->headline = append_paragraph(heading, "ranks-headline", "title-4");
  gtk_widget_set_hexpand(GTK_WIDGET(self->headline), TRUE);
  self->open_label = GTK_LABEL(wo_line_new("", NULL, PANGO_ELLIPSIZE_MIDDLE));
  gtk_label_set_width_chars(self->open_label, 12);
  gtk_label_set_xalign(self->open_label, 0.5F);
  GtkWidget *open = g_object_new(GTK_TYPE_BUTTON, "child", self->open_label, "name", "open-rank",
                                 "valign", GTK_ALIGN_CENTER, NULL);
  gtk_widget_set_css_classes(open, (const char *[]){"suggested-action", "text-button", NULL});
  g_signal_connect_swapped(open, "clicked", G_CALLBACK(open_chosen_rank), self);
  gtk_box_append(GTK_BOX(heading), open);
  return heading;
}

static GtkWidget *make_view(WoRanksPage *self)
{
  self->view = g_object_new(WO_TYPE_RANKS_VIEW, "vexpand", TRUE, "height-request", MIN_PLOT_HEIGHT,
                            "margin-top", 4, NULL);
  gtk_widget_add_css_class(GTK_WIDGET(self->view), "frame");
  g_signal_connect_swapped(self->view, "rank-clicked", G_CALLBACK(open_rank), self);
  return GTK_WIDGET(self->view);
}

static GtkWidget *make_table(WoRanksPage *self)
{
  const WoTableColumn columns[] = {
      {_("Rank"), WO_COLUMN_NUMBER},        {_("Step"), WO_COLUMN_NUMBER},
      {_("Peak Allocated"), WO_COLUMN_BAR}, {_("Peak Reserved"), WO_COLUMN_NUMBER},
      {_("File"), WO_COLUMN_TEXT},          {_("Note"), WO_COLUMN_TEXT},
  };
  self->table = wo_table_new(_("Ranks by peak"), columns, G_N_ELEMENTS(columns));
  g_signal_connect_swapped(self->table, "row-activated", G_CALLBACK(open_rank), self);
  g_signal_connect_swapped(self->table, "row-chosen", G_CALLBACK(on_row_chosen), self);
  gtk_widget_add_css_class(GTK_WIDGET(self->table), "frame");
  return GTK_WIDGET(self->table);
}

static void wo_ranks_page_init(WoRanksPage *self)
{
  GtkWidget *column = gtk_box_new(GTK_ORIENTATION_VERTICAL, 8);
  gtk_widget_add_css_class(column, "padded");
  gtk_box_append(GTK_BOX(column), make_heading(self));
  self->reasons = append_paragraph(column, "ranks-reasons", NULL);
  self->fix = append_paragraph(column, "ranks-fix", "heading");
  self->next_fix = append_paragraph(column, "ranks-next-fix", "dim-label");
  gtk_box_append(GTK_BOX(column), make_view(self));
  gtk_box_append(GTK_BOX(column), make_table(self));
  self->hint = append_paragraph(column, "ranks-hint", "dim-label caption");

  GtkWidget *clamp = g_object_new(ADW_TYPE_CLAMP, "child", column, "maximum-size", 1400,
                                  "tightening-threshold", 1300, NULL);
  adw_bin_set_child(ADW_BIN(self), g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", clamp,
                                                "hscrollbar-policy", GTK_POLICY_NEVER, NULL));
}

static gboolean wo_ranks_page_grab_focus(GtkWidget *widget)
{
  return gtk_widget_grab_focus(
      gtk_widget_get_parent(GTK_WIDGET(WO_RANKS_PAGE(widget)->open_label)));
}

static void wo_ranks_page_dispose(GObject *object)
{
  WoRanksPage *self = WO_RANKS_PAGE(object);
  g_clear_handle_id(&self->pause, g_source_remove);
  wo_worker_cancel(&self->follower);
  wo_worker_cancel(&self->answerer);
  G_OBJECT_CLASS(wo_ranks_page_parent_class)->dispose(object);
}

static void wo_ranks_page_finalize(GObject *object)
{
  WoRanksPage *self = WO_RANKS_PAGE(object);
  wo_rank_feed_unref(self->feed);
  wo_ranks_unref(self->ranks);
  g_free(self->selected_path);
  G_OBJECT_CLASS(wo_ranks_page_parent_class)->finalize(object);
}

static void wo_ranks_page_class_init(WoRanksPageClass *klass)
{
  G_OBJECT_CLASS(klass)->dispose = wo_ranks_page_dispose;
  G_OBJECT_CLASS(klass)->finalize = wo_ranks_page_finalize;
  GTK_WIDGET_CLASS(klass)->map = wo_ranks_page_map;
  GTK_WIDGET_CLASS(klass)->unmap = wo_ranks_page_unmap;
  GTK_WIDGET_CLASS(klass)->grab_focus = wo_ranks_page_grab_focus;
}

GtkWidget *wo_ranks_page_new(WoRankFeed *feed, WoRanks *ranks)
{
  WoRanksPage *self = g_object_new(WO_TYPE_RANKS_PAGE, NULL);
  self->feed = wo_rank_feed_ref(feed);
  show_ranks(self, ranks);
  return GTK_WIDGET(self);
}

WoRanks *wo_ranks_page_get_ranks(WoRanksPage *self)
{
  return self->ranks;
}
