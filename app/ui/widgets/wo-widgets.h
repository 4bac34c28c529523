/* Small builders for the parts of the window that are made from data. Their text is never markup.
 */
#pragma once

#include "plot/wo-pen.h"

#include <adwaita.h>

#define WO_RESOURCE(name) "/io/github/whyoom/Whyoom/" name

/* As much of it as a widget can lay out quickly, in valid UTF-8. Free with g_free(). */
char *wo_widget_limit_text(const char *text);
/* Left-aligned. `classes` is a space-separated list of CSS classes, or NULL. */
GtkWidget *wo_label_new(const char *text, const char *classes);
/* The same, cut with an ellipsis where it does not fit; a tooltip then has it whole. */
GtkWidget *wo_line_new(const char *text, const char *classes, PangoEllipsizeMode cut);
/* The same, wrapped and selectable. */
GtkWidget *wo_paragraph_new(const char *text, const char *classes);
/* `name` is the tooltip and the accessible name. */
GtkWidget *wo_icon_button_new(const char *icon, const char *name);
/* A list row whose title and subtitle (or NULL) are plain text. */
GtkWidget *wo_plain_row_new(const char *title, const char *subtitle);

void wo_widget_set_accessible_name(GtkWidget *widget, const char *name);
void wo_window_close_on_escape(GtkWindow *window);
void wo_box_remove_all(GtkBox *box);
void wo_list_box_remove_all(GtkListBox *list);
/* Also makes the button wide enough for its highest number. */
void wo_spin_button_set_range(GtkSpinButton *button, guint64 first, guint64 last);
/* For a column of figures that has just been appended. */
void wo_column_view_align_last_heading_right(GtkColumnView *view);

/* Shows the message in the toast overlay above the widget. */
void wo_widget_toast(GtkWidget *widget, const char *message);
/* Puts an image surface on the clipboard, and says so in a toast. */
void wo_widget_copy_image(GtkWidget *widget, cairo_surface_t *surface);
/* Shows that line of a recorded path on the Source page, by the action "view.show-source". */
void wo_widget_show_source(GtkWidget *widget, const char *path, gint64 line);
/* A flat button that does so. */
GtkWidget *wo_source_button_new(const char *path, gint64 line);
/* A pen with the widget's font. With a NULL `cr` it can only measure. */
void wo_widget_init_pen(GtkWidget *widget, WoPen *pen, cairo_t *cr, const WoTheme *theme);
/* The same, over a background that it paints. */
void wo_widget_begin_drawing(GtkWidget *widget, WoPen *pen, cairo_t *cr, const WoTheme *theme);
/* Puts a scroll bar over a widget that scrolls itself. It shows only when there is more to see. */
GtkWidget *wo_scrolling_canvas_new(GtkWidget *canvas, GtkAdjustment *scroll);
/* Keeps the column at a readable width, and scrolls it. */
GtkWidget *wo_scrolling_column_new(GtkBox *column);
/* The scroll position of such a widget, which is redrawn when it moves. Returns a full reference.
 */
GtkAdjustment *wo_canvas_adjustment_new(GtkWidget *canvas);
void wo_adjustment_fit(GtkAdjustment *scroll, double content_height, double page_height,
                       double step);
/* Calls `handler(button, copy)` on a click, with a copy of the data that lives as long as the
 * button. */
void wo_button_connect_copy(GtkWidget *button, GCallback handler, const void *data, gsize size);
