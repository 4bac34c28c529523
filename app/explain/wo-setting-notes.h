/* The allocator's settings in words. */
#pragma once

#include "predict/wo-alloc-conf.h"

typedef struct {
  char *key;
  char *value;
  const char *meaning; /* NULL for a key that is not known */
} WoSettingNote;

/* Returns an array of WoSettingNote with printable text, in the file's order. The sixteen entries
 * of `roundup_power2_divisions` become one. */
GPtrArray *wo_setting_notes_collect(const WoSettings *settings);

/* The variable's value, or words for the default. */
char *wo_alloc_conf_describe(const WoAllocConf *self);
/* wo_alloc_conf_read() for what a user typed: the error says what is wrong with which key. */
gboolean wo_alloc_conf_parse(WoAllocConf *self, const char *text, GError **error);
