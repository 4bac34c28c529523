#include "explain/wo-fix-account.h"

#include "diagnose/wo-mistakes.h"
#include "explain/wo-holder-account.h"
#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"
#include "model/wo-snapshot.h"

#include <glib/gi18n.h>
#include <string.h>

#define MAX_FIXES 3

/* Findings */

/* Each takes the bytes. */
static const char *const finding_formats[WO_N_FINDINGS] = {
    [WO_FINDING_RETRY_IN_EXCEPT] =
        N_("The attempt that failed before still holds %s, as it does inside an except block"),
    [WO_FINDING_GARBAGE] = N_("Garbage in cycles holds %s"),
    [WO_FINDING_EARLIER_MODELS] = N_("Earlier models and their optimizers still hold %s"),
    [WO_FINDING_STORED_EXCEPTIONS] = N_("Stored exceptions hold %s"),
    [WO_FINDING_VIEWS] = N_("Small views keep %s"),
    [WO_FINDING_KEPT_GRAPH] = N_("An autograd graph that is kept holds %s"),
    [WO_FINDING_LOADED_CHECKPOINT] = N_("A loaded checkpoint is still on the GPU and holds %s"),
    [WO_FINDING_GATHERED_EVALUATION] = N_("An evaluation has gathered %s of outputs on the GPU"),
    [WO_FINDING_KEPT_TENSORS] = N_("Tensors that are kept hold %s"),
    [WO_FINDING_NEEDLESS_GRAPH] =
        N_("A model that is not being trained saves %s for a backward pass"),
    [WO_FINDING_OUTSIDE_GROWS] = N_("Memory outside PyTorch's allocator has grown steadily by %s"),
    [WO_FINDING_OUTSIDE_HOLDS] = N_("%s of the device is held outside PyTorch's allocator"),
    [WO_FINDING_IDLE_CACHE] = N_("PyTorch's cache holds %s idle, which libraries cannot use"),
    [WO_FINDING_GRAPH_POOLS] = N_("The private pools of CUDA graphs or MemPools hold %s idle"),
    [WO_FINDING_STRANDED_ON_STREAMS] = N_("%s is free, but only for the streams that used it"),
    [WO_FINDING_PENDING_FREES] =
        N_("%s is freed but waits for other streams, because of record_stream()"),
    [WO_FINDING_FRAGMENTATION] = N_("%s is free, but in pieces that are too small"),
    [WO_FINDING_UNEVEN_DEVICES] = N_("This GPU peaks %s higher than any other of the job"),
    [WO_FINDING_ATTENTION_SCORES] = N_("Attention scores take %s"),
    [WO_FINDING_OPTIMIZER_TEMPORARIES] = N_("The optimizer's temporaries take %s"),
    [WO_FINDING_LOGITS] = N_("The logits and the loss take %s"),
    [WO_FINDING_KV_CACHE] = N_("The KV cache takes %s"),
    [WO_FINDING_ACTIVATIONS] = N_("Activations take %s"),
    [WO_FINDING_OPTIMIZER_STATE] = N_("The optimizer's state takes %s"),
    [WO_FINDING_WEIGHTS] = N_("The weights and any gradients take %s"),
    [WO_FINDING_LARGE_REQUEST] = N_("The one tensor that did not fit would take %s"),
    [WO_FINDING_LARGE_VARIABLE] = N_("Tensors that the job may need hold %s"),
    [WO_FINDING_PREVIOUS_MODEL] = N_("Models and optimizers from earlier cells still hold %s"),
};

static char *describe_larger_input(const WoFindings *findings, const WoFinding *finding)
{
  return g_strdup_printf(
      ngettext("This step's tensors are about %.1f times as large as in the %s step that fitted.",
               "This step's tensors are about %.1f times as large as in the %s steps that fitted.",
               (gulong)findings->n_fitting_steps),
      finding->ratio, wo_format_count(findings->n_fitting_steps).text);
}

