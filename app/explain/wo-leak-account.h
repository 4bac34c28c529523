/* The words on one leak. Free each result with g_free(), or an array with g_ptr_array_unref(). */
#pragma once

#include "diagnose/wo-analysis.h"

/* To stand inside a sentence. NULL unless a search has found one with a name. */
char *wo_leak_name_holder(const WoAnalysis *analysis, const WoLeak *leak);
/* "model.py:31 forward leaks 64 MiB per step", and where known "into outputs (train.py, global)" */
char *wo_leak_headline(const WoAnalysis *analysis, const WoLeak *leak);
/* Sentences on its size, its outlook, its callers and what to do. */
GPtrArray *wo_leak_details(const WoAnalysis *analysis, const WoLeak *leak, gboolean with_advice);
