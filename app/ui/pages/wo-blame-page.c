#include "ui/pages/wo-blame-page.h"

#include "explain/wo-period-account.h"
#include "ui/pages/wo-blame-table.h"
#include "ui/pages/wo-block-table.h"
#include "ui/plots/wo-chart-menu.h"
#include "ui/widgets/wo-navigation-bar.h"
#include "ui/widgets/wo-period-chooser.h"

#include <glib/gi18n.h>

#define CHART_HEIGHT 170
#define MIN_GROUPS_HEIGHT 170
#define MIN_BLOCKS_HEIGHT 110

struct _WoBlamePage {
  AdwBin parent_instance;
  WoSession *session;
  WoBlameTable *table;
  WoFlameView *flame_view;
  WoBlockTable *blocks;
  GtkWidget *chart;
  GtkWidget *change;
  GtkWidget *measures;
  GtkDropDown *measure;
};

G_DEFINE_FINAL_TYPE(WoBlamePage, wo_blame_page, ADW_TYPE_BIN)

WoFlameView *wo_blame_page_get_flame_view(WoBlamePage *self)
{
  return self->flame_view;
}

static void on_changed(gpointer page, WoChanges changes)
{
  WoBlamePage *self = page;
  const WoViewState *state = wo_session_state(self->session);
  if (!(changes & (WO_CHANGED_CURSOR | WO_CHANGED_PERIOD)))
    return;
  g_autofree char *change = wo_describe_period_change(state->device, state->period);
  gtk_label_set_text(GTK_LABEL(self->change), change);
  gtk_widget_set_visible(self->measures, wo_view_state_has_period(state));
}

/* The nth attribute that can be grouped by, or WO_N_ATTRIBUTES. */
static WoAttributeId find_grouping(guint position)
{
  WoAttributeId id = 0;
  for (; id < WO_N_ATTRIBUTES; id++) {
    if ((wo_attributes[id].uses & WO_USE_GROUP) && position-- == 0)
      break;
  }
  return id;
}

/* The plot takes the same colours, so that a dot means one thing. */
static void on_grouping_chosen(WoBlamePage *self, GParamSpec *property, GtkDropDown *chooser)
{
  WoAttributeId attribute = find_grouping(gtk_drop_down_get_selected(chooser));
  wo_blame_table_set_grouping(self->table, attribute);
  if (wo_attributes[attribute].uses & WO_USE_COLOR)
    gtk_widget_activate_action(GTK_WIDGET(self), "view.color", "s", wo_attributes[attribute].name);
}

static void on_measure_chosen(WoBlamePage *self, GParamSpec *property, GtkDropDown *chooser)
{
  WoMeasure measure = gtk_drop_down_get_selected(chooser);
  wo_blame_table_set_measure(self->table, measure);
  wo_flame_view_set_measure(self->flame_view, measure);
  wo_block_table_set_measure(self->blocks, measure);
}

static GtkWidget *make_chooser(WoBlamePage *self, const char *name, const char *tooltip,
                               GtkStringList *choices, GCallback handler)
{
  GtkWidget *chooser = gtk_drop_down_new(G_LIST_MODEL(choices), NULL);
  g_object_set(chooser, "name", name, "tooltip-text", tooltip, NULL);
  wo_widget_set_accessible_name(chooser, tooltip);
  g_signal_connect_object(chooser, "notify::selected", handler, self, G_CONNECT_SWAPPED);
  return chooser;
}

static GtkWidget *make_grouping_chooser(WoBlamePage *self)
{
  GtkStringList *choices = gtk_string_list_new(NULL);
  for (guint i = 0; find_grouping(i) < WO_N_ATTRIBUTES; i++)
    gtk_string_list_append(choices, _(wo_attributes[find_grouping(i)].label));
  return make_chooser(self, "grouping", _("Group By"), choices, G_CALLBACK(on_grouping_chosen));
}

static GtkWidget *make_measure_chooser(WoBlamePage *self)
{
  GtkStringList *choices = gtk_string_list_new(NULL);
  for (WoMeasure measure = 0; measure < WO_N_MEASURES; measure++)
    gtk_string_list_append(choices, wo_measure_label(measure));
  return make_chooser(self, "measure", _("Blocks to List, and to Draw in the Flame Graph"), choices,
                      G_CALLBACK(on_measure_chosen));
}

static GtkWidget *make_range_bar(WoBlamePage *self)
{
  self->change = wo_line_new("", "numeric", PANGO_ELLIPSIZE_END);
  g_object_set(self->change, "name", "range-change", "hexpand", TRUE, "wrap", TRUE, "lines", 2,
               NULL);
  GtkWidget *bar = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 10);
  gtk_widget_set_css_classes(bar, (const char *[]){"view-bar", "continued", NULL});
  gtk_box_append(GTK_BOX(bar), wo_period_chooser_new(self->session));
  gtk_box_append(GTK_BOX(bar), self->change);
  gtk_box_append(GTK_BOX(bar), g_object_new(WO_TYPE_NAVIGATION_BAR, NULL));
  return bar;
}

