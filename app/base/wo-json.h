/* Shorthands over JsonBuilder, so that every command writes JSON the same way. */
#pragma once

#include <json-glib/json-glib.h>

/* Changes only if a key is removed or changes its meaning; new keys may come at any time. */
#define WO_JSON_SCHEMA 1

/* A builder with the root object open and its "schema" set. */
JsonBuilder *wo_json_begin(void);
/* Closes the root object and returns the text, which ends with a newline. */
char *wo_json_end(JsonBuilder *builder);

void wo_json_add_int(JsonBuilder *builder, const char *key, gint64 value);
void wo_json_add_bool(JsonBuilder *builder, const char *key, gboolean value);
/* NULL becomes null, and invalid UTF-8 is repaired. */
void wo_json_add_string(JsonBuilder *builder, const char *key, const char *value);
void wo_json_begin_array(JsonBuilder *builder, const char *key);
void wo_json_begin_object(JsonBuilder *builder, const char *key);
/* A negative value stands for "unknown" and becomes null. */
void wo_json_add_int_or_null(JsonBuilder *builder, const char *key, gint64 value);
void wo_json_add_strings(JsonBuilder *builder, const char *key, const GPtrArray *strings);
