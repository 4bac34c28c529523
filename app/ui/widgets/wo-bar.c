#include "ui/widgets/wo-bar.h"

#include <math.h>

struct _WoBar {
  GtkWidget parent_instance;
  double fraction;
  WoRgb color;
};

G_DEFINE_FINAL_TYPE(WoBar, wo_bar, GTK_TYPE_WIDGET)

static void wo_bar_snapshot(GtkWidget *widget, GtkSnapshot *snapshot)
{
  WoBar *self = WO_BAR(widget);
  if (self->fraction == 0)
    return;
  float width = (float)MAX(round(MIN(fabs(self->fraction), 1) * gtk_widget_get_width(widget)), 2);
  GdkRGBA color = {(float)(self->color >> 16) / 255, (float)(self->color >> 8 & 0xff) / 255,
                   (float)(self->color & 0xff) / 255, 1};
  gtk_snapshot_append_color(snapshot, &color,
                            &GRAPHENE_RECT_INIT(0, 0, width, (float)gtk_widget_get_height(widget)));
}

static void wo_bar_class_init(WoBarClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);
  widget_class->snapshot = wo_bar_snapshot;
  gtk_widget_class_set_css_name(widget_class, "sharebar");
  /* The figure that it shows is always written beside it. */
  gtk_widget_class_set_accessible_role(widget_class, GTK_ACCESSIBLE_ROLE_PRESENTATION);
}

static void wo_bar_init(WoBar *self)
{
  g_object_set(self, "valign", GTK_ALIGN_CENTER, "overflow", GTK_OVERFLOW_HIDDEN, NULL);
}

void wo_bar_set(WoBar *self, double fraction, WoRgb color)
{
  self->fraction = fraction;
  self->color = color;
  gtk_widget_queue_draw(GTK_WIDGET(self));
}

GtkWidget *wo_bar_new(double fraction, WoRgb color)
{
  WoBar *self = g_object_new(WO_TYPE_BAR, NULL);
  wo_bar_set(self, fraction, color);
  return GTK_WIDGET(self);
}
