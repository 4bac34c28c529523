#include "ui/pages/wo-blame-page.h"

#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"
#include "query/wo-query.h"
#include "ui/plots/wo-chart-view.h"
#include "ui/state/wo-cursor-query.h"
#include "ui/widgets/wo-navigation-bar.h"
#include "ui/widgets/wo-table.h"

#include <glib/gi18n.h>

#define CHART_HEIGHT 230

struct _WoBlamePage {
  AdwBin parent_instance;
  WoSession *session;
  WoCursorQuery *cursor_query;
  WoGroups *blame;      /* what the table shows, which may trail the cursor; or NULL */
  const WoTheme *theme; /* of the table's bars */
  WoTable *table;
  WoFlameView *flame_view;
  GtkWidget *chart;
  GtkWidget *position;
};

G_DEFINE_FINAL_TYPE(WoBlamePage, wo_blame_page, ADW_TYPE_BIN)

WoFlameView *wo_blame_page_get_flame_view(WoBlamePage *self)
{
  return self->flame_view;
}

static void add_group(WoBlamePage *self, const WoGroup *group)
{
  const WoViewState *state = wo_session_state(self->session);
  const WoSite *site = wo_sites_get(wo_scene_get_sites(state->scene), group->key);
  g_autofree char *path = site->file != NULL ? wo_text_printable(site->file) : NULL;
  double share = (double)group->bytes / (double)MAX(self->blame->total, 1);
  WoLabel bytes = wo_format_bytes(group->bytes);
  WoLabel percent = wo_format_share(group->bytes, self->blame->total);
  WoLabel count = wo_format_count(group->count);

  WoTableRow row = {
      .id = group->key,
      .color = wo_session_line_color(self->session, group->example),
      .tooltip = path,
      .cells = {{wo_site_label(site)},
                {bytes.text, (double)group->bytes},
                {percent.text, share},
                {count.text, group->count}},
  };
  wo_table_add(self->table, &row);
}

static void fill_table(WoBlamePage *self)
{
  for (gsize i = 0; self->blame != NULL && i < self->blame->groups.len; i++)
    add_group(self, &self->blame->groups.data[i]);
  wo_table_commit(self->table);
}

static void select_highlighted_row(WoBlamePage *self)
{
  wo_table_select(self->table, wo_session_state(self->session)->highlighted_site);
}

static gpointer make_blame(const WoQuestion *question)
{
  return wo_query_sites_at(wo_scene_get_sites(question->scene), question->moment);
}

static void take_blame(GtkWidget *page, gpointer blame)
{
  WoBlamePage *self = WO_BLAME_PAGE(page);
  g_clear_pointer(&self->blame, wo_groups_free);
  self->blame = blame;
  fill_table(self);
  select_highlighted_row(self);

  const WoDevice *device = wo_session_state(self->session)->device;
  g_autofree char *when = wo_describe_moment(device, self->blame->moment);
  g_autofree char *text =
      g_strdup_printf(_("%s: %s requested"), when, wo_format_bytes(self->blame->total).text);
  gtk_label_set_text(GTK_LABEL(self->position), text);
}

static void on_changed(gpointer page, WoChanges changes)
{
  WoBlamePage *self = page;
  const WoTheme *theme = wo_session_state(self->session)->style.theme;
  gboolean needs_rows = (changes & WO_CHANGED_SCENE) || theme != self->theme;
  self->theme = theme;
  if (changes & WO_CHANGED_SCENE)
    g_clear_pointer(&self->blame, wo_groups_free);
  if (needs_rows)
    fill_table(self);
  if (needs_rows || (changes & WO_CHANGED_HIGHLIGHT))
    select_highlighted_row(self);
}

static void on_row_chosen(WoBlamePage *self, guint site)
{
  wo_session_highlight_site(self->session, site);
  for (gsize i = 0; i < self->blame->groups.len; i++) {
    if (self->blame->groups.data[i].key == site) {
      wo_session_select_allocation(self->session, self->blame->groups.data[i].example);
      return;
    }
  }
}

