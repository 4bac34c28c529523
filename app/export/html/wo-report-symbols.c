#include "export/html/wo-report-symbols.h"

#include "base/wo-address-table.h"
#include "base/wo-text.h"
#include "explain/wo-code-account.h"
#include "explain/wo-labels.h"
#include "export/html/wo-packed-table.h"

#include <glib/gi18n.h>
#include <string.h>

#define MAX_TEXT_BYTES 4000
#define MAX_STACK_DEPTH 512

struct WoReportSymbols {
  const WoSymbols *source;
  const guint8 *frame_kinds;
  WoSourceFiles *files;
  WoInterner texts;
  WoInterner subjects; /* numbers the rows of `contexts` */

  /* From the snapshot's own numbers, or a site's address, to rows. */
  WoAddressTable frame_rows;
  WoAddressTable stack_rows;
  WoAddressTable site_rows;
  WoAddressTable call_rows; /* by caller and frame */

  WoPackedTable *frames;
  WoPackedTable *calls; /* stacks, as a tree that shares their outer frames; row 0 is no stack */
  WoPackedTable *contexts;
  WoPackedTable *sites;
};

static WoPackedTable *context_table_new(void)
{
  g_autoptr(GString) names = g_string_new("forwardStack");
  for (const WoAttribute *row = wo_attributes; row < wo_attributes + WO_N_ATTRIBUTES; row++) {
    if (row->uses & WO_USE_SHOW)
      g_string_append_printf(names, " %s", row->name);
  }
  return wo_packed_table_new(names->str);
}

WoReportSymbols *wo_report_symbols_new(const WoSites *any_sites)
{
  WoReportSymbols *self = g_new0(WoReportSymbols, 1);
  self->source = any_sites->device->symbols;
  self->frame_kinds = any_sites->frame_kinds;
  /* A report is for sharing, so it takes no code from this machine's files. */
  self->files = wo_source_files_new_recorded(any_sites->device->snapshot);
  self->frames = wo_packed_table_new("name file line kind fx code");
  self->calls = wo_packed_table_new("caller frame");
  self->contexts = context_table_new();
  self->sites = wo_packed_table_new("label file code ownLine libraryLabel libraryFile libraryCode");
  wo_report_symbols_text(self, "");
  wo_packed_table_add_row(self->calls, (gint64[]){0, 0});
  return self;
}

void wo_report_symbols_free(WoReportSymbols *self)
{
  WoAddressTable *rows[] = {&self->frame_rows, &self->stack_rows, &self->site_rows,
                            &self->call_rows};
  for (gsize i = 0; i < G_N_ELEMENTS(rows); i++)
    wo_address_table_clear(rows[i]);
  wo_source_files_unref(self->files);
  wo_interner_clear(&self->texts);
  wo_interner_clear(&self->subjects);
  wo_packed_table_free(self->frames);
  wo_packed_table_free(self->calls);
  wo_packed_table_free(self->contexts);
  wo_packed_table_free(self->sites);
  g_free(self);
}

guint32 wo_report_symbols_text(WoReportSymbols *self, const char *text)
{
  const char *end;
  g_utf8_validate_len(text, strnlen(text, MAX_TEXT_BYTES), &end);
  g_autofree char *start = g_strndup(text, (gsize)(end - text));
  g_auto(GStrv) lines = g_strsplit(g_strchomp(start), "\n", -1);

  g_autoptr(GString) printable = g_string_new(NULL);
  for (guint i = 0; lines[i] != NULL; i++) {
    g_autofree char *line = wo_text_printable(lines[i]);
    g_string_append_printf(printable, "%s%s", i > 0 ? "\n" : "", line);
  }
  if (*end != '\0')
    g_string_append(printable, "…");
  return wo_interner_add(&self->texts, printable->str, printable->len);
}

static guint32 add_string(WoReportSymbols *self, WoStringId id)
{
  return id != 0 ? wo_report_symbols_text(self, wo_symbols_text(self->source, id)) : 0;
}

static guint32 add_row(WoPackedTable *table, WoAddressTable *rows, guint64 key,
                       const gint64 *values)
{
  guint32 row = wo_packed_table_get_length(table);
  wo_packed_table_add_row(table, values);
  wo_address_table_put(rows, key, row);
  return row;
}

static guint32 add_fx(WoReportSymbols *self, const WoFrame *frame)
{
  const char *labels[] = {_("FX node"), _("Operation"), _("Target"), _("Original trace")};
  const WoStringId values[] = {frame->fx_name, frame->fx_op, frame->fx_target, frame->fx_trace};
  g_autoptr(GString) text = g_string_new(NULL);
  for (gsize i = 0; i < G_N_ELEMENTS(values); i++) {
    if (values[i] != 0)
      g_string_append_printf(text, "%s: %s\n", labels[i], wo_symbols_text(self->source, values[i]));
  }
  return wo_report_symbols_text(self, text->str);
}

static guint32 add_code(WoReportSymbols *self, const char *file, gint64 line)
{
  g_autofree char *code = wo_describe_code(self->files, file, line);
  return code != NULL ? wo_report_symbols_text(self, code) : 0;
}

static guint32 add_frame(WoReportSymbols *self, WoFrameId id)
{
  guint32 row = wo_address_table_get(&self->frame_rows, id);
  if (row != WO_NONE)
    return row;
  const WoFrame *frame = wo_symbols_frame(self->source, id);
  guint32 name = add_string(self, frame->name);
  guint32 file = add_string(self, frame->filename);
  guint32 fx = add_fx(self, frame);
  guint32 code = add_code(self, wo_symbols_text(self->source, frame->filename), frame->line);
  return add_row(self->frames, &self->frame_rows, id,
                 (gint64[]){name, file, MAX(frame->line, 0), self->frame_kinds[id], fx, code});
}

