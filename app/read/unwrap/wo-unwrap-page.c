/* PyTorch's pages hold `local_files = [{"name": "snapshot.pickle", "base64": "..."}]`. */
#include "read/unwrap/wo-unwrap.h"

#include <string.h>

#define KEY "base64"
/* The key, its punctuation, and the white space that a formatter may have put in. */
#define LOOKAHEAD 256
/* Enough of a page to hold its title, or the start of its script. */
#define HEAD_SIZE 4096
#define ENCODED_SIZE ((gsize)64 << 10)

typedef struct {
  WoSource *outer;
  gboolean has_ended;
  int state;
  guint saved;
  gsize n_made;
  gsize n_taken;
  guint8 output[ENCODED_SIZE];
} Decoder;

/* Where the quoted value starts, if `at` is just past a key. The source's padding stops this. */
static const guint8 *find_value(const guint8 *at)
{
  at += *at == '"' || *at == '\'';
  if (*at++ != ':')
    return NULL;
  while (g_ascii_isspace(*at))
    at++;
  return *at == '"' || *at == '\'' ? at + 1 : NULL;
}

static gboolean skip_to_value(WoSource *page, GError **error)
{
  for (;;) {
    if (!wo_source_fill(page, LOOKAHEAD, error))
      return FALSE;
    const guint8 *key = memmem(page->at, wo_source_available(page), KEY, strlen(KEY));
    if (key == NULL && page->has_ended)
      return wo_form_refuse(WO_FORM_HTML, error);
    if (key == NULL) {
      page->at = page->end - strlen(KEY);
      continue;
    }

    page->at = key + strlen(KEY);
    if (!wo_source_fill(page, LOOKAHEAD, error))
      return FALSE;
    const guint8 *value = find_value(page->at);
    if (value != NULL) {
      page->at = value;
      return TRUE;
    }
  }
}

static gboolean decode_some(Decoder *self, GError **error)
{
  WoSource *page = self->outer;
  if (!wo_source_fill(page, 1, error))
    return FALSE;
  gsize size = MIN(wo_source_available(page), ENCODED_SIZE);
  gsize n_before_quote = strcspn((const char *)page->at, "\"'");
  self->has_ended = n_before_quote < size || size == 0;
  size = MIN(size, n_before_quote);

  self->n_taken = 0;
  self->n_made =
      g_base64_decode_step((const char *)page->at, size, self->output, &self->state, &self->saved);
  page->at += size;
  return TRUE;
}

static gssize read_decoded(gpointer reader, guint8 *buffer, gsize size, GError **error)
{
  Decoder *self = reader;
  while (self->n_taken == self->n_made && !self->has_ended) {
    if (!decode_some(self, error))
      return -1;
  }
  gsize count = MIN(size, self->n_made - self->n_taken);
  memcpy(buffer, self->output + self->n_taken, count);
  self->n_taken += count;
  return (gssize)count;
}

/* PyTorch's other pages. */
static gboolean check_head(WoSource *page, GError **error)
{
  static const struct {
    const char *text;
    WoForm form;
  } marks[] = {
      {"<title>GPU Memory Timeline HTML</title>", WO_FORM_TIMELINE_PICTURE},
      {"let alloc_data = {", WO_FORM_OLD_PLOT},
      {"let trace_data = {", WO_FORM_OLD_PLOT},
  };
  if (!wo_source_fill(page, HEAD_SIZE, error))
    return FALSE;
  gsize size = MIN(wo_source_available(page), HEAD_SIZE);
  for (gsize i = 0; i < G_N_ELEMENTS(marks); i++) {
    if (memmem(page->at, size, marks[i].text, strlen(marks[i].text)) != NULL)
      return wo_form_refuse(marks[i].form, error);
  }
  return TRUE;
}

gboolean wo_unwrap_page(WoSource *inner, WoSource *outer, GError **error)
{
  if (!check_head(outer, error) || !skip_to_value(outer, error))
    return FALSE;
  Decoder *self = g_new0(Decoder, 1);
  self->outer = outer;
  wo_source_init(inner, read_decoded, self, g_free, outer->budget);
  return TRUE;
}