static char *describe_outside(const WoFinding *finding)
{
  WoLabel bytes = wo_format_bytes(finding->bytes);
  gboolean grows = finding->kind == WO_FINDING_OUTSIDE_GROWS;
  if (finding->owner == WO_OWNER_HOST)
    return g_strdup_printf(_("This GPU shares the host's memory, and %s of that was in other use. "
                             "The page cache counts too."),
                           bytes.text);
  if (finding->owner == WO_OWNER_OTHER_PROCESS)
    return g_strdup_printf(grows ? _("Other processes on this GPU have grown steadily by %s.")
                                 : _("Other processes hold %s of this GPU."),
                           bytes.text);
  return g_strdup_printf(
      grows ? _("This process has grown steadily by %s outside PyTorch's allocator.")
            : _("This process holds %s of the GPU outside PyTorch's allocator."),
      bytes.text);
}

char *wo_finding_describe(const WoFindings *findings, const WoFinding *finding)
{
  if (finding->owner != WO_OWNER_UNKNOWN)
    return describe_outside(finding);
  if (finding->kind == WO_FINDING_LARGER_INPUT)
    return describe_larger_input(findings, finding);
  GString *text = g_string_new(_(finding_formats[finding->kind]));
  g_string_replace(text, "%s", wo_format_bytes(finding->bytes).text, 1);
  if (wo_finding_is_about_size(finding))
    g_string_append_printf(text, _(", %s of the memory"),
                           wo_format_share(finding->bytes, findings->total).text);
  if (finding->holder != NULL && finding->kind != WO_FINDING_RETRY_IN_EXCEPT &&
      finding->kind != WO_FINDING_GARBAGE) {
    g_autofree char *name =
        wo_holder_describe(finding->holder, findings->analysis->device->symbols);
    g_string_append_printf(text, _(" in %s"), name);
  }
  if (finding->bytes_per_step > 0)
    g_string_append_printf(text, _(", growing by %s a step"),
                           wo_format_bytes(finding->bytes_per_step).text);
  gboolean has_line = finding->site != NULL && finding->site->file != NULL &&
                      finding->kind < WO_FINDING_ACTIVATIONS;
  if (finding->kind == WO_FINDING_LARGE_REQUEST && finding->site != NULL &&
      finding->site->file != NULL)
    g_string_append_printf(text, _("; it is from %s"), wo_site_label(finding->site));
  else if (has_line)
    g_string_append_printf(text,
                           finding->kind == WO_FINDING_UNEVEN_DEVICES
                               ? _("; most of the difference is from %s")
                               : _("; the largest tensor is from %s"),
                           wo_site_label(finding->site));
  return g_string_free(g_string_append_c(text, '.'), FALSE);
}

/* Counted from 1; 0 where it is not known, or the job was in a second loop, such as a validation.
 */
static gint64 find_step_number(const WoFindings *findings, WoPhase phase)
{
  const WoSteps *steps = &findings->analysis->facts.steps;
  const WoDevice *device = findings->analysis->device;
  guint32 step = wo_steps_at(steps, findings->moment);
  if (step != WO_NONE && step >= steps->second_loop)
    return 0;
  /* A notebook's earlier cells may have trained anything, and this one nothing. */
  WoMoment cell_start = wo_device_find_cell_start(device, findings->moment);
  for (gsize i = device->step_marks.len; i-- > 1;) {
    const WoStepMark *mark = &device->step_marks.data[i];
    if (mark->moment < findings->moment)
      return cell_start == 0 || mark->moment > cell_start ? (gint64)mark->n_ended + 1 : 0;
  }
  if (wo_snapshot_is_of_notebook(device->snapshot))
    return 0;
  if (device->snapshot->recording.optimizer != 0 && !device->starts_mid_run)
    return 1;
  if (step != WO_NONE)
    return wo_steps_get_number(steps, step);
  gboolean trains = phase >= WO_PHASE_FORWARD && phase <= WO_PHASE_OPTIMIZER;
  return trains && steps->starts.len == 0 && !device->starts_mid_run && steps->first_number == 0;
}

