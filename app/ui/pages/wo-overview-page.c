#include "ui/pages/wo-overview-page.h"

#include "diagnose/wo-diagnosis.h"
#include "explain/wo-labels.h"
#include "ui/pages/wo-setting-card.h"
#include "ui/plots/wo-chart-view.h"
#include "ui/widgets/wo-card.h"
#include "ui/widgets/wo-source-window.h"

#include <glib/gi18n.h>

#define MAX_LISTED 6
#define THUMBNAIL_HEIGHT 190
#define FIGURES_WIDTH 310

typedef struct {
  GtkBox *column;
  WoSession *session;
  const WoAnalysis *analysis;
} Overview;

/* What a button leads to. The page is rebuilt with each scene, so the pointers stay good. */
typedef struct {
  WoSession *session;
  const char *page;
  WoMoment moment;
  guint32 example;                  /* an allocation to select, or WO_NONE */
  const WoIndexVector *allocations; /* to highlight; NULL for all of the example's site */
} Link;

static void follow_link(GtkWidget *button, const Link *link)
{
  WoSession *session = link->session;
  wo_session_select(session, (WoSelection){link->example, WO_NONE}, link->moment);
  if (link->example != WO_NONE) {
    const WoSites *sites = wo_scene_get_sites(wo_session_state(session)->scene);
    WoSiteId site = sites->of_allocation[link->example];
    if (link->allocations != NULL)
      wo_session_highlight_allocations(session, link->allocations,
                                       wo_site_label(wo_sites_get(sites, site)));
    else
      wo_session_highlight_site(session, site);
  }
  gtk_widget_activate_action(button, "view.page", "s", link->page);
}

static GtkWidget *link_button_new(GtkWidget *button, Link link)
{
  wo_button_connect_copy(button, G_CALLBACK(follow_link), &link, sizeof link);
  return button;
}

static GtkWidget *link_row_new(GtkWidget *content, Link link)
{
  GtkWidget *button = g_object_new(GTK_TYPE_BUTTON, "child", content, "has-frame", FALSE, NULL);
  gtk_widget_add_css_class(button, "row-link");
  return link_button_new(button, link);
}

static void add_verdict(const Overview *self)
{
  const WoAnalysis *analysis = self->analysis;
  gboolean ran_out = analysis->outcome == WO_OUTCOME_OOM;
  gboolean is_fine = analysis->outcome <= WO_OUTCOME_RECOVERED;
  GtkWidget *icon = gtk_image_new_from_icon_name(is_fine ? "dialog-information-symbolic"
                                                         : "dialog-warning-symbolic");
  gtk_image_set_pixel_size(GTK_IMAGE(icon), 24);
  gtk_widget_add_css_class(icon, ran_out ? "error" : is_fine ? "dim-label" : "warning");
  GtkWidget *verdict = wo_paragraph_new(analysis->verdict, "title-3");
  gtk_widget_set_name(verdict, "verdict");

  GtkBox *line = GTK_BOX(gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 10));
  gtk_box_append(line, icon);
  gtk_box_append(line, verdict);
  gtk_box_append(self->column, GTK_WIDGET(line));
  for (guint i = 0; i < analysis->notices->len; i++)
    gtk_box_append(self->column, wo_paragraph_new(analysis->notices->pdata[i], NULL));
}

static void add_thumbnail(const Overview *self)
{
  if (self->analysis->device->events.len == 0)
    return;
  GtkWidget *chart = wo_chart_view_new(self->session, WO_PLOT_TRACE);
  g_object_set(chart, "height-request", THUMBNAIL_HEIGHT, "vexpand", FALSE, "can-target", FALSE,
               "focusable", FALSE, NULL);
  GtkWidget *button = g_object_new(GTK_TYPE_BUTTON, "child", chart, "overflow", GTK_OVERFLOW_HIDDEN,
                                   "tooltip-text", _("Open the Trace Plot"), NULL);
  gtk_widget_set_css_classes(button, (const char *[]){"card", "thumbnail", NULL});
  gtk_actionable_set_detailed_action_name(GTK_ACTIONABLE(button), "view.page::trace");
  wo_widget_set_accessible_name(button, _("Open the Trace Plot"));
  gtk_box_append(self->column, button);
}

static GtkBox *make_blame_card(const Overview *self, const char *heading, const WoGroups *blame,
                               WoMoment moment, const char *page)
{
  GtkBox *card = wo_card_new(heading);
  gint64 rest = blame->total;
  for (gsize i = 0; i < MIN(blame->groups.len, MAX_LISTED); i++) {
    const WoGroup *group = &blame->groups.data[i];
    GtkWidget *row =
        wo_share_row_new(wo_site_label(wo_sites_get(self->analysis->facts.sites, group->key)), group->bytes,
                         blame->total, wo_session_line_color(self->session, group->example));
    gtk_box_append(card, link_row_new(row, (Link){self->session, page, moment, group->example}));
    rest -= group->bytes;
  }
  if (blame->groups.len == 0)
    gtk_box_append(card, wo_paragraph_new(_("Nothing is in use."), "dim-label"));
  if (blame->groups.len > MAX_LISTED) {
    gulong count = blame->groups.len - MAX_LISTED;
    g_autofree char *label = g_strdup_printf(ngettext("%s other", "%s others", count),
                                             wo_format_count((gint64)count).text);
    GtkWidget *row = wo_share_row_new(label, rest, blame->total,
                                      wo_session_state(self->session)->style.theme->summary);
    gtk_box_append(card, link_row_new(row, (Link){self->session, "blame", moment, WO_NONE}));
  }
  return card;
}

