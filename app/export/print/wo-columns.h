/* Tables and paragraphs for the terminal. All text is made printable on the way in. */
#pragma once

#include <glib.h>

typedef struct WoColumns WoColumns;

/* One letter a column: 'l' aligns left, 'r' right. */
WoColumns *wo_columns_new(const char *alignments);
void wo_columns_free(WoColumns *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoColumns, wo_columns_free)

/* Takes one string for each column. */
void wo_columns_add_row(WoColumns *self, ...) G_GNUC_NULL_TERMINATED;
void wo_columns_append(const WoColumns *self, GString *text, const char *indent);

/* Appends the paragraph, broken between words to fit 80 columns, and a newline. */
void wo_append_wrapped(GString *text, const char *paragraph, const char *first_indent,
                       const char *indent);
