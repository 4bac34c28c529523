/* Growth that looks like a leak, but has a purpose and an end. Each function returns the stable
 * name of the exemption that applies, or NULL. */
#pragma once

#include "diagnose/wo-leak-evidence.h"
#include "diagnose/wo-leak-size.h"

/* A site whose number of blocks keeps rising. */
typedef struct {
  const WoLeak *leak;
  const WoLeakSample *sample;
  const gint64 *blocks; /* at each checkpoint */
  gint64 n_added;
} WoGrowingSite;

const char *wo_leak_exemption_of_growth(const WoLeakEvidence *evidence, const WoGrowingSite *site);
/* For a loop that only allocates. `iterations` holds one allocation of each, all with one stack. */
const char *wo_leak_exemption_of_loop(const WoDevice *device, const WoIndexVector *iterations);