char *wo_findings_describe_when(const WoFindings *findings)
{
  static const char *const phases[WO_N_PHASES] = {
      [WO_PHASE_LOAD] = N_("while loading"),
      [WO_PHASE_FORWARD] = N_("in the forward pass"),
      [WO_PHASE_BACKWARD] = N_("in the backward pass"),
      [WO_PHASE_OPTIMIZER] = N_("in the optimizer"),
      [WO_PHASE_EVALUATION] = N_("in a pass without gradients"),
      [WO_PHASE_PREFILL] = N_("while reading the prompt"),
      [WO_PHASE_DECODE] = N_("while generating"),
  };
  WoPhase phase = wo_facts_of_event(&findings->analysis->facts, findings->oom->event).phase;
  gint64 step = phase < WO_PHASE_EVALUATION || phase == WO_PHASE_UNKNOWN
                    ? find_step_number(findings, phase)
                    : 0;
  WoLabel number = wo_format_count(step);
  if (step > 0 && phases[phase] != NULL)
    return g_strdup_printf(_("in step %s, %s"), number.text, _(phases[phase]));
  if (step > 0)
    return g_strdup_printf(_("in step %s"), number.text);
  return phases[phase] != NULL ? g_strdup(_(phases[phase])) : NULL;
}

/* The cause's own headline would blame the working set, or the cache for what a mistake did. */
gboolean wo_findings_replace_headline(const WoFindings *findings)
{
  if (findings->oom == NULL || findings->all.len == 0)
    return FALSE;
  WoCauseKind cause = findings->analysis->causes[findings->analysis->main_oom].kind;
  return cause == WO_CAUSE_WORKING_SET || findings->all.data[0].kind == WO_FINDING_NEEDLESS_GRAPH ||
         (cause == WO_CAUSE_FRAGMENTATION &&
          findings->all.data[0].kind <= WO_FINDING_PENDING_FREES);
}

static void add_when(const WoFindings *findings, GPtrArray *sentences)
{
  g_autofree char *when = wo_findings_describe_when(findings);
  if (when != NULL && !wo_findings_replace_headline(findings))
    wo_sentences_add(sentences, _("It ran out %s."), when);
}

char *wo_fixes_describe_reason(const WoFixes *fixes)
{
  const WoFindings *findings = fixes->findings;
  const WoFix *first = fixes->all.data;
  const WoFinding *finding = findings->all.data;
  if (first != NULL && first->finding != NULL && findings->oom != NULL)
    finding = first->finding;
  if (finding == NULL)
    return NULL;
  g_autoptr(GPtrArray) sentences = wo_sentences_new();
  if (findings->oom != NULL)
    add_when(findings, sentences);
  gboolean is_fragmented = findings->all.data[0].kind == WO_FINDING_FRAGMENTATION;
  if (is_fragmented && first != NULL && first->id > WO_FIX_ALLOCATOR_SETTING)
    wo_sentences_add(sentences, "%s", _("No allocator setting is enough for the whole step."));
  g_ptr_array_add(sentences, wo_finding_describe(findings, finding));
  return wo_sentences_join(sentences);
}

/* Fixes */

/* The first row for a fix whose file is on some stack applies. tests/torch/test_cases.py checks
 * each argument against the installed library. */
static const struct {
  WoFixId id;
  const char *file;
  const char *code;
  const char *place;
  const char *package; /* that it needs, or NULL */
} framework_words[] = {
    {WO_FIX_OFFLOAD_EVALUATION, "/transformers/trainer.py", "eval_accumulation_steps=1",
     "TrainingArguments"},
    {WO_FIX_EFFICIENT_ATTENTION, "/transformers/models/", "attn_implementation=\"sdpa\"",
     "from_pretrained()"},
    {WO_FIX_OPTIMIZER_FOREACH_OFF, "/transformers/trainer.py", "optim=\"adamw_torch_fused\"",
     "TrainingArguments"},
    {WO_FIX_CHUNK_LOSS, "/transformers/trainer.py", "use_liger_kernel=True", "TrainingArguments",
     "liger-kernel"},
    {WO_FIX_LIMIT_KV_CACHE, "/transformers/generation/", "cache_implementation=\"offloaded\"",
     "generate()"},
    {WO_FIX_CHECKPOINTING, "/transformers/trainer.py", "gradient_checkpointing=True",
     "TrainingArguments"},
    {WO_FIX_SMALLER_BATCH, "/transformers/trainer.py", "per_device_train_batch_size",
     "TrainingArguments"},
    {WO_FIX_MIXED_PRECISION, "/transformers/trainer.py", "bf16=True", "TrainingArguments"},
    {WO_FIX_MIXED_PRECISION, "/lightning/pytorch/", "precision=\"bf16-mixed\"", "Trainer"},
    {WO_FIX_SMALLER_OPTIMIZER, "/transformers/trainer.py", "optim=\"adafactor\"",
     "TrainingArguments"},
    {WO_FIX_SMALLER_WEIGHTS, "/lightning/pytorch/", "precision=\"bf16-true\"", "Trainer"},
    {WO_FIX_SMALLER_WEIGHTS, "/transformers/models/", "dtype=torch.bfloat16", "from_pretrained()"},
};

