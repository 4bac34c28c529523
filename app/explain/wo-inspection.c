#include "explain/wo-inspection.h"

#include "explain/wo-labels.h"

#include <glib/gi18n.h>

#define MAX_ANNOTATIONS 32

static void clear_stack(WoInspectedStack *stack)
{
  for (gsize i = 0; i < stack->lines.len; i++) {
    g_free(stack->lines.data[i].function);
    g_free(stack->lines.data[i].place);
    g_free(stack->lines.data[i].source);
    g_free(stack->lines.data[i].fx);
  }
  wo_vector_clear(&stack->lines);
  g_free(stack->note);
}

void wo_inspection_free(WoInspection *self)
{
  for (gsize i = 0; i < self->facts.len; i++)
    g_free(self->facts.data[i].value);
  for (gsize i = 0; i < self->stacks.len; i++)
    clear_stack(&self->stacks.data[i]);
  wo_vector_clear(&self->facts);
  wo_vector_clear(&self->stacks);
  g_free(self->title);
  g_free(self->subtitle);
  g_free(self);
}

void wo_inspection_add_fact(WoInspection *self, const char *label, char *value)
{
  wo_vector_push(&self->facts, (WoFact){label, value});
}

static char *printable_lines(const char *text)
{
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  for (gsize i = 0; lines[i] != NULL; i++) {
    g_autofree char *raw = lines[i];
    lines[i] = wo_text_printable(g_strchomp(raw));
  }
  return g_strchomp(g_strjoinv("\n", lines));
}

static char *describe_fx(const WoSymbols *symbols, const WoFrame *frame)
{
  const char *labels[] = {_("FX node"), _("Operation"), _("Target"), _("Original trace")};
  const WoStringId values[] = {frame->fx_name, frame->fx_op, frame->fx_target, frame->fx_trace};
  g_autoptr(GString) text = g_string_new(NULL);
  for (gsize i = 0; i < G_N_ELEMENTS(values); i++) {
    if (values[i] != 0)
      g_string_append_printf(text, "%s: %s\n", labels[i], wo_symbols_text(symbols, values[i]));
  }
  return text->len > 0 ? printable_lines(text->str) : NULL;
}

static WoFrameLine make_line(const WoSites *sites, WoFrameId id)
{
  const WoSymbols *symbols = sites->device->symbols;
  const WoFrame *frame = wo_symbols_frame(symbols, id);
  const char *file = wo_symbols_text(symbols, frame->filename);
  const char *function = wo_symbols_text(symbols, frame->name);
  g_autofree char *place = frame->line > 0 ? wo_text_name_line(file, frame->line, NULL)
                                           : wo_text_name_file(g_str_equal(file, "??") ? "" : file);
  return (WoFrameLine){
      .function = wo_text_printable(*function != '\0' ? function : "??"),
      .place = wo_text_printable(place),
      .file = file,
      .line = frame->line,
      .source = wo_describe_source_line(symbols, file, frame->line),
      .kind = sites->frame_kinds[id],
      .repeats = 1,
      .fx = describe_fx(symbols, frame),
  };
}

/* Only then do the arguments of _record_memory_history() help. A pickle that was exported from a
 * recording still has its facts. */
static gboolean is_from_memory_history(const WoDevice *device)
{
  return !device->is_recorded && !device->has_facts && !device->is_profiled;
}

static const char *usual_reason(const WoDevice *device, WoStackId stack)
{
  if (device->is_profiled)
    return _("The profiler has no stack for this. It records stacks with with_stack=True.");
  if (!is_from_memory_history(device))
    return stack == WO_STACK_NOT_CAPTURED
               ? _("The recording has no stack for this.")
               : _("No Python code was running in this thread, as is usual in the backward pass.");
  if (!device->has_stacks)
    return _("This snapshot has no stacks. Record with context=\"all\" and stacks=\"python\" to "
             "get them.");
  if (stack == WO_STACK_NOT_CAPTURED)
    return _("PyTorch did not capture a stack here.");
  return _("No Python code was running in this thread. That is usual in the backward pass, which "
           "runs in a C++ thread. Record with stacks=\"all\" to see which autograd node it was.");
}

