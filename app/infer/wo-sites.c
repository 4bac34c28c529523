#include "infer/wo-sites.h"

#include "infer/wo-phases.h"
#include "infer/wo-site-clues.h"

#include <string.h>

/* Each kind of clue is read once; these hold the answers. */
typedef struct {
  WoSites *sites;
  const WoFrameRules *rules;
  WoSiteId *by_stack;
  WoSiteId *by_traceback;  /* indexed by string */
  WoSiteId *by_annotation; /* likewise */
} SiteFinder;

/* Where a walk through a timeline has got to. */
typedef struct {
  gsize next_range;
  WoIndexVector open_ranges;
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

static WoSiteId add_site(WoSites *self, WoSite site)
{
  site.file = keep_text(self, site.file);
  site.function = keep_text(self, site.function);
  /* Equal texts are kept at one address. A comprehension shares the site of its line. */
  const char *name = site.file != NULL ? site.file : site.function;
  gint64 key[] = {site.kind, (gint64)(gintptr)name, site.line};
  WoSiteId id = wo_interner_add(&self->keys, key, sizeof key);
  if (id < self->sites.len)
    return id;

  wo_vector_push(&self->sites, site);
  return id;
}

static WoSiteId add_frame_site(WoSites *self, WoSiteKind kind, const WoFrame *frame)
{
  const WoSymbols *symbols = self->device->symbols;
  return add_site(self, (WoSite){kind, wo_symbols_text(symbols, frame->filename),
                                 MAX(frame->line, 0), wo_symbols_text(symbols, frame->name)});
}

static const WoFrame *find_innermost(const WoSites *self, WoStack stack, WoFrameKind kind)
{
  for (guint32 i = 0; i < stack.depth; i++) {
    if (self->frame_kinds[stack.frames[i]] == kind)
      return wo_symbols_frame(self->device->symbols, stack.frames[i]);
  }
  return NULL;
}

/* A line of a model library says more than the line of PyTorch that it calls. */
static const WoFrame *find_library_frame(const WoSites *self, WoStack stack)
{
  const WoSymbols *symbols = self->device->symbols;
  for (guint32 i = 0; i < stack.depth; i++) {
    const WoFrame *frame = wo_symbols_frame(symbols, stack.frames[i]);
    if (self->frame_kinds[stack.frames[i]] != WO_FRAME_LIBRARY)
      continue;
    const char *file = wo_symbols_text(symbols, frame->filename);
    if (wo_frame_is_in_folder(file, "-packages/") && !wo_frame_is_in_folder(file, "/torch/"))
      return frame;
  }
  const WoFrame *generated = find_innermost(self, stack, WO_FRAME_GENERATED);
  return generated != NULL ? generated : find_innermost(self, stack, WO_FRAME_LIBRARY);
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

static WoSiteId read_stack(WoSites *self, WoStackId id)
{
  if (id <= WO_STACK_EMPTY)
    return NO_SITE;
  WoStack stack = wo_symbols_stack(self->device->symbols, id);
  const WoFrame *frame = find_innermost(self, stack, WO_FRAME_USER);
  if (frame == NULL)
    frame = find_stated_line(self, stack);
  if (frame != NULL)
    return add_frame_site(self, WO_SITE_LINE, frame);

  g_autofree char *node = find_autograd_node(self, stack);
  if (node != NULL)
    return add_site(self, (WoSite){WO_SITE_AUTOGRAD_NODE, .function = node});
  frame = find_library_frame(self, stack);
  if (frame != NULL)
    return add_frame_site(self, WO_SITE_LIBRARY_LINE, frame);
  return self->device->is_profiled ? site_of_operator(self, stack) : NO_SITE;
}

static WoSiteId site_of_traceback(SiteFinder *self, const WoExtent *extent)
{
  const WoSymbols *symbols = self->sites->device->symbols;
  WoStringId id = wo_symbols_context(symbols, extent->context)->forward_frames;
  if (self->by_traceback[id] != WO_NONE)
    return self->by_traceback[id];

  g_auto(WoForwardLine) place = {0};
  self->by_traceback[id] = NO_SITE;
  if (wo_forward_line_find(&place, wo_symbols_text(symbols, id), self->rules))
    self->by_traceback[id] = add_site(
        self->sites, (WoSite){WO_SITE_FORWARD_LINE, place.file, place.line, place.function});
  return self->by_traceback[id];
}

/* Must be asked about events in ascending order. */
static const WoRange *innermost_range(const WoDevice *device, Position *position, guint32 event)
{
  const WoRange *ranges = device->ranges.data;
  WoIndexVector *open = &position->open_ranges;
  while (position->next_range < device->ranges.len && ranges[position->next_range].start <= event)
    wo_vector_push(open, (guint32)position->next_range++);
  while (open->len > 0 && ranges[*wo_vector_last(open)].end <= event)
    open->len--;
  return open->len > 0 ? &ranges[*wo_vector_last(open)] : NULL;
}

static WoSiteId site_of_annotation(SiteFinder *self, Position *position, const WoExtent *extent)
{
  const WoDevice *device = self->sites->device;
  const WoRange *range =
      extent->birth > 0 ? innermost_range(device, position, extent->birth - 1) : NULL;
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
  gboolean is_threads = extent->stack == WO_STACK_EMPTY && device->has_stacks;
  return add_site(self->sites, (WoSite){is_threads ? WO_SITE_NO_PYTHON : WO_SITE_UNKNOWN});
}

static WoSiteId choose_site(SiteFinder *self, Position *position, const WoExtent *extent)
{
  if (self->by_stack[extent->stack] == WO_NONE)
    self->by_stack[extent->stack] = read_stack(self->sites, extent->stack);
  WoSiteId of_stack = self->by_stack[extent->stack];
  if (of_stack != NO_SITE && wo_sites_get(self->sites, of_stack)->kind == WO_SITE_LINE)
    return of_stack;

  WoSiteId site = site_of_traceback(self, extent);
  if (site == NO_SITE)
    site = of_stack;
  if (site == NO_SITE)
    site = site_of_annotation(self, position, extent);
  if (site == NO_SITE)
    site = site_of_backward_call(self->sites, position);
  return site != NO_SITE ? site : site_without_clues(self, extent);
}

static WoSiteId *assign_sites(SiteFinder *self, const WoTimeline *timeline)
{
  WoSiteId *sites = wo_new_large(WoSiteId, timeline->extents.len);
  Position position = {.backward_caller = WO_NONE};
  for (gsize i = 0; i < timeline->extents.len; i++) {
    const WoExtent *extent = &timeline->extents.data[i];
    sites[i] = choose_site(self, &position, extent);
    follow_backward_calls(self->sites, &position, extent, sites[i]);
  }
  wo_vector_clear(&position.open_ranges);
  return sites;
}

static WoSiteId *new_unread(const WoInterner *clues)
{
  gsize size = wo_interner_count(clues) * sizeof(WoSiteId);
  return memset(g_malloc(size), 0xff, size);
}

WoSites *wo_sites_new(const WoDevice *device, const WoFrameRules *rules)
{
  const WoSymbols *symbols = device->symbols;
  WoSites *self = g_new0(WoSites, 1);
  self->device = device;
  self->texts = g_string_chunk_new(4096);
  self->frame_kinds = wo_frames_classify_all(symbols, rules);
  self->stack_phases = wo_stack_phases_find(symbols);

  g_autofree WoSiteId *by_stack = new_unread(&symbols->stacks);
  g_autofree WoSiteId *by_traceback = new_unread(&symbols->strings);
  g_autofree WoSiteId *by_annotation = new_unread(&symbols->strings);
  SiteFinder finder = {self, rules, by_stack, by_traceback, by_annotation};
  self->of_allocation = assign_sites(&finder, &device->allocations);
  self->of_segment = assign_sites(&finder, &device->segments);
  return self;
}

void wo_sites_free(WoSites *self)
{
  for (gsize i = 0; i < self->sites.len; i++)
    g_free(self->sites.data[i].label);
  wo_vector_clear(&self->sites);
  g_free(self->of_allocation);
  g_free(self->of_segment);
  g_free(self->frame_kinds);
  g_free(self->stack_phases);
  wo_interner_clear(&self->keys);
  g_string_chunk_free(self->texts);
  g_free(self);
}