static GtkWidget *make_views(WoBlamePage *self)
{
  const WoTableColumn columns[] = {
      {_("Source Line"), WO_COLUMN_TEXT},
      {_("Size"), WO_COLUMN_NUMBER},
      {_("Share"), WO_COLUMN_BAR},
      {_("Blocks"), WO_COLUMN_NUMBER},
  };
  self->table = wo_table_new(_("Live memory by source line"), columns, G_N_ELEMENTS(columns));
  g_signal_connect_swapped(self->table, "row-chosen", G_CALLBACK(on_row_chosen), self);
  self->flame_view = wo_flame_view_new(self->session);

  GtkStack *views = g_object_new(GTK_TYPE_STACK, "name", "blame-views", NULL);
  GtkWidget *flame = wo_scrolling_canvas_new(GTK_WIDGET(self->flame_view),
                                             wo_flame_view_get_scroll(self->flame_view));
  gtk_stack_add_titled(views, GTK_WIDGET(self->table), "table", _("Table"));
  gtk_stack_add_titled(views, flame, "flame", _("Flame Graph"));
  return GTK_WIDGET(views);
}

static GtkWidget *make_lower_half(WoBlamePage *self)
{
  GtkWidget *views = make_views(self);
  self->position = wo_line_new("", "dim-label numeric", PANGO_ELLIPSIZE_END);
  gtk_widget_set_hexpand(self->position, TRUE);

  GtkWidget *bar = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8);
  gtk_widget_add_css_class(bar, "view-bar");
  gtk_box_append(GTK_BOX(bar), g_object_new(GTK_TYPE_STACK_SWITCHER, "stack", views, NULL));
  gtk_box_append(GTK_BOX(bar), self->position);
  gtk_box_append(GTK_BOX(bar), g_object_new(WO_TYPE_NAVIGATION_BAR, NULL));

  GtkWidget *half = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
  gtk_box_append(GTK_BOX(half), bar);
  gtk_box_append(GTK_BOX(half), views);
  return half;
}

static gboolean wo_blame_page_grab_focus(GtkWidget *widget)
{
  return gtk_widget_grab_focus(WO_BLAME_PAGE(widget)->chart);
}

static void wo_blame_page_finalize(GObject *object)
{
  WoBlamePage *self = WO_BLAME_PAGE(object);
  g_clear_pointer(&self->blame, wo_groups_free);
  g_clear_object(&self->cursor_query);
  g_clear_object(&self->session);
  G_OBJECT_CLASS(wo_blame_page_parent_class)->finalize(object);
}

static void wo_blame_page_class_init(WoBlamePageClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wo_blame_page_finalize;
  GTK_WIDGET_CLASS(klass)->grab_focus = wo_blame_page_grab_focus;
}

static void wo_blame_page_init(WoBlamePage *self)
{
}

GtkWidget *wo_blame_page_new(WoSession *session)
{
  static const WoCursorQueryFuncs funcs = {make_blame, (GDestroyNotify)wo_groups_free, take_blame};
  WoBlamePage *self = g_object_new(WO_TYPE_BLAME_PAGE, NULL);
  self->session = g_object_ref(session);
  self->chart = wo_chart_view_new(session, WO_PLOT_TRACE);
  adw_bin_set_child(ADW_BIN(self),
                    g_object_new(GTK_TYPE_PANED, "orientation", GTK_ORIENTATION_VERTICAL,
                                 "start-child", self->chart, "end-child", make_lower_half(self),
                                 "position", CHART_HEIGHT, "resize-start-child", FALSE,
                                 "shrink-start-child", FALSE, "shrink-end-child", FALSE, NULL));
  self->cursor_query = wo_cursor_query_new(GTK_WIDGET(self), session, &funcs);
  wo_session_observe(session, self, on_changed);
  return GTK_WIDGET(self);
}
