#include "infer/wo-site-clues.h"

#include <string.h>

void wo_forward_line_clear(WoForwardLine *self)
{
  g_clear_pointer(&self->file, g_free);
  g_clear_pointer(&self->function, g_free);
}

/* Reads: File "model.py", line 31, in forward */
static gboolean parse_traceback_line(const char *text, WoForwardLine *place)
{
  const char *const opening = "File \"";
  const char *const middle = "\", line ";
  const char *const closing = ", in ";

  text += strspn(text, " ");
  const char *file_end = strstr(text, middle);
  if (!g_str_has_prefix(text, opening) || file_end == NULL || file_end < text + strlen(opening))
    return FALSE;

  const char *file = text + strlen(opening);
  char *rest = NULL;
  gint64 line = g_ascii_strtoll(file_end + strlen(middle), &rest, 10);
  place->line = MAX(line, 0);
  place->file = g_strndup(file, (gsize)(file_end - file));
  place->function = g_strdup(g_str_has_prefix(rest, closing) ? rest + strlen(closing) : "");
  return TRUE;
}

gboolean wo_forward_line_find(WoForwardLine *self, const char *traceback, const WoFrameRules *rules)
{
  g_auto(GStrv) lines = g_strsplit(traceback, "\n", -1);
  for (guint i = g_strv_length(lines); i-- > 0;) {
    if (!parse_traceback_line(lines[i], self))
      continue;
    if (wo_frame_classify(self->file, self->function, rules) == WO_FRAME_USER)
      return TRUE;
    wo_forward_line_clear(self);
  }
  return FALSE;
}

static gboolean is_identifier_character(char character)
{
  return g_ascii_isalnum(character) || character == '_';
}

char *wo_autograd_node_name(const char *function)
{
  const char *const in_profile = "autograd::engine::evaluate_function: ";
  if (g_str_has_prefix(function, in_profile))
    return g_strdup(function + strlen(in_profile));

  const char *end = strstr(function, "::apply");
  if (end == NULL || is_identifier_character(end[strlen("::apply")]))
    return NULL;

  /* An extension's node is CppNode<Name>. */
  while (end > function && (end[-1] == '>' || end[-1] == ' '))
    end--;
  const char *start = end;
  while (start > function && is_identifier_character(start[-1]))
    start--;

  g_autofree char *name = g_strndup(start, (gsize)(end - start));
  gboolean is_node =
      g_str_has_prefix(function, "torch::autograd::") || strstr(name, "Backward") != NULL;
  /* A node that is written in Python is better named by its Python frames. */
  if (!is_node || *name == '\0' || g_str_equal(name, "PyNode"))
    return NULL;
  return g_steal_pointer(&name);
}

char *wo_annotation_stem(const char *name)
{
  gsize length = strlen(name);
  gsize stem = length;
  while (stem > 0 && g_ascii_isdigit(name[stem - 1]))
    stem--;
  if (stem == length || stem < 2 || strchr("#_ -:=", name[stem - 1]) == NULL)
    return g_strdup(name);
  return g_strndup(name, stem - 1);
}
