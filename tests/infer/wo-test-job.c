#include "infer/wo-test-job.h"

#include "export/print/wo-explain.h"
#include "support/wo-test-build.h"

#include <json-glib/json-glib.h>

#define SEGMENT_SPACING ((gint64)1 << 36)

static void start_job(WoTestJob *self)
{
  *self = (WoTestJob){wo_snapshot_new()};
  self->device = wo_snapshot_ensure_device(self->snapshot, WO_DEVICE_GPU, 0);
}

static void clear_job(WoTestJob *self)
{
  g_clear_pointer(&self->analysis, wo_analysis_free);
  g_autoptr(WoSnapshot) snapshot = self->snapshot;
  wo_vector_clear(&self->blocks);
}

static WoStackId stack_of(WoTestJob *self, const char *stack)
{
  return stack != NULL ? wo_test_stack(self->snapshot, stack) : WO_STACK_NOT_CAPTURED;
}

void wo_test_job_reserve(WoTestJob *self, gint64 size, guint64 pool)
{
  WoContextId context = wo_test_context(self->snapshot, 0, pool);
  self->next_address = (self->device->final_segments.len + 1) * SEGMENT_SPACING;
  wo_test_add_event(self->device, WO_ACTION_SEGMENT_ALLOC, self->next_address, size)->context =
      context;
  wo_test_add_segment(self->device, self->next_address, size)->context = context;
}

guint wo_test_job_allocate(WoTestJob *self, gint64 size, const char *stack)
{
  if (self->next_address == 0)
    wo_test_job_reserve(self, SEGMENT_SPACING, 0);
  WoBlock block = {self->next_address, wo_settings_round(self->device->settings, size), size,
                   stack_of(self, stack)};
  wo_test_add_event(self->device, WO_ACTION_ALLOC, block.address, size)->stack = block.stack;
  self->next_address += (guint64)block.size;
  wo_vector_push(&self->blocks, block);
  return (guint)self->blocks.len - 1;
}

void wo_test_job_free(WoTestJob *self, guint block)
{
  WoBlock *freed = &self->blocks.data[block];
  wo_test_add_free(self->device, freed->address, freed->requested);
  if (freed->address + (guint64)freed->size == self->next_address)
    self->next_address = freed->address;
  freed->size = 0;
}

void wo_test_job_scratch(WoTestJob *self, int count, gint64 size, const char *stack)
{
  for (int i = 0; i < count; i++)
    wo_test_job_free(self, wo_test_job_allocate(self, size, stack));
}

guint wo_test_job_keep(WoTestJob *self, int count, gint64 size, const char *stack)
{
  guint first = (guint)self->blocks.len;
  for (int i = 0; i < count; i++)
    wo_test_job_allocate(self, size, stack);
  return first;
}

void wo_test_job_free_many(WoTestJob *self, guint first, int count)
{
  for (int i = 0; i < count; i++)
    wo_test_job_free(self, first + (guint)i);
}

void wo_test_job_run_out(WoTestJob *self, gint64 request, gint64 device_free, const char *stack)
{
  WoStackId id = stack_of(self, stack);
  wo_test_add_event(self->device, WO_ACTION_OOM, (guint64)device_free, request)->stack = id;
}

void wo_test_job_annotate(WoTestJob *self, const char *name)
{
  WoMark mark = {.name = wo_symbols_add_string(&self->snapshot->symbols, name, strlen(name))};
  gsize first_event = self->device->unpaired_events.len;
  wo_test_job_scratch(self, 1, 1, "train.py:99:main");
  mark.is_start = TRUE;
  mark.time_us = self->device->unpaired_events.data[first_event].time_us;
  wo_vector_push(&self->snapshot->marks, mark);
  mark.is_start = FALSE;
  mark.time_us = wo_vector_last(&self->device->unpaired_events)->time_us;
  wo_vector_push(&self->snapshot->marks, mark);
}

void wo_test_job_end_step(WoTestJob *self)
{
  WoDevice *device = self->device;
  if (device->step_marks.len == 0)
    wo_vector_push(&device->step_marks, (WoStepMark){0});
  WoStepMark mark = {(WoMoment)device->unpaired_events.len, device->step_marks.len};
  wo_vector_push(&device->step_marks, mark);
}

static WoStringId add_text(WoTestJob *self, const char *text)
{
  return text != NULL ? wo_symbols_add_string(&self->snapshot->symbols, text, strlen(text)) : 0;
}

WoHolder *wo_test_job_search(WoTestJob *self, const char *function, gint64 size)
{
  WoHolder holder = {WO_HOLDER_CONTAINER, function != NULL ? WO_SCOPE_LOCAL : WO_SCOPE_GLOBAL};
  holder.path = add_text(self, "outputs");
  holder.file = add_text(self, "train.py");
  holder.function = add_text(self, function);
  for (gsize i = 0; i < self->blocks.len; i++) {
    if (self->blocks.data[i].size > 0 && self->blocks.data[i].requested == size)
      wo_vector_push(&holder.addresses, self->blocks.data[i].address);
  }
  holder.count = holder.length = (gint64)holder.addresses.len;
  holder.bytes = holder.count * size;
  WoHolderSearch search = {WO_SEARCH_ON_GROWTH,
                           wo_vector_last(&self->device->unpaired_events)->time_us, holder.bytes};
  wo_vector_push(&search.holders, holder);
  wo_vector_push(&self->device->searches, search);
  return search.holders.data;
}

void wo_test_job_wrap(WoTestJob *self)
{
  self->device->unpaired_events.len = 0;
}

