#include "model/wo-settings.h"

#include "model/wo-event.h"

#define MAX_DIVISIONS 4096

void wo_settings_clear(WoSettings *self)
{
  for (gsize i = 0; i < self->stated.len; i++) {
    g_free(self->stated.data[i].key);
    g_free(self->stated.data[i].value);
  }
  wo_vector_clear(&self->stated);
}

const char *wo_settings_lookup(const WoSettings *self, const char *key)
{
  for (gsize i = 0; i < self->stated.len; i++) {
    if (g_str_equal(self->stated.data[i].key, key))
      return self->stated.data[i].value;
  }
  return NULL;
}

/* 0 for a value that is missing or out of range. */
static guint64 read_number(const WoSettings *self, const char *key, guint64 limit)
{
  const char *text = wo_settings_lookup(self, key);
  guint64 number = 0;
  if (text != NULL)
    g_ascii_string_to_unsigned(text, 10, 0, limit, &number, NULL);
  return number;
}

void wo_settings_interpret(WoSettings *self)
{
  for (guint i = 0; i < WO_N_DIVISION_INTERVALS; i++) {
    g_autofree char *key = g_strdup_printf("roundup_power2_divisions.%u", 1U << i);
    self->divisions[i] = (guint)read_number(self, key, MAX_DIVISIONS);
  }
  self->max_split_size = (gint64)read_number(self, "max_split_size", WO_MAX_BYTES - 1);
  self->expandable_segments =
      g_strcmp0(wo_settings_lookup(self, "expandable_segments"), "True") == 0 ||
      read_number(self, "expandable_segments", G_MAXUINT64) != 0;
}

static int floor_log2(gint64 value)
{
  return 63 - __builtin_clzll((guint64)value);
}

gint64 wo_settings_round(const WoSettings *self, gint64 requested)
{
  if (requested < WO_MIN_BLOCK_SIZE)
    return WO_MIN_BLOCK_SIZE;

  int magnitude = floor_log2(requested);
  gint64 divisions = self->divisions[CLAMP(magnitude - 20, 0, WO_N_DIVISION_INTERVALS - 1)];
  gint64 step = WO_MIN_BLOCK_SIZE;
  if (divisions > 1 && requested > WO_MIN_BLOCK_SIZE * divisions)
    step = (gint64)1 << (magnitude - floor_log2(divisions));
  return (requested + step - 1) & -step;
}

gint64 wo_settings_block_size(const WoSettings *self, gint64 rounded, gint64 gap)
{
  if (rounded <= WO_SMALL_REQUEST_LIMIT || self->expandable_segments || gap <= rounded)
    return rounded;
  gboolean may_split = self->max_split_size == 0 || rounded < self->max_split_size;
  return may_split && gap - rounded > WO_SMALL_REQUEST_LIMIT ? rounded : gap;
}
