/* Where the files that a job named lie on this machine. */
#pragma once

#include <glib.h>

/* `from` is the start of a recorded path with forward slashes, and `to` takes its place. Both are
 * folders that end in a slash, or both are files. An empty `from` stands for all relative paths. */
typedef struct {
  char *from;
  char *to;
} WoPathRule;

/* A map is an array of rules, with those to try first in front. */
GPtrArray *wo_path_map_new(void);
void wo_path_map_add(GPtrArray *self, const char *from, const char *to);
/* Adds the most general rule that leads from the one file to the other, so that it finds the file's
 * neighbours too. */
void wo_path_map_add_example(GPtrArray *self, const char *recorded, const char *local);
/* The paths to try, ending with the recorded one. The map may be NULL. */
GStrv wo_path_map_list_candidates(const GPtrArray *self, const char *recorded);
