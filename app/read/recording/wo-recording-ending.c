#include "read/recording/wo-recording-ending.h"

#include "base/wo-vector.h"

#include <string.h>

typedef struct {
  const char *next;
  const char *end;
} Fields;

/* Empty past the end, and where a damaged file lacks the terminator. */
static const char *take_field(Fields *self)
{
  const char *field = self->next;
  const char *terminator = memchr(field, '\0', (gsize)(self->end - field));
  self->next = terminator != NULL ? terminator + 1 : self->end;
  return terminator != NULL ? field : "";
}

static WoStringId add_text(WoSymbols *symbols, const char *text)
{
  return wo_symbols_add_string(symbols, text, strlen(text));
}

static WoStackId read_stack(Fields *fields, WoSymbolImport *import)
{
  WoSymbols *symbols = import->symbols;
  WoIndexVector frames = {0};
  for (const char *file = take_field(fields); *file != '\0'; file = take_field(fields)) {
    WoFrame frame = {.filename = add_text(symbols, file)};
    frame.name = add_text(symbols, take_field(fields));
    frame.line = g_ascii_strtoll(take_field(fields), NULL, 10);
    wo_symbol_import_place(import, &frame.filename, &frame.line);
    wo_vector_push(&frames, wo_symbols_add_frame(symbols, &frame));
  }
  WoStackId stack = frames.len > 0 ? wo_symbols_add_stack(symbols, frames.data, frames.len)
                                   : WO_STACK_NOT_CAPTURED;
  wo_vector_clear(&frames);
  return stack;
}

WoJobEnd wo_recording_read_job_end(const WcEnding *ending, WoSymbolImport *import)
{
  int code = (int)(ending->exit & WC_EXIT_CODE_MASK);
  WoJobEnd end = {
      .has_status = (ending->exit & WC_EXIT_STATUS) != 0,
      .status = ending->exit & WC_EXIT_STATUS ? code : 0,
      .signal = ending->exit & WC_EXIT_SIGNAL ? code : 0,
  };
  /* A job that went on to succeed has caught it after all. */
  if (ending->exception == WC_EXCEPTION_NONE || (end.has_status && end.status == 0))
    return end;

  Fields fields = {ending->text, ending->text + sizeof ending->text};
  end.has_exception = TRUE;
  end.type = add_text(import->symbols, take_field(&fields));
  end.message = add_text(import->symbols, take_field(&fields));
  end.stack = read_stack(&fields, import);
  end.is_untraced = ending->exception == WC_EXCEPTION_UNTRACED_OOM;
  end.is_oom = end.is_untraced || ending->exception == WC_EXCEPTION_TRACED_OOM;
  end.gpu = end.is_oom && ending->device < WC_CPU ? (int)ending->device : -1;
  return end;
}
