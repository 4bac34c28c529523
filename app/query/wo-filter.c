#include "query/wo-filter.h"

#include "base/wo-size.h"

#include <string.h>

#define SPACES " \t\r\n"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

void wo_term_free(WoTerm *self)
{
  g_free(self->text);
  g_free(self->key);
  g_ptr_array_unref(self->values);
  g_free(self);
}

static const char *skip_spaces(const char *at)
{
  return at + strspn(at, SPACES);
}

static WoTermKind kind_of_key(const char *key)
{
  if (g_str_equal(key, "size"))
    return WO_TERM_SIZE;
  if (g_str_equal(key, "step"))
    return WO_TERM_STEP;
  for (WoAttributeId id = 0; id < WO_N_ATTRIBUTES; id++) {
    if (g_str_equal(key, wo_attributes[id].name))
      return WO_TERM_ATTRIBUTE;
  }
  return WO_TERM_WORDS;
}

/* The double colon of "aten::linear" is none. */
static gsize measure_operator(const char *at)
{
  if (*at == '<' || *at == '>')
    return at[1] == '=' ? 2 : 1;
  return *at == '=' || (*at == ':' && at[1] != ':');
}

/* Returns where its operator is, or NULL if the term is words. */
static const char *read_key(WoTerm *term, const char *start)
{
  gsize length = strspn(start, LETTERS);
  g_autofree char *key = g_ascii_strdown(start, (gssize)length);
  WoTermKind kind = kind_of_key(key);
  const char *sign = kind >= WO_TERM_SIZE ? skip_spaces(start + length) : start + length;
  if (length == 0 || measure_operator(sign) == 0)
    return NULL;
  term->kind = kind;
  term->key = g_steal_pointer(&key);
  return kind != WO_TERM_WORDS ? sign : NULL;
}

/* Up to one of `ends` outside quotes and brackets, so that a shape is one value. */
static const char *read_value(WoTerm *term, const char *at, const char *ends)
{
  g_autoptr(GString) value = g_string_new(NULL);
  gboolean is_quoted = *at == '"';
  guint depth = 0;
  for (at += is_quoted; *at != '\0'; at++) {
    if (is_quoted && *at == '"') {
      is_quoted = FALSE;
      continue;
    }
    if (!is_quoted && depth == 0 && strchr(ends, *at) != NULL)
      break;
    if (!is_quoted && (*at == '[' || *at == '('))
      depth++;
    else if (!is_quoted && depth > 0 && (*at == ']' || *at == ')'))
      depth--;
    g_string_append_c(value, *at);
  }
  if (is_quoted || value->len == 0)
    term->problem = is_quoted ? WO_TERM_LACKS_QUOTE : WO_TERM_LACKS_VALUE;
  g_ptr_array_add(term->values, g_utf8_casefold(value->str, -1));
  return at;
}

static const char *read_alternatives(WoTerm *term, const char *sign)
{
  const char *at = read_value(term, skip_spaces(sign + measure_operator(sign)), SPACES ",");
  while (*at == ',')
    at = read_value(term, skip_spaces(at + 1), SPACES ",");
  term->is_exact = *sign == '=';
  if (*sign == '<' || *sign == '>')
    term->problem = WO_TERM_BAD_COMPARISON;
  return at;
}

static gboolean parse_number(WoTermKind kind, const char *text, gint64 *number)
{
  return kind == WO_TERM_SIZE ? wo_size_parse(text, number)
                              : g_ascii_string_to_signed(text, 10, 0, G_MAXINT64 - 1, number, NULL);
}

/* "3", "3-7" or "3..7". */
static WoTermProblem parse_range(WoTerm *term, const char *text)
{
  g_auto(GStrv) ends = g_strsplit(text, strstr(text, "..") != NULL ? ".." : "-", 2);
  if (!parse_number(term->kind, ends[0], &term->low) ||
      !parse_number(term->kind, ends[1] != NULL ? ends[1] : ends[0], &term->high))
    return WO_TERM_BAD_NUMBER;
  return term->low <= term->high ? WO_TERM_IS_FINE : WO_TERM_BACKWARD_RANGE;
}

static WoTermProblem parse_bound(WoTerm *term, const char *sign, const char *text)
{
  gint64 bound;
  if (!parse_number(term->kind, text, &bound))
    return WO_TERM_BAD_NUMBER;
  gboolean is_strict = sign[1] != '=';
  term->low = *sign == '>' ? bound + is_strict : 0;
  term->high = *sign == '<' ? bound - is_strict : G_MAXINT64;
  return WO_TERM_IS_FINE;
}

/* The window writes "10 MiB", so people do too. */
static const char *skip_unit(const char *start, const char *end)
{
  if (*end != ' ')
    return end;
  const char *after = end + 1 + strcspn(end + 1, SPACES);
  g_autofree char *text = g_strndup(start, (gsize)(after - start));
  gint64 bytes;
  return wo_size_parse(text, &bytes) ? after : end;
}

static const char *read_numbers(WoTerm *term, const char *sign)
{
  const char *start = skip_spaces(sign + measure_operator(sign));
  const char *end = start + strcspn(start, SPACES);
  if (term->kind == WO_TERM_SIZE)
    end = skip_unit(start, end);
  g_autofree char *text = g_strndup(start, (gsize)(end - start));
  if (*text == '\0')
    term->problem = WO_TERM_LACKS_VALUE;
  else if (*sign == '<' || *sign == '>')
    term->problem = parse_bound(term, sign, text);
  else
    term->problem = parse_range(term, text);
  return end;
}

static const char *read_term(WoTerm *term, const char *start)
{
  term->is_negated = (*start == '-' || *start == '!') && strchr(SPACES, start[1]) == NULL;
  const char *sign = read_key(term, start + term->is_negated);
  const char *end;
  if (sign == NULL)
    end = read_value(term, start + term->is_negated, SPACES);
  else if (term->kind == WO_TERM_ATTRIBUTE)
    end = read_alternatives(term, sign);
  else
    end = read_numbers(term, sign);
  term->text = g_strndup(start, (gsize)(end - start));
  return end;
}

static gboolean is_bare_word(const WoTerm *term)
{
  return term->kind == WO_TERM_WORDS && !term->is_negated && *term->text != '"';
}

/* Words in a row are one phrase, as in "KV cache". */
static void extend_phrase(WoTerm *phrase, const WoTerm *word)
{
  g_autofree char *old_text = phrase->text;
  phrase->text = g_strjoin(" ", old_text, word->text, NULL);
  g_free(phrase->values->pdata[0]);
  phrase->values->pdata[0] = g_utf8_casefold(phrase->text, -1);
  if (phrase->key == NULL)
    phrase->key = g_strdup(word->key);
}

GPtrArray *wo_filter_parse(const char *text)
{
  GPtrArray *terms = g_ptr_array_new_with_free_func((GDestroyNotify)wo_term_free);
  WoTerm *last = NULL;
  for (const char *at = skip_spaces(text); *at != '\0'; at = skip_spaces(at)) {
    WoTerm *term = g_new0(WoTerm, 1);
    term->values = g_ptr_array_new_with_free_func(g_free);
    at = read_term(term, at);
    if (last != NULL && is_bare_word(last) && is_bare_word(term)) {
      extend_phrase(last, term);
      wo_term_free(term);
    } else {
      g_ptr_array_add(terms, term);
      last = term;
    }
  }
  return terms;
}
