/* The library's own threads, and the bounded waits for them. The CUDA driver or a file server may
 * never answer, so a thread can be left behind. It then touches nothing of the session again. */
#pragma once

#include "writer/wc-session.h"

/* In tenths of a second. Only tests change them. */
typedef struct {
  unsigned for_thread;
  unsigned for_remote; /* counted anew whenever the last copy advances */
} WcPatience;

extern WcPatience wc_patience;

/* The thread that folds ahead, samples the devices and copies to a remote folder. */
void wc_keeper_start(WcSession *session);
void wc_keeper_wake(WcSession *session);
/* Waits for it to take a last sample. Call without `lock`. */
void wc_keeper_stop(WcSession *session);
/* Waits only until it has done with folding and copying, since it may be stuck in the driver. */
void wc_keeper_dismiss(WcSession *session);

/* Takes one of the session's locks, unless its holder seems to be stuck in a remote folder. */
bool wc_lock_or_give_up(pthread_mutex_t *lock);

/* Copies the finished spool, open as `fd`, to its place and removes it, or says where it is.
 * Closes `fd`. */
void wc_spool_deliver(const WcPlace *place, int fd);
/* Removes the spool and its copy. */
void wc_spool_discard(const WcPlace *place);
