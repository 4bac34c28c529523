/* What wc-recorder.c, wc-session.c and wc-background.c share. Locks are taken in this order:
 * `control`, `lock`, the store's. */
#pragma once

#include "writer/wc-output-path.h"
#include "writer/wc-recorder.h"

typedef enum {
  WC_OFF,
  WC_ARMED, /* waiting for the first allocation */
  WC_OPEN,
  WC_BROKEN, /* the file could not be made */
} WcState;

typedef struct {
  pthread_mutex_t control; /* starting and stopping */
  pthread_mutex_t lock;    /* everything else */
  WcState state;
  uint32_t number; /* counts the recordings, so that a thread knows when its own number is stale */

  char folder[PATH_MAX];
  uint64_t max_size;
  uint64_t n_steps;
  char *properties; /* stated before the file was there; each ends with a zero byte */
  size_t properties_size;

  WcPlace place;
  WcStore store;
  WcSymbols symbols;
  uint64_t start_us; /* on the monotonic clock */

  WcMap sizes;
  WcEntries held;
  bool is_holding;
  bool cpu_yields;
  bool without_cpu; /* atomic */
  /* Counts each device's first event and segment events. Atomic. */
  uint32_t changes[WC_N_DEVICES];
} WcSession;

extern WcSession wc_session;
/* Set while a thread is inside the library, whose own allocations must not come back to it. */
extern _Thread_local bool wc_is_inside;

uint64_t wc_monotonic_us(void);

/* These two are called under `lock`. */
int wc_session_open(WcSession *self);
void wc_session_append(WcSession *self, WcEntry *entry);
