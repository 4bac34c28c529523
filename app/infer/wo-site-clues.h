/* Reads places and names out of the text that PyTorch records. */
#pragma once

#include "infer/wo-frames.h"
#include "model/wo-device.h"

typedef struct {
  const char *file; /* NULL: none */
  gint64 line;      /* or 0 */
  const char *function;
} WoCodeLine;

typedef WO_VECTOR(WoCodeLine) WoCodeLineVector;

/* Appends the frames of a Python traceback, innermost first. `texts` keeps their strings. */
void wo_traceback_parse(const char *traceback, GStringChunk *texts, WoCodeLineVector *lines);

/* How much a frame tells of an allocation. */
typedef enum {
  WO_FRAME_RANK_NONE,
  WO_FRAME_RANK_BACKWARD_CALL, /* what lies outside it only started the backward pass */
  WO_FRAME_RANK_TORCH_PART,    /* of an optimizer or FSDP: more than the library that calls it */
  WO_FRAME_RANK_TORCH_MODEL,   /* of nn.Transformer, which is a model like a library's */
  WO_FRAME_RANK_PACKAGE,       /* of any other library */
  WO_FRAME_RANK_USER,
} WoFrameRank;

WoFrameRank wo_frame_rank(const char *filename, const char *name, WoFrameKind kind,
                          const WoFrameRules *rules);
/* Whether this frame of Dynamo's calls a function that it may have compiled. */
gboolean wo_frame_enters_compiled(const char *filename, const char *name);

/* "aten::linear" from the name of a C++ frame or a profiler's event that runs it, else NULL. */
char *wo_operator_name(const char *function);
/* "MulBackward0" from the name of a C++ frame that runs that autograd node, else NULL. */
char *wo_autograd_node_name(const char *function);

/* Without a final counter, so that "ProfilerStep#7" and "ProfilerStep#8" are one name. */
char *wo_annotation_stem(const char *name);

/* Finds the innermost range around each of some ascending events. Set only the device. */
typedef struct {
  const WoDevice *device;
  gsize next;
  WoIndexVector open;
} WoRangeCursor;

const WoRange *wo_range_cursor_find(WoRangeCursor *self, guint32 event);
void wo_range_cursor_clear(WoRangeCursor *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoRangeCursor, wo_range_cursor_clear)
