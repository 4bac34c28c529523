#include "diagnose/wo-leak-detector.h"

#include "base/wo-sort.h"
#include "diagnose/wo-leak-rules.h"

#define RECENT_STEPS 1000

typedef struct {
  const WoSites *sites;
  const WoSteps *steps;
  WoLeakVector *leaks;
  guint8 *is_reported;     /* per site */
  const char **exemptions; /* likewise */
} Detector;

/* `evidence` has not been collected yet. */
static void judge_loop(Detector *self, WoLeakEvidence evidence, gsize first_step, gsize end_step)
{
  gboolean has_steps = wo_leak_evidence_collect(&evidence, self->steps, first_step, end_step);
  for (WoSiteId site = 0; has_steps && site < self->sites->sites.len; site++) {
    WoLeak leak = {0};
    if (!self->is_reported[site] &&
        wo_leak_rules_judge_site(&evidence, site, &leak, &self->exemptions[site])) {
      self->is_reported[site] = TRUE;
      wo_vector_push(self->leaks, leak);
    }
  }
  wo_leak_evidence_clear(&evidence);
}

static void judge_at(Detector *self, WoMoment moment, WoMoment last_birth)
{
  const WoDevice *device = self->sites->device;
  const WoSteps *steps = self->steps;
  g_autofree WoLongLivedFrees *frees = wo_long_lived_frees_measure(self->sites, steps, moment);
  WoLeakEvidence evidence = {
      .sites = self->sites,
      .extents = &device->allocations,
      .moment = moment,
      .last_birth = last_birth,
      .ends_in_oom = device->ooms.len > 0 && *wo_vector_last(&device->ooms) >= moment,
      .long_lived_frees = frees,
  };
  judge_loop(self, evidence, 0, steps->second_loop);
  /* Some leaks show only where every allocation is known. */
  if (steps->first_whole > 0)
    judge_loop(self, evidence, steps->first_whole, steps->second_loop);
  /* A long run is sampled, which hides a leak that began just before it ran out. Without an OOM,
   * a list that is cleared after each long epoch would pass for one. */
  if (evidence.ends_in_oom && steps->second_loop > steps->first_whole + RECENT_STEPS)
    judge_loop(self, evidence, steps->second_loop - RECENT_STEPS, steps->second_loop);
  evidence.is_second_loop = TRUE;
  judge_loop(self, evidence, steps->second_loop, steps->starts.len);
}

static void judge_last_loop(Detector *self)
{
  WoLeakVector found = {0};
  const char *exemption = wo_leak_rules_judge_last_loop(self->sites, &found);
  for (gsize i = 0; i < found.len; i++) {
    WoLeak *leak = &found.data[i];
    if (exemption != NULL) {
      self->exemptions[leak->site] = exemption;
    } else if (!self->is_reported[leak->site]) {
      self->is_reported[leak->site] = TRUE;
      wo_vector_push(self->leaks, *leak);
      leak->allocations = (WoIndexVector){0};
    }
  }
  wo_leaks_clear(&found);
}

/* What is freed after the last real work was freed by the job's ending, which clears no site. An
 * OOM that the job survived may have been met by dropping the very leak that caused it. */
static void list_moments(const WoDevice *device, WoIndexVector *moments)
{
  WoMoment last_birth = device->allocations.extents.data[device->n_before_clean_up - 1].birth;
  wo_vector_push(moments, last_birth);
  gsize n_survived = wo_count_at_most(device->ooms.data, device->ooms.len, last_birth);
  if (n_survived > 0)
    wo_vector_push(moments, device->ooms.data[n_survived - 1]);
  if (n_survived > 1)
    wo_vector_push(moments, device->ooms.data[0]);
}

static int compare_largest_first(gconstpointer a, gconstpointer b, gpointer unused)
{
  return WO_COMPARE(((const WoLeak *)b)->bytes_per_step, ((const WoLeak *)a)->bytes_per_step);
}

void wo_leaks_find(WoLeakVector *leaks, WoLeakExemptionVector *exemptions, const WoSites *sites,
                   const WoSteps *steps)
{
  if (sites->device->n_before_clean_up == 0)
    return;

  g_autofree guint8 *is_reported = g_new0(guint8, sites->sites.len);
  g_autofree const char **exemption_of_site = g_new0(const char *, sites->sites.len);
  Detector detector = {sites, steps, leaks, is_reported, exemption_of_site};
  g_auto(WoIndexVector) moments = {0};
  list_moments(sites->device, &moments);
  for (gsize i = 0; i < moments.len; i++)
    judge_at(&detector, moments.data[i], moments.data[0]);
  judge_last_loop(&detector);

  g_qsort_with_data(leaks->data, (int)leaks->len, sizeof(WoLeak), compare_largest_first, NULL);
  for (WoSiteId site = 0; site < sites->sites.len; site++) {
    if (exemption_of_site[site] != NULL && !is_reported[site])
      wo_vector_push(exemptions, (WoLeakExemption){site, exemption_of_site[site]});
  }
}
