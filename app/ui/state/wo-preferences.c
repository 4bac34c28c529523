#include "ui/state/wo-preferences.h"

#define MAX_RECENT_FILES 8

/* Looks beside the program, so that it works from any prefix and from the build folder. */
static char *find_beside_program(const char *installed, const char *built)
{
  g_autofree char *executable = g_file_read_link("/proc/self/exe", NULL);
  g_autofree char *folder = g_path_get_dirname(executable != NULL ? executable : "/");
  const char *candidates[] = {installed, built};
  for (gsize i = 0; i < G_N_ELEMENTS(candidates); i++) {
    g_autofree char *path = g_canonicalize_filename(candidates[i], folder);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
      return g_steal_pointer(&path);
  }
  return NULL;
}

static GSettingsSchema *find_own_schema(void)
{
  g_autofree char *compiled = find_beside_program("../share/glib-2.0/schemas/gschemas.compiled",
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
    if (g_file_test(stored[i], G_FILE_TEST_EXISTS))
      g_strv_builder_add(existing, stored[i]);
  }
  return g_strv_builder_end(existing);
}

void wo_preferences_add_recent(GFile *file)
{
  const char *path = g_file_peek_path(file);
  if (path == NULL)
    return;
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

GFile *wo_find_sample(void)
{
  g_autofree char *path =
      find_beside_program("../share/whyoom/sample.pickle", "../../../../data/sample.pickle");
  return path != NULL ? g_file_new_for_path(path) : NULL;
}
