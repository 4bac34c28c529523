#include "export/wo-user-names.h"

#include <string.h>

#define USER_NAME "user"

/* Where a path or a URL names its owner. */
static const char owner_pattern[] =
    "(?|(?:[/\\\\](?:home[0-9s]?|[Uu]sers?|u|scratch)[/\\\\]+|torchinductor_|pytest-of-)"
    "([^/\\\\\"'\\n]+)"
    "|(?:^|://)([\\w.-]++)(?::[^@/]*+)?@)";

/* Accounts and folders are often named after these, and no person is. */
static const char common_words[] =
    "activation ai app backward batch cache checkpoint checkpoints ckpt closure code common conda "
    "config cpu cuda data dataloader dataset datasets dev dl env envs eval exp experiment "
    "experiments forward gpu group infer inference init input iter iteration job jobs lab layer "
    "layers lib load log logs loss main memory ml model models module modules net nn norm of optim "
    "optimizer out output project projects py python pytorch rank request research root run runner "
    "runs script scripts serve server service shared src step steps team temp tensor test tests "
    "tmp torch train trainer training user util utils venv work worker workspace";

struct WoUserNames {
  GRegex *owners;
  /* Sets of words in lower case. */
  GHashTable *common;
  GHashTable *in_prose;
  GHashTable *in_code;
};

static GHashTable *new_word_set(void)
{
  return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static const char *find_word_end(const char *text)
{
  while (g_unichar_isalnum(g_utf8_get_char(text)))
    text = g_utf8_next_char(text);
  return text;
}

static GPtrArray *split_words(const char *text)
{
  GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
  while (*text != '\0') {
    const char *end = find_word_end(text);
    if (end > text)
      g_ptr_array_add(words, g_utf8_strdown(text, end - text));
    text = end > text ? end : g_utf8_next_char(text);
  }
  return words;
}

WoUserNames *wo_user_names_new(void)
{
  WoUserNames *self = g_new(WoUserNames, 1);
  *self = (WoUserNames){
      .owners = g_regex_new(owner_pattern, 0, 0, NULL),
      .common = new_word_set(),
      .in_prose = new_word_set(),
      .in_code = new_word_set(),
  };
  g_autoptr(GPtrArray) words = split_words(common_words);
  for (guint i = 0; i < words->len; i++)
    g_hash_table_add(self->common, g_strdup(words->pdata[i]));
  return self;
}

void wo_user_names_free(WoUserNames *self)
{
  g_regex_unref(self->owners);
  g_hash_table_unref(self->common);
  g_hash_table_unref(self->in_prose);
  g_hash_table_unref(self->in_code);
  g_free(self);
}

/* Numbers count steps and ranks. */
static gboolean could_be_name(const WoUserNames *self, const char *word)
{
  gboolean is_number = word[strspn(word, "0123456789")] == '\0';
  return strlen(word) > 1 && !is_number && !g_hash_table_contains(self->common, word);
}

/* "jane.doe" and "Jane Doe" are looked for word by word. A folder such as "resnet_runs" is more
 * likely a project's, whose code has the same name. */
static void learn_from_folder(WoUserNames *self, const char *folder)
{
  g_autoptr(GPtrArray) words = split_words(folder);
  gboolean names_project = FALSE;
  for (guint i = 0; i < words->len; i++)
    names_project |= g_hash_table_contains(self->common, words->pdata[i]);

  for (guint i = 0; i < words->len; i++) {
    if (!could_be_name(self, words->pdata[i]))
      continue;
    g_hash_table_add(self->in_prose, g_strdup(words->pdata[i]));
    if (!names_project)
      g_hash_table_add(self->in_code, g_strdup(words->pdata[i]));
  }
}

void wo_user_names_learn_from_path(WoUserNames *self, const char *path)
{
  g_autoptr(GMatchInfo) match = NULL;
  for (g_regex_match(self->owners, path, 0, &match); g_match_info_matches(match);
       g_match_info_next(match, NULL)) {
    g_autofree char *folder = g_match_info_fetch(match, 1);
    learn_from_folder(self, folder);
  }
}

void wo_user_names_allow_in_code(WoUserNames *self, const char *text)
{
  g_autoptr(GPtrArray) words = split_words(text);
  for (guint i = 0; i < words->len; i++)
    g_hash_table_remove(self->in_code, words->pdata[i]);
}

char *wo_user_names_replace(const WoUserNames *self, const char *text, WoTextKind kind)
{
  if (kind == WO_TEXT_KEYWORD)
    return g_strdup(text);
  GHashTable *names = kind == WO_TEXT_CODE ? self->in_code : self->in_prose;
  GString *replaced = g_string_new(NULL);
  while (*text != '\0') {
    const char *end = find_word_end(text);
    if (end == text)
      end = g_utf8_next_char(text);
    g_autofree char *word = g_utf8_strdown(text, end - text);
    if (g_hash_table_contains(names, word))
      g_string_append(replaced, USER_NAME);
    else
      g_string_append_len(replaced, text, end - text);
    text = end;
  }
  return g_string_free(replaced, FALSE);
}
