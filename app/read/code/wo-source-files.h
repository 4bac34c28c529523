/* The one lookup of the code that a snapshot's frames name: the recording's copy, or else a file on
 * this machine, with a verdict on whether that is still what the job ran.
 *
 * For a line's text in a table, call wo_describe_site_code() or wo_describe_code() in
 * explain/wo-code-account.h, which mind the verdict. Files are read on first use and kept. Any
 * thread may ask, and the answers live as long as the lookup. */
#pragma once

#include "model/wo-snapshot.h"
#include "read/code/wo-path-map.h"

typedef struct WoSourceFiles WoSourceFiles;

typedef enum {
  WO_SOURCE_MISSING,  /* it has the lines that frames name, without their text */
  WO_SOURCE_EXCERPT,  /* likewise, with the text of those that were recorded */
  WO_SOURCE_RECORDED, /* the recording has it whole */
  WO_SOURCE_LOCAL,    /* it is from `local_path` */
} WoSourceOrigin;

/* On the file at `local_path`, from the best to the worst. */
typedef enum {
  WO_VERDICT_SAME,       /* the recording has each line that a frame names, and they agree */
  WO_VERDICT_FITS,       /* it fits every frame, and is not known to be newer than the run */
  WO_VERDICT_NEWER,      /* it fits, but was modified or copied since: it may have changed */
  WO_VERDICT_OTHER_CODE, /* from here on it has changed: `misfit` is not in its function */
  WO_VERDICT_TOO_SHORT,  /* it ends before `misfit` */
  WO_VERDICT_OTHER_TEXT, /* `misfit` is not as recorded */
} WoSourceVerdict;

typedef struct {
  guint32 number;
  const char *text;     /* valid UTF-8 that may hold control characters; or NULL */
  const char *function; /* that a frame at this line names, or NULL */
} WoFileLine;

typedef struct {
  const char *path; /* as recorded */
  WoSourceOrigin origin;
  WO_VECTOR(WoFileLine) lines; /* by number */
  char *local_path;            /* or NULL. An excerpt has one if the file there has changed */
  WoSourceVerdict verdict;
  WoFileLine misfit;
} WoSourceFile;

/* Reads files on this machine too. `path_map` may be NULL, and must not change afterwards. */
WoSourceFiles *wo_source_files_new(const WoSnapshot *snapshot, GPtrArray *path_map);
/* Never reads a file. This is the only kind for a redacted export, or one without source. */
WoSourceFiles *wo_source_files_new_recorded(const WoSnapshot *snapshot);
WoSourceFiles *wo_source_files_ref(WoSourceFiles *self);
void wo_source_files_unref(WoSourceFiles *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoSourceFiles, wo_source_files_unref)

/* Never NULL. */
const WoSourceFile *wo_source_files_get(WoSourceFiles *self, const char *path);
/* The line's text, or NULL if it is not known, or known to have changed. `may_differ` tells whether
 * it is from a file that is newer than the run, which must then be said. `path` may be NULL. */
const char *wo_source_files_get_line(WoSourceFiles *self, const char *path, gint64 line,
                                     gboolean *may_differ);

/* The line's index in `lines`, or WO_NONE. */
guint32 wo_source_file_find_line(const WoSourceFile *self, gint64 line);

static inline gboolean wo_source_file_has_changed(const WoSourceFile *self)
{
  return self->verdict >= WO_VERDICT_OTHER_CODE;
}
