#include "explain/wo-labels.h"

#include <glib/gi18n.h>

#define MAX_CALLERS 3
#define MAX_SOURCE_LENGTH 300

static char *describe_place(const char *file, gint64 line, const char *function)
{
  return wo_text_name_line(wo_text_basename(file), line, function);
}

static char *describe_places(const WoSite *site)
{
  if (site->library.file == NULL)
    return describe_place(site->file, site->line, site->function);
  g_autofree char *library =
      describe_place(site->library.file, site->library.line, site->library.function);
  g_autofree char *user = describe_place(site->file, site->line, NULL);
  return g_strdup_printf(C_("a library's line, then the user's", "%s, under %s"), library, user);
}

static char *describe_line(const WoSite *site)
{
  g_autofree char *line = describe_places(site);
  if (site->kind == WO_SITE_FORWARD_LINE)
    return g_strdup_printf(_("Backward of %s"), line);
  if (site->kind == WO_SITE_BACKWARD_CALL)
    return g_strdup_printf(_("Backward pass from %s"), line);
  return g_steal_pointer(&line);
}

static char *describe_site(const WoSite *site)
{
  if (site->file != NULL)
    return describe_line(site);
  switch (site->kind) {
  case WO_SITE_AUTOGRAD_NODE:
  case WO_SITE_OPERATOR:
    return g_strdup(site->function);
  case WO_SITE_ANNOTATION:
    return g_strdup_printf(_("Inside “%s”"), site->function);
  case WO_SITE_COMPILED:
    return g_strdup(_("Compiled code"));
  case WO_SITE_NATIVE:
    return g_strdup(_("C++ only"));
  case WO_SITE_NO_PYTHON:
    return g_strdup(_("Backward pass or C++ thread"));
  case WO_SITE_OLDER:
    return g_strdup(_("Before the trace"));
  default:
    return g_strdup(_("No stack"));
  }
}

const char *wo_site_label(const WoSite *site)
{
  char **label = (char **)&site->label;
  if (g_once_init_enter(label)) {
    g_autofree char *description = describe_site(site);
    g_once_init_leave(label, wo_text_printable(description));
  }
  return *label;
}

char *wo_describe_library_line(const WoSite *site)
{
  g_autofree char *place =
      describe_place(site->library.file, site->library.line, site->library.function);
  return wo_text_printable(place);
}

char *wo_sites_describe_callers(const WoSites *self, WoStackId id)
{
  const WoSymbols *symbols = self->device->symbols;
  WoStack stack = wo_symbols_stack(symbols, id);
  g_autoptr(GString) text = g_string_new(NULL);
  guint n_seen = 0;
  const WoFrame *inner = NULL;
  for (guint32 i = 0; i < stack.depth && n_seen <= MAX_CALLERS; i++) {
    if (self->frame_kinds[stack.frames[i]] != WO_FRAME_USER)
      continue;
    /* A comprehension has a frame of its own on the line of its function. */
    const WoFrame *frame = wo_symbols_frame(symbols, stack.frames[i]);
    gboolean repeats =
        inner != NULL && inner->filename == frame->filename && inner->line == frame->line;
    inner = frame;
    if (repeats || n_seen++ == 0)
      continue;
    g_autofree char *place =
        describe_place(wo_symbols_text(symbols, frame->filename), MAX(frame->line, 0), NULL);
    g_string_append_printf(text, "%s%s", text->len > 0 ? ", " : "", place);
  }
  return text->len > 0 ? wo_text_printable(text->str) : NULL;
}

const char *wo_role_label(WoRole role)
{
  static const char *const labels[WO_N_ROLES] = {
      N_("Parameters"),
      N_("Buffers"),
      N_("Gathered parameters"),
      N_("Gradients"),
      N_("Optimizer state"),
      N_("Inputs"),
      N_("Activations"),
      N_("KV cache"),
      N_("Temporaries"),
      N_("Communication buffers"),
      N_("Library workspaces"),
      N_("Kept from earlier steps"),
      N_("Unknown"),
  };
  return _(labels[role]);
}

const char *wo_phase_label(WoPhase phase)
{
  static const char *const labels[WO_N_PHASES] = {
      N_("Between passes"), N_("Loading"),        N_("Forward pass"),
      N_("Backward pass"),  N_("Optimizer step"), N_("Evaluation"),
      N_("Prefill"),        N_("Decoding"),       N_("Unknown"),
  };
  return _(labels[phase]);
}

