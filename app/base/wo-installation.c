#include "base/wo-installation.h"

char *wo_installation_find(const char *installed, const char *built)
{
  g_autofree char *executable = g_file_read_link("/proc/self/exe", NULL);
  g_autofree char *folder = g_path_get_dirname(executable != NULL ? executable : "/");
  const char *const candidates[] = {installed, built, NULL};
  for (gsize i = 0; candidates[i] != NULL; i++) {
    g_autofree char *path = g_canonicalize_filename(candidates[i], folder);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
      return g_steal_pointer(&path);
  }
  return NULL;
}
