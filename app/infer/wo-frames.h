/* Whose code a frame is. */
#pragma once

#include "model/wo-symbols.h"

typedef enum {
  WO_FRAME_USER,
  WO_FRAME_LIBRARY,   /* Python from site-packages or the standard library */
  WO_FRAME_GENERATED, /* Python written by torch.compile, FX or exec() */
  WO_FRAME_NATIVE,    /* C or C++ */
  WO_FRAME_PLUMBING,  /* native, and only the interpreter, the dispatcher or the unwinder */
} WoFrameKind;

/* Overrides, as NULL-terminated lists of text to look for in a Python file's path. Either may be
 * NULL. Where both match, the longer text wins. */
typedef struct {
  const char *const *user_paths;
  const char *const *library_paths;
} WoFrameRules;

/* `rules` may be NULL. */
WoFrameKind wo_frame_classify(const char *filename, const char *name, const WoFrameRules *rules);
/* The kind of every frame, indexed by WoFrameId. Free with g_free(). */
guint8 *wo_frames_classify_all(const WoSymbols *symbols, const WoFrameRules *rules);
/* Whether `library_paths` asks for the file's callers to be blamed. */
gboolean wo_frame_is_set_aside(const char *filename, const WoFrameRules *rules);
/* Whether the file is from a library other than Python's own. PyTorch is one. */
gboolean wo_frame_is_in_package(const char *filename);
/* Whether its path from the package on starts with `start`, as in "torch/nn/". A folder of that
 * name in another package, or a virtual environment, does not count. Windows paths match too. */
gboolean wo_frame_is_from(const char *filename, const char *start);
gboolean wo_frame_is_torch(const char *filename);
/* IPython and its kernel are on every stack of a notebook, and are never the reason for one. */
gboolean wo_frame_runs_cells(const char *filename);