static gboolean has_file(const WoSymbols *symbols, const char *part)
{
  for (WoFrameId i = 0; i < symbols->frames.entries.len; i++) {
    if (strstr(wo_symbols_text(symbols, wo_symbols_frame(symbols, i)->filename), part) != NULL)
      return TRUE;
  }
  return FALSE;
}

static void add_framework_words(const WoSymbols *symbols, WoFixId id, GPtrArray *sentences)
{
  for (gsize i = 0; i < G_N_ELEMENTS(framework_words); i++) {
    if (framework_words[i].id == id && has_file(symbols, framework_words[i].file)) {
      wo_sentences_add(sentences,
                       id == WO_FIX_LIMIT_KV_CACHE ? _("Or in %s, set %s.") : _("In %s, set %s."),
                       framework_words[i].place, framework_words[i].code);
      if (framework_words[i].package != NULL)
        wo_sentences_add(sentences, _("That needs the package %s."), framework_words[i].package);
      return;
    }
  }
}

static const char *const plain_changes[WO_N_FIXES] = {
    [WO_FIX_RELEASE_HOLDER] =
        N_("Find what keeps these tensors, and store .item() or .detach().cpu() there, or clear "
           "it."),
    [WO_FIX_COLLECT_GARBAGE] = N_("Delete each model and its optimizer when it is done with, and "
                                  "call gc.collect() before making the next."),
    [WO_FIX_CLONE_VIEW] = N_("Keep a .clone() of the slice."),
    [WO_FIX_RETRY_OUTSIDE_EXCEPT] = N_("Leave the except block before you try again."),
    [WO_FIX_LOAD_TO_CPU] = N_("Load the checkpoint with map_location=\"cpu\", or delete it after "
                              "load_state_dict()."),
    [WO_FIX_NO_GRAD] = N_("Unless a backward pass follows, call the model under torch.no_grad()."),
    [WO_FIX_OFFLOAD_EVALUATION] = N_("Move each batch's outputs to the CPU."),
    [WO_FIX_FREE_DEVICE] = N_("Look in nvidia-smi for other processes on this GPU. If there are "
                              "none, a library in the job takes it, as NCCL does for each "
                              "process group."),
    [WO_FIX_EMPTY_CACHE_FIRST] =
        N_("Call torch.cuda.empty_cache() just before the line that failed."),
    [WO_FIX_SHARE_GRAPH_POOL] =
        N_("Let the graphs share one pool, with torch.cuda.graph(g, pool=…), or delete the graphs "
           "and pools that you no longer need."),
    [WO_FIX_REUSE_STREAM] = N_("Make one torch.cuda.Stream and use it for every call."),
    [WO_FIX_SYNCHRONIZE_SOONER] =
        N_("Synchronize the streams sooner, so that the CPU runs less far ahead."),
    [WO_FIX_CAP_INPUT_LENGTH] = N_("Truncate, split or skip such large inputs."),
    [WO_FIX_BALANCE_DEVICES] = N_("Move some of its layers or work to the other GPUs."),
    [WO_FIX_EFFICIENT_ATTENTION] =
        N_("Use scaled_dot_product_attention(), which never makes the scores."),
    [WO_FIX_OPTIMIZER_FOREACH_OFF] = N_("Pass the optimizer foreach=False or fused=True."),
    [WO_FIX_CHUNK_LOSS] = N_("Compute the logits and the loss for an eighth of the tokens at a "
                             "time, each under torch.utils.checkpoint."),
    [WO_FIX_LIMIT_KV_CACHE] =
        N_("Generate fewer sequences or tokens at once, or offload the KV cache."),
    [WO_FIX_CHECKPOINTING] =
        N_("Recompute the layers' activations with torch.utils.checkpoint, if the job trains and "
           "does not yet. If it does not train, use torch.no_grad()."),
    [WO_FIX_SMALLER_BATCH] = N_("Use a smaller batch."),
    [WO_FIX_MIXED_PRECISION] =
        N_("Run the forward pass under torch.autocast(\"cuda\", torch.bfloat16)."),
    [WO_FIX_SMALLER_OPTIMIZER] = N_("Use an optimizer with less state, such as Adafactor."),
    [WO_FIX_SMALLER_WEIGHTS] = N_("Keep the weights in bfloat16, or quantize or shard them."),
};

