/* Makes a WoFlame from paths of captions, at a cost of five bytes for a node in a chain. */
#pragma once

#include "plot/flame/wo-flame-tree.h"

/* Its numbers for nodes, with 0 for the root, are not those of the finished tree. */
typedef struct WoFlameBuilder WoFlameBuilder;

WoFlameBuilder *wo_flame_builder_new(const char *root_label);

/* Copies the label, and returns the caption's number. */
guint32 wo_flame_builder_add_caption(WoFlameBuilder *self, WoFlameCaption caption);
guint32 wo_flame_builder_ensure_child(WoFlameBuilder *self, guint32 parent, guint32 caption);
/* The bytes belong to the node itself. `allocation` is WO_NONE in a tree that lists none. */
void wo_flame_builder_add_bytes(WoFlameBuilder *self, guint32 node, gint64 bytes,
                                guint32 allocation);
/* Whether there is memory for another path. If not, the tree's budget stays spent. */
gboolean wo_flame_builder_has_room(WoFlameBuilder *self);

/* Frees the builder. Of equally large siblings, the one made first comes first. */
WoFlame *wo_flame_builder_finish(WoFlameBuilder *self);