static GtkBox *make_roles_card(const Overview *self, WoMoment moment)
{
  const WoTheme *theme = wo_session_state(self->session)->style.theme;
  WoRoleTotals roles = wo_query_roles_at(&self->analysis->facts, moment);
  if (roles.bytes[WO_ROLE_UNKNOWN] == roles.total)
    return NULL;
  GtkBox *card =
      wo_card_new(self->analysis->facts.roles_are_inferred ? _("By Role (Inferred)") : _("By Role"));
  for (WoRole role = 0; role < WO_N_ROLES; role++) {
    if (roles.bytes[role] > 0)
      gtk_box_append(card,
                     wo_share_row_new(wo_role_label(role), roles.bytes[role], roles.total,
                                      wo_theme_slot(theme, wo_role_slot(role))));
  }
  return card;
}

static void add_holders(const Overview *self, const char *heading, WoMoment moment)
{
  g_autoptr(WoGroups) blame = wo_query_sites_at(self->analysis->facts.sites, moment);
  g_autofree char *title = g_strdup_printf("%s: %s", heading, wo_format_bytes(blame->total).text);
  gtk_box_append(self->column, wo_paragraph_new(title, "title-4 section"));
  gtk_box_append(self->column, wo_card_pair_new(make_blame_card(self, _("By Source Line"), blame,
                                                                moment, "trace"),
                                                make_roles_card(self, moment)));
}

static GtkBox *make_arithmetic_card(const Overview *self, const WoDiagnosis *diagnosis)
{
  GtkBox *card = wo_card_new(_("The Figures"));
  for (gsize i = 0; i < diagnosis->rows.len; i++) {
    const WoFigureRow *row = &diagnosis->rows.data[i];
    wo_card_add_figure(card, row->label, wo_format_bytes(row->bytes).text,
                       row->depth > 0 ? "part" : NULL);
  }
  for (gsize i = 0; i < MIN(diagnosis->stranded.len, MAX_LISTED); i++) {
    g_autofree char *stream = wo_describe_stream(diagnosis->stranded.data[i].stream);
    g_autofree char *label = g_strdup_printf(_("Stranded: %s"), stream);
    wo_card_add_figure(card, label, wo_format_bytes(diagnosis->stranded.data[i].bytes).text, NULL);
  }
  GtkWidget *show = g_object_new(GTK_TYPE_BUTTON, "label", _("Show the Segments"), "name",
                                 "show-oom", "halign", GTK_ALIGN_START, "margin-top", 6, NULL);
  gtk_box_append(
      card, link_button_new(show, (Link){self->session, "segments", diagnosis->moment, WO_NONE}));
  return card;
}

static void add_diagnosis(const Overview *self, const WoDiagnosis *diagnosis)
{
  GtkBox *advice = wo_card_new(diagnosis->oom->was_survived ? _("To Avoid It") : _("What to Do"));
  wo_card_add_points(advice, diagnosis->advice);
  GtkBox *figures = make_arithmetic_card(self, diagnosis);
  GtkWidget *pair = wo_card_pair_new(advice, figures);
  /* The advice needs the room: a line of settings should not wrap. */
  gtk_box_set_homogeneous(GTK_BOX(pair), FALSE);
  gtk_widget_set_hexpand(GTK_WIDGET(advice), TRUE);
  g_object_set(figures, "hexpand", FALSE, "width-request", FIGURES_WIDTH, NULL);
  gtk_box_append(self->column, pair);
  if (diagnosis->pin_blame != NULL && diagnosis->pin_blame->groups.len > 0)
    gtk_box_append(self->column, GTK_WIDGET(make_blame_card(
                                     self, _("Live Blocks That Pin the Free Memory"),
                                     diagnosis->pin_blame, diagnosis->moment, "segments")));
}

static void add_other_ooms(const Overview *self)
{
  const WoOomVector *ooms = &self->analysis->ooms;
  gulong count = wo_device_count_ooms(self->analysis->device);
  if (count < 2)
    return;
  g_autofree char *heading =
      g_strdup_printf(ngettext("Out of memory %s time", "Out of memory %s times", count),
                      wo_format_count((gint64)count).text);
  GtkBox *card = wo_card_new(heading);
  for (gsize i = 0; i < MIN(ooms->len, MAX_LISTED); i++) {
    const WoOom *oom = &ooms->data[i];
    g_autofree char *when = wo_describe_moment(self->analysis->device, oom->event + 1);
    g_autofree char *headline = wo_oom_headline(self->analysis, oom);
    g_autofree char *text = g_strdup_printf("%s · %s", when, headline);
    gtk_box_append(card, link_row_new(wo_line_new(text, NULL, PANGO_ELLIPSIZE_END),
                                      (Link){self->session, "segments", oom->event + 1, WO_NONE}));
  }
  gtk_box_append(self->column, GTK_WIDGET(card));
}

