/* The allocator's settings, and the arithmetic that depends on them. */
#pragma once

#include "base/wo-text.h"
#include "base/wo-vector.h"

#define WO_MIN_BLOCK_SIZE 512
#define WO_SMALL_REQUEST_LIMIT WO_MIB
#define WO_N_DIVISION_INTERVALS 16

typedef struct {
  char *key;   /* a nested key is joined to its parent's with a dot */
  char *value; /* as Python would print it */
} WoSetting;

/* All zeros is PyTorch's default. */
typedef struct {
  WO_VECTOR(WoSetting) stated; /* everything in the file, in its order */
  gint64 max_split_size;       /* 0: unlimited */
  gboolean expandable_segments;
  guint divisions[WO_N_DIVISION_INTERVALS]; /* for requests from 1, 2, 4... MiB */
} WoSettings;

void wo_settings_clear(WoSettings *self);
/* The value stated for the key, or NULL. */
const char *wo_settings_lookup(const WoSettings *self, const char *key);

/* Sets the other fields from `stated`. */
void wo_settings_interpret(WoSettings *self);

/* The size that the allocator looks for when asked for `requested` bytes. */
gint64 wo_settings_round(const WoSettings *self, gint64 requested);
/* The size of the block that a rounded request takes from a free gap in an ordinary segment. */
gint64 wo_settings_block_size(const WoSettings *self, gint64 rounded, gint64 gap);
