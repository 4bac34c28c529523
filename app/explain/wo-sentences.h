/* Lists of sentences for people. */
#pragma once

#include "base/wo-text.h"

GPtrArray *wo_sentences_new(void);
void wo_sentences_add(GPtrArray *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
void wo_sentences_extend(GPtrArray *self, const GPtrArray *more);
/* One paragraph. Free with g_free(). */
char *wo_sentences_join(const GPtrArray *self);

/* "37%", or "<1%" for a small part that is not nothing. */
WoLabel wo_format_share(gint64 part, gint64 whole);
/* "+4 MiB", "-512 B", "0 B" */
WoLabel wo_format_change(gint64 bytes);
