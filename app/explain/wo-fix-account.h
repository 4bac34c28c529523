/* The words on findings and their fixes. Free each result with g_free(). */
#pragma once

#include "diagnose/wo-fixes.h"

/* "Attention scores take 3 GiB, 81% of the memory, most of it from model.py:31." */
char *wo_finding_describe(const WoFindings *findings, const WoFinding *finding);
/* What to change and where, in the words of the framework that the stacks show. */
char *wo_fix_describe_change(const WoFixes *fixes, const WoFix *fix);
/* The same, with its saving and whether the job then fits. */
char *wo_fix_describe(const WoFixes *fixes, const WoFix *fix);
/* Up to two paragraphs: when the job ran out and why, or what sets its peak; and the first fix.
 * Free with g_ptr_array_unref(). */
GPtrArray *wo_fixes_summarize(const WoFixes *fixes);
