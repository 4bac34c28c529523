/* The process's one recording: takes entries from any thread and puts them in order.
 *
 * PyTorch calls in here under its allocator's lock, so nothing here may take the GIL or wait for a
 * thread that could. */
#pragma once

#include "writer/wc-symbols.h"

typedef struct {
  const char *folder;
  uint64_t max_size;
  uint64_t n_steps; /* how many have ended already */
  bool is_lazy;     /* create the file at the first allocation, if there ever is one */
  bool cpu_yields;  /* at the first allocation on a GPU, take back what was recorded of the CPU */
} WcOptions;

/* Returns an errno value. */
int wc_recorder_start(const WcOptions *options);
void wc_recorder_stop(void);
/* Stops, and deletes the file. */
void wc_recorder_discard(void);
size_t wc_recorder_get_path(char *buffer, size_t size);

extern bool wc_recorder_on;

/* A cheap way out before a stack is read. */
static inline bool wc_recorder_is_on(void)
{
  return __atomic_load_n(&wc_recorder_on, __ATOMIC_RELAXED);
}

/* Fills in the entry's time, stack, queue and thread. A WC_FREE need not state its size if its
 * allocation was recorded with `remembers_size`. */
typedef struct {
  WcEntry entry;
  WcQueue queue;
  WcStack stack;
  bool remembers_size;
} WcEvent;

void wc_recorder_add(WcEvent *event);
void wc_recorder_step(void);
void wc_recorder_mark(WcType type, const char *name);
/* "key=value" */
void wc_recorder_add_property(const char *text);
/* False once the CPU has yielded. */
bool wc_recorder_wants_cpu(void);

/* For a start in mid-run. While the state to start from is fetched and added as older entries, the
 * GPUs' events are held back. Those that the state already includes are dropped. */
void wc_recorder_hold(void);
void wc_recorder_drop_held(uint8_t device);
void wc_recorder_release(void);

/* One line on standard error, without stdio's locks. */
__attribute__((format(printf, 1, 2))) void wc_complain(const char *format, ...);
