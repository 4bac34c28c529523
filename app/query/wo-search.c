#include "query/wo-search.h"

#include <string.h>

/* Shorter runs of hexadecimal digits are more likely words, such as "add", or line numbers. */
#define MIN_BARE_DIGITS 5

typedef struct {
  const WoSymbols *symbols;
  const char *needle;
  guint8 *strings; /* for each: 0 not looked at yet, else 1 + whether it matches */
  guint64 digits;
  guint n_digits; /* 0 when the query is no address */
} Query;

static gboolean text_matches(const Query *query, const char *text)
{
  g_autofree char *folded = g_utf8_casefold(text, -1);
  return strstr(folded, query->needle) != NULL;
}

static gboolean text_is(const Query *query, const char *text)
{
  g_autofree char *folded = g_utf8_casefold(text, -1);
  return g_str_equal(folded, query->needle);
}

static gboolean any_string_matches(Query *query, const WoStringId *ids, gsize count)
{
  for (gsize i = 0; i < count; i++) {
    if (query->strings[ids[i]] == 0)
      query->strings[ids[i]] = 1 + text_matches(query, wo_symbols_text(query->symbols, ids[i]));
    if (query->strings[ids[i]] == 2)
      return TRUE;
  }
  return FALSE;
}

static gboolean frame_matches(Query *query, const WoFrame *frame)
{
  const WoStringId fx[] = {frame->fx_op, frame->fx_name, frame->fx_target, frame->fx_trace};
  g_autofree char *text = g_strdup_printf(
      "%s:%" G_GINT64_FORMAT ":%s", wo_symbols_text(query->symbols, frame->filename),
      MAX(frame->line, 0), wo_symbols_text(query->symbols, frame->name));
  return text_matches(query, text) || any_string_matches(query, fx, G_N_ELEMENTS(fx));
}

static guint8 *match_stacks(Query *query)
{
  guint32 n_frames = wo_interner_count(&query->symbols->frames);
  g_autofree guint8 *frames = g_new0(guint8, n_frames + 1);
  for (WoFrameId id = 0; id < n_frames; id++)
    frames[id] = (guint8)frame_matches(query, wo_symbols_frame(query->symbols, id));

  guint32 n_stacks = wo_interner_count(&query->symbols->stacks);
  guint8 *stacks = g_new0(guint8, n_stacks);
  for (WoStackId id = 0; id < n_stacks; id++) {
    WoStack stack = wo_symbols_stack(query->symbols, id);
    for (guint32 i = 0; i < stack.depth; i++)
      stacks[id] |= frames[stack.frames[i]];
  }
  return stacks;
}

static guint8 *match_texts(const Query *query, const WoTexts *texts)
{
  guint8 *matches = g_new0(guint8, wo_interner_count(&texts->texts));
  for (WoTextId id = 1; id < wo_interner_count(&texts->texts); id++)
    matches[id] = (guint8)text_matches(query, wo_texts_get(texts, id));
  return matches;
}

/* A block of the backward pass is also found by the forward stack that it belongs to. */
static guint8 *match_contexts(const WoTexts *texts, const guint8 *matching_texts,
                              const guint8 *stacks)
{
  const WoSymbols *symbols = texts->device->symbols;
  guint32 count = wo_interner_count(&symbols->contexts);
  guint8 *contexts = g_new0(guint8, count);
  for (WoContextId id = 0; id < count; id++) {
    const WoContext *context = wo_symbols_context(symbols, id);
    contexts[id] = matching_texts[texts->pattern_of_context[id]] ||
                   (context->forward_stack > WO_STACK_EMPTY && stacks[context->forward_stack]);
    for (const WoAttribute *row = wo_attributes; row < wo_attributes + WO_N_ATTRIBUTES; row++) {
      if ((row->uses & WO_USE_SEARCH) && wo_attribute_has_field(row))
        contexts[id] |= matching_texts[texts->of_string[wo_context_get_text(context, row)]];
    }
  }
  return contexts;
}

/* A role or a phase must be typed in full, or every short query would find most blocks. */
static guint8 *match_keys(const Query *query, const WoFacts *facts, WoAttributeId attribute,
                          WoKeyLabelFunc label)
{
  g_auto(WoAttributeKeys) keys;
  wo_attribute_keys_init(&keys, facts, attribute);
  guint8 *matches = g_new0(guint8, keys.n_keys + 1);
  for (guint32 key = 0; key < keys.n_keys; key++) {
    g_autofree char *shown = label(facts, attribute, key);
    g_autofree char *name =
        attribute != WO_BY_SITE ? wo_attribute_key_to_text(facts, attribute, key) : NULL;
    matches[key] = attribute == WO_BY_SITE
                       ? (guint8)text_matches(query, shown)
                       : name != NULL && (text_is(query, shown) || text_is(query, name));
  }
  return matches;
}

