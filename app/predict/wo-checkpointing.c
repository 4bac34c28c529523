#include "predict/wo-checkpointing.h"

#include <string.h>

/* A layer's output is at least this part of the largest tensor that it saves. */
#define OUTPUT_DIVISOR 64
/* All of a recomputation happens within this distance before the layer's backward pass. */
#define RECOMPUTATION_SPAN 0.2

typedef struct {
  WoEditedTrace *trace;
  gsize n_blocks;   /* before any were added */
  guint32 *units;   /* by module: 1 + the number of the checkpointed module that it is in, or 0 */
  WoPlace pass_end; /* of the forward pass at hand */
  gsize input;      /* the output of the call before, or G_MAXSIZE */
} Editor;

/* One call of a checkpointed module. */
typedef struct {
  gsize first;
  gsize end;
  WoPlace end_place;
  gsize output;
  WoPlace first_release; /* of what it saves */
  WoPlace last_release;
  gsize last_saved;
} Call;

/* How much of the path the pattern's parts match, or 0. */
static gsize match_start(GStrv pattern, const char *path)
{
  const char *part = path;
  for (gsize i = 0; pattern[i] != NULL; i++) {
    if (i > 0 && *part++ != '.')
      return 0;
    g_autofree char *name = g_strndup(part, strcspn(part, "."));
    if (!g_pattern_match_simple(pattern[i], name))
      return 0;
    part += strlen(name);
  }
  return (gsize)(part - path);
}

static guint32 *number_units(const WoEditedTrace *trace, const char *pattern)
{
  const WoSymbols *symbols = wo_edited_trace_get_symbols(trace);
  g_auto(GStrv) parts = g_strsplit(pattern, ".", -1);
  g_auto(WoInterner) names = {0};
  g_autofree guint8 *is_known = g_new0(guint8, symbols->texts.len);
  guint32 *units = g_new0(guint32, symbols->texts.len);
  WO_FOR_EACH_BLOCK (block, trace) {
    WoStringId module = wo_edited_trace_context_of(trace, block)->module;
    if (is_known[module])
      continue;
    const char *path = wo_symbols_text(symbols, module);
    gsize length = match_start(parts, path);
    units[module] = length > 0 ? 1 + wo_interner_add(&names, path, length) : 0;
    is_known[module] = TRUE;
  }
  return units;
}

static guint32 unit_of(const Editor *self, gsize index)
{
  const WoEditedBlock *block = &self->trace->blocks.data[index];
  return self->units[wo_edited_trace_context_of(self->trace, block)->module];
}

static gboolean is_in_same_call(const Editor *self, gsize index, gsize other)
{
  const WoEditedBlock *blocks = self->trace->blocks.data;
  return unit_of(self, index) == unit_of(self, other) &&
         blocks[index].phase == blocks[other].phase && blocks[index].repeat == blocks[other].repeat;
}

static gboolean outlives(const WoEditedBlock *block, const Call *call)
{
  return block->release > call->end_place && !wo_edited_block_is_lasting(block);
}

/* The next layer, or this one's last operator, is the first to be done with the output. */
static gsize find_output(const Editor *self, const Call *call)
{
  const WoEditedBlock *blocks = self->trace->blocks.data;
  gint64 largest = 0;
  for (gsize i = call->first; i < call->end; i++)
    largest = outlives(&blocks[i], call) ? MAX(largest, blocks[i].size) : largest;
  gsize output = G_MAXSIZE;
  for (gsize i = call->first; i < call->end; i++) {
    if (outlives(&blocks[i], call) && !blocks[i].rule.is_like_weight &&
        blocks[i].size >= largest / OUTPUT_DIVISOR &&
        (output == G_MAXSIZE || blocks[i].release < blocks[output].release))
      output = i;
  }
  return output;
}

static gboolean is_saved(const Editor *self, const Call *call, gsize index)
{
  const WoEditedBlock *block = &self->trace->blocks.data[index];
  return outlives(block, call) && index != call->output && block->release > self->pass_end &&
         (block->release != WO_PLACE_NEVER || block->role == WO_ROLE_KV_CACHE);
}

