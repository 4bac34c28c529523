/* Turns what the workspace shows into an image, for the export window and the clipboard. */
#include "ui/pages/wo-blame-page.h"
#include "ui/pages/wo-segments-page.h"
#include "ui/shell/wo-export-window.h"
#include "ui/shell/wo-workspace-private.h"

#include <glib/gi18n.h>

/* What a figure has above and below its plot. */
#define FIGURE_TRIM 48

static void take_size(WoImage *image, GtkWidget *view)
{
  image->width = CLAMP(gtk_widget_get_width(view), WO_IMAGE_MIN_WIDTH, WO_IMAGE_MAX_SIDE / 2);
  image->height =
      CLAMP(gtk_widget_get_height(view) + FIGURE_TRIM, WO_IMAGE_MIN_HEIGHT, WO_IMAGE_MAX_SIDE / 2);
}

static void capture_segments(WoImage *image, WoSegmentsView *view)
{
  image->view = WO_VIEW_SEGMENTS;
  image->bytes_per_pixel = wo_segments_view_get_map(view)->bytes_per_pixel;
  image->scroll = gtk_adjustment_get_value(wo_segments_view_get_scroll(view));
  take_size(image, GTK_WIDGET(view));
}

static void capture_flame(WoImage *image, WoFlameView *view)
{
  image->view = WO_VIEW_FLAME;
  image->flame_root = wo_flame_view_get_graph(view).root;
  image->width =
      MAX(gtk_widget_get_width(gtk_widget_get_ancestor(GTK_WIDGET(view), WO_TYPE_BLAME_PAGE)),
          WO_IMAGE_MIN_WIDTH);
  image->height = 0;
}

/* A page without a plot gives the Trace plot. */
static WoImage capture_view(WoWorkspace *self, const char *source_name)
{
  const WoViewState *state = wo_session_state(self->session);
  gboolean is_cache = wo_workspace_is_showing(self, "cache");
  WoImage image = wo_image_default(state->scene, source_name);
  image.view = is_cache ? WO_VIEW_CACHE : WO_VIEW_TRACE;
  image.style = wo_session_style_for(self->session, is_cache ? WO_PLOT_CACHE : WO_PLOT_TRACE);
  image.viewport = state->viewport;
  image.prediction = state->prediction;
  image.moment = state->cursor;
  image.selected_allocation = state->selection.allocation;
  image.selected_segment =
      is_cache ? wo_session_selected_segment(self->session) : state->selection.segment;

  GtkWidget *page = gtk_stack_get_visible_child(self->pages);
  if (WO_IS_SEGMENTS_PAGE(page))
    capture_segments(&image, wo_segments_page_get_view(WO_SEGMENTS_PAGE(page)));
  else if (WO_IS_BLAME_PAGE(page))
    capture_flame(&image, wo_blame_page_get_flame_view(WO_BLAME_PAGE(page)));
  else if (wo_workspace_shows_plot(self))
    take_size(&image, gtk_widget_get_first_child(page));
  return image;
}

void wo_workspace_export(WoWorkspace *self)
{
  g_autofree char *name = g_file_get_basename(self->file);
  WoImage image = capture_view(self, name);
  gtk_window_present(GTK_WINDOW(wo_export_window_new(GTK_WIDGET(self), &image, self->file)));
}

void wo_workspace_copy_image(WoWorkspace *self)
{
  g_autofree char *name = g_file_get_basename(self->file);
  WoImage image = capture_view(self, name);
  image.scale = gtk_widget_get_scale_factor(GTK_WIDGET(self));
  g_autoptr(GError) error = NULL;
  cairo_surface_t *surface = wo_image_render(&image, &error);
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
