/* Warnings as the commands print them. The arrays are those of wo_warnings_collect(). */
#pragma once

#include "explain/wo-warnings.h"

/* A paragraph for each. `subject` names their file among several, or is NULL. */
void wo_warning_list_append(GString *text, const GPtrArray *warnings, const char *subject);
/* The same for only the serious ones. */
void wo_warning_list_append_serious(GString *text, const GPtrArray *warnings, const char *subject);
/* Prints those on standard error, for a command whose output has no place for them. */
void wo_warning_list_print_serious(const WoSnapshot *snapshot, const WoDevice *device,
                                   const char *subject);
