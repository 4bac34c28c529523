#include "ui/pages/wo-fix-cards.h"

#include "diagnose/wo-findings.h"
#include "explain/wo-advice.h"
#include "explain/wo-fix-account.h"
#include "ui/state/wo-predictor.h"
#include "ui/state/wo-worker.h"
#include "ui/widgets/wo-card.h"

#include <glib/gi18n.h>
#include <string.h>

/* It belongs to the box. */
typedef struct {
  GtkBox *box;
  GtkBox *advice; /* the page's card of general advice, or NULL */
  WoScene *scene;
  WoWorker worker;
  guint settling;
} Search;

typedef struct {
  WoScene *scene;
  WoFindings *findings;
  WoFixes *fixes;
} Job;

static void copy_line(GtkWidget *button, const char *text)
{
  gdk_clipboard_set_text(gtk_widget_get_clipboard(button), text);
  wo_widget_toast(button, _("Setting copied"));
}

GtkWidget *wo_setting_line_new(const WoAllocConf *conf)
{
  g_autofree char *text = wo_alloc_conf_to_line(conf);
  /* Zero-width spaces let it wrap between its parts, and are why it cannot be selected. */
  g_autoptr(GString) shown = g_string_new(text);
  g_string_replace(shown, "=", "=\u200b", 0);
  g_string_replace(shown, ",", ",\u200b", 0);
  GtkWidget *line = wo_paragraph_new(shown->str, "monospace");
  g_object_set(line, "hexpand", TRUE, "selectable", FALSE, NULL);

  GtkWidget *copy = wo_icon_button_new("edit-copy-symbolic", _("Copy Setting"));
  g_object_set(copy, "name", "copy-setting", "valign", GTK_ALIGN_CENTER, NULL);
  wo_button_connect_copy(copy, G_CALLBACK(copy_line), text, strlen(text) + 1);

  GtkWidget *row = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 6);
  gtk_widget_add_css_class(row, "setting-line");
  gtk_box_append(GTK_BOX(row), line);
  gtk_box_append(GTK_BOX(row), copy);
  return row;
}

static GtkWidget *make_setting_card(const WoRecommendation *recommendation)
{
  GtkBox *card = wo_card_new(_("An allocator setting that helps"));
  GtkWidget *line = wo_setting_line_new(&recommendation->conf);
  gtk_box_append(GTK_BOX(line), g_object_new(GTK_TYPE_BUTTON, "label", _("Compare Settings"),
                                             "name", "show-whatif", "action-name", "view.whatif",
                                             "valign", GTK_ALIGN_CENTER, NULL));
  gtk_box_append(card, line);
  g_autofree char *evidence = wo_recommendation_to_evidence(recommendation);
  gtk_box_append(card, wo_paragraph_new(evidence, NULL));
  return GTK_WIDGET(card);
}

static GtkWidget *make_fix_card(const WoFixes *fixes)
{
  g_autofree char *reason = wo_fixes_describe_reason(fixes);
  g_autofree char *first = wo_fixes_describe_first(fixes);
  GtkBox *card = wo_card_new(NULL);
  gtk_widget_set_name(GTK_WIDGET(card), "first-fix");
  if (reason != NULL)
    gtk_box_append(card, wo_paragraph_new(reason, NULL));
  gtk_box_append(card, wo_paragraph_new(first, "heading"));
  return GTK_WIDGET(card);
}

/* The general advice only stands in until the fixes are known. */
static void replace_advice(GtkBox *card, const WoFixes *fixes)
{
  g_autoptr(GPtrArray) others = wo_fixes_describe_others(fixes);
  while (gtk_widget_get_first_child(GTK_WIDGET(card)) != NULL)
    gtk_box_remove(card, gtk_widget_get_first_child(GTK_WIDGET(card)));
  gtk_box_append(card, wo_paragraph_new(_("What else would help"), "heading"));
  if (others->len > 0)
    wo_card_add_points(card, others);
  else
    gtk_box_append(card, wo_paragraph_new(_("Nothing else would help as much."), "dim-label"));
}

static void run_job(gpointer data, GCancellable *cancellable, GError **error)
{
  Job *job = data;
  const WoAnalysis *analysis = wo_scene_get_analysis(job->scene);
  job->findings = wo_findings_new(analysis);
  job->fixes = wo_fixes_new(job->findings, cancellable);
}

static void free_job(gpointer data)
{
  Job *job = data;
  g_clear_pointer(&job->fixes, wo_fixes_free);
  g_clear_pointer(&job->findings, wo_findings_free);
  wo_scene_unref(job->scene);
  g_free(job);
}

static void on_found(gpointer box, gpointer data, const GError *error)
{
  const Job *job = data;
  const Search *search = g_object_get_data(box, "wo-search");
  gboolean has_fixes = job->fixes->all.len > 0;
  if (has_fixes)
    gtk_box_append(box, make_fix_card(job->fixes));
  if (has_fixes && job->findings->oom != NULL && search->advice != NULL)
    replace_advice(search->advice, job->fixes);
  if (job->fixes->recommendation != NULL)
    gtk_box_append(box, make_setting_card(job->fixes->recommendation));
  gtk_widget_set_visible(box, gtk_widget_get_first_child(box) != NULL);
}

static gboolean start(gpointer search)
{
  static const WoWorkerFuncs funcs = {run_job, on_found, free_job};
  Search *self = search;
  self->settling = 0;
  Job *job = g_new0(Job, 1);
  job->scene = wo_scene_ref(self->scene);
  wo_worker_start(&self->worker, &funcs, job, self->box);
  return G_SOURCE_REMOVE;
}

static void free_search(gpointer search)
{
  Search *self = search;
  g_clear_handle_id(&self->settling, g_source_remove);
  wo_worker_cancel(&self->worker);
  wo_scene_unref(self->scene);
  g_free(self);
}

/* A live job's scenes follow each other closely, and are not worth a replay each. */
static gboolean follows_closely(WoSession *session)
{
  gint64 now = g_get_monotonic_time();
  const gint64 *before = g_object_get_data(G_OBJECT(session), "wo-fix-cards-time");
  gboolean is_close = before != NULL && now - *before < WO_SETTLING_MS * G_TIME_SPAN_MILLISECOND;
  g_object_set_data_full(G_OBJECT(session), "wo-fix-cards-time", g_memdup2(&now, sizeof now),
                         g_free);
  return is_close;
}

void wo_fix_cards_fill(GtkBox *box, GtkBox *advice, WoSession *session)
{
  gtk_widget_set_visible(GTK_WIDGET(box), FALSE);
  Search *search = g_new(Search, 1);
  *search = (Search){box, advice, wo_scene_ref(wo_session_state(session)->scene)};
  g_object_set_data_full(G_OBJECT(box), "wo-search", search, free_search);
  if (follows_closely(session))
    search->settling = g_timeout_add(WO_SETTLING_MS, start, search);
  else
    start(search);
}
