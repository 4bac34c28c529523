#include "diagnose/wo-diagnosis.h"

#include "base/wo-address-table.h"
#include "base/wo-sort.h"
#include "explain/wo-advice.h"
#include "explain/wo-job-end.h"
#include "explain/wo-sentences.h"
#include "model/wo-state.h"
#include "explain/wo-labels.h"

#include <glib/gi18n.h>

char *wo_oom_headline(const WoAnalysis *analysis, const WoOom *oom)
{
  switch (oom->cause) {
  case WO_CAUSE_OVERSIZED_REQUEST:
    return g_strdup_printf(_("Out of memory because one request of %s can never fit"),
                           wo_format_bytes(oom->request).text);
  case WO_CAUSE_LEAK:
    return g_strdup_printf(_("Out of memory because a leak at %s filled the device"),
                           wo_site_label(wo_sites_get(analysis->facts.sites, analysis->leaks.data[0].site)));
  case WO_CAUSE_PRIVATE_POOL:
    return g_strdup_printf(_("Out of memory because a private pool holds %s that is not in use"),
                           wo_format_bytes(oom->pool_free).text);
  case WO_CAUSE_FRAGMENTATION:
    return g_strdup_printf(_("Out of memory because fragmentation left %s free but unusable"),
                           wo_format_bytes(oom->cached + oom->pending).text);
  case WO_CAUSE_OUTSIDE_ALLOCATOR:
    if (wo_oom_cache_is_in_the_way(oom))
      return g_strdup_printf(
          _("Out of memory in CUDA or a library, while PyTorch's cache held %s idle"),
          wo_format_bytes(oom->cached).text);
    return g_strdup(_("Out of memory in CUDA or a library, outside PyTorch's allocator"));
  case WO_CAUSE_UNKNOWN:
    return g_strdup(_("Out of memory, but the recording lacks the events that led there"));
  default:
    return g_strdup(_("Out of memory because the working set is too large"));
  }
}

static const WoFrame *find_asker(const WoSites *sites, const WoEvent *event)
{
  WoStack stack = wo_symbols_stack(sites->device->symbols, event->stack);
  for (guint32 i = 0; i < stack.depth; i++) {
    if (sites->frame_kinds[stack.frames[i]] == WO_FRAME_USER)
      return wo_symbols_frame(sites->device->symbols, stack.frames[i]);
  }
  return NULL;
}

static int compare_stranded(gconstpointer a, gconstpointer b, gpointer unused)
{
  return WO_COMPARE(((const WoStranded *)b)->bytes, ((const WoStranded *)a)->bytes);
}

static void survey_cache(WoDiagnosis *self, const WoState *state, const WoContext *request)
{
  g_auto(WoAddressTable) positions = {0};
  for (gsize i = 0; i < state->segments.len; i++) {
    const WoStateSegment *segment = &state->segments.data[i];
    if (segment->free == 0 || !wo_pool_equal(segment->pool, request->pool))
      continue;
    if (segment->stream == request->stream) {
      self->largest_free = MAX(self->largest_free, segment->largest_free);
      continue;
    }
    if (wo_address_table_get(&positions, segment->stream) == WO_NONE) {
      wo_address_table_put(&positions, segment->stream, (guint32)self->stranded.len);
      wo_vector_push(&self->stranded, (WoStranded){segment->stream});
    }
    g_assert(self->stranded.data != NULL);
    self->stranded.data[wo_address_table_get(&positions, segment->stream)].bytes += segment->free;
  }
  g_qsort_with_data(self->stranded.data, (int)self->stranded.len, sizeof(WoStranded),
                    compare_stranded, NULL);
}

/* A segment counts as pinned when it is at least as idle as the segments of its kind together. */
static gboolean is_pinned(const WoOom *oom, const WoStateSegment *segment)
{
  gboolean wants_private = oom->cause == WO_CAUSE_PRIVATE_POOL;
  if (segment->free == 0 || wo_pool_is_private(segment->pool) != wants_private)
    return FALSE;
  double idle_share =
      (double)(wants_private ? oom->pool_free : oom->cached) / (double)MAX(oom->reserved, 1);
  return (double)segment->free / (double)segment->size >= MIN(idle_share, 0.5);
}

static void find_pins(WoDiagnosis *self, const WoState *state)
{
  g_autofree WoSortItem *order = wo_new_large(WoSortItem, state->segments.len);
  gsize count = 0;
  for (guint32 i = 0; i < state->segments.len; i++) {
    const WoStateSegment *segment = &state->segments.data[i];
    if (segment->n_blocks > 0 && is_pinned(self->oom, segment))
      order[count++] = (WoSortItem){(guint64)(state->totals.free - segment->free), i};
  }
  wo_sort_items(order, count);

  for (gsize i = 0; i < count; i++) {
    const WoStateSegment *segment = &state->segments.data[order[i].index];
    self->pinned_free += segment->free;
    for (gsize block = 0; block < segment->n_blocks; block++)
      wo_vector_push(&self->pins, state->blocks.data[segment->first_block + block]);
  }
}