static void add_leak(const Overview *self, const WoLeak *leak)
{
  GtkBox *card = wo_card_new(leak->headline);
  for (guint i = 0; i < leak->sentences->len; i++)
    gtk_box_append(card, wo_paragraph_new(leak->sentences->pdata[i], NULL));

  GtkBox *buttons = g_object_new(GTK_TYPE_BOX, "spacing", 6, "margin-top", 6, NULL);
  if (leak->allocations.len > 0) {
    guint32 newest = *wo_vector_last(&leak->allocations);
    Link link = {self->session, "trace",
                 self->analysis->device->allocations.extents.data[newest].birth, newest,
                 &leak->allocations};
    gtk_box_append(buttons,
                   link_button_new(g_object_new(GTK_TYPE_BUTTON, "label", _("Show the Leak"),
                                                "name", "show-leak", NULL),
                                   link));
  }
  const WoSite *site = wo_sites_get(self->analysis->facts.sites, leak->site);
  if (site->file != NULL && wo_source_exists(site->file))
    gtk_box_append(buttons, wo_source_button_new(site->file, site->line));
  gtk_box_append(card, GTK_WIDGET(buttons));
  gtk_box_append(self->column, GTK_WIDGET(card));
}

static GtkBox *make_totals_card(const Overview *self)
{
  const WoDevice *device = self->analysis->device;
  const WoFigures *figures = &device->figures;
  g_autofree char *steps = wo_steps_describe(&self->analysis->facts.steps);
  GtkBox *card = wo_card_new(wo_device_label(device).text);
  wo_card_add_figure(card, _("Peak requested"), wo_format_bytes(figures->peak_requested).text,
                     NULL);
  wo_card_add_figure(card,
                     wo_device_allocated_is_estimate(device) ? _("Peak allocated (estimate)")
                                                             : _("Peak allocated"),
                     wo_format_bytes(figures->peak_allocated).text, NULL);
  wo_card_add_figure(card, _("Peak reserved"), wo_format_bytes(figures->peak_reserved).text, NULL);
  wo_card_add_figure(card, _("Allocated at the end"),
                     wo_format_bytes(figures->final_allocated).text, NULL);
  wo_card_add_figure(card, _("Reserved at the end"), wo_format_bytes(figures->final_reserved).text,
                     NULL);
  wo_card_add_figure(card, _("Events"), wo_format_count((gint64)device->events.len).text, NULL);
  if (self->analysis->facts.steps.starts.len > 0)
    gtk_box_append(card, wo_paragraph_new(steps, "dim-label"));
  return card;
}

static GtkBox *make_caveats_card(const Overview *self, const WoDiagnosis *diagnosis)
{
  g_autoptr(GPtrArray) caveats = g_ptr_array_new();
  if (diagnosis != NULL)
    g_ptr_array_extend(caveats, diagnosis->caveats, NULL, NULL);
  g_ptr_array_extend(caveats, self->analysis->caveats, NULL, NULL);
  if (caveats->len == 0)
    return NULL;
  GtkBox *card = wo_card_new(_("Keep in Mind"));
  wo_card_add_points(card, caveats);
  return card;
}

static void fill(GtkBox *column, WoSession *session)
{
  const WoAnalysis *analysis = wo_scene_get_analysis(wo_session_state(session)->scene);
  const Overview self = {column, session, analysis};
  g_autoptr(WoDiagnosis) diagnosis =
      analysis->ooms.len > 0 ? wo_diagnosis_new(analysis, analysis->main_oom) : NULL;

  add_verdict(&self);
  if (diagnosis != NULL)
    gtk_box_append(column, wo_paragraph_new(diagnosis->account, NULL));
  add_thumbnail(&self);
  gtk_box_append(column, wo_setting_card_new(session));
  if (diagnosis != NULL)
    add_diagnosis(&self, diagnosis);
  for (gsize i = 0; i < MIN(analysis->leaks.len, MAX_LISTED); i++)
    add_leak(&self, &analysis->leaks.data[i]);
  add_other_ooms(&self);

  const WoSeries *requested = &analysis->device->allocations.total;
  WoExtremes peak = wo_series_overall(requested);
  gboolean fails_at_peak =
      diagnosis != NULL && wo_series_at(requested, diagnosis->moment) == peak.high;
  if (diagnosis != NULL)
    add_holders(&self, _("In Use When It Ran Out"), diagnosis->moment);
  if (!fails_at_peak)
    add_holders(&self, analysis->device->events.len > 0 ? _("In Use at the Peak") : _("In Use"),
                peak.high_at);

  gtk_box_append(column, wo_paragraph_new(_("This Snapshot"), "title-4 section"));
  gtk_box_append(column,
                 wo_card_pair_new(make_totals_card(&self), make_caveats_card(&self, diagnosis)));
}

GtkWidget *wo_overview_page_new(WoSession *session)
{
  return wo_column_page_new(session, fill);
}
