#include "explain/wo-rank-account.h"

#include "base/wo-sort.h"
#include "diagnose/wo-findings.h"
#include "explain/wo-fix-account.h"
#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"

#include <glib/gi18n.h>

#define MAX_NAMED_RANKS 8
#define MAX_FIXES 3

/* A finding is only ever about files whose ranks are known. */
static WoLabel number_of(const WoRanks *ranks, guint32 index)
{
  return wo_format_count(ranks->ranks.data[index].rank);
}

/* "1, 2 and 3", by number. */
static char *list_numbers(const WoRanks *ranks, const WoIndexVector *indices)
{
  g_autofree WoSortItem *order = g_new(WoSortItem, indices->len);
  for (gsize i = 0; i < indices->len; i++)
    order[i] = (WoSortItem){(guint64)ranks->ranks.data[indices->data[i]].rank, indices->data[i]};
  wo_sort_items(order, indices->len);
  GString *text = g_string_new(NULL);
  for (gsize i = 0; i < MIN(indices->len, MAX_NAMED_RANKS); i++) {
    if (i > 0)
      g_string_append(text, i + 1 < indices->len ? ", " : _(" and "));
    g_string_append(text, number_of(ranks, order[i].index).text);
  }
  if (indices->len > MAX_NAMED_RANKS)
    g_string_append_printf(text, _(" and %s more"),
                           wo_format_count((gint64)indices->len - MAX_NAMED_RANKS).text);
  return g_string_free(text, FALSE);
}

static gboolean has_line(const WoRankFinding *finding)
{
  return finding->site != NULL && finding->site->file != NULL;
}

/* Findings */

static void add_taken_gpu(GPtrArray *sentences, const WoRanks *ranks, const WoRankFinding *finding)
{
  g_autofree char *others = list_numbers(ranks, &finding->others);
  WoLabel owner = number_of(ranks, finding->rank);
  WoLabel bytes = wo_format_bytes(finding->bytes);
  gulong count = finding->others.len;
  if (finding->kind == WO_RANK_FINDING_SHARED_GPU)
    wo_sentences_add(sentences,
                     ngettext("Rank %s works on the same GPU as rank %s, and holds %s of it.",
                              "Ranks %s work on the same GPU as rank %s, and hold %s of it.",
                              count),
                     others, owner.text, bytes.text);
  else
    wo_sentences_add(sentences,
                     ngettext("Rank %s holds %s on GPU %d, which is rank %s's.",
                              "Ranks %s hold %s on GPU %d, which is rank %s's.", count),
                     others, bytes.text, finding->device, owner.text);
  if (has_line(finding))
    wo_sentences_add(sentences,
                     finding->fix == WO_RANK_FIX_LOAD_TO_CPU
                         ? _("It is a checkpoint, which %s loads onto the GPU that saved it.")
                         : _("It comes from %s."),
                     wo_site_label(finding->site));
  if (finding->shortfall > 0)
    wo_sentences_add(sentences, _("The request that failed on that GPU lacked %s."),
                     wo_format_bytes(finding->shortfall).text);
  if (finding->n_more_gpus > 0)
    wo_sentences_add(sentences,
                     ngettext("%s more GPU has other ranks' memory too.",
                              "%s more GPUs have other ranks' memory too.", finding->n_more_gpus),
                     wo_format_count((gint64)finding->n_more_gpus).text);
}

static void add_lone_leak(GPtrArray *sentences, const WoRanks *ranks, const WoRankFinding *finding)
{
  WoLabel rank = number_of(ranks, finding->rank);
  WoLabel bytes = wo_format_bytes(finding->bytes);
  WoLabel rate = wo_format_bytes(finding->bytes_per_step);
  g_autofree char *others = list_numbers(ranks, &finding->others);
  if (finding->others.len == 0)
    wo_sentences_add(sentences, _("Only rank %s leaks."), rank.text);
  else
    wo_sentences_add(sentences,
                     ngettext("Rank %s leaks, as does rank %s, but most ranks do not.",
                              "Rank %s leaks, as do ranks %s, but most ranks do not.",
                              finding->others.len),
                     rank.text, others);
  if (finding->holder != NULL)
    wo_sentences_add(sentences, _("There, %s holds %s from %s, and grows by %s a step."),
                     finding->holder, bytes.text, wo_site_label(finding->site), rate.text);
  else
    wo_sentences_add(sentences, _("It keeps %s from %s, and %s more in each step."), bytes.text,
                     wo_site_label(finding->site), rate.text);
}

