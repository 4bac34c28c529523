#include "ui/widgets/wo-widgets.h"

#include <glib/gi18n.h>
#include <string.h>

/* Pango lays out a whole label at once, which for a megabyte of text takes seconds. */
#define MAX_LABEL_BYTES 8192

char *wo_widget_limit_text(const char *text)
{
  return g_utf8_make_valid(text, (gssize)strnlen(text, MAX_LABEL_BYTES));
}

GtkWidget *wo_label_new(const char *text, const char *classes)
{
  g_autofree char *valid = wo_widget_limit_text(text);
  GtkWidget *label = gtk_label_new(valid);
  gtk_label_set_xalign(GTK_LABEL(label), 0);
  g_auto(GStrv) names = g_strsplit(classes != NULL ? classes : "", " ", -1);
  for (gsize i = 0; names[i] != NULL; i++)
    gtk_widget_add_css_class(label, names[i]);
  return label;
}

static gboolean show_cut_text(GtkLabel *label, int x, int y, gboolean by_key, GtkTooltip *tooltip)
{
  gtk_tooltip_set_text(tooltip, gtk_label_get_text(label));
  return pango_layout_is_ellipsized(gtk_label_get_layout(label));
}

GtkWidget *wo_line_new(const char *text, const char *classes, PangoEllipsizeMode cut)
{
  GtkWidget *label = wo_label_new(text, classes);
  gtk_label_set_ellipsize(GTK_LABEL(label), cut);
  gtk_widget_set_has_tooltip(label, TRUE);
  g_signal_connect(label, "query-tooltip", G_CALLBACK(show_cut_text), NULL);
  return label;
}

GtkWidget *wo_paragraph_new(const char *text, const char *classes)
{
  GtkWidget *label = wo_label_new(text, classes);
  g_object_set(label, "wrap", TRUE, "wrap-mode", PANGO_WRAP_WORD_CHAR, "selectable", TRUE, NULL);
  /* A hyphen added at a line's end would read as part of a path or a setting. */
  PangoAttrList *attributes = pango_attr_list_new();
  pango_attr_list_insert(attributes, pango_attr_insert_hyphens_new(FALSE));
  gtk_label_set_attributes(GTK_LABEL(label), attributes);
  pango_attr_list_unref(attributes);
  /* A selectable label selects all its text when Tab passes through it. */
  gtk_widget_set_focusable(label, FALSE);
  return label;
}

void wo_widget_set_accessible_name(GtkWidget *widget, const char *name)
{
  gtk_accessible_update_property(GTK_ACCESSIBLE(widget), GTK_ACCESSIBLE_PROPERTY_LABEL, name, -1);
}

GtkWidget *wo_icon_button_new(const char *icon, const char *name)
{
  GtkWidget *button = gtk_button_new_from_icon_name(icon);
  gtk_widget_add_css_class(button, "flat");
  gtk_widget_set_valign(button, GTK_ALIGN_CENTER);
  gtk_widget_set_tooltip_text(button, name);
  wo_widget_set_accessible_name(button, name);
  return button;
}

GtkWidget *wo_plain_row_new(const char *title, const char *subtitle)
{
  GtkWidget *row = adw_action_row_new();
  adw_preferences_row_set_use_markup(ADW_PREFERENCES_ROW(row), FALSE);
  adw_preferences_row_set_title(ADW_PREFERENCES_ROW(row), title);
  if (subtitle != NULL)
    adw_action_row_set_subtitle(ADW_ACTION_ROW(row), subtitle);
  return row;
}

void wo_box_remove_all(GtkBox *box)
{
  GtkWidget *child;
  while ((child = gtk_widget_get_first_child(GTK_WIDGET(box))) != NULL)
    gtk_box_remove(box, child);
}

void wo_spin_button_set_range(GtkSpinButton *button, guint64 first, guint64 last)
{
  g_autofree char *digits = g_strdup_printf("%" G_GUINT64_FORMAT, last);
  gtk_spin_button_set_range(button, (double)first, (double)last);
  gtk_editable_set_width_chars(GTK_EDITABLE(button), MAX((int)strlen(digits), 3));
}

/* GTK has no call for it. */
void wo_column_view_align_last_heading_right(GtkColumnView *view)
{
  GtkWidget *header = gtk_widget_get_first_child(GTK_WIDGET(view));
  GtkWidget *button = !GTK_IS_LIST_VIEW(header) ? gtk_widget_get_last_child(header) : NULL;
  GtkWidget *content = button != NULL ? gtk_widget_get_first_child(button) : NULL;
  if (content != NULL)
    gtk_widget_set_halign(content, GTK_ALIGN_END);
}

void wo_list_box_remove_all(GtkListBox *list)
{
  GtkListBoxRow *row;
  while ((row = gtk_list_box_get_row_at_index(list, 0)) != NULL)
    gtk_list_box_remove(list, GTK_WIDGET(row));
}

void wo_widget_toast(GtkWidget *widget, const char *message)
{
  GtkWidget *overlay = gtk_widget_get_ancestor(widget, ADW_TYPE_TOAST_OVERLAY);
  if (overlay == NULL)
    return;
  /* A toast's title is markup. */
  g_autofree char *escaped = g_markup_escape_text(message, -1);
  adw_toast_overlay_add_toast(ADW_TOAST_OVERLAY(overlay), adw_toast_new(escaped));
}