/* Those that are read from a stack, a range or a search for holders. */
static void match_inferred(const WoTexts *texts, const guint8 *matching_texts, guint8 *stacks,
                           guint8 *mask)
{
  const WoDevice *device = texts->device;
  for (WoStackId id = 0; id < wo_interner_count(&device->symbols->stacks); id++)
    stacks[id] |=
        matching_texts[texts->operators[id]] | matching_texts[texts->compiled_regions[id]];
  for (gsize i = 0; texts->range_of_allocation != NULL && i < device->allocations.extents.len; i++)
    mask[i] |= matching_texts[texts->range_of_allocation[i]];
  for (gsize i = 0; texts->holder_of_allocation != NULL && i < device->allocations.extents.len; i++)
    mask[i] |= matching_texts[texts->holder_of_allocation[i]];
}

static void parse_address(Query *query)
{
  /* The web viewer writes an address as b'7f12a0001000_0, and people paste that. */
  gboolean has_prefix =
      g_str_has_prefix(query->needle, "0x") || g_str_has_prefix(query->needle, "b'");
  const char *start = query->needle + (has_prefix ? 2 : 0);
  g_autofree char *digits = g_strndup(start, has_prefix ? strcspn(start, "_") : strlen(start));
  gsize length = strlen(digits);
  if (length <= 16 && (has_prefix || length >= MIN_BARE_DIGITS) &&
      g_ascii_string_to_unsigned(digits, 16, 0, G_MAXUINT64, &query->digits, NULL))
    query->n_digits = (guint)length;
}

static void match_annotated(const WoDevice *device, const guint8 *contexts, guint8 *mask)
{
  for (gsize i = 0; i < device->annotates.len; i++) {
    guint32 number = device->annotates.data[i];
    if (contexts[wo_device_get_event(device, number).context] &&
        device->events.data[number].allocation != WO_NONE)
      mask[device->events.data[number].allocation] = 1;
  }
}

static gboolean address_matches(const Query *query, WoExtent allocation)
{
  if (query->n_digits == 0)
    return FALSE;
  guint64 mask = G_MAXUINT64 >> (64 - 4 * query->n_digits);
  for (guint64 rest = allocation.address; rest > mask >> 4; rest >>= 4) {
    if ((rest & mask) == query->digits)
      return TRUE;
  }
  return wo_extent_holds(allocation, query->digits);
}

/* Each of the following sets `found` for the allocations that it finds. */

static void find_words(const WoFacts *facts, WoKeyLabelFunc label, const char *words, guint8 *found)
{
  const WoSites *sites = facts->sites;
  const WoDevice *device = sites->device;
  g_autofree guint8 *strings = g_new0(guint8, device->symbols->texts.len);
  Query query = {device->symbols, words, strings};
  parse_address(&query);
  g_autofree guint8 *stacks = match_stacks(&query);
  g_autofree guint8 *texts = match_texts(&query, &facts->texts);
  g_autofree guint8 *labels = match_keys(&query, facts, WO_BY_SITE, label);
  g_autofree guint8 *roles = match_keys(&query, facts, WO_BY_ROLE, label);
  g_autofree guint8 *phases = match_keys(&query, facts, WO_BY_PHASE, label);

  match_inferred(&facts->texts, texts, stacks, found);
  g_autofree guint8 *contexts = match_contexts(&facts->texts, texts, stacks);
  match_annotated(device, contexts, found);
  for (gsize i = 0; i < device->allocations.extents.len; i++) {
    WoExtent allocation = wo_device_get_allocation(device, i);
    found[i] = found[i] || stacks[allocation.stack] || contexts[allocation.context] ||
               labels[sites->of_allocation[i]] || roles[facts->roles[i]] ||
               phases[facts->phases[i]] || address_matches(&query, allocation);
  }
}

static void find_calls(const WoDevice *device, const char *value, guint8 *found)
{
  g_autofree guint8 *strings = g_new0(guint8, device->symbols->texts.len);
  g_autofree guint8 *stacks = match_stacks(&(Query){device->symbols, value, strings});
  for (gsize i = 0; i < device->allocations.extents.len; i++)
    found[i] |= stacks[wo_device_get_allocation(device, i).stack];
}

static void find_address(const WoDevice *device, const char *value, guint8 *found)
{
  Query query = {device->symbols, value};
  parse_address(&query);
  for (gsize i = 0; i < device->allocations.extents.len; i++)
    found[i] |= address_matches(&query, wo_device_get_allocation(device, i));
}

static void find_sizes(const WoDevice *device, const WoTerm *term, guint8 *found)
{
  for (gsize i = 0; i < device->allocations.extents.len; i++) {
    gint64 size = wo_device_get_allocation(device, i).size;
    found[i] = size >= term->low && size <= term->high;
  }
}

