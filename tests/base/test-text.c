#include "base/wo-text.h"

/* By value: a label that a call returns does not outlive g_assert_cmpstr()'s first statement. */
static void assert_label(WoLabel label, const char *expected)
{
  g_assert_cmpstr(label.text, ==, expected);
}

static void test_bytes(void)
{
  assert_label(wo_format_bytes(0), "0 B");
  assert_label(wo_format_bytes(1023), "1023 B");
  assert_label(wo_format_bytes(1536), "1.5 KiB");
  assert_label(wo_format_bytes(10 * WO_MIB), "10 MiB");
  assert_label(wo_format_bytes(100 * WO_MIB + 1), "100 MiB");
  assert_label(wo_format_bytes(1555 * WO_MIB), "1.52 GiB");
  assert_label(wo_format_bytes(-3 * WO_MIB), "-3 MiB");
  assert_label(wo_format_bytes(G_MAXINT64), "8 EiB");
  assert_label(wo_format_bytes(G_MININT64), "-8 EiB");
}

static void test_rounding_carries_into_the_next_unit(void)
{
  assert_label(wo_format_bytes(WO_GIB - 1), "1 GiB");
  assert_label(wo_format_bytes(1023 * WO_MIB), "1023 MiB");
  assert_label(wo_format_duration(999999), "1 s");
}

static void test_ticks(void)
{
  assert_label(wo_format_bytes_tick(0, WO_GIB, 8 * WO_GIB), "0");
  assert_label(wo_format_bytes_tick(1536 * WO_MIB, 512 * WO_MIB, 2 * WO_GIB), "1.5 GiB");
  assert_label(wo_format_bytes_tick(WO_GIB + 64 * WO_MIB, 64 * WO_MIB, 2 * WO_GIB), "1088 MiB");
  assert_label(wo_format_bytes_tick(WO_GIB + WO_KIB, WO_KIB, 2 * WO_GIB), "1,048,577 KiB");
}

static void test_counts(void)
{
  assert_label(wo_format_count(0), "0");
  assert_label(wo_format_count(-999), "-999");
  assert_label(wo_format_count(1234567), "1,234,567");
  assert_label(wo_format_count(G_MININT64), "-9,223,372,036,854,775,808");
}

static void test_durations(void)
{
  assert_label(wo_format_duration(87), "87 µs");
  assert_label(wo_format_duration(1250), "1.25 ms");
  assert_label(wo_format_duration(90 * G_TIME_SPAN_SECOND), "90 s");
  assert_label(wo_format_duration(200 * G_TIME_SPAN_SECOND), "3 min 20 s");
  assert_label(wo_format_duration(150 * G_TIME_SPAN_MINUTE), "2 h 30 min");
}

static void test_timestamps(void)
{
  assert_label(wo_format_timestamp(1700000000000042), "2023-11-14 22:13:20.000042");
  assert_label(wo_format_timestamp(-5), "-5 µs");
  assert_label(wo_format_timestamp((gint64)1 << 61), "2305843009213693952 µs");
}

static void assert_printable(const char *text, const char *expected)
{
  g_autofree char *printable = wo_text_printable(text);
  g_assert_cmpstr(printable, ==, expected);
}

static void test_printable(void)
{
  assert_printable("größe <b>", "größe <b>");
  assert_printable("a\nb\033[2J\x7f\xc2\x9b", "a\\x0ab\\x1b[2J\\x7f\\x9b");
  assert_printable("\xff", "\uFFFD");

  const gunichar invisible[] = {0x061c, 0x200e, 0x200f, 0x2028, 0x202e, 0x2066};
  for (gsize i = 0; i < G_N_ELEMENTS(invisible); i++) {
    g_autofree char *text = g_ucs4_to_utf8(&invisible[i], 1, NULL, NULL, NULL);
    g_autofree char *escape = g_strdup_printf("\\u%04x", invisible[i]);
    assert_printable(text, escape);
  }
}

static void test_basename(void)
{
  g_assert_cmpstr(wo_text_basename("/src/train.py"), ==, "train.py");
  g_assert_cmpstr(wo_text_basename("C:\\src\\train.py"), ==, "train.py");
  g_assert_cmpstr(wo_text_basename("<stdin>"), ==, "<stdin>");
}

int main(int argc, char **argv)
{
  g_setenv("TZ", "UTC", TRUE);
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/text/bytes", test_bytes);
  g_test_add_func("/text/carry", test_rounding_carries_into_the_next_unit);
  g_test_add_func("/text/ticks", test_ticks);
  g_test_add_func("/text/counts", test_counts);
  g_test_add_func("/text/durations", test_durations);
  g_test_add_func("/text/timestamps", test_timestamps);
  g_test_add_func("/text/printable", test_printable);
  g_test_add_func("/text/basename", test_basename);
  return g_test_run();
}
