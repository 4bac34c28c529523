#include "export/wo-redactor.h"

#include "base/wo-text.h"

#include <string.h>

#define ELIDED "..."

#define PATH_START "(?:~[\\w.-]*|\\.{1,2}|[A-Za-z]:)?[/\\\\]"
#define NOT_IN_PATH "\\s\"'`()<>\\[\\]{},;:=|"
#define PATH_CHARACTER "[^" NOT_IN_PATH "]"
/* What follows the sign in a folder such as "lr=3" or "12:30". */
#define MORE_FOLDERS "(?:(?:[=:][^/\\\\" NOT_IN_PATH "]++)++[/\\\\]" PATH_CHARACTER "*+)*+"

/* A password can hold any character, but the punctuation of the sentence is not part of a URL. */
#define URL "(?<![\\w+.-])[A-Za-z][\\w+.-]*+://(?:[^\\s/]*@)?[^\\s\"'`<>]*[^\\s\"'`<>.,;:)\\]}]"
/* As scp and git take it. */
#define REMOTE_PATH "(?<![\\w.-])[\\w.-]++@[\\w.-]++:[\\w.~-]*+/" PATH_CHARACTER "*+"

/* A path in running text. Only a quoted one can hold spaces, and a relative one needs an extension
 * to tell it from "train/forward". */
static const char path_pattern[] =
    URL "|" REMOTE_PATH "|(?<=[\"'])" PATH_START "[^\"'\\n]++(?=[\"'])"
        "|(?<![\\w<])" PATH_START PATH_CHARACTER "++" MORE_FOLDERS "|(?<!" PATH_CHARACTER
        ")(?=" PATH_CHARACTER "*[/\\\\])" PATH_CHARACTER "+\\.[A-Za-z]\\w*";

/* Any folder can be called "torch", so only these are known to be PyTorch's own below it. */
static const char torch_folders[] =
    "/_dynamo/_export/_functorch/_aot_autograd/_higher_order_ops/_inductor/_library/_prims/_refs/"
    "_subclasses/_composable/_shard/_utils/algorithms/amp/ao/autograd/checkpoint/cuda/data/"
    "distributed/export/fsdp/_fully_shard/fx/jit/modules/nn/optim/parallel/pipelining/profiler/"
    "runtime/tensor/utils/";

struct WoRedactor {
  const WoFrameRules *rules;
  GRegex *paths;
  WoUserNames *user_names;
  GHashTable *redacted; /* by original path */
  GHashTable *n_uses;   /* by redacted path */
};

static char *to_unix_path(const char *path)
{
  return g_strdelimit(g_strconcat("/", path, NULL), "\\", '/');
}

/* Of a PyTorch that was built from source or vendored. */
static char *keep_torch_folders(const char *below_torch)
{
  GString *kept = g_string_new("torch/");
  const char *name = wo_text_basename(below_torch);
  for (const char *at = below_torch; at < name; at = strchr(at, '/') + 1) {
    g_autofree char *folder = g_strdup_printf("/%.*s/", (int)strcspn(at, "/"), at);
    if (strstr(torch_folders, folder) == NULL) {
      g_string_append(kept, ELIDED "/");
      break;
    }
    g_string_append(kept, folder + 1);
  }
  return g_string_free(g_string_append(kept, name), FALSE);
}

/* The part of a library's path that is the same on every machine, or NULL. */
static char *find_package_path(const char *path)
{
  g_autofree char *unix_path = to_unix_path(path);
  const char *const roots[] = {"/site-packages/", "/dist-packages/"};
  for (gsize i = 0; i < G_N_ELEMENTS(roots); i++) {
    const char *root = g_strrstr(unix_path, roots[i]);
    if (root != NULL)
      return g_strdup(root + strlen(roots[i]));
  }
  const char *torch = g_strrstr(unix_path, "/torch/");
  return torch != NULL ? keep_torch_folders(torch + strlen("/torch/")) : NULL;
}

static void learn_from_text(WoRedactor *self, const char *text)
{
  g_autoptr(GMatchInfo) match = NULL;
  for (g_regex_match(self->paths, text, 0, &match); g_match_info_matches(match);
       g_match_info_next(match, NULL)) {
    g_autofree char *path = g_match_info_fetch(match, 0);
    wo_user_names_learn_from_path(self->user_names, path);
  }
}

static gboolean is_torch_function(const char *function)
{
  const char *const namespaces[] = {"at::", "aten::", "autograd::", "c10::", "torch::"};
  for (gsize i = 0; i < G_N_ELEMENTS(namespaces); i++) {
    if (g_str_has_prefix(function, namespaces[i]))
      return TRUE;
  }
  return FALSE;
}

