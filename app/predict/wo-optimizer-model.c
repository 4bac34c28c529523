#include "predict/wo-optimizer-model.h"

#include "predict/wo-shapes.h"

#include <string.h>

/* bitsandbytes keeps smaller tensors in 32 bits, and a float for each run of so many elements. */
#define MIN_8BIT_ELEMENTS 4096
#define ELEMENTS_PER_MAXIMUM 256

static const char *const names[] = {NULL, "sgd", "adafactor", "8bit", "no-foreach"};

gboolean wo_optimizer_parse(const char *name, WoOptimizer *optimizer)
{
  for (WoOptimizer each = WO_OPTIMIZER_SGD; each < G_N_ELEMENTS(names); each++) {
    if (g_str_equal(name, names[each])) {
      *optimizer = each;
      return TRUE;
    }
  }
  return FALSE;
}

const char *wo_optimizer_name(WoOptimizer optimizer)
{
  return optimizer < G_N_ELEMENTS(names) ? names[optimizer] : NULL;
}

WoOptimizer wo_optimizer_of_description(const char *description)
{
  if (strstr(description, "8bit") != NULL)
    return WO_OPTIMIZER_8BIT;
  if (strstr(description, "Adafactor") != NULL)
    return WO_OPTIMIZER_ADAFACTOR;
  if (strstr(description, "SGD") != NULL)
    return strstr(description, " momentum") != NULL ? WO_OPTIMIZER_SGD_MOMENTUM : WO_OPTIMIZER_SGD;
  if (strstr(description, " fused") != NULL)
    return WO_OPTIMIZER_FUSED_ADAM;
  return strstr(description, " no-foreach") != NULL ? WO_OPTIMIZER_NO_FOREACH : WO_OPTIMIZER_ADAM;
}

typedef struct {
  WoEditedTrace *trace;
  WoShapes shapes;
  WoPlace place;
  WoPlace stride; /* from one parameter to the next */
} Step;

static void add_state(Step *self, gint64 size, int count)
{
  for (int i = 0; i < count; i++)
    wo_edited_trace_add(self->trace, size, self->place, WO_PLACE_NEVER, WO_ROLE_OPTIMIZER_STATE,
                        WO_PHASE_OPTIMIZER);
}

/* `from` and `to` are in strides. */
static void add_temporary(Step *self, gint64 size, double from, double to)
{
  wo_edited_trace_add(self->trace, size, self->place + from * self->stride,
                      self->place + to * self->stride, WO_ROLE_TEMPORARY, WO_PHASE_OPTIMIZER);
}

static void add_8bit_state(Step *self, gint64 size, gint64 width)
{
  gint64 count = size / width;
  add_state(self, count >= MIN_8BIT_ELEMENTS ? count : 4 * count, 2);
  add_state(self, 4 * (count / ELEMENTS_PER_MAXIMUM), 2);
}

/* A matrix has a mean for each row and each column. One of unknown shape counts as square. */
static void add_factored_state(Step *self, gint64 size, const WoShape *shape)
{
  if (shape->rank < 2) {
    add_state(self, shape->rank == 1 ? size : llround(4 * sqrt((double)size)), 1);
    return;
  }
  add_state(self, size / MAX(wo_shape_last(shape, 0), 1), 1);
  add_state(self, size / MAX(wo_shape_last(shape, 1), 1), 1);
}

static void add_state_of(Step *self, WoOptimizer optimizer, const WoEditedBlock *gradient)
{
  const WoContext *context = wo_edited_trace_context_of(self->trace, gradient);
  WoShape shape = wo_shapes_get(&self->shapes, context->shape);
  gboolean is_half = g_str_has_suffix(wo_edited_trace_text(self->trace, context->dtype), "16");
  if (optimizer == WO_OPTIMIZER_8BIT)
    add_8bit_state(self, gradient->size, is_half ? 2 : 4);
  else if (optimizer == WO_OPTIMIZER_ADAFACTOR)
    add_factored_state(self, gradient->size, &shape);
  else if (optimizer != WO_OPTIMIZER_SGD)
    add_state(self, gradient->size, optimizer == WO_OPTIMIZER_SGD_MOMENTUM ? 1 : 2);
}

/* A loop's variable keeps one parameter's result until the next one's is made. */
static void add_temporaries_of(Step *self, WoOptimizer optimizer, gint64 size, guint n_later)
{
  if (optimizer == WO_OPTIMIZER_ADAM) {
    add_temporary(self, size, 0, n_later + 1);
  } else if (optimizer == WO_OPTIMIZER_NO_FOREACH) {
    add_temporary(self, size, 0, 0.4);
    add_temporary(self, size, 0.2, 1.6);
  } else if (optimizer == WO_OPTIMIZER_ADAFACTOR) {
    add_temporary(self, size, 0, 1.2);
  }
}

void wo_optimizer_add_step(WoOptimizer optimizer, WoEditedTrace *trace, const GArray *gradients,
                           WoPlace place, gboolean makes_state)
{
  Step step = {trace, {wo_edited_trace_get_symbols(trace)}, place, 0.5 / (gradients->len + 3)};
  for (guint i = 0; makes_state && i < gradients->len; i++)
    add_state_of(&step, optimizer, &g_array_index(gradients, WoEditedBlock, i));
  for (guint i = 0; i < gradients->len; i++) {
    step.place += step.stride;
    add_temporaries_of(&step, optimizer, g_array_index(gradients, WoEditedBlock, i).size,
                       gradients->len - 1 - i);
  }
  wo_shapes_clear(&step.shapes);
}