static void add_larger_input(GPtrArray *sentences, const WoRanks *ranks,
                             const WoRankFinding *finding)
{
  const WoRankSummary *own = ranks->ranks.data[finding->rank].summary;
  WoLabel rank = number_of(ranks, finding->rank);
  WoLabel step = wo_format_count(own->step);
  WoLabel bytes = wo_format_bytes(finding->bytes);
  if (finding->usual_input == NULL) {
    wo_sentences_add(sentences,
                     _("In step %s, rank %s needed %s more than the others ever did, mostly for "
                       "activations. Its usual step is like theirs, so that input was probably "
                       "larger."),
                     step.text, rank.text, bytes.text);
    return;
  }
  g_autofree char *input = wo_text_printable(own->input);
  g_autofree char *usual = wo_text_printable(finding->usual_input);
  if (own->step > 0)
    wo_sentences_add(sentences, _("In step %s, rank %s had an input of %s."), step.text, rank.text,
                     input);
  else
    wo_sentences_add(sentences, _("Rank %s had an input of %s."), rank.text, input);
  wo_sentences_add(sentences,
                   _("That is %.1f times as large as the others' %s at their peak, and needed %s "
                     "more."),
                   finding->ratio, usual, bytes.text);
}

static void add_excess(GPtrArray *sentences, WoRankPartKind kind, const WoRankExcess *excess)
{
  const WoRankPart *part = excess->part;
  g_autofree char *name = wo_text_printable(part->name);
  gboolean is_bound = excess->is_rare && excess->usual > 0;
  g_autofree char *amounts = g_strdup_printf(
      is_bound ? _("%s there, and at most %s on the others") : _("%s there, and %s on the others"),
      wo_format_bytes(part->bytes).text,
      excess->usual > 0 ? wo_format_bytes(excess->usual).text : C_("bytes", "nothing"));
  if (kind == WO_PART_HOLDER)
    wo_sentences_add(sentences, _("%s holds %s."), part->name, amounts);
  else if (kind == WO_PART_LINE)
    wo_sentences_add(sentences, _("The tensors from %s take %s."), wo_site_label(part->site),
                     amounts);
  else if (kind == WO_PART_MODULE)
    wo_sentences_add(sentences, _("The module %s has %s."), name, amounts);
  else
    wo_sentences_add(sentences, C_("a role, then its bytes", "%s: %s."),
                     wo_role_label(wo_role_of_name(part->name)), amounts);
}

static void add_difference(GPtrArray *sentences, const WoRanks *ranks, const WoRankFinding *finding)
{
  const WoRankSummary *own = ranks->ranks.data[finding->rank].summary;
  wo_sentences_add(sentences,
                   own->has_died_there
                       ? _("Rank %s needed at least %s more than the others at their peak.")
                       : _("Rank %s has %s more at its peak than the others at theirs."),
                   number_of(ranks, finding->rank).text, wo_format_bytes(finding->bytes).text);
  for (WoRankPartKind kind = 0; kind < WO_N_PART_KINDS; kind++) {
    if (finding->excesses[kind].part != NULL)
      add_excess(sentences, kind, &finding->excesses[kind]);
  }
  if (sentences->len == 1)
    wo_sentences_add(sentences, "%s", _("No single line or role accounts for half of that."));
}

char *wo_rank_finding_describe(const WoRanks *ranks, const WoRankFinding *finding)
{
  g_autoptr(GPtrArray) sentences = wo_sentences_new();
  if (wo_rank_finding_is_taken_gpu(finding))
    add_taken_gpu(sentences, ranks, finding);
  else if (finding->kind == WO_RANK_FINDING_LONE_LEAK)
    add_lone_leak(sentences, ranks, finding);
  else if (finding->kind == WO_RANK_FINDING_LARGER_INPUT)
    add_larger_input(sentences, ranks, finding);
  else
    add_difference(sentences, ranks, finding);
  return wo_sentences_join(sentences);
}

/* Fixes */

