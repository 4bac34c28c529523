#include "export/print/wo-fit-report.h"

#include "base/wo-json.h"
#include "explain/wo-sentences.h"
#include "export/print/wo-columns.h"

#include <glib/gi18n.h>
#include <sys/wait.h>

/* Without separators, as in the command. */
static WoLabel format_value(gint64 value)
{
  WoLabel label;
  g_snprintf(label.text, sizeof label.text, "%" G_GINT64_FORMAT, value);
  return label;
}

static char *describe_error(const WoProbe *probe)
{
  char *exception = wo_probe_describe_exception(probe);
  if (exception != NULL)
    return exception;
  if (WIFSIGNALED(probe->run.status))
    return g_strdup(g_strsignal(WTERMSIG(probe->run.status)));
  return g_strdup_printf(_("exit status %d"), WEXITSTATUS(probe->run.status));
}

/* It is not if the job's driver could not be asked, and the run had no OOM to tell it. */
static gboolean knows_capacity(const WoUsage *usage)
{
  return usage->capacity < WO_UNLIMITED;
}

char *wo_fit_describe_probe(const WoProbe *probe)
{
  WoLabel allocated = wo_format_bytes(probe->usage.peak_allocated);
  WoLabel capacity = wo_format_bytes(probe->usage.capacity);
  switch (probe->result) {
  case WO_PROBE_FITS:
    if (!knows_capacity(&probe->usage))
      return g_strdup_printf(_("fits, with %s allocated"), allocated.text);
    return g_strdup_printf(_("fits, with %s of %s allocated"), allocated.text, capacity.text);
  case WO_PROBE_TOO_LARGE:
    return g_strdup_printf(_("ran, but a replay of more steps does not fit in %s"), capacity.text);
  case WO_PROBE_OOM:
    return g_strdup(_("ran out of memory"));
  case WO_PROBE_FAILED:
    return g_strdup(_("failed, but not for lack of GPU memory"));
  default:
    return g_strdup(_("used no GPU memory"));
  }
}

static gboolean has_always_failed(const WoKnobSearch *search)
{
  for (guint i = 0; i < search->probes->len; i++) {
    if (((const WoProbe *)search->probes->pdata[i])->result != WO_PROBE_FAILED)
      return FALSE;
  }
  return TRUE;
}

static char *describe_job_failure(const WoKnobSearch *search)
{
  const WoProbe *probe = search->witness;
  g_autofree char *error = describe_error(probe);
  const char *hint = has_always_failed(search)
                         ? _("If it needs other values to start with, give them with --from.")
                         : _("If it takes only some values, use --max or --multiple-of.");
  return g_strdup_printf(_("the job failed at %s, but not for lack of GPU memory (%s). %s"),
                         format_value(probe->value).text, error, hint);
}

char *wo_fit_describe_failure(const WoKnobSearch *search)
{
  const WoProbe *probe = search->witness;
  WoLabel value = format_value(probe->value);
  switch (search->outcome) {
  case WO_KNOB_NOTHING_FITS:
    if (probe->card_is_larger)
      return g_strdup_printf(_("the card at hand runs out of memory even at %s, so there is no run "
                               "to predict the larger card from"),
                             value.text);
    return g_strdup_printf(_("nothing fits: the job runs out of memory even at %s. Record it with "
                             "“whyoom run”, and “whyoom whatif” will rank the remedies."),
                           value.text);
  case WO_KNOB_NO_EFFECT:
    return g_strdup_printf(
        _("the value changes nothing: at %s the job needs no more GPU memory "
          "than at a smaller one. Check that {} stands for a size that it uses."),
        value.text);
  case WO_KNOB_JOB_FAILED:
    return describe_job_failure(search);
  default:
    if (probe->run.end == WO_SHORT_RUN_TIMED_OUT)
      return g_strdup(_("the job had used no GPU memory when its time was up. Raise --timeout."));
    return g_strdup(_("the job used no GPU memory through PyTorch's caching allocator, so there is "
                      "nothing to fit. A Python that runs with -E, -I or -S is not recorded."));
  }
}

/* The answer */

static char *quote_command(const WoKnobSearch *search)
{
  g_auto(GStrv) words = wo_knob_fill_in(search->request->command, search->largest);
  for (char **word = words; *word != NULL; word++) {
    if (g_regex_match_simple("^[A-Za-z0-9_@%+=:,./-]+\\z", *word, G_REGEX_RAW, 0))
      continue;
    g_autofree char *plain = *word;
    *word = g_shell_quote(plain);
  }
  return g_strjoinv(" ", words);
}

static gint64 get_headroom(const WoKnobSearch *search)
{
  return MAX(search->usage.capacity - MIN(search->usage.need, search->usage.peak_reserved), 0);
}

static void add_coverage(GPtrArray *notes, const WoKnobSearch *search)
{
  int n_steps = (int)search->request->run.n_steps;
  switch (search->witness->run.end) {
  case WO_SHORT_RUN_FINISHED:
    wo_sentences_add(notes, _("The job really ran, to its end. Other inputs may need more."));
    return;
  case WO_SHORT_RUN_STEPPED:
    wo_sentences_add(notes,
                     ngettext("The job really ran, and only its first %d step is covered. Longer "
                              "inputs, evaluation or a leak may need more later.",
                              "The job really ran, and only its first %d steps are covered. Longer "
                              "inputs, evaluation or a leak may need more later.",
                              n_steps),
                     n_steps);
    return;
  case WO_SHORT_RUN_SETTLED:
    wo_sentences_add(notes, _("The job really ran, until its loop had stopped needing more memory. "
                              "Only the steps up to then are covered."));
    return;
  default:
    wo_sentences_add(notes, _("The job really ran, but was ended by --timeout before it had made "
                              "its steps. Only what it did until then is covered."));
  }
}

