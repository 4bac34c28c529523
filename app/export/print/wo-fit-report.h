/* What `whyoom fit` says. */
#pragma once

#include "jobs/fit/wo-knob-search.h"

/* How one run went, for the progress lines. */
char *wo_fit_describe_probe(const WoProbe *probe);
/* Why the search has no answer. */
char *wo_fit_describe_failure(const WoKnobSearch *search);

/* Of a search that has one. */
char *wo_fit_to_text(const WoKnobSearch *search);
char *wo_fit_to_json(const WoKnobSearch *search);
