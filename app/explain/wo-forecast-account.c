#include "explain/wo-forecast-account.h"

#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"
#include "explain/wo-whatif-sentences.h"

#include <glib/gi18n.h>

const char *wo_analysis_suggest_drop(const WoAnalysis *analysis)
{
  const WoRankedHolder *first = analysis->holders.holders.data;
  if (first == NULL || first->rank > WO_HOLDER_RANK_KEPT || !wo_holder_can_let_go(first->holder))
    return NULL;
  return wo_symbols_text(analysis->device->symbols, first->holder->path);
}

static const char *describe_optimizer(WoOptimizer optimizer)
{
  static const char *const labels[] = {
      [WO_OPTIMIZER_SGD] = N_("SGD without momentum"),
      [WO_OPTIMIZER_ADAFACTOR] = N_("Adafactor"),
      [WO_OPTIMIZER_8BIT] = N_("8-bit Adam"),
      [WO_OPTIMIZER_NO_FOREACH] = N_("the optimizer with foreach=False"),
  };
  return _(labels[optimizer]);
}

static char *join(GPtrArray *parts, const char *separator)
{
  g_ptr_array_add(parts, NULL);
  g_autofree char *text = g_strjoinv(separator, (char **)parts->pdata);
  return wo_text_printable(text);
}

char *wo_job_changes_describe(const WoJobChanges *changes)
{
  g_autoptr(GPtrArray) parts = wo_sentences_new();
  if (changes->batch > 0)
    wo_sentences_add(parts, _("batch %s"), wo_format_count(changes->batch).text);
  if (changes->length > 0)
    wo_sentences_add(parts, _("length %s"), wo_format_count(changes->length).text);
  if (changes->drop != NULL)
    wo_sentences_add(parts, _("letting go of %s"), changes->drop);
  if (changes->checkpoint != NULL)
    wo_sentences_add(parts, _("checkpointing %s"), changes->checkpoint);
  if (changes->optimizer != WO_OPTIMIZER_AS_RECORDED)
    wo_sentences_add(parts, "%s", describe_optimizer(changes->optimizer));
  if (changes->uses_bf16)
    wo_sentences_add(parts, "%s", _("the model in bfloat16"));
  if (changes->uses_autocast)
    wo_sentences_add(parts, "%s", _("autocast"));
  if (changes->uses_sdpa)
    wo_sentences_add(parts, "%s", _("SDPA attention"));
  if (changes->n_loss_chunks > 0)
    wo_sentences_add(parts, _("the loss in %s chunks"),
                     wo_format_count(changes->n_loss_chunks).text);
  if (changes->has_no_grad)
    wo_sentences_add(parts, "torch.no_grad()");
  if (changes->n_shards > 0)
    wo_sentences_add(parts, _("FSDP over %s GPUs"), wo_format_count(changes->n_shards).text);
  if (changes->conf != NULL)
    g_ptr_array_add(parts, wo_alloc_conf_describe(changes->conf));
  return parts->len > 0 ? join(parts, ", ") : g_strdup(_("as recorded"));
}

static void add_quoted(GPtrArray *parts, const char *option, const char *value)
{
  g_autofree char *quoted = value != NULL ? g_shell_quote(value) : NULL;
  if (quoted != NULL)
    wo_sentences_add(parts, "%s %s", option, quoted);
}

static void add_number(GPtrArray *parts, const char *option, gint64 value)
{
  if (value > 0)
    wo_sentences_add(parts, "%s %" G_GINT64_FORMAT, option, value);
}

char *wo_job_changes_to_options(const WoJobChanges *changes)
{
  g_autoptr(GPtrArray) parts = wo_sentences_new();
  g_autofree char *conf = changes->conf != NULL ? wo_alloc_conf_to_text(changes->conf) : NULL;
  add_number(parts, "--batch", changes->batch);
  add_number(parts, "--length", changes->length);
  add_quoted(parts, "--drop", changes->drop);
  add_quoted(parts, "--checkpoint", changes->checkpoint);
  if (changes->optimizer != WO_OPTIMIZER_AS_RECORDED)
    wo_sentences_add(parts, "--optimizer %s", wo_optimizer_name(changes->optimizer));
  if (changes->uses_bf16)
    wo_sentences_add(parts, "--precision bf16");
  else if (changes->uses_autocast)
    wo_sentences_add(parts, "--precision autocast");
  if (changes->uses_sdpa)
    wo_sentences_add(parts, "--attention sdpa");
  add_number(parts, "--loss-chunks", changes->n_loss_chunks);
  if (changes->has_no_grad)
    wo_sentences_add(parts, "--no-grad");
  add_number(parts, "--shard", changes->n_shards);
  add_quoted(parts, "--conf", conf);
  return join(parts, " ");
}

