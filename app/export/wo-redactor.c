#include "export/wo-redactor.h"

#include "base/wo-text.h"

#include <string.h>

#define ELIDED "..."
#define USER_NAME "user"

/* Where a path names its owner. */
static const char owner_pattern[] = "(?:[/\\\\](?:home[0-9s]?|[Uu]sers?|u|scratch)[/"
                                    "\\\\]+|torchinductor_|pytest-of-)([^/\\\\\"'\\n]+)";

#define PATH_START "(?:~[\\w.-]*|\\.{1,2}|[A-Za-z]:)?[/\\\\]"
#define PATH_CHARACTER "[^\\s\"'`()<>\\[\\]{},;:=|]"

/* A path in running text. Only a quoted one can hold spaces, and a relative one needs an extension
 * to tell it from "train/forward". */
static const char path_pattern[] =
    "(?<=[\"'])" PATH_START "[^\"'\\n]++(?=[\"'])"
    "|(?<![\\w<])" PATH_START PATH_CHARACTER "++"
    "|(?<!" PATH_CHARACTER ")(?=" PATH_CHARACTER "*[/\\\\])" PATH_CHARACTER "+\\.[A-Za-z]\\w*";

struct WoRedactor {
  const WoFrameRules *rules;
  GRegex *paths;
  GHashTable *user_names; /* in lower case */
  GHashTable *redacted;   /* by original path */
  GHashTable *n_uses;     /* by redacted path */
};

static void learn_user_name(WoRedactor *self, const char *folder)
{
  /* "jane.doe" and "Jane Doe" are looked for word by word. */
  g_autofree char *lower = g_utf8_strdown(folder, -1);
  g_auto(GStrv) words = g_strsplit_set(lower, " ._-@", -1);
  for (guint i = 0; words[i] != NULL; i++) {
    if (strlen(words[i]) > 1 && !g_str_equal(words[i], "py"))
      g_hash_table_add(self->user_names, g_strdup(words[i]));
  }
}

static void learn_from_path(WoRedactor *self, const GRegex *owners, const char *path)
{
  g_autoptr(GMatchInfo) match = NULL;
  for (g_regex_match(owners, path, 0, &match); g_match_info_matches(match);
       g_match_info_next(match, NULL)) {
    g_autofree char *name = g_match_info_fetch(match, 1);
    learn_user_name(self, name);
  }
}

static void learn_from_text(WoRedactor *self, const GRegex *owners, const char *text)
{
  g_autoptr(GMatchInfo) match = NULL;
  for (g_regex_match(self->paths, text, 0, &match); g_match_info_matches(match);
       g_match_info_next(match, NULL)) {
    g_autofree char *path = g_match_info_fetch(match, 0);
    learn_from_path(self, owners, path);
  }
}

WoRedactor *wo_redactor_new(const WoSymbols *symbols, const WoFrameRules *rules)
{
  WoRedactor *self = g_new(WoRedactor, 1);
  *self = (WoRedactor){
      .rules = rules,
      .paths = g_regex_new(path_pattern, 0, 0, NULL),
      .user_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
      .redacted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
      .n_uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
  };
  g_autoptr(GRegex) owners = g_regex_new(owner_pattern, 0, 0, NULL);
  for (WoFrameId id = 0; id < wo_interner_count(&symbols->frames); id++) {
    const char *path = wo_symbols_text(symbols, wo_symbols_frame(symbols, id)->filename);
    g_autofree char *folder = g_strndup(path, (gsize)(wo_text_basename(path) - path));
    learn_from_path(self, owners, folder);
  }
  for (WoStringId id = 0; id < symbols->texts.len; id++)
    learn_from_text(self, owners, wo_symbols_text(symbols, id));
  return self;
}

void wo_redactor_free(WoRedactor *self)
{
  g_regex_unref(self->paths);
  g_hash_table_unref(self->user_names);
  g_hash_table_unref(self->redacted);
  g_hash_table_unref(self->n_uses);
  g_free(self);
}

static const char *find_word_end(const char *text)
{
  while (g_unichar_isalnum(g_utf8_get_char(text)))
    text = g_utf8_next_char(text);
  return text;
}

