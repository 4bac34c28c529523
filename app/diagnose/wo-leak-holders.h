/* What the searches for holders say of the leaks that the rules have found. */
#pragma once

#include "diagnose/wo-leak.h"

/* Names each leak's holder. Where that shows the growth to have an end, the leak becomes an
 * exemption. `headroom` is what the device had left at its peak, or -1 if that is not known. */
void wo_leaks_consult_holders(WoLeakVector *leaks, WoLeakExemptionVector *exemptions,
                              const WoDevice *device, gint64 headroom);

/* The bytes of the leak's blocks that the holder has. */
gint64 wo_leak_sum_held(const WoLeak *leak, const WoHolder *holder, const WoDevice *device);

gboolean wo_holder_search_is_at_fatal_oom(const WoHolderSearch *search, const WoDevice *device);
