/* One thing that a device's memory went to, or that kept a request from it. */
#pragma once

#include "diagnose/wo-analysis.h"

/* In the order in which to act on them. */
typedef enum {
  /* Kept by mistake. */
  WO_FINDING_RETRY_IN_EXCEPT,
  WO_FINDING_GARBAGE,
  WO_FINDING_EARLIER_MODELS,
  WO_FINDING_STORED_EXCEPTIONS,
  WO_FINDING_VIEWS,
  WO_FINDING_KEPT_GRAPH,
  WO_FINDING_LOADED_CHECKPOINT,
  WO_FINDING_GATHERED_EVALUATION,
  WO_FINDING_KEPT_TENSORS,
  WO_FINDING_NEEDLESS_GRAPH,
  /* Outside PyTorch. */
  WO_FINDING_OUTSIDE_GROWS,
  WO_FINDING_OUTSIDE_HOLDS,
  WO_FINDING_IDLE_CACHE,
  /* The allocator. */
  WO_FINDING_GRAPH_POOLS,
  WO_FINDING_STRANDED_ON_STREAMS,
  WO_FINDING_PENDING_FREES,
  WO_FINDING_FRAGMENTATION,
  /* Different this time. */
  WO_FINDING_LARGER_INPUT,
  WO_FINDING_UNEVEN_DEVICES,
  /* Too large. */
  WO_FINDING_ATTENTION_SCORES,
  WO_FINDING_OPTIMIZER_TEMPORARIES,
  WO_FINDING_LOGITS,
  WO_FINDING_KV_CACHE,
  WO_FINDING_ACTIVATIONS,
  WO_FINDING_OPTIMIZER_STATE,
  WO_FINDING_WEIGHTS,
  WO_FINDING_LARGE_REQUEST,
  WO_FINDING_LARGE_VARIABLE,
  WO_FINDING_PREVIOUS_MODEL,
  WO_N_FINDINGS,
} WoFindingKind;

/* Whose the memory outside the allocator is. */
typedef enum {
  WO_OWNER_UNKNOWN,
  WO_OWNER_THIS_PROCESS,
  WO_OWNER_OTHER_PROCESS,
  WO_OWNER_HOST, /* of a GPU that shares its memory */
} WoOutsideOwner;

typedef struct {
  WoFindingKind kind;
  gint64 bytes;
  gint64 bytes_per_step;       /* or 0 */
  const WoHolder *holder;      /* or NULL */
  const WoSite *site;          /* that made the most of it, or NULL */
  double ratio;                /* of a larger input's tensors to those of the steps that fitted */
  gboolean has_failed_request; /* in the optimizer: the request that failed is of this kind */
  gboolean is_lengthening;     /* a KV cache that has more tokens in each call */
  gboolean is_of_weights;      /* a mistake that keeps models or adapters */
  WoOutsideOwner owner;
  const WoGpuProcess *neighbour; /* the largest, if others own it */
} WoFinding;

/* The findings on one device, at one moment. */
typedef struct {
  const WoAnalysis *analysis;
  const WoOom *oom; /* that ended the job, or NULL */
  WoMoment moment;  /* of that, else of the peak */
  /* After an OOM: where its step began, how many steps had fitted, and the peak of those. All are 0
   * if none had. */
  WoMoment step_start;
  gint64 n_fitting_steps;
  WoMoment fitting_peak;
  WoIndexVector alive;
  gint64 total; /* of those, and of the request that failed */
  WO_VECTOR(WoFinding) all;
} WoFindings;

static inline gboolean wo_finding_is_mistake(const WoFinding *self)
{
  return self->kind <= WO_FINDING_NEEDLESS_GRAPH;
}

static inline gboolean wo_finding_is_about_size(const WoFinding *self)
{
  return self->kind >= WO_FINDING_ATTENTION_SCORES;
}

static inline WoExtent wo_findings_get_block(const WoFindings *self, guint32 allocation)
{
  return wo_device_get_allocation(self->analysis->device, allocation);
}

static inline const WoSite *wo_findings_get_site(const WoFindings *self, guint32 allocation)
{
  const WoSites *sites = self->analysis->facts.sites;
  return wo_sites_get(sites, sites->of_allocation[allocation]);
}

/* NULL if there is none of that kind. */
static inline const WoFinding *wo_findings_get(const WoFindings *self, WoFindingKind kind)
{
  for (gsize i = 0; i < self->all.len; i++) {
    if (self->all.data[i].kind == kind)
      return &self->all.data[i];
  }
  return NULL;
}
