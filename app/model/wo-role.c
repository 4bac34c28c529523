#include "model/wo-role.h"

const char *wo_role_name(WoRole role)
{
  static const char *const names[WO_N_ROLES] = {
      "parameters",      "buffers",       "gathered_parameters", "gradients",
      "optimizer_state", "inputs",        "activations",         "kv_cache",
      "temporaries",     "communication", "workspaces",          "kept",
      "unknown",
  };
  return names[role];
}

WoRole wo_role_of_name(const char *name)
{
  WoRole role = 0;
  while (role < WO_ROLE_UNKNOWN && !g_str_equal(name, wo_role_name(role)))
    role++;
  return role;
}

const char *wo_phase_name(WoPhase phase)
{
  static const char *const names[WO_N_PHASES] = {
      "other",      "load",    "forward", "backward", "optimizer",
      "evaluation", "prefill", "decode",  "unknown",
  };
  return names[phase];
}

WoPhase wo_phase_of_name(const char *name)
{
  WoPhase phase = 0;
  while (phase < WO_PHASE_UNKNOWN && !g_str_equal(name, wo_phase_name(phase)))
    phase++;
  return phase;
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