/* A package can be named after its author, so only what is inside it counts. */
static void allow_library_words(WoRedactor *self, const char *path, const char *function)
{
  gboolean is_library = wo_frame_classify(path, function, NULL) == WO_FRAME_LIBRARY;
  if (is_library || is_torch_function(function))
    wo_user_names_allow_in_code(self->user_names, function);
  g_autofree char *package_path = is_library ? find_package_path(path) : NULL;
  if (package_path != NULL)
    wo_user_names_allow_in_code(self->user_names, package_path + strcspn(package_path, "/"));
}

static void learn_user_names(WoRedactor *self, const WoSymbols *symbols)
{
  guint32 n_frames = wo_interner_count(&symbols->frames);
  for (WoFrameId id = 0; id < n_frames; id++) {
    const char *path = wo_symbols_text(symbols, wo_symbols_frame(symbols, id)->filename);
    g_autofree char *folder = g_strndup(path, (gsize)(wo_text_basename(path) - path));
    wo_user_names_learn_from_path(self->user_names, folder);
  }
  for (WoStringId id = 0; id < symbols->texts.len; id++)
    learn_from_text(self, wo_symbols_text(symbols, id));
  for (WoFrameId id = 0; id < n_frames; id++) {
    const WoFrame *frame = wo_symbols_frame(symbols, id);
    allow_library_words(self, wo_symbols_text(symbols, frame->filename),
                        wo_symbols_text(symbols, frame->name));
  }
}

WoRedactor *wo_redactor_new(const WoSymbols *symbols, const WoFrameRules *rules)
{
  WoRedactor *self = g_new(WoRedactor, 1);
  *self = (WoRedactor){
      .rules = rules,
      .paths = g_regex_new(path_pattern, 0, 0, NULL),
      .user_names = wo_user_names_new(),
      .redacted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
      .n_uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
  };
  learn_user_names(self, symbols);
  return self;
}

void wo_redactor_free(WoRedactor *self)
{
  g_regex_unref(self->paths);
  wo_user_names_free(self->user_names);
  g_hash_table_unref(self->redacted);
  g_hash_table_unref(self->n_uses);
  g_free(self);
}

/* A URL's last part counts only below the host, and without the query, which may hold a token. */
static char *find_file_name(const char *path)
{
  const char *authority = strstr(path, "://");
  if (authority == NULL)
    return g_strdup(wo_text_basename(path));
  const char *password_end = strrchr(authority, '@');
  const char *host = password_end != NULL ? password_end : authority + strlen("://");
  gboolean has_query = strcspn(authority, "?") < (gsize)(host - authority);
  g_autofree char *location = g_strndup(host, has_query ? 0 : strcspn(host, "?#;"));
  return g_strdup(strchr(location, '/') != NULL ? wo_text_basename(location) : "");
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
  gboolean is_url = strstr(path, "://") != NULL;
  g_autofree char *package_path =
      kind == WO_FRAME_LIBRARY && !is_url ? find_package_path(path) : NULL;
  if (package_path != NULL) {
    g_autofree char *anonymous =
        wo_user_names_replace(self->user_names, package_path, WO_TEXT_CODE);
    return g_strconcat(ELIDED "/site-packages/", anonymous, NULL);
  }
  g_autofree char *original = find_file_name(path);
  g_autofree char *name = wo_user_names_replace(self->user_names, original, WO_TEXT_CODE);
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
  g_autofree char *name = find_file_name(path);
  gboolean is_file = *name != '\0' && strchr(name + 1, '.') != NULL;
  g_autofree char *scheme = g_uri_parse_scheme(path);
  if (scheme != NULL && g_str_has_prefix(path + strlen(scheme), "://"))
    g_string_append_printf(result, "%s://" ELIDED "%s%s", scheme, is_file ? "/" : "",
                           is_file ? name : "");
  else
    g_string_append(result, is_file ? wo_redactor_path(user_data, path, "") : ELIDED);
  return FALSE;
}

char *wo_redactor_text(WoRedactor *self, const char *text, WoTextKind kind)
{
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  g_autofree char *without_paths =
      g_regex_replace_eval(self->paths, valid, -1, 0, 0, replace_path, self, NULL);
  /* Text that is too much for the matcher cannot be vouched for. */
  if (without_paths == NULL)
    return g_strdup(ELIDED);
  return wo_user_names_replace(self->user_names, without_paths, kind);
}

/* A key has no bracket in it, but the end of a long path may have been cut off. */
char *wo_redactor_holder_path(WoRedactor *self, const char *path)
{
  g_auto(GStrv) parts = g_regex_split_simple("\\[[^]\\n]*+]?", path, 0, 0);
  g_autofree char *without_keys = g_strjoinv("[*]", parts);
  return wo_redactor_text(self, without_keys, WO_TEXT_CODE);
}
