#include "explain/wo-advice.h"

#include "explain/wo-sentences.h"
#include "explain/wo-labels.h"

#include <glib/gi18n.h>

#define MIN_PILE 8

const char *wo_advice_heading(const WoOom *oom)
{
  return oom->was_survived ? _("To avoid it") : _("What to do");
}

static const char *label_of_largest(const WoAnalysis *analysis, const WoGroups *blame)
{
  if (blame->groups.len == 0)
    return NULL;
  const WoSite *site = wo_sites_get(analysis->facts.sites, blame->groups.data[0].key);
  return site->file != NULL ? wo_site_label(site) : NULL;
}

static void advise_on_request(WoDiagnosis *self)
{
  wo_sentences_add(self->advice,
                   _("Check the shapes on the line that asked: an unintended broadcast or a very "
                     "long sequence is the usual reason. If the size is meant, work in chunks."));
  if (!self->oom->is_limited)
    wo_sentences_add(self->advice,
                     _("No allocator setting helps. If the device is larger than the %s available, "
                       "another process holds the rest."),
                     wo_format_bytes(wo_oom_capacity(self->oom)).text);
}

static void advise_on_leak(WoDiagnosis *self, const WoAnalysis *analysis)
{
  const WoLeak *leak = &analysis->leaks.data[0];
  wo_sentences_add(self->advice,
                   _("Find what keeps the tensors from %s and let them go. A smaller batch or an "
                     "allocator setting would only put the failure off."),
                   wo_site_label(wo_sites_get(analysis->facts.sites, leak->site)));
}

static void advise_on_pool(WoDiagnosis *self)
{
  wo_sentences_add(
      self->advice,
      _("A private pool keeps its memory for as long as its CUDA graph or MemPool lives. Delete "
        "the ones you no longer need, and their tensors, then call torch.cuda.empty_cache()."));
  wo_sentences_add(
      self->advice,
      _("Otherwise let graphs share one pool, with torch.cuda.graph(g, pool=…), or capture with "
        "smaller temporaries. Allocator settings do not release a pool."));
}

static void advise_on_streams(WoDiagnosis *self)
{
  gint64 stranded = 0;
  for (gsize i = 0; i < self->stranded.len; i++)
    stranded += self->stranded.data[i].bytes;
  if (stranded > 0 && 4 * stranded >= self->oom->cached)
    wo_sentences_add(self->advice,
                     _("%s of the free memory belongs to other streams, and a stream can reuse "
                       "only its own. Allocate on one stream, or use fewer."),
                     wo_format_bytes(stranded).text);
  if (self->oom->pending > 0 && 4 * self->oom->pending >= self->oom->cached)
    wo_sentences_add(self->advice,
                     _("%s is freed but waits for other streams, because of record_stream(). "
                       "Synchronize sooner, so that the CPU runs less far ahead."),
                     wo_format_bytes(self->oom->pending).text);
}

