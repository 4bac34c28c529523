#include "diagnose/wo-rank-summary.h"

#include "base/wo-sort.h"
#include "diagnose/wo-device-balance.h"
#include "predict/wo-shapes.h"
#include "query/wo-inputs.h"
#include "query/wo-query.h"

#include <string.h>

/* A rank's own GPUs have at least one part in so many of the work of its busiest. */
#define OWN_DIVISOR 4
#define MAX_TEXT_LENGTH 1000
/* Files that are further apart in time are of different runs. Clocks differ a little, and a rank
 * that waits for another has no events meanwhile. */
#define MAX_GAP_US (60 * G_TIME_SPAN_SECOND)

static const char *keep_text(WoRankSummary *self, const char *text)
{
  if (text == NULL)
    return NULL;
  g_autofree char *start = g_utf8_make_valid(text, (gssize)strnlen(text, MAX_TEXT_LENGTH));
  return g_string_chunk_insert_const(self->texts, start);
}

static void free_site(gpointer site)
{
  g_free(((WoSite *)site)->label);
  g_free(site);
}

static WoSite *keep_site(WoRankSummary *self, const WoSite *site)
{
  const WoCodeLine *library = &site->library;
  WoSite *copy = g_new(WoSite, 1);
  *copy = (WoSite){
      .kind = site->kind,
      .file = keep_text(self, site->file),
      .line = site->line,
      .function = keep_text(self, site->function),
      .library = {keep_text(self, library->file), library->line,
                  keep_text(self, library->function)},
  };
  g_ptr_array_add(self->sites, copy);
  return copy;
}

/* Without folders, which may differ from host to host. */
static char *name_place(const char *file, gint64 line, const char *function)
{
  return g_strdup_printf("%s:%" G_GINT64_FORMAT " %s", file != NULL ? wo_text_basename(file) : "",
                         line, function != NULL ? function : "");
}

static WoRankPart make_line_part(WoRankSummary *self, const WoSite *site, gint64 bytes)
{
  g_autofree char *own = name_place(site->file, site->line, site->function);
  g_autofree char *library = name_place(site->library.file, site->library.line, NULL);
  g_autofree char *name = g_strdup_printf("%d %s %s", site->kind, own, library);
  return (WoRankPart){keep_text(self, name), bytes, keep_site(self, site)};
}

/* The GPUs */

static const WoDevice *find_busiest(const WoSites *sites)
{
  const WoSnapshot *snapshot = sites->device->snapshot;
  const WoDevice *busiest = sites->device;
  gint64 most = -1;
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    gint64 work = device->kind == WO_DEVICE_GPU ? wo_device_count_work(device, sites) : -1;
    if (work > most) {
      busiest = device;
      most = work;
    }
  }
  return busiest;
}

static gboolean is_own(const WoDevice *device, const WoSites *sites, gint64 most_work)
{
  return OWN_DIVISOR * wo_device_count_work(device, sites) >= most_work;
}

WoAnalysis *wo_rank_analyse(const WoRank *rank, const WoSnapshot *snapshot,
                            const WoFrameRules *rules)
{
  const WoDevice *device = wo_snapshot_find_device(snapshot, rank->device_kind, rank->device);
  if (device == NULL)
    return NULL;
  g_autoptr(WoAnalysis) analysis = wo_analysis_new(device, rules);
  const WoSites *sites = analysis->facts.sites;
  const WoDevice *busiest = find_busiest(sites);
  if (is_own(device, sites, wo_device_count_work(busiest, sites)))
    return g_steal_pointer(&analysis);
  return wo_analysis_new(busiest, rules);
}

static gboolean is_mostly_loaded(const WoDevice *device, const WoSites *sites)
{
  WoMoment peak = wo_device_peak_moment(device);
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(&device->allocations, peak, peak, &alive);
  gint64 loaded = 0;
  for (gsize i = 0; i < alive.len; i++) {
    WoExtent block = wo_device_get_allocation(device, alive.data[i]);
    if (sites->stack_phases[block.stack] & WO_STACK_IN_LOADING)
      loaded += block.size;
  }
  return 2 * loaded > device->figures.peak_requested;
}

