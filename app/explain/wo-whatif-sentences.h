/* Sentences and table cells about a replay. Free each string with g_free(). */
#pragma once

#include "explain/wo-setting-notes.h"
#include "predict/wo-whatif.h"

/* Why the device cannot be replayed, as a sentence; NULL if it can. */
const char *wo_whatif_describe_obstacle(const WoDevice *device);

char *wo_format_byte_range(gint64 low, gint64 high);
/* "628 MiB", or "262–326 MiB" where the order of addresses matters. */
char *wo_trial_format_peak(const WoTrial *self);
char *wo_trial_format_least_capacity(const WoTrial *self);
/* "Fits", "Out of memory" or "May not fit"; or "Gets further" where the trace ends in mid-step. */
const char *wo_trial_result_label(const WoWhatIf *whatif, const WoTrial *self);

/* The trial's settings, marked if they are the recorded ones. */
char *wo_whatif_name(const WoWhatIf *self, const WoTrial *trial);
/* A paragraph on what would have happened. */
char *wo_whatif_describe(const WoWhatIf *self, const WoTrial *trial);
char *wo_whatif_describe_capacity(const WoWhatIf *self);
char *wo_whatif_describe_check(const WoWhatIf *self);
/* What the trace cannot show, as sentences. `trials` are those that are being presented. */
GPtrArray *wo_whatif_list_caveats(const WoWhatIf *self, const WoTrial *trials, gsize n_trials);

/* One sentence on the result of wo_whatif_try_candidates(). */
char *wo_whatif_conclude(const WoWhatIf *self, const GArray *trials);
