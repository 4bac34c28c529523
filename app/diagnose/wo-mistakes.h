/* The findings on memory that is kept by mistake: by its holder, or else by what the trace shows.
 */
#pragma once

#include "diagnose/wo-finding.h"

/* Adds at most one. */
void wo_findings_add_mistakes(WoFindings *self);
/* A variable that was in the way, and that the job may well need. */
void wo_findings_add_large_variable(WoFindings *self);
/* A notebook that runs out while it makes a model may have no use for those of earlier cells. */
void wo_findings_add_previous_model(WoFindings *self);

/* Whether all its blocks are older than the notebook's cell that was running. */
gboolean wo_findings_is_from_earlier_cell(const WoFindings *self, const WoHolder *holder);
/* The same for a model or an optimizer that a global variable leads to. */
gboolean wo_findings_is_previous_model(const WoFindings *self, const WoHolder *holder);
/* A module without gradients has made it longer by the same amount in each call: a KV cache in the
 * user's own code. */
gboolean wo_findings_is_regrown(const WoFindings *self, guint32 allocation);
