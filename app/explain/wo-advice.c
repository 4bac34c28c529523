#include "explain/wo-advice.h"

#include "explain/wo-holder-account.h"
#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"

#include <glib/gi18n.h>

#define MIN_PILE 8

static const char *label_of_largest(const WoAnalysis *analysis, const WoGroups *blame)
{
  if (blame->groups.len == 0)
    return NULL;
  const WoSite *site = wo_sites_get(analysis->facts.sites, blame->groups.data[0].key);
  return site->file != NULL ? wo_site_label(site) : NULL;
}

static void advise_on_request(GPtrArray *advice, const WoDiagnosis *diagnosis)
{
  wo_sentences_add(advice,
                   _("Check the shapes on the line that asked: an unintended broadcast or a very "
                     "long sequence is the usual reason. If the size is meant, work in chunks."));
  if (!diagnosis->oom->is_limited)
    wo_sentences_add(
        advice,
        _("No allocator setting helps. If the device is larger than the %s available, "
          "something else holds the rest: another process or, where the GPU shares the "
          "host's memory, the page cache."),
        wo_format_bytes(wo_oom_capacity(diagnosis->oom)).text);
}

static void advise_on_leak(GPtrArray *advice, const WoAnalysis *analysis)
{
  const WoLeak *leak = &analysis->leaks.data[0];
  if (wo_leak_has_holder_to_fix(leak)) {
    g_ptr_array_add(advice, wo_holder_advice(leak->holder, analysis->device->symbols));
    wo_sentences_add(advice, "%s",
                     _("A smaller batch or an allocator setting would only put the failure off."));
    return;
  }
  wo_sentences_add(advice,
                   _("Find what keeps the tensors from %s and let them go. A smaller batch or an "
                     "allocator setting would only put the failure off."),
                   wo_site_label(wo_sites_get(analysis->facts.sites, leak->site)));
}

static void advise_on_pool(GPtrArray *advice)
{
  wo_sentences_add(
      advice,
      _("A private pool keeps its memory for as long as its CUDA graph or MemPool lives. Delete "
        "the ones you no longer need, and their tensors, then call torch.cuda.empty_cache()."));
  wo_sentences_add(
      advice,
      _("Otherwise let graphs share one pool, with torch.cuda.graph(g, pool=…), or capture with "
        "smaller temporaries. Allocator settings do not release a pool."));
}

static void advise_on_streams(GPtrArray *advice, const WoDiagnosis *diagnosis)
{
  gint64 stranded = 0;
  for (gsize i = 0; i < diagnosis->stranded.len; i++)
    stranded += diagnosis->stranded.data[i].bytes;
  if (stranded > 0 && 4 * stranded >= diagnosis->oom->cached)
    wo_sentences_add(advice,
                     _("%s of the free memory belongs to other streams, and a stream can reuse "
                       "only its own. Allocate on one stream, or use fewer."),
                     wo_format_bytes(stranded).text);
  if (diagnosis->oom->pending > 0 && 4 * diagnosis->oom->pending >= diagnosis->oom->cached)
    wo_sentences_add(advice,
                     _("%s is freed but waits for other streams, because of record_stream(). "
                       "Synchronize sooner, so that the CPU runs less far ahead."),
                     wo_format_bytes(diagnosis->oom->pending).text);
  else if (diagnosis->piece_fault == WO_PIECE_FREED_LATE)
    wo_sentences_add(advice, _("Synchronize the other stream before this request, or replace "
                               "record_stream() with wait_stream() before the tensor is freed."));
}

static void advise_on_fragmentation(GPtrArray *advice, const WoDiagnosis *diagnosis,
                                    const WoAnalysis *analysis)
{
  advise_on_streams(advice, diagnosis);
  if (wo_alloc_conf_recorded(analysis->device).settings.expandable_segments)
    wo_sentences_add(advice, _("Expandable segments are already on, so the free memory lies "
                               "in pages that live blocks share."));

  const char *pinner = label_of_largest(analysis, diagnosis->pin_blame);
  if (pinner != NULL)
    wo_sentences_add(advice,
                     _("Allocate the long-lived tensors of %s before the large temporary ones, or "
                       "free them sooner."),
                     pinner);
  else
    wo_sentences_add(advice, _("Allocate long-lived tensors before the large temporary ones, "
                               "or free them sooner."));
}

