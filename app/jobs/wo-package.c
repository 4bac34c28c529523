#include "jobs/wo-package.h"

#include "base/wo-error.h"

#include <glib/gi18n.h>

char *wo_package_find(GError **error)
{
  g_autofree char *executable = g_file_read_link("/proc/self/exe", NULL);
  g_autofree char *folder = g_path_get_dirname(executable != NULL ? executable : "/");
  /* Installed, or in the build folder. */
  const char *const candidates[] = {WO_PYTHON_FROM_BINDIR, "../../libcapture/python"};
  for (gsize i = 0; i < G_N_ELEMENTS(candidates); i++) {
    g_autofree char *relative = g_build_filename(candidates[i], "whyoom", NULL);
    g_autofree char *package = g_canonicalize_filename(relative, folder);
    g_autofree char *library = g_build_filename(package, "libwhyoom-capture.so", NULL);
    if (g_file_test(library, G_FILE_TEST_EXISTS))
      return g_steal_pointer(&package);
  }
  g_set_error(error, WO_ERROR, WO_ERROR_NOT_FOUND,
              _("the capture library is missing from this installation of Whyoom"));
  return NULL;
}