static void mark_library_line(WoInspectedStack *stack, WoCodeLine library)
{
  for (gsize i = 0; library.file != NULL && i < stack->lines.len; i++) {
    WoFrameLine *line = &stack->lines.data[i];
    line->is_site = line->line == library.line && g_str_equal(line->file, library.file);
  }
}

/* `why_empty` may be NULL, for the usual reason. */
static void add_stack(WoInspection *self, const WoSites *sites, const char *title, WoStackId stack,
                      const char *why_empty)
{
  WoStack frames = wo_symbols_stack(sites->device->symbols, stack);
  WoInspectedStack inspected = {title};
  for (guint32 i = 0; i < frames.depth; i++) {
    if (i > 0 && frames.frames[i] == frames.frames[i - 1])
      wo_vector_last(&inspected.lines)->repeats++;
    else
      wo_vector_push(&inspected.lines, make_line(sites, frames.frames[i]));
  }
  mark_library_line(&inspected, self->library_line);
  if (frames.depth == 0)
    inspected.note = g_strdup(why_empty != NULL ? why_empty : usual_reason(sites->device, stack));
  wo_vector_push(&self->stacks, inspected);
}

static void add_preformatted(WoInspection *self, const char *title, const char *text)
{
  WoInspectedStack inspected = {title, .note = printable_lines(text), .is_preformatted = TRUE};
  wo_vector_push(&self->stacks, inspected);
}

static gboolean is_autograd_node(const WoFrameLine *line)
{
  return line->kind == WO_FRAME_NATIVE && g_strrstr(line->function, "::apply(") != NULL;
}

gboolean wo_inspected_stack_is_prominent(const WoInspectedStack *self, gsize line)
{
  const WoFrameLine *candidate = &self->lines.data[line];
  if (candidate->kind == WO_FRAME_USER || candidate->is_site || candidate->fx != NULL ||
      is_autograd_node(candidate))
    return TRUE;
  for (gsize i = 0; i < self->lines.len; i++) {
    if (self->lines.data[i].kind < candidate->kind || is_autograd_node(&self->lines.data[i]))
      return FALSE;
  }
  return TRUE;
}

static void append_stack(GString *text, const WoInspectedStack *stack)
{
  g_string_append_printf(text, "\n%s\n", stack->title);
  if (stack->note != NULL)
    g_string_append_printf(text, "%s\n", stack->note);
  for (gsize i = 0; i < stack->lines.len; i++) {
    const WoFrameLine *line = &stack->lines.data[i];
    g_string_append_printf(text, "  %s%s%s", line->place, *line->place != '\0' ? " " : "",
                           line->function);
    if (line->repeats > 1)
      g_string_append_printf(text, " ×%u", line->repeats);
    g_string_append_c(text, '\n');
    if (line->source != NULL)
      g_string_append_printf(text, "    %s\n", line->source);
    if (line->fx != NULL)
      g_string_append_printf(text, "%s\n", line->fx);
  }
}

char *wo_inspection_to_text(const WoInspection *self)
{
  GString *text = g_string_new(NULL);
  g_string_append_printf(text, "%s\n%s\n", self->title, self->subtitle);
  for (gsize i = 0; i < self->facts.len; i++)
    g_string_append_printf(text, "%s: %s\n", self->facts.data[i].label, self->facts.data[i].value);
  for (gsize i = 0; i < self->stacks.len; i++)
    append_stack(text, &self->stacks.data[i]);
  return g_string_free(text, FALSE);
}

/* Which facts and stacks an allocation, a segment and an event each have */

static void add_bytes(WoInspection *self, const char *label, gint64 bytes)
{
  WoLabel rounded = wo_format_bytes(bytes);
  char *value = bytes < WO_KIB
                    ? g_strdup(rounded.text)
                    : g_strdup_printf("%s (%s B)", rounded.text, wo_format_count(bytes).text);
  wo_inspection_add_fact(self, label, value);
}

