/* Gives each allocation and segment a colour slot. The groups that cover most of the plot get the
 * hues, and a group has the same one in every plot and at every zoom. */
#pragma once

#include "plot/wo-legend.h"
#include "plot/wo-palette.h"
#include "query/wo-attribute-keys.h"

typedef struct {
  guint8 *of_allocation;
  guint8 *of_segment;
  char *labels[WO_N_SLOTS]; /* NULL where unused, or shared as the tints mostly are */
  guint32 n_tinted;         /* how many groups share the tints */
  gboolean has_segments[WO_N_SLOTS];
  const char *note; /* for the legend, or NULL */
} WoColoring;

/* A role has the same colour in every snapshot. */
guint8 wo_role_slot(WoRole role);

WoColoring *wo_coloring_new(const WoFacts *facts, WoAttributeId attribute, WoPalette *palette);
void wo_coloring_free(WoColoring *self);

/* The slots that are stacked as one group with this one: itself if it has a label, else all that
 * have none. */
WoSlotSet wo_coloring_group_of(const WoColoring *self, guint slot);
/* Of such a group, the slot with its label; WO_NONE for the group of all others. */
guint32 wo_coloring_named_slot(const WoColoring *self, WoSlotSet group);
/* Its label, or "12 others". Free with g_free(). */
char *wo_coloring_describe_group(const WoColoring *self, WoSlotSet group);

/* A plot of segments names only the colours that segments have. */
void wo_coloring_add_keys(const WoColoring *self, const WoTheme *theme, gboolean for_segments,
                          WoLegend *legend);