static void add_part(WoDiagnosis *self, const char *label, gint64 bytes)
{
  if (bytes > 0)
    wo_vector_push(&self->rows, (WoFigureRow){label, bytes, 1});
}

static void add_rows(WoDiagnosis *self)
{
  const WoOom *oom = self->oom;
  gint64 leaked = MIN(oom->leaked, oom->allocated);
  if (oom->request > 0)
    wo_vector_push(&self->rows, (WoFigureRow){_("Request"), oom->request});
  if (oom->cause == WO_CAUSE_UNKNOWN) {
    wo_vector_push(&self->rows, (WoFigureRow){_("Free on the device"), oom->device_free});
    return;
  }
  if (oom->is_limited)
    wo_vector_push(&self->rows, (WoFigureRow){_("Reserved"), oom->reserved});
  else
    wo_vector_push(&self->rows, (WoFigureRow){_("Available to the process"), wo_oom_capacity(oom)});
  add_part(self, _("Leaked"), leaked);
  add_part(self, leaked > 0 ? _("Otherwise in use") : _("In use"), oom->allocated - leaked);
  add_part(self, _("Waiting for other streams"), oom->pending);
  add_part(self, _("Free in private pools"), oom->pool_free);
  add_part(self, _("Free in the cache"), oom->cached);
  wo_vector_push(&self->rows,
                 (WoFigureRow){_("Free on the device"), oom->device_free, oom->is_limited ? 0 : 1});
}

static void tell_request(const WoDiagnosis *self, const WoAnalysis *analysis, GPtrArray *account)
{
  const WoSymbols *symbols = analysis->device->symbols;
  WoLabel request = wo_format_bytes(self->oom->request);
  WoStackId stack = analysis->device->events.data[self->oom->event].stack;
  if (stack == WO_STACK_EMPTY && analysis->device->has_stacks) {
    wo_sentences_add(account,
                     _("A request for %s failed at event %u, outside Python code, as in a backward "
                       "pass."),
                     request.text, self->oom->event);
    return;
  }
  if (self->asker == NULL) {
    wo_sentences_add(account, _("A request for %s failed at event %u."), request.text,
                     self->oom->event);
    return;
  }
  g_autofree char *file =
      wo_text_printable(wo_text_basename(wo_symbols_text(symbols, self->asker->filename)));
  g_autofree char *line = g_strdup_printf("%s:%" G_GINT64_FORMAT, file, MAX(self->asker->line, 0));
  g_autofree char *callers = wo_sites_describe_callers(analysis->facts.sites, stack);
  if (callers != NULL)
    wo_sentences_add(account,
                     _("A request for %s from %s (reached through %s) failed at event %u."),
                     request.text, line, callers, self->oom->event);
  else
    wo_sentences_add(account, _("A request for %s from %s failed at event %u."), request.text, line,
                     self->oom->event);
}

/* Only the exception tells of a request that PyTorch's allocator never saw. */
static void tell_outside_request(const WoDiagnosis *self, const WoAnalysis *analysis,
                                 GPtrArray *account)
{
  const WoSnapshot *snapshot = analysis->device->snapshot;
  if (snapshot->recording.job_end.is_untraced && !self->oom->was_survived) {
    g_autofree char *exception = wo_job_end_describe_exception(snapshot);
    wo_sentences_add(account, _("The job ended with %s."), exception);
  }
  wo_sentences_add(account,
                   _("CUDA itself or a library such as NCCL or cuBLAS asked the device for memory. "
                     "It cannot use what PyTorch has reserved, which was %s, with %s in use."),
                   wo_format_bytes(self->oom->reserved).text,
                   wo_format_bytes(self->oom->allocated).text);
}

static void tell_working_set(const WoDiagnosis *self, GPtrArray *account)
{
  const WoOom *oom = self->oom;
  WoLabel capacity = wo_format_bytes(wo_oom_capacity(oom));
  if (!oom->is_limited && oom->allocated + oom->request > wo_oom_capacity(oom))
    wo_sentences_add(account,
                     _("Added to the %s already in use, it exceeds the %s available by %s."),
                     wo_format_bytes(oom->allocated).text, capacity.text,
                     wo_format_bytes(oom->allocated + oom->request - wo_oom_capacity(oom)).text);
  else if (!oom->is_limited || wo_oom_reserve_is_mostly_used(oom))
    wo_sentences_add(
        account, _("%s of the reserved memory was in use, so there was little left to rearrange."),
        wo_format_share(oom->allocated, oom->reserved).text);

  WoRole role = wo_role_totals_largest(&self->roles);
  if (role != WO_ROLE_UNKNOWN)
    wo_sentences_add(account, _("%s made up %s of the memory in use."), wo_role_label(role),
                     wo_format_share(self->roles.bytes[role], self->roles.total).text);
}

