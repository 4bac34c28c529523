/* Turns what the workspace shows into a figure, for the export window and the clipboard. */
#include "ui/pages/wo-blame-page.h"
#include "ui/pages/wo-segments-page.h"
#include "ui/shell/wo-export-window.h"
#include "ui/shell/wo-workspace-private.h"

#include <glib/gi18n.h>

/* What a figure has above and below its plot. */
#define FIGURE_TRIM 48

static void take_size(WoFigure *figure, GtkWidget *view)
{
  figure->width = CLAMP(gtk_widget_get_width(view), WO_FIGURE_MIN_WIDTH, WO_FIGURE_MAX_SIDE / 2);
  figure->height = CLAMP(gtk_widget_get_height(view) + FIGURE_TRIM, WO_FIGURE_MIN_HEIGHT,
                         WO_FIGURE_MAX_SIDE / 2);
}

static void capture_segments(WoFigure *figure, WoSegmentsView *view)
{
  figure->view = WO_VIEW_SEGMENTS;
  figure->bytes_per_pixel = wo_segments_view_get_map(view)->bytes_per_pixel;
  figure->scroll = gtk_adjustment_get_value(wo_segments_view_get_scroll(view));
  take_size(figure, GTK_WIDGET(view));
}

static void capture_flame(WoFigure *figure, WoFlameView *view)
{
  figure->view = WO_VIEW_FLAME;
  figure->flame_root = wo_flame_view_get_graph(view).root;
  figure->width =
      MAX(gtk_widget_get_width(gtk_widget_get_ancestor(GTK_WIDGET(view), WO_TYPE_BLAME_PAGE)),
          WO_FIGURE_MIN_WIDTH);
  figure->height = 0;
}

/* A page without a plot gives the Trace plot. */
static WoFigure capture_view(WoWorkspace *self, const char *source_name)
{
  const WoViewState *state = wo_session_state(self->session);
  gboolean is_cache = wo_workspace_is_showing(self, "cache");
  WoFigure figure = wo_figure_default(state->scene, source_name);
  figure.view = is_cache ? WO_VIEW_CACHE : WO_VIEW_TRACE;
  figure.style = wo_session_style_for(self->session, is_cache ? WO_PLOT_CACHE : WO_PLOT_TRACE);
  figure.viewport = state->viewport;
  figure.prediction = state->prediction;
  figure.moment = state->cursor;
  figure.selected_allocation = state->selection.allocation;
  figure.selected_segment =
      is_cache ? wo_session_selected_segment(self->session) : state->selection.segment;

  GtkWidget *page = gtk_stack_get_visible_child(self->pages);
  if (WO_IS_SEGMENTS_PAGE(page))
    capture_segments(&figure, wo_segments_page_get_view(WO_SEGMENTS_PAGE(page)));
  else if (WO_IS_BLAME_PAGE(page))
    capture_flame(&figure, wo_blame_page_get_flame_view(WO_BLAME_PAGE(page)));
  else if (wo_workspace_shows_plot(self))
    take_size(&figure, gtk_widget_get_first_child(page));
  return figure;
}

void wo_workspace_export(WoWorkspace *self)
{
  g_autofree char *name = g_file_get_basename(self->file);
  WoFigure figure = capture_view(self, name);
  gtk_window_present(GTK_WINDOW(wo_export_window_new(GTK_WIDGET(self), &figure, self->file)));
}

void wo_workspace_copy_image(WoWorkspace *self)
{
  g_autofree char *name = g_file_get_basename(self->file);
  WoFigure figure = capture_view(self, name);
  figure.scale = gtk_widget_get_scale_factor(GTK_WIDGET(self));
  g_autoptr(GError) error = NULL;
  cairo_surface_t *surface = wo_figure_render(&figure, &error);
  if (surface == NULL) {
    wo_widget_toast(GTK_WIDGET(self), error->message);
    return;
  }

  g_autoptr(GdkPixbuf) pixels =
      gdk_pixbuf_get_from_surface(surface, 0, 0, cairo_image_surface_get_width(surface),
                                  cairo_image_surface_get_height(surface));
  cairo_surface_destroy(surface);
  g_autoptr(GdkTexture) texture = gdk_texture_new_for_pixbuf(pixels);
  gdk_clipboard_set_texture(gtk_widget_get_clipboard(GTK_WIDGET(self)), texture);
  wo_widget_toast(GTK_WIDGET(self), _("Image copied"));
}
