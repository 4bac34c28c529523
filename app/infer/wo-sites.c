#include "infer/wo-sites.h"

#include <string.h>

/* What a stack or a traceback comes down to. Any may be missing. */
typedef struct {
  WoCodeLine user;
  WoCodeLine library;
  WoCodeLine torch_part; /* waits for a library's frame outside it */
} Lines;

/* Each kind of clue is read once; these hold the answers. */
typedef struct {
  WoSites *sites;
  const WoFrameRules *rules;
  WoSiteId *by_stack;
  WoAddressTable by_forward; /* by a stack and its forward stack */
  WoAddressTable by_traceback;
  WoSiteId *by_annotation; /* indexed by string */
} SiteFinder;

/* Where a walk through a timeline has got to. */
typedef struct {
  WoRangeCursor ranges;
  WoSiteId backward_caller; /* the line whose backward() is running, or WO_NONE */
  WoSiteId backward_site;   /* made from it on first use */
} Position;

/* A clue that has been read and names no site. */
#define NO_SITE (WO_NONE - 1)

const char *wo_site_kind_name(WoSiteKind kind)
{
  static const char *const names[] = {
      [WO_SITE_LINE] = "line",
      [WO_SITE_LIBRARY_LINE] = "library_line",
      [WO_SITE_FORWARD_LINE] = "forward_line",
      [WO_SITE_AUTOGRAD_NODE] = "autograd_node",
      [WO_SITE_OPERATOR] = "operator",
      [WO_SITE_ANNOTATION] = "annotation",
      [WO_SITE_BACKWARD_CALL] = "backward_call",
      [WO_SITE_COMPILED] = "compiled",
      [WO_SITE_NATIVE] = "native",
      [WO_SITE_NO_PYTHON] = "no_python",
      [WO_SITE_OLDER] = "before_trace",
      [WO_SITE_UNKNOWN] = "no_stack",
  };
  return names[kind];
}

static const char *keep_text(WoSites *self, const char *text)
{
  return text != NULL ? g_string_chunk_insert_const(self->texts, text) : NULL;
}

static WoSiteId intern_site(WoSites *self, WoSite site)
{
  /* Equal texts are kept at one address. A comprehension shares the site of its line. */
  const char *name = site.file != NULL ? site.file : site.function;
  gint64 key[] = {site.kind, (gint64)(gintptr)name, site.line, (gint64)(gintptr)site.library.file,
                  site.library.line};
  WoSiteId id = wo_interner_add(&self->keys, key, sizeof key);
  if (id < self->sites.len)
    return id;

  if (site.library.file == NULL)
    site.without_library = id;
  wo_vector_push(&self->sites, site);
  return id;
}

static WoSiteId add_site(WoSites *self, WoSite site)
{
  WoCodeLine library = site.library;
  site = (WoSite){site.kind, keep_text(self, site.file), site.line, keep_text(self, site.function)};
  site.without_library = intern_site(self, site);
  if (library.file == NULL)
    return site.without_library;
  site.library =
      (WoCodeLine){keep_text(self, library.file), library.line, keep_text(self, library.function)};
  return intern_site(self, site);
}

static WoSiteId add_line_site(WoSites *self, WoSiteKind kind, WoCodeLine line, WoCodeLine library)
{
  return add_site(self, (WoSite){kind, line.file, line.line, line.function, library});
}

static WoCodeLine line_of(const WoSites *self, const WoFrame *frame)
{
  const WoSymbols *symbols = self->device->symbols;
  return (WoCodeLine){wo_symbols_text(symbols, frame->filename), MAX(frame->line, 0),
                      wo_symbols_text(symbols, frame->name)};
}

