#include "base/wo-text.h"

#include "base/wo-installation.h"

#include <glib/gi18n.h>
#include <locale.h>
#include <math.h>
#include <string.h>

static const char *const byte_units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};

static guint unit_for(gint64 bytes)
{
  guint64 magnitude = bytes < 0 ? -(guint64)bytes : (guint64)bytes;
  guint unit = 0;
  for (; magnitude >= 1024; magnitude /= 1024)
    unit++;
  return unit;
}

/* Drops zeros at the end of the fraction, and the decimal point with the last of them. */
static WoLabel format_number(double value, int decimals, const char *unit)
{
  WoLabel label;
  int end = g_snprintf(label.text, sizeof label.text, "%.*f", decimals, value);
  if (decimals > 0) {
    while (label.text[end - 1] == '0')
      end--;
    while (!g_ascii_isdigit(label.text[end - 1]))
      end--;
  }
  g_snprintf(label.text + end, sizeof label.text - (gsize)end, " %s", unit);
  return label;
}

static WoLabel format_three_digits(double value, const char *unit)
{
  int decimals = (fabs(value) < 100) + (fabs(value) < 10);
  return format_number(value, decimals, unit);
}

WoLabel wo_format_bytes(gint64 bytes)
{
  guint unit = unit_for(bytes);
  if (round(fabs(ldexp((double)bytes, -10 * (int)unit))) == 1024)
    unit++;
  return format_three_digits(ldexp((double)bytes, -10 * (int)unit), byte_units[unit]);
}

WoLabel wo_format_bytes_tick(gint64 bytes, gint64 step, gint64 top)
{
  if (bytes == 0)
    return (WoLabel){"0"};

  /* A step of a quarter of the unit still reads as a round number; finer ones do not. */
  guint unit = MIN(unit_for(top), unit_for(step * 4));
  double value = ldexp((double)bytes, -10 * (int)unit);
  if (value < 10000)
    return format_number(value, 3, byte_units[unit]);

  WoLabel label;
  if (value == floor(value))
    g_snprintf(label.text, sizeof label.text, "%s %s", wo_format_count((gint64)value).text,
               byte_units[unit]);
  else
    label = format_number(value, 3, byte_units[unit]);
  return label;
}

WoLabel wo_format_count(gint64 count)
{
  char digits[24];
  int n_digits = g_snprintf(digits, sizeof digits, "%" G_GINT64_FORMAT, count);
  /* Translators: the separator between groups of three digits. */
  const char *separator = C_("thousands separator", ",");

  WoLabel label = {""};
  for (int i = 0; i < n_digits; i++) {
    if (i > 0 && digits[i - 1] != '-' && (n_digits - i) % 3 == 0)
      g_strlcat(label.text, separator, sizeof label.text);
    g_strlcat(label.text, (char[]){digits[i], '\0'}, sizeof label.text);
  }
  return label;
}

WoLabel wo_format_duration(gint64 microseconds)
{
  if (microseconds < 1000)
    return format_number((double)microseconds, 0, "µs");
  if (microseconds < G_USEC_PER_SEC - 500)
    return format_three_digits((double)microseconds / 1e3, "ms");

  long long seconds = microseconds / G_USEC_PER_SEC;
  if (seconds < 120)
    return format_three_digits((double)microseconds / 1e6, "s");

  WoLabel label;
  if (seconds < 7200)
    g_snprintf(label.text, sizeof label.text, "%lld min %lld s", seconds / 60, seconds % 60);
  else
    g_snprintf(label.text, sizeof label.text, "%lld h %lld min", seconds / 3600, seconds / 60 % 60);
  return label;
}

WoLabel wo_format_timestamp(gint64 unix_microseconds)
{
  WoLabel label;
  g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(unix_microseconds / G_USEC_PER_SEC);
  if (time == NULL || unix_microseconds < 0)
    return format_number((double)unix_microseconds, 0, "µs");

  g_autofree char *to_the_second = g_date_time_format(time, "%Y-%m-%d %H:%M:%S");
  g_snprintf(label.text, sizeof label.text, "%s.%06d", to_the_second,
             (int)(unix_microseconds % G_USEC_PER_SEC));
  return label;
}

WoLabel wo_format_address(guint64 address)
{
  WoLabel label;
  g_snprintf(label.text, sizeof label.text, "0x%" G_GINT64_MODIFIER "x", address);
  return label;
}

static gboolean is_unprintable(gunichar character)
{
  gboolean breaks_line = character == 0x2028 || character == 0x2029;
  gboolean marks_direction = character == 0x061c || character == 0x200e || character == 0x200f;
  gboolean embeds_direction =
      (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
  return g_unichar_iscntrl(character) || breaks_line || marks_direction || embeds_direction;
}

char *wo_text_printable(const char *text)
{
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  GString *printable = g_string_new(NULL);
  for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
    gunichar character = g_utf8_get_char(at);
    if (!is_unprintable(character))
      g_string_append_unichar(printable, character);
    else if (character < 0x100)
      g_string_append_printf(printable, "\\x%02x", character);
    else
      g_string_append_printf(printable, "\\u%04x", character);
  }
  return g_string_free(printable, FALSE);
}

const char *wo_text_basename(const char *path)
{
  const char *name = path;
  for (const char *at = path; *at != '\0'; at++) {
    if (*at == '/' || *at == '\\')
      name = at + 1;
  }
  return name;
}

guint32 wo_text_parse_cell(const char *file)
{
  const char *const prefix = "<cell ";
  if (!g_str_has_prefix(file, prefix) || !g_ascii_isdigit(file[strlen(prefix)]))
    return 0;
  char *end = NULL;
  guint64 number = g_ascii_strtoull(file + strlen(prefix), &end, 10);
  return g_str_equal(end, ">") && number <= G_MAXUINT32 ? (guint32)number : 0;
}

char *wo_text_name_file(const char *file)
{
  guint32 cell = wo_text_parse_cell(file);
  return cell > 0 ? g_strdup_printf(_("cell %s"), wo_format_count(cell).text) : g_strdup(file);
}

char *wo_text_name_line(const char *file, gint64 line, const char *function)
{
  if (wo_text_parse_cell(file) == 0)
    return g_strdup_printf("%s:%" G_GINT64_FORMAT "%s%s", file, line, function != NULL ? " " : "",
                           function != NULL ? function : "");
  g_autofree char *cell = wo_text_name_file(file);
  g_autofree char *place = g_strdup_printf(_("%s, line %s"), cell, wo_format_count(line).text);
  /* Python calls a cell's own code <module>, and IPython 8 called it <cell line: 3>. */
  gboolean is_in_function = function != NULL && *function != '<' && *function != '\0';
  return is_in_function ? g_strdup_printf("%s (%s)", place, function) : g_steal_pointer(&place);
}

void wo_text_init(void)
{
  g_autofree char *translations = wo_installation_find("../share/locale", "../../po");
  setlocale(LC_ALL, "");
  bindtextdomain(GETTEXT_PACKAGE, translations != NULL ? translations : WO_LOCALEDIR);
  bind_textdomain_codeset(GETTEXT_PACKAGE, "UTF-8");
  textdomain(GETTEXT_PACKAGE);
}