static char *describe_variable(const WoHolder *holder, const WoSymbols *symbols)
{
  g_autofree char *name = wo_holder_describe(holder, symbols);
  g_autofree char *advice = g_strdup_printf(
      _("If the job no longer needs %s by then, delete it or keep it on the CPU."), name);
  g_autofree char *on_sharers = wo_holder_advice_on_sharers(holder, symbols);
  return g_strjoin(" ", advice, on_sharers, NULL);
}

/* Adds the variable that each line's path begins with. Those with parentheses are not the user's.
 */
static void add_variables(GPtrArray *names, const char *paths)
{
  g_auto(GStrv) lines = g_strsplit(paths, "\n", -1);
  for (char **line = lines; *line != NULL; line++) {
    g_autofree char *name = wo_text_printable(*line);
    name[wo_holder_variable_length(name)] = '\0';
    if (strchr(*line, '(') == NULL &&
        !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
      g_ptr_array_add(names, g_steal_pointer(&name));
  }
}

/* An optimizer, or a loss through its graph, keeps a model's weights too. */
static char *describe_previous_models(const WoFindings *findings)
{
  const WoHolderRanking *ranking = &findings->analysis->holders;
  const WoSymbols *symbols = findings->analysis->device->symbols;
  g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, TRUE);
  for (gsize i = 0; i < ranking->holders.len; i++) {
    const WoHolder *holder = ranking->holders.data[i].holder;
    if (wo_findings_is_previous_model(findings, holder)) {
      add_variables(names, wo_symbols_text(symbols, holder->path));
      add_variables(names, wo_symbols_text(symbols, holder->shared_with));
    }
  }
  g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
  return g_strdup_printf(_("If you are done with them, run “del %s” and “%%whyoom free” first."),
                         list);
}

static char *advise_on_outside(const WoFinding *finding)
{
  if (finding->owner == WO_OWNER_HOST)
    return g_strdup(_("Run “free -h” to see what uses it. Close other programs, or drop the page "
                      "cache, before the job starts."));
  if (finding->neighbour != NULL) {
    g_autofree char *pid = g_strdup_printf("%" G_GINT64_FORMAT, finding->neighbour->pid);
    return g_strdup_printf(_("Stop process %s, which held %s, or choose another GPU with "
                             "CUDA_VISIBLE_DEVICES."),
                           pid, wo_format_bytes(finding->neighbour->bytes).text);
  }
  if (finding->kind == WO_FINDING_OUTSIDE_GROWS)
    return g_strdup(_("Look for what the job makes again and again with another library, such as "
                      "process groups, CUDA graphs or CuPy arrays, and make it once or free it."));
  return g_strdup(_("Limit the library in the job that takes it. JAX and TensorFlow take most of a "
                    "GPU unless XLA_PYTHON_CLIENT_PREALLOCATE=false or "
                    "TF_FORCE_GPU_ALLOW_GROWTH=true is set, and NCCL takes some for each process "
                    "group."));
}

/* The quotes that a shell needs would become part of the value. */
static char *describe_kernels_setting(const char *line)
{
  g_autoptr(GString) unquoted = g_string_new(line);
  g_string_replace(unquoted, "'", "", 0);
  return g_strdup_printf(_("Restart the kernel, and run “%%env %s” before importing torch."),
                         unquoted->str);
}