static void advise_on_fragmentation(WoDiagnosis *self, const WoAnalysis *analysis)
{
  advise_on_streams(self);
  if (wo_alloc_conf_recorded(analysis->device).settings.expandable_segments)
    wo_sentences_add(self->advice, _("Expandable segments are already on, so the free memory lies "
                                     "in pages that live blocks share."));

  const char *pinner = label_of_largest(analysis, self->pin_blame);
  if (pinner != NULL)
    wo_sentences_add(self->advice,
                     _("Allocate the long-lived tensors of %s before the large temporary ones, or "
                       "free them sooner."),
                     pinner);
  else
    wo_sentences_add(self->advice, _("Allocate long-lived tensors before the large temporary ones, "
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
  case WO_ROLE_TEMPORARY:
    return _("Work in smaller chunks or in place. If the optimizer makes the temporaries, pass it "
             "fused=True or foreach=False.");
  default:
    return _("Make the largest tensors smaller, free them sooner or keep them on the CPU.");
  }
}

/* The largest role comes first, but another of like size may be the easier one to shrink. */
static void advise_on_roles(WoDiagnosis *self)
{
  WoRole largest = wo_role_totals_largest(&self->roles);
  wo_sentences_add(self->advice, "%s", advice_for_role(largest));
  for (WoRole role = 0; role < WO_ROLE_UNKNOWN; role++) {
    if (role != largest && 4 * self->roles.bytes[role] > self->roles.total)
      wo_sentences_add(self->advice, "%s", advice_for_role(role));
  }
}

/* Without steps, a list that grows for ever looks like one that is merely long. */
static void advise_on_pile(WoDiagnosis *self, const WoAnalysis *analysis)
{
  const char *label = label_of_largest(analysis, self->blame);
  if (label == NULL || analysis->facts.steps.starts.len > 0)
    return;
  const WoGroup *largest = &self->blame->groups.data[0];
  if (largest->count >= MIN_PILE && 2 * largest->bytes > self->blame->total &&
      analysis->facts.roles[largest->example] == WO_ROLE_UNKNOWN)
    wo_sentences_add(self->advice,
                     _("Many tensors from %s are alive at once. If a loop collects them by "
                       "accident, that is the leak to fix."),
                     label);
}

static void advise_on_working_set(WoDiagnosis *self, const WoAnalysis *analysis)
{
  const WoOom *oom = self->oom;
  advise_on_pile(self, analysis);
  if (oom->request > oom->allocated)
    wo_sentences_add(
        self->advice,
        _("The request is larger than everything in use. Shrink that tensor, or work in chunks."));
  else
    advise_on_roles(self);
}

static void advise_on_outside_request(WoDiagnosis *self)
{
  const WoOom *oom = self->oom;
  if (wo_oom_cache_is_in_the_way(oom))
    wo_sentences_add(self->advice,
                     _("Call torch.cuda.empty_cache() just before that line, so that the device "
                       "gets back the idle cache, up to %s."),
                     wo_format_bytes(oom->cached).text);
  else if (oom->allocated > oom->device_free)
    advise_on_roles(self);

  if (oom->reserved > oom->device_free)
    wo_sentences_add(self->advice, _("To keep room for libraries, cap PyTorch's share, as with "
                                     "torch.cuda.set_per_process_memory_fraction(0.9)."));
  else
    wo_sentences_add(self->advice, _("PyTorch held little of the device. Look in nvidia-smi for "
                                     "other processes on it, or choose another GPU."));
}

void wo_advise(WoDiagnosis *diagnosis, const WoAnalysis *analysis)
{
  switch (diagnosis->oom->cause) {
  case WO_CAUSE_OVERSIZED_REQUEST:
    advise_on_request(diagnosis);
    break;
  case WO_CAUSE_LEAK:
    advise_on_leak(diagnosis, analysis);
    break;
  case WO_CAUSE_PRIVATE_POOL:
    advise_on_pool(diagnosis);
    break;
  case WO_CAUSE_FRAGMENTATION:
    advise_on_fragmentation(diagnosis, analysis);
    /* With most of the reserve in use, a little less of that is the easier way out. */
    if (wo_oom_reserve_is_mostly_used(diagnosis->oom))
      advise_on_roles(diagnosis);
    break;
  case WO_CAUSE_OUTSIDE_ALLOCATOR:
    advise_on_outside_request(diagnosis);
    break;
  case WO_CAUSE_UNKNOWN:
    wo_sentences_add(diagnosis->advice, _("Record again with a larger --max-size to learn why."));
    break;
  default:
    advise_on_working_set(diagnosis, analysis);
  }
}

void wo_advise_on_settings(WoDiagnosis *diagnosis, const WoAnalysis *analysis,
                           const WoRecommendation *recommendation)
{
  gboolean is_fragmented = diagnosis->oom->cause == WO_CAUSE_FRAGMENTATION;
  if (recommendation != NULL)
    g_ptr_array_insert(diagnosis->advice, is_fragmented ? 0 : -1,
                       wo_recommendation_to_advice(recommendation));
  else if (is_fragmented && wo_recommendation_is_possible(analysis))
    wo_sentences_add(diagnosis->advice, _("A replay of the trace found no allocator setting that "
                                          "makes the request fit."));
}
