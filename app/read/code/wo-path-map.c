#include "read/code/wo-path-map.h"

#include <string.h>

static void free_rule(gpointer data)
{
  WoPathRule *rule = data;
  g_free(rule->from);
  g_free(rule->to);
  g_free(rule);
}

GPtrArray *wo_path_map_new(void)
{
  return g_ptr_array_new_with_free_func(free_rule);
}

static char *with_forward_slashes(const char *path)
{
  return g_strdelimit(g_strdup(path), "\\", '/');
}

void wo_path_map_add(GPtrArray *self, const char *from, const char *to)
{
  WoPathRule *rule = g_new(WoPathRule, 1);
  *rule = (WoPathRule){with_forward_slashes(from), g_strdup(to)};
  g_ptr_array_add(self, rule);
}

/* The length of the whole names that both paths end in. */
static gsize measure_common_end(const char *recorded, const char *local)
{
  for (const char *name = recorded; *name != '\0'; name++) {
    if (name > recorded && name[-1] != '/')
      continue;
    g_autofree char *end = g_strconcat("/", name, NULL);
    if (g_str_has_suffix(local, end))
      return strlen(name);
  }
  return 0;
}

void wo_path_map_add_example(GPtrArray *self, const char *recorded, const char *local)
{
  g_autofree char *from = with_forward_slashes(recorded);
  gsize common = measure_common_end(from, local);
  g_autofree char *to = g_strndup(local, strlen(local) - common);
  from[strlen(from) - common] = '\0';
  wo_path_map_add(self, from, to);
}

static gboolean applies_to(const WoPathRule *rule, const char *path)
{
  if (*rule->from == '\0')
    return *path != '/';
  if (g_str_has_suffix(rule->from, "/"))
    return g_str_has_prefix(path, rule->from);
  return g_str_equal(path, rule->from);
}

GStrv wo_path_map_list_candidates(const GPtrArray *self, const char *recorded)
{
  g_autofree char *path = with_forward_slashes(recorded);
  g_autoptr(GStrvBuilder) candidates = g_strv_builder_new();
  for (guint i = 0; self != NULL && i < self->len; i++) {
    const WoPathRule *rule = self->pdata[i];
    if (!applies_to(rule, path))
      continue;
    g_autofree char *mapped = g_strconcat(rule->to, path + strlen(rule->from), NULL);
    g_strv_builder_add(candidates, mapped);
  }
  g_strv_builder_add(candidates, recorded);
  return g_strv_builder_end(candidates);
}