static void add_gpu_ending(WoRankGpu *gpu, const WoDevice *device, const WoSites *sites)
{
  const WoSample *sample = wo_device_sample_at(device, wo_device_last_moment(device));
  if (sample != NULL) {
    gpu->outside = sample->outside;
    gpu->total_memory = sample->total;
  }
  if (!wo_device_ends_in_oom(device))
    return;
  WoOomVector ooms = {0};
  wo_ooms_measure(&ooms, device);
  const WoOom *oom = &ooms.data[wo_ooms_choose_main(&ooms)];
  /* Others' memory is not in the way of a request that a limit refused. */
  gpu->shortfall = oom->is_limited ? -1 : MAX(oom->request - oom->device_free, 0);
  if (sample != NULL && !oom->is_limited)
    gpu->outside = MAX(sample->total - wo_oom_capacity(oom), 0);
  gpu->is_loaded |= (sites->stack_phases[wo_device_get_event(device, oom->event).stack] &
                     WO_STACK_IN_LOADING) != 0;
  wo_vector_clear(&ooms);
}

static WoSite *keep_largest_site(WoRankSummary *self, const WoDevice *device,
                                 const WoFrameRules *rules)
{
  g_autoptr(WoSites) sites = wo_sites_new(device, rules);
  g_autoptr(WoGroups) peak = wo_query_sites_at(sites, wo_device_peak_moment(device));
  if (peak->groups.len == 0)
    return NULL;
  return keep_site(self, wo_sites_get(sites, peak->groups.data[0].key));
}

static void add_gpus(WoRankSummary *self, const WoSites *sites, const WoFrameRules *rules)
{
  const WoSnapshot *snapshot = sites->device->snapshot;
  gint64 most_work = wo_device_count_work(find_busiest(sites), sites);
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    if (device->kind != WO_DEVICE_GPU)
      continue;
    WoRankGpu gpu = {device->index, device->figures, is_own(device, sites, most_work),
                     .is_loaded = is_mostly_loaded(device, sites), .shortfall = -1};
    if (!gpu.is_own)
      gpu.site = keep_largest_site(self, device, rules);
    add_gpu_ending(&gpu, device, sites);
    wo_vector_push(&self->gpus, gpu);
  }
}

static void add_times(WoRankSummary *self, const WoSnapshot *snapshot)
{
  for (gsize i = 0; i < snapshot->devices.len; i++) {
    const WoDevice *device = snapshot->devices.data[i];
    if (!device->has_times || device->events.len == 0)
      continue;
    gint64 start = wo_device_time_at(device, 0);
    self->start_us = self->start_us != 0 ? MIN(self->start_us, start) : start;
    self->end_us = MAX(self->end_us, wo_device_time_at(device, wo_device_last_moment(device)));
  }
}

/* The one device */

static int compare_largest_first(gconstpointer a, gconstpointer b, gpointer unused)
{
  return WO_COMPARE(((const WoRankPart *)b)->bytes, ((const WoRankPart *)a)->bytes);
}

static void add_part(WoRankParts *parts, WoRankPart part)
{
  for (gsize i = 0; i < parts->largest.len; i++) {
    if (g_strcmp0(parts->largest.data[i].name, part.name) == 0) {
      parts->largest.data[i].bytes += part.bytes;
      return;
    }
  }
  wo_vector_push(&parts->largest, part);
}

static void add_groups(WoRankSummary *self, WoRankPartKind kind, const WoFacts *facts,
                       WoMoment moment, WoAttributeId attribute)
{
  WoRankParts *parts = &self->parts[kind];
  g_autoptr(WoGroups) groups =
      wo_query_run(facts, &(WoQuery){.first = moment, .last = moment, {attribute}, 1});
  for (gsize i = 0; i < groups->groups.len && parts->largest.len < WO_MAX_RANK_PARTS; i++) {
    const WoGroup *group = &groups->groups.data[i];
    if (wo_attribute_key_is_unknown(facts, attribute, group->key))
      continue;
    if (attribute == WO_BY_SITE) {
      add_part(parts, make_line_part(self, wo_sites_get(facts->sites, group->key), group->bytes));
    } else {
      g_autofree char *name = wo_attribute_key_to_text(facts, attribute, group->key);
      add_part(parts, (WoRankPart){keep_text(self, name), group->bytes});
    }
  }
  parts->is_known = parts->largest.len > 0;
}

static WoRankPart make_holder_part(WoRankSummary *self, const WoHolder *holder,
                                   const WoSymbols *symbols)
{
  g_autofree char *name = wo_holder_describe(holder, symbols);
  const char *path = holder->path != 0 ? wo_symbols_text(symbols, holder->path) : NULL;
  return (WoRankPart){keep_text(self, name), holder->bytes, .path = keep_text(self, path)};
}

