#include "ui/widgets/wo-navigation-bar.h"

#include <glib/gi18n.h>

struct _WoNavigationBar {
  GtkBox parent_instance;
};

G_DEFINE_FINAL_TYPE(WoNavigationBar, wo_navigation_bar, GTK_TYPE_BOX)

static void add_button(WoNavigationBar *self, GtkWidget *button, const char *action)
{
  gtk_actionable_set_action_name(GTK_ACTIONABLE(button), action);
  gtk_widget_set_focus_on_click(button, FALSE);
  gtk_box_append(GTK_BOX(self), button);
}

static void add_jump(WoNavigationBar *self, const char *label, const char *tooltip,
                     const char *action)
{
  GtkWidget *button = gtk_button_new_with_label(label);
  gtk_widget_add_css_class(button, "flat");
  gtk_widget_set_tooltip_text(button, tooltip);
  add_button(self, button, action);
}

static void wo_navigation_bar_class_init(WoNavigationBarClass *klass)
{
  gtk_widget_class_set_css_name(GTK_WIDGET_CLASS(klass), "navigationbar");
}

static void wo_navigation_bar_init(WoNavigationBar *self)
{
  add_jump(self, _("Peak"), _("Go to the Peak"), "view.go-peak");
  add_jump(self, _("OOM"), _("Go to the Next Out-of-Memory Event"), "view.go-oom");
  add_jump(self, _("End"), _("Go to the End"), "view.go-end");
  gtk_box_append(GTK_BOX(self), gtk_separator_new(GTK_ORIENTATION_VERTICAL));
  add_button(self, wo_icon_button_new("zoom-out-symbolic", _("Zoom Out")), "view.zoom-out");
  add_button(self, wo_icon_button_new("zoom-in-symbolic", _("Zoom In")), "view.zoom-in");
  add_button(self, wo_icon_button_new("find-location-symbolic", _("Fit to Selection")),
             "view.fit-selection");
  add_button(self, wo_icon_button_new("zoom-fit-best-symbolic", _("Show All")), "view.zoom-reset");
}