void wo_widget_copy_image(GtkWidget *widget, cairo_surface_t *surface)
{
  g_autoptr(GdkPixbuf) pixels =
      gdk_pixbuf_get_from_surface(surface, 0, 0, cairo_image_surface_get_width(surface),
                                  cairo_image_surface_get_height(surface));
  g_autoptr(GdkTexture) texture = gdk_texture_new_for_pixbuf(pixels);
  gdk_clipboard_set_texture(gtk_widget_get_clipboard(widget), texture);
  wo_widget_toast(widget, _("Image copied"));
}

void wo_widget_show_source(GtkWidget *widget, const char *path, gint64 line)
{
  gtk_widget_activate_action(widget, "view.show-source", "(sx)", path, line);
}

GtkWidget *wo_source_button_new(const char *path, gint64 line)
{
  GtkWidget *button = wo_icon_button_new("text-x-generic-symbolic", _("Show Source Line"));
  gtk_widget_set_name(button, "source-button");
  gtk_actionable_set_action_target(GTK_ACTIONABLE(button), "(sx)", path, line);
  gtk_actionable_set_action_name(GTK_ACTIONABLE(button), "view.show-source");
  return button;
}

void wo_widget_init_pen(GtkWidget *widget, WoPen *pen, cairo_t *cr, const WoTheme *theme)
{
  const PangoFontDescription *font =
      pango_context_get_font_description(gtk_widget_get_pango_context(widget));
  wo_pen_init(pen, cr, theme, pango_font_description_get_family(font));
}

void wo_widget_begin_drawing(GtkWidget *widget, WoPen *pen, cairo_t *cr, const WoTheme *theme)
{
  wo_widget_init_pen(widget, pen, cr, theme);
  wo_pen_color(pen, theme->background, 1);
  cairo_paint(cr);
}

/* By opacity, since this can happen in the middle of a layout. */
static void update_scrollbar(GtkWidget *scrollbar)
{
  GtkAdjustment *scroll = gtk_scrollbar_get_adjustment(GTK_SCROLLBAR(scrollbar));
  gboolean has_more = gtk_adjustment_get_upper(scroll) > gtk_adjustment_get_page_size(scroll);
  gtk_widget_set_opacity(scrollbar, has_more ? 1 : 0);
  gtk_widget_set_can_target(scrollbar, has_more);
}

GtkWidget *wo_scrolling_canvas_new(GtkWidget *canvas, GtkAdjustment *scroll)
{
  GtkWidget *scrollbar = gtk_scrollbar_new(GTK_ORIENTATION_VERTICAL, scroll);
  gtk_widget_set_halign(scrollbar, GTK_ALIGN_END);
  gtk_widget_add_css_class(scrollbar, "canvas-scrollbar");
  g_signal_connect_object(scroll, "changed", G_CALLBACK(update_scrollbar), scrollbar,
                          G_CONNECT_SWAPPED);
  update_scrollbar(scrollbar);

  GtkWidget *overlay = gtk_overlay_new();
  gtk_overlay_set_child(GTK_OVERLAY(overlay), canvas);
  gtk_overlay_add_overlay(GTK_OVERLAY(overlay), scrollbar);
  return overlay;
}

void wo_window_close_on_escape(GtkWindow *window)
{
  GtkEventController *shortcuts = gtk_shortcut_controller_new();
  gtk_shortcut_controller_add_shortcut(GTK_SHORTCUT_CONTROLLER(shortcuts),
                                       gtk_shortcut_new(gtk_keyval_trigger_new(GDK_KEY_Escape, 0),
                                                        gtk_named_action_new("window.close")));
  gtk_widget_add_controller(GTK_WIDGET(window), shortcuts);
}

GtkWidget *wo_scrolling_column_new(GtkBox *column)
{
  gtk_widget_add_css_class(GTK_WIDGET(column), "document");
  GtkWidget *clamp = g_object_new(ADW_TYPE_CLAMP, "child", column, "maximum-size", 900,
                                  "tightening-threshold", 800, NULL);
  return g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", clamp, "hscrollbar-policy",
                      GTK_POLICY_NEVER, "vexpand", TRUE, NULL);
}

GtkAdjustment *wo_canvas_adjustment_new(GtkWidget *canvas)
{
  GtkAdjustment *scroll = g_object_ref_sink(gtk_adjustment_new(0, 0, 0, 0, 0, 0));
  g_signal_connect_object(scroll, "value-changed", G_CALLBACK(gtk_widget_queue_draw), canvas,
                          G_CONNECT_SWAPPED);
  return scroll;
}

void wo_adjustment_fit(GtkAdjustment *scroll, double content_height, double page_height,
                       double step)
{
  double upper = MAX(content_height, page_height);
  double value = MIN(gtk_adjustment_get_value(scroll), upper - page_height);
  gtk_adjustment_configure(scroll, value, 0, upper, step, page_height * 0.9, page_height);
}

static void free_copy(gpointer copy, GClosure *closure)
{
  g_free(copy);
}

void wo_button_connect_copy(GtkWidget *button, GCallback handler, const void *data, gsize size)
{
  g_signal_connect_data(button, "clicked", handler, g_memdup2(data, size), free_copy, 0);
}
