#include "infer/wo-facts.h"

#include "base/wo-sort.h"
#include "infer/wo-roles.h"
#include "infer/wo-unnamed-roles.h"

#include <string.h>

/* Roles: what the file states comes first, then what a framework's frames show, then the rest */

static WoRole stated_role(const WoSymbols *symbols, const WoContext *context)
{
  if (context->role != 0)
    return wo_role_of_name(wo_symbols_text(symbols, context->role));
  return context->category != 0 ? wo_role_of_category(wo_symbols_text(symbols, context->category))
                                : WO_ROLE_UNKNOWN;
}

static WoRole role_of_stack(WoStackPhases phases)
{
  if (phases & WO_STACK_IN_WORKSPACE)
    return WO_ROLE_WORKSPACE;
  if (phases & WO_STACK_IN_GATHER)
    return WO_ROLE_GATHERED_PARAMETER;
  if (phases & WO_STACK_IN_COMMUNICATION)
    return WO_ROLE_COMMUNICATION;
  return phases & WO_STACK_IN_KV_CACHE ? WO_ROLE_KV_CACHE : WO_ROLE_UNKNOWN;
}

/* A WoRole per context. Returns whether a census has found any parameter. */
static gboolean list_stated_roles(const WoSymbols *symbols, guint8 *roles)
{
  gboolean names_parameters = FALSE;
  for (WoContextId id = 0; id < wo_interner_count(&symbols->contexts); id++) {
    const WoContext *context = wo_symbols_context(symbols, id);
    roles[id] = stated_role(symbols, context);
    names_parameters |= context->role != 0 && roles[id] == WO_ROLE_PARAMETER;
  }
  return names_parameters;
}

/* What decides the role of all blocks with one pattern. */
typedef struct {
  gboolean is_stated;
  WoRole role;
} KnownRole;

static KnownRole find_known_role(const WoSites *sites, const WoPattern *pattern,
                                 const guint8 *stated)
{
  const WoDevice *device = sites->device;
  if (stated[pattern->context] != WO_ROLE_UNKNOWN ||
      (device->has_categories && wo_symbols_context(device->symbols, pattern->context)->category))
    return (KnownRole){TRUE, stated[pattern->context]};
  return (KnownRole){FALSE, role_of_stack(sites->stack_phases[pattern->stack])};
}

/* Returns whether any role is left that the file does not state. */
static gboolean apply_known_roles(WoFacts *self, const guint8 *stated)
{
  const WoTimeline *allocations = &self->sites->device->allocations;
  g_autofree KnownRole *of_pattern = g_new0(KnownRole, allocations->patterns.list.len + 1);
  gboolean knows_any = FALSE;
  for (gsize i = 0; i < allocations->patterns.list.len; i++) {
    of_pattern[i] = find_known_role(self->sites, &allocations->patterns.list.data[i], stated);
    knows_any |= of_pattern[i].is_stated || of_pattern[i].role != WO_ROLE_UNKNOWN;
  }

  const WoExtentRow *rows = allocations->extents.data;
  guint8 *roles = self->roles;
  gboolean has_other = FALSE;
  for (gsize i = 0, count = allocations->extents.len; i < count && (knows_any || !has_other); i++) {
    KnownRole known = of_pattern[rows[i].pattern];
    if (known.is_stated || known.role != WO_ROLE_UNKNOWN)
      roles[i] = known.role;
    has_other |= !known.is_stated && roles[i] != WO_ROLE_UNKNOWN;
  }
  return has_other;
}

/* cuBLAS's by default, before and since Hopper, and cuBLASLt's. */
static gboolean is_blas_workspace_size(gint64 size)
{
  return size == 8320 * WO_KIB || size == 32 * WO_MIB || size == WO_MIB;
}