static void add_holders(WoRankSummary *self, const WoAnalysis *analysis)
{
  WoRankParts *parts = &self->parts[WO_PART_HOLDER];
  const WoHolderSearch *search = analysis->holders.search;
  if (search == NULL)
    return;
  parts->is_known = TRUE;
  for (gsize i = 0; i < analysis->holders.holders.len; i++) {
    const WoHolder *holder = analysis->holders.holders.data[i].holder;
    if (wo_holder_can_let_go(holder) && !wo_holder_is_left_over(holder, search) &&
        parts->largest.len < WO_MAX_RANK_PARTS)
      add_part(parts, make_holder_part(self, holder, analysis->device->symbols));
  }
}

static void add_request(WoRankSummary *self, const WoFacts *facts, const WoOom *oom)
{
  WoSubject request = wo_facts_of_event(facts, oom->event);
  const WoSite *site = wo_sites_get(facts->sites, request.site);
  self->total += oom->request;
  if (site->file != NULL)
    add_part(&self->parts[WO_PART_LINE], make_line_part(self, site, oom->request));
}

static void add_input(WoRankSummary *self, const WoDevice *device, WoMoment moment)
{
  WoCallInputs inputs = moment > 0 ? wo_inputs_before(device, moment - 1) : (WoCallInputs){0};
  if (inputs.count == 0)
    return;
  g_auto(WoShapes) shapes = {device->symbols};
  WoShape shape = wo_shapes_get(&shapes, inputs.tensors[0].shape);
  if (shape.rank == 0)
    return;
  self->input = keep_text(self, wo_symbols_text(device->symbols, inputs.tensors[0].shape));
  self->n_input_dimensions = shape.rank;
  self->n_input_elements = wo_shape_count_elements(&shape);
}

static void add_worst_moment(WoRankSummary *self, const WoAnalysis *analysis, const WoSteps *steps)
{
  const WoDevice *device = analysis->device;
  const WoFacts *facts = &analysis->facts;
  const WoOom *oom = self->has_died_there ? &analysis->ooms.data[analysis->main_oom] : NULL;
  WoMoment moment = oom != NULL ? oom->event + 1 : wo_device_peak_moment(device);
  self->total = wo_series_at(&device->allocations.total, moment);
  guint32 step = wo_steps_at(steps, moment);
  if (step != WO_NONE && step < steps->second_loop)
    self->step = wo_steps_get_number(steps, step);

  add_holders(self, analysis);
  add_groups(self, WO_PART_LINE, facts, moment, WO_BY_SITE);
  add_groups(self, WO_PART_MODULE, facts, moment, WO_BY_MODULE_PATTERN);
  add_groups(self, WO_PART_ROLE, facts, moment, WO_BY_ROLE);
  if (oom != NULL)
    add_request(self, facts, oom);
  for (WoRankPartKind kind = 0; kind < WO_N_PART_KINDS; kind++)
    g_qsort_with_data(self->parts[kind].largest.data, (int)self->parts[kind].largest.len,
                      sizeof(WoRankPart), compare_largest_first, NULL);
  add_input(self, device, moment);
}

static gsize count_whole_steps(const WoSteps *steps)
{
  return steps->starts.len - (steps->starts.len > 0 && !steps->last_is_whole);
}

static void add_steps(WoRankSummary *self, const WoAnalysis *analysis)
{
  const WoSteps *steps = &analysis->facts.steps;
  self->n_whole_steps = count_whole_steps(steps);
  self->could_show_leak = wo_analysis_has_enough_steps(analysis);
  if (self->n_whole_steps <= steps->first_whole)
    return;
  gsize count = self->n_whole_steps - steps->first_whole;
  g_autofree WoSortItem *peaks = g_new0(WoSortItem, count);
  for (gsize i = 0; i < count; i++) {
    WoMomentRange step = wo_steps_get_moments(steps, (guint32)(steps->first_whole + i));
    peaks[i].key =
        (guint64)wo_series_extremes(&analysis->device->allocations.total, step.first, step.last)
            .high;
  }
  wo_sort_items(peaks, count);
  self->usual_step_peak = (gint64)peaks[(count - 1) / 2].key;
}

