/* Tells lasting growth from warm-up, noise, sawteeth and caches that fill. */
#pragma once

#include <glib.h>

/* `levels` is an amount at each of `count` evenly spaced checkpoints. If it keeps growing up to the
 * last, returns TRUE and sets `start` to the checkpoint from which it does. */
gboolean wo_growth_is_lasting(const gint64 *levels, guint32 count, guint32 *start);

/* Whether it rises by a like amount between every two checkpoints after the first two steps. */
gboolean wo_growth_is_steady(const gint64 *levels, guint32 count);
