/* One sweep through time, with the calls that are open on each thread. */
#include "read/profiler/wo-profile-stacks.h"

#include "base/wo-memory.h"
#include "base/wo-sort.h"

/* The innermost so many. Python itself stops at a depth of 1,000. */
#define MAX_STACK_DEPTH 1024

typedef struct {
  WoProfile *profile;
  guint32 *innermost; /* of each thread: a call, or WO_NONE */
  guint32 *callers;   /* of each call that has begun: the call that was innermost then */
  WoIndexVector frames;
} Sweep;

static int compare_outermost_first(gconstpointer a, gconstpointer b, gpointer unused)
{
  const WoProfileCall *first = a;
  const WoProfileCall *second = b;
  if (first->start_ns != second->start_ns)
    return WO_COMPARE(first->start_ns, second->start_ns);
  return WO_COMPARE(second->end_ns, first->end_ns);
}

static int compare_times(gconstpointer a, gconstpointer b, gpointer unused)
{
  return WO_COMPARE(((const WoProfileChange *)a)->time_ns, ((const WoProfileChange *)b)->time_ns);
}

static void close_calls_before(Sweep *self, guint32 thread, gint64 time_ns)
{
  guint32 *innermost = &self->innermost[thread];
  while (*innermost != WO_NONE && self->profile->calls.data[*innermost].end_ns < time_ns)
    *innermost = self->callers[*innermost];
}

static void open_call(Sweep *self, guint32 index)
{
  const WoProfileCall *call = &self->profile->calls.data[index];
  close_calls_before(self, call->thread, call->start_ns + 1);
  self->callers[index] = self->innermost[call->thread];
  self->innermost[call->thread] = index;
}

static WoStackId take_stack(Sweep *self, const WoProfileChange *change)
{
  close_calls_before(self, change->thread, change->time_ns);
  self->frames.len = 0;
  guint32 index = self->innermost[change->thread];
  for (guint depth = 0; index != WO_NONE && depth < MAX_STACK_DEPTH; depth++) {
    const WoProfileCall *call = &self->profile->calls.data[index];
    if (call->end_ns >= change->time_ns)
      wo_vector_push(&self->frames, call->frame);
    index = self->callers[index];
  }
  if (self->frames.len == 0)
    return WO_STACK_NOT_CAPTURED;
  return wo_symbols_add_stack(self->profile->symbols, self->frames.data, self->frames.len);
}

static gboolean sweep(Sweep *self, GError **error)
{
  WoProfile *profile = self->profile;
  guint32 next_call = 0;
  for (gsize i = 0; i < profile->changes.len; i++) {
    WoProfileChange *change = &profile->changes.data[i];
    while (next_call < profile->calls.len &&
           profile->calls.data[next_call].start_ns <= change->time_ns)
      open_call(self, next_call++);
    change->stack = take_stack(self, change);
    if (!wo_budget_hold(profile->budget, wo_profile_footprint(profile), error))
      return FALSE;
  }
  return TRUE;
}

gboolean wo_profile_find_stacks(WoProfile *self, GError **error)
{
  /* GLib's sort is stable, which keeps the file's order within one tick, but it takes a copy. */
  if (!wo_memory_require(wo_profile_footprint(self), error))
    return FALSE;
  g_qsort_with_data(self->calls.data, (int)self->calls.len, sizeof(WoProfileCall),
                    compare_outermost_first, NULL);
  g_qsort_with_data(self->changes.data, (int)self->changes.len, sizeof(WoProfileChange),
                    compare_times, NULL);

  guint32 n_threads = wo_interner_count(&self->threads);
  g_autofree guint32 *innermost = wo_new_large(guint32, n_threads);
  g_autofree guint32 *callers = wo_new_large(guint32, self->calls.len);
  memset(innermost, 0xff, n_threads * sizeof *innermost);
  Sweep state = {self, innermost, callers};
  gboolean is_done = sweep(&state, error);
  wo_vector_clear(&state.frames);
  return is_done;
}
