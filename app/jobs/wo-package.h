/* The `whyoom` Python package that came with this program, which jobs are given to record with. */
#pragma once

#include <glib.h>

/* Returns its folder. */
char *wo_package_find(GError **error);