static char *replace_user_names(const WoRedactor *self, const char *text)
{
  GString *replaced = g_string_new(NULL);
  while (*text != '\0') {
    const char *end = find_word_end(text);
    if (end == text)
      end = g_utf8_next_char(text);
    g_autofree char *word = g_utf8_strdown(text, end - text);
    if (g_hash_table_contains(self->user_names, word))
      g_string_append(replaced, USER_NAME);
    else
      g_string_append_len(replaced, text, end - text);
    text = end;
  }
  return g_string_free(replaced, FALSE);
}

/* The part of an installed library's path that is the same on every machine, or NULL. */
static const char *find_package_path(const char *path)
{
  const char *const roots[] = {"/site-packages/", "/dist-packages/"};
  for (gsize i = 0; i < G_N_ELEMENTS(roots); i++) {
    const char *root = g_strrstr(path, roots[i]);
    if (root != NULL)
      return root + strlen(roots[i]);
  }
  const char *torch = g_strrstr(path, "/torch/");
  return torch != NULL ? torch + 1 : NULL;
}

/* The shortest stand-in for the directories that leaves the frame's kind as it is. */
static const char *choose_folder(const char *name, const char *function, WoFrameKind kind)
{
  static const char *const folders[] = {
      "", ELIDED "/", ELIDED "/lib/python/", ELIDED "/inductor_cache/", ELIDED "/Python/",
  };
  for (gsize i = 0; i < G_N_ELEMENTS(folders); i++) {
    g_autofree char *path = g_strconcat(folders[i], name, NULL);
    if (wo_frame_classify(path, function, NULL) == kind)
      return folders[i];
  }
  return "";
}

static char *shorten_path(const WoRedactor *self, const char *path, const char *function)
{
  WoFrameKind kind = wo_frame_classify(path, function, self->rules);
  g_autofree char *unix_path = g_strdelimit(g_strconcat("/", path, NULL), "\\", '/');
  const char *package_path = kind == WO_FRAME_LIBRARY ? find_package_path(unix_path) : NULL;
  if (package_path != NULL) {
    g_autofree char *anonymous = replace_user_names(self, package_path);
    return g_strconcat(ELIDED "/site-packages/", anonymous, NULL);
  }
  g_autofree char *name = replace_user_names(self, wo_text_basename(path));
  return g_strconcat(choose_folder(name, function, kind), name, NULL);
}

/* Or else line 7 of two files named model.py would be blamed as one. */
static char *make_unique(WoRedactor *self, const char *path)
{
  guint n_uses = GPOINTER_TO_UINT(g_hash_table_lookup(self->n_uses, path)) + 1;
  g_hash_table_insert(self->n_uses, g_strdup(path), GUINT_TO_POINTER(n_uses));
  return n_uses == 1 ? g_strdup(path) : g_strdup_printf("%u/%s", n_uses, path);
}

const char *wo_redactor_path(WoRedactor *self, const char *path, const char *function)
{
  char *redacted = g_hash_table_lookup(self->redacted, path);
  if (redacted == NULL) {
    g_autofree char *short_path = shorten_path(self, path, function);
    redacted = make_unique(self, short_path);
    g_hash_table_insert(self->redacted, g_strdup(path), redacted);
  }
  return redacted;
}

static gboolean replace_path(const GMatchInfo *match, GString *result, gpointer user_data)
{
  g_autofree char *path = g_match_info_fetch(match, 0);
  const char *name = wo_text_basename(path);
  gboolean is_file = *name != '\0' && strchr(name + 1, '.') != NULL;
  g_string_append(result, is_file ? wo_redactor_path(user_data, path, "") : ELIDED);
  return FALSE;
}

char *wo_redactor_text(WoRedactor *self, const char *text)
{
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  g_autofree char *without_paths =
      g_regex_replace_eval(self->paths, valid, -1, 0, 0, replace_path, self, NULL);
  /* Text that is too much for the matcher cannot be vouched for. */
  return without_paths != NULL ? replace_user_names(self, without_paths) : g_strdup(ELIDED);
}
