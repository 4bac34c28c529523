/* Reads a place out of the text that PyTorch records for allocations of the backward pass. */
#pragma once

#include "infer/wo-frames.h"

typedef struct {
  char *file;
  gint64 line;
  char *function;
} WoForwardLine;

void wo_forward_line_clear(WoForwardLine *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoForwardLine, wo_forward_line_clear)

/* Finds the innermost line of the user's code in a Python traceback. */
gboolean wo_forward_line_find(WoForwardLine *self, const char *traceback,
                              const WoFrameRules *rules);

/* "MulBackward0" from the name of a C++ frame that runs that autograd node, else NULL. */
char *wo_autograd_node_name(const char *function);

/* Without a final counter, so that "ProfilerStep#7" and "ProfilerStep#8" are one name. */
char *wo_annotation_stem(const char *name);