static guint32 add_call(WoReportSymbols *self, guint32 caller, WoFrameId frame)
{
  guint64 key = (guint64)caller << 32 | frame;
  guint32 row = wo_address_table_get(&self->call_rows, key);
  if (row != WO_NONE)
    return row;
  return add_row(self->calls, &self->call_rows, key, (gint64[]){caller, add_frame(self, frame)});
}

guint32 wo_report_symbols_stack(WoReportSymbols *self, WoStackId stack)
{
  guint32 row = wo_address_table_get(&self->stack_rows, stack);
  if (row != WO_NONE)
    return row;
  WoStack frames = wo_symbols_stack(self->source, stack);
  row = 0;
  for (guint32 i = MIN(frames.depth, MAX_STACK_DEPTH); i-- > 0;) {
    if (self->frame_kinds[frames.frames[i]] != WO_FRAME_PLUMBING)
      row = add_call(self, row, frames.frames[i]);
  }
  wo_address_table_put(&self->stack_rows, stack, row);
  return row;
}

static guint32 add_fact(WoReportSymbols *self, const WoSubject *subject, WoAttributeId id)
{
  /* A description is one line, and a printed stack must keep its own. */
  if (wo_attributes[id].values == WO_VALUES_ARE_LINES)
    return add_string(self,
                      wo_context_get_text(wo_subject_get_context(subject), &wo_attributes[id]));
  g_autofree char *value = wo_describe_fact(subject, id);
  return value != NULL ? wo_report_symbols_text(self, value) : 0;
}

guint32 wo_report_symbols_context(WoReportSymbols *self, const WoSubject *subject)
{
  /* Inferred texts lie at one address each, for as long as their device's facts do. */
  const guintptr key[] = {
      (guintptr)subject->facts->sites->device,
      subject->context,
      subject->role,
      subject->phase,
      (guintptr)wo_subject_get_text(subject, WO_BY_AUTOGRAD_NODE),
      (guintptr)wo_subject_get_text(subject, WO_BY_OPERATOR),
      (guintptr)wo_subject_get_text(subject, WO_BY_RANGE),
      (guintptr)wo_subject_get_text(subject, WO_BY_HOLDER),
      (guintptr)wo_subject_get_text(subject, WO_BY_COMPILE_CONTEXT),
  };
  guint32 row = wo_interner_add(&self->subjects, key, sizeof key);
  if (row < wo_packed_table_get_length(self->contexts))
    return row;

  gint64 values[1 + WO_N_ATTRIBUTES] = {
      wo_report_symbols_stack(self, wo_subject_get_context(subject)->forward_stack)};
  gsize n_values = 1;
  for (WoAttributeId id = 0; id < WO_N_ATTRIBUTES; id++) {
    if (wo_attributes[id].uses & WO_USE_SHOW)
      values[n_values++] = add_fact(self, subject, id);
  }
  wo_packed_table_add_row(self->contexts, values);
  return row;
}

static guint32 add_optional(WoReportSymbols *self, const char *text)
{
  return text != NULL ? wo_report_symbols_text(self, text) : 0;
}

static guint32 add_library_label(WoReportSymbols *self, const WoSite *site)
{
  g_autofree char *label = site->library.file != NULL ? wo_describe_library_line(site) : NULL;
  return add_optional(self, label);
}

/* `ownLine` is the row of the same line without the library's, which may be this row. */
guint32 wo_report_symbols_site(WoReportSymbols *self, const WoSites *sites, WoSiteId id)
{
  const WoSite *site = wo_sites_get(sites, id);
  guint64 key = GPOINTER_TO_SIZE(site);
  guint32 row = wo_address_table_get(&self->site_rows, key);
  if (row != WO_NONE)
    return row;
  guint32 own_line = site->without_library != id
                         ? wo_report_symbols_site(self, sites, site->without_library)
                         : wo_packed_table_get_length(self->sites);
  const gint64 values[] = {
      wo_report_symbols_text(self, wo_site_label(site)),
      add_optional(self, site->file),
      add_code(self, site->file, site->line),
      own_line,
      add_library_label(self, site),
      add_optional(self, site->library.file),
      add_code(self, site->library.file, site->library.line),
  };
  return add_row(self->sites, &self->site_rows, key, values);
}

static void add_context_attributes(JsonBuilder *builder)
{
  wo_json_begin_array(builder, "contextAttributes");
  for (const WoAttribute *row = wo_attributes; row < wo_attributes + WO_N_ATTRIBUTES; row++) {
    if (!(row->uses & WO_USE_SHOW))
      continue;
    json_builder_begin_object(builder);
    wo_json_add_string(builder, "name", row->name);
    wo_json_add_string(builder, "label", _(row->label));
    wo_json_add_bool(builder, "isLines", row->values == WO_VALUES_ARE_LINES);
    json_builder_end_object(builder);
  }
  json_builder_end_array(builder);
}

/* Texts are not packed, so that a search of the file shows all that it would reveal. */
void wo_report_symbols_finish(WoReportSymbols *self, JsonBuilder *builder)
{
  wo_json_begin_array(builder, "texts");
  for (guint32 i = 0; i < wo_interner_count(&self->texts); i++)
    json_builder_add_string_value(builder, wo_interner_get(&self->texts, i));
  json_builder_end_array(builder);
  wo_packed_table_finish(self->frames, builder, "frames");
  wo_packed_table_finish(self->calls, builder, "calls");
  wo_packed_table_finish(self->contexts, builder, "contexts");
  add_context_attributes(builder);
  wo_packed_table_finish(self->sites, builder, "sites");
}
