#include "ui/shell/wo-page-stack.h"

#include "explain/wo-verdict.h"
#include "ui/pages/wo-blame-page.h"
#include "ui/pages/wo-chart-page.h"
#include "ui/pages/wo-compare-page.h"
#include "ui/pages/wo-overview-page.h"
#include "ui/pages/wo-segments-page.h"
#include "ui/source/wo-source-page.h"

#include <glib/gi18n.h>

/* What an image has above and below its plot. */
#define IMAGE_TRIM 48

static const char *first_page(const WoViewState *state)
{
  if (wo_run_outcome(wo_scene_get_analysis(state->scene)) != WO_OUTCOME_FINE)
    return "overview";
  return state->device->events.len > 0 ? "trace" : "segments";
}

void wo_page_stack_fill(GtkStack *self, WoSession *session, GFile *file)
{
  gtk_stack_add_titled(self, wo_overview_page_new(session), "overview", _("Overview"));
  gtk_stack_add_titled(self, wo_chart_page_new(session, WO_PLOT_TRACE), "trace", _("Trace"));
  gtk_stack_add_titled(self, wo_segments_page_new(session), "segments", _("Segments"));
  gtk_stack_add_titled(self, wo_chart_page_new(session, WO_PLOT_CACHE), "cache", _("Cache"));
  gtk_stack_add_titled(self, wo_blame_page_new(session), "blame", _("Blame"));
  gtk_stack_add_titled(self, wo_compare_page_new(session, file), "compare", _("Compare"));
  gtk_stack_add_titled(self, wo_source_page_new(session), "source", _("Source"));
  gtk_stack_set_visible_child_name(self, first_page(wo_session_state(session)));
}

gboolean wo_page_stack_shows(GtkStack *self, const char *page)
{
  return g_strcmp0(gtk_stack_get_visible_child_name(self), page) == 0;
}

void wo_page_stack_show_source(GtkStack *self, const char *path, gint64 line)
{
  wo_source_page_go_to(WO_SOURCE_PAGE(gtk_stack_get_child_by_name(self, "source")), path, line);
  gtk_stack_set_visible_child_name(self, "source");
}

gboolean wo_page_stack_shows_plot(GtkStack *self)
{
  return wo_page_stack_has_inspector(self) || wo_page_stack_shows(self, "source");
}

gboolean wo_page_stack_has_inspector(GtkStack *self)
{
  return wo_page_stack_shows(self, "trace") || wo_page_stack_shows(self, "segments") ||
         wo_page_stack_shows(self, "cache") || wo_page_stack_shows(self, "blame");
}

gboolean wo_page_stack_shows_chart(GtkStack *self)
{
  return wo_page_stack_shows(self, "trace") || wo_page_stack_shows(self, "cache");
}

static void take_size(WoImage *image, GtkWidget *view)
{
  image->width = CLAMP(gtk_widget_get_width(view), WO_IMAGE_MIN_WIDTH, WO_IMAGE_MAX_SIDE / 2);
  image->height =
      CLAMP(gtk_widget_get_height(view) + IMAGE_TRIM, WO_IMAGE_MIN_HEIGHT, WO_IMAGE_MAX_SIDE / 2);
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
  image->flame_blocks = wo_flame_view_get_blocks(view);
  image->flame_root = wo_flame_view_get_graph(view).root;
  image->width =
      MAX(gtk_widget_get_width(gtk_widget_get_ancestor(GTK_WIDGET(view), WO_TYPE_BLAME_PAGE)),
          WO_IMAGE_MIN_WIDTH);
  image->height = 0;
}

WoImage wo_page_stack_to_image(GtkStack *self, WoSession *session, const char *source_name)
{
  const WoViewState *state = wo_session_state(session);
  gboolean is_cache = wo_page_stack_shows(self, "cache");
  WoImage image = wo_image_default(state->scene, source_name);
  image.view = is_cache ? WO_VIEW_CACHE : WO_VIEW_TRACE;
  image.style = wo_session_style_for(session, is_cache ? WO_PLOT_CACHE : WO_PLOT_TRACE);
  image.viewport = state->viewport;
  image.prediction = state->prediction;
  image.moment = state->cursor;
  image.period = state->period;
  image.highlight_name = state->highlight_name;
  image.highlight_is_filter = state->filter == state->style.highlight;
  image.selected_allocation = state->selection.allocation;
  image.selected_segment =
      is_cache ? wo_session_selected_segment(session) : state->selection.segment;

  GtkWidget *page = gtk_stack_get_visible_child(self);
  if (WO_IS_SEGMENTS_PAGE(page))
    capture_segments(&image, wo_segments_page_get_view(WO_SEGMENTS_PAGE(page)));
  else if (WO_IS_BLAME_PAGE(page))
    capture_flame(&image, wo_blame_page_get_flame_view(WO_BLAME_PAGE(page)));
  else if (wo_page_stack_shows_chart(self))
    take_size(&image, gtk_widget_get_first_child(page));
  return image;
}
