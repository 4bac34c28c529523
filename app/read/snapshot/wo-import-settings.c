#include "read/snapshot/wo-import.h"

#include <math.h>
#include <string.h>

/* PyTorch writes about 30 short settings, one level deep. */
#define MAX_SETTINGS 1024
#define MAX_TEXT_LENGTH 4096

static char *format_real(double real)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  g_ascii_formatd(text, sizeof text, "%.15g", real);
  return g_strconcat(text, strpbrk(text, ".en") == NULL ? ".0" : "", NULL);
}

static char *format_value(const WoParsed *parsed, WoValue value)
{
  switch (value.kind) {
  case WO_VALUE_NONE:
    return g_strdup("None");
  case WO_VALUE_BOOL:
    return g_strdup(value.id != 0 ? "True" : "False");
  case WO_VALUE_INT:
    return g_strdup_printf("%" G_GINT64_FORMAT, value.integer);
  case WO_VALUE_UNSIGNED:
    return g_strdup_printf("%" G_GUINT64_FORMAT, value.id);
  case WO_VALUE_FLOAT:
    return format_real(value.real);
  case WO_VALUE_STRING: {
    const char *text = wo_symbols_text(parsed->symbols, (WoStringId)value.id);
    return g_utf8_make_valid(text, (gssize)strnlen(text, MAX_TEXT_LENGTH));
  }
  default:
    return g_strdup("…");
  }
}

static void list_settings(const WoParsed *parsed, WoValue dict, const char *parent,
                          WoSettings *settings)
{
  const WoContainer *container = wo_parsed_container(parsed, dict);
  gsize n_items = MIN(container->items.len, (gsize)MAX_SETTINGS * 2);
  for (gsize i = 0; i + 1 < n_items && settings->stated.len < MAX_SETTINGS; i += 2) {
    WoValue value = container->items.data[i + 1];
    g_autofree char *key = format_value(parsed, container->items.data[i]);
    if (value.kind == WO_VALUE_DICT && parent == NULL) {
      list_settings(parsed, value, key, settings);
      continue;
    }
    WoSetting setting = {
        .key = parent != NULL ? g_strconcat(parent, ".", key, NULL) : g_steal_pointer(&key),
        .value = format_value(parsed, value),
    };
    wo_vector_push(&settings->stated, setting);
  }
}

void wo_import_settings(WoParsed *parsed, WoValue dict, WoSettings *settings)
{
  if (dict.kind != WO_VALUE_DICT)
    return;
  list_settings(parsed, dict, NULL, settings);
  wo_settings_interpret(settings);
}
