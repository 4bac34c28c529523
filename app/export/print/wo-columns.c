#include "export/print/wo-columns.h"

#include "base/wo-text.h"

#include <string.h>

#define LINE_WIDTH 80
#define COLUMN_GAP 3

struct WoColumns {
  const char *alignments;
  gsize n_columns;
  gsize *widths;
  GPtrArray *cells;
};

static gsize display_width(const char *text)
{
  gsize width = 0;
  for (const char *at = text; *at != '\0'; at = g_utf8_next_char(at)) {
    gunichar character = g_utf8_get_char(at);
    if (!g_unichar_iszerowidth(character))
      width += g_unichar_iswide(character) ? 2 : 1;
  }
  return width;
}

WoColumns *wo_columns_new(const char *alignments)
{
  WoColumns *self = g_new(WoColumns, 1);
  self->alignments = alignments;
  self->n_columns = strlen(alignments);
  self->widths = g_new0(gsize, self->n_columns);
  self->cells = g_ptr_array_new_with_free_func(g_free);
  return self;
}

void wo_columns_free(WoColumns *self)
{
  g_free(self->widths);
  g_ptr_array_unref(self->cells);
  g_free(self);
}

void wo_columns_add_row(WoColumns *self, ...)
{
  va_list cells;
  va_start(cells, self);
  for (gsize column = 0; column < self->n_columns; column++) {
    char *cell = wo_text_printable(va_arg(cells, const char *));
    self->widths[column] = MAX(self->widths[column], display_width(cell));
    g_ptr_array_add(self->cells, cell);
  }
  va_end(cells);
}

static void append_row(const WoColumns *self, GString *text, char *const *cells)
{
  for (gsize column = 0; column < self->n_columns; column++) {
    int padding = (int)(self->widths[column] - display_width(cells[column]));
    int before = self->alignments[column] == 'r' ? padding : 0;
    g_string_append_printf(text, "%*s%s%*s", before, "", cells[column],
                           padding - before + COLUMN_GAP, "");
  }
  while (text->len > 0 && text->str[text->len - 1] == ' ')
    g_string_truncate(text, text->len - 1);
  g_string_append_c(text, '\n');
}

void wo_columns_append(const WoColumns *self, GString *text, const char *indent)
{
  for (gsize first = 0; first < self->cells->len; first += self->n_columns) {
    g_string_append(text, indent);
    append_row(self, text, (char *const *)&self->cells->pdata[first]);
  }
}

/* So that "169 MiB" stays on one line. */
static gsize width_of_unit(const char *word)
{
  gboolean is_unit = word != NULL && g_regex_match_simple("^([KMGTP]i)?B\\b", word, 0, 0);
  return is_unit ? 1 + display_width(word) : 0;
}

void wo_append_wrapped(GString *text, const char *paragraph, const char *first_indent,
                       const char *indent)
{
  g_autofree char *printable = wo_text_printable(paragraph);
  g_auto(GStrv) words = g_strsplit(printable, " ", -1);

  g_string_append(text, first_indent);
  gsize column = display_width(first_indent);
  for (gsize i = 0; words[i] != NULL; i++) {
    gsize width = display_width(words[i]);
    if (i > 0 && column + 1 + width + width_of_unit(words[i + 1]) > LINE_WIDTH) {
      g_string_append_printf(text, "\n%s", indent);
      column = display_width(indent);
    } else if (i > 0) {
      g_string_append_c(text, ' ');
      column++;
    }
    g_string_append(text, words[i]);
    column += width;
  }
  g_string_append_c(text, '\n');
}
