#include "ui/pages/wo-chart-page.h"

#include "ui/plots/wo-chart-menu.h"
#include "ui/plots/wo-minimap-view.h"
#include "ui/plots/wo-period-bar.h"

#include <glib/gi18n.h>
#include <math.h>

/* The slider's position is this root of the share drawn, which leaves room for small numbers. */
#define SLIDER_POWER 3.0

struct _WoChartPage {
  GtkBox parent_instance;
  WoSession *session;
  WoPlotKind kind;
  WoChartView *view;
  GtkToggleButton *groups_button;
  GtkToggleButton *single_button;
  GtkMenuButton *color_button;
  GtkWidget *detail_box;
  GtkAdjustment *detail;
  GtkLabel *detail_label;
};

G_DEFINE_FINAL_TYPE(WoChartPage, wo_chart_page, GTK_TYPE_BOX)

static double count_extents(WoChartPage *self)
{
  const WoDevice *device = wo_session_state(self->session)->device;
  const WoTimeline *timeline =
      self->kind == WO_PLOT_TRACE ? &device->allocations : &device->segments;
  return (double)MAX(timeline->extents.len, 1);
}

static void on_slider_moved(WoChartPage *self)
{
  double position = gtk_adjustment_get_value(self->detail);
  guint32 detail = position >= 1
                       ? WO_ALL_DETAIL
                       : (guint32)lround(count_extents(self) * pow(position, SLIDER_POWER));
  wo_session_set_detail(self->session, self->kind, detail);
}

static void on_stack_clicked(WoChartPage *self, GtkToggleButton *button)
{
  WoPlotStyle style = wo_session_state(self->session)->style;
  style.stack = button == self->groups_button ? WO_STACK_GROUPS : WO_STACK_SINGLE;
  style.hidden = style.stack == WO_STACK_GROUPS ? style.hidden : 0;
  wo_session_set_style(self->session, &style);
  if (style.stack == WO_STACK_GROUPS && style.color_by == WO_BY_ALLOCATION)
    gtk_widget_activate_action(GTK_WIDGET(self), "view.color", "s", wo_attributes[WO_BY_SITE].name);
}

static void on_changed(gpointer page, WoChanges changes)
{
  WoChartPage *self = page;
  if (!(changes & WO_CHANGED_SCENE))
    return;
  double share = wo_session_style_for(self->session, self->kind).detail / count_extents(self);
  g_signal_handlers_block_by_func(self->detail, on_slider_moved, self);
  gtk_adjustment_set_value(self->detail, pow(MIN(share, 1), 1 / SLIDER_POWER));
  g_signal_handlers_unblock_by_func(self->detail, on_slider_moved, self);
}

static void on_painted(WoChartPage *self)
{
  const WoPicture *picture = wo_chart_view_get_picture(self->view);
  g_autofree char *text = g_strdup_printf(_("%s of %s"), wo_format_count(picture->n_detailed).text,
                                          wo_format_count(picture->n_in_view).text);
  gtk_label_set_text(self->detail_label, text);
  gtk_toggle_button_set_active(picture->is_grouped ? self->groups_button : self->single_button,
                               TRUE);
  gtk_widget_set_visible(self->detail_box, !picture->is_grouped);
  gtk_widget_set_visible(GTK_WIDGET(self->color_button), picture->is_grouped);
  gtk_menu_button_set_label(self->color_button, _(wo_attributes[picture->style.color_by].label));
}

static gboolean wo_chart_page_grab_focus(GtkWidget *widget)
{
  return gtk_widget_grab_focus(GTK_WIDGET(WO_CHART_PAGE(widget)->view));
}

static void wo_chart_page_finalize(GObject *object)
{
  g_clear_object(&WO_CHART_PAGE(object)->session);
  G_OBJECT_CLASS(wo_chart_page_parent_class)->finalize(object);
}

static void wo_chart_page_class_init(WoChartPageClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  G_OBJECT_CLASS(klass)->finalize = wo_chart_page_finalize;
  widget_class->grab_focus = wo_chart_page_grab_focus;
  gtk_widget_class_set_template_from_resource(widget_class, WO_RESOURCE("wo-chart-page.ui"));
  gtk_widget_class_bind_template_child(widget_class, WoChartPage, groups_button);
  gtk_widget_class_bind_template_child(widget_class, WoChartPage, single_button);
  gtk_widget_class_bind_template_child(widget_class, WoChartPage, color_button);
  gtk_widget_class_bind_template_child(widget_class, WoChartPage, detail_box);
  gtk_widget_class_bind_template_child(widget_class, WoChartPage, detail);
  gtk_widget_class_bind_template_child(widget_class, WoChartPage, detail_label);
  gtk_widget_class_bind_template_callback(widget_class, on_slider_moved);
  gtk_widget_class_bind_template_callback(widget_class, on_stack_clicked);
}

static void wo_chart_page_init(WoChartPage *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
  g_autoptr(GMenu) menu = g_menu_new();
  for (const WoAttribute *row = wo_attributes; row < wo_attributes + WO_N_ATTRIBUTES; row++) {
    g_autofree char *action = g_strconcat("view.color::", row->name, NULL);
    if ((row->uses & WO_USE_KEY) == WO_USE_KEY)
      g_menu_append(menu, _(row->label), action);
  }
  gtk_menu_button_set_menu_model(self->color_button, G_MENU_MODEL(menu));
}

GtkWidget *wo_chart_page_new(WoSession *session, WoPlotKind kind)
{
  WoChartPage *self = g_object_new(WO_TYPE_CHART_PAGE, NULL);
  self->session = g_object_ref(session);
  self->kind = kind;
  self->view = WO_CHART_VIEW(wo_chart_view_new(session, kind));
  g_signal_connect_object(self->view, "painted", G_CALLBACK(on_painted), self, G_CONNECT_SWAPPED);
  gtk_button_set_label(GTK_BUTTON(self->single_button),
                       kind == WO_PLOT_TRACE ? _("Allocations") : C_("stacked", "Single"));
  gtk_box_prepend(GTK_BOX(self), wo_period_bar_new(session));
  gtk_box_prepend(GTK_BOX(self), wo_minimap_view_new(session, kind));
  gtk_box_prepend(GTK_BOX(self), GTK_WIDGET(self->view));
  wo_chart_menu_attach(GTK_WIDGET(self), self->view);
  wo_session_observe(session, self, on_changed);
  return GTK_WIDGET(self);
}
