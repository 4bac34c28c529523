#include "infer/wo-roles.h"


const char *wo_role_name(WoRole role)
{
  static const char *const names[] = {"parameters",  "gradients",   "optimizer_state",
                                      "activations", "temporaries", "unknown"};
  return names[role];
}

WoRole wo_role_of_category(const char *category)
{
  static const struct {
    const char *category;
    WoRole role;
  } known[] = {
      {"parameter", WO_ROLE_PARAMETER},
      {"gradient", WO_ROLE_GRADIENT},
      {"optimizer_state", WO_ROLE_OPTIMIZER_STATE},
      {"activation", WO_ROLE_ACTIVATION},
      {"input", WO_ROLE_ACTIVATION},
      {"temporary", WO_ROLE_TEMPORARY},
      {"autograd_detail", WO_ROLE_TEMPORARY},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(known); i++) {
    if (g_ascii_strcasecmp(category, known[i].category) == 0)
      return known[i].role;
  }
  return WO_ROLE_UNKNOWN;
}
