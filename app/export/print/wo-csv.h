/* CSV as in RFC 4180, safe to open in a spreadsheet. */
#pragma once

#include <glib.h>

/* Appends text as one quoted cell that no spreadsheet takes for a formula. NULL is empty. */
void wo_csv_append_text(GString *csv, const char *text);
