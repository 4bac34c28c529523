/* Renders each device's document for the terminal, or as Markdown. */
#include "export/print/wo-explain.h"

#include "explain/wo-document.h"
#include "explain/wo-rank-account.h"
#include "export/print/wo-columns.h"
#include "export/print/wo-rank-list.h"
#include "export/print/wo-summary.h"
#include "export/print/wo-top.h"

#include <glib/gi18n.h>
#include <string.h>

#define BOLD "1"
#define BOLD_RED "1;31"

static void append_paragraph(GString *text, const char *paragraph)
{
  if (text->len > 0)
    g_string_append_c(text, '\n');
  wo_append_wrapped(text, paragraph, "", "");
}

static void append_heading(GString *text, const WoSection *section)
{
  if (section->heading == NULL) {
    g_string_append_c(text, '\n');
    return;
  }
  g_autofree char *heading = g_strdup_printf(_("%s:"), section->heading);
  append_paragraph(text, heading);
}

/* A warning on the whole file is in every device's document, but is said once. */
static GPtrArray *list_unsaid(const WoSection *section, GHashTable *said)
{
  gboolean may_repeat =
      section->topic != WO_SECTION_NOTICES && section->topic != WO_SECTION_CAVEATS;
  GPtrArray *texts = g_ptr_array_new();
  for (guint i = 0; i < section->texts->len; i++) {
    if (may_repeat || g_hash_table_add(said, section->texts->pdata[i]))
      g_ptr_array_add(texts, section->texts->pdata[i]);
  }
  return texts;
}

static void append_texts(GString *text, const WoSection *section, GHashTable *said)
{
  g_autoptr(GPtrArray) texts = list_unsaid(section, said);
  gboolean is_list = section->form == WO_SECTION_AS_LIST;
  if (section->topic == WO_SECTION_LEAK && section->heading != NULL) {
    g_autofree char *paragraph =
        g_strdup_printf("%s. %s", section->heading, (char *)texts->pdata[0]);
    append_paragraph(text, paragraph);
    return;
  }
  if (section->heading != NULL && texts->len > 0)
    append_heading(text, section);
  for (guint i = 0; i < texts->len; i++) {
    if (section->heading == NULL)
      append_paragraph(text, texts->pdata[i]);
    else
      wo_append_wrapped(text, texts->pdata[i], is_list ? "  - " : "  ", is_list ? "    " : "  ");
  }
}

static void append_rows(GString *text, const WoSection *section)
{
  gboolean is_sum = section->form == WO_SECTION_AS_SUM;
  g_autoptr(WoColumns) table = wo_columns_new(is_sum ? "lr" : "rl");
  for (gsize i = 0; i < section->rows.len; i++) {
    const WoRow *row = &section->rows.data[i];
    g_autofree char *label = g_strconcat(row->is_part ? "  " : "", row->label, NULL);
    wo_columns_add_row(table, is_sum ? label : row->value.text, is_sum ? row->value.text : label,
                       NULL);
  }
  append_heading(text, section);
  wo_columns_append(table, text, "  ");
}

static void append_in_use(GString *text, const WoAnalysis *analysis, const WoSection *section,
                          WoSourceFiles *sources)
{
  wo_top_append_groups(text, &analysis->facts, section->sites, section->max_sites, sources);
  if (section->modules != NULL) {
    g_string_append_c(text, '\n');
    wo_top_append_groups(text, &analysis->facts, section->modules, section->max_sites, NULL);
  }
  wo_top_append_roles(text, analysis, &section->roles);
}

/* Goes by lines, since a pager may show any of them without the others. */
static void add_color(GString *text, gsize start, const char *code)
{
  g_auto(GStrv) lines = g_strsplit(text->str + start, "\n", -1);
  g_string_truncate(text, start);
  for (gsize i = 0; lines[i] != NULL; i++) {
    if (*lines[i] != '\0')
      g_string_append_printf(text, "\033[%sm%s\033[0m", code, lines[i]);
    g_string_append(text, lines[i + 1] != NULL ? "\n" : "");
  }
}

static char *make_heading(const WoDocument *document)
{
  return g_strdup_printf("%s: %s", wo_device_label(document->analysis->device).text,
                         document->headline);
}

static gboolean compares_ranks(const WoExplanation *self)
{
  return self->ranks != NULL && self->ranks->findings.len > 0;
}

static WoRankAnswer *make_rank_answer(const WoRanks *ranks, const GPtrArray *documents)
{
  const WoDocument *document = wo_rank_list_find_document(ranks, documents);
  return wo_rank_answer_new(ranks, document != NULL ? document->fixes : NULL);
}

static void append_ranks(const WoExplanation *self, GString *text, const GPtrArray *documents)
{
  const WoRanks *ranks = self->ranks;
  const char *name = ranks->ranks.data[ranks->chosen].name;
  if (!compares_ranks(self)) {
    g_autofree char *choice = g_strdup_printf(_("%s. This is %s:"), ranks->headline, name);
    append_paragraph(text, choice);
    return;
  }
  g_autoptr(WoRankAnswer) answer = make_rank_answer(ranks, documents);
  append_paragraph(text, ranks->headline);
  if (self->has_color)
    add_color(text, 0, BOLD_RED);
  for (guint i = 0; i < answer->reasons->len; i++)
    append_paragraph(text, answer->reasons->pdata[i]);
  gsize start = text->len;
  append_paragraph(text, answer->fix);
  if (self->has_color)
    add_color(text, start, BOLD);
  WoSection others = {WO_SECTION_OTHER_FIXES, WO_SECTION_AS_LIST, _("What else would help"),
                      .texts = answer->other_fixes};
  append_texts(text, &others, NULL);
  g_autofree char *lead = g_strdup_printf(_("By itself, %s shows this:"), name);
  append_paragraph(text, lead);
}