static Call measure_call(const Editor *self, gsize first)
{
  const WoEditedBlock *blocks = self->trace->blocks.data;
  Call call = {first, first, .first_release = WO_PLACE_NEVER};
  while (call.end < self->n_blocks && is_in_same_call(self, call.end, first))
    call.end++;
  call.end_place = call.end < self->n_blocks ? blocks[call.end].birth - 0.01 : self->trace->end;
  call.output = find_output(self, &call);
  for (gsize i = first; i < call.end; i++) {
    if (!is_saved(self, &call, i) || blocks[i].role == WO_ROLE_KV_CACHE)
      continue;
    call.first_release = MIN(call.first_release, blocks[i].release);
    call.last_release = MAX(call.last_release, blocks[i].release);
    call.last_saved = i;
  }
  return call;
}

/* Among the blocks that are still in order. */
static gsize count_before(const Editor *self, WoPlace place)
{
  WoEditedTrace sorted = *self->trace;
  sorted.blocks.len = self->n_blocks;
  return wo_edited_trace_count_before(&sorted, place);
}

static WoPlace find_backward_pass(const Editor *self, const Call *call)
{
  const WoEditedBlock *blocks = self->trace->blocks.data;
  WoPlace start = call->first_release;
  gsize next = count_before(self, start);
  for (gsize i = next; i-- > call->end && blocks[i].phase == WO_PHASE_BACKWARD &&
                       unit_of(self, i) == unit_of(self, call->first) &&
                       is_in_same_call(self, i, next - 1);)
    start = blocks[i].birth;
  return start;
}

/* A recomputed tensor is freed once it has been used, and so before its node sums a bias's
 * gradient.
 */
static WoPlace find_last_use(const Editor *self, WoPlace release)
{
  const WoEditedBlock *blocks = self->trace->blocks.data;
  for (gsize i = count_before(self, release); i-- > 0 && blocks[i].role == WO_ROLE_WORKSPACE;)
    release = blocks[i].birth - 0.05;
  return release;
}

/* The recomputation stops once it has the last saved tensor. */
static void recompute(Editor *self, const Call *call)
{
  WoEditedTrace *trace = self->trace;
  WoPlace origin = trace->blocks.data[call->first].birth;
  WoPlace start = find_backward_pass(self, call) - RECOMPUTATION_SPAN - 0.01;
  double scale = RECOMPUTATION_SPAN / (call->end_place - origin + 1);
  for (gsize i = call->first; i <= call->last_saved; i++) {
    WoEditedBlock copy = trace->blocks.data[i];
    if (wo_edited_block_is_lasting(&copy))
      continue;
    copy.birth = start + (copy.birth - origin) * scale;
    copy.release = is_saved(self, call, i)
                       ? find_last_use(self, MIN(copy.release, call->last_release))
                       : start + (MIN(copy.release, call->end_place) - origin) * scale;
    copy.phase = WO_PHASE_BACKWARD;
    wo_vector_push(&trace->blocks, copy);
  }
}

/* Without a graph, a tensor lasts about as long as the operators that follow it. Autocast keeps its
 * casts of weights until the forward pass is over. */
static void drop_saved(Editor *self, const Call *call)
{
  WoEditedBlock *blocks = self->trace->blocks.data;
  for (gsize i = call->first; i < call->end; i++) {
    if (!is_saved(self, call, i))
      continue;
    blocks[i].release =
        blocks[i].rule.is_like_weight
            ? self->pass_end
            : wo_edited_trace_guess_release(self->trace, i, call->end, call->end_place);
  }
}

static gboolean edit_call(Editor *self, const Call *call)
{
  if (call->first_release == WO_PLACE_NEVER)
    return FALSE;
  recompute(self, call);
  drop_saved(self, call);
  WoEditedBlock *input = self->input != G_MAXSIZE ? &self->trace->blocks.data[self->input] : NULL;
  if (input != NULL)
    input->release = MAX(input->release, call->last_release);
  return TRUE;
}

