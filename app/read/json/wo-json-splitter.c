#include "read/json/wo-json-splitter.h"

#include "base/wo-error.h"

#include <glib/gi18n.h>

#define UTF8_BOM "\xef\xbb\xbf"
#define MAX_NUMBER_SIZE 512
#define ESCAPE_SIZE 6 /* \uXXXX */

void wo_json_splitter_init(WoJsonSplitter *self, WoSource *source, GError **error)
{
  *self = (WoJsonSplitter){source, error};
  if (memcmp(source->at, UTF8_BOM, strlen(UTF8_BOM)) == 0)
    source->at += strlen(UTF8_BOM);
}

void wo_json_splitter_clear(WoJsonSplitter *self)
{
  wo_vector_clear(&self->unescaped);
}

static gboolean fail_malformed(WoJsonSplitter *self, const char *cause)
{
  guint64 offset = wo_source_offset(self->source);
  if (wo_source_has_only_zeros_left(self->source))
    return wo_source_fail_truncated(self->source, self->error);
  return wo_fail_at(self->error, WO_ERROR_MALFORMED, offset, _("damaged JSON: %s"), cause);
}

/* Leaves at least one byte available. */
static inline gboolean skip_space(WoJsonSplitter *self)
{
  WoSource *source = self->source;
  for (;;) {
    const guint8 *at = source->at;
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
      at++;
    source->at = at;
    if (G_LIKELY(at < source->end))
      return TRUE;
    if (!wo_source_require(source, 1, self->error))
      return FALSE;
  }
}

/* The code unit of an escape at `at`, or -1. */
static int read_code_unit(const char *at, const char *end)
{
  if (end - at < ESCAPE_SIZE || at[0] != '\\' || at[1] != 'u')
    return -1;
  int unit = 0;
  for (guint i = 2; i < ESCAPE_SIZE; i++) {
    if (!g_ascii_isxdigit(at[i]))
      return -1;
    unit = unit * 16 + g_ascii_xdigit_value(at[i]);
  }
  return unit;
}

