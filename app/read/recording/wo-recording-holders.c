#include "read/recording/wo-recording-holders.h"

#define MAX_LATEST 12
#define MAX_TIME_US ((guint64)1 << 60)

/* NULL unless the symbol is whole and about that device. */
static const WcSearchHead *find_head(const WoRecording *recording, guint32 search, guint8 number)
{
  guint32 size = 0;
  const WcSearchHead *head = wo_recording_get_symbol(recording, WC_SYMBOL_SEARCH, search, &size);
  gboolean is_whole = head != NULL && size >= sizeof *head && head->n_holders <= WC_MAX_HOLDERS &&
                      size >= sizeof *head + head->n_holders * sizeof(WcHolder);
  return is_whole && head->device == number ? head : NULL;
}

gboolean wo_holder_import_has_device(const WoRecording *recording, guint8 number)
{
  for (guint32 search = 1; search <= wo_recording_count_searches(recording); search++) {
    const WcSearchHead *head = find_head(recording, search, number);
    if (head != NULL && head->n_holders > 0)
      return TRUE;
  }
  return FALSE;
}

static gint64 bound_bytes(guint64 bytes)
{
  return (gint64)MIN(bytes, (guint64)WO_MAX_BYTES);
}

static WoHolder convert_holder(WoSymbolImport *symbols, const WcHolder *recorded)
{
  static const WoHolderKind kinds[WC_N_HOLDER_KINDS] = {
      WO_HOLDER_OTHER,     WO_HOLDER_VARIABLE, WO_HOLDER_CONTAINER, WO_HOLDER_GRAPH,
      WO_HOLDER_EXCEPTION, WO_HOLDER_VIEW,     WO_HOLDER_GARBAGE,   WO_HOLDER_MODEL,
      WO_HOLDER_OPTIMIZER, WO_HOLDER_STEP,     WO_HOLDER_NATIVE,
  };
  G_STATIC_ASSERT((int)WO_SCOPE_OUTSIDE == (int)WC_SCOPE_OUTSIDE);
  WoHolder holder = {
      .kind = recorded->kind < WC_N_HOLDER_KINDS ? kinds[recorded->kind] : WO_HOLDER_OTHER,
      .scope = recorded->scope < WC_N_SCOPES ? recorded->scope : WO_SCOPE_NONE,
      .path = wo_symbol_import_string(symbols, recorded->path),
      .file = wo_symbol_import_string(symbols, recorded->file),
      .function = wo_symbol_import_string(symbols, recorded->function),
      .shared_with = wo_symbol_import_string(symbols, recorded->shared_with),
      .line = recorded->line,
      .count = bound_bytes(recorded->count),
      .bytes = bound_bytes(recorded->bytes),
      .retained_bytes = bound_bytes(recorded->retained_bytes),
      .used_bytes = bound_bytes(recorded->used_bytes),
      .length = recorded->length,
      .max_length = recorded->max_length,
  };
  wo_symbol_import_place(symbols, &holder.file, &holder.line);
  return holder;
}

/* A search that the traceback of a fatal OOM led is as good as one at that OOM. */
static WoSearchReason convert_reason(const WcSearchHead *head)
{
  if (head->reason == WC_SEARCH_AT_OOM || (head->flags & WC_SEARCH_AT_FATAL_OOM))
    return WO_SEARCH_AT_OOM;
  if (head->reason == WC_SEARCH_AT_END)
    return WO_SEARCH_AT_END;
  return head->reason == WC_SEARCH_ON_GROWTH ? WO_SEARCH_ON_GROWTH : WO_SEARCH_ON_REQUEST;
}

static WoHolderSearch convert_search(WoSymbolImport *symbols, const WcSearchHead *head)
{
  guint64 start_us = MIN((guint64)symbols->recording->header.start_us, MAX_TIME_US);
  WoHolderSearch search = {
      .reason = convert_reason(head),
      .time_us = (gint64)(start_us + MIN(head->time_us, MAX_TIME_US)),
      .total_bytes = bound_bytes(head->total_bytes),
      .is_partial = (head->flags & WC_SEARCH_IS_PARTIAL) != 0,
      .lacks_graphs = (head->flags & WC_SEARCH_LACKS_GRAPHS) != 0,
  };
  const WcHolder *holders = (const WcHolder *)(head + 1);
  for (guint32 i = 0; i < head->n_holders; i++)
    wo_vector_push(&search.holders, convert_holder(symbols, &holders[i]));
  return search;
}

/* `places` gives a search's index on the device by its number in the file. */
static void add_addresses(const WoRecording *recording, const WoAddressTable *places,
                          WoDevice *device)
{
  for (guint32 i = 1; i <= recording->symbols.of_kind[WC_SYMBOL_HELD].len; i++) {
    guint32 size = 0;
    const WcHeldHead *head = wo_recording_get_symbol(recording, WC_SYMBOL_HELD, i, &size);
    guint32 place = size >= sizeof *head ? wo_address_table_get(places, head->search) : WO_NONE;
    if (place == WO_NONE || head->holder >= device->searches.data[place].holders.len)
      continue;
    WoHolder *holder = &device->searches.data[place].holders.data[head->holder];
    const guint64 *addresses = (const guint64 *)(head + 1);
    for (gsize j = 0; j < (size - sizeof *head) / sizeof *addresses; j++)
      wo_vector_push(&holder->addresses, addresses[j]);
  }
}

void wo_holder_import(WoSymbolImport *symbols, guint8 number, WoDevice *device)
{
  const WoRecording *recording = symbols->recording;
  g_auto(WoIndexVector) own = {0};
  for (guint32 search = 1; search <= wo_recording_count_searches(recording); search++) {
    if (find_head(recording, search, number) != NULL)
      wo_vector_push(&own, search);
  }

  g_auto(WoAddressTable) places = {0};
  gboolean has_oom = FALSE;
  for (gsize i = 0; i < own.len; i++) {
    const WcSearchHead *head = find_head(recording, own.data[i], number);
    gboolean is_first_oom = head->reason == WC_SEARCH_AT_OOM && !has_oom;
    has_oom |= is_first_oom;
    if (!is_first_oom && i + MAX_LATEST < own.len)
      continue;
    wo_address_table_put(&places, own.data[i], (guint32)device->searches.len);
    wo_vector_push(&device->searches, convert_search(symbols, head));
  }
  if (own.len > 0)
    add_addresses(recording, &places, device);
}