static WoTermProblem find_steps(const WoFacts *facts, const WoTerm *term, guint8 *found)
{
  const WoSteps *steps = &facts->steps;
  const WoTimeline *timeline = &facts->sites->device->allocations;
  gint64 oldest = wo_steps_get_number(steps, 0);
  gint64 first = MAX(term->low, oldest) - oldest;
  gint64 last = MIN(term->high - oldest, (gint64)steps->starts.len - 1);
  if (first > last)
    return WO_TERM_UNKNOWN_STEP;
  guint32 start =
      wo_timeline_count_born(timeline, wo_steps_get_moments(steps, (guint32)first).first);
  guint32 end = wo_timeline_count_born(timeline, wo_steps_get_moments(steps, (guint32)last).last);
  for (guint32 i = start; i < end; i++)
    found[i] = 1;
  return WO_TERM_IS_FINE;
}

/* Attributes */

static gboolean is_inside_number(const char *text, const char *at)
{
  return at > text && g_ascii_isdigit(at[-1]) && g_ascii_isdigit(*at);
}

/* "layers.1" is not in "layers.12". Nor, among PyTorch's words, is "float16" in "bfloat16". */
static gboolean has_part(const char *text, const char *part, gboolean is_keyword)
{
  gsize length = strlen(part);
  for (const char *at = strstr(text, part); at != NULL; at = strstr(at + 1, part)) {
    gboolean cuts_word = is_keyword && at > text && g_ascii_isalpha(at[-1]) && g_ascii_isalpha(*at);
    if (!cuts_word && !is_inside_number(text, at) && !is_inside_number(text, at + length))
      return TRUE;
  }
  return FALSE;
}

/* Without spaces after commas, so that "[4,512]" is the shape "[4, 512]". */
static char *normalize(const char *text)
{
  g_autofree char *folded = g_utf8_casefold(text, -1);
  GString *result = g_string_new(folded);
  g_string_replace(result, ", ", ",", 0);
  return g_string_free(result, FALSE);
}

typedef struct {
  const WoFacts *facts;
  WoKeyLabelFunc label;
  const WoTerm *term;
  WoAttributeId attribute;
  char *value; /* normalized, and not empty */
} Test;

static gboolean text_passes(const Test *test, const char *text)
{
  if (text == NULL)
    return FALSE;
  g_autofree char *normal = normalize(text);
  gboolean is_keyword = wo_attributes[test->attribute].text_kind == WO_TEXT_KEYWORD;
  return test->term->is_exact ? g_str_equal(normal, test->value)
                              : has_part(normal, test->value, is_keyword);
}

/* By its name for programs, or as people see it. "No module" is not a module's name. */
static gboolean key_passes(const Test *test, guint32 key)
{
  const WoFacts *facts = test->facts;
  if (wo_attribute_is_text(&wo_attributes[test->attribute]))
    return text_passes(test, wo_texts_get(&facts->texts, key));
  g_autofree char *shown = test->label(facts, test->attribute, key);
  g_autofree char *name =
      test->attribute != WO_BY_SITE ? wo_attribute_key_to_text(facts, test->attribute, key) : NULL;
  return text_passes(test, shown) || text_passes(test, name);
}

static gboolean any_key_passes(const Test *test, guint32 n_keys)
{
  for (guint32 key = 0; key < n_keys; key++) {
    if (key_passes(test, key))
      return TRUE;
  }
  return FALSE;
}

static WoTermProblem find_keys(const Test *test, guint8 *found)
{
  g_auto(WoAttributeKeys) keys;
  wo_attribute_keys_init(&keys, test->facts, test->attribute);
  gboolean is_closed = test->attribute == WO_BY_ROLE || test->attribute == WO_BY_PHASE;
  if (is_closed && !any_key_passes(test, keys.n_keys))
    return WO_TERM_UNKNOWN_VALUE;

  /* For each: 0 not looked at yet, else 1 + whether it passes. */
  g_autofree guint8 *verdicts = g_new0(guint8, keys.n_keys + 1);
  gboolean is_in_file = !wo_attribute_is_text(&wo_attributes[test->attribute]);
  for (guint32 i = 0; i < test->facts->sites->device->allocations.extents.len; i++) {
    guint32 key = wo_attribute_key_of(&keys, i);
    if (verdicts[key] == 0)
      verdicts[key] = 1 + key_passes(test, key);
    found[i] |= verdicts[key] == 2;
    is_in_file |= key != 0;
  }
  return is_in_file ? WO_TERM_IS_FINE : WO_TERM_NOT_IN_FILE;
}

