/* Which group has which hue. The scenes of one tab share a palette, so a group keeps its colour
 * through live updates and reloads. Any thread may use it. */
#pragma once

#include "model/wo-attributes.h"
#include "plot/wo-theme.h"

typedef struct WoPalette WoPalette;

WoPalette *wo_palette_new(void);
/* For a scene that should look the same, but leave this palette as it is. */
WoPalette *wo_palette_copy(WoPalette *self);
WoPalette *wo_palette_ref(WoPalette *self);
void wo_palette_unref(WoPalette *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoPalette, wo_palette_unref)

typedef struct {
  const char *label; /* by which the group is known again */
  double share;      /* of the plot, from 0 to 1 */
  guint8 slot;       /* the answer */
} WoColorRequest;

/* Gives each group a hue or a tint. They come largest first. Once the hues are used up, a large
 * newcomer takes one only from a group that has become too small to see. */
void wo_palette_assign(WoPalette *self, WoAttributeId attribute, WoColorRequest *requests,
                       gsize count);
