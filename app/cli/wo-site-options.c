#include "cli/wo-site-options.h"

#include <glib/gi18n.h>

void wo_site_options_clear(WoSiteOptions *self)
{
  g_free(self->device);
  g_strfreev(self->user_paths);
  g_strfreev(self->library_paths);
}

GStrv wo_site_options_parse(WoSiteOptions *self, const WoCommand *command, char **arguments,
                            const GOptionEntry *entries, guint n_operands)
{
  const GOptionEntry shared[] = {
      {"device", 0, 0, G_OPTION_ARG_STRING, &self->device, N_("Look only at this device"),
       "N|pinned|cpu"},
      {"user-path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &self->user_paths,
       N_("Count files whose path contains TEXT as your own code"), "TEXT"},
      {"library-path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &self->library_paths,
       N_("Blame the callers of files whose path contains TEXT"), "TEXT"},
  };
  g_autoptr(GArray) all = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
  for (; entries->long_name != NULL; entries++)
    g_array_append_vals(all, entries, 1);
  g_array_append_vals(all, shared, G_N_ELEMENTS(shared));

  g_auto(GStrv) operands =
      wo_command_parse(command, arguments, &g_array_index(all, GOptionEntry, 0), n_operands);
  if (operands != NULL && self->device != NULL && !wo_device_name_is_valid(self->device)) {
    wo_command_usage_error(command, _("--device takes a GPU's number, “pinned” or “cpu”"));
    return NULL;
  }
  return g_steal_pointer(&operands);
}

WoFrameRules wo_site_options_rules(const WoSiteOptions *self)
{
  return (WoFrameRules){(const char *const *)self->user_paths,
                        (const char *const *)self->library_paths};
}

const WoDevice *wo_site_options_device(const WoSiteOptions *self, const WoSnapshot *snapshot,
                                       const char *path)
{
  g_autoptr(GError) error = NULL;
  const WoDevice *device = wo_snapshot_choose_device(snapshot, self->device, &error);
  if (device == NULL)
    wo_command_fail(path, error);
  return device;
}

gboolean wo_site_options_parse_by(const WoCommand *command, const char *name, gboolean unfolds,
                                  WoAttributeId *attribute)
{
  if (!wo_attribute_parse(g_str_equal(name, "site") ? "line" : name, WO_USE_GROUP, attribute)) {
    wo_command_usage_error(command, _("--by takes %s, not “%s”"),
                           WO_BY_CHOICES "|" WO_BY_RARER_CHOICES, name);
    return FALSE;
  }
  if (*attribute == WO_BY_MODULE_PATTERN && unfolds)
    *attribute = WO_BY_MODULE;
  return TRUE;
}
