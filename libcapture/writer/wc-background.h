/* The thread that does what would be too slow for the job's own: it folds ahead, samples the
 * devices and copies to a remote folder. A process has one at a time. Once it is stopped or
 * dismissed it touches nothing of its recording again, even if it had to be left behind. */
#pragma once

#include "writer/wc-store.h"

typedef struct {
  WcStore *store;
  const char *remote_path; /* or NULL */
  pthread_mutex_t *lock;   /* the one under which the store is appended to */
  /* By device: 0 until its first event, and another number after each segment event. Written
   * atomically, under `lock`. */
  const uint32_t *changes;
  /* These two are called under `lock`. If the first returns false, the device is measured again at
   * the next tick. Else it has set how much of `used` is not the allocator's. */
  bool (*add_sample)(uint8_t device, uint64_t used, uint64_t total, uint64_t *outside);
  void (*add_property)(const char *text);
  /* Called about ten times a second, while the store is open. */
  void (*on_tick)(void);
} WcBackgroundWork;

typedef enum {
  WC_BACKGROUND_ENDED,
  WC_BACKGROUND_STUCK_IN_DRIVER,
  WC_BACKGROUND_STUCK_IN_COPY,
} WcBackgroundEnd;

/* Call these two under `lock`. */
void wc_background_start(const WcBackgroundWork *work);
void wc_background_wake(void);

/* Call these two without it. The first waits for a last sample. The second waits only until folding
 * and copying are done, since at exit the driver may never answer. */
WcBackgroundEnd wc_background_stop(void);
void wc_background_dismiss(void);