/* One holder may keep tensors from many lines. */
static void add_leak(WoRankSummary *self, const WoAnalysis *analysis)
{
  if (analysis->leaks.len == 0)
    return;
  const WoLeak *largest = &analysis->leaks.data[0];
  self->leak = make_line_part(self, wo_sites_get(analysis->facts.sites, largest->site), 0);
  for (gsize i = 0; i < analysis->leaks.len; i++) {
    const WoLeak *leak = &analysis->leaks.data[i];
    if (leak == largest || (leak->holder != NULL && leak->holder == largest->holder)) {
      self->leak.bytes += leak->bytes;
      self->leak_per_step += leak->bytes_per_step;
    }
  }
  if (wo_leak_has_holder_to_fix(largest))
    self->leak_holder = make_holder_part(self, largest->holder, analysis->device->symbols);
}

guint wo_snapshot_hash_host(const WoSnapshot *snapshot)
{
  WoStringId host = snapshot->recording.host;
  return host != 0 ? g_str_hash(wo_symbols_text(&snapshot->symbols, host)) : 0;
}

gboolean wo_rank_summaries_are_concurrent(const WoRankSummary *one, const WoRankSummary *other)
{
  double gap =
      (double)MAX(one->start_us, other->start_us) - (double)MIN(one->end_us, other->end_us);
  return one->end_us == 0 || other->end_us == 0 || gap <= MAX_GAP_US;
}

WoSteps wo_rank_number_steps(const WoRank *rank, const WoAnalysis *analysis)
{
  WoSteps steps = analysis->facts.steps;
  gint64 n_earlier = rank->step - (gint64)count_whole_steps(&steps);
  if (analysis->device->starts_mid_run && !analysis->device->is_recorded && n_earlier > 0)
    steps.first_number = (guint64)n_earlier;
  return steps;
}

WoRankSummary *wo_rank_summary_new(const WoRank *rank, const WoAnalysis *analysis,
                                   const WoFrameRules *rules)
{
  WoRankSummary *self = g_atomic_rc_box_new0(WoRankSummary);
  self->texts = g_string_chunk_new(1024);
  self->sites = g_ptr_array_new_with_free_func(free_site);
  if (analysis == NULL)
    return self;

  const WoDevice *device = analysis->device;
  self->host = wo_snapshot_hash_host(device->snapshot);
  self->device_kind = device->kind;
  self->device = device->index;
  self->has_died_there = wo_device_ends_in_oom(device);
  add_times(self, device->snapshot);
  add_gpus(self, analysis->facts.sites, rules);
  add_steps(self, analysis);
  WoSteps steps = wo_rank_number_steps(rank, analysis);
  if (device->is_recorded && steps.starts.len > 0)
    self->last_step = wo_steps_get_number(&steps, (guint32)steps.starts.len - 1);
  add_worst_moment(self, analysis, &steps);
  add_leak(self, analysis);
  return self;
}

WoRankSummary *wo_rank_summary_ref(WoRankSummary *self)
{
  return g_atomic_rc_box_acquire(self);
}

static void clear_summary(gpointer data)
{
  WoRankSummary *self = data;
  wo_vector_clear(&self->gpus);
  for (WoRankPartKind kind = 0; kind < WO_N_PART_KINDS; kind++)
    wo_vector_clear(&self->parts[kind].largest);
  if (self->curves != NULL)
    self->free_curves(self->curves);
  g_string_chunk_free(self->texts);
  g_ptr_array_unref(self->sites);
}

void wo_rank_summary_unref(WoRankSummary *self)
{
  g_atomic_rc_box_release_full(self, clear_summary);
}

const WoRankGpu *wo_rank_summary_get_gpu(const WoRankSummary *self, int index)
{
  for (gsize i = 0; i < self->gpus.len; i++) {
    if (self->gpus.data[i].index == index)
      return &self->gpus.data[i];
  }
  return NULL;
}

const WoRankPart *wo_rank_parts_get(const WoRankParts *self, const char *name)
{
  for (gsize i = 0; i < self->largest.len; i++) {
    if (g_str_equal(self->largest.data[i].name, name))
      return &self->largest.data[i];
  }
  return NULL;
}

gint64 wo_rank_parts_find(const WoRankParts *self, const char *name)
{
  const WoRankPart *part = wo_rank_parts_get(self, name);
  if (part != NULL)
    return part->bytes;
  return self->largest.len >= WO_MAX_RANK_PARTS ? wo_vector_last(&self->largest)->bytes : 0;
}
