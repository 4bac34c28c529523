/* The snapshots that the ranks of a distributed job wrote into one folder. */
#pragma once

#include "explain/wo-warnings.h"
#include "read/wo-load.h"

/* The figures are those of the file's device that ran out, else of its GPU with the highest peak.
 */
typedef struct {
  char *path;
  char *name;  /* the path within the folder, printable */
  gint64 rank; /* -1 when the name does not tell */
  gint64 step; /* likewise */
  char *error; /* why it could not be read; else NULL, and the rest is set */
  WoDeviceKind device_kind;
  int device;
  WoFigures figures;
  gsize n_ooms;
  gboolean died_of_oom; /* else it caught them all */
  gint64 oom_us; /* of the one that it died of, else the first; 0 without one or without times */
  GPtrArray *warnings;
} WoRank;

typedef enum {
  WO_NOTABLE_NONE,
  WO_NOTABLE_OOM,     /* it ran out, and before any other did */
  WO_NOTABLE_OUTLIER, /* its peak is well above the other ranks' at the same step */
} WoNotable;

typedef struct {
  WO_VECTOR(WoRank) ranks; /* highest peak of allocated bytes first; unreadable files last */
  gsize n_readable;
  guint32 chosen; /* the notable one, else the first */
  WoNotable notable;
  char *headline;
} WoRanks;

/* Reads the files one at a time and keeps only their figures, so it blocks for long but needs the
 * memory of one. `options` may be NULL; its progress covers the whole folder. Fails when cancelled,
 * and when no snapshot in the folder can be read. */
WoRanks *wo_ranks_scan(const char *folder, const WoLoadOptions *options, GError **error);
void wo_ranks_free(WoRanks *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoRanks, wo_ranks_free)

/* Reads the rank and step from a path within the folder; -1 for one that it does not tell. */
void wo_rank_parse_name(const char *name, gint64 *rank, gint64 *step);
/* "Rank 3", or the file's name where the rank is unknown. Free with g_free(). */
char *wo_rank_label(const WoRank *self);