/* A lone surrogate gets the three bytes that it has in a pickle. */
static const char *unescape_one(const char *at, const char *end, char **out)
{
  static const char plain[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                  ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
  int unit = read_code_unit(at, end);
  if (unit < 0) {
    char character = plain[(guint8)at[1]];
    *(*out)++ = character != 0 ? character : '\\';
    return at + 1 + (character != 0);
  }

  at += ESCAPE_SIZE;
  int low = read_code_unit(at, end);
  if (unit >= 0xd800 && unit < 0xdc00 && low >= 0xdc00 && low < 0xe000) {
    unit = 0x10000 + (unit - 0xd800) * 0x400 + (low - 0xdc00);
    at += ESCAPE_SIZE;
  }
  *out += g_unichar_to_utf8((gunichar)unit, *out);
  return at;
}

static void unescape(WoJsonSplitter *self)
{
  wo_vector_reserve(&self->unescaped, self->size);
  char *out = self->unescaped.data;
  const char *end = self->text + self->size;
  for (const char *at = self->text; at < end;) {
    if (*at == '\\')
      at = unescape_one(at, end, &out);
    else
      *out++ = *at++;
  }
  self->text = self->unescaped.data;
  self->size = (gsize)(out - self->unescaped.data);
}

/* From the opening quote. */
static inline gboolean read_string(WoJsonSplitter *self)
{
  WoSource *source = self->source;
  gboolean has_escapes = FALSE;
  gsize size = 1;
  for (;;) {
    size += strcspn((const char *)source->at + size, "\"\\");
    if (G_LIKELY(source->at[size] == '"'))
      break;
    if (size + 2 <= wo_source_available(source)) {
      has_escapes |= source->at[size] == '\\';
      size += source->at[size] == '\\' ? 2 : 1;
    } else if (!wo_source_check_string_size(size + 1, self->offset, self->error) ||
               !wo_source_require(source, wo_source_available(source) + 1, self->error)) {
      return FALSE;
    }
  }

  self->text = (const char *)source->at + 1;
  self->size = size - 1;
  source->at += size + 1;
  if (has_escapes)
    unescape(self);
  return TRUE;
}

static inline gboolean is_word_character(guint8 byte)
{
  return g_ascii_isalnum(byte) || byte == '.' || byte == '-' || byte == '+';
}

static gboolean classify_word(WoJsonSplitter *self)
{
  double real;
  self->token = WO_JSON_NUMBER;
  if (self->size > 0 && strspn(self->text, "0123456789") == self->size)
    return TRUE;
  if (wo_json_text_is(self, "true"))
    self->token = WO_JSON_TRUE;
  else if (wo_json_text_is(self, "false"))
    self->token = WO_JSON_FALSE;
  else if (wo_json_text_is(self, "null"))
    self->token = WO_JSON_NULL;
  else
    return wo_json_get_real(self, &real);
  return TRUE;
}

static gboolean read_word(WoJsonSplitter *self)
{
  WoSource *source = self->source;
  gsize size = 0;
  for (;;) {
    while (is_word_character(source->at[size]))
      size++;
    if (size > MAX_NUMBER_SIZE)
      return wo_fail_at(self->error, WO_ERROR_LIMIT, self->offset,
                        _("a number has more than %d digits"), MAX_NUMBER_SIZE);
    if (size < wo_source_available(source))
      break;
    if (!wo_source_require(source, size + 1, self->error))
      return FALSE;
  }

  self->text = (const char *)source->at;
  self->size = size;
  /* Zeros may stand for the rest of the word. */
  gboolean is_whole = source->at[size] != 0;
  gboolean is_value = is_whole && classify_word(self);
  if (is_value || !is_whole)
    source->at += size;
  return is_value || fail_malformed(self, _("expected a value"));
}

static gboolean open_container(WoJsonSplitter *self, WoJsonToken token, guint8 closer)
{
  if (self->depth == WO_JSON_MAX_DEPTH)
    return wo_source_fail_too_deep(WO_JSON_MAX_DEPTH, self->offset, self->error);
  self->closers[self->depth++] = closer;
  self->token = token;
  self->follows_value = FALSE;
  self->source->at++;
  return TRUE;
}

static void close_container(WoJsonSplitter *self)
{
  self->depth--;
  self->token = WO_JSON_END;
  self->follows_value = TRUE;
  self->source->at++;
}

static gboolean read_value(WoJsonSplitter *self)
{
  self->follows_key = FALSE;
  self->follows_value = TRUE;
  switch (*self->source->at) {
  case '{':
    return open_container(self, WO_JSON_OBJECT, '}');
  case '[':
    return open_container(self, WO_JSON_ARRAY, ']');
  case '"':
    self->token = WO_JSON_STRING;
    return read_string(self);
  default:
    return read_word(self);
  }
}

static gboolean read_key(WoJsonSplitter *self)
{
  if (*self->source->at != '"')
    return fail_malformed(self, _("expected a key"));
  self->token = WO_JSON_KEY;
  self->follows_key = TRUE;
  self->follows_value = FALSE;
  return read_string(self);
}

/* Takes the colon or comma that is due, and the space around it. */
static inline gboolean skip_separator(WoJsonSplitter *self, guint8 closer)
{
  if (!skip_space(self))
    return FALSE;
  guint8 byte = *self->source->at;
  if (!self->follows_key && (!self->follows_value || byte == closer))
    return TRUE;
  if (byte != (self->follows_key ? ':' : ','))
    return fail_malformed(self, self->follows_key ? _("expected a colon") : _("expected a comma"));
  self->source->at++;
  return skip_space(self);
}

gboolean wo_json_next(WoJsonSplitter *self)
{
  guint8 closer = self->depth > 0 ? self->closers[self->depth - 1] : 0;
  if (!skip_separator(self, closer))
    return FALSE;
  self->offset = wo_source_offset(self->source);
  if (self->follows_key || self->depth == 0)
    return read_value(self);
  if (*self->source->at == closer) {
    close_container(self);
    return TRUE;
  }
  return closer == '}' ? read_key(self) : read_value(self);
}

gboolean wo_json_skip(WoJsonSplitter *self)
{
  if (self->token != WO_JSON_OBJECT && self->token != WO_JSON_ARRAY)
    return TRUE;

  WoSource *source = self->source;
  for (guint64 n_open = 1;;) {
    source->at += strcspn((const char *)source->at, "\"{}[]");
    guint8 byte = *source->at;
    if (source->at == source->end) {
      if (!wo_source_require(source, 1, self->error))
        return FALSE;
    } else if (byte == '"') {
      self->offset = wo_source_offset(source);
      if (!read_string(self))
        return FALSE;
    } else {
      n_open += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
      if (n_open == 0)
        break;
      source->at++;
    }
  }
  close_container(self);
  return TRUE;
}

gboolean wo_json_get_integer(const WoJsonSplitter *self, guint64 *magnitude, gboolean *is_negative)
{
  *is_negative = self->size > 0 && self->text[0] == '-';
  *magnitude = 0;
  for (gsize i = (gsize)*is_negative; i < self->size; i++) {
    if (!g_ascii_isdigit(self->text[i]) || __builtin_mul_overflow(*magnitude, 10, magnitude) ||
        __builtin_add_overflow(*magnitude, self->text[i] - '0', magnitude))
      return FALSE;
  }
  return self->size > (gsize)*is_negative;
}

gboolean wo_json_get_real(const WoJsonSplitter *self, double *real)
{
  if (self->size == 0 || self->size > MAX_NUMBER_SIZE)
    return FALSE;
  char text[MAX_NUMBER_SIZE + 1];
  memcpy(text, self->text, self->size);
  text[self->size] = '\0';
  char *end;
  *real = g_ascii_strtod(text, &end);
  return end == text + self->size;
}