char *wo_steps_describe(const WoSteps *self)
{
  gulong count = self->starts.len;
  WoLabel number = wo_format_count((gint64)count);
  if (self->source == WO_STEPS_NONE)
    return g_strdup(_("no repeating steps"));
  if (self->rule == WO_STEP_RULE_RECORDED)
    return g_strdup_printf(ngettext("%s step, as recorded", "%s steps, as recorded", count),
                           number.text);
  /* PyTorch annotates its optimizers unasked, so the job may have no annotation of its own. */
  if (self->rule == WO_STEP_RULE_OPTIMIZER_RANGES)
    return g_strdup_printf(
        ngettext("%s step, from the optimizer", "%s steps, from the optimizer", count),
        number.text);
  if (self->source == WO_STEPS_ANNOTATIONS)
    return g_strdup_printf(
        ngettext("%s step, from annotations", "%s steps, from annotations", count), number.text);
  return g_strdup_printf(ngettext("%s step, from repetition in the trace",
                                  "%s steps, from repetition in the trace", count),
                         number.text);
}

char *wo_sample_describe(const WoSample *self, gint64 reserved)
{
  /* As in vLLM's sleep mode, where a pool's pages are given back without the allocator. */
  if (reserved > self->total)
    return g_strdup_printf(_("At least %s of the %s reserved is not resident: the device has %s"),
                           wo_format_bytes(reserved - self->total).text,
                           wo_format_bytes(reserved).text, wo_format_bytes(self->total).text);
  /* Others may have given memory back since the sample. */
  gint64 outside = MIN(self->outside, self->total - reserved);
  return g_strdup_printf(_("With %s outside PyTorch, the device uses %s of %s"),
                         wo_format_bytes(outside).text, wo_format_bytes(outside + reserved).text,
                         wo_format_bytes(self->total).text);
}

/* A model itself goes by its class. */
static char *describe_module(const char *path, const char *class_name)
{
  gboolean adds_class = class_name != NULL && *class_name != '\0' && !g_str_equal(path, class_name);
  g_autofree char *text =
      adds_class ? g_strdup_printf("%s (%s)", path, class_name) : g_strdup(path);
  return wo_text_printable(text);
}

char *wo_describe_module(const WoSubject *subject)
{
  const char *path = wo_subject_get_text(subject, WO_BY_MODULE);
  return path != NULL ? describe_module(path, wo_subject_get_text(subject, WO_BY_MODULE_CLASS))
                      : NULL;
}

char *wo_describe_tensor(const WoSubject *subject)
{
  const char *shape = wo_subject_get_text(subject, WO_BY_SHAPE);
  if (shape == NULL)
    return NULL;
  g_autofree char *text = g_strjoin(" ", shape, wo_subject_get_text(subject, WO_BY_DTYPE), NULL);
  return wo_text_printable(text);
}

char *wo_describe_inputs(const WoSymbols *symbols, WoCallInputs inputs)
{
  g_autoptr(GString) text = g_string_new(NULL);
  for (gsize i = 0; i < inputs.count; i++)
    g_string_append_printf(text, "%s%.200s %.200s %.200s", text->len > 0 ? ", " : "",
                           wo_symbols_text(symbols, inputs.tensors[i].name),
                           wo_symbols_text(symbols, inputs.tensors[i].shape),
                           wo_symbols_text(symbols, inputs.tensors[i].dtype));
  return text->len > 0 ? wo_text_printable(text->str) : NULL;
}

char *wo_describe_source_line(const WoSymbols *symbols, const char *file, gint64 line)
{
  const char *text = wo_symbols_source_line(symbols, file, line);
  g_autofree char *start = text != NULL ? g_strndup(text, MAX_SOURCE_LENGTH) : NULL;
  return start != NULL && *g_strstrip(start) != '\0' ? wo_text_printable(start) : NULL;
}

static char *describe_value(const WoSubject *subject, WoAttributeId attribute)
{
  if (attribute == WO_BY_STREAM)
    return wo_describe_stream(wo_subject_get_context(subject)->stream);
  if (attribute == WO_BY_POOL)
    return wo_describe_pool(wo_subject_get_context(subject)->pool);
  const char *text = wo_subject_get_text(subject, attribute);
  if (text != NULL && attribute == WO_BY_ROLE)
    return g_strdup(wo_role_label(subject->role));
  if (text != NULL && attribute == WO_BY_PHASE)
    return g_strdup(wo_phase_label(subject->phase));
  return text != NULL ? wo_text_printable(text) : NULL;
}