static WoTermProblem find_value(Test test, const char *value, guint8 *found)
{
  const WoDevice *device = test.facts->sites->device;
  g_autofree char *normal = normalize(value);
  test.value = normal;
  if (test.attribute == WO_BY_CALLS)
    find_calls(device, value, found);
  else if (test.attribute == WO_BY_ALLOCATION)
    find_address(device, value, found);
  else
    return find_keys(&test, found);
  return WO_TERM_IS_FINE;
}

/* A module goes by its path and by its pattern, which are two attributes of one name. */
static WoTermProblem find_attribute(const WoFacts *facts, WoKeyLabelFunc label, const WoTerm *term,
                                    guint8 *found)
{
  WoTermProblem problem = WO_TERM_IS_FINE;
  for (WoAttributeId id = 0; id < WO_N_ATTRIBUTES; id++) {
    if (!wo_filter_has_attribute(id) || !g_str_equal(wo_attributes[id].name, term->key))
      continue;
    for (guint i = 0; i < term->values->len && problem == WO_TERM_IS_FINE; i++)
      problem = find_value((Test){facts, label, term, id}, term->values->pdata[i], found);
  }
  return problem;
}

/* The whole query */

static WoTermProblem find_term(const WoFacts *facts, WoKeyLabelFunc label, const WoTerm *term,
                               guint8 *found)
{
  const WoDevice *device = facts->sites->device;
  switch (term->kind) {
  case WO_TERM_ATTRIBUTE:
    return find_attribute(facts, label, term, found);
  case WO_TERM_STEP:
    return find_steps(facts, term, found);
  case WO_TERM_SIZE:
    find_sizes(device, term, found);
    return WO_TERM_IS_FINE;
  default:
    find_words(facts, label, term->values->pdata[0], found);
    gboolean finds_any = memchr(found, 1, device->allocations.extents.len) != NULL;
    return term->key == NULL || finds_any ? WO_TERM_IS_FINE : WO_TERM_UNKNOWN_KEY;
  }
}

static WoTermProblem narrow(const WoFacts *facts, WoKeyLabelFunc label, const WoTerm *term,
                            guint8 *mask)
{
  gsize count = facts->sites->device->allocations.extents.len;
  g_autofree guint8 *found = g_new0(guint8, count + 1);
  WoTermProblem problem =
      term->problem != WO_TERM_IS_FINE ? term->problem : find_term(facts, label, term, found);
  for (gsize i = 0; i < count; i++)
    mask[i] &= problem == WO_TERM_IS_FINE && found[i] != term->is_negated;
  return problem;
}

static void sum_matches(WoMatches *self, const WoTimeline *timeline, const guint8 *mask)
{
  g_auto(WoIndexVector) members = {0};
  for (guint32 i = 0; i < timeline->extents.len; i++) {
    if (mask[i])
      wo_vector_push(&members, i);
  }
  self->count = (guint32)members.len;
  wo_timeline_sum(timeline, &members, &self->alive);
}

WoMatches *wo_search(const WoFacts *facts, WoKeyLabelFunc label, const char *query)
{
  const WoTimeline *timeline = &facts->sites->device->allocations;
  gsize count = timeline->extents.len;
  guint8 *mask = memset(g_new(guint8, count + 1), 1, count + 1);
  WoMatches *self = g_new0(WoMatches, 1);
  g_autoptr(GPtrArray) terms = wo_filter_parse(query);
  for (guint i = 0; i < terms->len && self->bad_term == NULL; i++) {
    WoTerm *term = terms->pdata[i];
    term->problem = narrow(facts, label, term, mask);
    if (term->problem != WO_TERM_IS_FINE)
      self->bad_term = g_ptr_array_steal_index(terms, i);
  }
  sum_matches(self, timeline, mask);
  self->mask = g_bytes_new_take(mask, count);
  return self;
}

void wo_matches_free(WoMatches *self)
{
  g_clear_pointer(&self->bad_term, wo_term_free);
  wo_series_clear(&self->alive);
  g_bytes_unref(self->mask);
  g_free(self);
}

guint32 wo_matches_step(const WoMatches *self, guint32 from, gboolean forwards)
{
  if (self->count == 0)
    return WO_NONE;
  gsize count;
  const guint8 *mask = g_bytes_get_data(self->mask, &count);
  gsize at = from != WO_NONE ? from : forwards ? count - 1 : 0;
  do {
    if (forwards)
      at = at + 1 < count ? at + 1 : 0;
    else
      at = at > 0 ? at - 1 : count - 1;
  } while (mask[at] == 0);
  return (guint32)at;
}

guint32 wo_matches_position(const WoMatches *self, guint32 allocation)
{
  const guint8 *mask = g_bytes_get_data(self->mask, NULL);
  if (allocation == WO_NONE || mask[allocation] == 0)
    return 0;
  guint32 position = 0;
  for (guint32 i = 0; i <= allocation; i++)
    position += mask[i];
  return position;
}