/* NULL where the plain words say it all. */
static char *describe_particulars(const WoFixes *fixes, const WoFix *fix, WoFixId id)
{
  const WoSymbols *symbols = fixes->findings->analysis->device->symbols;
  const WoJobChanges *changes = &fix->changes;
  const WoHolder *holder = fix->finding != NULL ? fix->finding->holder : NULL;
  if (fix->finding != NULL && fix->finding->owner != WO_OWNER_UNKNOWN)
    return advise_on_outside(fix->finding);
  if (fix->finding != NULL && fix->finding->kind == WO_FINDING_LARGE_REQUEST &&
      id == WO_FIX_SMALLER_BATCH)
    return g_strdup(_("Check the shapes on that line for an unintended broadcast. If the size is "
                      "meant, do the work in smaller batches."));
  if (fix->finding != NULL && fix->finding->kind == WO_FINDING_PREVIOUS_MODEL)
    return describe_previous_models(fixes->findings);
  if (holder != NULL && wo_holder_is_ipythons(holder, symbols))
    return wo_holder_advice(holder, symbols);
  if (holder != NULL && fix->finding->kind == WO_FINDING_LARGE_VARIABLE)
    return describe_variable(holder, symbols);
  if (id == WO_FIX_RELEASE_HOLDER && fix->finding != NULL && fix->finding->is_of_weights)
    return g_strdup(_("These are the weights of models or adapters that were made earlier. Let go "
                      "of each once it is done with, or move it to the CPU."));
  if (holder != NULL && holder->kind == WO_HOLDER_GARBAGE &&
      wo_findings_is_from_earlier_cell(fixes->findings, holder))
    return g_strdup(
        _("Run “%whyoom free” to collect what earlier cells and their errors have left."));
  if (holder != NULL && id <= WO_FIX_RETRY_OUTSIDE_EXCEPT)
    return wo_holder_advice(holder, symbols);
  if (id == WO_FIX_EMPTY_CACHE_FIRST && fixes->findings->oom == NULL)
    return g_strdup(_("If a library or another process needs the GPU, call "
                      "torch.cuda.empty_cache() first."));
  if (holder == NULL && fix->finding != NULL && fix->finding->kind == WO_FINDING_GARBAGE)
    return g_strdup(_("These tensors seem to wait for Python's collector. Break the cycle of "
                      "references that they are in, or call gc.collect() in each step."));
  if (id == WO_FIX_ALLOCATOR_SETTING) {
    g_autofree char *line = wo_alloc_conf_to_line(changes->conf);
    if (wo_alloc_conf_equal(changes->conf, &(WoAllocConf){0}) && changes->conf->other_pairs == NULL)
      return g_strdup_printf(_("Run without %s and %s."), WO_ALLOC_CONF_VARIABLE,
                             "PYTORCH_ALLOC_CONF");
    if (wo_snapshot_is_of_notebook(fixes->findings->analysis->device->snapshot))
      return describe_kernels_setting(line);
    return g_strdup_printf(_("Set %s."), line);
  }
  if (id == WO_FIX_CHECKPOINTING && changes->checkpoint != NULL) {
    g_autofree char *layers = wo_text_printable(changes->checkpoint);
    return g_strdup_printf(_("Recompute the activations of %s with torch.utils.checkpoint."),
                           layers);
  }
  if (id == WO_FIX_CAP_INPUT_LENGTH && changes->length > 0)
    return g_strdup_printf(
        _("Truncate the inputs to the length of %s that fitted; this one had %s."),
        wo_format_count(changes->length).text, wo_format_count(fixes->recorded_length).text);
  gboolean is_about_batch =
      id == WO_FIX_SMALLER_BATCH || id == WO_FIX_LIMIT_KV_CACHE || id == WO_FIX_CAP_INPUT_LENGTH;
  if (is_about_batch && changes->batch > 0)
    return g_strdup_printf(_("Use a batch of %s in place of %s."),
                           wo_format_count(changes->batch).text,
                           wo_format_count(fixes->recorded_batch).text);
  if (id == WO_FIX_SMALLER_WEIGHTS && changes->uses_bf16)
    return g_strdup(_("Keep the weights in bfloat16."));
  return NULL;
}

/* Whoever lowers the batch is likely to make up for it in this way. */
static void add_accumulation(const WoFixes *fixes, const WoFix *fix, GPtrArray *sentences)
{
  gint64 batch = fixes->accumulating_batch;
  if (batch < 0 || batch >= fix->changes.batch || fix->together_with != 0)
    return;
  if (batch == 0)
    wo_sentences_add(
        sentences, "%s",
        _("There is hardly room for gradient accumulation, which keeps the gradients."));
  else
    wo_sentences_add(sentences, _("With gradient accumulation, which keeps the gradients, use %s."),
                     wo_format_count(batch).text);
}

