#pragma once

#include <glib.h>

typedef guint32 WoRgb; /* 0xRRGGBB */

/* Allocations are coloured by slot. The first slots hold hues that stay apart under the common
 * kinds of colour blindness; the next are their tints, for groups too small for the legend. */
#define WO_N_HUES 8
enum {
  WO_SLOT_FIRST_TINT = WO_N_HUES,
  WO_SLOT_NEUTRAL = 2 * WO_N_HUES, /* memory that nothing is known about */
  WO_N_SLOTS,
};

typedef guint32 WoSlotSet; /* a bit for each */
#define WO_ALL_SLOTS ((1U << WO_N_SLOTS) - 1)

static inline gboolean wo_slot_set_has(WoSlotSet set, guint slot)
{
  return (set >> slot & 1) != 0;
}

typedef struct {
  gboolean is_dark;
  WoRgb background;
  WoRgb text;
  WoRgb dim_text;
  WoRgb grid;
  WoRgb frame;
  WoRgb accent;
  WoRgb alarm;
  WoRgb prediction;
  WoRgb cached;  /* reserved but free */
  WoRgb summary; /* the allocations that are not drawn one by one */
  WoRgb envelope;
  WoRgb waste;
  WoRgb neutral;
  WoRgb hues[WO_N_HUES];
} WoTheme;

const WoTheme *wo_theme_get(gboolean dark);
WoRgb wo_theme_slot(const WoTheme *self, guint slot);
/* For everything but the highlighted allocations. */
WoRgb wo_theme_fade(const WoTheme *self, WoRgb color);

/* `amount` of the way from one colour to the other. */
WoRgb wo_rgb_mix(WoRgb from, WoRgb to, double amount);
/* Near black or white, whichever reads better on the colour. */
WoRgb wo_rgb_contrasting(WoRgb background);
