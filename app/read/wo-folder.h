/* The snapshots that the ranks of a distributed job wrote into one folder. */
#pragma once

#include "read/wo-load.h"

/* The figures are those of the file's device that ran out, else of its GPU with the highest peak.
 */
typedef struct {
  char *path;
  char *name;  /* the path within the folder, printable */
  gint64 rank; /* -1 when neither the file nor its name tells */
  gint64 step; /* -1 when the name does not tell */
  char *error; /* why it could not be read; else NULL, and the rest is set */
  WoDeviceKind device_kind;
  int device;
  WoFigures figures;
  gsize n_ooms;
  gboolean died_of_oom; /* else it caught them all */
  gint64 oom_us; /* of the one that it died of, else the first; 0 without one or without times */
  GPtrArray *warnings;
} WoRank;

typedef WO_VECTOR(WoRank) WoRankVector;

/* Makes the warnings that a rank keeps, while its snapshot is still there. */
typedef GPtrArray *(*WoWarningsFunc)(const WoSnapshot *snapshot);

/* Reads the files one at a time and keeps only their figures, so it blocks for long but needs the
 * memory of one. They come with the highest peak of allocated bytes first, and the unreadable last.
 * `options` may be NULL; its progress covers the whole folder. Returns how many are readable, or 0
 * with an error, as when it is cancelled. Clear `ranks` either way. */
gsize wo_folder_read(WoRankVector *ranks, const char *folder, const WoLoadOptions *options,
                     WoWarningsFunc warn, GError **error);
void wo_rank_vector_clear(WoRankVector *ranks);

/* Reads the rank and step from a path within the folder; -1 for one that it does not tell. */
void wo_rank_parse_name(const char *name, gint64 *rank, gint64 *step);