static char *describe_balancing(const WoRanks *ranks, const WoRankFinding *finding)
{
  WoLabel rank = number_of(ranks, finding->rank);
  const WoRankPart *part = finding->excesses[WO_PART_ROLE].part;
  WoRole role = part != NULL ? wo_role_of_name(part->name) : WO_ROLE_UNKNOWN;
  if (has_line(finding) && finding->excesses[WO_PART_LINE].is_rare)
    return g_strdup_printf(_("Keep what %s makes on the CPU, delete it sooner, or share that work "
                             "among the ranks."),
                           wo_site_label(finding->site));
  if (role <= WO_ROLE_OPTIMIZER_STATE)
    return g_strdup_printf(_("Give rank %s fewer layers, or shard the model and its optimizer "
                             "evenly. Keep a copy that only this rank has on the CPU."),
                           rank.text);
  if (role == WO_ROLE_ACTIVATION)
    return g_strdup_printf(_("Give rank %s a smaller part of the batch. If it is a stage of a "
                             "pipeline, give it fewer layers, or recompute its activations with "
                             "torch.utils.checkpoint."),
                           rank.text);
  return g_strdup_printf(_("Move some of rank %s's work to the other ranks."), rank.text);
}

static char *describe_release(const WoRankFinding *finding)
{
  if (finding->holder == NULL)
    return g_strdup_printf(_("Find what keeps the tensors from %s on that rank, and store .item() "
                             "or .detach().cpu() there, or clear it."),
                           wo_site_label(finding->site));
  if (finding->kind == WO_RANK_FINDING_LONE_LEAK)
    return g_strdup_printf(_("Store .item() or .detach().cpu() in %s, or clear it."),
                           finding->holder);
  return g_strdup_printf(_("Keep %s on the CPU, or delete it once it has been used."),
                         finding->holder);
}

char *wo_rank_finding_describe_change(const WoRanks *ranks, const WoRankFinding *finding)
{
  switch (finding->fix) {
  case WO_RANK_FIX_LOAD_TO_CPU:
    return g_strdup(_("Pass map_location=\"cpu\" to torch.load(), or device=\"cpu\" to "
                      "safetensors."));
  case WO_RANK_FIX_SET_DEVICE:
    return g_strdup(_("Call torch.cuda.set_device(int(os.environ[\"LOCAL_RANK\"])) in each rank "
                      "before it uses a GPU, and write no GPU's number in the code."));
  case WO_RANK_FIX_RELEASE_HOLDER:
    return describe_release(finding);
  case WO_RANK_FIX_CAP_INPUT_LENGTH:
    return g_strdup(_("Truncate, split or skip such large inputs, or fill each rank's batch up to "
                      "the same number of tokens."));
  default:
    return describe_balancing(ranks, finding);
  }
}

static char *describe_fix(const WoRanks *ranks, const WoRankFinding *finding)
{
  g_autoptr(GPtrArray) sentences = wo_sentences_new();
  WoLabel bytes = wo_format_bytes(finding->bytes);
  g_ptr_array_add(sentences, wo_rank_finding_describe_change(ranks, finding));
  if (wo_rank_finding_is_taken_gpu(finding))
    wo_sentences_add(sentences,
                     _("That frees %s on GPU %d, and the CUDA context that each other rank has "
                       "there."),
                     bytes.text, finding->device);
  else
    wo_sentences_add(sentences,
                     finding->fix == WO_RANK_FIX_BALANCE_RANKS
                         ? _("That saves up to %s on rank %s.")
                         : _("That saves about %s on rank %s."),
                     bytes.text, number_of(ranks, finding->rank).text);
  return wo_sentences_join(sentences);
}

static char *describe_first_fix(const WoRanks *ranks, const WoRankFix *fix, const WoFixes *own)
{
  if (own != NULL && fix->own != NULL && fix->own == own->all.data)
    return wo_fixes_describe_first(own);
  g_autofree char *text =
      fix->own != NULL ? wo_fix_describe(own, fix->own) : describe_fix(ranks, fix->finding);
  return g_strdup_printf(_("Fix: %s"), text);
}

