/* The words on one leak. Free each result with g_free(), or an array with g_ptr_array_unref(). */
#pragma once

#include "diagnose/wo-analysis.h"

/* "model.py:31 forward leaks 64 MiB per step" */
char *wo_leak_headline(const WoAnalysis *analysis, const WoLeak *leak);
/* Sentences on its size, its outlook, its callers and what to do. */
GPtrArray *wo_leak_details(const WoAnalysis *analysis, const WoLeak *leak);
