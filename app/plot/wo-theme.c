#include "plot/wo-theme.h"

#include <math.h>

/* The hues follow Okabe and Ito's palette, softened for large areas. */
static const WoTheme light_theme = {
    .background = 0xffffff,
    .text = 0x24262b,
    .dim_text = 0x666a73,
    .grid = 0xe6e8ec,
    .frame = 0xb9bec7,
    .accent = 0x1c71d8,
    .prediction = 0xb0129b,
    .alarm = 0xc01c28,
    .cached = 0xf2f4f8,
    .summary = 0xbcc8d9,
    .envelope = 0xded9ec,
    .waste = 0x3a3d45,
    .neutral = 0xbbb2ad,
    .hues = {0x3879bb, 0xeea83a, 0x2c9d7f, 0xcc83af, 0x88cef7, 0xcf6435, 0xf0e277, 0x4e449b},
};

static const WoTheme dark_theme = {
    .is_dark = TRUE,
    .background = 0x1e1e1e,
    .text = 0xeeeff1,
    .dim_text = 0xa4a8b0,
    .grid = 0x333539,
    .frame = 0x595d65,
    .accent = 0x78aeed,
    .prediction = 0xff8ae8,
    .alarm = 0xff7b70,
    .cached = 0x27292e,
    .summary = 0x4c5364,
    .envelope = 0x3f3a52,
    .waste = 0xe8e8ea,
    .neutral = 0x6c7986,
    .hues = {0x407dc0, 0xe2a03a, 0x34a184, 0xd38bb5, 0x88c8ec, 0xc65f32, 0xe6d973, 0x4e4ea9},
};

const WoTheme *wo_theme_get(gboolean dark)
{
  return dark ? &dark_theme : &light_theme;
}

WoRgb wo_theme_slot(const WoTheme *self, guint slot)
{
  if (slot < WO_SLOT_FIRST_TINT)
    return self->hues[slot];
  if (slot >= WO_SLOT_NEUTRAL)
    return self->neutral;
  return wo_rgb_mix(self->hues[slot - WO_SLOT_FIRST_TINT], self->is_dark ? 0x3c3f46 : 0xe4e6ea,
                    0.5);
}

WoRgb wo_theme_fade(const WoTheme *self, WoRgb color)
{
  return wo_rgb_mix(color, self->grid, 0.82);
}

WoRgb wo_rgb_mix(WoRgb from, WoRgb to, double amount)
{
  WoRgb mixed = 0;
  for (guint shift = 0; shift < 24; shift += 8) {
    double start = from >> shift & 0xff;
    double end = to >> shift & 0xff;
    mixed |= (WoRgb)lround(start + (end - start) * amount) << shift;
  }
  return mixed;
}

WoRgb wo_rgb_contrasting(WoRgb background)
{
  guint luma =
      299 * (background >> 16) + 587 * (background >> 8 & 0xff) + 114 * (background & 0xff);
  return luma > 140 * 1000 ? 0x1b1d21 : 0xffffff;
}
