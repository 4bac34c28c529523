#include "ui/pages/wo-segments-page.h"

#include "explain/wo-labels.h"
#include "ui/pages/wo-event-list.h"
#include "ui/plots/wo-minimap-view.h"
#include "ui/widgets/wo-navigation-bar.h"

#include <glib/gi18n.h>

struct _WoSegmentsPage {
  GtkBox parent_instance;
  WoSegmentsView *view;
  GtkWidget *position;
};

G_DEFINE_FINAL_TYPE(WoSegmentsPage, wo_segments_page, GTK_TYPE_BOX)

WoSegmentsView *wo_segments_page_get_view(WoSegmentsPage *self)
{
  return self->view;
}

static void on_changed(gpointer page, WoChanges changes)
{
  WoSegmentsPage *self = page;
  const WoViewState *state = wo_canvas_state(self->view);
  if (!(changes & WO_CHANGED_CURSOR))
    return;
  g_autofree char *when = wo_describe_moment(state->device, state->cursor);
  g_autofree char *totals = wo_describe_totals(state->device, state->cursor);
  g_autofree char *text = g_strdup_printf("%s: %s", when, totals);
  gtk_label_set_text(GTK_LABEL(self->position), text);
}

static void add_step_button(GtkBox *bar, const char *icon, const char *name, const char *action)
{
  GtkWidget *button = wo_icon_button_new(icon, name);
  gtk_actionable_set_action_name(GTK_ACTIONABLE(button), action);
  gtk_widget_set_focus_on_click(button, FALSE);
  gtk_box_append(bar, button);
}

static GtkWidget *make_bar(WoSegmentsPage *self)
{
  GtkBox *bar = GTK_BOX(gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 2));
  gtk_widget_add_css_class(GTK_WIDGET(bar), "plot-bar");
  add_step_button(bar, "go-previous-symbolic", _("Previous Event"), "view.go-previous");
  add_step_button(bar, "go-next-symbolic", _("Next Event"), "view.go-next");
  self->position = wo_line_new("", "dim-label numeric", PANGO_ELLIPSIZE_END);
  g_object_set(self->position, "hexpand", TRUE, "margin-start", 6, NULL);
  gtk_box_append(bar, self->position);
  gtk_box_append(bar, g_object_new(WO_TYPE_NAVIGATION_BAR, NULL));
  return GTK_WIDGET(bar);
}

static gboolean wo_segments_page_grab_focus(GtkWidget *widget)
{
  return gtk_widget_grab_focus(GTK_WIDGET(WO_SEGMENTS_PAGE(widget)->view));
}

static void wo_segments_page_class_init(WoSegmentsPageClass *klass)
{
  GTK_WIDGET_CLASS(klass)->grab_focus = wo_segments_page_grab_focus;
}

static void wo_segments_page_init(WoSegmentsPage *self)
{
  gtk_orientable_set_orientation(GTK_ORIENTABLE(self), GTK_ORIENTATION_VERTICAL);
}

GtkWidget *wo_segments_page_new(WoSession *session)
{
  WoSegmentsPage *self = g_object_new(WO_TYPE_SEGMENTS_PAGE, NULL);
  self->view = WO_SEGMENTS_VIEW(wo_segments_view_new(session));

  GtkWidget *columns = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 0);
  gtk_box_append(GTK_BOX(columns), wo_event_list_new(session));
  gtk_box_append(
      GTK_BOX(columns),
      wo_scrolling_canvas_new(GTK_WIDGET(self->view), wo_segments_view_get_scroll(self->view)));
  gtk_box_append(GTK_BOX(self), columns);
  gtk_box_append(GTK_BOX(self), wo_minimap_view_new_scrubber(session));
  gtk_box_append(GTK_BOX(self), make_bar(self));
  wo_session_observe(session, self, on_changed);
  return GTK_WIDGET(self);
}
