#include "explain/wo-job-end.h"

#include "infer/wo-frames.h"

#include <glib/gi18n.h>
#include <signal.h>
#include <string.h>

#define MAX_MESSAGE_CHARACTERS 200

static const WoFrame *find_line(const WoSymbols *symbols, WoStackId id)
{
  WoStack stack = wo_symbols_stack(symbols, id);
  for (guint32 i = 0; i < stack.depth; i++) {
    const WoFrame *frame = wo_symbols_frame(symbols, stack.frames[i]);
    if (wo_frame_classify(wo_symbols_text(symbols, frame->filename),
                          wo_symbols_text(symbols, frame->name), NULL) == WO_FRAME_USER)
      return frame;
  }
  return stack.depth > 0 ? wo_symbols_frame(symbols, stack.frames[0]) : NULL;
}

/* PyTorch follows its first line with paragraphs of general advice. */
static void append_first_line(GString *text, const char *message)
{
  g_autofree char *line = g_utf8_make_valid(message, -1);
  g_strchug(line);
  line[strcspn(line, "\n")] = '\0';
  if (*line == '\0')
    return;
  g_autofree char *start =
      g_utf8_substring(line, 0, MIN(g_utf8_strlen(line, -1), MAX_MESSAGE_CHARACTERS));
  g_string_append_printf(text, _(": “%s%s”"), start, strlen(start) < strlen(line) ? "…" : "");
}

char *wo_job_end_describe_exception(const WoSnapshot *snapshot)
{
  const WoSymbols *symbols = &snapshot->symbols;
  const WoJobEnd *end = &snapshot->recording.job_end;
  g_autoptr(GString) text = g_string_new(wo_symbols_text(symbols, end->type));
  const WoFrame *frame = find_line(symbols, end->stack);
  if (frame != NULL) {
    const char *file = wo_text_basename(wo_symbols_text(symbols, frame->filename));
    g_autofree char *line = wo_text_name_line(file, frame->line, NULL);
    g_string_printf(text, _("%s at %s"), wo_symbols_text(symbols, end->type), line);
  }
  append_first_line(text, wo_symbols_text(symbols, end->message));
  return wo_text_printable(text->str);
}

WoLabel wo_signal_label(int number)
{
  static const char *const names[] = {
      [SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",   [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL",
      [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",   [SIGKILL] = "SIGKILL",
      [SIGSEGV] = "SIGSEGV", [SIGPIPE] = "SIGPIPE", [SIGTERM] = "SIGTERM",
  };
  WoLabel label = wo_format_count(number);
  if (number > 0 && number < (int)G_N_ELEMENTS(names) && names[number] != NULL)
    g_strlcpy(label.text, names[number], sizeof label.text);
  return label;
}
