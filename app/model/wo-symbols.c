#include "model/wo-symbols.h"

#include <string.h>

void wo_symbols_init(WoSymbols *self)
{
  *self = (WoSymbols){0};
  wo_symbols_add_string(self, "", 0);
  wo_symbols_add_context(self, &(WoContext){0});

  /* One byte is no whole frame: a stack of depth 0 that differs from the empty one. */
  wo_interner_add(&self->stacks, "?", 1);
  wo_symbols_add_stack(self, NULL, 0);
}

void wo_symbols_clear(WoSymbols *self)
{
  wo_interner_clear(&self->strings);
  wo_vector_clear(&self->texts);
  wo_interner_clear(&self->repaired_texts);
  wo_interner_clear(&self->frames);
  wo_interner_clear(&self->stacks);
  wo_interner_clear(&self->contexts);
  wo_vector_clear(&self->source_lines);
  wo_address_table_clear(&self->source_places);
}

gsize wo_symbols_footprint(const WoSymbols *self)
{
  return wo_interner_footprint(&self->strings) + wo_vector_footprint(&self->texts) +
         wo_interner_footprint(&self->repaired_texts) + wo_interner_footprint(&self->frames) +
         wo_interner_footprint(&self->stacks) + wo_interner_footprint(&self->contexts) +
         4 * wo_vector_footprint(&self->source_lines);
}

static const char *as_valid_text(WoSymbols *self, const char *bytes, gsize size)
{
  if (g_utf8_validate_len(bytes, size, NULL))
    return bytes;
  g_autofree char *repaired = g_utf8_make_valid(bytes, (gssize)size);
  guint32 id = wo_interner_add(&self->repaired_texts, repaired, strlen(repaired));
  return wo_interner_get(&self->repaired_texts, id);
}

WoStringId wo_symbols_add_string(WoSymbols *self, const void *bytes, gsize size)
{
  WoStringId id = wo_interner_add(&self->strings, bytes, size);
  if (G_UNLIKELY(id == self->texts.len))
    wo_vector_push(&self->texts, as_valid_text(self, wo_interner_get(&self->strings, id), size));
  return id;
}

WoFrameId wo_symbols_add_frame(WoSymbols *self, const WoFrame *frame)
{
  return wo_interner_add(&self->frames, frame, sizeof *frame);
}

WoStackId wo_symbols_add_stack(WoSymbols *self, const WoFrameId *frames, gsize depth)
{
  return wo_interner_add(&self->stacks, frames, depth * sizeof *frames);
}

WoContextId wo_symbols_add_context(WoSymbols *self, const WoContext *context)
{
  return wo_interner_add(&self->contexts, context, sizeof *context);
}

void wo_symbols_add_source_line(WoSymbols *self, WoSourceLine line)
{
  guint64 place = (guint64)line.file << 32 | line.line;
  if (wo_address_table_get(&self->source_places, place) != WO_NONE)
    return;
  wo_address_table_put(&self->source_places, place, (guint32)self->source_lines.len);
  wo_vector_push(&self->source_lines, line);
}

const char *wo_symbols_source_line(const WoSymbols *self, const char *file, gint64 line)
{
  if (self->source_lines.len == 0 || file == NULL || line <= 0 || line > G_MAXUINT32)
    return NULL;
  guint64 place = (guint64)wo_interner_find(&self->strings, file, strlen(file)) << 32 | line;
  guint32 index = wo_address_table_get(&self->source_places, place);
  return index != WO_NONE ? wo_symbols_text(self, self->source_lines.data[index].text) : NULL;
}
