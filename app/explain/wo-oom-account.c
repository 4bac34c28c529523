#include "explain/wo-oom-account.h"

#include "explain/wo-advice.h"
#include "explain/wo-holder-account.h"
#include "explain/wo-job-end.h"
#include "explain/wo-labels.h"
#include "explain/wo-leak-account.h"
#include "explain/wo-sentences.h"

#include <glib/gi18n.h>

const char *wo_cause_label(WoCauseKind kind)
{
  static const char *const labels[] = {N_("Oversized request"),
                                       N_("Leak"),
                                       N_("Private pool"),
                                       N_("Fragmentation"),
                                       N_("Working set too large"),
                                       N_("Outside PyTorch's allocator"),
                                       N_("Unknown")};
  return _(labels[kind]);
}

static char *tell_leak(const WoAnalysis *analysis, const WoLeak *leak)
{
  g_autofree char *holder = wo_leak_name_holder(analysis, leak);
  if (holder != NULL && leak->holder->kind == WO_HOLDER_GARBAGE)
    return g_strdup_printf(_("Out of memory because %s filled the device"), holder);
  if (holder != NULL)
    return g_strdup_printf(_("Out of memory because a leak in %s filled the device"), holder);
  return g_strdup_printf(_("Out of memory because a leak at %s filled the device"),
                         wo_site_label(wo_sites_get(analysis->facts.sites, leak->site)));
}

static char *tell_in_use(const WoAnalysis *analysis, const WoOom *oom)
{
  const WoRankedHolder *first = wo_analysis_find_holder_in_the_way(analysis, oom);
  if (first == NULL || first->rank != WO_HOLDER_RANK_MISTAKE)
    return g_strdup(_("Out of memory because the working set is too large"));
  g_autofree char *name = wo_holder_name_in_sentence(first->holder, analysis->device->symbols);
  return g_strdup_printf(_("Out of memory because %s is held by %s"),
                         wo_format_bytes(first->holder->bytes).text, name);
}

char *wo_oom_headline(const WoAnalysis *analysis, guint32 index)
{
  const WoOom *oom = &analysis->ooms.data[index];
  switch (analysis->causes[index].kind) {
  case WO_CAUSE_OVERSIZED_REQUEST:
    return g_strdup_printf(_("Out of memory because one request of %s can never fit"),
                           wo_format_bytes(oom->request).text);
  case WO_CAUSE_LEAK:
    return tell_leak(analysis, &analysis->leaks.data[0]);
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
    return tell_in_use(analysis, oom);
  }
}

static void add_row(WoRowVector *rows, const char *label, gint64 bytes, gboolean is_part)
{
  wo_vector_push(rows, (WoRow){g_strdup(label), wo_format_bytes(bytes), is_part, .bytes = bytes});
}

static void add_part(WoRowVector *rows, const char *label, gint64 bytes)
{
  if (bytes > 0)
    add_row(rows, label, bytes, TRUE);
}

static void add_arithmetic(const WoDiagnosis *diagnosis, WoRowVector *rows)
{
  const WoOom *oom = diagnosis->oom;
  gint64 leaked = MIN(diagnosis->cause->leaked, oom->allocated);
  if (oom->request > 0)
    add_row(rows, _("Request"), oom->request, FALSE);
  if (diagnosis->cause->kind == WO_CAUSE_UNKNOWN) {
    add_row(rows, _("Free on the device"), oom->device_free, FALSE);
    return;
  }
  if (oom->is_limited)
    add_row(rows, _("Reserved"), oom->reserved, FALSE);
  else
    add_row(rows, _("Available to the process"), wo_oom_capacity(oom), FALSE);
  add_part(rows, _("Leaked"), leaked);
  add_part(rows, leaked > 0 ? _("Otherwise in use") : _("In use"), oom->allocated - leaked);
  add_part(rows, _("Waiting for other streams"), oom->pending);
  add_part(rows, _("Free in private pools"), oom->pool_free);
  add_part(rows, _("Free in the cache"), oom->cached);
  add_row(rows, _("Free on the device"), oom->device_free, !oom->is_limited);
}

