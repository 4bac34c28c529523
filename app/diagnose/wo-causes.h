/* The main cause of each out-of-memory event. */
#pragma once

#include "diagnose/wo-leak.h"
#include "query/wo-ooms.h"

typedef enum {
  WO_CAUSE_OVERSIZED_REQUEST,
  WO_CAUSE_LEAK,
  WO_CAUSE_PRIVATE_POOL,
  WO_CAUSE_FRAGMENTATION,
  WO_CAUSE_WORKING_SET,
  WO_CAUSE_OUTSIDE_ALLOCATOR, /* CUDA or a library asked the driver itself */
  WO_CAUSE_UNKNOWN,           /* the events that led to it are lost */
  WO_N_CAUSES,
} WoCauseKind;

typedef struct {
  WoCauseKind kind;
  const char *rule; /* the stable name of the one that chose it */
  gint64 leaked;    /* the part of the allocated bytes that had leaked */
} WoCause;

/* One for each of `ooms`. Free with g_free(). */
WoCause *wo_causes_find(const WoOomVector *ooms, const WoDevice *device, const WoSteps *steps,
                        const WoLeakVector *leaks);
/* A stable name for programs: "oversized_request"... */
const char *wo_cause_name(WoCauseKind kind);