/* Takes the next frame outwards. Returns FALSE once the user's is found. */
static gboolean take_line(Lines *self, WoCodeLine line, WoFrameRank rank)
{
  if (rank == WO_FRAME_RANK_USER)
    self->user = line;
  else if (rank == WO_FRAME_RANK_TORCH_PART && self->torch_part.file == NULL)
    self->torch_part = line;
  else if (rank >= WO_FRAME_RANK_TORCH_MODEL && self->library.file == NULL)
    self->library = self->torch_part.file != NULL ? self->torch_part : line;
  return rank != WO_FRAME_RANK_USER;
}

/* On the CPU, a backward pass has the call of backward() on its stack. */
static Lines read_lines(const WoSites *self, WoStackId id, gboolean stops_at_backward_call)
{
  WoStack stack = wo_symbols_stack(self->device->symbols, id);
  Lines lines = {0};
  for (guint32 i = 0; i < stack.depth; i++) {
    WoFrameRank rank = self->frame_ranks[stack.frames[i]];
    if (rank == WO_FRAME_RANK_NONE)
      continue;
    WoCodeLine line = line_of(self, wo_symbols_frame(self->device->symbols, stack.frames[i]));
    if ((rank == WO_FRAME_RANK_BACKWARD_CALL && stops_at_backward_call) ||
        !take_line(&lines, line, rank))
      break;
  }
  return lines;
}

static Lines read_traceback(const SiteFinder *self, WoStringId traceback)
{
  WoCodeLineVector frames = {0};
  Lines lines = {0};
  wo_traceback_parse(wo_symbols_text(self->sites->device->symbols, traceback), self->sites->texts,
                     &frames);
  for (gsize i = 0; i < frames.len; i++) {
    WoCodeLine line = frames.data[i];
    WoFrameKind kind = wo_frame_classify(line.file, line.function, self->rules);
    if (!take_line(&lines, line, wo_frame_rank(line.file, line.function, kind, self->rules)))
      break;
  }
  wo_vector_clear(&frames);
  return lines;
}

static const WoFrame *find_innermost(const WoSites *self, WoStack stack, WoFrameKind kind)
{
  for (guint32 i = 0; i < stack.depth; i++) {
    if (self->frame_kinds[stack.frames[i]] == kind)
      return wo_symbols_frame(self->device->symbols, stack.frames[i]);
  }
  return NULL;
}

static char *find_autograd_node(const WoSites *self, WoStack stack)
{
  const WoSymbols *symbols = self->device->symbols;
  for (guint32 i = 0; i < stack.depth; i++) {
    const WoFrame *frame = wo_symbols_frame(symbols, stack.frames[i]);
    char *node = wo_autograd_node_name(wo_symbols_text(symbols, frame->name));
    if (node != NULL)
      return node;
  }
  return NULL;
}

/* The outermost is the one that the program called; the others are how it is implemented. */
static WoSiteId site_of_operator(WoSites *self, WoStack stack)
{
  const WoSymbols *symbols = self->device->symbols;
  const WoFrame *frame = wo_symbols_frame(symbols, stack.frames[stack.depth - 1]);
  return add_site(self,
                  (WoSite){WO_SITE_OPERATOR, .function = wo_symbols_text(symbols, frame->name)});
}

/* An unwinder never yields a single frame, so this is a site given to the capture library. */
static const WoFrame *find_stated_line(const WoSites *self, WoStack stack)
{
  if (stack.depth != 1 || self->frame_kinds[stack.frames[0]] < WO_FRAME_NATIVE)
    return NULL;
  const WoFrame *frame = wo_symbols_frame(self->device->symbols, stack.frames[0]);
  return frame->line > 0 && !self->device->is_profiled ? frame : NULL;
}

/* Generated code has names such as <eval_with_key>.5, which tell nothing. FX may know the line that
 * it was traced from. */
static WoSiteId site_of_generated(SiteFinder *self, const WoFrame *frame)
{
  Lines traced = read_traceback(self, frame->fx_trace);
  if (traced.user.file != NULL)
    return add_line_site(self->sites, WO_SITE_LINE, traced.user, traced.library);
  if (traced.library.file != NULL)
    return add_line_site(self->sites, WO_SITE_LIBRARY_LINE, traced.library, (WoCodeLine){0});
  return add_site(self->sites, (WoSite){WO_SITE_COMPILED});
}

