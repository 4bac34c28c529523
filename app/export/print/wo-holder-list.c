#include "export/print/wo-holder-list.h"

#include "explain/wo-holder-account.h"
#include "export/print/wo-columns.h"
#include "export/print/wo-top.h"
#include "model/wo-snapshot.h"

#include <glib/gi18n.h>

#define MAX_LISTED 12

static void add_text(JsonBuilder *builder, const char *key, const WoSymbols *symbols, WoStringId id)
{
  wo_json_add_string(builder, key, id != 0 ? wo_symbols_text(symbols, id) : NULL);
}

static void add_sharers(JsonBuilder *builder, const char *lines)
{
  g_auto(GStrv) paths = g_strsplit(lines, "\n", -1);
  wo_json_begin_array(builder, "shared_with");
  for (gsize i = 0; paths[i] != NULL; i++)
    json_builder_add_string_value(builder, paths[i]);
  json_builder_end_array(builder);
}

static void add_figures(JsonBuilder *builder, const WoRankedHolder *entry)
{
  const WoHolder *holder = entry->holder;
  wo_json_add_int(builder, "retained_bytes", holder->retained_bytes);
  wo_json_add_int(builder, "bytes", holder->bytes);
  wo_json_add_int(builder, "used_bytes", holder->used_bytes);
  wo_json_add_int(builder, "count", holder->count);
  wo_json_add_int(builder, "bytes_per_step", entry->bytes_per_step);
  wo_json_add_int_or_null(builder, "length", holder->length > 0 ? holder->length : -1);
  wo_json_add_int_or_null(builder, "max_length", holder->max_length > 0 ? holder->max_length : -1);
}

static void add_holder(JsonBuilder *builder, const WoSymbols *symbols, const WoRankedHolder *entry)
{
  const WoHolder *holder = entry->holder;
  g_autofree char *line = wo_holder_line(entry, symbols);
  wo_json_add_string(builder, "path", wo_symbols_text(symbols, holder->path));
  wo_json_add_string(builder, "kind", wo_holder_kind_name(holder->kind));
  add_figures(builder, entry);
  add_sharers(builder, wo_symbols_text(symbols, holder->shared_with));
  wo_json_add_string(builder, "scope", wo_scope_name(holder->scope));
  add_text(builder, "file", symbols, holder->file);
  add_text(builder, "function", symbols, holder->function);
  wo_json_add_int_or_null(builder, "line", holder->line > 0 ? holder->line : -1);
  wo_json_add_string(builder, "text", line);
}

void wo_holder_list_add(JsonBuilder *builder, const WoDevice *device,
                        const WoHolderRanking *ranking)
{
  const WoHolderSearch *search = ranking->search;
  for (gsize i = 0; i < ranking->holders.len; i++) {
    json_builder_begin_object(builder);
    add_holder(builder, device->symbols, &ranking->holders.data[i]);
    wo_json_add_int(builder, "pid", (gint64)device->snapshot->recording.pid);
    wo_json_add_string(builder, "device_kind", wo_device_kind_name(device->kind));
    wo_json_add_int(builder, "device", device->index);
    wo_json_add_string(builder, "search", wo_search_reason_name(search->reason));
    wo_json_add_bool(builder, "search_is_partial", search->is_partial || search->lacks_graphs);
    wo_top_add_event(builder, search->moment);
    json_builder_end_object(builder);
  }
}

void wo_holder_list_append(GString *text, const WoDevice *device, const WoHolderRanking *ranking)
{
  g_autofree char *heading = wo_holders_heading(ranking->search);
  g_autoptr(GPtrArray) lines = wo_holders_list(ranking, device->symbols, MAX_LISTED);
  g_string_append_printf(text, "%s%s: %s\n\n", text->len > 0 ? "\n" : "",
                         wo_device_label(device).text, heading);
  for (guint i = 0; i < lines->len; i++)
    wo_append_wrapped(text, lines->pdata[i], "  - ", "    ");
  if (lines->len == 0)
    wo_append_wrapped(text, _("The search found no tensor."), "  ", "  ");
  if (wo_holders_caveat(ranking->search) != NULL)
    wo_append_wrapped(g_string_append_c(text, '\n'), wo_holders_caveat(ranking->search), "", "");
}
