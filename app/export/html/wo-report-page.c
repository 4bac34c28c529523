#include "export/html/wo-report-page.h"

#include "wo-report-resources.h"

#include <string.h>

#define FOLDER "/io/github/whyoom/Whyoom/report/"
#define HEAD_MARKER "<!-- policy and style -->"
#define BODY_MARKER "<!-- data and script -->"
#define DIGEST_SIZE 32

static char *read_resource(const char *name)
{
  g_autofree char *path = g_strconcat(FOLDER, name, NULL);
  g_autoptr(GBytes) bytes = g_resource_lookup_data(wo_report_get_resource(), path, 0, NULL);
  g_assert(bytes != NULL);
  return g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* An inline module cannot import. So each module goes in once, after those that it imports, and
 * without its `import` and `export` words; their top-level names must then all differ. */
static void append_module(GString *script, const char *name, GHashTable *included)
{
  if (!g_hash_table_add(included, g_strdup(name)))
    return;
  g_autofree char *source = read_resource(name);
  g_autoptr(GRegex) linkage =
      g_regex_new("^import [^;]* from \"\\./([^\"]+)\";\\n|^export ", G_REGEX_MULTILINE, 0, NULL);

  g_autoptr(GMatchInfo) match = NULL;
  for (g_regex_match(linkage, source, 0, &match); g_match_info_matches(match);
       g_match_info_next(match, NULL)) {
    g_autofree char *imported = g_match_info_fetch(match, 1);
    if (imported != NULL && *imported != '\0')
      append_module(script, imported, included);
  }
  g_autofree char *body = g_regex_replace_literal(linkage, source, -1, 0, "", 0, NULL);
  g_string_append_printf(script, "\n%s", body);
}

static char *bundle_script(void)
{
  g_autoptr(GHashTable) included = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  GString *script = g_string_new(NULL);
  append_module(script, "main.js", included);
  return g_string_free(script, FALSE);
}

static char *bundle_style(void)
{
  const char *const names[] = {"page.css", "plots.css", "blame.css", "remedies.css", "ranks.css"};
  GString *style = g_string_new(NULL);
  for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
    g_autofree char *sheet = read_resource(names[i]);
    g_string_append_printf(style, "\n%s", sheet);
  }
  return g_string_free(style, FALSE);
}

static char *digest_of(const char *text)
{
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
  guint8 digest[DIGEST_SIZE];
  gsize size = sizeof digest;
  g_checksum_update(checksum, (const guchar *)text, -1);
  g_checksum_get_digest(checksum, digest, &size);
  return g_base64_encode(digest, size);
}

/* The policy makes the browser itself refuse any request, and any script but this one. */
static void append_head(GString *page, const char *script)
{
  g_autofree char *style = bundle_style();
  g_autofree char *script_digest = digest_of(script);
  g_autofree char *style_digest = digest_of(style);
  g_string_append_printf(page,
                         "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src "
                         "'none'; script-src 'sha256-%s'; style-src 'sha256-%s'; img-src data:; "
                         "base-uri 'none'; form-action 'none'\">\n<style>%s</style>",
                         script_digest, style_digest, style);
}

/* In JSON these characters can only be inside a string, where an escape means the same. Without
 * them no text can end the element. */
static void append_json(GString *page, const char *json)
{
  while (*json != '\0') {
    gsize length = strcspn(json, "<>&\x1f");
    g_string_append_len(page, json, (gssize)length);
    json += length;
    if (*json != '\0')
      g_string_append_printf(page, "\\u%04x", *json++);
  }
}

static void append_body(GString *page, const char *script, const char *json, const char *plain_text)
{
  g_autofree char *escaped = g_markup_escape_text(plain_text, -1);
  g_string_append_printf(page, "<noscript><pre>%s</pre></noscript>\n", escaped);
  g_string_append(page, "<script type=\"application/json\" id=\"data\">");
  append_json(page, json);
  g_string_append_printf(page, "</script>\n<script type=\"module\">%s</script>", script);
}

/* Copies the template up to the marker, and returns what follows it. */
static const char *append_until(GString *page, const char *template, const char *marker)
{
  const char *found = strstr(template, marker);
  g_assert(found != NULL);
  g_string_append_len(page, template, found - template);
  return found + strlen(marker);
}

GString *wo_report_assemble(const char *json, const char *plain_text)
{
  g_autofree char *template = read_resource("report.html");
  g_autofree char *script = bundle_script();
  GString *page = g_string_new(NULL);
  const char *rest = append_until(page, template, HEAD_MARKER);
  append_head(page, script);
  rest = append_until(page, rest, BODY_MARKER);
  append_body(page, script, json, plain_text);
  return g_string_append(page, rest);
}