const char *wo_change_describe_obstacle(const WoForecaster *forecaster, WoChangeKind kind)
{
  static const char *const obstacles[WO_N_CHANGES] = {
      [WO_CHANGE_BATCH] = N_("--batch needs the inputs of a model's call, and the recording has "
                             "none. “whyoom fit” works without them."),
      [WO_CHANGE_LENGTH] = N_("--length needs a model that takes tokens or a sequence of vectors. "
                              "“whyoom fit” works for any other size."),
      [WO_CHANGE_DROP] =
          N_("--drop names no holder of this recording; “whyoom holders” lists them."),
      [WO_CHANGE_OPTIMIZER] = N_("--optimizer changes nothing, since the trace has no optimizer's "
                                 "step."),
      [WO_CHANGE_BF16] = N_("--precision changes nothing, since the weights are not in float32."),
      [WO_CHANGE_AUTOCAST] =
          N_("--precision changes nothing, since the passes are not in float32."),
      [WO_CHANGE_SDPA] =
          N_("--attention changes nothing, since the job makes no attention scores."),
      [WO_CHANGE_LOSS_CHUNKS] = N_("--loss-chunks changes nothing, since the job has no loss over "
                                   "a vocabulary."),
      [WO_CHANGE_NO_GRAD] = N_("--no-grad changes nothing, since the job builds no graph."),
      [WO_CHANGE_CHECKPOINT] = N_("--checkpoint names no module that saves tensors for a backward "
                                  "pass; “whyoom top --by module” lists the modules."),
      [WO_CHANGE_SHARD] = N_("--shard needs a model of numbered layers that is not sharded yet."),
  };
  if (forecaster->whatif->device->has_facts || kind == WO_CHANGE_OPTIMIZER ||
      kind == WO_CHANGE_NO_GRAD)
    return _(obstacles[kind]);
  return _("This change needs the shapes, modules and holders that only a recording has. Make one "
           "with “whyoom run”.");
}

/* Cells */

static char *format_figure(const WoForecaster *forecaster, gint64 low, gint64 high)
{
  g_autofree char *range = wo_format_byte_range(low, high);
  return g_strconcat(forecaster->completion == WO_STEP_INCOMPLETE ? "≥ " : "", range, NULL);
}

char *wo_forecast_format_allocated(const WoForecaster *forecaster, const WoForecast *forecast)
{
  return format_figure(forecaster, forecast->low_allocated, forecast->peak_allocated);
}

char *wo_forecast_format_reserved(const WoForecaster *forecaster, const WoForecast *forecast)
{
  return format_figure(forecaster, forecast->low_reserved, forecast->peak_reserved);
}

static gboolean has_capacity(const WoForecaster *forecaster)
{
  return forecaster->whatif->capacity.source != WO_CAPACITY_UNLIMITED;
}

const char *wo_forecast_fit_label(const WoForecaster *forecaster, const WoForecast *forecast)
{
  if (!has_capacity(forecaster))
    return "–";
  if (forecast->fit == WO_FIT_FOR_NOW)
    return _("Leaks on");
  if (forecast->fit == WO_FIT_UNKNOWN)
    return _("May not fit");
  return forecast->fit == WO_FIT_YES ? _("Fits") : _("Out of memory");
}

const char *wo_forecast_basis_label(const WoForecast *forecast)
{
  return forecast->is_estimate ? _("estimated") : _("replayed");
}

/* Sentences */

static char *describe_need(const WoForecaster *forecaster, const WoForecast *forecast, gint64 need)
{
  gint64 least =
      forecast->low_allocated < forecast->peak_allocated ? forecast->low_allocated : need;
  if (forecaster->completion == WO_STEP_INCOMPLETE)
    return g_strdup_printf(_("A whole step needs at least %s"), wo_format_bytes(least).text);
  g_autofree char *amount = wo_format_byte_range(least, need);
  return g_strdup_printf(_("A whole step needs about %s"), amount);
}