static const char *advice_for_role(WoRole role)
{
  switch (role) {
  case WO_ROLE_PARAMETER:
    return _("Load the weights in bfloat16 or quantized, or shard them across devices with FSDP.");
  case WO_ROLE_GRADIENT:
    return _("Freeze layers or train adapters, use zero_grad(set_to_none=True), or shard the "
             "gradients with FSDP.");
  case WO_ROLE_OPTIMIZER_STATE:
    return _("Use an optimizer with less state, such as 8-bit Adam or Adafactor, or shard it with "
             "FSDP or ZeroRedundancyOptimizer.");
  case WO_ROLE_ACTIVATION:
    return _(
        "Use a smaller batch with gradient accumulation, shorter sequences, activation "
        "checkpointing or mixed precision. If this is inference, run it under torch.no_grad().");
  case WO_ROLE_KV_CACHE:
    return _("Generate fewer sequences or tokens at once, or offload or quantize the KV cache.");
  case WO_ROLE_GATHERED_PARAMETER:
  case WO_ROLE_COMMUNICATION:
    return _("Shard smaller units with FSDP and reshard after the forward pass, or pass DDP "
             "gradient_as_bucket_view=True.");
  case WO_ROLE_TEMPORARY:
    return _("Work in smaller chunks or in place. If the optimizer makes the temporaries, pass it "
             "fused=True or foreach=False.");
  default:
    return _("Make the largest tensors smaller, free them sooner or keep them on the CPU.");
  }
}

/* The largest role comes first, but another of like size may be the easier one to shrink. */
static void advise_on_roles(GPtrArray *advice, const WoDiagnosis *diagnosis)
{
  WoRole largest = wo_role_totals_largest(&diagnosis->roles);
  wo_sentences_add(advice, "%s", advice_for_role(largest));
  for (WoRole role = 0; role < WO_ROLE_UNKNOWN; role++) {
    const char *sentence = advice_for_role(role);
    if (4 * diagnosis->roles.bytes[role] > diagnosis->roles.total &&
        !g_ptr_array_find_with_equal_func(advice, sentence, g_str_equal, NULL))
      wo_sentences_add(advice, "%s", sentence);
  }
}

/* Without steps, a list that grows for ever looks like one that is merely long. */
static void advise_on_pile(GPtrArray *advice, const WoDiagnosis *diagnosis,
                           const WoAnalysis *analysis)
{
  const char *label = label_of_largest(analysis, diagnosis->blame);
  if (label == NULL || analysis->facts.steps.starts.len > 0)
    return;
  const WoGroup *largest = &diagnosis->blame->groups.data[0];
  if (largest->count >= MIN_PILE && 2 * largest->bytes > diagnosis->blame->total &&
      analysis->facts.roles[largest->example] == WO_ROLE_UNKNOWN)
    wo_sentences_add(advice,
                     _("Many tensors from %s are alive at once. If a loop collects them by "
                       "accident, that is the leak to fix."),
                     label);
}

static void advise_on_kept(GPtrArray *advice, const WoHolder *holder, const WoSymbols *symbols)
{
  g_autofree char *name = wo_holder_describe(holder, symbols);
  wo_sentences_add(advice,
                   _("If the job no longer needs %s by then, delete it or keep it on the CPU. That "
                     "frees %s."),
                   name, wo_format_bytes(holder->retained_bytes).text);
}

static void advise_on_working_set(GPtrArray *advice, const WoDiagnosis *diagnosis,
                                  const WoAnalysis *analysis)
{
  const WoOom *oom = diagnosis->oom;
  const WoRankedHolder *first = wo_analysis_find_holder_in_the_way(analysis, oom);
  if (first != NULL && first->rank != WO_HOLDER_RANK_KEPT) {
    g_ptr_array_add(advice, wo_holder_advice(first->holder, analysis->device->symbols));
    if (first->rank == WO_HOLDER_RANK_MISTAKE)
      return;
  } else if (first != NULL) {
    advise_on_kept(advice, first->holder, analysis->device->symbols);
  } else {
    advise_on_pile(advice, diagnosis, analysis);
  }
  if (oom->request > oom->allocated)
    wo_sentences_add(
        advice,
        _("The request is larger than everything in use. Shrink that tensor, or work in chunks."));
  else
    advise_on_roles(advice, diagnosis);
}

