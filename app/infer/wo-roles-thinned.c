/* A thinned step lacks the later allocations that would show what a block was for, so the block
 * takes the role that its stack has in the whole steps. */
#include "infer/wo-roles.h"

typedef struct {
  gint64 stack;
  gint64 size; /* 0: any, since the batch may have varied */
} Key;

typedef struct {
  WoInterner keys;
  WO_VECTOR(guint8) roles;
} Examples;

/* What is kept was alive at a peak, which favours the longer life. */
static void add_example(Examples *self, Key key, WoRole role)
{
  guint32 id = wo_interner_add(&self->keys, &key, sizeof key);
  if (id == self->roles.len)
    wo_vector_push(&self->roles, role);
  else if (self->roles.data[id] == WO_ROLE_TEMPORARY)
    self->roles.data[id] = role;
}

static WoRole find_example(const Examples *self, const WoExtent *extent)
{
  guint32 id = wo_interner_find(&self->keys, &(Key){extent->stack, extent->size}, sizeof(Key));
  if (id == WO_NONE)
    id = wo_interner_find(&self->keys, &(Key){extent->stack}, sizeof(Key));
  return id < self->roles.len ? self->roles.data[id] : WO_ROLE_UNKNOWN;
}

/* The latest are enough, and bound the cost. */
#define MAX_EXAMPLE_STEPS 8

static void collect_examples(Examples *self, const WoDevice *device, const WoSteps *steps,
                             const guint8 *roles)
{
  const WoTimeline *timeline = &device->allocations;
  gsize last = steps->starts.len - 1;
  gsize first = MAX(steps->first_whole, last - MIN(last, MAX_EXAMPLE_STEPS));
  if (first >= last)
    return;
  guint32 end = wo_timeline_count_born(timeline, steps->starts.data[last]);
  for (guint32 i = wo_timeline_count_born(timeline, steps->starts.data[first]); i < end; i++) {
    const WoExtent *extent = &timeline->extents.data[i];
    if (roles[i] != WO_ROLE_UNKNOWN)
      add_example(self, (Key){extent->stack, extent->size}, roles[i]);
    if (roles[i] == WO_ROLE_ACTIVATION || roles[i] == WO_ROLE_TEMPORARY)
      add_example(self, (Key){extent->stack}, roles[i]);
  }
}

void wo_roles_fill_in_thinned(const WoDevice *device, const WoSteps *steps, guint8 *roles)
{
  if (steps->first_whole == 0)
    return;
  Examples examples = {0};
  collect_examples(&examples, device, steps, roles);

  guint32 end = wo_timeline_count_born(&device->allocations, device->thinned_until);
  for (guint32 i = device->n_older; i < end; i++) {
    const WoExtent *extent = &device->allocations.extents.data[i];
    gboolean is_settled = roles[i] == WO_ROLE_PARAMETER || extent->release == WO_NEVER ||
                          extent->stack == WO_STACK_NOT_CAPTURED;
    WoRole role = is_settled ? WO_ROLE_UNKNOWN : find_example(&examples, extent);
    if (role != WO_ROLE_UNKNOWN)
      roles[i] = role;
  }
  wo_interner_clear(&examples.keys);
  wo_vector_clear(&examples.roles);
}
