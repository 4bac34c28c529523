/* How a flame graph is stored. */
#pragma once

#include "base/wo-memory.h"
#include "infer/wo-frames.h"
#include "model/wo-event.h"

typedef struct {
  const char *label;
  WoFrameId frame;
  WoFrameKind kind;
  guint32 identity; /* siblings with the same are one node */
} WoFlameCaption;

/* Nodes that lie one below the other and hold the same bytes. Deep stacks are mostly such chains,
 * so a node keeps only its caption. The fields are those of the top node. */
typedef struct {
  guint32 first_node;
  guint32 first_caption; /* in `node_captions`, where those of the nodes below follow */
  guint32 parent;
  guint32 depth;
  guint32 n_descendants;
  guint32 first_allocation;
  guint32 n_allocations;
  gint64 offset;
  gint64 bytes;
} WoFlameChain;

typedef struct {
  WoMoment moment; /* the last of its period */
  guint32 n_nodes; /* the root is 0; the rest follow depth first, with larger siblings first */
  gboolean has_native_frames;
  WoIndexVector allocations;
  WoNodeBudget budget; /* if it is spent, the tree is partial and must not be shown */

  /* Read these through wo_flame_get_node(). */
  WO_VECTOR(WoFlameChain) chains;
  WoIndexVector chain_starts; /* their first nodes, ascending */
  WoIndexVector node_captions;
  WO_VECTOR(WoFlameCaption) captions;
  GStringChunk *labels;
} WoFlame;
