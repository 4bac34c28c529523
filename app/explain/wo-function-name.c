#include "explain/wo-function-name.h"

#include <string.h>

#define ANONYMOUS "(anonymous namespace)::"

/* Returns the end of the text if the bracket is never closed. */
static const char *skip_brackets(const char *at)
{
  char opening = *at;
  char closing = opening == '(' ? ')' : opening == '<' ? '>' : '}';
  for (gsize depth = 0; *at != '\0'; at++) {
    depth += *at == opening;
    if (*at == closing && --depth == 0)
      return at + 1;
  }
  return at;
}

/* An operator's symbol is part of its name, and no bracket or space. */
static gsize measure_operator(const GString *name, const char *at)
{
  if (!g_str_has_suffix(name->str, "operator"))
    return 0;
  return g_str_has_prefix(at, "()") ? 2 : strspn(at, "<>=- ");
}

/* Returns where the name goes on, as it does for a lambda inside the function; or NULL. */
static const char *skip_arguments(const GString *name, const char *at)
{
  at = skip_brackets(at);
  if (g_str_has_prefix(at, " const"))
    at += strlen(" const");
  return g_str_has_prefix(at, "::") || g_str_has_prefix(name->str, "decltype") ? at : NULL;
}

/* Returns the rest, or NULL at the end of the name. */
static const char *take_part(GString *name, const char *at)
{
  gsize symbol_length = measure_operator(name, at);
  if (symbol_length > 0) {
    g_string_append_len(name, at, (gssize)symbol_length);
    return at + symbol_length;
  }
  if (g_str_has_prefix(at, ANONYMOUS))
    return at + strlen(ANONYMOUS);
  if (*at == '(')
    return skip_arguments(name, at);
  if (*at == '<' || *at == '{') {
    g_string_append(name, *at == '<' ? "<…>" : "{lambda}");
    return skip_brackets(at);
  }
  /* What comes before a space is the return type. */
  if (*at == ' ')
    g_string_truncate(name, 0);
  else
    g_string_append_c(name, *at);
  return at + 1;
}

char *wo_shorten_function_name(const char *name)
{
  if (strchr(name, '(') == NULL || (strstr(name, "::") == NULL && !g_str_has_suffix(name, ")")))
    return g_strdup(name);
  g_autoptr(GString) short_name = g_string_new(NULL);
  for (const char *at = name; at != NULL && *at != '\0';)
    at = take_part(short_name, at);
  return g_strdup(short_name->len > 0 ? short_name->str : name);
}