static void add_when(WoInspection *self, const char *label, const WoDevice *device, WoMoment moment)
{
  if (device->events.len == 0)
    return;
  g_autofree char *event =
      moment == WO_NEVER ? g_strdup(_("Not in the trace")) : wo_describe_moment(device, moment);
  WoLabel time = wo_format_timestamp(wo_device_time_at(device, moment));
  gboolean has_time = device->has_times && moment != 0 && moment != WO_NEVER;
  wo_inspection_add_fact(self, label, g_strjoin("\n", event, has_time ? time.text : NULL, NULL));
}

/* What the block is comes first, and where the allocator has put it last. */
static void add_shown_facts(WoInspection *self, const WoSubject *subject, gboolean are_placement)
{
  for (WoAttributeId attribute = 0; attribute < WO_N_ATTRIBUTES; attribute++) {
    const WoAttribute *row = &wo_attributes[attribute];
    gboolean is_wanted = (row->uses & WO_USE_SHOW) && row->values != WO_VALUES_ARE_LINES &&
                         attribute != WO_BY_STREAM && attribute != WO_BY_POOL &&
                         (attribute > WO_BY_POOL) == are_placement;
    char *value = is_wanted ? wo_describe_fact(subject, attribute) : NULL;
    if (value != NULL)
      wo_inspection_add_fact(self, _(row->label), value);
  }
}

static void add_context(WoInspection *self, const WoSubject *subject, WoContextId with_pool)
{
  const WoContext *context = wo_subject_get_context(subject);
  WoPool pool = wo_symbols_context(subject->facts->sites->device->symbols, with_pool)->pool;
  wo_inspection_add_fact(
      self, _("Stream"),
      g_strdup(context->stream != 0 ? wo_format_address(context->stream).text : _("Default")));
  wo_inspection_add_fact(
      self, _("Pool"), wo_pool_is_private(pool) ? wo_describe_pool(pool) : g_strdup(_("Default")));
  add_shown_facts(self, subject, TRUE);
}

/* Autograd's thread runs no Python, so there the forward stack is the one that tells. */
static void add_stacks(WoInspection *self, const WoSites *sites, const char *title, WoStackId stack,
                       WoContextId id, const char *why_empty)
{
  const WoSymbols *symbols = sites->device->symbols;
  const WoContext *context = wo_symbols_context(symbols, id);
  if (stack > WO_STACK_EMPTY || context->forward_stack <= WO_STACK_EMPTY)
    add_stack(self, sites, title, stack, why_empty);
  if (context->forward_stack > WO_STACK_EMPTY)
    add_stack(self, sites, _("Backward of"), context->forward_stack, NULL);
  for (const WoAttribute *row = wo_attributes; row < wo_attributes + WO_N_ATTRIBUTES; row++) {
    WoStringId lines = row->values == WO_VALUES_ARE_LINES ? wo_context_get_text(context, row) : 0;
    if (lines != 0)
      add_preformatted(self, _(row->label), wo_symbols_text(symbols, lines));
  }
}

static void set_site(WoInspection *self, const WoSubject *subject)
{
  const WoSite *site = wo_sites_get(subject->facts->sites, subject->site);
  self->subtitle = g_strdup(wo_site_label(site));
  self->library_line = site->library;
}

static void add_lifetime(WoInspection *self, const WoDevice *device, const WoExtent *extent)
{
  add_when(self, _("Allocated"), device, extent->birth);
  if (extent->release != extent->death && extent->release + 1 != extent->death)
    add_when(self, _("Free requested"), device, extent->release);
  if (extent->release == 0 && device->events.len == 0)
    wo_inspection_add_fact(self, _("State"),
                           g_strdup(_("Freed, but still in use on another stream")));
  add_when(self, _("Freed"), device, extent->death);

  if (extent->birth == 0 || extent->death == WO_NEVER)
    return;
  gulong n_events = extent->death - extent->birth;
  g_autofree char *events = g_strdup_printf(ngettext("%s event", "%s events", n_events),
                                            wo_format_count((gint64)n_events).text);
  WoLabel duration = wo_format_duration(wo_device_time_at(device, extent->death) -
                                        wo_device_time_at(device, extent->birth));
  wo_inspection_add_fact(self, _("Lifetime"),
                         g_strjoin(", ", events, device->has_times ? duration.text : NULL, NULL));
}