static WoSiteId read_stack(SiteFinder *finder, WoStackId id)
{
  WoSites *self = finder->sites;
  if (id <= WO_STACK_EMPTY)
    return NO_SITE;
  WoStack stack = wo_symbols_stack(self->device->symbols, id);
  Lines lines = read_lines(self, id, FALSE);
  const WoFrame *frame = find_stated_line(self, stack);
  if (lines.user.file != NULL || frame != NULL)
    return add_line_site(self, WO_SITE_LINE, frame != NULL ? line_of(self, frame) : lines.user,
                         lines.library);

  g_autofree char *node = find_autograd_node(self, stack);
  if (node != NULL)
    return add_site(self, (WoSite){WO_SITE_AUTOGRAD_NODE, .function = node});
  if (lines.library.file != NULL)
    return add_line_site(self, WO_SITE_LIBRARY_LINE, lines.library, (WoCodeLine){0});
  if ((frame = find_innermost(self, stack, WO_FRAME_GENERATED)) != NULL)
    return site_of_generated(finder, frame);
  frame = find_innermost(self, stack, WO_FRAME_LIBRARY);
  if (frame != NULL && !wo_frame_runs_cells(line_of(self, frame).file))
    return add_line_site(self, WO_SITE_LIBRARY_LINE, line_of(self, frame), (WoCodeLine){0});
  return self->device->is_profiled ? site_of_operator(self, stack) : NO_SITE;
}

/* The backward pass may run code of its own, such as a hook or what checkpointing recomputes. That
 * tells more than the line that made the node, but a library's needs the user's line to go with it.
 */
static WoSiteId combine_lines(WoSites *self, Lines own, Lines forward)
{
  if (own.user.file != NULL)
    return add_line_site(self, WO_SITE_LINE, own.user, own.library);
  WoCodeLine library = own.library.file != NULL ? own.library : forward.library;
  if (own.library.file == NULL && own.torch_part.file != NULL)
    library = own.torch_part;
  if (forward.user.file != NULL)
    return add_line_site(self, WO_SITE_FORWARD_LINE, forward.user, library);
  return library.file != NULL ? add_line_site(self, WO_SITE_FORWARD_LINE, library, (WoCodeLine){0})
                              : NO_SITE;
}

static WoSiteId site_of_forward_line(SiteFinder *self, WoStackId stack, const WoContext *context)
{
  gboolean has_stack = context->forward_stack > WO_STACK_EMPTY;
  if (!has_stack && context->forward_frames == 0)
    return NO_SITE;
  WoAddressTable *known = has_stack ? &self->by_forward : &self->by_traceback;
  guint64 key =
      (guint64)stack << 32 | (has_stack ? context->forward_stack : context->forward_frames);
  WoSiteId site = wo_address_table_get(known, key);
  if (site == WO_NONE) {
    Lines forward = has_stack ? read_lines(self->sites, context->forward_stack, FALSE)
                              : read_traceback(self, context->forward_frames);
    site = combine_lines(self->sites, read_lines(self->sites, stack, TRUE), forward);
    wo_address_table_put(known, key, site);
  }
  return site;
}

static WoSiteId site_of_annotation(SiteFinder *self, Position *position, const WoExtent *extent)
{
  const WoDevice *device = self->sites->device;
  const WoRange *range =
      extent->birth > 0 ? wo_range_cursor_find(&position->ranges, extent->birth - 1) : NULL;
  if (range == NULL)
    return NO_SITE;
  /* A closure runs its backward pass inside the optimizer's step. */
  if (position->backward_caller != WO_NONE && wo_range_is_optimizer_step(device, range))
    return NO_SITE;

  if (self->by_annotation[range->name] == WO_NONE) {
    g_autofree char *stem = wo_annotation_stem(wo_symbols_text(device->symbols, range->name));
    /* The profiler's range holds the whole step, so it tells nothing. */
    self->by_annotation[range->name] =
        g_str_equal(stem, "ProfilerStep")
            ? NO_SITE
            : add_site(self->sites, (WoSite){WO_SITE_ANNOTATION, .function = stem});
  }
  return self->by_annotation[range->name];
}

