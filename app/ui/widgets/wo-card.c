#include "ui/widgets/wo-card.h"

#include "base/wo-text.h"
#include "explain/wo-sentences.h"
#include "ui/widgets/wo-bar.h"

GtkBox *wo_card_new(const char *heading)
{
  GtkWidget *card = gtk_box_new(GTK_ORIENTATION_VERTICAL, 4);
  gtk_widget_add_css_class(card, "card");
  gtk_widget_add_css_class(card, "padded");
  if (heading != NULL)
    gtk_box_append(GTK_BOX(card), wo_paragraph_new(heading, "heading"));
  return GTK_BOX(card);
}

GtkWidget *wo_card_pair_new(GtkBox *first, GtkBox *second)
{
  GtkBox *pair = g_object_new(GTK_TYPE_BOX, "spacing", 10, "homogeneous", TRUE, NULL);
  gtk_box_append(pair, GTK_WIDGET(first));
  if (second != NULL)
    gtk_box_append(pair, GTK_WIDGET(second));
  return GTK_WIDGET(pair);
}

static GtkBox *labelled_row_new(const char *label)
{
  GtkWidget *name = wo_line_new(label, NULL, PANGO_ELLIPSIZE_END);
  gtk_widget_set_hexpand(name, TRUE);
  gtk_widget_set_tooltip_text(name, gtk_label_get_text(GTK_LABEL(name)));
  GtkBox *row = GTK_BOX(gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8));
  gtk_box_append(row, name);
  return row;
}

void wo_card_add_figure(GtkBox *card, const char *label, const char *figure, const char *classes)
{
  GtkBox *row = labelled_row_new(label);
  gtk_box_append(row, wo_label_new(figure, "numeric"));
  if (classes != NULL)
    gtk_widget_add_css_class(GTK_WIDGET(row), classes);
  gtk_box_append(card, GTK_WIDGET(row));
}

GtkWidget *wo_share_row_new(const char *label, gint64 bytes, gint64 total, WoRgb color)
{
  GtkBox *row = labelled_row_new(label);
  GtkWidget *size = wo_label_new(wo_format_bytes(bytes).text, "numeric");
  g_object_set(size, "xalign", 1.0F, "width-chars", 8, "tooltip-text",
               wo_format_share(bytes, total).text, NULL);
  gtk_box_append(row, wo_bar_new((double)bytes / (double)MAX(total, 1), color));
  gtk_box_append(row, size);
  return GTK_WIDGET(row);
}

void wo_card_add_points(GtkBox *card, const GPtrArray *sentences)
{
  for (guint i = 0; i < sentences->len; i++) {
    GtkBox *point = GTK_BOX(gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8));
    if (sentences->len > 1)
      gtk_box_append(point,
                     g_object_new(GTK_TYPE_LABEL, "label", "•", "valign", GTK_ALIGN_START, NULL));
    GtkWidget *text = wo_paragraph_new(sentences->pdata[i], NULL);
    gtk_widget_set_hexpand(text, TRUE);
    gtk_box_append(point, text);
    gtk_box_append(card, GTK_WIDGET(point));
  }
}
