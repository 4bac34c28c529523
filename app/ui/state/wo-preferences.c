#include "ui/state/wo-preferences.h"

#include "base/wo-installation.h"
#include "jobs/remote/wo-remote-copy.h"
#include "read/code/wo-path-map.h"

#define MAX_RECENT_FILES 8
#define MAX_SOURCE_PATHS 32

static GSettingsSchema *find_own_schema(void)
{
  g_autofree char *compiled = wo_installation_find("../share/glib-2.0/schemas/gschemas.compiled",
                                                   "../../data/gschemas.compiled");
  if (compiled == NULL)
    return NULL;
  g_autofree char *folder = g_path_get_dirname(compiled);
  GSettingsSchemaSource *source =
      g_settings_schema_source_new_from_directory(folder, NULL, FALSE, NULL);
  if (source == NULL)
    return NULL;
  GSettingsSchema *schema = g_settings_schema_source_lookup(source, WO_APP_ID, FALSE);
  g_settings_schema_source_unref(source);
  return schema;
}

GSettings *wo_preferences_get(void)
{
  static GSettings *settings;
  if (settings == NULL) {
    g_autoptr(GSettingsSchema) schema = find_own_schema();
    settings = schema != NULL ? g_settings_new_full(schema, NULL, NULL) : g_settings_new(WO_APP_ID);
  }
  return settings;
}

static GStrv read_recent(void)
{
  g_autoptr(GVariant) stored = g_settings_get_value(wo_preferences_get(), "recent-files");
  return g_variant_dup_bytestring_array(stored, NULL);
}

GStrv wo_preferences_list_recent(void)
{
  g_auto(GStrv) stored = read_recent();
  g_autoptr(GStrvBuilder) existing = g_strv_builder_new();
  for (gsize i = 0; stored[i] != NULL; i++) {
    if (g_file_test(stored[i], G_FILE_TEST_EXISTS) || wo_is_address(stored[i]))
      g_strv_builder_add(existing, stored[i]);
  }
  return g_strv_builder_end(existing);
}

void wo_preferences_add_recent(GFile *file)
{
  if (g_file_peek_path(file) == NULL)
    return;
  g_autofree char *path = wo_remote_copy_name_file(g_file_peek_path(file));
  g_auto(GStrv) stored = read_recent();
  const char *paths[MAX_RECENT_FILES] = {path};
  gssize count = 1;
  for (gsize i = 0; stored[i] != NULL && count < MAX_RECENT_FILES; i++) {
    if (!g_str_equal(stored[i], path))
      paths[count++] = stored[i];
  }
  g_settings_set_value(wo_preferences_get(), "recent-files",
                       g_variant_new_bytestring_array(paths, count));
}

/* Appends the stored rules, but for the one given, which may be NULL. */
static void read_source_paths(GPtrArray *map, const WoPathRule *unwanted)
{
  g_autoptr(GVariantIter) stored = NULL;
  g_settings_get(wo_preferences_get(), "source-paths", "a(say)", &stored);
  const char *from;
  const char *to;
  while (g_variant_iter_next(stored, "(&s^&ay)", &from, &to)) {
    if (unwanted == NULL || !g_str_equal(from, unwanted->from) || !g_str_equal(to, unwanted->to))
      wo_path_map_add(map, from, to);
  }
}

static void write_source_paths(const GPtrArray *map)
{
  GVariantBuilder builder;
  g_variant_builder_init(&builder, G_VARIANT_TYPE("a(say)"));
  for (guint i = 0; i < MIN(map->len, MAX_SOURCE_PATHS); i++) {
    const WoPathRule *rule = map->pdata[i];
    g_variant_builder_add(&builder, "(s^ay)", rule->from, rule->to);
  }
  g_settings_set_value(wo_preferences_get(), "source-paths", g_variant_builder_end(&builder));
}

GPtrArray *wo_preferences_load_path_map(void)
{
  GPtrArray *map = wo_path_map_new();
  read_source_paths(map, NULL);
  return map;
}

void wo_preferences_add_source_path(const char *recorded, const char *local)
{
  g_autoptr(GPtrArray) map = wo_path_map_new();
  wo_path_map_add_example(map, recorded, local);
  read_source_paths(map, map->pdata[0]);
  write_source_paths(map);
}

void wo_preferences_remove_source_path(const char *from, const char *to)
{
  g_autoptr(GPtrArray) map = wo_path_map_new();
  read_source_paths(map, &(WoPathRule){(char *)from, (char *)to});
  write_source_paths(map);
}

GFile *wo_find_sample(void)
{
  g_autofree char *path =
      wo_installation_find("../share/whyoom/sample.pickle", "../../../../data/sample.pickle");
  return path != NULL ? g_file_new_for_path(path) : NULL;
}
