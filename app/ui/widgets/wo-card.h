/* The compact cards that the Overview is made of. */
#pragma once

#include "ui/widgets/wo-widgets.h"

/* A card with a heading, or none if that is NULL. Append to it as to any vertical box. */
GtkBox *wo_card_new(const char *heading);
/* Two cards of equal width side by side; the second may be NULL. */
GtkWidget *wo_card_pair_new(GtkBox *first, GtkBox *second);

/* Text on the left and a figure on the right. `classes` go on the row. */
void wo_card_add_figure(GtkBox *card, const char *label, const char *figure, const char *classes);
/* A label, a bar and the bytes that it stands for. The row is not appended to anything. */
GtkWidget *wo_share_row_new(const char *label, gint64 bytes, gint64 total, WoRgb color);
/* One paragraph for each sentence; with a bullet if there are several. */
void wo_card_add_points(GtkBox *card, const GPtrArray *sentences);