static void add_annotations(WoInspection *self, const WoDevice *device, const WoExtent *allocation)
{
  guint n_added = 0;
  for (gsize i = 0; i < device->annotates.len && n_added < MAX_ANNOTATIONS; i++) {
    guint32 number = device->annotates.data[i];
    WoEvent event = wo_device_get_event(device, number);
    if (event.address != allocation->address || !wo_extent_is_alive(*allocation, number + 1))
      continue;
    WoStringId text = wo_symbols_context(device->symbols, event.context)->user_metadata;
    g_autofree char *printable = wo_text_printable(wo_symbols_text(device->symbols, text));
    wo_inspection_add_fact(
        self, _("Annotation"),
        g_strdup_printf(_("%s (event %s)"), printable, wo_format_count(number).text));
    n_added++;
  }
}

/* Addresses are used over and over, so the count is what tells two blocks at one apart. */
static void add_address(WoInspection *self, const WoTimeline *timeline, guint32 index)
{
  guint64 address = wo_timeline_get(timeline, index).address;
  gint64 n_uses = 1;
  for (guint32 i = 0; i < index; i++)
    n_uses += wo_timeline_get(timeline, i).address == address;
  WoLabel hex = wo_format_address(address);
  wo_inspection_add_fact(
      self, _("Address"),
      n_uses == 1 ? g_strdup(hex.text)
                  : g_strdup_printf(_("%s, use %s"), hex.text, wo_format_count(n_uses).text));
}

static void add_birth_stack(WoInspection *self, const WoSites *sites, const char *title,
                            const WoExtent *extent)
{
  const WoDevice *device = sites->device;
  gboolean is_older = extent->birth == 0 && device->events.len > 0 && device->has_stacks;
  const char *why_empty =
      is_from_memory_history(device)
          ? _("It was allocated before the trace begins, and the file does not say where. "
              "Start recording earlier, or raise max_entries.")
          : _("It was allocated before the trace begins, and the file does not say where. "
              "Start recording earlier.");
  add_stacks(self, sites, title, extent->stack, extent->context, is_older ? why_empty : NULL);
}

static void add_death_stack(WoInspection *self, const WoSites *sites, const char *title,
                            const WoExtent *extent)
{
  /* A delayed completion has the stack of whichever call noticed it; the request has the owner's.
   */
  WoMoment moment = extent->release != 0 ? extent->release : extent->death;
  if (moment == WO_NEVER)
    return;
  WoStackId stack = wo_device_get_event(sites->device, moment - 1).stack;
  if (sites->device->frees_have_own_stacks || stack <= WO_STACK_EMPTY)
    add_stack(self, sites, title, stack, NULL);
  else if (!is_from_memory_history(sites->device))
    add_stack(self, sites, title, WO_STACK_NOT_CAPTURED, NULL);
  else
    add_stack(self, sites, title, WO_STACK_NOT_CAPTURED,
              _("In this snapshot a free repeats the stack that allocated. Record with "
                "context=\"all\" to see who frees."));
}

WoInspection *wo_inspect_allocation(const WoFacts *facts, guint32 allocation)
{
  const WoSites *sites = facts->sites;
  WoSubject subject = wo_facts_of_allocation(facts, allocation);
  const WoDevice *device = sites->device;
  WoExtent extent = wo_device_get_allocation(device, allocation);
  WoInspection *self = g_new0(WoInspection, 1);
  self->title =
      g_strdup_printf(C_("title, with a size", "%s allocation"), wo_format_bytes(extent.size).text);
  set_site(self, &subject);

  add_shown_facts(self, &subject, FALSE);
  add_bytes(self, _("Requested"), extent.size);
  if (extent.footprint != extent.size)
    add_bytes(self, _("Block size"), extent.footprint);
  add_address(self, &device->allocations, allocation);
  add_lifetime(self, device, &extent);
  if (extent.birth > 0)
    add_bytes(self, _("Total after it"), wo_series_at(&device->allocations.total, extent.birth));
  add_context(self, &subject, extent.context);
  add_annotations(self, device, &extent);
  add_birth_stack(self, sites, _("Allocated at"), &extent);
  add_death_stack(self, sites, _("Freed at"), &extent);
  return self;
}

