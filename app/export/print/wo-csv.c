#include "export/print/wo-csv.h"

#include "base/wo-text.h"

/* Spreadsheets skip white space, and some take full-width signs for the plain ones. */
static gboolean starts_formula(const char *text)
{
  while (g_unichar_isspace(g_utf8_get_char(text)))
    text = g_utf8_next_char(text);
  return *text != '\0' && g_utf8_strchr("=+-@＝＋－＠", -1, g_utf8_get_char(text)) != NULL;
}

void wo_csv_append_text(GString *csv, const char *text)
{
  if (text == NULL)
    return;
  g_autofree char *printable = wo_text_printable(text);
  g_string_append_c(csv, '"');
  for (const char *at = printable; *at != '\0'; at++) {
    /* Where the list separator is a semicolon, one inside the quotes can start a cell too. */
    if ((at == printable || at[-1] == ';') && starts_formula(at))
      g_string_append_c(csv, '\'');
    if (*at == '"')
      g_string_append_c(csv, '"');
    g_string_append_c(csv, *at);
  }
  g_string_append_c(csv, '"');
}
