/* The library's own threads, and the bounded waits for them. The CUDA driver or a file server may
 * never answer, so a thread can be left behind. It then touches nothing of the session again. */
#pragma once

#include "wc-session.h"

/* In tenths of a second. Only tests change them. */
typedef struct {
  unsigned for_thread;
  unsigned for_remote; /* counted anew whenever the last copy advances */
} WcPatience;

extern WcPatience wc_patience;

/* Takes one of the session's locks, unless its holder seems to be stuck in a remote folder. */
bool wc_lock_or_give_up(pthread_mutex_t *lock);

/* Copies the finished spool, open as `fd`, to its place and removes it, or says where it is.
 * Closes `fd`. */
void wc_spool_deliver(const WcPlace *place, int fd);
/* Removes the spool and its copy. */
void wc_spool_discard(const WcPlace *place);