static void advise_on_outside_request(GPtrArray *advice, const WoDiagnosis *diagnosis)
{
  const WoOom *oom = diagnosis->oom;
  if (wo_oom_cache_is_in_the_way(oom))
    wo_sentences_add(advice,
                     _("Call torch.cuda.empty_cache() just before that line, so that the device "
                       "gets back the idle cache, up to %s."),
                     wo_format_bytes(oom->cached).text);
  else if (oom->allocated > oom->device_free)
    advise_on_roles(advice, diagnosis);

  if (oom->reserved > oom->device_free)
    wo_sentences_add(advice, _("To keep room for libraries, cap PyTorch's share, as with "
                               "torch.cuda.set_per_process_memory_fraction(0.9)."));
  else
    wo_sentences_add(advice,
                     _("PyTorch held little of the device. Look in nvidia-smi for "
                       "other processes on it, or choose another GPU. Where the GPU shares the "
                       "host's memory, the page cache counts as used too."));
}

GPtrArray *wo_advice_for_oom(const WoDiagnosis *diagnosis, const WoAnalysis *analysis)
{
  GPtrArray *advice = wo_sentences_new();
  switch (diagnosis->cause->kind) {
  case WO_CAUSE_OVERSIZED_REQUEST:
    advise_on_request(advice, diagnosis);
    break;
  case WO_CAUSE_LEAK:
    advise_on_leak(advice, analysis);
    break;
  case WO_CAUSE_PRIVATE_POOL:
    advise_on_pool(advice);
    break;
  case WO_CAUSE_FRAGMENTATION:
    advise_on_fragmentation(advice, diagnosis, analysis);
    /* With most of the reserve in use, a little less of that is the easier way out. */
    if (wo_oom_reserve_is_mostly_used(diagnosis->oom))
      advise_on_roles(advice, diagnosis);
    break;
  case WO_CAUSE_OUTSIDE_ALLOCATOR:
    advise_on_outside_request(advice, diagnosis);
    break;
  case WO_CAUSE_UNKNOWN:
    wo_sentences_add(advice, _("Record again with a larger --max-size to learn why."));
    break;
  default:
    advise_on_working_set(advice, diagnosis, analysis);
  }
  return advice;
}

void wo_advice_add_setting(GPtrArray *advice, const WoAnalysis *analysis,
                           const WoRecommendation *recommendation)
{
  gboolean is_fragmented = analysis->causes[analysis->main_oom].kind == WO_CAUSE_FRAGMENTATION;
  if (recommendation != NULL)
    g_ptr_array_insert(advice, is_fragmented ? 0 : -1, wo_recommendation_to_advice(recommendation));
  else if (is_fragmented && wo_recommendation_is_possible(analysis))
    wo_sentences_add(advice, _("A replay of the trace found no allocator setting that "
                               "makes the request fit."));
}

char *wo_recommendation_to_evidence(const WoRecommendation *self)
{
  g_autoptr(GPtrArray) sentences = wo_sentences_new();
  WoLabel saving = wo_format_bytes(self->saving);
  if (!self->avoids_oom)
    wo_sentences_add(sentences,
                     _("In a replay of the trace, that saves %s: reserved memory peaks at %s "
                       "instead of %s."),
                     saving.text, wo_format_bytes(self->baseline - self->saving).text,
                     wo_format_bytes(self->baseline).text);
  else if (self->saving > 0)
    wo_sentences_add(sentences,
                     _("In a replay of the trace, the request then fits, and the job up to there "
                       "needs %s less."),
                     saving.text);
  else
    wo_sentences_add(sentences, _("In a replay of the trace, the request then fits."));

  if (self->avoids_oom)
    wo_sentences_add(sentences, _("The trace cannot show whether the rest of the job would fit."));
  if (self->is_estimate)
    wo_sentences_add(sentences, _("This is an estimate; “whyoom whatif” says why."));
  return wo_sentences_join(sentences);
}

char *wo_recommendation_to_advice(const WoRecommendation *self)
{
  g_autofree char *line = wo_alloc_conf_to_line(&self->conf);
  g_autofree char *evidence = wo_recommendation_to_evidence(self);
  /* A file does not tell which of the two variables the job has set. */
  if (wo_alloc_conf_equal(&self->conf, &(WoAllocConf){0}) && self->conf.other_pairs == NULL)
    return g_strdup_printf(_("Run without %s and %s. %s"), WO_ALLOC_CONF_VARIABLE,
                           "PYTORCH_ALLOC_CONF", evidence);
  return g_strdup_printf(_("Set %s. %s"), line, evidence);
}