char *wo_describe_fact(const WoSubject *subject, WoAttributeId attribute)
{
  g_autofree char *value = describe_value(subject, attribute);
  if (value != NULL && wo_subject_is_inferred(subject, attribute))
    return g_strdup_printf(_("%s (inferred)"), value);
  return g_steal_pointer(&value);
}

char *wo_describe_key(const WoFacts *facts, WoAttributeId attribute, guint32 key)
{
  const WoSymbols *symbols = facts->sites->device->symbols;
  switch (attribute) {
  case WO_BY_SITE:
    return g_strdup(wo_site_label(wo_sites_get(facts->sites, key)));
  case WO_BY_ROLE:
    return g_strdup(wo_role_label(key));
  case WO_BY_PHASE:
    return g_strdup(wo_phase_label(key));
  case WO_BY_STREAM:
    return wo_describe_stream(wo_symbols_context(symbols, key)->stream);
  case WO_BY_POOL:
    return wo_describe_pool(wo_symbols_context(symbols, key)->pool);
  default:
    break;
  }
  const char *text = wo_texts_get(&facts->texts, key);
  if (text != NULL && attribute == WO_BY_MODULE_PATTERN)
    return describe_module(text, wo_texts_get_class(&facts->texts, key));
  if (text != NULL)
    return wo_text_printable(text);
  if (attribute == WO_BY_HOLDER)
    return g_strdup(_("Not seen by a search"));
  g_autofree char *name = g_utf8_strdown(_(wo_attributes[attribute].label), -1);
  return g_strdup_printf(C_("an attribute's name follows", "No %s"), name);
}

const char *wo_attribute_label(const WoFacts *facts, WoAttributeId attribute)
{
  if (wo_facts_are_inferred(facts, attribute))
    return attribute == WO_BY_ROLE ? _("Role (inferred)") : _("Phase (inferred)");
  return _(wo_attributes[attribute].label);
}

char *wo_steps_name_period(const WoSteps *self, WoMomentRange period)
{
  guint32 first = wo_steps_at(self, period.first + 1);
  guint32 last = wo_steps_at(self, period.last);
  if (first == WO_NONE || last == WO_NONE ||
      wo_steps_get_moments(self, first).first != period.first ||
      wo_steps_get_moments(self, last).last != period.last)
    return NULL;
  WoLabel from = wo_format_count(wo_steps_get_number(self, first));
  WoLabel to = wo_format_count(wo_steps_get_number(self, last));
  return first == last ? g_strdup_printf(_("Step %s"), from.text)
                       : g_strdup_printf(_("Steps %s to %s"), from.text, to.text);
}

char *wo_describe_stream(guint64 stream)
{
  if (stream == 0)
    return g_strdup(_("Default stream"));
  return g_strdup_printf(_("Stream %s"), wo_format_address(stream).text);
}

char *wo_describe_pool(WoPool pool)
{
  if (!wo_pool_is_private(pool))
    return g_strdup(_("Default pool"));
  return g_strdup_printf(_("Private pool %s"), wo_pool_label(pool).text);
}

char *wo_describe_moment(const WoDevice *device, WoMoment moment)
{
  if (device->events.len == 0)
    return g_strdup(_("Final state"));
  if (moment == 0)
    return g_strdup(_("Before the first event"));
  return g_strdup_printf(_("Event %s"), wo_format_count(moment - 1).text);
}

char *wo_describe_totals(const WoDevice *device, WoMoment moment)
{
  return g_strdup_printf(_("%s requested, %s reserved"),
                         wo_format_bytes(wo_series_at(&device->allocations.total, moment)).text,
                         wo_format_bytes(wo_series_at(&device->reserved, moment)).text);
}

char *wo_describe_oom(WoEvent event)
{
  if (!wo_event_is_failed_request(&event))
    return g_strdup(_("Out of memory in CUDA or a library"));
  return g_strdup_printf(_("Out of memory asking for %s"), wo_format_bytes(event.size).text);
}

