#pragma once

#include <glib.h>

/* The absolute path of a file that comes with Whyoom, or NULL. Both arguments are relative to the
 * program's folder, so that an installed tree can be moved and a build runs in place. `built` is
 * NULL for a file that no build folder has. */
char *wo_installation_find(const char *installed, const char *built);
