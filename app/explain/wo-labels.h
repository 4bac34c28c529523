/* Short, printable descriptions of the model's things, shared by tooltips, legends and lists. */
#pragma once

#include "infer/wo-facts.h"
#include "query/wo-diff.h"
#include "query/wo-inputs.h"

/* "model.py:31 forward", or "modeling_llama.py:176 forward, under train.py:15". Any thread may ask,
 * and the text lives as long as the site. */
const char *wo_site_label(const WoSite *site);
/* The line that its label names first: the library's, if it has one. */
static inline WoCodeLine wo_site_get_named_line(const WoSite *site)
{
  return site->library.file != NULL ? site->library
                                    : (WoCodeLine){site->file, site->line, site->function};
}

/* "Optimizer state" */
const char *wo_role_label(WoRole role);
/* "Backward pass" */
const char *wo_phase_label(WoPhase phase);
/* "Stream", or "Role (inferred)" */
const char *wo_attribute_label(const WoFacts *facts, WoAttributeId attribute);

/* Free the rest with g_free(). */

/* "modeling_llama.py:176 forward". The site must have a library's line. */
char *wo_describe_library_line(const WoSite *site);
/* A key of WoAttributeKeys, of any attribute but single allocations and calls. */
char *wo_describe_key(const WoFacts *facts, WoAttributeId attribute, guint32 key);
/* Of an attribute with WO_USE_SHOW, or NULL where it is not known. */
char *wo_describe_fact(const WoSubject *subject, WoAttributeId attribute);
/* These are NULL where nothing is known: "[2, 256] int64"; "model.norm (LlamaRMSNorm)";
 * "input_ids [2, 256] int64, labels [2, 256] int64". */
char *wo_describe_tensor(const WoSubject *subject);
char *wo_describe_module(const WoSubject *subject);
char *wo_describe_inputs(const WoSymbols *symbols, WoCallInputs inputs);
/* The line's text without its indentation, or NULL if the recording does not have it. */
char *wo_describe_source_line(const WoSymbols *symbols, const char *file, gint64 line);
/* The next few lines of the user's code outside the innermost, as in "model.py:42, train.py:80".
 * NULL if there are none. */
char *wo_sites_describe_callers(const WoSites *self, WoStackId id);
/* How full the device is with so many bytes reserved, which is never more than it has. */
char *wo_sample_describe(const WoSample *self, gint64 reserved);
/* "24 steps, from annotations" */
char *wo_steps_describe(const WoSteps *self);
/* "Step 3" or "Steps 3 to 7"; NULL unless the period is whole steps. */
char *wo_steps_name_period(const WoSteps *self, WoMomentRange period);
char *wo_describe_stream(guint64 stream);
char *wo_describe_pool(WoPool pool);
/* "Event 1,204" */
char *wo_describe_moment(const WoDevice *device, WoMoment moment);
/* "1.2 GiB requested, 1.5 GiB reserved" */
char *wo_describe_totals(const WoDevice *device, WoMoment moment);
/* "Out of memory asking for 64 MiB" */
char *wo_describe_oom(WoEvent event);
/* "Events 12 to 340, 1.2 ms" */
char *wo_describe_lifetime(const WoDevice *device, const WoExtent *extent);

/* Several lines each: what it is, where it comes from, and how long it lives. */
char *wo_describe_allocation(const WoFacts *facts, guint32 allocation);
char *wo_describe_segment(const WoSites *sites, guint32 segment, WoMoment moment);

/* "Live memory grew by 4 MiB, from 8 MiB to 12 MiB" */
char *wo_describe_diff(const WoDiff *self);