static WoSiteId site_of_backward_call(WoSites *sites, Position *position)
{
  if (position->backward_caller == WO_NONE)
    return NO_SITE;
  if (position->backward_site == WO_NONE) {
    WoSite site = *wo_sites_get(sites, position->backward_caller);
    site.library = (WoCodeLine){0};
    site.kind = WO_SITE_BACKWARD_CALL;
    position->backward_site = add_site(sites, site);
  }
  return position->backward_site;
}

static void follow_backward_calls(const WoSites *sites, Position *position, const WoExtent *extent,
                                  WoSiteId site)
{
  WoStackPhases phases = sites->stack_phases[extent->stack];
  if ((phases & WO_STACK_IN_BACKWARD_CALL) && extent->birth > 0 &&
      wo_sites_get(sites, site)->file != NULL) {
    position->backward_caller = site;
    position->backward_site = WO_NONE;
  } else if ((phases & WO_STACK_IN_OPTIMIZER) && !(phases & WO_STACK_IN_BACKWARD)) {
    position->backward_caller = WO_NONE;
  }
}

static WoSiteId site_without_clues(SiteFinder *self, const WoExtent *extent)
{
  const WoDevice *device = self->sites->device;
  if (extent->stack > WO_STACK_EMPTY)
    return add_site(self->sites, (WoSite){WO_SITE_NATIVE});
  if (extent->birth == 0 && device->events.len > 0)
    return add_site(self->sites, (WoSite){WO_SITE_OLDER});
  /* Without a trace, the block may as well be older than the recording of stacks. */
  gboolean is_threads = extent->stack == WO_STACK_EMPTY && device->has_stacks && extent->birth > 0;
  return add_site(self->sites, (WoSite){is_threads ? WO_SITE_NO_PYTHON : WO_SITE_UNKNOWN});
}

static WoSiteId site_of_stacks(SiteFinder *self, WoStackId stack, WoContextId context)
{
  const WoSymbols *symbols = self->sites->device->symbols;
  WoSiteId site = site_of_forward_line(self, stack, wo_symbols_context(symbols, context));
  if (site == NO_SITE && self->by_stack[stack] == WO_NONE)
    self->by_stack[stack] = read_stack(self, stack);
  return site != NO_SITE ? site : self->by_stack[stack];
}

static WoSiteId choose_site(SiteFinder *self, Position *position, const WoExtent *extent)
{
  WoSiteId site = site_of_stacks(self, extent->stack, extent->context);
  if (site == NO_SITE)
    site = site_of_annotation(self, position, extent);
  if (site == NO_SITE)
    site = site_of_backward_call(self->sites, position);
  return site != NO_SITE ? site : site_without_clues(self, extent);
}

static WoSiteId *new_unread(gsize count)
{
  return memset(wo_new_large(WoSiteId, count), 0xff, count * sizeof(WoSiteId));
}

/* The site of all that share the extent's pattern, or WO_NONE if its place in the trace matters. */
static WoSiteId site_of_pattern(SiteFinder *self, const WoExtent *extent)
{
  WoStackPhases phases = self->sites->stack_phases[extent->stack];
  WoSiteId site = site_of_stacks(self, extent->stack, extent->context);
  gboolean moves_position = (phases & (WO_STACK_IN_BACKWARD_CALL | WO_STACK_IN_OPTIMIZER)) != 0;
  return site == NO_SITE || moves_position ? WO_NONE : site;
}