WoInspection *wo_inspect_segment(const WoFacts *facts, guint32 segment)
{
  const WoSites *sites = facts->sites;
  const WoDevice *device = sites->device;
  WoExtent extent = wo_device_get_segment(device, segment);
  WoInspection *self = g_new0(WoInspection, 1);
  gboolean is_expandable = (extent.flags & WO_EXTENT_EXPANDABLE) != 0;
  self->title = g_strdup_printf(is_expandable ? _("%s of an expandable segment") : _("%s segment"),
                                wo_format_bytes(extent.size).text);
  WoSubject subject = wo_facts_of_segment(facts, segment);
  subject.context = extent.context;
  set_site(self, &subject);

  add_bytes(self, _("Size"), extent.size);
  add_address(self, &device->segments, segment);
  add_lifetime(self, device, &extent);
  add_context(self, &subject, extent.context);
  add_birth_stack(self, sites, _("Reserved at"), &extent);
  add_death_stack(self, sites, _("Released at"), &extent);
  return self;
}

/* Older events do not state their pool, but the segment that they touch does. */
static WoContextId find_pool(const WoDevice *device, WoMoment moment)
{
  WoEvent event = wo_device_get_event(device, moment - 1);
  if (event.action == WO_ACTION_OOM ||
      wo_pool_is_private(wo_symbols_context(device->symbols, event.context)->pool))
    return event.context;
  WoMoment when = wo_action_reserve_sign(event.action) < 0 ? moment - 1 : moment;
  guint32 segment = wo_timeline_find_address(&device->segments, when, event.address);
  return segment != WO_NONE ? wo_device_get_segment(device, segment).context : event.context;
}

static void add_event(WoInspection *self, const WoFacts *facts, WoMoment moment)
{
  const WoSites *sites = facts->sites;
  WoSubject subject = wo_facts_of_event(facts, moment - 1);
  if (subject.site != WO_NONE)
    self->library_line = wo_sites_get(sites, subject.site)->library;
  add_shown_facts(self, &subject, FALSE);
  const WoDevice *device = sites->device;
  WoEvent event = wo_device_get_event(device, moment - 1);
  if (event.action == WO_ACTION_OOM) {
    if (wo_event_is_failed_request(&event))
      add_bytes(self, _("Asked for"), event.size);
    add_bytes(self, _("Free on device"), (gint64)MIN(event.address, G_MAXINT64));
  } else {
    add_bytes(self, _("Size"), event.size);
    wo_inspection_add_fact(self, _("Address"), g_strdup(wo_format_address(event.address).text));
  }
  if (device->has_times)
    wo_inspection_add_fact(self, _("Time"), g_strdup(wo_format_timestamp(event.time_us).text));
  add_context(self, &subject, find_pool(device, moment));
  add_stacks(self, sites, _("Stack"), event.stack, event.context, NULL);
}

WoInspection *wo_inspect_moment(const WoFacts *facts, WoMoment moment)
{
  const WoDevice *device = facts->sites->device;
  WoEvent event = moment > 0 ? wo_device_get_event(device, moment - 1) : (WoEvent){0};
  WoInspection *self = g_new0(WoInspection, 1);
  self->title = wo_describe_moment(device, moment);
  if (moment == 0)
    self->subtitle = g_strdup(wo_device_label(device).text);
  else if (event.action == WO_ACTION_OOM)
    self->subtitle = g_strdup(_("Out of memory"));
  else
    self->subtitle = wo_text_printable(wo_event_action_name(&event, device->symbols));

  if (moment > 0)
    add_event(self, facts, moment);
  add_bytes(self, _("Total requested"), wo_series_at(&device->allocations.total, moment));
  add_bytes(self, _("Total allocated"), wo_series_at(&device->allocated, moment));
  add_bytes(self, _("Total reserved"), wo_series_at(&device->reserved, moment));
  return self;
}
