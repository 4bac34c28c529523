#include "infer/wo-facts.h"

void wo_facts_init(WoFacts *self, const WoDevice *device, const WoFrameRules *rules)
{
  *self = (WoFacts){wo_sites_new(device, rules)};
  g_autofree guint8 *phases = wo_phases_assign(device, self->sites->stack_phases);
  wo_steps_find(&self->steps, self->sites, phases);
  self->roles = wo_roles_assign(self->sites, phases, &self->steps, &self->roles_are_inferred);
}

void wo_facts_clear(WoFacts *self)
{
  if (self->sites != NULL)
    wo_sites_free((WoSites *)g_steal_pointer(&self->sites));
  wo_steps_clear(&self->steps);
  g_clear_pointer(&self->roles, g_free);
}
