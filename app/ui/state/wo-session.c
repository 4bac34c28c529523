#include "ui/state/wo-session.h"

#include "base/wo-sort.h"
#include "explain/wo-labels.h"

#define FIT_MARGIN 0.15

struct _WoSession {
  GObject parent_instance;
  WoViewState state;
  gboolean has_chosen_axis;
  GPtrArray *path_map; /* or NULL */
};

G_DEFINE_FINAL_TYPE(WoSession, wo_session, G_TYPE_OBJECT)

static guint changed_signal;

static void notify(WoSession *self, WoChanges changes)
{
  if (changes != 0)
    g_signal_emit(self, changed_signal, 0, changes);
}

static void clear_highlight(WoViewState *state)
{
  g_clear_pointer(&state->style.highlight, g_bytes_unref);
  g_clear_pointer(&state->highlight_name, g_free);
  state->highlighted_site = WO_NONE;
}

static void clear_filter(WoViewState *state)
{
  g_clear_pointer(&state->filter, g_bytes_unref);
  g_clear_pointer(&state->filter_name, g_free);
}

/* Returns WO_CHANGED_PERIOD if there was one. */
static WoChanges collapse_period(WoViewState *state)
{
  WoChanges changes = wo_view_state_has_period(state) ? WO_CHANGED_PERIOD : 0;
  state->period = (WoMomentRange){state->cursor, state->cursor};
  g_clear_pointer(&state->period_name, g_free);
  return changes;
}

static void wo_session_finalize(GObject *object)
{
  WoSession *self = WO_SESSION(object);
  g_free(self->state.period_name);
  clear_highlight(&self->state);
  clear_filter(&self->state);
  g_clear_pointer(&self->state.prediction, wo_prediction_unref);
  g_clear_pointer(&self->state.sources, wo_source_files_unref);
  g_clear_pointer(&self->path_map, g_ptr_array_unref);
  g_clear_pointer(&self->state.scene, wo_scene_unref);
  G_OBJECT_CLASS(wo_session_parent_class)->finalize(object);
}

static void wo_session_class_init(WoSessionClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = wo_session_finalize;
  changed_signal = g_signal_new("changed", WO_TYPE_SESSION, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                G_TYPE_NONE, 1, G_TYPE_UINT);
}

static void wo_session_init(WoSession *self)
{
  self->state.style = (WoPlotStyle){
      .theme = wo_theme_get(FALSE), .detail = WO_DEFAULT_DETAIL, .stack = WO_STACK_AUTO};
  self->state.cache_detail = WO_DEFAULT_DETAIL;
}

WoSession *wo_session_new(WoScene *scene)
{
  WoSession *self = g_object_new(WO_TYPE_SESSION, NULL);
  wo_session_set_scene(self, scene);
  return self;
}

const WoViewState *wo_session_state(WoSession *self)
{
  return &self->state;
}

WoPlotStyle wo_session_style_for(WoSession *self, WoPlotKind kind)
{
  WoPlotStyle style = self->state.style;
  if (kind == WO_PLOT_CACHE)
    style.detail = self->state.cache_detail;
  return style;
}

WoRgb wo_session_line_color(WoSession *self, guint32 allocation)
{
  const WoColoring *coloring = wo_scene_get_coloring(self->state.scene, WO_BY_SITE);
  return wo_theme_slot(self->state.style.theme, coloring->of_allocation[allocation]);
}

void wo_session_observe(WoSession *self, gpointer observer, WoSessionHandler handler)
{
  g_signal_connect_object(self, "changed", G_CALLBACK(handler), observer, G_CONNECT_SWAPPED);
  handler(observer, WO_CHANGED_ALL);
}

static void replace_scene(WoSession *self, WoScene *scene, WoMoment cursor)
{
  WoViewState *state = &self->state;
  /* Observers may still point into the old scene until they have been told. */
  g_autoptr(WoScene) old_scene = state->scene;
  g_autoptr(WoSourceFiles) old_sources = state->sources;
  const WoDevice *device = wo_scene_get_device(scene);

  state->scene = wo_scene_ref(scene);
  state->device = device;
  state->sources = wo_source_files_new(device->snapshot, self->path_map);
  if (state->prediction != NULL && !wo_prediction_applies_to(state->prediction, device))
    g_clear_pointer(&state->prediction, wo_prediction_unref);
  /* Never back to events, which would reshape the plot at the moment that a followed job ends. */
  gboolean needs_time = !self->has_chosen_axis && wo_axis_default(device) == WO_AXIS_TIME;
  state->viewport = wo_viewport_whole(device, needs_time ? WO_AXIS_TIME : state->viewport.axis);
  state->cursor = cursor;
  collapse_period(state);
  state->selection = WO_NO_SELECTION;
  state->hover = WO_NO_SELECTION;
  clear_highlight(state);
  clear_filter(state);
  notify(self, WO_CHANGED_ALL);
}