static void add_change(const WoFixes *fixes, const WoFix *fix, WoFixId id, GPtrArray *sentences)
{
  char *particulars = describe_particulars(fixes, fix, id);
  g_ptr_array_add(sentences, particulars != NULL ? particulars : g_strdup(_(plain_changes[id])));
  const WoDevice *device = fixes->findings->analysis->device;
  if (id == WO_FIX_RELEASE_HOLDER && !device->has_facts)
    wo_sentences_add(sentences, "%s", _("A recording with “whyoom run” names the holder."));
  if (id == WO_FIX_SMALLER_BATCH)
    add_accumulation(fixes, fix, sentences);
  if (fix->finding == NULL || fix->finding->kind != WO_FINDING_LARGE_REQUEST)
    add_framework_words(device->symbols, id, sentences);
}

char *wo_fix_describe_change(const WoFixes *fixes, const WoFix *fix)
{
  g_autoptr(GPtrArray) sentences = wo_sentences_new();
  if (fix->together_with != 0)
    wo_sentences_add(sentences, "%s", _("No change is enough alone, so make all of these."));
  add_change(fixes, fix, fix->id, sentences);
  for (WoFixId id = 0; id < WO_N_FIXES; id++) {
    if (fix->together_with & (1U << id))
      add_change(fixes, fix, id, sentences);
  }
  return wo_sentences_join(sentences);
}

static void add_effect(const WoFixes *fixes, const WoFix *fix, GPtrArray *sentences)
{
  WoLabel saving = wo_format_bytes(MAX(fix->saving, 0));
  WoLabel peak = wo_format_bytes(MAX(fix->peak, 0));
  WoLabel capacity = wo_format_bytes(fixes->capacity);
  gboolean ran_out = fixes->findings->oom != NULL;
  /* Nothing tells how much of what lies outside can be had. */
  if (fix->saving > 0 && fix->id != WO_FIX_FREE_DEVICE)
    wo_sentences_add(sentences, fix->is_estimate ? _("That saves about %s.") : _("That saves %s."),
                     saving.text);
  if (ran_out && fix->fit == WO_FIT_YES)
    wo_sentences_add(sentences, _("A whole step then takes %s, and fits in the %s available."),
                     peak.text, capacity.text);
  else if (ran_out && fix->fit == WO_FIT_NO)
    wo_sentences_add(sentences, "%s", _("It is not enough alone."));
  else if (ran_out && fix == fixes->all.data && fix->changes.batch > 0)
    wo_sentences_add(sentences, "%s",
                     _("The job failed too early to tell whether that fits; “whyoom fit” finds the "
                       "largest batch that does."));
  else if (ran_out && fix == fixes->all.data && fix->id >= WO_FIX_ALLOCATOR_SETTING &&
           wo_findings_get(fixes->findings, WO_FINDING_LARGE_REQUEST) == NULL)
    wo_sentences_add(
        sentences, "%s",
        fixes->findings->analysis->device->has_facts
            ? _("The recording cannot tell whether the job then fits.")
            : _("A recording with “whyoom run” would tell whether the job then fits."));
}

char *wo_fix_describe(const WoFixes *fixes, const WoFix *fix)
{
  g_autoptr(GPtrArray) sentences = wo_sentences_new();
  g_ptr_array_add(sentences, wo_fix_describe_change(fixes, fix));
  add_effect(fixes, fix, sentences);
  return wo_sentences_join(sentences);
}

char *wo_fixes_describe_first(const WoFixes *fixes)
{
  if (fixes->all.len == 0)
    return NULL;
  const WoFix *first = fixes->all.data;
  g_autofree char *text = wo_fix_describe(fixes, first);
  gboolean is_needed = fixes->findings->oom != NULL || fixes->findings->analysis->leaks.len > 0 ||
                       first->id == WO_FIX_FREE_DEVICE || first->id == WO_FIX_COLLECT_GARBAGE;
  return g_strdup_printf(is_needed ? _("Fix: %s") : _("To need less: %s"), text);
}

GPtrArray *wo_fixes_describe_others(const WoFixes *fixes)
{
  GPtrArray *texts = wo_sentences_new();
  for (gsize i = 1; i < fixes->all.len && texts->len + 1 < MAX_FIXES; i++) {
    const WoFix *fix = &fixes->all.data[i];
    if (!(fixes->all.data[0].together_with & (1U << fix->id)))
      g_ptr_array_add(texts, wo_fix_describe(fixes, fix));
  }
  return texts;
}