/* Below a comparison of ranks, which has given the fixes, only what went wrong matters. */
static gboolean is_in_answer(const WoExplanation *self, const WoDocument *document,
                             const WoSection *section)
{
  if (!compares_ranks(self))
    return wo_document_needs_for_answer(document, section);
  return section->topic == WO_SECTION_NOTICES || section->topic == WO_SECTION_CAVEATS ||
         (section->topic == WO_SECTION_REASON && document->outcome == WO_OUTCOME_OOM);
}

static void append_document(const WoExplanation *self, GString *text, const WoDocument *document,
                            GHashTable *said)
{
  const WoAnalysis *analysis = document->analysis;
  g_autofree char *heading = make_heading(document);
  gsize start = text->len;
  append_paragraph(text, heading);
  if (self->has_color)
    add_color(text, start, document->outcome >= WO_OUTCOME_LEAK ? BOLD_RED : BOLD);
  for (gsize i = 0; i < document->sections.len; i++) {
    const WoSection *section = &document->sections.data[i];
    if (!self->is_verbose && !is_in_answer(self, document, section))
      continue;
    start = text->len;
    if (section->texts != NULL) {
      append_texts(text, section, said);
    } else if (section->form == WO_SECTION_AS_SITES) {
      append_heading(text, section);
      append_in_use(text, analysis, section, self->sources);
    } else {
      append_rows(text, section);
    }
    if (self->has_color && section->topic == WO_SECTION_FIX)
      add_color(text, start, BOLD);
  }
}

static GPtrArray *make_documents(const WoExplanation *self)
{
  GPtrArray *documents = g_ptr_array_new_with_free_func((GDestroyNotify)wo_document_free);
  for (guint i = 0; i < self->analyses->len; i++)
    g_ptr_array_add(documents, wo_document_new(self->analyses->pdata[i], WO_DOCUMENT_REPLAYS));
  wo_documents_sort(documents);
  return documents;
}

static char *render(const WoExplanation *self, const GPtrArray *documents)
{
  GString *text = g_string_new(NULL);
  if (self->ranks != NULL)
    append_ranks(self, text, documents);
  g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < documents->len; i++)
    append_document(self, text, documents->pdata[i], said);
  if (documents->len == 0)
    wo_summary_append_warnings(text, self->snapshot);
  if (self->ranks != NULL)
    wo_rank_list_append_warnings(text, self->ranks, self->ranks->chosen);
  if (!self->is_verbose && documents->len > 0)
    append_paragraph(text, _("“whyoom explain --verbose” has the figures behind this."));
  return g_string_free(text, FALSE);
}

char *wo_explanation_to_text(const WoExplanation *self)
{
  g_autoptr(GPtrArray) documents = make_documents(self);
  return render(self, documents);
}

/* Markdown */

/* A name from the job must not become markup, a link or a mention. */
static void append_escaped(GString *text, const char *prefix, const char *words)
{
  g_string_append(text, prefix);
  for (const char *next = words; *next != '\0'; next++) {
    if (strchr("\\`*_[]<>#|&~$", *next) != NULL)
      g_string_append_c(text, '\\');
    g_string_append_c(text, *next);
    if (*next == '@')
      g_string_append(text, "&#8203;");
  }
  g_string_append(text, "\n\n");
}

static void append_markdown_answer(GString *text, const WoDocument *document)
{
  g_autofree char *heading = make_heading(document);
  append_escaped(text, "### ", heading);
  for (gsize i = 0; i < document->sections.len; i++) {
    const WoSection *section = &document->sections.data[i];
    for (guint j = 0; section->topic <= WO_SECTION_FIX && j < section->texts->len; j++)
      append_escaped(text, "", section->texts->pdata[j]);
  }
}

static void append_markdown_ranks(GString *text, const WoRanks *ranks, const GPtrArray *documents)
{
  g_autoptr(WoRankAnswer) answer = make_rank_answer(ranks, documents);
  append_escaped(text, "### ", ranks->headline);
  for (guint i = 0; i < answer->reasons->len; i++)
    append_escaped(text, "", answer->reasons->pdata[i]);
  append_escaped(text, "", answer->fix);
}

char *wo_explanation_to_markdown(const WoExplanation *self)
{
  g_autoptr(GPtrArray) documents = make_documents(self);
  GString *text = g_string_new(NULL);
  if (compares_ranks(self))
    append_markdown_ranks(text, self->ranks, documents);
  for (guint i = 0; !compares_ranks(self) && i < documents->len; i++)
    append_markdown_answer(text, documents->pdata[i]);

  g_autoptr(WoSourceFiles) sources = wo_source_files_new_recorded(self->snapshot);
  WoExplanation verbose = {self->snapshot, self->analyses, self->ranks, .is_verbose = TRUE,
                           .sources = sources};
  g_autofree char *details = render(&verbose, documents);
  g_auto(GStrv) lines = g_strsplit(g_strchomp(details), "\n", -1);
  g_string_append_printf(text, "<details><summary>%s</summary>\n\n", _("All of Whyoom's account"));
  /* No text can end a block that is indented, as it could one that is fenced. */
  for (gsize i = 0; lines[i] != NULL; i++)
    g_string_append_printf(text, "%s%s\n", *lines[i] != '\0' ? "    " : "", lines[i]);
  return g_string_free(g_string_append(text, "\n</details>\n"), FALSE);
}