void wo_session_set_scene(WoSession *self, WoScene *scene)
{
  const WoDevice *device = wo_scene_get_device(scene);
  guint32 oom = wo_scene_get_analysis(scene)->main_oom;
  replace_scene(self, scene,
                oom != WO_NONE ? device->ooms.data[oom] + 1 : wo_device_peak_moment(device));
}

void wo_session_advance(WoSession *self, WoScene *scene)
{
  replace_scene(self, scene, wo_device_last_moment(wo_scene_get_device(scene)));
}

void wo_session_set_following(WoSession *self, gboolean is_following)
{
  if (is_following == self->state.is_following)
    return;
  self->state.is_following = is_following;
  notify(self, WO_CHANGED_FOLLOWING);
}

static WoChanges update_viewport(WoSession *self, const WoViewport *viewport)
{
  WoViewport *current = &self->state.viewport;
  gboolean is_same = current->axis == viewport->axis && current->x.start == viewport->x.start &&
                     current->x.end == viewport->x.end && current->y.start == viewport->y.start &&
                     current->y.end == viewport->y.end;
  *current = *viewport;
  return is_same ? 0 : WO_CHANGED_VIEWPORT;
}

void wo_session_set_viewport(WoSession *self, const WoViewport *viewport)
{
  if (!wo_viewport_is_whole(viewport, self->state.device))
    wo_session_set_following(self, FALSE);
  self->has_chosen_axis |= viewport->axis != self->state.viewport.axis;
  notify(self, update_viewport(self, viewport));
}

void wo_session_set_style(WoSession *self, const WoPlotStyle *style)
{
  WoPlotStyle merged = *style;
  merged.highlight = self->state.style.highlight;
  merged.detail = self->state.style.detail;
  if (merged.color_by != self->state.style.color_by)
    merged.hidden = 0;
  self->state.style = merged;
  notify(self, WO_CHANGED_STYLE);
}

void wo_session_set_hidden(WoSession *self, WoSlotSet hidden)
{
  const WoColoring *coloring = wo_scene_get_coloring(self->state.scene, self->state.style.color_by);
  WoSlotSet used = 0;
  for (guint slot = 0; slot < WO_N_SLOTS; slot++) {
    if (coloring->labels[slot] != NULL || coloring->n_tinted > 0)
      used |= 1U << slot;
  }
  self->state.style.hidden = (used & ~hidden) != 0 && (used & hidden) != 0 ? hidden : 0;
  notify(self, WO_CHANGED_STYLE);
}

void wo_session_set_detail(WoSession *self, WoPlotKind kind, guint32 detail)
{
  *(kind == WO_PLOT_CACHE ? &self->state.cache_detail : &self->state.style.detail) = detail;
  notify(self, WO_CHANGED_STYLE);
}

void wo_session_set_prediction(WoSession *self, WoPrediction *prediction)
{
  if (prediction == self->state.prediction)
    return;
  g_autoptr(WoPrediction) old = self->state.prediction;
  self->state.prediction = prediction != NULL ? wo_prediction_ref(prediction) : NULL;
  notify(self, WO_CHANGED_STYLE);
}

void wo_session_set_path_map(WoSession *self, GPtrArray *path_map)
{
  g_autoptr(GPtrArray) old_map = self->path_map;
  g_autoptr(WoSourceFiles) old_sources = self->state.sources;
  self->path_map = g_ptr_array_ref(path_map);
  self->state.sources = wo_source_files_new(self->state.device->snapshot, path_map);
  notify(self, WO_CHANGED_SOURCES);
}

static void set_highlight(WoSession *self, GBytes *mask, const char *name, WoSiteId site)
{
  if (mask == self->state.style.highlight)
    return;
  clear_highlight(&self->state);
  if (mask != NULL) {
    self->state.style.highlight = g_bytes_ref(mask);
    self->state.highlight_name = g_strdup(name);
    self->state.highlighted_site = site;
  }
  notify(self, WO_CHANGED_HIGHLIGHT);
}

void wo_session_set_highlight(WoSession *self, GBytes *mask, const char *name)
{
  if (mask != NULL)
    set_highlight(self, mask, name, WO_NONE);
  else
    set_highlight(self, self->state.filter, self->state.filter_name, WO_NONE);
}

