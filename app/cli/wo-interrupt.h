/* Turns Ctrl-C, a hang-up or SIGTERM into cancellation, so that a command can tidy up first. A
 * second such signal ends the program at once. */
#pragma once

#include <gio/gio.h>

/* Call once, before any thread is started. The result lives as long as the program. */
GCancellable *wo_interrupt_watch(void);
/* Ends the program by the signal that came, so that a calling script stops too. Returns if none
 * did. */
void wo_interrupt_resume(void);
