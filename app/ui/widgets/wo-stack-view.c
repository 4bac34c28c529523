#include "ui/widgets/wo-stack-view.h"

#include "explain/wo-code-account.h"
#include "explain/wo-function-name.h"

#include <glib/gi18n.h>

/* Deeper than this, further frames wait behind a fold however prominent they are. */
#define MAX_ROWS 300

typedef struct {
  const WoInspectedStack *stack;
  WoSourceFiles *sources;
  gsize first;
  gsize end;
} Fold;

static GtkWidget *make_frame_text(const WoFrameLine *line, WoSourceFiles *sources,
                                  gboolean is_prominent)
{
  g_autofree char *name = wo_shorten_function_name(line->function);
  g_autofree char *function =
      line->repeats > 1 ? g_strdup_printf("%s ×%u", name, line->repeats) : g_strdup(name);
  g_autofree char *code = wo_describe_code(sources, line->file, line->line);
  GtkWidget *text = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
  gtk_widget_set_hexpand(text, TRUE);
  gtk_widget_set_valign(text, GTK_ALIGN_CENTER);
  const char *classes = line->kind == WO_FRAME_USER ? "user-frame"
                        : is_prominent              ? NULL
                                                    : "caption";
  /* Namespaces come first, and tell least. */
  gtk_box_append(GTK_BOX(text), wo_line_new(function, classes, PANGO_ELLIPSIZE_START));
  if (*line->place != '\0')
    gtk_box_append(GTK_BOX(text),
                   wo_line_new(line->place, "caption dim-label", PANGO_ELLIPSIZE_START));
  if (code != NULL)
    gtk_box_append(GTK_BOX(text), wo_paragraph_new(code, "caption monospace"));
  if (line->fx != NULL)
    gtk_box_append(GTK_BOX(text), wo_paragraph_new(line->fx, "caption monospace"));

  g_autofree char *tooltip = g_strdup_printf("%.600s\n%.600s", line->function, line->place);
  g_autofree char *valid = g_utf8_make_valid(g_strchomp(tooltip), -1);
  gtk_widget_set_tooltip_text(text, valid);
  return text;
}

/* The Source page has something to show for the user's and libraries' lines even without the file.
 */
static gboolean has_source(const WoFrameLine *line, WoSourceFiles *sources)
{
  if (line->line <= 0)
    return FALSE;
  return line->kind <= WO_FRAME_LIBRARY ||
         wo_source_files_get(sources, line->file)->origin != WO_SOURCE_MISSING;
}

static GtkWidget *make_frame_row(const WoFrameLine *line, WoSourceFiles *sources,
                                 gboolean is_prominent)
{
  GtkWidget *row = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 4);
  gtk_widget_add_css_class(row, "frame-row");
  gtk_box_append(GTK_BOX(row), make_frame_text(line, sources, is_prominent));
  if (has_source(line, sources))
    gtk_box_append(GTK_BOX(row), wo_source_button_new(line->file, line->line));
  return row;
}

static GtkWidget *make_fold(Fold fold);

static void unfold(GtkWidget *button, const Fold *fold)
{
  GtkBox *box = GTK_BOX(gtk_widget_get_parent(button));
  GtkWidget *previous = button;
  gsize end = MIN(fold->end, fold->first + MAX_ROWS);
  for (gsize i = fold->first; i < end; i++) {
    GtkWidget *row = make_frame_row(&fold->stack->lines.data[i], fold->sources, FALSE);
    gtk_box_insert_child_after(box, row, previous);
    previous = row;
  }
  if (end < fold->end)
    gtk_box_insert_child_after(box, make_fold((Fold){fold->stack, fold->sources, end, fold->end}),
                               previous);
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

static GtkWidget *make_fold(Fold fold)
{
  g_autofree char *label = describe_fold(fold.stack, fold.first, fold.end);
  GtkWidget *content = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 4);
  gtk_box_append(GTK_BOX(content), g_object_new(GTK_TYPE_IMAGE, "icon-name", "pan-end-symbolic",
                                                "pixel-size", 12, NULL));
  gtk_box_append(GTK_BOX(content), wo_label_new(label, "caption"));
  GtkWidget *button = g_object_new(GTK_TYPE_BUTTON, "child", content, "name", "fold", NULL);
  gtk_widget_add_css_class(button, "flat");
  gtk_widget_add_css_class(button, "fold");
  wo_widget_set_accessible_name(button, label);

  wo_button_connect_copy(button, G_CALLBACK(unfold), &fold, sizeof fold);
  return button;
}

static gboolean shows_at_once(const WoInspectedStack *stack, gsize line)
{
  return line < MAX_ROWS && wo_inspected_stack_is_prominent(stack, line);
}

GtkWidget *wo_stack_view_new(const WoInspectedStack *stack, WoSourceFiles *sources)
{
  if (stack->note != NULL)
    return wo_paragraph_new(stack->note,
                            stack->is_preformatted ? "caption monospace" : "dim-label");

  GtkWidget *box = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
  gtk_widget_add_css_class(box, "card");
  gtk_widget_add_css_class(box, "stack-view");
  for (gsize first = 0, end = 1; first < stack->lines.len; first = end++) {
    if (shows_at_once(stack, first)) {
      gtk_box_append(GTK_BOX(box), make_frame_row(&stack->lines.data[first], sources, TRUE));
      continue;
    }
    while (end < stack->lines.len && !shows_at_once(stack, end))
      end++;
    gtk_box_append(GTK_BOX(box), make_fold((Fold){stack, sources, first, end}));
  }
  return box;
}
