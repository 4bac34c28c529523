#include "ui/pages/wo-overview-page.h"

#include "explain/wo-code-account.h"
#include "explain/wo-document.h"
#include "explain/wo-labels.h"
#include "ui/pages/wo-fix-cards.h"
#include "ui/plots/wo-chart-view.h"
#include "ui/widgets/wo-bar.h"
#include "ui/widgets/wo-card.h"

#include <glib/gi18n.h>

#define MAX_LISTED 6
#define THUMBNAIL_HEIGHT 260
#define FIGURES_WIDTH 310

typedef struct {
  GtkBox *column;
  WoSession *session;
  const WoAnalysis *analysis;
  const WoDocument *document;
  GtkBox *advice; /* its card, if the document has any */
} Overview;

/* What a button leads to. The page is rebuilt with each scene, so the pointers stay good. */
typedef struct {
  WoSession *session;
  const char *page;
  WoMoment moment;
  guint32 example;                  /* an allocation to select, or WO_NONE */
  const WoIndexVector *allocations; /* to highlight; NULL for all of the example's site */
  const WoHolder *holder;           /* of those, where it is to name the highlight */
} Link;

static void highlight(const Link *link)
{
  const WoSites *sites = wo_scene_get_sites(wo_session_state(link->session)->scene);
  WoSiteId site = sites->of_allocation[link->example];
  if (link->allocations == NULL) {
    wo_session_highlight_site(link->session, site);
    return;
  }
  g_autofree char *name = link->holder != NULL
                              ? wo_holder_describe(link->holder, sites->device->symbols)
                              : g_strdup(wo_site_label(wo_sites_get(sites, site)));
  wo_session_highlight_allocations(link->session, link->allocations, name);
}

