#include "ui/widgets/wo-stack-view.h"

#include "ui/widgets/wo-source-window.h"

#include <glib/gi18n.h>

/* Deeper than this, further frames wait behind a fold however prominent they are. */
#define MAX_ROWS 300

typedef struct {
  const WoInspectedStack *stack;
  gsize first;
  gsize end;
} Fold;

static GtkWidget *make_frame_text(const WoFrameLine *line, gboolean is_prominent)
{
  g_autofree char *function = line->repeats > 1
                                  ? g_strdup_printf("%s ×%u", line->function, line->repeats)
                                  : g_strdup(line->function);
  GtkWidget *text = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
  gtk_widget_set_hexpand(text, TRUE);
  gtk_widget_set_valign(text, GTK_ALIGN_CENTER);
  const char *classes = line->kind == WO_FRAME_USER ? "user-frame"
                        : is_prominent              ? NULL
                                                    : "caption";
  gtk_box_append(GTK_BOX(text), wo_line_new(function, classes, PANGO_ELLIPSIZE_MIDDLE));
  if (*line->place != '\0')
    gtk_box_append(GTK_BOX(text),
                   wo_line_new(line->place, "caption dim-label", PANGO_ELLIPSIZE_START));
  if (line->source != NULL)
    gtk_box_append(GTK_BOX(text), wo_paragraph_new(line->source, "caption monospace"));
  if (line->fx != NULL)
    gtk_box_append(GTK_BOX(text), wo_paragraph_new(line->fx, "caption monospace"));

  g_autofree char *tooltip = g_strdup_printf("%.600s\n%.600s", line->function, line->place);
  g_autofree char *valid = g_utf8_make_valid(g_strchomp(tooltip), -1);
  gtk_widget_set_tooltip_text(text, valid);
  return text;
}

static GtkWidget *make_frame_row(const WoInspectedStack *stack, gsize index, gboolean is_prominent)
{
  const WoFrameLine *line = &stack->lines.data[index];
  GtkWidget *row = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 4);
  gtk_widget_add_css_class(row, "frame-row");
  gtk_box_append(GTK_BOX(row), make_frame_text(line, is_prominent));
  GtkWidget *button = wo_source_button_new(stack->symbols, line->file, line->line);
  if (button != NULL)
    gtk_box_append(GTK_BOX(row), button);
  return row;
}

static GtkWidget *make_fold(const WoInspectedStack *stack, gsize first, gsize end);

static void unfold(GtkWidget *button, const Fold *fold)
{
  GtkBox *box = GTK_BOX(gtk_widget_get_parent(button));
  GtkWidget *previous = button;
  gsize end = MIN(fold->end, fold->first + MAX_ROWS);
  for (gsize i = fold->first; i < end; i++) {
    GtkWidget *row = make_frame_row(fold->stack, i, FALSE);
    gtk_box_insert_child_after(box, row, previous);
    previous = row;
  }
  if (end < fold->end)
    gtk_box_insert_child_after(box, make_fold(fold->stack, end, fold->end), previous);
  gtk_widget_hide(button);
}

static char *describe_fold(const WoInspectedStack *stack, gsize first, gsize end)
{
  gulong count = 0;
  gulong n_native = 0;
  for (gsize i = first; i < end; i++) {
    count += stack->lines.data[i].repeats;
    n_native += stack->lines.data[i].kind >= WO_FRAME_NATIVE ? stack->lines.data[i].repeats : 0;
  }
  if (n_native == count)
    return g_strdup_printf(ngettext("%lu C++ frame", "%lu C++ frames", count), count);
  return g_strdup_printf(ngettext("%lu library frame", "%lu library frames", count), count);
}

static GtkWidget *make_fold(const WoInspectedStack *stack, gsize first, gsize end)
{
  g_autofree char *label = describe_fold(stack, first, end);
  GtkWidget *content = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 4);
  gtk_box_append(GTK_BOX(content), g_object_new(GTK_TYPE_IMAGE, "icon-name", "pan-end-symbolic",
                                                "pixel-size", 12, NULL));
  gtk_box_append(GTK_BOX(content), wo_label_new(label, "caption"));
  GtkWidget *button = g_object_new(GTK_TYPE_BUTTON, "child", content, "name", "fold", NULL);
  gtk_widget_add_css_class(button, "flat");
  gtk_widget_add_css_class(button, "fold");
  wo_widget_set_accessible_name(button, label);

  wo_button_connect_copy(button, G_CALLBACK(unfold), &(Fold){stack, first, end}, sizeof(Fold));
  return button;
}

static gboolean shows_at_once(const WoInspectedStack *stack, gsize line)
{
  return line < MAX_ROWS && wo_inspected_stack_is_prominent(stack, line);
}

GtkWidget *wo_stack_view_new(const WoInspectedStack *stack)
{
  if (stack->note != NULL)
    return wo_paragraph_new(stack->note,
                            stack->is_preformatted ? "caption monospace" : "dim-label");

  GtkWidget *box = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
  gtk_widget_add_css_class(box, "card");
  gtk_widget_add_css_class(box, "stack-view");
  for (gsize first = 0, end = 1; first < stack->lines.len; first = end++) {
    if (shows_at_once(stack, first)) {
      gtk_box_append(GTK_BOX(box), make_frame_row(stack, first, TRUE));
      continue;
    }
    while (end < stack->lines.len && !shows_at_once(stack, end))
      end++;
    gtk_box_append(GTK_BOX(box), make_fold(stack, first, end));
  }
  return box;
}