WoRankAnswer *wo_rank_answer_new(const WoRanks *ranks, const WoFixes *own)
{
  WoRankAnswer *self = g_new(WoRankAnswer, 1);
  *self = (WoRankAnswer){wo_sentences_new(), NULL, wo_sentences_new()};
  for (gsize i = 0; i < ranks->findings.len; i++)
    g_ptr_array_add(self->reasons, wo_rank_finding_describe(ranks, &ranks->findings.data[i]));

  g_autoptr(GArray) fixes = wo_rank_fixes_merge(&ranks->findings, own);
  /* With room to spare, what would lower one rank's peak further is beside the point. */
  gboolean has_died = own != NULL && own->findings->oom != NULL;
  for (guint i = 0; i < MIN(fixes->len, MAX_FIXES); i++) {
    const WoRankFix *fix = &g_array_index(fixes, WoRankFix, i);
    if (i == 0)
      self->fix = describe_first_fix(ranks, fix, own);
    else if (fix->finding != NULL)
      g_ptr_array_add(self->other_fixes, describe_fix(ranks, fix->finding));
    else if (has_died || (fix->own->finding != NULL && wo_finding_is_mistake(fix->own->finding)))
      g_ptr_array_add(self->other_fixes, wo_fix_describe(own, fix->own));
  }
  return self;
}

WoRankAnswer *wo_rank_answer_find(const WoRanks *ranks, const WoAnalysis *chosen,
                                  GCancellable *cancellable)
{
  g_autoptr(WoFindings) findings = wo_findings_new(chosen);
  g_autoptr(WoFixes) own = wo_fixes_new(findings, cancellable);
  WoRankAnswer *self = wo_rank_answer_new(ranks, own);
  char *reason = ranks->findings.len == 0 ? wo_fixes_describe_reason(own) : NULL;
  if (reason != NULL)
    g_ptr_array_add(self->reasons, reason);
  return self;
}

void wo_rank_answer_free(WoRankAnswer *self)
{
  g_ptr_array_unref(self->reasons);
  g_free(self->fix);
  g_ptr_array_unref(self->other_fixes);
  g_free(self);
}

/* Notes */

static char *note_finding(const WoRanks *ranks, gsize index)
{
  for (gsize i = 0; i < ranks->findings.len; i++) {
    const WoRankFinding *finding = &ranks->findings.data[i];
    if (wo_rank_finding_is_taken_gpu(finding) && wo_rank_finding_lists(finding, index))
      return g_strdup_printf(_("Has memory on rank %s's GPU"),
                             number_of(ranks, finding->rank).text);
    if (finding->kind == WO_RANK_FINDING_LARGER_INPUT && finding->rank == index)
      return g_strdup(_("Had a larger input"));
    if (finding->kind == WO_RANK_FINDING_UNEVEN && finding->rank == index && has_line(finding))
      return g_strdup_printf(_("Has %s more, mostly from %s"), wo_format_bytes(finding->bytes).text,
                             wo_site_label(finding->site));
  }
  return NULL;
}

char *wo_ranks_describe_note(const WoRanks *ranks, gsize index)
{
  const WoRank *rank = &ranks->ranks.data[index];
  if (rank->error != NULL)
    return g_strdup(rank->error);
  if (rank->died_of_oom)
    return g_strdup(_("Out of memory"));
  char *finding = note_finding(ranks, index);
  if (finding != NULL)
    return finding;
  if (rank->summary->leak.name != NULL)
    return g_strdup_printf(_("Leaks %s a step"),
                           wo_format_bytes(rank->summary->leak_per_step).text);
  if (index == ranks->chosen && ranks->notable == WO_NOTABLE_OUTLIER &&
      wo_ranks_have_odd_one(ranks))
    return g_strdup(_("Stands out"));
  const WoWarning *warning = wo_warnings_find_serious(rank->warnings);
  if (warning != NULL)
    return wo_text_printable(warning->headline);
  return g_strdup(rank->n_ooms > 0 ? _("Recovered from an OOM") : "");
}

static WoLabel format_known(gint64 number)
{
  return number >= 0 ? wo_format_count(number) : (WoLabel){"–"};
}

gint64 wo_rank_get_step_reached(const WoRank *rank)
{
  gboolean has_steps = rank->summary != NULL && rank->summary->last_step > 0;
  return has_steps ? rank->summary->last_step : rank->step;
}

WoRankCells wo_rank_describe_cells(const WoRank *rank)
{
  WoRankCells cells = {format_known(rank->rank), format_known(wo_rank_get_step_reached(rank)),
                       format_known(-1), format_known(-1)};
  if (rank->error == NULL) {
    cells.allocated = wo_format_bytes(rank->figures.peak_allocated);
    cells.reserved = wo_format_bytes(rank->figures.peak_reserved);
  }
  return cells;
}