static void follow_link(GtkWidget *button, const Link *link)
{
  wo_session_select(link->session, (WoSelection){link->example, WO_NONE}, link->moment);
  if (link->example != WO_NONE)
    highlight(link);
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

static GtkWidget *make_copy_button(void)
{
  GtkWidget *button = wo_icon_button_new("edit-copy-symbolic", _("Copy Explanation as Markdown"));
  g_object_set(button, "name", "copy-markdown", "action-name", "view.copy-markdown", "valign",
               GTK_ALIGN_START, NULL);
  return button;
}

static void add_verdict(const Overview *self)
{
  gboolean ran_out = self->document->outcome == WO_OUTCOME_OOM;
  gboolean is_fine = self->document->outcome <= WO_OUTCOME_RECOVERED;
  GtkWidget *icon = gtk_image_new_from_icon_name(is_fine ? "dialog-information-symbolic"
                                                         : "dialog-warning-symbolic");
  gtk_image_set_pixel_size(GTK_IMAGE(icon), 24);
  gtk_widget_add_css_class(icon, ran_out ? "error" : is_fine ? "dim-label" : "warning");
  GtkWidget *verdict = wo_paragraph_new(self->document->headline, "title-3");
  g_object_set(verdict, "name", "verdict", "hexpand", TRUE, NULL);

  GtkBox *line = GTK_BOX(gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 10));
  gtk_box_append(line, icon);
  gtk_box_append(line, verdict);
  gtk_box_append(line, make_copy_button());
  gtk_box_append(self->column, GTK_WIDGET(line));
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

/* A colour has one meaning on the page: the one in the plot's legend. Other bars are grey. */
static WoRgb bar_color(const Overview *self, WoAttributeId attribute, guint slot)
{
  const WoViewState *state = wo_session_state(self->session);
  gboolean is_in_legend = attribute == state->style.color_by &&
                          wo_scene_get_coloring(state->scene, attribute)->labels[slot] != NULL;
  return is_in_legend ? wo_theme_slot(state->style.theme, slot) : state->style.theme->summary;
}

static WoRgb group_color(const Overview *self, const WoGroup *group)
{
  WoScene *scene = wo_session_state(self->session)->scene;
  const WoColoring *coloring = wo_scene_get_coloring(scene, group->attribute);
  return bar_color(self, group->attribute, coloring->of_allocation[group->example]);
}

static GtkWidget *make_rest_row(const Overview *self, const WoGroups *groups, gint64 bytes)
{
  gulong count = groups->groups.len - MAX_LISTED;
  g_autofree char *label = g_strdup_printf(ngettext("%s other", "%s others", count),
                                           wo_format_count((gint64)count).text);
  return wo_share_row_new(label, bytes, groups->total,
                          wo_session_state(self->session)->style.theme->summary);
}

/* Puts the text of the site's line under its row, where that is known. */
static GtkWidget *add_code(const Overview *self, GtkWidget *row, WoSiteId site)
{
  g_autofree char *code = wo_describe_site_code(wo_session_state(self->session)->sources,
                                                wo_sites_get(self->analysis->facts.sites, site));
  if (code == NULL)
    return row;
  GtkBox *rows = GTK_BOX(gtk_box_new(GTK_ORIENTATION_VERTICAL, 0));
  gtk_box_append(rows, row);
  gtk_box_append(rows, wo_line_new(code, "caption monospace dim-label", PANGO_ELLIPSIZE_END));
  return GTK_WIDGET(rows);
}

static GtkBox *make_blame_card(const Overview *self, const char *heading, const WoGroups *blame,
                               WoMoment moment, const char *page)
{
  GtkBox *card = wo_card_new(heading);
  gint64 rest = blame->total;
  for (gsize i = 0; i < MIN(blame->groups.len, MAX_LISTED); i++) {
    const WoGroup *group = &blame->groups.data[i];
    GtkWidget *row =
        wo_share_row_new(wo_site_label(wo_sites_get(self->analysis->facts.sites, group->key)),
                         group->bytes, blame->total, group_color(self, group));
    row = add_code(self, row, group->key);
    gtk_box_append(card, link_row_new(row, (Link){self->session, page, moment, group->example}));
    rest -= group->bytes;
  }
  if (blame->groups.len > MAX_LISTED)
    gtk_box_append(card, link_row_new(make_rest_row(self, blame, rest),
                                      (Link){self->session, "blame", moment, WO_NONE}));
  return card;
}

static GtkBox *make_roles_card(const Overview *self, WoRoleTotals roles)
{
  if (roles.bytes[WO_ROLE_UNKNOWN] == roles.total)
    return NULL;
  GtkBox *card = wo_card_new(self->analysis->facts.roles_are_inferred ? _("By role (inferred)")
                                                                      : _("By role"));
  for (WoRole role = 0; role < WO_N_ROLES; role++) {
    if (roles.bytes[role] > 0)
      gtk_box_append(card, wo_share_row_new(wo_role_label(role), roles.bytes[role], roles.total,
                                            bar_color(self, WO_BY_ROLE, wo_role_slot(role))));
  }
  return card;
}

static GtkBox *make_modules_card(const Overview *self, const WoGroups *modules)
{
  GtkBox *card = wo_card_new(_("By module"));
  gint64 rest = modules->total;
  for (gsize i = 0; i < MIN(modules->groups.len, MAX_LISTED); i++) {
    const WoGroup *group = &modules->groups.data[i];
    g_autofree char *label = wo_describe_key(&self->analysis->facts, group->attribute, group->key);
    gtk_box_append(card,
                   wo_share_row_new(label, group->bytes, modules->total, group_color(self, group)));
    rest -= group->bytes;
  }
  if (modules->groups.len > MAX_LISTED)
    gtk_box_append(card, make_rest_row(self, modules, rest));
  return card;
}

static void add_in_use(const Overview *self, const WoSection *section)
{
  GtkBox *sites =
      make_blame_card(self, _("By source line"), section->sites, section->moment, "trace");
  gtk_box_append(self->column, wo_paragraph_new(section->heading, "title-4 section"));
  /* Beside a library's line and the user's, there is no room for another card. */
  if (section->modules != NULL)
    gtk_box_append(self->column, GTK_WIDGET(sites));
  GtkBox *first = section->modules != NULL ? make_modules_card(self, section->modules) : sites;
  gtk_box_append(self->column, wo_card_pair_new(first, make_roles_card(self, section->roles)));
}

static GtkBox *make_rows_card(const char *heading, const WoRowVector *rows)
{
  GtkBox *card = wo_card_new(heading);
  for (gsize i = 0; i < rows->len; i++) {
    const WoRow *row = &rows->data[i];
    wo_card_add_figure(card, row->label, row->value.text, row->is_part ? "part" : NULL);
  }
  return card;
}

static GtkBox *make_points_card(const WoSection *section)
{
  GtkBox *card = wo_card_new(section->heading);
  wo_card_add_points(card, section->texts);
  return card;
}

static void add_advice(const Overview *self, const WoSection *section)
{
  const WoSection *arithmetic = wo_document_find(self->document, WO_SECTION_ARITHMETIC);
  GtkBox *figures = make_rows_card(_("The figures"), &arithmetic->rows);
  GtkWidget *show = g_object_new(GTK_TYPE_BUTTON, "label", _("Show the Segments"), "name",
                                 "show-oom", "halign", GTK_ALIGN_START, "margin-top", 6, NULL);
  gtk_box_append(figures, link_button_new(show, (Link){self->session, "segments",
                                                       arithmetic->moment, WO_NONE}));

  GtkBox *advice = self->advice;
  GtkWidget *pair = wo_card_pair_new(advice, figures);
  /* The advice needs the room: a line of settings should not wrap. */
  gtk_box_set_homogeneous(GTK_BOX(pair), FALSE);
  gtk_widget_set_hexpand(GTK_WIDGET(advice), TRUE);
  g_object_set(figures, "hexpand", FALSE, "width-request", FIGURES_WIDTH, NULL);
  gtk_box_append(self->column, pair);
}

static GtkBox *make_oom_list_card(const Overview *self, const WoSection *section)
{
  GtkBox *card = wo_card_new(section->heading);
  for (gsize i = 0; i < section->rows.len; i++) {
    const WoRow *row = &section->rows.data[i];
    g_autofree char *text = g_strdup_printf("%s · %s", row->value.text, row->label);
    gtk_box_append(card, link_row_new(wo_line_new(text, NULL, PANGO_ELLIPSIZE_END),
                                      (Link){self->session, "segments", row->moment, WO_NONE}));
  }
  return card;
}

static GtkWidget *make_holder_row(const Overview *self, const WoSection *section, guint index)
{
  const WoHolderRanking *ranking = &self->analysis->holders;
  const WoRankedHolder *entry = index < section->n_holders ? &ranking->holders.data[index] : NULL;
  GtkWidget *text =
      wo_paragraph_new(section->texts->pdata[index], entry != NULL ? NULL : "dim-label");
  g_object_set(text, "selectable", FALSE, "hexpand", TRUE, NULL);
  GtkBox *row = GTK_BOX(gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 12));
  gtk_box_append(row, text);
  if (entry == NULL)
    return GTK_WIDGET(row);

  const WoHolder *holder = entry->holder;
  const WoViewState *state = wo_session_state(self->session);
  double share = (double)holder->bytes / (double)MAX(ranking->search->total_bytes, 1);
  const WoTheme *theme = state->style.theme;
  gtk_box_append(row, wo_bar_new(share, entry->rank <= WO_HOLDER_RANK_MISTAKE ? theme->alarm
                                                                              : theme->summary));
  if (holder->allocations.len == 0)
    return GTK_WIDGET(row);
  GtkWidget *link = link_row_new(GTK_WIDGET(row), (Link){self->session, "trace", section->moment,
                                                         *wo_vector_last(&holder->allocations),
                                                         &holder->allocations, holder});
  g_object_set(link, "name", "show-holder", "tooltip-text", _("Show Its Blocks"), NULL);
  return link;
}

