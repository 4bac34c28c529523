#include "explain/wo-inspection-private.h"

#include <glib/gi18n.h>

static void clear_stack(WoInspectedStack *stack)
{
  for (gsize i = 0; i < stack->lines.len; i++) {
    g_free(stack->lines.data[i].function);
    g_free(stack->lines.data[i].place);
    g_free(stack->lines.data[i].fx);
  }
  wo_vector_clear(&stack->lines);
  g_free(stack->note);
}

void wo_inspection_free(WoInspection *self)
{
  for (gsize i = 0; i < self->facts.len; i++)
    g_free(self->facts.data[i].value);
  for (gsize i = 0; i < self->stacks.len; i++)
    clear_stack(&self->stacks.data[i]);
  wo_vector_clear(&self->facts);
  wo_vector_clear(&self->stacks);
  g_free(self->title);
  g_free(self->subtitle);
  g_free(self);
}

void wo_inspection_add_fact(WoInspection *self, const char *label, char *value)
{
  wo_vector_push(&self->facts, (WoFact){label, value});
}

static char *printable_lines(const char *text)
{
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  for (gsize i = 0; lines[i] != NULL; i++) {
    g_autofree char *raw = lines[i];
    lines[i] = wo_text_printable(g_strchomp(raw));
  }
  return g_strchomp(g_strjoinv("\n", lines));
}

static char *describe_fx(const WoSymbols *symbols, const WoFrame *frame)
{
  const char *labels[] = {_("FX node"), _("Operation"), _("Target"), _("Original trace")};
  const WoStringId values[] = {frame->fx_name, frame->fx_op, frame->fx_target, frame->fx_trace};
  g_autoptr(GString) text = g_string_new(NULL);
  for (gsize i = 0; i < G_N_ELEMENTS(values); i++) {
    if (values[i] != 0)
      g_string_append_printf(text, "%s: %s\n", labels[i], wo_symbols_text(symbols, values[i]));
  }
  return text->len > 0 ? printable_lines(text->str) : NULL;
}

static WoFrameLine make_line(const WoSites *sites, WoFrameId id)
{
  const WoSymbols *symbols = sites->device->symbols;
  const WoFrame *frame = wo_symbols_frame(symbols, id);
  const char *file = wo_symbols_text(symbols, frame->filename);
  const char *function = wo_symbols_text(symbols, frame->name);
  g_autofree char *place = frame->line > 0
                               ? g_strdup_printf("%s:%" G_GINT64_FORMAT, file, frame->line)
                               : g_strdup(g_str_equal(file, "??") ? "" : file);
  return (WoFrameLine){
      .function = wo_text_printable(*function != '\0' ? function : "??"),
      .place = wo_text_printable(place),
      .file = file,
      .line = frame->line,
      .kind = sites->frame_kinds[id],
      .repeats = 1,
      .fx = describe_fx(symbols, frame),
  };
}

static const char *usual_reason(const WoDevice *device, WoStackId stack)
{
  if (!device->has_stacks)
    return _("This snapshot has no stacks. Record with context=\"all\" and stacks=\"python\" to "
             "get them.");
  if (stack == WO_STACK_NOT_CAPTURED)
    return _("PyTorch did not capture a stack here.");
  return _("No Python code was running in this thread. That is usual in the backward pass, which "
           "runs in a C++ thread. Record with stacks=\"all\" to see which autograd node it was.");
}

void wo_inspection_add_stack(WoInspection *self, const WoSites *sites, const char *title,
                             WoStackId stack, const char *why_empty)
{
  WoStack frames = wo_symbols_stack(sites->device->symbols, stack);
  WoInspectedStack inspected = {title};
  for (guint32 i = 0; i < frames.depth; i++) {
    if (i > 0 && frames.frames[i] == frames.frames[i - 1])
      wo_vector_last(&inspected.lines)->repeats++;
    else
      wo_vector_push(&inspected.lines, make_line(sites, frames.frames[i]));
  }
  if (frames.depth == 0)
    inspected.note = g_strdup(why_empty != NULL ? why_empty : usual_reason(sites->device, stack));
  wo_vector_push(&self->stacks, inspected);
}

void wo_inspection_add_preformatted(WoInspection *self, const char *title, const char *text)
{
  WoInspectedStack inspected = {title, .note = printable_lines(text), .is_preformatted = TRUE};
  wo_vector_push(&self->stacks, inspected);
}

static gboolean is_autograd_node(const WoFrameLine *line)
{
  return line->kind == WO_FRAME_NATIVE && g_strrstr(line->function, "::apply(") != NULL;
}

gboolean wo_inspected_stack_is_prominent(const WoInspectedStack *self, gsize line)
{
  const WoFrameLine *candidate = &self->lines.data[line];
  if (candidate->kind == WO_FRAME_USER || candidate->fx != NULL || is_autograd_node(candidate))
    return TRUE;
  for (gsize i = 0; i < self->lines.len; i++) {
    if (self->lines.data[i].kind < candidate->kind || is_autograd_node(&self->lines.data[i]))
      return FALSE;
  }
  return TRUE;
}

static void append_stack(GString *text, const WoInspectedStack *stack)
{
  g_string_append_printf(text, "\n%s\n", stack->title);
  if (stack->note != NULL)
    g_string_append_printf(text, "%s\n", stack->note);
  for (gsize i = 0; i < stack->lines.len; i++) {
    const WoFrameLine *line = &stack->lines.data[i];
    g_string_append_printf(text, "  %s%s%s", line->place, *line->place != '\0' ? " " : "",
                           line->function);
    if (line->repeats > 1)
      g_string_append_printf(text, " ×%u", line->repeats);
    g_string_append_c(text, '\n');
    if (line->fx != NULL)
      g_string_append_printf(text, "%s\n", line->fx);
  }
}

char *wo_inspection_to_text(const WoInspection *self)
{
  GString *text = g_string_new(NULL);
  g_string_append_printf(text, "%s\n%s\n", self->title, self->subtitle);
  for (gsize i = 0; i < self->facts.len; i++)
    g_string_append_printf(text, "%s: %s\n", self->facts.data[i].label, self->facts.data[i].value);
  for (gsize i = 0; i < self->stacks.len; i++)
    append_stack(text, &self->stacks.data[i]);
  return g_string_free(text, FALSE);
}