char *wo_forecast_conclude(const WoForecaster *forecaster, const WoForecast *forecast, gint64 need)
{
  static const char *const formats[] = {
      [WO_FIT_YES] = N_("%s, and fits in the %s available"),
      [WO_FIT_NO] = N_("%s, and does not fit in the %s available"),
      [WO_FIT_FOR_NOW] = N_("%s, and fits in the %s available only until the leak has grown"),
      [WO_FIT_UNKNOWN] = N_("%s, and may not fit in the %s available"),
  };
  g_autofree char *words = describe_need(forecaster, forecast, need);
  if (!has_capacity(forecaster))
    return g_steal_pointer(&words);
  /* A smaller device has its cache released earlier, and may succeed where this one fails. */
  gboolean is_fragmented =
      forecast->fit == WO_FIT_NO && need > 0 && need <= forecaster->whatif->capacity.bytes;
  GString *text = g_string_new(
      is_fragmented ? _("%s, and does not fit in the %s available because the cache is fragmented")
                    : _(formats[forecast->fit]));
  g_string_replace(text, "%s", words, 1);
  g_string_replace(text, "%s", wo_format_bytes(forecaster->whatif->capacity.bytes).text, 1);
  return g_string_free(text, FALSE);
}

char *wo_forecast_describe_largest_batch(const WoForecaster *forecaster, gint64 batch)
{
  WoLabel recorded = wo_format_count(wo_scaling_get_recorded(&forecaster->scaling).batch);
  if (batch < 0)
    return NULL;
  if (batch == 0)
    return g_strdup(_("Not even a batch of 1 fits."));
  return g_strdup_printf(_("The largest batch that fits is %s; the job ran with %s."),
                         wo_format_count(batch).text, recorded.text);
}

static void add_completion_caveat(const WoForecaster *forecaster, GPtrArray *caveats)
{
  static const char *const sentences[] = {
      [WO_STEP_FROM_EARLIER] = N_("The step that failed was completed as the one before it went."),
      [WO_STEP_FROM_MODEL] = N_("The job never finished a step, so the rest was built from the "
                                "model's layers, parameters and optimizer."),
      [WO_STEP_INCOMPLETE] = N_("The file does not show all that the failed step had still to do, "
                                "so the job needs more than this. Record a run with a smaller "
                                "batch, or use “whyoom fit”."),
  };
  if (forecaster->completion != WO_STEP_RECORDED)
    wo_sentences_add(caveats, "%s", _(sentences[forecaster->completion]));
}

static void add_input_caveat(const WoForecaster *forecaster, GPtrArray *caveats)
{
  const WoScaling *scaling = &forecaster->scaling;
  const WoInput *tensor = scaling->calls.data[scaling->main_call].tensor;
  WoInputSize size = wo_scaling_get_recorded(scaling);
  g_autofree char *input =
      wo_describe_inputs(forecaster->whatif->device->symbols, (WoCallInputs){tensor, 1});
  if (size.length > 0)
    wo_sentences_add(caveats,
                     _("The recorded batch is %s and the length %s, by the model's input %s."),
                     wo_format_count(size.batch).text, wo_format_count(size.length).text, input);
  else
    wo_sentences_add(caveats, _("The recorded batch is %s, by the model's input %s."),
                     wo_format_count(size.batch).text, input);
}

GPtrArray *wo_forecast_list_caveats(const WoForecaster *forecaster, const WoJobChanges *changes,
                                    const WoForecast *forecast)
{
  GPtrArray *caveats = wo_sentences_new();
  if (wo_forecaster_keeps_leaking(forecaster, changes))
    wo_sentences_add(caveats, "%s",
                     _("A leak filled the device, so any remedy that leaves it only puts the "
                       "failure off. “whyoom explain” says where it is."));
  add_completion_caveat(forecaster, caveats);
  if (forecaster->scaling.calls.len > 0)
    add_input_caveat(forecaster, caveats);
  if (forecast->low_allocated < forecast->peak_allocated)
    wo_sentences_add(caveats, "%s",
                     _("The recorded length equals the size of an attention head, so some tensors "
                       "may grow with the length or with its square. For one figure, record "
                       "another length and pass that file with --also."));
  if (changes->uses_bf16)
    wo_sentences_add(
        caveats, "%s",
        _("bfloat16 is for the weights too, as from model.to(torch.bfloat16). Autocast "
          "alone saves less."));
  if (!forecaster->whatif->device->has_facts)
    wo_sentences_add(caveats, "%s",
                     _("A recording with “whyoom run” would add the largest batch, and what "
                       "checkpointing, bfloat16 and other remedies save."));
  else if (forecaster->trace.start > 0)
    wo_sentences_add(caveats, _("Only the steps from event %s on were replayed."),
                     wo_format_count(forecaster->trace.start).text);
  wo_sentences_add(caveats, "%s",
                   _("Only the recorded steps are covered. A leak, a longer sample or a kernel's "
                     "workspace at another size can take more."));
  return caveats;
}
