#include "ui/pages/wo-chart-page.h"

#include "ui/plots/wo-minimap-view.h"

#include <glib/gi18n.h>
#include <math.h>

/* The slider's position is this root of the share drawn, which leaves room for small numbers. */
#define SLIDER_POWER 3.0

struct _WoChartPage {
  GtkBox parent_instance;
  WoSession *session;
  WoPlotKind kind;
  WoChartView *view;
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
  gtk_widget_class_bind_template_child(widget_class, WoChartPage, detail);
  gtk_widget_class_bind_template_child(widget_class, WoChartPage, detail_label);
  gtk_widget_class_bind_template_callback(widget_class, on_slider_moved);
}

static void wo_chart_page_init(WoChartPage *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
}

GtkWidget *wo_chart_page_new(WoSession *session, WoPlotKind kind)
{
  WoChartPage *self = g_object_new(WO_TYPE_CHART_PAGE, NULL);
  self->session = g_object_ref(session);
  self->kind = kind;
  self->view = WO_CHART_VIEW(wo_chart_view_new(session, kind));
  g_signal_connect_object(self->view, "painted", G_CALLBACK(on_painted), self, G_CONNECT_SWAPPED);
  gtk_box_prepend(GTK_BOX(self), wo_minimap_view_new(session, kind));
  gtk_box_prepend(GTK_BOX(self), GTK_WIDGET(self->view));
  wo_session_observe(session, self, on_changed);
  return GTK_WIDGET(self);
}
