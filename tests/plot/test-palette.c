/* The colours that tell groups apart stay apart for people who lack one kind of cone. */
#include "plot/wo-theme.h"

#include <math.h>
#include <string.h>

/* In CIELAB, where about 2 is the least that can be noticed. */
#define MIN_DISTANCE 14
#define MIN_TEXT_CONTRAST 4.5

typedef struct {
  double v[3];
} Triple;

typedef struct {
  const char *name;
  Triple rows[3]; /* applied to linear RGB */
} Matrix;

/* Machado, Oliveira and Fernandes' simulation (2009), at full severity. */
static const Matrix visions[] = {
    {"typical", {{{1, 0, 0}}, {{0, 1, 0}}, {{0, 0, 1}}}},
    {"protanopia",
     {{{0.152286, 1.052583, -0.204868}},
      {{0.114503, 0.786281, 0.099216}},
      {{-0.003882, -0.048116, 1.051998}}}},
    {"deuteranopia",
     {{{0.367322, 0.860646, -0.227968}},
      {{0.280085, 0.672501, 0.047413}},
      {{-0.011820, 0.042940, 0.968881}}}},
    {"tritanopia",
     {{{1.255528, -0.076749, -0.178779}},
      {{-0.078411, 0.930809, 0.147602}},
      {{0.004733, 0.691367, 0.303900}}}},
};

static const Matrix to_xyz = {
    "XYZ, with white at 1",
    {{{0.4339, 0.3762, 0.1899}}, {{0.2126, 0.7152, 0.0722}}, {{0.0177, 0.1095, 0.8728}}},
};

static Triple to_linear(WoRgb color)
{
  Triple linear;
  for (int i = 0; i < 3; i++) {
    double value = (color >> (16 - 8 * i) & 0xff) / 255.0;
    linear.v[i] = value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
  }
  return linear;
}

static Triple transform(const Matrix *matrix, Triple from)
{
  Triple to = {{0}};
  for (int row = 0; row < 3; row++) {
    for (int i = 0; i < 3; i++)
      to.v[row] += matrix->rows[row].v[i] * from.v[i];
    to.v[row] = CLAMP(to.v[row], 0, 1);
  }
  return to;
}

static Triple seen_as_lab(const Matrix *vision, WoRgb color)
{
  Triple xyz = transform(&to_xyz, transform(vision, to_linear(color)));
  double f[3];
  for (int i = 0; i < 3; i++)
    f[i] = xyz.v[i] > 0.008856 ? cbrt(xyz.v[i]) : 7.787 * xyz.v[i] + 16.0 / 116;
  return (Triple){{116 * f[1] - 16, 500 * (f[0] - f[1]), 200 * (f[1] - f[2])}};
}

static void expect_apart(const Matrix *vision, WoRgb first, WoRgb second)
{
  Triple a = seen_as_lab(vision, first);
  Triple b = seen_as_lab(vision, second);
  double distance = hypot(hypot(a.v[0] - b.v[0], a.v[1] - b.v[1]), a.v[2] - b.v[2]);
  if (distance < MIN_DISTANCE)
    g_test_fail_printf("#%06x and #%06x are only %.1f apart", first, second, distance);
}

static void test_vision(gconstpointer vision)
{
  for (gboolean dark = FALSE; dark <= TRUE; dark++) {
    const WoTheme *theme = wo_theme_get(dark);
    WoRgb colors[WO_N_HUES + 3] = {[WO_N_HUES] = theme->summary, theme->neutral, theme->cached};
    memcpy(colors, theme->hues, sizeof theme->hues);
    for (gsize i = 0; i < G_N_ELEMENTS(colors); i++) {
      for (gsize other = 0; other < i; other++)
        expect_apart(vision, colors[i], colors[other]);
    }
    for (guint slot = 0; slot < WO_N_SLOTS; slot++)
      expect_apart(vision, wo_theme_slot(theme, slot), theme->waste);
  }
}

static double contrast(WoRgb first, WoRgb second)
{
  double a = transform(&to_xyz, to_linear(first)).v[1] + 0.05;
  double b = transform(&to_xyz, to_linear(second)).v[1] + 0.05;
  return MAX(a / b, b / a);
}

static void test_text_contrast(void)
{
  for (gboolean dark = FALSE; dark <= TRUE; dark++) {
    const WoTheme *theme = wo_theme_get(dark);
    g_assert_cmpfloat(contrast(theme->dim_text, theme->background), >=, MIN_TEXT_CONTRAST);
    g_assert_cmpfloat(contrast(theme->dim_text, theme->cached), >=, MIN_TEXT_CONTRAST);
    g_assert_cmpfloat(contrast(wo_rgb_contrasting(theme->alarm), theme->alarm), >=,
                      MIN_TEXT_CONTRAST);
  }
}

int main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  for (gsize i = 0; i < G_N_ELEMENTS(visions); i++) {
    g_autofree char *path = g_strconcat("/palette/", visions[i].name, NULL);
    g_test_add_data_func(path, &visions[i], test_vision);
  }
  g_test_add_func("/palette/text-contrast", test_text_contrast);
  return g_test_run();
}