/* Recent releases take one for each matmul, right after its result, and free it at once. */
static void name_blas_workspaces(WoFacts *self)
{
  const WoDevice *device = self->sites->device;
  const WoTimeline *extents = &device->allocations;
  for (gsize i = device->n_older + 1; i < device->allocations.extents.len; i++) {
    if (wo_timeline_get(extents, i).release == wo_timeline_get(extents, i).birth + 1 &&
        is_blas_workspace_size(wo_timeline_get(extents, i).size) &&
        wo_timeline_get(extents, i).stack == wo_timeline_get(extents, i - 1).stack &&
        self->roles[i] == WO_ROLE_TEMPORARY)
      self->roles[i] = WO_ROLE_WORKSPACE;
  }
}

/* What the first step leaves is more often a part of the model, such as an optimizer's state. So
 * its blocks, like the last steps', count only if the same stack has made others that were kept. */
static void name_kept(WoFacts *self)
{
  const WoTimeline *allocations = &self->sites->device->allocations;
  const WoIndexVector *starts = &self->steps.starts;
  if (starts->len == 0)
    return;
  guint32 n_stacks = wo_interner_count(&self->sites->device->symbols->stacks);
  g_autofree guint8 *keeps = g_new0(guint8, n_stacks);
  gboolean keeps_any = FALSE;
  gsize step = 0;
  const guint8 *end = self->roles + allocations->extents.len;
  for (guint8 *role = self->roles;
       (role = memchr(role, WO_ROLE_UNKNOWN, (gsize)(end - role))) != NULL; role++) {
    WoExtent block = wo_timeline_get(allocations, (gsize)(role - self->roles));
    while (step + 1 < starts->len && starts->data[step + 1] < block.birth)
      step++;
    if (step == 0 || step + 2 >= starts->len || block.release <= starts->data[step + 2])
      continue;
    *role = WO_ROLE_KEPT;
    keeps[block.stack] = block.stack > WO_STACK_EMPTY;
    keeps_any = TRUE;
  }
  for (gsize i = 0; keeps_any && i < allocations->extents.len; i++) {
    if (self->roles[i] == WO_ROLE_UNKNOWN && keeps[wo_timeline_get(allocations, i).stack])
      self->roles[i] = WO_ROLE_KEPT;
  }
}

/* A job with neither modules nor an optimizer has nothing that a census could name. */
static void find_roles_and_phases(WoFacts *self)
{
  const WoDevice *device = self->sites->device;
  gsize count = device->allocations.extents.len;
  g_autofree guint8 *stated = g_new(guint8, wo_interner_count(&device->symbols->contexts));
  gboolean has_census = list_stated_roles(device->symbols, stated) && device->has_facts;

  gboolean infers = !has_census && !wo_device_is_pinned_cache(device);
  self->roles = infers ? wo_roles_infer(self->sites, self->phases, &self->steps)
                       : memset(g_malloc(count + 1), WO_ROLE_UNKNOWN, count + 1);
  if (infers && !device->has_facts)
    name_blas_workspaces(self);
  self->roles_are_inferred = apply_known_roles(self, stated) && infers;
  wo_phases_refine(device, self->sites->stack_phases, self->phases);
  if (has_census && !wo_device_is_pinned_cache(device))
    wo_unnamed_roles_fill(self->sites, self->phases, &self->steps, self->roles);
  if (!wo_device_is_pinned_cache(device) && !device->has_categories)
    name_kept(self);

  /* However it came to be, as by torch.randn() in the job's own code. */
  for (gsize i = device->n_older; i < count; i++) {
    if (self->roles[i] <= WO_ROLE_BUFFER && self->phases[i] == WO_PHASE_OTHER)
      self->phases[i] = WO_PHASE_LOAD;
  }
}

void wo_facts_begin(WoFacts *self, const WoDevice *device, const WoFrameRules *rules)
{
  *self = (WoFacts){wo_sites_new(device, rules)};
  self->phases = wo_phases_assign(device, self->sites->stack_phases);
  wo_steps_find(&self->steps, self->sites, self->phases);
}

void wo_facts_complete(WoFacts *self)
{
  find_roles_and_phases(self);
  wo_texts_init(&self->texts, self->sites);
}

void wo_facts_init(WoFacts *self, const WoDevice *device, const WoFrameRules *rules)
{
  wo_facts_begin(self, device, rules);
  wo_facts_complete(self);
}