void wo_session_set_filter(WoSession *self, GBytes *mask, const char *name)
{
  WoViewState *state = &self->state;
  if (mask == state->filter && mask == state->style.highlight)
    return;
  /* The arguments may be the state's own. */
  g_autoptr(GBytes) old_mask = state->filter;
  g_autofree char *old_name = state->filter_name;
  state->filter = mask != NULL ? g_bytes_ref(mask) : NULL;
  state->filter_name = mask != NULL ? g_strdup(name) : NULL;
  if (mask == state->style.highlight)
    notify(self, WO_CHANGED_HIGHLIGHT);
  else
    set_highlight(self, mask, state->filter_name, WO_NONE);
}

void wo_session_highlight_site(WoSession *self, WoSiteId site)
{
  wo_session_set_following(self, FALSE);
  const WoSites *sites = wo_scene_get_sites(self->state.scene);
  gsize count = self->state.device->allocations.extents.len;
  guint8 *members = g_new(guint8, count + 1);
  for (gsize i = 0; i < count; i++)
    members[i] = sites->of_allocation[i] == site;
  g_autoptr(GBytes) mask = g_bytes_new_take(members, count);
  set_highlight(self, mask, wo_site_label(wo_sites_get(sites, site)), site);
}

void wo_session_highlight_group(WoSession *self, WoSlotSet group)
{
  const WoColoring *coloring = wo_scene_get_coloring(self->state.scene, self->state.style.color_by);
  g_auto(WoIndexVector) members = {0};
  for (guint32 i = 0; i < self->state.device->allocations.extents.len; i++) {
    if (wo_slot_set_has(group, coloring->of_allocation[i]))
      wo_vector_push(&members, i);
  }
  g_autofree char *name = wo_coloring_describe_group(coloring, group);
  wo_session_highlight_allocations(self, &members, name);
}

void wo_session_highlight_allocations(WoSession *self, const WoIndexVector *allocations,
                                      const char *name)
{
  wo_session_set_following(self, FALSE);
  gsize count = self->state.device->allocations.extents.len;
  guint8 *members = g_new0(guint8, count + 1);
  for (gsize i = 0; i < allocations->len; i++)
    members[allocations->data[i]] = 1;
  g_autoptr(GBytes) mask = g_bytes_new_take(members, count);
  set_highlight(self, mask, name, WO_NONE);
}

static gboolean replace_selection(WoSelection *current, WoSelection wanted)
{
  gboolean differs = current->allocation != wanted.allocation || current->segment != wanted.segment;
  *current = wanted;
  return differs;
}

void wo_session_set_hover(WoSession *self, WoSelection hover)
{
  notify(self, replace_selection(&self->state.hover, hover) ? WO_CHANGED_HOVER : 0);
}

void wo_session_set_period(WoSession *self, WoMomentRange period, const char *name)
{
  WoViewState *state = &self->state;
  wo_session_set_following(self, FALSE);
  period.last = MIN(period.last, wo_device_last_moment(state->device));
  period.first = MIN(period.first, period.last);
  g_autofree char *old_name = state->period_name;
  state->period_name = period.first < period.last ? g_strdup(name) : NULL;
  state->period = period;
  state->cursor = period.last;
  notify(self, WO_CHANGED_PERIOD | WO_CHANGED_CURSOR);
}

void wo_session_clear_period(WoSession *self)
{
  notify(self, collapse_period(&self->state));
}

static void set_period_of_steps(WoSession *self, WoMomentRange period)
{
  g_autofree char *name =
      wo_steps_name_period(&wo_scene_get_facts(self->state.scene)->steps, period);
  wo_session_set_period(self, period, name);
}

void wo_session_extend_period(WoSession *self, WoMomentRange more)
{
  WoMomentRange period = self->state.period;
  set_period_of_steps(self,
                      (WoMomentRange){MIN(period.first, more.first), MAX(period.last, more.last)});
}

void wo_session_select_step(WoSession *self, guint32 step)
{
  const WoSteps *steps = &wo_scene_get_facts(self->state.scene)->steps;
  if (step < steps->starts.len)
    set_period_of_steps(self, wo_steps_get_moments(steps, step));
}

void wo_session_select(WoSession *self, WoSelection selection, WoMoment cursor)
{
  WoViewState *state = &self->state;
  wo_session_set_following(self, FALSE);
  cursor = MIN(cursor, wo_device_last_moment(state->device));
  WoChanges changes = replace_selection(&state->selection, selection) ? WO_CHANGED_SELECTION : 0;
  if (cursor != state->cursor)
    changes |= WO_CHANGED_CURSOR;
  state->cursor = cursor;
  if (cursor < state->period.first || cursor > state->period.last)
    changes |= collapse_period(state);

  WoViewport viewport = state->viewport;
  WoMomentRange in_view = wo_viewport_moments_in(&viewport, state->device, viewport.x);
  if (cursor < in_view.first || cursor > in_view.last)
    wo_viewport_reveal(&viewport, state->device, cursor);
  notify(self, changes | update_viewport(self, &viewport));
}

