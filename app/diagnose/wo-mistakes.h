/* The findings on memory that is kept by mistake: by its holder, or else by what the trace shows.
 */
#pragma once

#include "diagnose/wo-finding.h"

/* Adds at most one. */
void wo_findings_add_mistakes(WoFindings *self);
/* A variable that was in the way, and that the job may well need. */
void wo_findings_add_large_variable(WoFindings *self);
/* A notebook may have no more use for the models and optimizers of earlier cells. */
void wo_findings_add_previous_model(WoFindings *self);

/* Whether all its blocks are older than the notebook's cell that was running. */
gboolean wo_findings_is_from_earlier_cell(const WoFindings *self, const WoHolder *holder);
/* A global's model or optimizer from then, which the failed cell replaces or does not use. */
gboolean wo_findings_is_previous_model(const WoFindings *self, const WoHolder *holder);
/* A module without gradients has made it longer by the same amount in each call: a KV cache in the
 * user's own code. */
gboolean wo_findings_is_regrown(const WoFindings *self, guint32 allocation);