/* "model.py:31", or "modeling_llama.py:176 under train.py:15". */
static char *describe_asker(const WoSite *site)
{
  g_autofree char *user = wo_text_name_line(wo_text_basename(site->file), site->line, NULL);
  if (site->library.file == NULL)
    return wo_text_printable(user);
  g_autofree char *library =
      wo_text_name_line(wo_text_basename(site->library.file), site->library.line, NULL);
  g_autofree char *both =
      g_strdup_printf(C_("a library's line, then the user's", "%s under %s"), library, user);
  return wo_text_printable(both);
}

static void tell_request(const WoDiagnosis *diagnosis, const WoAnalysis *analysis,
                         GPtrArray *account)
{
  WoLabel request = wo_format_bytes(diagnosis->oom->request);
  guint32 event = diagnosis->oom->event;
  WoStackId stack = diagnosis->request.stack;
  g_autofree char *line = diagnosis->asker != NULL ? describe_asker(diagnosis->asker) : NULL;
  g_autofree char *callers = wo_sites_describe_callers(analysis->facts.sites, stack);
  if (line == NULL && stack == WO_STACK_EMPTY && analysis->device->has_stacks)
    wo_sentences_add(account,
                     _("A request for %s failed at event %u, outside Python code, as in a backward "
                       "pass."),
                     request.text, event);
  else if (line == NULL)
    wo_sentences_add(account, _("A request for %s failed at event %u."), request.text, event);
  else if (diagnosis->asker->kind == WO_SITE_FORWARD_LINE)
    wo_sentences_add(account,
                     _("A request for %s from the backward pass of %s failed at event %u."),
                     request.text, line, event);
  else if (callers != NULL)
    wo_sentences_add(account,
                     _("A request for %s from %s (reached through %s) failed at event %u."),
                     request.text, line, callers, event);
  else
    wo_sentences_add(account, _("A request for %s from %s failed at event %u."), request.text, line,
                     event);
}

/* Only the exception tells of a request that PyTorch's allocator never saw. */
static void tell_outside_request(const WoDiagnosis *diagnosis, const WoAnalysis *analysis,
                                 GPtrArray *account)
{
  const WoSnapshot *snapshot = analysis->device->snapshot;
  if (snapshot->recording.job_end.is_untraced && !diagnosis->oom->was_survived) {
    g_autofree char *exception = wo_job_end_describe_exception(snapshot);
    wo_sentences_add(account, _("The job ended with %s."), exception);
  }
  wo_sentences_add(account,
                   _("CUDA itself or a library such as NCCL or cuBLAS asked the device for memory. "
                     "It cannot use what PyTorch has reserved, which was %s, with %s in use."),
                   wo_format_bytes(diagnosis->oom->reserved).text,
                   wo_format_bytes(diagnosis->oom->allocated).text);
}

static void tell_working_set(const WoDiagnosis *diagnosis, GPtrArray *account)
{
  const WoOom *oom = diagnosis->oom;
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

  WoRole role = wo_role_totals_largest(&diagnosis->roles);
  if (role != WO_ROLE_UNKNOWN)
    wo_sentences_add(account, _("%s made up %s of the memory in use."), wo_role_label(role),
                     wo_format_share(diagnosis->roles.bytes[role], diagnosis->roles.total).text);
}

static void tell_large_piece(const WoDiagnosis *diagnosis, GPtrArray *account)
{
  WoLabel piece = wo_format_bytes(diagnosis->largest_free);
  if (diagnosis->piece_fault == WO_PIECE_FREED_LATE)
    wo_sentences_add(account,
                     _("A piece of %s became free too late for the request: it was waiting for "
                       "another stream, because of record_stream()."),
                     piece.text);
  else if (diagnosis->piece_fault == WO_PIECE_UNSPLITTABLE)
    wo_sentences_add(account,
                     _("A piece of %s was free, but max_split_size_mb forbids splitting it."),
                     piece.text);
  else if (diagnosis->piece_fault == WO_PIECE_FOR_LARGE_ONLY)
    wo_sentences_add(account,
                     _("A piece of %s was free, but requests of up to 1 MiB need segments of their "
                       "own."),
                     piece.text);
}

