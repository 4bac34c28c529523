/* The allocations of a moment or a period, grouped by their calls and laid out with labels. */
#pragma once

#include "plot/flame/wo-flame-tree.h"
#include "query/wo-period.h"

typedef struct {
  guint32 parent; /* WO_NONE for the root */
  guint32 depth;
  guint32 n_descendants; /* they follow this node directly */
  gint64 offset;         /* bytes to the left of it, from the root's left edge */
  gint64 bytes;
  const char *label;        /* printable */
  WoFrameId frame;          /* WO_NONE for the root, and for a site that stands in for a stack */
  WoFrameKind kind;         /* WO_FRAME_NATIVE where there is no frame */
  guint32 first_allocation; /* its part of the tree's `allocations`, descendants included */
  guint32 n_allocations;
} WoFlameNode;

/* The groups of a WoQuery by folded calls, in a fraction of its memory. The cost follows the number
 * of allocations and their stacks. */
WoFlame *wo_flame_new(const WoSites *sites, const WoBlockChoice *blocks);
/* The same, but where memory runs short the tree is partial. */
WoFlame *wo_flame_try_new(const WoSites *sites, const WoBlockChoice *blocks);
void wo_flame_free(WoFlame *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoFlame, wo_flame_free)

WoFlameNode wo_flame_get_node(const WoFlame *self, guint32 index);
/* Appends the indices of the allocations at and below the node, in ascending order. */
void wo_flame_list_allocations(const WoFlame *self, guint32 node, WoIndexVector *allocations);
/* The node at that depth that covers the byte offset, or WO_NONE. */
guint32 wo_flame_find(const WoFlame *self, guint32 depth, gint64 offset);
/* The node with the same chain of calls as `node` of another moment's tree, or else its nearest
 * ancestor that is here. For keeping a zoom while the cursor moves. */
guint32 wo_flame_match(const WoFlame *self, const WoFlame *other, guint32 node);
