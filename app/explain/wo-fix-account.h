/* The words on findings and their fixes. Free each result with g_free(). */
#pragma once

#include "diagnose/wo-fixes.h"

/* "Attention scores take 3 GiB, 81% of the memory, most of it from model.py:31." */
char *wo_finding_describe(const WoFindings *findings, const WoFinding *finding);
/* Of a job that ran out: "in step 9, in the forward pass", or NULL if neither is known. */
char *wo_findings_describe_when(const WoFindings *findings);
/* Whether the headline should say only when the job ran out, and leave the why to the findings. */
gboolean wo_findings_replace_headline(const WoFindings *findings);
/* What to change and where, in the words of the framework that the stacks show. */
char *wo_fix_describe_change(const WoFixes *fixes, const WoFix *fix);
/* The same, with its saving and whether the job then fits. */
char *wo_fix_describe(const WoFixes *fixes, const WoFix *fix);
/* When the job ran out and why, or what sets its peak; NULL if there is no finding. */
char *wo_fixes_describe_reason(const WoFixes *fixes);
/* "Fix: ...", or NULL if there is none. */
char *wo_fixes_describe_first(const WoFixes *fixes);
/* The next few. Free with g_ptr_array_unref(). */
GPtrArray *wo_fixes_describe_others(const WoFixes *fixes);
