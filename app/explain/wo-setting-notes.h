/* The allocator's settings in words. */
#pragma once

#include "model/wo-settings.h"

typedef struct {
  char *key;
  char *value;
  const char *meaning; /* NULL for a key that is not known */
} WoSettingNote;

/* Returns an array of WoSettingNote with printable text, in the file's order. The sixteen entries
 * of `roundup_power2_divisions` become one. */
GPtrArray *wo_setting_notes_collect(const WoSettings *settings);
