#include "read/recording/wo-recording-symbols.h"

#include "base/wo-text.h"

#include <string.h>

#define SETTING_PREFIX "allocator."
#define MAX_TIME_US ((guint64)1 << 60)

void wo_symbol_import_clear(WoSymbolImport *self)
{
  wo_vector_clear(&self->strings);
  wo_vector_clear(&self->frames);
  wo_vector_clear(&self->stacks);
  wo_address_table_clear(&self->contexts);
  wo_address_table_clear(&self->cells);
}

static inline guint32 recall(const WoIndexVector *known, guint32 number)
{
  return number < known->len ? known->data[number] : 0;
}

static guint32 remember(WoIndexVector *known, guint32 number, guint32 id)
{
  while (known->len <= number)
    wo_vector_push(known, 0);
  known->data[number] = id + 1;
  return id;
}

WoStringId wo_symbol_import_string(WoSymbolImport *self, guint32 number)
{
  if (recall(&self->strings, number) != 0)
    return self->strings.data[number] - 1;
  guint32 size = 0;
  const void *bytes = wo_recording_get_symbol(self->recording, WC_SYMBOL_STRING, number, &size);
  if (bytes == NULL)
    return 0;
  return remember(&self->strings, number, wo_symbols_add_string(self->symbols, bytes, size));
}

static const WcCell *find_cell(const WoSymbolImport *self, guint32 number)
{
  guint32 size = 0;
  const WcCell *cell = wo_recording_get_symbol(self->recording, WC_SYMBOL_CELL, number, &size);
  return cell != NULL && size >= sizeof *cell && cell->number > 0 ? cell : NULL;
}

void wo_symbol_import_cells(WoSymbolImport *self, gint64 start_us, WoSnapshot *snapshot)
{
  for (guint32 i = 1; i <= self->recording->symbols.of_kind[WC_SYMBOL_CELL].len; i++) {
    const WcCell *cell = find_cell(self, i);
    WoStringId file = cell != NULL ? wo_symbol_import_string(self, cell->file) : 0;
    if (file == 0)
      continue;
    wo_address_table_put(&self->cells, file, i);
    gint64 time_us = start_us + (gint64)MIN(cell->time_us, MAX_TIME_US);
    wo_vector_push(&snapshot->cells, (WoNotebookCell){time_us, cell->number});
  }
}

void wo_symbol_import_place(WoSymbolImport *self, WoStringId *file, gint64 *line)
{
  guint32 number = wo_address_table_get(&self->cells, *file);
  const WcCell *cell = number != WO_NONE ? find_cell(self, number) : NULL;
  if (cell == NULL)
    return;
  g_autofree char *name = g_strdup_printf(WO_CELL_FILE_FORMAT, cell->number);
  *file = wo_symbols_add_string(self->symbols, name, strlen(name));
  if (*line > 0)
    *line = MIN(*line, G_MAXINT32) + MIN(cell->n_lines_above, G_MAXINT32);
}

static WoFrameId import_frame(WoSymbolImport *self, guint32 number)
{
  if (recall(&self->frames, number) != 0)
    return self->frames.data[number] - 1;
  guint32 size = 0;
  const WcFrame *recorded =
      wo_recording_get_symbol(self->recording, WC_SYMBOL_FRAME, number, &size);
  WoFrame frame = {0};
  if (recorded == NULL || size < sizeof *recorded)
    return wo_symbols_add_frame(self->symbols, &frame);
  frame.filename = wo_symbol_import_string(self, recorded->file);
  frame.name = wo_symbol_import_string(self, recorded->function);
  frame.line = recorded->line;
  wo_symbol_import_place(self, &frame.filename, &frame.line);
  return remember(&self->frames, number, wo_symbols_add_frame(self->symbols, &frame));
}

WoStackId wo_symbol_import_stack(WoSymbolImport *self, guint32 number)
{
  if (G_LIKELY(recall(&self->stacks, number) != 0))
    return self->stacks.data[number] - 1;
  guint32 size = 0;
  const guint32 *recorded =
      wo_recording_get_symbol(self->recording, WC_SYMBOL_STACK, number, &size);
  self->lacks_stacks |= recorded == NULL && number != 0;
  if (recorded == NULL)
    return WO_STACK_NOT_CAPTURED;

  gsize depth = size / sizeof *recorded;
  g_autofree WoFrameId *frames = g_new(WoFrameId, depth + 1);
  for (gsize i = 0; i < depth; i++)
    frames[i] = import_frame(self, recorded[i]);
  return remember(&self->stacks, number, wo_symbols_add_stack(self->symbols, frames, depth));
}

static WoContextId add_context(WoSymbolImport *self, guint16 queue_number, guint16 thread)
{
  WoContext context = {0};
  guint32 size = 0;
  const WcQueue *queue =
      wo_recording_get_symbol(self->recording, WC_SYMBOL_QUEUE, queue_number, &size);
  if (queue != NULL && size >= sizeof *queue) {
    context.stream = queue->stream;
    context.pool = (WoPool){{queue->pool[0], queue->pool[1]}};
    context.has_pool = queue->has_pool != 0;
  }
  const void *name = wo_recording_get_symbol(self->recording, WC_SYMBOL_THREAD, thread, &size);
  if (name != NULL)
    context.thread = wo_symbols_add_string(self->symbols, name, MIN(size, 64));
  return wo_symbols_add_context(self->symbols, &context);
}

WoContextId wo_symbol_import_context(WoSymbolImport *self, guint16 queue, guint16 thread)
{
  guint64 key = (guint64)queue << 16 | thread;
  WoContextId id = wo_address_table_get(&self->contexts, key);
  if (G_UNLIKELY(id == WO_NONE)) {
    id = add_context(self, queue, thread);
    wo_address_table_put(&self->contexts, key, id);
  }
  return id;
}

WoStringId wo_symbol_import_property(WoSymbolImport *self, const char *key)
{
  const char *value = wo_recording_get_property(self->recording, key);
  return value != NULL ? wo_symbols_add_string(self->symbols, value, strlen(value)) : 0;
}

static int compare_keys(gconstpointer a, gconstpointer b)
{
  gsize first = strlen(a);
  gsize second = strlen(b);
  const char *dot = strrchr(a, '.');
  gboolean are_siblings = dot != NULL && strncmp(a, b, (gsize)(dot - (const char *)a) + 1) == 0;
  /* Numbered keys, such as those of roundup_power2_divisions, go by their numbers. */
  if (are_siblings && g_ascii_isdigit(dot[1]) && first != second)
    return first < second ? -1 : 1;
  return strcmp(a, b);
}

void wo_symbol_import_settings(WoSymbolImport *self, WoSettings *settings)
{
  GHashTable *properties = self->recording->symbols.properties;
  g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(properties), compare_keys);
  for (const GList *key = keys; key != NULL; key = key->next) {
    if (!g_str_has_prefix(key->data, SETTING_PREFIX))
      continue;
    WoSetting setting = {g_utf8_make_valid((char *)key->data + strlen(SETTING_PREFIX), -1),
                         g_utf8_make_valid(g_hash_table_lookup(properties, key->data), -1)};
    wo_vector_push(&settings->stated, setting);
  }
  wo_settings_interpret(settings);
}
