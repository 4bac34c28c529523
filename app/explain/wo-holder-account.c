#include "explain/wo-holder-account.h"

#include "explain/wo-sentences.h"

#include <glib/gi18n.h>

char *wo_holder_name_in_sentence(const WoHolder *holder, const WoSymbols *symbols)
{
  if (holder->kind != WO_HOLDER_GARBAGE)
    return wo_holder_describe(holder, symbols);
  g_autofree char *path = wo_text_printable(wo_symbols_text(symbols, holder->path));
  return g_strdup_printf(_("garbage in the cycle %s"), path);
}

char *wo_holders_heading(const WoHolderSearch *search)
{
  if (search->reason == WO_SEARCH_AT_OOM)
    return g_strdup(_("Who held the memory when it ran out"));
  if (search->reason == WO_SEARCH_AT_END)
    return g_strdup(_("Who held the memory at the end"));
  g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(search->time_us / G_USEC_PER_SEC);
  g_autofree char *clock = time != NULL ? g_date_time_format(time, "%T") : g_strdup("?");
  return g_strdup_printf(search->reason == WO_SEARCH_ON_GROWTH
                             ? _("Who held the memory as it grew, at %s")
                             : _("Who held the memory when asked, at %s"),
                         clock);
}

static char *join_sharers(const WoHolder *holder, const WoSymbols *symbols)
{
  static const char *const nameless[][2] = {
      {"(step)", N_("the running step")},
      {"(handled)", N_("the exception being handled")},
      {"(other)", N_("smaller holders")},
  };
  g_autoptr(GPtrArray) sharers = wo_sentences_new();
  g_auto(GStrv) paths = g_strsplit(wo_symbols_text(symbols, holder->shared_with), "\n", -1);
  for (gsize i = 0; paths[i] != NULL; i++) {
    const char *name = paths[i];
    for (gsize j = 0; j < G_N_ELEMENTS(nameless); j++)
      name = g_str_equal(paths[i], nameless[j][0]) ? _(nameless[j][1]) : name;
    g_ptr_array_add(sharers, wo_text_printable(name));
  }
  g_ptr_array_add(sharers, NULL);
  return g_strjoinv("; ", (char **)sharers->pdata);
}

/* A loop's variable often has the latest of a pile too, which is not worth a word. */
static gboolean is_much_shared(const WoHolder *holder)
{
  return holder->shared_with != 0 && wo_holder_can_let_go(holder) &&
         holder->retained_bytes < holder->bytes - holder->bytes / 4;
}

static void append_amount(GString *line, const WoHolder *holder)
{
  WoLabel bytes = wo_format_bytes(holder->bytes);
  gint64 count = MAX(holder->count, 1);
  if (holder->kind == WO_HOLDER_GARBAGE)
    g_string_append_printf(line, _("gc.collect() would free %s"), bytes.text);
  else if (holder->kind == WO_HOLDER_VIEW)
    g_string_append_printf(line, _("views of %s that each keep %s, %s in all"),
                           wo_format_bytes(holder->used_bytes / count).text,
                           wo_format_bytes(holder->bytes / count).text, bytes.text);
  else if (holder->kind == WO_HOLDER_CONTAINER)
    g_string_append_printf(line, ngettext("%s tensor, %s", "%s tensors, %s", (gulong)count),
                           wo_format_count(count).text, bytes.text);
  else
    g_string_append(line, bytes.text);
}

static void append_sharers(GString *line, const WoHolder *holder, const WoSymbols *symbols)
{
  g_autofree char *sharers = join_sharers(holder, symbols);
  g_string_append(line, ". ");
  if (holder->retained_bytes > 0)
    g_string_append_printf(line, _("Shared with %s, so letting go frees %s"), sharers,
                           wo_format_bytes(holder->retained_bytes).text);
  else
    g_string_append_printf(line, _("Shared with %s, so letting go frees nothing"), sharers);
}

char *wo_holder_line(const WoRankedHolder *entry, const WoSymbols *symbols)
{
  const WoHolder *holder = entry->holder;
  g_autofree char *name = wo_holder_describe(holder, symbols);
  GString *line = g_string_new(NULL);
  g_string_printf(line, holder->kind == WO_HOLDER_GRAPH ? _("%s through its autograd graph") : "%s",
                  name);
  g_string_append(line, ": ");
  append_amount(line, holder);
  if (entry->cell > 0)
    g_string_append_printf(line, _(", from cell %s"), wo_format_count(entry->cell).text);
  if (entry->bytes_per_step > 0)
    g_string_append_printf(line, _(", growing by %s a step"),
                           wo_format_bytes(entry->bytes_per_step).text);
  if (is_much_shared(holder))
    append_sharers(line, holder, symbols);
  return g_string_free(line, FALSE);
}