void wo_session_select_allocation(WoSession *self, guint32 allocation)
{
  WoExtent extent = wo_device_get_allocation(self->state.device, allocation);
  WoMoment cursor =
      wo_extent_is_alive(extent, self->state.cursor) ? self->state.cursor : extent.birth;
  wo_session_select(self, (WoSelection){allocation, WO_NONE}, cursor);
}

void wo_session_go_to(WoSession *self, WoMoment moment)
{
  const WoDevice *device = self->state.device;
  moment = MIN(moment, wo_device_last_moment(device));
  WoSelection subject = WO_NO_SELECTION;
  if (moment > 0) {
    WoEvent event = wo_device_get_event(device, moment - 1);
    int sign = wo_action_reserve_sign(event.action);
    subject.allocation = device->events.data[moment - 1].allocation;
    if (sign != 0)
      subject.segment = wo_timeline_find_address(&device->segments, sign > 0 ? moment : moment - 1,
                                                 event.address);
    else if (event.action == WO_ACTION_ANNOTATE)
      subject.allocation = wo_timeline_find_address(&device->allocations, moment, event.address);
  }
  wo_session_select(self, subject, moment);
}

void wo_session_go_to_next_oom(WoSession *self)
{
  const WoIndexVector *ooms = &self->state.device->ooms;
  if (ooms->len == 0)
    return;
  WoMoment cursor = self->state.cursor;
  gsize n_passed = cursor == 0 ? 0 : wo_count_at_most(ooms->data, ooms->len, cursor - 1);
  wo_session_go_to(self, ooms->data[n_passed % ooms->len] + 1);
}

guint32 wo_session_selected_segment(WoSession *self)
{
  const WoViewState *state = &self->state;
  if (state->selection.allocation == WO_NONE)
    return state->selection.segment;
  WoExtent allocation = wo_device_get_allocation(state->device, state->selection.allocation);
  return wo_timeline_find_address(&state->device->segments, allocation.birth, allocation.address);
}

void wo_session_select_neighbour(WoSession *self, WoPlotKind kind, gboolean above)
{
  const WoViewState *state = &self->state;
  gboolean is_trace = kind == WO_PLOT_TRACE;
  g_auto(WoIndexVector) alive = {0};
  wo_timeline_list_alive(is_trace ? &state->device->allocations : &state->device->segments,
                         state->cursor, state->cursor, &alive);
  if (alive.len == 0)
    return;

  guint32 current = is_trace ? state->selection.allocation : wo_session_selected_segment(self);
  gsize n_at_or_below = wo_count_at_most(alive.data, alive.len, current);
  gboolean is_alive = n_at_or_below > 0 && alive.data[n_at_or_below - 1] == current;
  gsize position = above ? n_at_or_below : n_at_or_below + alive.len - 1 - (is_alive ? 1 : 0);
  guint32 next = alive.data[position % alive.len];
  wo_session_select(self, is_trace ? (WoSelection){next, WO_NONE} : (WoSelection){WO_NONE, next},
                    state->cursor);
}

void wo_session_zoom(WoSession *self, double factor)
{
  const WoViewState *state = &self->state;
  WoViewport viewport = state->viewport;
  double anchor = wo_interval_fraction(
      viewport.x, wo_viewport_moment_middle(&viewport, state->device, state->cursor));
  wo_viewport_zoom_x(&viewport, state->device, factor, anchor >= 0 && anchor <= 1 ? anchor : 0.5);
  wo_session_set_viewport(self, &viewport);
}

static void fit_moments(WoSession *self, WoMoment first, WoMoment last)
{
  const WoViewState *state = &self->state;
  WoViewport viewport = wo_viewport_of_moments(state->device, state->viewport.axis, first, last);
  wo_viewport_zoom_x(&viewport, state->device, 1 / (1 + 2 * FIT_MARGIN), 0.5);
  wo_session_set_viewport(self, &viewport);
}

void wo_session_fit_period(WoSession *self)
{
  if (wo_view_state_has_period(&self->state))
    fit_moments(self, self->state.period.first + 1, self->state.period.last);
}

void wo_session_fit_selection(WoSession *self)
{
  const WoViewState *state = &self->state;
  const WoExtentRow *extent = NULL;
  if (state->selection.allocation != WO_NONE)
    extent = &state->device->allocations.extents.data[state->selection.allocation];
  else if (state->selection.segment != WO_NONE)
    extent = &state->device->segments.extents.data[state->selection.segment];

  if (extent != NULL)
    fit_moments(self, extent->birth, extent->death - 1);
  else
    wo_session_fit_period(self);
}
