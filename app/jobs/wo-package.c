#include "jobs/wo-package.h"

#include "base/wo-error.h"
#include "base/wo-installation.h"

#include <glib/gi18n.h>

#define LIBRARY "/whyoom/libwhyoom-capture.so"

char *wo_package_find(GError **error)
{
  g_autofree char *library =
      wo_installation_find(WO_PYTHON_FROM_BINDIR LIBRARY, "../../libcapture/python" LIBRARY);
  if (library != NULL)
    return g_path_get_dirname(library);
  g_set_error(error, WO_ERROR, WO_ERROR_NOT_FOUND,
              _("the capture library is missing from this installation of Whyoom"));
  return NULL;
}
