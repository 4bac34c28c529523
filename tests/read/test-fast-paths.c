/* A snapshot reads the same by the fast paths as by the general one, however it was pickled and
 * wherever the reads of its stream happen to end. */
#include "read/pickle/wo-pickle.h"
#include "read/snapshot/wo-fields.h"
#include "read/wo-test-read.h"
#include "support/wo-test-files.h"

static const WoLoadOptions general = {.general_path_only = TRUE};

static WoSnapshot *load(GBytes *bytes, gsize read_size, const WoLoadOptions *options)
{
  g_autoptr(GError) error = NULL;
  WoSnapshot *snapshot = wo_test_load_bytes(bytes, read_size, options, &error);
  g_assert_no_error(error);
  return snapshot;
}

static char *describe_by_general_path(GBytes *bytes)
{
  g_autoptr(WoSnapshot) snapshot = load(bytes, 0, &general);
  g_assert_cmpuint(snapshot->devices.len, >, 0);
  return wo_test_describe(snapshot);
}

static void check(GBytes *bytes, gsize read_size, const WoLoadOptions *options,
                  const char *expected)
{
  g_autoptr(WoSnapshot) snapshot = load(bytes, read_size, options);
  wo_test_assert_described_as(snapshot, expected);
}

static void test_file(gconstpointer path)
{
  g_autoptr(GBytes) bytes = wo_test_read_file(path);
  g_autofree char *expected = describe_by_general_path(bytes);
  check(bytes, 0, NULL, expected);
  check(bytes, 509, NULL, expected);
}

static void test_writers(gconstpointer snapshot)
{
  g_autoptr(GBytes) original = wo_test_read_variant(snapshot, "protocol-4");
  g_autofree char *expected = describe_by_general_path(original);
  for (const char *const *writer = wo_test_writers; *writer != NULL; writer++) {
    g_test_message("%s", *writer);
    g_autoptr(GBytes) bytes = wo_test_read_variant(snapshot, *writer);
    check(bytes, 0, &general, expected);
    check(bytes, 0, NULL, expected);
    check(bytes, 331, NULL, expected);
  }
}

static void test_every_read_size(gconstpointer writer)
{
  g_autoptr(GBytes) bytes = wo_test_read_variant("every-key", writer);
  g_autofree char *expected = describe_by_general_path(bytes);
  for (gsize read_size = 1; read_size <= g_bytes_get_size(bytes); read_size++)
    check(bytes, read_size, NULL, expected);
}

/* Python never does this, but a pickle may: the two frame lists have the same opcodes. */
static void test_memo_entry_overwritten(void)
{
  static const char pickle[] = "\200\2}U\15device_traces]]("
                               "}(U\4lineK\1uq\0000"
                               "}(U\6actionU\3oomU\6frames](h\0h\0eu"
                               "}(U\4lineK\2uq\0000"
                               "}(U\6actionU\3oomU\6frames](h\0h\0eu"
                               "eas.";
  g_autoptr(GBytes) bytes = g_bytes_new_static(pickle, sizeof pickle - 1);
  g_autoptr(WoSnapshot) snapshot = load(bytes, 0, NULL);
  const WoDevice *device = snapshot->devices.data[0];
  g_assert_cmpuint(device->events.len, ==, 2);
  for (gsize i = 0; i < device->events.len; i++) {
    WoStack stack = wo_symbols_stack(&snapshot->symbols, wo_device_get_event(device, i).stack);
    g_assert_cmpint(wo_symbols_frame(&snapshot->symbols, stack.frames[0])->line, ==, i + 1);
  }
}

