#include "base/wo-size.h"

#include <math.h>
#include <string.h>

/* More than any memory, and far from overflowing. */
#define LARGEST_SIZE 0x1p55

gboolean wo_size_parse(const char *text, gint64 *bytes)
{
  if (!g_regex_match_simple("^[0-9]+(\\.[0-9]+)? ?(b|[kmgt](i?b|i)?)?$", text,
                            G_REGEX_CASELESS | G_REGEX_RAW, 0))
    return FALSE;

  const char *const prefixes = "bkmgt";
  const char *unit = text + strspn(text, "0123456789. ");
  const char *prefix = strchr(prefixes, *unit != '\0' ? g_ascii_tolower(*unit) : 'b');
  gboolean is_decimal = *unit != '\0' && g_ascii_tolower(unit[1]) == 'b';
  if (prefix == NULL)
    return FALSE;
  double value =
      g_ascii_strtod(text, NULL) * pow(is_decimal ? 1000 : 1024, (double)(prefix - prefixes));
  *bytes = llround(MIN(value, LARGEST_SIZE));
  return TRUE;
}