GPtrArray *wo_holders_list(const WoHolderRanking *ranking, const WoSymbols *symbols, gsize limit)
{
  GPtrArray *lines = wo_sentences_new();
  gsize n_listed = ranking->holders.len <= limit + 1 ? ranking->holders.len : limit;
  gint64 rest = 0;
  for (gsize i = 0; i < ranking->holders.len; i++) {
    if (i < n_listed)
      g_ptr_array_add(lines, wo_holder_line(&ranking->holders.data[i], symbols));
    else
      rest += ranking->holders.data[i].holder->bytes;
  }
  if (n_listed < ranking->holders.len)
    wo_sentences_add(lines, _("Other holders: %s"), wo_format_bytes(rest).text);
  return lines;
}

const char *wo_holders_caveat(const WoHolderSearch *search)
{
  if (search->is_partial)
    return _("The search for holders stopped at its limit, so “No Python object” includes what it "
             "did not reach.");
  if (search->lacks_graphs)
    return _("The search for holders could not read autograd graphs during a backward pass, so "
             "“No Python object” includes their tensors.");
  return NULL;
}

/* Advice */

static void advise_on_container(GPtrArray *advice, const WoHolder *holder, const char *name)
{
  if (holder->max_length > 0)
    wo_sentences_add(advice,
                     _("%s may grow to %s items, which is more than fits. Lower its bound, "
                       "or keep its tensors on the CPU."),
                     name, wo_format_count(holder->max_length).text);
  else
    wo_sentences_add(advice,
                     _("Store .item() or .detach().cpu() in %s in place of the GPU's "
                       "tensor, or clear it once it has been used."),
                     name);
}

static void advise_on_exception(GPtrArray *advice, const WoHolder *holder, const char *name)
{
  if (holder->scope == WO_SCOPE_HANDLED)
    wo_sentences_add(advice, "%s",
                     _("The exception that is being handled keeps the tensors of the attempt that "
                       "failed. Leave the except block before you try again."));
  else
    wo_sentences_add(advice,
                     _("A stored exception keeps every local of the functions that it left: %s. "
                       "Store str(error) or traceback.format_exc() instead."),
                     name);
}

static void advise_by_kind(GPtrArray *advice, const WoHolder *holder, const WoSymbols *symbols)
{
  g_autofree char *name = wo_holder_describe(holder, symbols);
  g_autofree char *path = wo_text_printable(wo_symbols_text(symbols, holder->path));
  switch (holder->kind) {
  case WO_HOLDER_CONTAINER:
    advise_on_container(advice, holder, name);
    break;
  case WO_HOLDER_GRAPH:
    wo_sentences_add(
        advice,
        _("%s keeps its autograd graph, and with it what was saved for a backward "
          "pass. If you never call backward() on it, store .item() or .detach() there."),
        name);
    break;
  case WO_HOLDER_EXCEPTION:
    advise_on_exception(advice, holder, name);
    break;
  case WO_HOLDER_VIEW:
    wo_sentences_add(advice,
                     _("A slice keeps the whole tensor that it was cut from. Store its .clone() "
                       "in %s."),
                     name);
    break;
  case WO_HOLDER_GARBAGE:
    wo_sentences_add(advice,
                     _("Objects that refer to themselves wait for Python's collector, which does "
                       "not know that memory is short. Break the cycle %s, or call gc.collect() "
                       "when they are done with."),
                     path);
    break;
  default:
    wo_sentences_add(advice, _("Delete %s once it has been used, or keep it on the CPU."), name);
  }
}

static const char *advise_on_ipython(const WoHolder *holder)
{
  if (holder->kind == WO_HOLDER_EXCEPTION)
    return _("Run “%whyoom free” to let go of the error of an earlier cell.");
  return _(
      "Run “%whyoom free” to let go of the results that IPython keeps. It keeps none of a cell "
      "that ends with a semicolon.");
}

char *wo_holder_advice_on_sharers(const WoHolder *holder, const WoSymbols *symbols)
{
  if (!is_much_shared(holder))
    return NULL;
  g_autofree char *sharers = join_sharers(holder, symbols);
  if (wo_holder_shares_only_with_ipython(holder, symbols))
    return g_strdup_printf(_("Then run “%%whyoom free”, since %s has the same tensors."), sharers);
  return g_strdup_printf(_("The same tensors must also be let go of in %s."), sharers);
}

char *wo_holder_advice(const WoHolder *holder, const WoSymbols *symbols)
{
  if (!wo_holder_can_let_go(holder))
    return NULL;
  if (wo_holder_is_ipythons(holder, symbols))
    return g_strdup(advise_on_ipython(holder));
  g_autoptr(GPtrArray) advice = wo_sentences_new();
  advise_by_kind(advice, holder, symbols);
  char *on_sharers = wo_holder_advice_on_sharers(holder, symbols);
  if (on_sharers != NULL)
    g_ptr_array_add(advice, on_sharers);
  return wo_sentences_join(advice);
}
