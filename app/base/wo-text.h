/* Numbers and untrusted strings, as a person should read them. */
#pragma once

#include <glib.h>

#define WO_KIB ((gint64)1 << 10)
#define WO_MIB ((gint64)1 << 20)
#define WO_GIB ((gint64)1 << 30)

/* A formatted number, returned by value so that a call can stand in an argument list:
 * `g_print("%s", wo_format_bytes(size).text)`. The text lives until the end of that statement. */
typedef struct {
  char text[48];
} WoLabel;

/* "512 B", "4 MiB", "1.52 GiB": at most three significant digits below 1,000. */
WoLabel wo_format_bytes(gint64 bytes);
/* With enough decimals to tell apart values that are `step` apart, in the unit that suits `top`. */
WoLabel wo_format_bytes_tick(gint64 bytes, gint64 step, gint64 top);
/* "1,234,567" */
WoLabel wo_format_count(gint64 count);
/* "87 µs", "1.25 ms", "3 min 20 s" */
WoLabel wo_format_duration(gint64 microseconds);
/* Local time to the microsecond. */
WoLabel wo_format_timestamp(gint64 unix_microseconds);
WoLabel wo_format_address(guint64 address);

/* Valid UTF-8 on one line, with control and direction-changing characters spelt out as escapes. */
char *wo_text_printable(const char *text);
/* The part of a Unix or Windows path after the last separator. */
const char *wo_text_basename(const char *path);

/* The file that a notebook's cell has in the model and in JSON. It takes the cell's number. */
#define WO_CELL_FILE_FORMAT "<cell %u>"
/* The number of the cell that has this file, or 0. */
guint32 wo_text_parse_cell(const char *file);
/* The file as it is, or "cell 7". */
char *wo_text_name_file(const char *file);
/* "model.py:31 forward", or "cell 7, line 3 (forward)". `function` may be NULL. */
char *wo_text_name_line(const char *file, gint64 line, const char *function);

/* Sets the locale and finds the translations. Call first in main(). */
void wo_text_init(void);
