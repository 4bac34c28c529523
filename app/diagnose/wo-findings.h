/* Applies the rules that make findings. Each is about facts: shapes, roles, phases, lifetimes and
 * holders. */
#pragma once

#include "diagnose/wo-finding.h"

/* Mistakes come first, and those about size last, the largest first. Nothing is replayed. The
 * analysis must outlive the result. */
WoFindings *wo_findings_new(const WoAnalysis *analysis);
void wo_findings_free(WoFindings *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoFindings, wo_findings_free)

/* A stable name for programs: "kept_graph"... */
const char *wo_finding_name(WoFindingKind kind);
