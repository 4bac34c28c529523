/* A flame tree, drawn with its root on top and one row for each depth.
 *
 * The zoomed node takes the whole width. Its ancestors stay above it, as the way back. Nodes
 * narrower than a pixel are left out, so drawing costs by the area and not by the tree. */
#pragma once

#include "plot/flame/wo-flame.h"
#include "plot/wo-scene.h"

#define WO_FLAME_ROW_PITCH 20

typedef struct {
  const WoFlame *flame;
  /* Gives each blamed line the colour that it has in the other plots. May be NULL. */
  WoScene *scene;
  WoRect area;
  guint32 root; /* the zoomed node; 0 shows everything */
  double scroll;
  guint32 hovered; /* either may be WO_NONE */
  guint32 selected;
} WoFlameGraph;

typedef struct {
  guint32 node;
  WoRect rect;
} WoFlameBox;

/* Of all the rows that have something to show at this zoom and width. */
double wo_flame_graph_height(const WoFlameGraph *self);
/* The boxes that are at least partly in the area: an array of WoFlameBox, parents first. */
GArray *wo_flame_graph_list_boxes(const WoFlameGraph *self);
/* Where the node is, or would be if scrolled to. It must be the root, above it or below it. */
WoRect wo_flame_graph_locate(const WoFlameGraph *self, guint32 node);

void wo_flame_graph_draw(const WoFlameGraph *self, WoPen *pen);
void wo_flame_graph_add_keys(const WoFlameGraph *self, const WoTheme *theme, WoLegend *legend);

/* The node at the point, or WO_NONE. */
guint32 wo_flame_graph_hit(const WoFlameGraph *self, double x, double y);
/* Lines for a tooltip; NULL for WO_NONE. */
char *wo_flame_graph_describe(const WoFlameGraph *self, guint32 node);
