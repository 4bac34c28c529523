#include "explain/wo-code-account.h"

#include <glib/gi18n.h>

#define MAX_CODE_LENGTH 300

char *wo_describe_code(WoSourceFiles *files, const char *path, gint64 line)
{
  gboolean may_differ;
  const char *text = wo_source_files_get_line(files, path, line, &may_differ);
  g_autofree char *start = g_strndup(text, MAX_CODE_LENGTH);
  if (start == NULL || *g_strstrip(start) == '\0')
    return NULL;
  g_autofree char *code = wo_text_printable(start);
  /* In front, where no table cuts it off. */
  return may_differ ? g_strdup_printf(_("(may have changed) %s"), code) : g_steal_pointer(&code);
}

char *wo_describe_site_code(WoSourceFiles *files, const WoSite *site)
{
  if (site->library.file != NULL)
    return wo_describe_code(files, site->library.file, site->library.line);
  return wo_describe_code(files, site->file, site->line);
}

static char *describe_change(const WoSourceFile *file)
{
  guint line = file->misfit.number;
  if (file->verdict == WO_VERDICT_TOO_SHORT)
    return g_strdup_printf(_("the job ran line %u, and the file ends before it"), line);
  if (file->verdict == WO_VERDICT_OTHER_TEXT)
    return g_strdup_printf(_("line %u is not as it was recorded"), line);
  g_autofree char *start = g_strndup(file->misfit.function, MAX_CODE_LENGTH);
  g_autofree char *function = wo_text_printable(start);
  return g_strdup_printf(_("line %u is no longer code of “%s”"), line, function);
}

static char *describe_changed_file(const WoSourceFile *file)
{
  g_autofree char *change = describe_change(file);
  if (file->origin == WO_SOURCE_EXCERPT)
    return g_strdup_printf(_("These are only the lines that were recorded. The file on this "
                             "machine has changed since the run: %s."),
                           change);
  return g_strdup_printf(
      _("This file has changed since the run: %s. The figures may be beside the wrong lines."),
      change);
}

char *wo_describe_source_doubt(const WoSourceFile *file)
{
  if (wo_source_file_has_changed(file))
    return describe_changed_file(file);
  if (file->origin == WO_SOURCE_MISSING)
    return g_strdup(_("This file is not on this machine, so its lines are shown without their "
                      "code. Locate a copy, and the files around it are found too."));
  if (file->origin == WO_SOURCE_EXCERPT)
    return g_strdup(_("These are only the lines that were recorded. Locate a copy to see them "
                      "in their place."));
  if (file->verdict == WO_VERDICT_NEWER)
    return g_strdup(_("This file was saved or copied after the run began, so it may have changed. "
                      "Its functions are still where the job had them."));
  return NULL;
}