static void tell_fragmentation(const WoDiagnosis *diagnosis, GPtrArray *account)
{
  const WoOom *oom = diagnosis->oom;
  WoLabel idle = wo_format_share(oom->reserved - oom->allocated, oom->reserved);
  /* Without segments, as in a profiler trace, the pieces are unknown. */
  gboolean knows_pieces = diagnosis->largest_free > 0 || diagnosis->stranded.len > 0;
  if (knows_pieces && diagnosis->piece_fault == WO_PIECE_TOO_SMALL)
    wo_sentences_add(
        account,
        _("%s of the reserved memory was not in use, but the largest free piece on the "
          "request's stream was %s."),
        idle.text, wo_format_bytes(diagnosis->largest_free).text);
  else
    wo_sentences_add(account, _("%s of the reserved memory was not in use."), idle.text);
  if (!knows_pieces)
    return;
  tell_large_piece(diagnosis, account);
  if (diagnosis->pins.len > 0)
    wo_sentences_add(account,
                     ngettext("%s live block of %s keeps %s from going back to the device.",
                              "%s live blocks, %s in all, keep %s from going back to the device.",
                              diagnosis->pins.len),
                     wo_format_count((gint64)diagnosis->pins.len).text,
                     wo_format_bytes(diagnosis->pin_blame->total).text,
                     wo_format_bytes(diagnosis->pinned_free).text);
}

static void tell_cause(const WoDiagnosis *diagnosis, GPtrArray *account)
{
  const WoOom *oom = diagnosis->oom;
  WoLabel capacity = wo_format_bytes(wo_oom_capacity(oom));
  switch (diagnosis->cause->kind) {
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
                     wo_format_bytes(diagnosis->cause->leaked).text, capacity.text);
    break;
  case WO_CAUSE_PRIVATE_POOL:
    wo_sentences_add(account,
                     _("%s was free inside the pool of a CUDA graph or MemPool, which no other "
                       "allocation may use."),
                     wo_format_bytes(oom->pool_free).text);
    break;
  case WO_CAUSE_FRAGMENTATION:
    tell_fragmentation(diagnosis, account);
    break;
  case WO_CAUSE_OUTSIDE_ALLOCATOR:
  case WO_CAUSE_UNKNOWN:
    break;
  default:
    tell_working_set(diagnosis, account);
  }
}

static void add_caveats(const WoDiagnosis *diagnosis, gboolean is_main, GPtrArray *caveats)
{
  const WoOom *oom = diagnosis->oom;
  if (oom->was_survived && !is_main)
    wo_sentences_add(caveats, _("The job went on working afterwards, so this error was caught."));
  if (oom->request == 0)
    wo_sentences_add(
        caveats, _("The size of the request is unknown. The figures are from when the exception "
                   "ended the job, and its clean-up may have freed memory by then."));
  if (oom->is_limited)
    wo_sentences_add(
        caveats, _("The device had room for the request, so a limit such as "
                   "set_per_process_memory_fraction() or another process may have refused it."));
}

WoOomAccount *wo_oom_account_new(const WoAnalysis *analysis, guint32 index)
{
  WoOomAccount *self = g_new0(WoOomAccount, 1);
  const WoDiagnosis *diagnosis = self->diagnosis = wo_diagnosis_new(analysis, index);
  g_autoptr(GPtrArray) account = wo_sentences_new();
  if (diagnosis->oom->request > 0)
    tell_request(diagnosis, analysis, account);
  else
    tell_outside_request(diagnosis, analysis, account);
  tell_cause(diagnosis, account);

  self->headline = wo_oom_headline(analysis, index);
  self->paragraph = wo_sentences_join(account);
  add_arithmetic(diagnosis, &self->arithmetic);
  self->advice = wo_advice_for_oom(diagnosis, analysis);
  self->caveats = wo_sentences_new();
  add_caveats(diagnosis, index == analysis->main_oom, self->caveats);
  return self;
}

void wo_rows_clear(WoRowVector *rows)
{
  for (gsize i = 0; i < rows->len; i++)
    g_free(rows->data[i].label);
  wo_vector_clear(rows);
}

void wo_oom_account_free(WoOomAccount *self)
{
  wo_diagnosis_free(self->diagnosis);
  g_free(self->headline);
  g_free(self->paragraph);
  wo_rows_clear(&self->arithmetic);
  g_ptr_array_unref(self->advice);
  g_ptr_array_unref(self->caveats);
  g_free(self);
}
