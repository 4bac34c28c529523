#include "base/wo-json.h"

JsonBuilder *wo_json_begin(void)
{
  JsonBuilder *builder = json_builder_new();
  json_builder_begin_object(builder);
  wo_json_add_int(builder, "schema", WO_JSON_SCHEMA);
  return builder;
}

/* json-glib leaves U+001F and the C1 controls raw: one is invalid JSON, the rest drive terminals.
 */
static char *escape_remaining_controls(const char *json)
{
  GString *escaped = g_string_new(NULL);
  for (const char *at = json; *at != '\0'; at = g_utf8_next_char(at)) {
    gunichar character = g_utf8_get_char(at);
    if (character != '\n' && g_unichar_iscntrl(character))
      g_string_append_printf(escaped, "\\u%04x", character);
    else
      g_string_append_unichar(escaped, character);
  }
  g_string_append_c(escaped, '\n');
  return g_string_free(escaped, FALSE);
}

char *wo_json_end(JsonBuilder *builder)
{
  json_builder_end_object(builder);
  g_autoptr(JsonNode) root = json_builder_get_root(builder);
  g_autofree char *json = json_to_string(root, TRUE);
  return escape_remaining_controls(json);
}

void wo_json_add_int(JsonBuilder *builder, const char *key, gint64 value)
{
  json_builder_set_member_name(builder, key);
  json_builder_add_int_value(builder, value);
}

void wo_json_add_bool(JsonBuilder *builder, const char *key, gboolean value)
{
  json_builder_set_member_name(builder, key);
  json_builder_add_boolean_value(builder, value);
}

void wo_json_add_string(JsonBuilder *builder, const char *key, const char *value)
{
  json_builder_set_member_name(builder, key);
  if (value == NULL) {
    json_builder_add_null_value(builder);
    return;
  }
  g_autofree char *valid = g_utf8_make_valid(value, -1);
  json_builder_add_string_value(builder, valid);
}

void wo_json_begin_array(JsonBuilder *builder, const char *key)
{
  json_builder_set_member_name(builder, key);
  json_builder_begin_array(builder);
}

void wo_json_begin_object(JsonBuilder *builder, const char *key)
{
  json_builder_set_member_name(builder, key);
  json_builder_begin_object(builder);
}

void wo_json_add_int_or_null(JsonBuilder *builder, const char *key, gint64 value)
{
  if (value >= 0)
    wo_json_add_int(builder, key, value);
  else
    wo_json_add_string(builder, key, NULL);
}

void wo_json_add_strings(JsonBuilder *builder, const char *key, const GPtrArray *strings)
{
  wo_json_begin_array(builder, key);
  for (guint i = 0; i < strings->len; i++) {
    g_autofree char *valid = g_utf8_make_valid(strings->pdata[i], -1);
    json_builder_add_string_value(builder, valid);
  }
  json_builder_end_array(builder);
}
