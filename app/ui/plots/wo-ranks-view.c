#include "ui/plots/wo-ranks-view.h"

#include "plot/wo-rank-plot.h"

#include <glib/gi18n.h>

#define TOP_PADDING 6

struct _WoRanksView {
  GtkDrawingArea parent_instance;
  WoRanks *ranks;
  WoRankPlot *plot;
  guint32 selected;
  guint32 hovered;
};

G_DEFINE_FINAL_TYPE(WoRanksView, wo_ranks_view, GTK_TYPE_DRAWING_AREA)

static guint clicked_signal;

static WoRect bounds_of(WoRanksView *self)
{
  GtkWidget *widget = GTK_WIDGET(self);
  return (WoRect){0, TOP_PADDING, gtk_widget_get_width(widget),
                  gtk_widget_get_height(widget) - TOP_PADDING};
}

static const WoRankLine *line_at(WoRanksView *self, double x, double y)
{
  return self->plot != NULL ? wo_rank_plot_find(self->plot, bounds_of(self), x, y) : NULL;
}

static void draw(GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer unused)
{
  WoRanksView *self = WO_RANKS_VIEW(area);
  g_auto(WoPen) pen = {0};
  gboolean is_dark = adw_style_manager_get_dark(adw_style_manager_get_default());
  wo_widget_begin_drawing(GTK_WIDGET(self), &pen, cr, wo_theme_get(is_dark));
  if (self->plot != NULL)
    wo_rank_plot_draw(self->plot, &pen, bounds_of(self),
                      self->hovered != WO_NONE ? self->hovered : self->selected);
}

static void set_hovered(WoRanksView *self, guint32 rank)
{
  if (rank == self->hovered)
    return;
  self->hovered = rank;
  gtk_widget_set_cursor_from_name(GTK_WIDGET(self), rank != WO_NONE ? "pointer" : NULL);
  gtk_widget_queue_draw(GTK_WIDGET(self));
}

static void on_motion(WoRanksView *self, double x, double y)
{
  const WoRankLine *line = line_at(self, x, y);
  set_hovered(self, line != NULL ? line->rank : WO_NONE);
}

static void on_leave(WoRanksView *self)
{
  set_hovered(self, WO_NONE);
}

static void on_released(WoRanksView *self, int n_presses, double x, double y)
{
  const WoRankLine *line = line_at(self, x, y);
  if (line != NULL)
    g_signal_emit(self, clicked_signal, 0, line->rank);
}

static gboolean wo_ranks_view_query_tooltip(GtkWidget *widget, int x, int y, gboolean by_keyboard,
                                            GtkTooltip *tooltip)
{
  WoRanksView *self = WO_RANKS_VIEW(widget);
  const WoRankLine *line = by_keyboard ? NULL : line_at(self, x, y);
  if (line == NULL)
    return FALSE;
  g_autofree char *text = wo_rank_plot_describe(self->plot, line, bounds_of(self), x);
  gtk_tooltip_set_text(tooltip, text);
  gtk_tooltip_set_tip_area(tooltip, &(GdkRectangle){x, y, 1, 1});
  return TRUE;
}

static void forget_ranks(WoRanksView *self)
{
  g_clear_pointer(&self->plot, wo_rank_plot_free);
  g_clear_pointer(&self->ranks, wo_ranks_unref);
}

gboolean wo_ranks_view_set_ranks(WoRanksView *self, WoRanks *ranks)
{
  forget_ranks(self);
  self->ranks = wo_ranks_ref(ranks);
  self->plot = wo_rank_plot_new(ranks);
  /* The same index may be another rank now. */
  self->hovered = WO_NONE;
  wo_ranks_view_select(self, WO_NONE);
  return self->plot->lines.len > 0;
}

void wo_ranks_view_select(WoRanksView *self, guint32 index)
{
  self->selected = index;
  gtk_widget_queue_draw(GTK_WIDGET(self));
}

static void wo_ranks_view_finalize(GObject *object)
{
  forget_ranks(WO_RANKS_VIEW(object));
  G_OBJECT_CLASS(wo_ranks_view_parent_class)->finalize(object);
}

static void wo_ranks_view_class_init(WoRanksViewClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wo_ranks_view_finalize;
  GTK_WIDGET_CLASS(klass)->query_tooltip = wo_ranks_view_query_tooltip;
  gtk_widget_class_set_accessible_role(GTK_WIDGET_CLASS(klass), GTK_ACCESSIBLE_ROLE_IMG);
  clicked_signal = g_signal_new("rank-clicked", WO_TYPE_RANKS_VIEW, G_SIGNAL_RUN_LAST, 0, NULL,
                                NULL, NULL, G_TYPE_NONE, 1, G_TYPE_UINT);
}

static void wo_ranks_view_init(WoRanksView *self)
{
  GtkWidget *widget = GTK_WIDGET(self);
  self->selected = WO_NONE;
  self->hovered = WO_NONE;
  gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(self), draw, NULL, NULL);
  gtk_widget_set_has_tooltip(widget, TRUE);
  wo_widget_set_accessible_name(widget, _("The allocated memory of every rank"));
  g_signal_connect_object(adw_style_manager_get_default(), "notify::dark",
                          G_CALLBACK(gtk_widget_queue_draw), self, G_CONNECT_SWAPPED);

  GtkEventController *motion = gtk_event_controller_motion_new();
  g_signal_connect_swapped(motion, "motion", G_CALLBACK(on_motion), self);
  g_signal_connect_swapped(motion, "leave", G_CALLBACK(on_leave), self);
  gtk_widget_add_controller(widget, motion);
  GtkGesture *click = gtk_gesture_click_new();
  g_signal_connect_swapped(click, "released", G_CALLBACK(on_released), self);
  gtk_widget_add_controller(widget, GTK_EVENT_CONTROLLER(click));
}