static void add_basis(GPtrArray *notes, const WoKnobSearch *search)
{
  const WoProbe *witness = search->witness;
  gint64 card = search->request->card;
  if (search->largest > witness->value)
    wo_sentences_add(notes,
                     _("The card at hand is smaller, so this is predicted from a run at %s."),
                     format_value(witness->value).text);
  else if (card > 0 && !witness->card_is_larger)
    wo_sentences_add(notes, _("It ran on the card at hand, and was replayed in that capacity."));
  if (card > 0)
    wo_sentences_add(notes, _("Of the card's %s, %s is left to what is outside PyTorch, as here."),
                     wo_format_bytes(card).text,
                     wo_format_bytes(MAX(card - search->usage.capacity, 0)).text);
  if (search->is_rough && search->largest > witness->value)
    wo_sentences_add(notes, _("The runs do not align, so this is a rough estimate from a line "
                              "through two peaks."));
  else if (search->is_rough)
    wo_sentences_add(notes, _("The runs were not enough to tell whether a larger value fits."));
}

static GPtrArray *list_notes(const WoKnobSearch *search)
{
  GPtrArray *notes = wo_sentences_new();
  add_coverage(notes, search);
  add_basis(notes, search);
  if (search->multiple != search->request->multiple)
    wo_sentences_add(notes,
                     _("The job failed at another value, so only multiples of %s were tried."),
                     format_value(search->multiple).text);
  if (search->largest + search->multiple > search->request->most)
    wo_sentences_add(notes, _("No larger value was tried, because of --max."));
  return notes;
}

static char *tell(const WoKnobSearch *search)
{
  const WoUsage *usage = &search->usage;
  g_autoptr(GPtrArray) sentences = wo_sentences_new();
  wo_sentences_add(sentences,
                   search->is_confirmed
                       ? _("The largest value that fits is %s, confirmed by a run.")
                       : _("The largest value that fits is about %s, unconfirmed."),
                   format_value(search->largest).text);
  WoLabel allocated = wo_format_bytes(usage->peak_allocated);
  WoLabel reserved = wo_format_bytes(usage->peak_reserved);
  if (knows_capacity(usage))
    wo_sentences_add(sentences,
                     _("It allocates %s and reserves %s of %s. It would still run with %s less, "
                       "which is its headroom."),
                     allocated.text, reserved.text, wo_format_bytes(usage->capacity).text,
                     wo_format_bytes(get_headroom(search)).text);
  else
    wo_sentences_add(sentences,
                     _("It allocates %s and reserves %s. The card's size could not be measured."),
                     allocated.text, reserved.text);
  return wo_sentences_join(sentences);
}

char *wo_fit_to_text(const WoKnobSearch *search)
{
  g_autofree char *account = tell(search);
  g_autofree char *command = quote_command(search);
  g_autofree char *printable = wo_text_printable(command);
  g_autoptr(GPtrArray) notes = list_notes(search);
  GString *text = g_string_new(NULL);
  wo_append_wrapped(text, account, "", "");
  g_string_append_printf(text, "\n  %s\n\n", printable);
  for (guint i = 0; i < notes->len; i++)
    wo_append_wrapped(text, notes->pdata[i], "  - ", "    ");
  return g_string_free(text, FALSE);
}

static void add_trial(JsonBuilder *builder, const WoProbe *probe)
{
  static const char *const results[] = {"fits", "too_large", "oom", "failed", "no_gpu"};
  json_builder_begin_object(builder);
  wo_json_add_int(builder, "value", probe->value);
  wo_json_add_string(builder, "result", results[probe->result]);
  wo_json_add_int(builder, "peak_allocated_bytes", probe->usage.peak_allocated);
  wo_json_add_int(builder, "peak_reserved_bytes", probe->usage.peak_reserved);
  json_builder_end_object(builder);
}

char *wo_fit_to_json(const WoKnobSearch *search)
{
  g_autofree char *command = quote_command(search);
  g_autoptr(GPtrArray) notes = list_notes(search);
  g_autoptr(JsonBuilder) builder = wo_json_begin();
  wo_json_add_int(builder, "largest", search->largest);
  wo_json_add_bool(builder, "confirmed", search->is_confirmed);
  wo_json_add_int(builder, "runs", search->probes->len);
  wo_json_add_int(builder, "peak_allocated_bytes", search->usage.peak_allocated);
  wo_json_add_int(builder, "peak_reserved_bytes", search->usage.peak_reserved);
  gboolean is_known = knows_capacity(&search->usage);
  wo_json_add_int_or_null(builder, "capacity_bytes", is_known ? search->usage.capacity : -1);
  wo_json_add_int_or_null(builder, "headroom_bytes", is_known ? get_headroom(search) : -1);
  wo_json_add_string(builder, "command", command);
  wo_json_add_strings(builder, "notes", notes);
  wo_json_begin_array(builder, "trials");
  for (guint i = 0; i < search->probes->len; i++)
    add_trial(builder, search->probes->pdata[i]);
  json_builder_end_array(builder);
  return wo_json_end(builder);
}