static WoPlace find_end_of_pass(const Editor *self, gsize index)
{
  const WoEditedBlock *blocks = self->trace->blocks.data;
  while (index < self->n_blocks && blocks[index].phase != WO_PHASE_BACKWARD)
    index++;
  return index < self->n_blocks ? blocks[index].birth - 0.5 : WO_PLACE_NEVER;
}

guint wo_checkpointing_apply(WoEditedTrace *trace, const char *pattern)
{
  g_autofree guint32 *units = number_units(trace, pattern);
  Editor self = {trace, trace->blocks.len, units, -1, G_MAXSIZE};
  guint n_calls = 0;
  for (gsize i = 0; i < self.n_blocks;) {
    if (trace->blocks.data[i].phase != WO_PHASE_FORWARD || unit_of(&self, i) == 0) {
      self.input = G_MAXSIZE;
      i++;
      continue;
    }
    if (trace->blocks.data[i].birth > self.pass_end)
      self.pass_end = find_end_of_pass(&self, i);
    Call call = measure_call(&self, i);
    n_calls += (guint)edit_call(&self, &call);
    self.input = call.output;
    i = call.end;
  }
  wo_edited_trace_tidy(trace);
  return n_calls;
}

/* Suggesting */

/* "layer1.0.conv1" gives "layer*.*": the first number, and any that ends the name before it. */
static char *find_pattern(const char *path)
{
  g_auto(GStrv) parts = g_strsplit(path, ".", -1);
  for (gsize i = 0; parts[i] != NULL; i++) {
    if (*parts[i] == '\0' || parts[i][strspn(parts[i], "0123456789")] != '\0')
      continue;
    GString *pattern = g_string_new(NULL);
    for (gsize j = 0; j < i; j++)
      g_string_append_printf(pattern, "%s%s", j > 0 ? "." : "", parts[j]);
    gsize length = pattern->len;
    while (length > 0 && g_ascii_isdigit(pattern->str[length - 1]))
      length--;
    const char *ending = length < pattern->len ? "*.*" : length > 0 ? ".*" : "*";
    return g_string_free(g_string_append(g_string_truncate(pattern, length), ending), FALSE);
  }
  return NULL;
}

char *wo_checkpointing_suggest(const WoEditedTrace *trace)
{
  const WoSymbols *symbols = wo_edited_trace_get_symbols(trace);
  g_autofree gint64 *saved = g_new0(gint64, symbols->texts.len);
  WO_FOR_EACH_BLOCK (block, trace) {
    gboolean is_in_model = trace->facts->sites->stack_phases[block->stack] & WO_STACK_IN_FORWARD;
    if (block->allocation != WO_NONE && is_in_model &&
        trace->facts->phases[block->allocation] == WO_PHASE_BACKWARD)
      return NULL;
    if (block->phase == WO_PHASE_FORWARD && block->role == WO_ROLE_ACTIVATION)
      saved[wo_edited_trace_context_of(trace, block)->module] += block->size / WO_KIB;
  }

  g_autoptr(GHashTable) totals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  const char *best = NULL;
  gsize most = 0;
  for (WoStringId module = 1; module < symbols->texts.len; module++) {
    g_autofree char *pattern =
        saved[module] > 0 ? find_pattern(wo_symbols_text(symbols, module)) : NULL;
    if (pattern == NULL)
      continue;
    gsize total = GPOINTER_TO_SIZE(g_hash_table_lookup(totals, pattern)) + (gsize)saved[module];
    g_hash_table_insert(totals, g_strdup(pattern), GSIZE_TO_POINTER(total));
    if (total > most)
      g_hash_table_lookup_extended(totals, pattern, (gpointer *)&best, NULL);
    most = MAX(most, total);
  }
  return g_strdup(best);
}