static void tell_fragmentation(const WoDiagnosis *self, GPtrArray *account)
{
  const WoOom *oom = self->oom;
  /* Without segments, as in a profiler trace, the pieces are unknown. */
  if (self->largest_free == 0 && self->stranded.len == 0) {
    wo_sentences_add(account, _("%s of the reserved memory was not in use."),
                     wo_format_share(oom->reserved - oom->allocated, oom->reserved).text);
    return;
  }
  wo_sentences_add(account,
                   _("%s of the reserved memory was not in use, but the largest free piece on the "
                     "request's stream was %s."),
                   wo_format_share(oom->reserved - oom->allocated, oom->reserved).text,
                   wo_format_bytes(self->largest_free).text);
  if (self->pins.len > 0)
    wo_sentences_add(account,
                     ngettext("%s live block of %s keeps %s from going back to the device.",
                              "%s live blocks, %s in all, keep %s from going back to the device.",
                              self->pins.len),
                     wo_format_count((gint64)self->pins.len).text,
                     wo_format_bytes(self->pin_blame->total).text,
                     wo_format_bytes(self->pinned_free).text);
}

static void tell_cause(const WoDiagnosis *self, GPtrArray *account)
{
  const WoOom *oom = self->oom;
  WoLabel capacity = wo_format_bytes(wo_oom_capacity(oom));
  switch (oom->cause) {
  case WO_CAUSE_OVERSIZED_REQUEST:
    /* Under a limit that figure is unknown, and a caveat names the limit instead. */
    if (!oom->is_limited)
      wo_sentences_add(account,
                       _("Even with nothing else in use, the process could have had only %s."),
                       capacity.text);
    break;
  case WO_CAUSE_LEAK:
    wo_sentences_add(account,
                     _("Memory left over from earlier steps had taken %s of the %s available."),
                     wo_format_bytes(oom->leaked).text, capacity.text);
    break;
  case WO_CAUSE_PRIVATE_POOL:
    wo_sentences_add(account,
                     _("%s was free inside the pool of a CUDA graph or MemPool, which no other "
                       "allocation may use."),
                     wo_format_bytes(oom->pool_free).text);
    break;
  case WO_CAUSE_FRAGMENTATION:
    tell_fragmentation(self, account);
    break;
  case WO_CAUSE_OUTSIDE_ALLOCATOR:
  case WO_CAUSE_UNKNOWN:
    break;
  default:
    tell_working_set(self, account);
  }
}

static void add_caveats(WoDiagnosis *self, gboolean is_main)
{
  const WoOom *oom = self->oom;
  if (oom->was_survived && !is_main)
    wo_sentences_add(self->caveats,
                     _("The job went on working afterwards, so this error was caught."));
  if (oom->request == 0)
    wo_sentences_add(
        self->caveats,
        _("The size of the request is unknown. The figures are from when the exception "
          "ended the job, and its clean-up may have freed memory by then."));
  if (oom->is_limited)
    wo_sentences_add(
        self->caveats,
        _("The device had room for the request, so a limit such as "
          "set_per_process_memory_fraction() or another process may have refused it."));
}

WoDiagnosis *wo_diagnosis_new(const WoAnalysis *analysis, guint32 index)
{
  const WoDevice *device = analysis->device;
  WoDiagnosis *self = g_new0(WoDiagnosis, 1);
  self->oom = &analysis->ooms.data[index];
  self->moment = self->oom->event + 1;

  const WoEvent *event = &device->events.data[self->oom->event];
  self->asker = find_asker(analysis->facts.sites, event);
  self->blame = wo_query_sites_at(analysis->facts.sites, self->moment);
  self->roles = wo_query_roles_at(&analysis->facts, self->moment);
  g_autoptr(WoState) state = wo_state_new(device, self->moment);
  survey_cache(self, state, wo_symbols_context(device->symbols, event->context));
  if (self->oom->cause == WO_CAUSE_FRAGMENTATION || self->oom->cause == WO_CAUSE_PRIVATE_POOL)
    find_pins(self, state);
  self->pin_blame = wo_query_sites_of(analysis->facts.sites, &self->pins);

  g_autoptr(GPtrArray) account = wo_sentences_new();
  if (self->oom->request > 0)
    tell_request(self, analysis, account);
  else
    tell_outside_request(self, analysis, account);
  tell_cause(self, account);
  self->account = wo_sentences_join(account);
  self->headline = wo_oom_headline(analysis, self->oom);
  self->advice = wo_sentences_new();
  self->caveats = wo_sentences_new();
  add_rows(self);
  wo_advise(self, analysis);
  add_caveats(self, index == analysis->main_oom);
  return self;
}

void wo_diagnosis_free(WoDiagnosis *self)
{
  g_free(self->headline);
  g_free(self->account);
  wo_vector_clear(&self->rows);
  g_ptr_array_unref(self->advice);
  g_ptr_array_unref(self->caveats);
  wo_groups_free(self->blame);
  wo_vector_clear(&self->pins);
  wo_groups_free(self->pin_blame);
  wo_vector_clear(&self->stranded);
  g_free(self);
}
