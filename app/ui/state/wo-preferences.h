/* What the viewer remembers between runs. */
#pragma once

#include <gio/gio.h>

/* Not a new reference. */
GSettings *wo_preferences_get(void);

/* The paths of the recent files that still exist, newest first. */
GStrv wo_preferences_list_recent(void);
void wo_preferences_add_recent(GFile *file);

/* The remembered map of source paths, as in read/code/wo-path-map.h. */
GPtrArray *wo_preferences_load_path_map(void);
/* Remembers the rule that leads from the recorded path to the local one, in front of the others. */
void wo_preferences_add_source_path(const char *recorded, const char *local);
void wo_preferences_remove_source_path(const char *from, const char *to);

/* The bundled sample snapshot, or NULL where it is not installed. */
GFile *wo_find_sample(void);
