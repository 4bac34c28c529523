#include "read/code/wo-python-outline.h"

#include "base/wo-vector.h"

#include <string.h>

#define MODULE "<module>"
#define DYNAMO_PREFIX "torch_dynamo_resume_in_"

typedef struct {
  const char *scope;   /* the innermost function or class around it; NULL if it has no code */
  const char *defines; /* the one whose heading or decorator it is, or NULL */
} Line;

struct WoPythonOutline {
  WO_VECTOR(Line) lines;
  GStringChunk *names;
};

typedef struct {
  gsize indent;
  const char *name;
} Scope;

typedef struct {
  WoPythonOutline *outline;
  WO_VECTOR(Scope) scopes;
  Line statement;
  gsize n_decorator_lines; /* directly before this line */
  gboolean is_decorator;

  /* What carries a statement on to the next line. */
  guint n_brackets;
  const char *closing_quote;
  gboolean ends_in_backslash;
} Scanner;

static const char *find_opening_quote(const char *text)
{
  static const char *const quotes[] = {"\"\"\"", "'''", "\"", "'"};
  for (gsize i = 0; i < G_N_ELEMENTS(quotes); i++) {
    if (strncmp(text, quotes[i], strlen(quotes[i])) == 0)
      return quotes[i];
  }
  return NULL;
}

/* These two return how many bytes they have taken. */
static gsize scan_in_string(Scanner *self, const char *text)
{
  gsize length = strlen(self->closing_quote);
  if (strncmp(text, self->closing_quote, length) != 0)
    return 1;
  self->closing_quote = NULL;
  return length;
}

static gsize scan_in_code(Scanner *self, const char *text)
{
  if (*text == '#')
    return strlen(text);
  if (*text == '"' || *text == '\'') {
    self->closing_quote = find_opening_quote(text);
    return strlen(self->closing_quote);
  }
  if (strchr("([{", *text) != NULL)
    self->n_brackets++;
  else if (strchr(")]}", *text) != NULL && self->n_brackets > 0)
    self->n_brackets--;
  return 1;
}

static void scan_line(Scanner *self, const char *text)
{
  self->ends_in_backslash = FALSE;
  while (*text != '\0') {
    if (*text == '\\') {
      self->ends_in_backslash = text[1] == '\0';
      text += self->ends_in_backslash ? 1 : 2;
    } else {
      text += self->closing_quote != NULL ? scan_in_string(self, text) : scan_in_code(self, text);
    }
  }
  if (self->closing_quote != NULL && strlen(self->closing_quote) == 1 && !self->ends_in_backslash)
    self->closing_quote = NULL;
}

/* NULL unless the code starts with that word. */
static const char *skip_keyword(const char *code, const char *keyword)
{
  gsize length = strlen(keyword);
  if (strncmp(code, keyword, length) != 0 || !g_ascii_isspace(code[length]))
    return NULL;
  return code + length + strspn(code + length, " \t");
}

static const char *read_defined_name(Scanner *self, const char *code)
{
  const char *after_async = skip_keyword(code, "async");
  const char *name = skip_keyword(after_async != NULL ? after_async : code, "def");
  if (name == NULL)
    name = skip_keyword(code, "class");
  if (name == NULL)
    return NULL;
  return g_string_chunk_insert_len(self->outline->names, name, (gssize)strcspn(name, " \t([:"));
}

static void begin_statement(Scanner *self, const char *code, gsize indent)
{
  while (self->scopes.len > 0 && wo_vector_last(&self->scopes)->indent >= indent)
    self->scopes.len--;
  self->statement.scope = self->scopes.len > 0 ? wo_vector_last(&self->scopes)->name : MODULE;
  self->statement.defines = read_defined_name(self, code);
  self->is_decorator = *code == '@';
  if (self->statement.defines == NULL)
    return;
  wo_vector_push(&self->scopes, (Scope){indent, self->statement.defines});
  for (gsize i = 1; i <= self->n_decorator_lines; i++)
    self->outline->lines.data[self->outline->lines.len - i].defines = self->statement.defines;
}

static void add_line(Scanner *self, const char *text)
{
  gsize indent = strspn(text, " \t\f");
  gboolean has_code = self->closing_quote != NULL || (text[indent] != '\0' && text[indent] != '#');
  gboolean continues =
      self->n_brackets > 0 || self->closing_quote != NULL || self->ends_in_backslash;
  if (has_code && !continues)
    begin_statement(self, text + indent, indent);
  wo_vector_push(&self->outline->lines, has_code ? self->statement : (Line){0});
  self->n_decorator_lines = self->is_decorator ? self->n_decorator_lines + 1 : 0;
  scan_line(self, text);
}

WoPythonOutline *wo_python_outline_new(const char *const *lines)
{
  WoPythonOutline *self = g_new0(WoPythonOutline, 1);
  self->names = g_string_chunk_new(1024);
  Scanner scanner = {self};
  for (gsize i = 0; lines[i] != NULL; i++)
    add_line(&scanner, lines[i]);
  wo_vector_clear(&scanner.scopes);
  return self;
}

void wo_python_outline_free(WoPythonOutline *self)
{
  wo_vector_clear(&self->lines);
  g_string_chunk_free(self->names);
  g_free(self);
}

gboolean wo_python_outline_allows(const WoPythonOutline *self, guint32 line, const char *function)
{
  const Line *found = &self->lines.data[line - 1];
  gboolean is_module = g_str_equal(function, MODULE);
  /* A profiler's frames are at the start of their code, which for a module can be a comment. */
  if (is_module && line == 1)
    return TRUE;
  if (found->scope == NULL)
    return FALSE;
  /* Lambdas and comprehensions can be anywhere, and Dynamo renames the functions that it splits. */
  if ((*function == '<' && !is_module) || *function == '\0' ||
      g_str_has_prefix(function, DYNAMO_PREFIX))
    return TRUE;
  const char *dot = strrchr(function, '.');
  const char *name = dot != NULL ? dot + 1 : function;
  return g_str_equal(name, found->scope) || g_strcmp0(name, found->defines) == 0;
}
