/* What each allocation is for. */
#pragma once

#include "infer/wo-steps.h"

typedef enum {
  WO_ROLE_PARAMETER,
  WO_ROLE_GRADIENT,
  WO_ROLE_OPTIMIZER_STATE,
  WO_ROLE_ACTIVATION,
  WO_ROLE_TEMPORARY,
  WO_ROLE_UNKNOWN,
  WO_N_ROLES,
} WoRole;

/* A WoRole per allocation. Free with g_free(). `any_inferred` is set when a role other than
 * unknown came from stacks and lifetimes and not from a recorded `category`. */
guint8 *wo_roles_assign(const WoSites *sites, const guint8 *phases, const WoSteps *steps,
                        gboolean *any_inferred);

/* A stable name for programs: "parameters", "optimizer_state"... */
const char *wo_role_name(WoRole role);
/* From a `category` that PyTorch's profiler recorded. */
WoRole wo_role_of_category(const char *category);