static WoSiteId *assign_sites(SiteFinder *self, const WoTimeline *timeline)
{
  WoSiteId *sites = wo_new_large(WoSiteId, timeline->extents.len);
  g_autofree WoSiteId *by_pattern = new_unread(timeline->patterns.list.len);
  Position position = {{self->sites->device}, WO_NONE};
  for (gsize i = 0; i < timeline->extents.len; i++) {
    wo_prefetch_ahead(&timeline->extents.data[i]);
    guint32 pattern = timeline->extents.data[i].pattern;
    sites[i] = by_pattern[pattern];
    if (G_LIKELY(sites[i] != WO_NONE))
      continue;
    WoExtent extent = wo_timeline_get(timeline, i);
    sites[i] = choose_site(self, &position, &extent);
    follow_backward_calls(self->sites, &position, &extent, sites[i]);
    by_pattern[pattern] = site_of_pattern(self, &extent);
  }
  wo_range_cursor_clear(&position.ranges);
  return sites;
}

static WoSiteId *assign_ooms(SiteFinder *self)
{
  const WoDevice *device = self->sites->device;
  WoSiteId *sites = g_new(WoSiteId, device->ooms.len + 1);
  Position position = {{device}, WO_NONE};
  for (gsize i = 0; i < device->ooms.len; i++) {
    WoEvent event = wo_device_get_event(device, device->ooms.data[i]);
    WoExtent request = {.birth = device->ooms.data[i] + 1, .stack = event.stack, event.context};
    sites[i] = choose_site(self, &position, &request);
  }
  wo_range_cursor_clear(&position.ranges);
  return sites;
}

static guint8 *rank_frames(const WoSites *self, const WoFrameRules *rules)
{
  const WoSymbols *symbols = self->device->symbols;
  guint32 count = wo_interner_count(&symbols->frames);
  guint8 *ranks = g_new(guint8, count + 1);
  for (WoFrameId id = 0; id < count; id++) {
    WoCodeLine line = line_of(self, wo_symbols_frame(symbols, id));
    ranks[id] = wo_frame_rank(line.file, line.function, self->frame_kinds[id], rules);
  }
  return ranks;
}

WoSites *wo_sites_new(const WoDevice *device, const WoFrameRules *rules)
{
  const WoSymbols *symbols = device->symbols;
  WoSites *self = g_new0(WoSites, 1);
  self->device = device;
  self->texts = g_string_chunk_new(4096);
  self->frame_kinds = wo_frames_classify_all(symbols, rules);
  self->stack_phases = wo_stack_phases_find(symbols, self->frame_kinds);
  self->frame_ranks = rank_frames(self, rules);

  g_autofree WoSiteId *by_stack = new_unread(wo_interner_count(&symbols->stacks));
  g_autofree WoSiteId *by_annotation = new_unread(wo_interner_count(&symbols->strings));
  SiteFinder finder = {self, rules, by_stack, .by_annotation = by_annotation};
  self->of_allocation = assign_sites(&finder, &device->allocations);
  self->of_segment =
      device->segments.is_borrowed ? self->of_allocation : assign_sites(&finder, &device->segments);
  self->of_oom = assign_ooms(&finder);
  wo_address_table_clear(&finder.by_forward);
  wo_address_table_clear(&finder.by_traceback);
  return self;
}

void wo_sites_free(WoSites *self)
{
  for (gsize i = 0; i < self->sites.len; i++)
    g_free(self->sites.data[i].label);
  wo_vector_clear(&self->sites);
  if (self->of_segment != self->of_allocation)
    g_free(self->of_segment);
  g_free(self->of_allocation);
  g_free(self->of_oom);
  g_free(self->frame_kinds);
  g_free(self->frame_ranks);
  g_free(self->stack_phases);
  wo_interner_clear(&self->keys);
  g_string_chunk_free(self->texts);
  g_free(self);
}