static GtkWidget *make_view_bar(WoBlamePage *self, GtkWidget *views)
{
  GtkWidget *grouping = make_grouping_chooser(self);
  GtkWidget *caption = wo_label_new(_("Group by"), "dim-label");
  g_object_bind_property(grouping, "visible", caption, "visible", G_BINDING_DEFAULT);
  g_signal_connect_object(self->table, "map", G_CALLBACK(gtk_widget_show), grouping,
                          G_CONNECT_SWAPPED);
  g_signal_connect_object(self->flame_view, "map", G_CALLBACK(gtk_widget_hide), grouping,
                          G_CONNECT_SWAPPED);
  self->measures = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8);
  g_object_set(self->measures, "hexpand", TRUE, "halign", GTK_ALIGN_END, NULL);
  gtk_box_append(GTK_BOX(self->measures), wo_label_new(_("Blocks"), "dim-label"));
  self->measure = GTK_DROP_DOWN(make_measure_chooser(self));
  gtk_box_append(GTK_BOX(self->measures), GTK_WIDGET(self->measure));

  GtkWidget *bar = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8);
  gtk_widget_add_css_class(bar, "view-bar");
  gtk_box_append(GTK_BOX(bar), g_object_new(GTK_TYPE_STACK_SWITCHER, "stack", views, NULL));
  gtk_box_append(GTK_BOX(bar), caption);
  gtk_box_append(GTK_BOX(bar), grouping);
  gtk_box_append(GTK_BOX(bar), self->measures);
  return bar;
}

static GtkWidget *make_views(WoBlamePage *self)
{
  self->table = wo_blame_table_new(self->session);
  self->flame_view = wo_flame_view_new(self->session);
  GtkStack *views = g_object_new(GTK_TYPE_STACK, "name", "blame-views", "height-request",
                                 MIN_GROUPS_HEIGHT, NULL);
  GtkWidget *flame = wo_scrolling_canvas_new(GTK_WIDGET(self->flame_view),
                                             wo_flame_view_get_scroll(self->flame_view));
  gtk_stack_add_titled(views, GTK_WIDGET(self->table), "table", _("Table"));
  gtk_stack_add_titled(views, flame, "flame", _("Flame Graph"));
  return GTK_WIDGET(views);
}

static GtkWidget *make_lower_half(WoBlamePage *self)
{
  GtkWidget *views = make_views(self);
  self->blocks = wo_block_table_new(self->session);
  gtk_widget_set_size_request(GTK_WIDGET(self->blocks), -1, MIN_BLOCKS_HEIGHT);

  GtkWidget *half = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
  gtk_box_append(GTK_BOX(half), make_range_bar(self));
  gtk_box_append(GTK_BOX(half), make_view_bar(self, views));
  gtk_box_append(GTK_BOX(half),
                 g_object_new(GTK_TYPE_PANED, "orientation", GTK_ORIENTATION_VERTICAL,
                              "start-child", views, "end-child", self->blocks, NULL));
  return half;
}

static void list_allocated(GtkWidget *widget, const char *name, GVariant *parameter)
{
  gtk_drop_down_set_selected(WO_BLAME_PAGE(widget)->measure, WO_MEASURE_ALLOCATED);
}

static gboolean wo_blame_page_grab_focus(GtkWidget *widget)
{
  return gtk_widget_grab_focus(WO_BLAME_PAGE(widget)->chart);
}

static void wo_blame_page_finalize(GObject *object)
{
  WoBlamePage *self = WO_BLAME_PAGE(object);
  g_clear_object(&self->session);
  G_OBJECT_CLASS(wo_blame_page_parent_class)->finalize(object);
}

static void wo_blame_page_class_init(WoBlamePageClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wo_blame_page_finalize;
  GTK_WIDGET_CLASS(klass)->grab_focus = wo_blame_page_grab_focus;
  gtk_widget_class_install_action(GTK_WIDGET_CLASS(klass), "blame.list-allocated", NULL,
                                  list_allocated);
}

static void wo_blame_page_init(WoBlamePage *self)
{
}

GtkWidget *wo_blame_page_new(WoSession *session)
{
  WoBlamePage *self = g_object_new(WO_TYPE_BLAME_PAGE, NULL);
  self->session = g_object_ref(session);
  self->chart = wo_chart_view_new(session, WO_PLOT_TRACE);
  adw_bin_set_child(ADW_BIN(self),
                    g_object_new(GTK_TYPE_PANED, "orientation", GTK_ORIENTATION_VERTICAL,
                                 "start-child", wo_chart_menu_wrap(self->chart), "end-child",
                                 make_lower_half(self), "position", CHART_HEIGHT,
                                 "resize-start-child", FALSE, "shrink-start-child", FALSE,
                                 "shrink-end-child", FALSE, NULL));
  wo_session_observe(session, self, on_changed);
  return GTK_WIDGET(self);
}
