/* Memory by file and line, for showing beside the code. Unlike a group of the one query, a block
 * counts on every line of its stack, and of the forward stack that a backward block belongs to. It
 * counts once on each, and once for each file. */
#pragma once

#include "query/wo-period.h"

typedef struct {
  const char *path; /* as recorded */
  gboolean is_user;
  WoIndexVector lines;
} WoIndexedFile;

typedef struct {
  guint32 file;
  guint32 number;
} WoIndexedLine;

/* The files and lines of a device's allocations. It never changes, so any thread may read it. */
typedef struct WoLineIndex WoLineIndex;

/* Takes time in proportion to the trace; wo_scene_get_line_index() keeps one. The sites must
 * outlive it. */
WoLineIndex *wo_line_index_new(const WoSites *sites, const WoFrameRules *rules);
void wo_line_index_free(WoLineIndex *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoLineIndex, wo_line_index_free)

const WoIndexedFile *wo_line_index_get_file(const WoLineIndex *self, guint32 file);
const WoIndexedLine *wo_line_index_get_line(const WoLineIndex *self, guint32 line);
/* These two return WO_NONE for what no stack has. */
guint32 wo_line_index_find_file(const WoLineIndex *self, const char *path);
guint32 wo_line_index_find_line(const WoLineIndex *self, const char *path, guint32 number);
/* A byte for each allocation of the trace: 1 if it counts on the line. */
GBytes *wo_line_index_make_mask(const WoLineIndex *self, guint32 line);

typedef struct {
  WoAmount amount;
  gint64 site_bytes; /* the part whose site names this line, as the user's or as the library's */
} WoLineTotal;

typedef struct {
  WoAmount total;
  gint64 unplaced_bytes;  /* the part that counts on no line */
  WoLineTotal *lines;     /* by the index's numbers */
  WoAmount *files;        /* likewise */
  WoIndexVector by_bytes; /* the files that have blocks: the user's first, then larger first */
} WoLineTotals;

/* For the blocks that wo_period_list() gives. */
WoLineTotals *wo_line_totals_new(const WoLineIndex *index, WoMomentRange period, WoMeasure measure);
void wo_line_totals_free(WoLineTotals *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoLineTotals, wo_line_totals_free)

/* The line that the most memory is put down to, rather than a call that all of it passes through.
 * In one file, or with WO_NONE in the user's files before the others. WO_NONE if none has blocks.
 */
guint32 wo_line_totals_find_heaviest(const WoLineTotals *self, const WoLineIndex *index,
                                     guint32 file);
