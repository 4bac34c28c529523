/* What a block is for, and the part of the job's work in which it was made. */
#pragma once

#include <glib.h>

typedef enum {
  WO_ROLE_PARAMETER,
  WO_ROLE_BUFFER,
  WO_ROLE_GATHERED_PARAMETER, /* FSDP's whole copy of a sharded one */
  WO_ROLE_GRADIENT,
  WO_ROLE_OPTIMIZER_STATE,
  WO_ROLE_INPUT,
  WO_ROLE_ACTIVATION,
  WO_ROLE_KV_CACHE,
  WO_ROLE_TEMPORARY,
  WO_ROLE_COMMUNICATION,
  WO_ROLE_WORKSPACE,
  WO_ROLE_KEPT, /* made in a step and kept beyond the next, as by a leak or a cache */
  WO_ROLE_UNKNOWN,
  WO_N_ROLES,
} WoRole;

typedef enum {
  WO_PHASE_OTHER,
  WO_PHASE_LOAD,
  WO_PHASE_FORWARD,
  WO_PHASE_BACKWARD,
  WO_PHASE_OPTIMIZER,
  WO_PHASE_EVALUATION,
  WO_PHASE_PREFILL,
  WO_PHASE_DECODE,
  WO_PHASE_UNKNOWN, /* the block has no stack */
  WO_N_PHASES,
} WoPhase;

/* Stable names for programs: "parameters", "optimizer_state"; "forward", "decode". Any other name
 * is that of the unknown one. */
const char *wo_role_name(WoRole role);
WoRole wo_role_of_name(const char *name);
const char *wo_phase_name(WoPhase phase);
WoPhase wo_phase_of_name(const char *name);

/* From a `category` that PyTorch's profiler recorded. */
WoRole wo_role_of_category(const char *category);