void wo_facts_clear(WoFacts *self)
{
  if (self->sites != NULL)
    wo_sites_free((WoSites *)g_steal_pointer(&self->sites));
  wo_steps_clear(&self->steps);
  wo_texts_clear(&self->texts);
  g_clear_pointer(&self->roles, g_free);
  g_clear_pointer(&self->phases, g_free);
}

/* Subjects */

WoSubject wo_facts_of_allocation(const WoFacts *self, guint32 allocation)
{
  WoExtent extent = wo_device_get_allocation(self->sites->device, allocation);
  return (WoSubject){self,
                     extent.stack,
                     extent.context,
                     self->sites->of_allocation[allocation],
                     allocation,
                     self->roles[allocation],
                     self->phases[allocation]};
}

WoSubject wo_facts_of_segment(const WoFacts *self, guint32 segment)
{
  const WoDevice *device = self->sites->device;
  WoExtent extent = wo_device_get_segment(device, segment);
  WoSubject subject = {self, .context = extent.context, .allocation = WO_NONE, WO_ROLE_UNKNOWN,
                       WO_PHASE_UNKNOWN};
  if (device->is_uncached)
    subject = wo_facts_of_allocation(self, segment);
  else if (extent.birth > 0 && extent.birth < device->events.len &&
           wo_device_get_event(device, extent.birth).action == WO_ACTION_ALLOC)
    subject = wo_facts_of_allocation(self, device->events.data[extent.birth].allocation);
  subject.stack = extent.stack;
  subject.site = self->sites->of_segment[segment];
  return subject;
}

WoSubject wo_facts_of_event(const WoFacts *self, guint32 number)
{
  const WoDevice *device = self->sites->device;
  WoEvent event = wo_device_get_event(device, number);
  if (event.action == WO_ACTION_ALLOC)
    return wo_facts_of_allocation(self, device->events.data[number].allocation);
  WoSubject subject = {self,    event.stack,     event.context,   WO_NONE,
                       WO_NONE, WO_ROLE_UNKNOWN, WO_PHASE_UNKNOWN};
  if (event.action == WO_ACTION_OOM) {
    subject.site =
        self->sites->of_oom[wo_count_at_most(device->ooms.data, device->ooms.len, number) - 1];
    subject.role = stated_role(device->symbols, wo_subject_get_context(&subject));
    subject.phase = wo_phase_of_event(device, self->sites->stack_phases, &event);
  }
  return subject;
}

const char *wo_subject_get_text(const WoSubject *self, WoAttributeId attribute)
{
  if (attribute == WO_BY_ROLE)
    return self->role != WO_ROLE_UNKNOWN ? wo_role_name(self->role) : NULL;
  if (attribute == WO_BY_PHASE)
    return self->phase != WO_PHASE_UNKNOWN ? wo_phase_name(self->phase) : NULL;
  const WoTexts *texts = &self->facts->texts;
  return wo_texts_get(
      texts, wo_texts_find(texts, attribute, self->stack, self->context, self->allocation));
}

gboolean wo_facts_are_inferred(const WoFacts *self, WoAttributeId attribute)
{
  if (attribute == WO_BY_ROLE)
    return self->roles_are_inferred;
  return attribute == WO_BY_PHASE && !self->sites->device->has_facts;
}

gboolean wo_subject_is_inferred(const WoSubject *self, WoAttributeId attribute)
{
  const WoAttribute *row = &wo_attributes[attribute];
  const WoContext *context = wo_subject_get_context(self);
  if (attribute == WO_BY_ROLE) {
    gboolean needs_census =
        self->role <= WO_ROLE_OPTIMIZER_STATE && self->role != WO_ROLE_GATHERED_PARAMETER;
    return self->role != WO_ROLE_UNKNOWN && context->role == 0 && context->category == 0 &&
           (self->facts->roles_are_inferred || needs_census);
  }
  if (attribute == WO_BY_PHASE)
    return self->phase != WO_PHASE_UNKNOWN && wo_facts_are_inferred(self->facts, attribute);
  return wo_attribute_has_field(row) && wo_context_get_text(context, row) == 0 &&
         wo_subject_get_text(self, attribute) != NULL;
}
