#include "model/wo-holder.h"

#include "base/wo-text.h"

#include <glib/gi18n.h>
#include <string.h>

/* As in libcapture/python/whyoom/_holder_ipython.py. */
#define IPYTHON "IPython"

void wo_holder_search_clear(WoHolderSearch *self)
{
  for (gsize i = 0; i < self->holders.len; i++) {
    wo_vector_clear(&self->holders.data[i].addresses);
    wo_vector_clear(&self->holders.data[i].allocations);
  }
  wo_vector_clear(&self->holders);
}

const char *wo_holder_kind_name(WoHolderKind kind)
{
  static const char *const names[] = {"variable", "container", "graph", "exception",
                                      "view",     "garbage",   "model", "optimizer",
                                      "step",     "native",    "other"};
  return names[kind];
}

const char *wo_scope_name(WoScope scope)
{
  static const char *const names[] = {NULL,       "global",  "local",  "class",
                                      "instance", "handled", "outside"};
  return names[scope];
}

const char *wo_search_reason_name(WoSearchReason reason)
{
  static const char *const names[] = {"oom", "end", "growth", "request"};
  return names[reason];
}

static char *describe_place(const WoHolder *self, const WoSymbols *symbols)
{
  static const char *const scopes[] = {
      [WO_SCOPE_GLOBAL] = NC_("Python name", "global"),
      [WO_SCOPE_CLASS] = NC_("Python name", "class"),
      [WO_SCOPE_INSTANCE] = NC_("Python name", "instance"),
      [WO_SCOPE_HANDLED] = NC_("Python name", "being handled"),
      [WO_SCOPE_OUTSIDE] = NC_("Python name", "held by C code or a running expression"),
  };
  const char *file = wo_text_basename(wo_symbols_text(symbols, self->file));
  if (self->scope == WO_SCOPE_NONE)
    return g_strdup(file);
  if (self->scope == WO_SCOPE_LOCAL) {
    g_autofree char *line = wo_text_name_line(file, self->line, NULL);
    return g_strjoin(", ", wo_symbols_text(symbols, self->function), line, NULL);
  }
  const char *scope = g_dpgettext2(NULL, "Python name", scopes[self->scope]);
  return *file != '\0' ? g_strjoin(", ", file, scope, NULL) : g_strdup(scope);
}

/* The place is that of the path's first name, so it goes before ", frame handle, local out". */
static char *describe_path(const WoHolder *self, const WoSymbols *symbols)
{
  const char *path = wo_symbols_text(symbols, self->path);
  const char *rest = path + strcspn(path, ",[");
  while (*rest == '[') {
    rest += strcspn(rest, "]");
    rest += strcspn(rest, ",[");
  }
  g_autofree char *place = describe_place(self, symbols);
  if (*place == '\0')
    return g_strdup(path);
  return g_strdup_printf("%.*s (%s)%s", (int)(rest - path), path, place, rest);
}

char *wo_holder_describe(const WoHolder *self, const WoSymbols *symbols)
{
  if (self->kind == WO_HOLDER_STEP)
    return g_strdup(_("The running step"));
  if (self->kind == WO_HOLDER_NATIVE)
    return g_strdup(_("No Python object"));
  if (self->kind == WO_HOLDER_OTHER)
    return g_strdup(_("Smaller holders"));
  g_autofree char *text =
      self->kind == WO_HOLDER_GARBAGE
          ? g_strdup_printf(_("Garbage in a cycle, %s"), wo_symbols_text(symbols, self->path))
          : describe_path(self, symbols);
  return wo_text_printable(text);
}

gsize wo_holder_variable_length(const char *path)
{
  return strcspn(path, ".[, ");
}

gboolean wo_holder_is_ipythons(const WoHolder *self, const WoSymbols *symbols)
{
  return self->scope == WO_SCOPE_NONE && g_str_equal(wo_symbols_text(symbols, self->file), IPYTHON);
}

gboolean wo_holder_shares_only_with_ipython(const WoHolder *self, const WoSymbols *symbols)
{
  g_auto(GStrv) sharers = g_strsplit(wo_symbols_text(symbols, self->shared_with), "\n", -1);
  for (gsize i = 0; sharers[i] != NULL; i++) {
    if (!g_str_has_suffix(sharers[i], " (" IPYTHON ")"))
      return FALSE;
  }
  return sharers[0] != NULL;
}
