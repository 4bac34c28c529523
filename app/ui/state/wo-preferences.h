/* What the viewer remembers between runs. */
#pragma once

#include <gio/gio.h>

/* Not a new reference. */
GSettings *wo_preferences_get(void);

/* The paths of the recent files that still exist, newest first. */
GStrv wo_preferences_list_recent(void);
void wo_preferences_add_recent(GFile *file);

/* The bundled sample snapshot, or NULL where it is not installed. */
GFile *wo_find_sample(void);