static void add_holders(const Overview *self, const WoSection *section)
{
  GtkBox *card = wo_card_new(section->heading);
  for (guint i = 0; i < section->texts->len; i++)
    gtk_box_append(card, make_holder_row(self, section, i));
  gtk_box_append(self->column, GTK_WIDGET(card));
}

static GtkBox *make_leak_card(const Overview *self, const WoSection *section)
{
  const WoLeak *leak = section->leak;
  GtkBox *card = make_points_card(section);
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
  if (site->file != NULL && site->line > 0)
    gtk_box_append(buttons, wo_source_button_new(site->file, site->line));
  gtk_box_append(card, GTK_WIDGET(buttons));
  return card;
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

static void add_paragraphs(const Overview *self, const WoSection *section)
{
  for (guint i = 0; i < section->texts->len; i++)
    gtk_box_append(self->column, wo_paragraph_new(section->texts->pdata[i], NULL));
}

static void add_card(const Overview *self, const WoSection *section)
{
  GtkBox *card = NULL;
  if (section->topic == WO_SECTION_LEAK)
    card = make_leak_card(self, section);
  else if (section->topic == WO_SECTION_OOM_LIST)
    card = make_oom_list_card(self, section);
  else if (section->form == WO_SECTION_AS_SITES)
    card = make_blame_card(self, section->heading, section->sites, section->moment, "segments");
  else if (section->texts != NULL)
    card = make_points_card(section);
  else
    card = make_rows_card(section->heading, &section->rows);
  gtk_box_append(self->column, GTK_WIDGET(card));
}

/* The page has the advice before the evidence, since it has room for both at once. */
typedef enum {
  PLACE_ABOVE_PLOT,
  PLACE_BELOW_PLOT,
  PLACE_HOLDERS,
  PLACE_CARDS,
  PLACE_IN_USE,
  PLACE_BELOW_IN_USE,
  PLACE_BESIDE_ANOTHER,
} Place;

static Place place_of(const WoSection *section)
{
  switch (section->topic) {
  case WO_SECTION_NOTICES:
  case WO_SECTION_OOM:
    return PLACE_ABOVE_PLOT;
  case WO_SECTION_ADVICE:
    return PLACE_BELOW_PLOT;
  case WO_SECTION_HOLDERS:
    return PLACE_HOLDERS;
  case WO_SECTION_IN_USE:
    return PLACE_IN_USE;
  case WO_SECTION_PEAKS:
    return PLACE_BELOW_IN_USE;
  case WO_SECTION_ARITHMETIC:
  case WO_SECTION_CAVEATS:
    return PLACE_BESIDE_ANOTHER;
  default:
    return PLACE_CARDS;
  }
}

static void add_sections(const Overview *self, Place place,
                         void (*add)(const Overview *self, const WoSection *section))
{
  for (gsize i = 0; i < self->document->sections.len; i++) {
    if (place_of(&self->document->sections.data[i]) == place)
      add(self, &self->document->sections.data[i]);
  }
}

static void fill(GtkBox *column, WoSession *session)
{
  const WoAnalysis *analysis = wo_scene_get_analysis(wo_session_state(session)->scene);
  /* Without replays: the cards of fixes make those on a worker. */
  g_autoptr(WoDocument) document = wo_document_new(analysis, WO_DOCUMENT_DETAILS);
  const WoSection *advice = wo_document_find(document, WO_SECTION_ADVICE);
  const Overview self = {column, session, analysis, document,
                         advice != NULL ? make_points_card(advice) : NULL};
  GtkBox *fixes = GTK_BOX(gtk_box_new(GTK_ORIENTATION_VERTICAL, 10));
  wo_fix_cards_fill(fixes, self.advice, session);

  add_verdict(&self);
  gtk_box_append(column, GTK_WIDGET(fixes));
  add_sections(&self, PLACE_ABOVE_PLOT, add_paragraphs);
  add_thumbnail(&self);
  add_sections(&self, PLACE_BELOW_PLOT, add_advice);
  add_sections(&self, PLACE_HOLDERS, add_holders);
  add_sections(&self, PLACE_CARDS, add_card);
  add_sections(&self, PLACE_IN_USE, add_in_use);
  add_sections(&self, PLACE_BELOW_IN_USE, add_card);

  const WoSection *caveats = wo_document_find(document, WO_SECTION_CAVEATS);
  gtk_box_append(column, wo_paragraph_new(_("This snapshot"), "title-4 section"));
  gtk_box_append(column, wo_card_pair_new(make_totals_card(&self),
                                          caveats != NULL ? make_points_card(caveats) : NULL));
}

GtkWidget *wo_overview_page_new(WoSession *session)
{
  return wo_column_page_new(session, fill);
}
