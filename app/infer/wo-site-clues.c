#include "infer/wo-site-clues.h"

#include <string.h>

/* Reads: File "model.py", line 31, in forward */
static gboolean parse_traceback_line(const char *text, GStringChunk *texts, WoCodeLine *place)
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
  g_autofree char *path = g_strndup(file, (gsize)(file_end - file));
  place->file = g_string_chunk_insert_const(texts, path);
  place->function = g_string_chunk_insert_const(
      texts, g_str_has_prefix(rest, closing) ? rest + strlen(closing) : "");
  return TRUE;
}

void wo_traceback_parse(const char *traceback, GStringChunk *texts, WoCodeLineVector *lines)
{
  g_auto(GStrv) rows = g_strsplit(traceback, "\n", -1);
  for (guint i = g_strv_length(rows); i-- > 0;) {
    WoCodeLine line;
    if (parse_traceback_line(rows[i], texts, &line))
      wo_vector_push(lines, line);
  }
}

static WoFrameRank rank_torch_frame(const char *filename, const char *name)
{
  if (wo_frame_is_from(filename, "torch/autograd/") &&
      g_strv_contains((const char *[]){"_engine_run_backward", "backward", "grad", NULL}, name))
    return WO_FRAME_RANK_BACKWARD_CALL;
  if (wo_frame_is_from(filename, "torch/nn/modules/transformer.py"))
    return WO_FRAME_RANK_TORCH_MODEL;
  gboolean is_optimizer = wo_frame_is_from(filename, "torch/optim/") &&
                          !wo_frame_is_from(filename, "torch/optim/optimizer.py") &&
                          !wo_frame_is_from(filename, "torch/optim/lr_scheduler.py");
  return is_optimizer || wo_frame_is_from(filename, "torch/distributed/fsdp/")
             ? WO_FRAME_RANK_TORCH_PART
             : WO_FRAME_RANK_NONE;
}

WoFrameRank wo_frame_rank(const char *filename, const char *name, WoFrameKind kind,
                          const WoFrameRules *rules)
{
  if (kind != WO_FRAME_LIBRARY)
    return kind == WO_FRAME_USER ? WO_FRAME_RANK_USER : WO_FRAME_RANK_NONE;
  if (wo_frame_is_set_aside(filename, rules))
    return WO_FRAME_RANK_NONE;
  if (wo_frame_is_torch(filename))
    return rank_torch_frame(filename, name);
  return wo_frame_is_in_package(filename) && !wo_frame_runs_cells(filename) ? WO_FRAME_RANK_PACKAGE
                                                                            : WO_FRAME_RANK_NONE;
}

gboolean wo_frame_enters_compiled(const char *filename, const char *name)
{
  return (g_str_equal(name, "compile_wrapper") || g_str_equal(name, "_fn")) &&
         wo_frame_is_from(filename, "torch/_dynamo/eval_frame.py");
}

/* In C++ it is "at::_ops::add_Tensor::call(...)", with the overload behind the name. */
char *wo_operator_name(const char *function)
{
  const char *const prefix = "at::_ops::";
  if (g_str_has_prefix(function, "aten::"))
    return g_strdup(function);
  const char *end = g_str_has_prefix(function, prefix) ? strstr(function, "::call(") : NULL;
  if (end == NULL || end < function + strlen(prefix))
    return NULL;
  const char *start = function + strlen(prefix);
  const char *stop = start;
  while (stop < end && !(stop[0] == '_' && g_ascii_isupper(stop[1])))
    stop++;
  return g_strdup_printf("aten::%.*s", (int)(stop - start), start);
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

const WoRange *wo_range_cursor_find(WoRangeCursor *self, guint32 event)
{
  const WoRange *ranges = self->device->ranges.data;
  while (self->next < self->device->ranges.len && ranges[self->next].start <= event)
    wo_vector_push(&self->open, (guint32)self->next++);
  while (self->open.len > 0 && ranges[*wo_vector_last(&self->open)].end <= event)
    self->open.len--;
  return self->open.len > 0 ? &ranges[*wo_vector_last(&self->open)] : NULL;
}

void wo_range_cursor_clear(WoRangeCursor *self)
{
  wo_vector_clear(&self->open);
}