/* The events are spelt alike, but the entry that names their metadata changes in between. */
static void test_memo_entry_of_template_overwritten(void)
{
  static const char start[] = "\200\4\214\6action\2240\214\5alloc\2240\214\4addr\2240"
                              "\214\15user_metadata\2240\214\1a\2240}\214\15device_traces]](";
  static const char event[] = "}\224(h\0h\1h\2K\7h\3h\4u";
  static const char change[] = "\214\1bq\0040";
  g_autoptr(GString) pickle = g_string_new_len(start, sizeof start - 1);
  for (guint i = 0; i < 80; i++) {
    if (i == 40)
      g_string_append_len(pickle, change, sizeof change - 1);
    g_string_append_len(pickle, event, sizeof event - 1);
  }
  g_string_append(pickle, "eas.");

  g_autoptr(GBytes) bytes = g_bytes_new(pickle->str, pickle->len);
  g_autoptr(WoSnapshot) snapshot = load(bytes, 0, NULL);
  const WoDevice *device = snapshot->devices.data[0];
  g_assert_cmpuint(device->events.len, ==, 80);
  for (gsize i = 0; i < device->events.len; i++) {
    const WoContext *context =
        wo_symbols_context(device->symbols, wo_device_get_event(device, i).context);
    g_assert_cmpstr(wo_symbols_text(device->symbols, context->user_metadata), ==,
                    i < 40 ? "a" : "b");
  }
}

static gssize read_stream(gpointer stream, guint8 *buffer, gsize size, GError **error)
{
  return g_input_stream_read(stream, buffer, size, NULL, error);
}

static void parse(GBytes *bytes, WoSnapshot *snapshot, WoParsed *parsed)
{
  static WoBudget budget;
  g_auto(WoSource) source = {0};
  wo_source_init(&source, read_stream, g_memory_input_stream_new_from_bytes(bytes), g_object_unref,
                 &budget);
  wo_parsed_init(parsed, &snapshot->symbols, &budget);
  g_autoptr(GError) error = NULL;
  wo_pickle_parse(&source, parsed, TRUE, &error);
  g_assert_no_error(error);
}

/* The file is longer than the read buffer, so some of its events take the general path. */
static void test_trace_is_one_run_of_rows(void)
{
  g_autofree char *path = wo_test_fixture_path("train_all.pickle");
  g_autoptr(GBytes) bytes = wo_test_read_file(path);
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  g_auto(WoParsed) parsed = {0};
  parse(bytes, snapshot, &parsed);

  WoFields root;
  wo_parsed_read_fields(&parsed, parsed.root, &root);
  WoValue traces = wo_fields_get(&root, WO_KEY_DEVICE_TRACES);
  WoValue trace = wo_parsed_container(&parsed, traces)->items.data[0];
  g_assert_cmpuint(wo_parsed_container(&parsed, trace)->items.len, ==, 1);
}

static void test_unusual_frame_that_recurs_is_sealed(void)
{
  /* [frame, frame], where frame = {"line": True} */
  static const char pickle[] = "\200\4](}\224(\214\4line\210uh\0e.";
  g_autoptr(GBytes) bytes = g_bytes_new_static(pickle, sizeof pickle - 1);
  g_autoptr(WoSnapshot) snapshot = wo_snapshot_new();
  g_auto(WoParsed) parsed = {0};
  parse(bytes, snapshot, &parsed);
  g_assert_cmpint(wo_parsed_seal(&parsed, parsed.root).kind, ==, WO_VALUE_STACK);
}

int main(int argc, char **argv)
{
  static const char *const snapshots[] = {
      "batch-edges", "cuda_graph", "every-key", "late_start", "oom_fragmentation", "working_set",
  };
  g_test_init(&argc, &argv, NULL);
  wo_test_add_for_all_files("/fast-paths/file", test_file);
  for (gsize i = 0; i < G_N_ELEMENTS(snapshots); i++) {
    g_autofree char *name = g_strconcat("/fast-paths/writers/", snapshots[i], NULL);
    g_test_add_data_func(name, snapshots[i], test_writers);
  }
  g_test_add_data_func("/fast-paths/read-sizes/protocol-2", "protocol-2", test_every_read_size);
  g_test_add_data_func("/fast-paths/read-sizes/protocol-4", "protocol-4", test_every_read_size);
  g_test_add_data_func("/fast-paths/read-sizes/libtorch", "libtorch", test_every_read_size);
  g_test_add_func("/fast-paths/memo-entry-overwritten", test_memo_entry_overwritten);
  g_test_add_func("/fast-paths/template-entry-overwritten",
                  test_memo_entry_of_template_overwritten);
  g_test_add_func("/fast-paths/one-run-of-rows", test_trace_is_one_run_of_rows);
  g_test_add_func("/fast-paths/recurring-frame", test_unusual_frame_that_recurs_is_sealed);
  return g_test_run();
}