void wo_test_job_thin(WoTestJob *self)
{
  self->device->thinned_until = (WoMoment)self->device->unpaired_events.len;
}

static void list_final_blocks(WoTestJob *self, WoSegment *segment)
{
  segment->first_block = self->device->final_blocks.len;
  for (gsize i = 0; i < self->blocks.len; i++) {
    WoBlock block = self->blocks.data[i];
    if (block.size == 0 || block.address - segment->address >= (guint64)segment->size)
      continue;
    block.state = WO_BLOCK_ALLOCATED;
    block.context = segment->context;
    block.has_address = TRUE;
    wo_vector_push(&self->device->final_blocks, block);
    segment->n_blocks++;
  }
}

const WoAnalysis *wo_test_job_analyse(WoTestJob *self)
{
  for (gsize i = 0; i < self->device->final_segments.len; i++)
    list_final_blocks(self, &self->device->final_segments.data[i]);
  wo_test_finish(self->snapshot);
  g_assert_false(self->device->disagrees);
  self->analysis = wo_analysis_new_with_capacity(self->device, NULL, self->capacity);
  return self->analysis;
}

/* The values at a key such as "leaks[].rule", each in quotes. */
static char *query_explanation(WoTestJob *job, const char *key)
{
  wo_test_job_analyse(job);
  g_autoptr(GPtrArray) analyses = g_ptr_array_new();
  g_ptr_array_add(analyses, job->analysis);
  g_autofree char *text =
      wo_explanation_to_json(&(WoExplanation){.snapshot = job->snapshot, .analyses = analyses});
  g_autoptr(JsonNode) report = json_from_string(text, NULL);
  g_autoptr(GString) path = g_string_new(key);
  g_string_replace(path, "[]", "[*]", 0);
  g_string_prepend(path, "$.");
  g_autoptr(JsonNode) values = json_path_query(path->str, report, NULL);
  return json_to_string(values, FALSE);
}

/* A row of rules, or the first of them all. */
typedef struct {
  const char *key;
  const WoTestRule *row;
} RuleCase;

static gboolean reports_rule(const RuleCase *test, int value)
{
  WoTestJob job;
  start_job(&job);
  test->row->run(&job, value);
  g_autofree char *reported = query_explanation(&job, test->key);
  g_autofree char *quoted = g_strdup_printf("\"%s\"", test->row->rule);
  g_test_message("%d gives %s", value, reported);
  clear_job(&job);
  return strstr(reported, quoted) != NULL;
}

static void test_rule(gconstpointer data)
{
  const RuleCase *test = data;
  g_assert_true(reports_rule(test, test->row->inside));
  g_assert_false(reports_rule(test, test->row->outside));
}

/* The first column of the table that has the key as its first heading. */
static GStrv read_documented_rules(const char *key)
{
  g_autofree char *path =
      g_build_filename(g_getenv("WHYOOM_SOURCE"), "docs/reference/explain.md", NULL);
  g_autofree char *text = NULL;
  g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
  g_autofree char *heading = g_strdup_printf("\n| `%s` |", key);
  const char *table = strstr(text, heading);
  g_assert_nonnull(table);

  g_auto(GStrv) lines = g_strsplit(table + 1, "\n", -1);
  g_autoptr(GStrvBuilder) names = g_strv_builder_new();
  for (char **line = lines + 2; *line != NULL && **line == '|'; line++) {
    g_auto(GStrv) parts = g_strsplit(*line, "`", 3);
    g_strv_builder_add(names, parts[1]);
  }
  return g_strv_builder_end(names);
}

static void test_manual(gconstpointer data)
{
  const RuleCase *test = data;
  g_auto(GStrv) documented = read_documented_rules(test->key);
  g_autoptr(GHashTable) tested = g_hash_table_new(g_str_hash, g_str_equal);
  for (const WoTestRule *row = test->row; row->rule != NULL; row++) {
    g_assert_true(g_strv_contains((const char *const *)documented, row->rule));
    g_hash_table_add(tested, (char *)row->rule);
  }
  g_assert_cmpuint(g_hash_table_size(tested), ==, g_strv_length(documented));
}

static void add_rule_case(const char *path, RuleCase test, GTestDataFunc function)
{
  g_test_add_data_func_full(path, g_memdup2(&test, sizeof test), function, g_free);
}

void wo_test_add_rules(const char *key, const WoTestRule *rules)
{
  for (const WoTestRule *row = rules; row->rule != NULL; row++) {
    g_autofree char *path = g_strjoin("/", "", key, row->rule, row->boundary, NULL);
    add_rule_case(path, (RuleCase){key, row}, test_rule);
  }
  g_autofree char *path = g_strjoin("/", "", key, "manual", NULL);
  add_rule_case(path, (RuleCase){key, rules}, test_manual);
}

static gboolean holds(const WoTestThreshold *threshold, int value)
{
  WoTestJob job;
  start_job(&job);
  gboolean result = threshold->holds(&job, value);
  clear_job(&job);
  return result;
}

static void test_threshold(gconstpointer data)
{
  const WoTestThreshold *threshold = data;
  g_assert_true(holds(threshold, threshold->inside));
  g_assert_false(holds(threshold, threshold->outside));
}

void wo_test_add_thresholds(const WoTestThreshold *thresholds)
{
  for (const WoTestThreshold *row = thresholds; row->boundary != NULL; row++) {
    g_autofree char *path = g_strconcat("/thresholds/", row->boundary, NULL);
    g_test_add_data_func(path, row, test_threshold);
  }
}
