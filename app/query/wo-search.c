#include "query/wo-search.h"

#include "model/wo-attributes.h"

#include <string.h>

/* Shorter runs of hexadecimal digits are more likely words, such as "add", or line numbers. */
#define MIN_BARE_DIGITS 5

typedef struct {
  const WoSymbols *symbols;
  char *needle;
  guint8 *strings; /* for each: 0 not looked at yet, else 1 + whether it matches */
  guint64 digits;
  guint n_digits; /* 0 when the query is no address */
} Query;

static gboolean text_matches(const Query *query, const char *text)
{
  g_autofree char *folded = g_utf8_casefold(text, -1);
  return strstr(folded, query->needle) != NULL;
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

static guint8 *match_contexts(Query *query)
{
  guint32 count = wo_interner_count(&query->symbols->contexts);
  guint8 *contexts = g_new0(guint8, count);
  for (WoContextId id = 0; id < count; id++) {
    const WoContext *context = wo_symbols_context(query->symbols, id);
    for (const WoAttribute *row = wo_attributes; row < wo_attributes + WO_N_ATTRIBUTES; row++) {
      if (row->uses & WO_USE_SEARCH)
        contexts[id] |=
            any_string_matches(query, &(WoStringId){wo_context_get_text(context, row)}, 1);
    }
  }
  return contexts;
}

static guint8 *match_sites(const Query *query, const WoSites *sites, WoSiteLabelFunc label)
{
  guint8 *matches = g_new0(guint8, sites->sites.len + 1);
  for (gsize i = 0; i < sites->sites.len; i++)
    matches[i] = (guint8)text_matches(query, label(&sites->sites.data[i]));
  return matches;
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
    if (contexts[device->events.data[number].context] &&
        device->event_allocations[number] != WO_NONE)
      mask[device->event_allocations[number]] = 1;
  }
}

static gboolean address_matches(const Query *query, const WoExtent *allocation)
{
  if (query->n_digits == 0)
    return FALSE;
  guint64 mask = G_MAXUINT64 >> (64 - 4 * query->n_digits);
  for (guint64 rest = allocation->address; rest > mask >> 4; rest >>= 4) {
    if ((rest & mask) == query->digits)
      return TRUE;
  }
  return wo_extent_holds(allocation, query->digits);
}

WoMatches *wo_search(const WoSites *sites, WoSiteLabelFunc label, const char *query_text)
{
  const WoDevice *device = sites->device;
  g_autofree char *needle = g_strstrip(g_utf8_casefold(query_text, -1));
  g_autofree guint8 *strings = g_new0(guint8, device->symbols->texts.len);
  Query query = {device->symbols, needle, strings};
  parse_address(&query);
  g_autofree guint8 *stacks = match_stacks(&query);
  g_autofree guint8 *contexts = match_contexts(&query);
  g_autofree guint8 *labels = match_sites(&query, sites, label);

  WoMatches *self = g_new0(WoMatches, 1);
  gsize count = device->allocations.extents.len;
  guint8 *mask = g_new0(guint8, count + 1);
  match_annotated(device, contexts, mask);
  for (gsize i = 0; i < count; i++) {
    const WoExtent *allocation = &device->allocations.extents.data[i];
    mask[i] = mask[i] || stacks[allocation->stack] || contexts[allocation->context] ||
              labels[sites->of_allocation[i]] || address_matches(&query, allocation);
    self->count += mask[i];
    self->bytes += mask[i] ? allocation->size : 0;
  }
  self->mask = g_bytes_new_take(mask, count);
  return self;
}

void wo_matches_free(WoMatches *self)
{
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
