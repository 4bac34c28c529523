#include "base/wo-error.h"

#include <glib/gi18n.h>

G_DEFINE_QUARK(whyoom, wo_error)

gboolean wo_fail_at(GError **error, WoError code, guint64 offset, const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *cause = g_strdup_vprintf(format, arguments);
  va_end(arguments);

  g_set_error(error, WO_ERROR, (int)code, _("%s (at byte %llu)"), cause,
              (unsigned long long)offset);
  return FALSE;
}
