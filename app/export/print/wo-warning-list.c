#include "export/print/wo-warning-list.h"

#include "export/print/wo-columns.h"

#include <glib/gi18n.h>
#include <stdio.h>

static void append_warning(GString *text, const WoWarning *warning, const char *subject)
{
  g_autofree char *paragraph =
      subject != NULL ? g_strdup_printf(_("Warning for %s: %s"), subject, warning->message)
                      : g_strdup_printf(_("Warning: %s"), warning->message);
  if (text->len > 0)
    g_string_append_c(text, '\n');
  wo_append_wrapped(text, paragraph, "", "  ");
}

void wo_warning_list_append(GString *text, const GPtrArray *warnings, const char *subject)
{
  for (guint i = 0; i < warnings->len; i++)
    append_warning(text, warnings->pdata[i], subject);
}

void wo_warning_list_append_serious(GString *text, const GPtrArray *warnings, const char *subject)
{
  for (guint i = 0; i < warnings->len; i++) {
    if (wo_warning_is_serious(warnings->pdata[i]))
      append_warning(text, warnings->pdata[i], subject);
  }
}

void wo_warning_list_print_serious(const WoSnapshot *snapshot, const WoDevice *device,
                                   const char *subject)
{
  g_autoptr(GPtrArray) warnings = wo_warnings_collect_for(snapshot, device);
  g_autoptr(GString) text = g_string_new(NULL);
  wo_warning_list_append_serious(text, warnings, subject);
  fputs(text->str, stderr);
}
