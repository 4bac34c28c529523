/* The library's own threads, and the bounded waits for them. The CUDA driver or a file server may
 * never answer, so a thread can be left behind. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

/* In ticks, which are tenths of a second. Only tests change them. */
typedef struct {
  unsigned for_thread;
  unsigned for_remote;
} WcTimeouts;

extern WcTimeouts wc_timeouts;
/* Set while a thread is inside the library, whose own allocations must not come back to it. */
extern _Thread_local bool wc_is_inside;

/* The address of a thread-local variable. In a library that is loaded late it takes a call to find,
 * which the compiler would otherwise repeat at each use. */
#define wc_thread_local(variable)                                                                  \
  __extension__({                                                                                  \
    __typeof__(&(variable)) wc_address = &(variable);                                              \
    __asm__("" : "+r"(wc_address));                                                                \
    wc_address;                                                                                    \
  })

/* The head of an allocation that a thread shares with its starter. */
typedef struct {
  pthread_t id;
  int n_users; /* atomic */
} WcThread;

/* `function` gets `self`, and begins with wc_thread_enter(). */
bool wc_thread_start(WcThread *self, void *(*function)(void *));
void wc_thread_enter(void);
/* The thread and its starter each call this once. The second call frees the allocation. */
void wc_thread_unref(WcThread *self);

/* Returns whether it has ended. */
bool wc_thread_join_or_detach(WcThread *self, unsigned max_ticks);
/* Takes the lock, unless its holder seems to be stuck in a remote folder. */
bool wc_lock_or_give_up(pthread_mutex_t *lock);
/* Makes every wait that is under way count its ticks anew. */
void wc_note_progress(void);
/* On the real-time clock, as timed waits want it. */
struct timespec wc_next_tick(void);
