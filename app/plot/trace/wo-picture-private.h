#pragma once

#include "plot/trace/wo-picture.h"

/* wo-picture-choose.c. Needs the columns, and fills in the counts. Returns a bit for each extent,
 * set for those that get a band if some column shows them. */
guint64 *wo_picture_choose_extents(WoPicture *self, gsize n_words);
/* Fills in the picture's `floor`, once its bands and lanes are known. */
void wo_picture_find_long_lived(WoPicture *self, const guint64 *chosen, gsize n_words);
WoBand wo_picture_band_of(const WoPicture *self, guint32 extent);
