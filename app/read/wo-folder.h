/* The snapshots that the ranks of a distributed job wrote into one folder. */
#pragma once

#include "read/wo-load.h"

typedef struct WoRankSummary WoRankSummary;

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
  gboolean is_running;
  gboolean died_of_oom; /* else it caught them all */
  gint64 oom_us; /* of the one that it died of, else the first; 0 without one or without times */
  /* Of a recording's first and last event; 0 for any other file. */
  gint64 start_us;
  gint64 end_us;

  /* What the layers above keep of the file. */
  GPtrArray *warnings;
  WoRankSummary *summary;
  GDestroyNotify release_summary;
} WoRank;

typedef WO_VECTOR(WoRank) WoRankVector;

/* Fills in a rank that has its path, its name and what that tells. Several threads call it at once,
 * each for another file. */
typedef struct {
  gboolean (*read)(WoRank *rank, const WoLoadOptions *options, gpointer data, GError **error);
  gpointer data;
} WoRankReader;

/* `paths` are folders or files, and end with NULL. Small files are read a few at a time and large
 * ones alone, so it blocks for long but its memory does not grow with their number. They come with
 * the highest peak of allocated bytes first, and the unreadable last. `options` may be NULL; its
 * progress covers all files. Returns how many are readable, or 0 with an error, as when it is
 * cancelled. Clear `ranks` either way. */
gsize wo_folder_read(WoRankVector *ranks, const char *const *paths, WoRankReader reader,
                     const WoLoadOptions *options, GError **error);
void wo_rank_vector_clear(WoRankVector *ranks);

/* The paths within the folder of all files that reading it would try. */
GPtrArray *wo_folder_list(const char *folder, GError **error);
/* Content decides what is a snapshot. A name only decides whether a failure is worth a row. */
gboolean wo_folder_lists_failure(const char *name, const GError *failure);

/* The latest recording of the same rank that began after this one had ended, or NULL. */
const WoRank *wo_rank_find_later_run(const WoRank *self, const WoRank *ranks, gsize count);

/* For a reader. */
void wo_rank_take_figures(WoRank *self, const WoSnapshot *snapshot);
void wo_rank_clear(WoRank *rank);

/* Reads the rank and step from a path within the folder; -1 for one that it does not tell. */
void wo_rank_parse_name(const char *name, gint64 *rank, gint64 *step);