char *wo_describe_lifetime(const WoDevice *device, const WoExtent *extent)
{
  WoLabel first = wo_format_count((gint64)extent->birth - 1);
  WoLabel last = wo_format_count((gint64)extent->death - 1);
  if (device->events.len == 0)
    return g_strdup(_("There when the snapshot was taken"));
  if (extent->birth == 0 && extent->death == WO_NEVER)
    return g_strdup(_("Older than the trace, and never freed"));
  if (extent->birth == 0)
    return g_strdup_printf(_("Older than the trace, until event %s"), last.text);
  if (extent->death == WO_NEVER)
    return g_strdup_printf(_("From event %s, and never freed"), first.text);
  if (!device->has_times)
    return g_strdup_printf(_("From event %s to %s"), first.text, last.text);

  gint64 duration =
      wo_device_time_at(device, extent->death) - wo_device_time_at(device, extent->birth);
  return g_strdup_printf(_("From event %s to %s, for %s"), first.text, last.text,
                         wo_format_duration(duration).text);
}

/* Takes the line, which may be NULL. */
static void append_line(GString *text, char *line)
{
  if (line != NULL)
    g_string_append_printf(text, "\n%s", line);
  g_free(line);
}

/* "Activations · Forward pass" */
static char *describe_purpose(const WoSubject *subject)
{
  g_autofree char *role = wo_describe_fact(subject, WO_BY_ROLE);
  gboolean has_phase = subject->phase != WO_PHASE_OTHER && subject->phase != WO_PHASE_UNKNOWN;
  if (role == NULL)
    return has_phase ? wo_describe_fact(subject, WO_BY_PHASE) : NULL;
  return g_strjoin(" · ", role, has_phase ? wo_phase_label(subject->phase) : NULL, NULL);
}

char *wo_describe_allocation(const WoFacts *facts, guint32 allocation)
{
  const WoDevice *device = facts->sites->device;
  WoExtent extent = wo_device_get_allocation(device, allocation);
  WoSubject subject = wo_facts_of_allocation(facts, allocation);
  g_autofree char *name = wo_describe_fact(&subject, WO_BY_NAME);
  GString *text = g_string_new(NULL);
  g_string_printf(text, _("%s at %s"), wo_format_bytes(extent.size).text,
                  wo_format_address(extent.address).text);
  append_line(text, wo_describe_tensor(&subject));
  append_line(text, name != NULL ? g_steal_pointer(&name) : wo_describe_module(&subject));
  append_line(text, describe_purpose(&subject));
  append_line(text, g_strdup(wo_site_label(wo_sites_get(facts->sites, subject.site))));
  append_line(text, wo_describe_lifetime(device, &extent));
  return g_string_free(text, FALSE);
}

static gint64 bytes_in_use(const WoDevice *device, const WoExtent *segment, WoMoment moment)
{
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(&device->allocations, moment, moment, &alive);

  /* A block can straddle two mapped ranges of an expandable segment. */
  gint64 in_use = 0;
  for (gsize i = 0; i < alive.len; i++) {
    WoExtent block = wo_device_get_allocation(device, alive.data[i]);
    guint64 start = MAX(block.address, segment->address);
    guint64 end =
        MIN(block.address + (guint64)block.footprint, segment->address + (guint64)segment->size);
    in_use = MIN(in_use + (end > start ? (gint64)(end - start) : 0), segment->size);
  }
  return in_use;
}

char *wo_describe_segment(const WoSites *sites, guint32 segment, WoMoment moment)
{
  WoExtent extent = wo_device_get_segment(sites->device, segment);
  g_autofree char *lifetime = wo_describe_lifetime(sites->device, &extent);
  return g_strdup_printf(_("%s reserved at %s, %s of it in use\nFirst needed by %s\n%s"),
                         wo_format_bytes(extent.size).text, wo_format_address(extent.address).text,
                         wo_format_bytes(bytes_in_use(sites->device, &extent, moment)).text,
                         wo_site_label(wo_sites_get(sites, sites->of_segment[segment])), lifetime);
}

char *wo_describe_diff(const WoDiff *self)
{
  WoLabel before = wo_format_bytes(self->totals[WO_SIDE_A]);
  WoLabel after = wo_format_bytes(self->totals[WO_SIDE_B]);
  gint64 change = self->totals[WO_SIDE_B] - self->totals[WO_SIDE_A];
  if (change > 0)
    return g_strdup_printf(_("Live memory grew by %s, from %s to %s"), wo_format_bytes(change).text,
                           before.text, after.text);
  if (change < 0)
    return g_strdup_printf(_("Live memory shrank by %s, from %s to %s"),
                           wo_format_bytes(-change).text, before.text, after.text);
  if (wo_diff_is_of_one_run(self))
    return g_strdup_printf(_("Live memory is %s at both moments"), after.text);
  return g_strdup_printf(_("Live memory is %s in both runs"), after.text);
}
