#include "ui/source/wo-memory-gutter.h"

#include <math.h>

#define PADDING 8
#define BAR_WIDTH 48
#define BAR_HEIGHT 8
#define DIM_ALPHA 0.5F
#define CALLS_ALPHA 0.3F
#define GAP_ALPHA 0.15F

struct _WoMemoryGutter {
  GtkSourceGutterRenderer parent_instance;
  GArray *rows;
  gint64 scale;
};

G_DEFINE_FINAL_TYPE(WoMemoryGutter, wo_memory_gutter, GTK_SOURCE_TYPE_GUTTER_RENDERER)

const WoGutterRow *wo_memory_gutter_get_row(WoMemoryGutter *self, guint row)
{
  return row < self->rows->len ? &g_array_index(self->rows, WoGutterRow, row) : NULL;
}

void wo_memory_gutter_set_rows(WoMemoryGutter *self, GArray *rows, gint64 scale)
{
  g_autoptr(GArray) old_rows = self->rows;
  self->rows = g_array_ref(rows);
  self->scale = MAX(scale, 1);
  gtk_widget_queue_resize(GTK_WIDGET(self));
}

static int measure_text(GtkWidget *widget, const char *text)
{
  g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(widget, text);
  int width;
  pango_layout_get_pixel_size(layout, &width, NULL);
  return width;
}

static int find_end_of_bytes(GtkWidget *widget)
{
  return PADDING + measure_text(widget, "1,000 MiB");
}

static void wo_memory_gutter_measure(GtkWidget *widget, GtkOrientation orientation, int for_size,
                                     int *minimum, int *natural, int *minimum_baseline,
                                     int *natural_baseline)
{
  WoMemoryGutter *self = WO_MEMORY_GUTTER(widget);
  const WoGutterRow *last = wo_memory_gutter_get_row(self, self->rows->len - 1);
  g_autofree char *number = g_strdup_printf("%3u", last != NULL ? last->number : 0);
  int width = find_end_of_bytes(widget) + BAR_WIDTH + measure_text(widget, number) + 3 * PADDING;
  *minimum = *natural = orientation == GTK_ORIENTATION_HORIZONTAL ? width : 0;
}

static GdkRGBA with_alpha(GdkRGBA color, float alpha)
{
  color.alpha *= alpha;
  return color;
}

/* The gutter's own colour is that of the bars, so that the style sheet can make it a warning. */
static GdkRGBA color_of(gpointer widget)
{
  GdkRGBA color;
  gtk_style_context_get_color(gtk_widget_get_style_context(widget), &color);
  return color;
}

static void draw_text(GtkWidget *widget, GtkSnapshot *snapshot, const char *text, int right,
                      GdkRGBA color)
{
  g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(widget, text);
  int width;
  pango_layout_get_pixel_size(layout, &width, NULL);
  gtk_snapshot_save(snapshot);
  gtk_snapshot_translate(snapshot, &GRAPHENE_POINT_INIT((float)(right - width), 0));
  gtk_snapshot_append_layout(snapshot, layout, &color);
  gtk_snapshot_restore(snapshot);
}

static void draw_bar(WoMemoryGutter *self, GtkSnapshot *snapshot, graphene_point_t corner,
                     gint64 bytes, GdkRGBA color)
{
  float width = (float)ceil((double)bytes / (double)self->scale * BAR_WIDTH);
  if (bytes > 0)
    gtk_snapshot_append_color(snapshot, &color,
                              &GRAPHENE_RECT_INIT(corner.x, corner.y, width, BAR_HEIGHT));
}

static void draw_total(WoMemoryGutter *self, GtkSnapshot *snapshot, WoLineTotal total, int height,
                       GdkRGBA text_color)
{
  int right = find_end_of_bytes(GTK_WIDGET(self));
  int top = (height - BAR_HEIGHT) / 2;
  graphene_point_t corner = {(float)(right + PADDING), (float)top};
  draw_text(GTK_WIDGET(self), snapshot, wo_format_bytes(total.amount.bytes).text, right,
            text_color);
  draw_bar(self, snapshot, corner, total.amount.bytes, with_alpha(color_of(self), CALLS_ALPHA));
  draw_bar(self, snapshot, corner, total.site_bytes, color_of(self));
}

static void wo_memory_gutter_snapshot_line(GtkSourceGutterRenderer *renderer, GtkSnapshot *snapshot,
                                           GtkSourceGutterLines *lines, guint line)
{
  WoMemoryGutter *self = WO_MEMORY_GUTTER(renderer);
  const WoGutterRow *row = wo_memory_gutter_get_row(self, line);
  if (row == NULL)
    return;
  int top;
  int height;
  gtk_source_gutter_lines_get_line_yrange(
      lines, line, GTK_SOURCE_GUTTER_RENDERER_ALIGNMENT_MODE_CELL, &top, &height);
  int width = gtk_widget_get_width(GTK_WIDGET(self));
  GdkRGBA text_color = color_of(gtk_source_gutter_lines_get_view(lines));
  GdkRGBA gap_color = with_alpha(text_color, GAP_ALPHA);
  g_autofree char *number = g_strdup_printf("%u", row->number);

  gtk_snapshot_save(snapshot);
  gtk_snapshot_translate(snapshot, &GRAPHENE_POINT_INIT(0, (float)top));
  if (line > 0 && row[-1].number + 1 != row->number)
    gtk_snapshot_append_color(snapshot, &gap_color, &GRAPHENE_RECT_INIT(0, 0, (float)width, 1));
  if (row->total.amount.count > 0)
    draw_total(self, snapshot, row->total, height, text_color);
  draw_text(GTK_WIDGET(self), snapshot, number, width - PADDING, with_alpha(text_color, DIM_ALPHA));
  gtk_snapshot_restore(snapshot);
}

static void wo_memory_gutter_finalize(GObject *object)
{
  g_array_unref(WO_MEMORY_GUTTER(object)->rows);
  G_OBJECT_CLASS(wo_memory_gutter_parent_class)->finalize(object);
}

static void wo_memory_gutter_class_init(WoMemoryGutterClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wo_memory_gutter_finalize;
  GTK_WIDGET_CLASS(klass)->measure = wo_memory_gutter_measure;
  GTK_SOURCE_GUTTER_RENDERER_CLASS(klass)->snapshot_line = wo_memory_gutter_snapshot_line;
}

static void wo_memory_gutter_init(WoMemoryGutter *self)
{
  self->rows = g_array_new(FALSE, FALSE, sizeof(WoGutterRow));
  gtk_widget_add_css_class(GTK_WIDGET(self), "memory-gutter");
}
