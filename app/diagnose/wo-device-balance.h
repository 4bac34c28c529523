/* How the GPUs of one process share its work and its memory. */
#pragma once

#include "diagnose/wo-finding.h"

/* Its allocations, but for those of a checkpoint. `sites` may be of any device of the file. */
gint64 wo_device_count_work(const WoDevice *device, const WoSites *sites);

/* Adds WO_FINDING_UNEVEN_DEVICES if it applies. */
void wo_findings_add_uneven_devices(WoFindings *self);
